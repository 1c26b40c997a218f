#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <tfe/runtime/dynamic_op.hpp>

namespace conformance {

/// The device that cases run on.
struct Target {
  std::function<tfe::Result<tfe::AnyTensor>(const tfe::AnyTensor&)> place;
  std::function<void(tfe::DynamicOp&)> aim;
};

struct Targets {
  Target strict;
  /// The same device under soft placement, if it lacks some kernels.
  std::optional<Target> soft;
};

/// For "cpu", "cuda" or "remote". It is `Unavailable` if the machine has no such device.
tfe::Result<Targets> targets_for(std::string_view device);

}  // namespace conformance
