#pragma once

// The host's side of a CUDA kernel for `RmsNorm`, which needs none of CUDA's headers.

#include <concepts>
#include <cstdint>
#include <tfe/cuda.hpp>

#include "../custom_ops/rms_norm.hpp"

/// In rms_norm.cu. It returns a `cudaError_t`.
template <class T>
int launch_rms_norm(tfe::cuda::Stream stream, const T* x, const T* gain, T* y, std::int64_t rows,
                    std::int64_t width, float epsilon);

template <std::floating_point T>
struct tfe::Kernel<RmsNorm, tfe::Cuda, T> {
  static tfe::Status run(tfe::KernelContext& context, const RmsNorm::Attrs& attrs,
                         tfe::View<const T> x, tfe::View<const T> gain, tfe::View<T> y) {
    if (y.size() == 0) return {};
    const int error = launch_rms_norm(tfe::cuda::stream(context), x.data(), gain.data(), y.data(),
                                      x.shape()[0], gain.size(), attrs.epsilon);
    return tfe::cuda::check(context, error);
  }
};
