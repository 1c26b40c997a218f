#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <tfe/cuda.hpp>
#include <vector>

namespace gpu_bench {

using Gpu = tfe::DeviceRef<tfe::Cuda>;
using Floats = tfe::TensorHandle<float, tfe::Cuda>;
using Tensors = std::vector<Floats>;

struct Workload {
  /// Queues the work this many times, dropping the results.
  std::function<tfe::Status(std::int64_t)> repeat;
  /// Does it once, for a comparison with the peer.
  std::function<tfe::Result<Tensors>()> outputs;
};

/// The work of this name on `inputs`, which are first cast to `dtype`.
tfe::Result<Workload> make_workload(std::string_view name, std::string_view dtype,
                                    const Tensors& inputs, const Gpu& gpu);

}  // namespace gpu_bench
