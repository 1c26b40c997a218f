#include <c10/core/InferenceMode.h>

#include <cmath>
#include <tuple>
#include <vector>

#include "with_libtorch/variants.hpp"

namespace bench {
namespace with_libtorch {
namespace {

Tensors to_tensors(const std::vector<Array>& arrays, bool doubles) {
  Tensors tensors;
  for (const Array& array : arrays) {
    const at::Tensor floats = at::tensor(at::ArrayRef(array.values)).view(array.shape);
    tensors.push_back(doubles ? floats.to(at::kDouble) : floats);
  }
  return tensors;
}

/// Enters inference mode once, around the whole timing loop. `order` permutes the result's axes
/// into TensorFlow's.
Variant op_variant(const char* name, auto compute, const Sizes& order = {}) {
  Variant variant(name, compute, [order](const at::Tensor& y) {
    return Outputs{elements_of(order.empty() ? y : y.permute(order))};
  });
  variant.time = [time = variant.time](benchmark::State& state) {
    const c10::InferenceMode guard;
    time(state);
  };
  return variant;
}

Variants op_variants(auto compute) { return {op_variant("default", compute)}; }

Variant convolution(const Case& chosen, const Tensors& in, Layout layout) {
  const bool depthwise = chosen.options.depthwise;
  const at::Tensor x = from_nhwc(in[0], layout);
  const at::Tensor filter = from_hwio(depthwise ? in[1].transpose(2, 3) : in[1], layout);
  const std::int64_t stride = chosen.options.stride;
  const std::int64_t padding = stride == 1 ? filter.size(2) / 2 : 0;
  const std::int64_t groups = depthwise ? x.size(1) : 1;
  if (chosen.workload == Workload::Conv) {
    return op_variant(layout.name,
                      [=] { return at::conv2d(x, filter, {}, stride, padding, 1, groups); },
                      {0, 2, 3, 1});
  }
  const bool to_input = chosen.workload == Workload::ConvInputGradient;
  const auto backward = [=, dy = from_nhwc(in[2], layout)] {
    const auto [dx, dw, none] =
        at::convolution_backward(dy, x, filter, {}, {stride, stride}, {padding, padding}, {1, 1},
                                 false, {0, 0}, groups, {to_input, !to_input, false});
    return to_input ? dx : dw;
  };
  return op_variant(layout.name, backward, to_input ? Sizes{0, 2, 3, 1} : Sizes{2, 3, 1, 0});
}

Variant max_pool(const at::Tensor& images, Layout layout) {
  return op_variant(layout.name,
                    [x = from_nhwc(images, layout)] { return at::max_pool2d(x, 3, 2); },
                    {0, 2, 3, 1});
}

Variants product(const Options& options, const Tensors& in) {
  const at::Tensor a = options.transpose_a ? in[0].mT() : in[0];
  const at::Tensor b = options.transpose_b ? in[1].mT() : in[1];
  if (a.dim() == 3) return op_variants([=] { return a.bmm(b); });
  Variants variants = op_variants([=] { return a.mm(b); });
  if (b.size(1) == 1) {
    variants.push_back(op_variant("mv", [a, v = b.flatten()] { return a.mv(v); }));
  } else if (a.size(0) == 1) {
    variants.push_back(op_variant("mv", [m = b.t(), v = a.flatten()] { return m.mv(v); }));
  }
  return variants;
}

Variants attention(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v) {
  const double scale = 1 / std::sqrt(static_cast<double>(q.size(-1)));
  return {op_variant("fused", [=] { return at::scaled_dot_product_attention(q, k, v); }),
          op_variant("separate", [=] { return (q * scale).matmul(k.mT()).softmax(-1).matmul(v); })};
}

Variants prepare_op(const Case& chosen, const Tensors& in) {
  const at::Tensor& x = in.front();
  const Sizes& axes = chosen.options.axes;
  using enum Workload;
  switch (chosen.workload) {
    case Add: return op_variants([x, y = in[1]] { return x + y; });
    case Exp: return op_variants([=] { return x.exp(); });
    case Tanh: return op_variants([=] { return x.tanh(); });
    case Gelu: return op_variants([=] { return at::gelu(x); });
    case MappedChain:
    case TracedChain:
      return op_variants([=] { return (x * in[1]).add_(in[2]).relu_().mul_(x).sub_(in[1]); });
    case Sum: return op_variants([=] { return x.sum(axes); });
    case Max: return op_variants([=] { return x.amax(axes); });
    case ArgMax: return op_variants([=] { return x.argmax(axes[0]); });
    case Softmax: return op_variants([=] { return x.softmax(-1); });
    case LayerNorm:
      return op_variants(
          [=] { return at::layer_norm(x, {x.size(-1)}, in[1], in[2], layer_norm_epsilon); });
    case Transpose: return op_variants([=] { return x.permute(axes).contiguous(); });
    case Gather:
      return op_variants(
          [=, indices = in[1].to(at::kLong)] { return x.index_select(axes[0], indices); });
    case Concat: return op_variants([=] { return at::cat(in, axes[0]); });
    case TopK: return op_variants([x, k = chosen.options.count] { return std::get<0>(x.topk(k)); });
    case Sort: return op_variants([=] { return std::get<0>(x.sort(-1, /*descending=*/true)); });
    case MatMul: return product(chosen.options, in);
    case Conv:
    case ConvInputGradient:
    case ConvFilterGradient:
      return {convolution(chosen, in, layouts[0]), convolution(chosen, in, layouts[1])};
    case MaxPool: return {max_pool(x, layouts[0]), max_pool(x, layouts[1])};
    case Attention: return attention(x, in[1], in[2]);
    default: return {};
  }
}

}  // namespace
}  // namespace with_libtorch

std::vector<Variant> prepare(const Case& chosen, const std::vector<Array>& inputs) {
  const bool trains = chosen.workload >= Workload::MlpStep;
  // Tensors made in inference mode skip version counting too.
  const c10::InferenceMode guard(!trains);
  const auto in = with_libtorch::to_tensors(inputs, chosen.options.doubles);
  return trains ? with_libtorch::prepare_step(chosen, in) : with_libtorch::prepare_op(chosen, in);
}

}  // namespace bench
