// Runs the cases that op_cases/recorder.py wrote, with and without the passes.

#include "op_cases.hpp"

namespace op_cases_test {

using namespace op_cases;

TEST_CASE("graph ops give what TensorFlow gave") {
  for_each_case([](const std::string& name, const detail::Graph& graph) {
    for (const tfe::GraphPasses passes : {tfe::GraphPasses::none(), tfe::GraphPasses()}) {
      INFO((passes.fuse ? "optimised" : "unoptimised"));
      check_case({name, &graph, environment_on(tfe::default_device(), passes)});
    }
  });
}

}  // namespace op_cases_test
