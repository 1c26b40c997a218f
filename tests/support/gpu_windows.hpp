#pragma once

// For the tests of convolutions and pools, which call the ops by themselves on both devices.

#include <cstdint>
#include <tfe/all_ops.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace test {

/// Batch, spatial sizes and channels, in the order of `format`.
inline tfe::Shape in_format(const tfe::Shape& channels_last, tfe::DataFormat format) {
  if (format == tfe::DataFormat::NHWC) return channels_last;
  const int last = channels_last.rank() - 1;
  tfe::Shape shape = {channels_last[0], channels_last[last]};
  for (int axis = 1; axis < last; ++axis) shape.push_back(channels_last[axis]);
  return shape;
}

/// A copy on the GPU that starts `offset` elements into its buffer.
template <class T>
tfe::TensorHandle<T, tfe::Cuda> on_gpu_at(const tfe::TensorHandle<T>& x, std::int64_t offset) {
  if (offset == 0) return on_gpu(x);
  std::vector<T> shifted = elements(x);
  shifted.insert(shifted.begin(), static_cast<std::size_t>(offset), T{});
  const auto whole = on_gpu(tfe::unwrap(tfe::tensor<T>(shifted, {offset + x.size()})));
  return tfe::unwrap(tfe::reshape(tfe::slice(whole, {offset}, {x.size()}), x.shape()));
}

/// Checks an op against the CPU's.
template <class Def, class... X>
void check_op_like_cpu(const tfe::testing::Tolerance& tolerance, std::int64_t offset,
                       const typename Def::Attrs& attrs, const X&... inputs) {
  INFO(Def::name);
  CHECK_THAT(tfe::detail::invoke<Def>(attrs, {}, on_gpu_at(inputs, offset)...),
             AllClose(tfe::detail::invoke<Def>(attrs, {}, inputs...), tolerance));
}

/// Checks a convolution and both of its gradients. `images` has its channels last.
template <class T>
void check_conv2d(const tfe::testing::Tolerance& tolerance, const tfe::Shape& images,
                  const tfe::Shape& filter, const tfe::Conv2DOptions& options,
                  std::int64_t offset = 0) {
  namespace ops = tfe::ops;
  CAPTURE(images, filter, options.padding, options.data_format, offset);
  const auto attrs = tfe::detail::conv_attrs(options);
  const auto x = noise<T>(in_format(images, options.data_format), 1);
  const auto w = noise<T>(filter, 2);
  const auto dy = noise<T>(tfe::unwrap(ops::Conv2D::shape(attrs, x.shape(), filter)), 3);
  check_op_like_cpu<ops::Conv2D>(tolerance, offset, attrs, x, w);
  check_op_like_cpu<ops::Conv2DBackpropInput>(tolerance, offset, {attrs, x.shape()}, w, dy);
  check_op_like_cpu<ops::Conv2DBackpropFilter>(tolerance, offset, {attrs, filter}, x, dy);
}

/// While it lives, cuDNN is given no tensor with more elements than this.
class CudnnElementLimit {
 public:
  explicit CudnnElementLimit(std::int64_t elements)
      : outer_(tfe::detail::gpu::cudnn_element_limit.exchange(elements)) {}
  CudnnElementLimit(const CudnnElementLimit&) = delete;
  CudnnElementLimit& operator=(const CudnnElementLimit&) = delete;
  ~CudnnElementLimit() { tfe::detail::gpu::cudnn_element_limit = outer_; }

 private:
  std::int64_t outer_;
};

}  // namespace test
