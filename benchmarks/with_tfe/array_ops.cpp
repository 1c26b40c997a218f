#include <cstdint>
#include <tuple>

#include "with_tfe/variants.hpp"

namespace bench::with_tfe {
namespace {

Variants prepare_in_double(Workload workload, const Tensors& in) {
  const auto x = tfe::unwrap(tfe::cast<double>(in.front()));
  const auto y = tfe::unwrap(tfe::cast<double>(in.back()));
  if (workload == Workload::Add) return op_variants([=] { return x + y; });
  if (workload == Workload::Exp) return op_variants([=] { return tfe::exp(x); });
  return {};
}

}  // namespace

Variants prepare_array_op(const Case& chosen, const Tensors& in) {
  if (chosen.options.doubles) return prepare_in_double(chosen.workload, in);
  const Tensor& x = in.front();
  const tfe::Ints axes(chosen.options.axes);
  const auto chain = [](auto a, auto b, auto c) {
    return tfe::math::maximum(a * b + c, 0) * a - b;
  };

  using enum Workload;
  switch (chosen.workload) {
    case Add: return op_variants([x, y = in[1]] { return x + y; });
    case Exp: return op_variants([=] { return tfe::exp(x); });
    case Tanh: return op_variants([=] { return tfe::tanh(x); });
    case Gelu: return op_variants([=] { return tfe::gelu(x); });
    case MappedChain: return op_variants([=] { return tfe::map(chain, in[0], in[1], in[2]); });
    case Sum: return op_variants([=] { return tfe::sum(x, {.axes = axes}); });
    case Max: return op_variants([=] { return tfe::max(x, {.axes = axes}); });
    case ArgMax: return op_variants([=] { return tfe::argmax(x, {.axis = axes[0]}); });
    case Softmax: return op_variants([=] { return tfe::softmax(x); });
    case LayerNorm:
      return op_variants(
          [=] { return tfe::layer_norm(x, in[1], in[2], {.epsilon = layer_norm_epsilon}); });
    case Transpose: return op_variants([=] { return tfe::transpose(x, axes); });
    case Gather:
      return op_variants([=, indices = tfe::unwrap(tfe::cast<std::int32_t>(in[1]))] {
        return tfe::gather(x, indices, {.axis = axes[0]});
      });
    case Concat: return op_variants([=] { return tfe::concat(in, {.axis = axes[0]}); });
    case TopK:
      return op_variants([x, k = chosen.options.count]() -> tfe::Result<Tensor> {
        return std::get<0>(TFE_TRY(tfe::top_k(x, k)));
      });
    case Sort: return op_variants([=] { return tfe::sort(x, {.descending = true}); });
    case MaxPool:
      return op_variants([=] { return tfe::max_pool(x, {.window = {3, 3}, .strides = {2, 2}}); });
    default: return {};
  }
}

}  // namespace bench::with_tfe
