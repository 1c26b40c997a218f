#pragma once

#include <memory>
#include <tfe/graph/program.hpp>
#include <tfe/runtime/default_context.hpp>

namespace test {

/// For compiling a graph that is built by hand, to run on the default device.
inline std::shared_ptr<tfe::detail::Environment> default_environment(
    const tfe::OpTable& ops, const tfe::GraphPasses& passes) {
  auto environment = std::make_shared<tfe::detail::Environment>();
  tfe::unwrap(tfe::detail::load_on(*environment, tfe::default_device()));
  environment->ops = ops;
  environment->passes = passes;
  return environment;
}

}  // namespace test
