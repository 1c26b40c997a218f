#pragma once

// The cases in LibTorch. They call ATen directly, without the overhead of torch::nn and
// torch::optim.

#include <ATen/ATen.h>

#include <vector>

#include "harness.hpp"

namespace bench::with_libtorch {

using Tensors = std::vector<at::Tensor>;
using Variants = std::vector<Variant>;

/// LibTorch's convolutions run at different speeds in these, so each is a variant.
struct Layout {
  const char* name;
  at::MemoryFormat format;
};
inline constexpr Layout layouts[] = {{"contiguous", at::MemoryFormat::Contiguous},
                                     {"channels_last", at::MemoryFormat::ChannelsLast}};

inline std::vector<float> elements_of(const at::Tensor& tensor) {
  const at::Tensor dense = tensor.detach().to(at::kFloat).contiguous();
  return {dense.const_data_ptr<float>(), dense.const_data_ptr<float>() + dense.numel()};
}

inline at::Tensor from_nhwc(const at::Tensor& x, Layout layout) {
  return x.permute({0, 3, 1, 2}).clone(layout.format);
}

inline at::Tensor from_hwio(const at::Tensor& filter, Layout layout) {
  return filter.permute({3, 2, 0, 1}).clone(layout.format);
}

Variants prepare_step(const Case& chosen, const Tensors& in);

}  // namespace bench::with_libtorch
