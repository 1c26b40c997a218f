#pragma once

#include <functional>
#include <tfe/graph/placer.hpp>

namespace tfe_command {

/// Where a model runs.
struct Device {
  tfe::GraphDevice place = tfe::default_device();
  /// Returns when the work is done. It is empty for the CPU.
  std::function<tfe::Status()> wait{};
};

/// `Code::Unavailable` if the machine has no GPU, or the command was built without CUDA.
tfe::Result<Device> open_gpu(int index, int threads);

}  // namespace tfe_command
