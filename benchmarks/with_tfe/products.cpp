#include <tfe/ops/depthwise.hpp>

#include "with_tfe/variants.hpp"

namespace bench::with_tfe {
namespace {

template <class Forward, class ToInput, class ToFilter>
Variants prepare_convolution(const Case& chosen, const Tensors& in) {
  const std::int64_t stride = chosen.options.stride;
  const typename Forward::Attrs conv = {
      .strides = {1, stride, stride, 1},
      .padding = stride == 1 ? tfe::Padding::Same : tfe::Padding::Valid};
  const auto of = [](const auto& op, const Tensor& a, const Tensor& b) {
    return op_variants([=] { return op(a, b); });
  };
  if (chosen.workload == Workload::Conv) return of(tfe::Op<Forward>(conv), in[0], in[1]);
  if (chosen.workload == Workload::ConvInputGradient) {
    return of(tfe::Op<ToInput>({conv, in[0].shape()}), in[1], in[2]);
  }
  return of(tfe::Op<ToFilter>({conv, in[1].shape()}), in[0], in[2]);
}

Variants prepare_matmul(const Options& options, const auto& a, const auto& b) {
  const tfe::MatMulOptions flips = {options.transpose_a, options.transpose_b};
  return op_variants([=] { return tfe::matmul(a, b, flips); });
}

}  // namespace

Variants prepare_product(const Case& chosen, const Tensors& in) {
  using namespace tfe::ops;
  const Options& options = chosen.options;
  if (chosen.workload == Workload::Attention) {
    return op_variants([=] { return tfe::attention(in[0], in[1], in[2]); });
  }
  if (chosen.workload == Workload::MatMul) {
    if (!options.doubles) return prepare_matmul(options, in[0], in[1]);
    return prepare_matmul(options, tfe::unwrap(tfe::cast<double>(in[0])),
                          tfe::unwrap(tfe::cast<double>(in[1])));
  }
  if (!options.depthwise) {
    return prepare_convolution<Conv2D, Conv2DBackpropInput, Conv2DBackpropFilter>(chosen, in);
  }
  return prepare_convolution<DepthwiseConv2dNative, DepthwiseConv2dNativeBackpropInput,
                             DepthwiseConv2dNativeBackpropFilter>(chosen, in);
}

}  // namespace bench::with_tfe
