#pragma once

// For the tests in tests/cuda/, which are linked with the stand-in and with CUDA itself.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <tfe/cuda.hpp>

#include "support/tensors.hpp"

namespace test {

using GpuContext = tfe::Context<tfe::Cpu, tfe::Cuda>;

/// A context's first GPU. Without one, the whole program is reported as skipped.
inline tfe::DeviceRef<tfe::Cuda> gpu_of(const GpuContext& context) {
  const auto device = context.device<tfe::Cuda>();
  if (tfe::code_of(device) == tfe::Code::Unavailable) {
    fmt::print("skipped: {}\n", device.error().message());
    std::fflush(stdout);
    std::_Exit(77);
  }
  return tfe::unwrap(device);
}

/// A context's second GPU, or its first where there is only one.
inline tfe::DeviceRef<tfe::Cuda> other_gpu_of(const GpuContext& context) {
  return context.device<tfe::Cuda>(1).value_or(gpu_of(context));
}

inline GpuContext& gpu_context() {
  static GpuContext context;
  return context;
}

inline tfe::DeviceRef<tfe::Cuda> gpu() { return gpu_of(gpu_context()); }

/// A copy of a tensor of any context.
template <class X>
auto on_gpu(const X& x, const tfe::DeviceRef<tfe::Cuda>& device = gpu()) {
  return tfe::unwrap(tfe::copy_to(x, device));
}

/// Checks that `compute` gives the same on a GPU as on the CPU, for inputs that are on the CPU.
template <class Compute, class... X>
void check_like_cpu(const tfe::testing::Tolerance& tolerance, const Compute& compute,
                    const X&... inputs) {
  CHECK_THAT(compute(on_gpu(inputs)...), AllClose(compute(inputs...), tolerance));
}

/// The same, with no tolerance.
template <class Compute, class... X>
void check_same_as_cpu(const Compute& compute, const X&... inputs) {
  CHECK_THAT(compute(on_gpu(inputs)...), AllEqual(compute(inputs...)));
}

/// While it lives, no grid has more blocks than this, so kernels must stride.
class FewBlocks {
 public:
  explicit FewBlocks(std::int64_t blocks = 2)
      : outer_(tfe::detail::gpu::grid_limit.exchange(blocks)) {}
  FewBlocks(const FewBlocks&) = delete;
  FewBlocks& operator=(const FewBlocks&) = delete;
  ~FewBlocks() { tfe::detail::gpu::grid_limit = outer_; }

 private:
  std::int64_t outer_;
};

}  // namespace test
