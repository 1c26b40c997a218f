#include "tfe/cuda/layers.hpp"

#include <cstdint>

#include "../kernel_table.hpp"
#include "tfe/cuda/calls/row_layers.hpp"

namespace tfe::detail::gpu {
namespace {

LayerRows layer_rows(const AnyTensor& x) {
  const Shape& shape = x.shape();
  return {x.dtype(), shape.num_elements(0, shape.rank() - 1), shape[shape.rank() - 1]};
}

/// For a tensor that broadcasts to a matrix.
RowInput row_input(const AnyTensor& x) {
  const Shape& shape = x.shape();
  return {address_of(x), shape.rank() == 2 && shape[0] != 1,
          shape.rank() > 0 && shape[shape.rank() - 1] != 1};
}

}  // namespace

Status run_softmax(Launch& launch, bool takes_log, const AnyTensor& logits, const AnyTensor& y) {
  if (y.size() == 0) return {};
  return launch.check(
      softmax_rows(launch, layer_rows(y), takes_log, address_of(logits), address_of(y)));
}

Status run_sparse_cross_entropy(Launch& launch, const AnyTensor& logits, IndexView labels,
                                const AnyTensor& loss, const AnyTensor& backprop) {
  if (loss.size() == 0) return {};
  const LayerRows rows = layer_rows(logits);
  const FaultSink sink = TFE_TRY(expect_bad_indices(launch, rows.length, "label"));
  return launch.check(sparse_cross_entropy_rows(launch, rows, address_of(logits),
                                                indices_of(labels), sink, address_of(loss),
                                                address_of(backprop)));
}

Status run_cross_entropy(Launch& launch, const AnyTensor& logits, const AnyTensor& labels,
                         const AnyTensor& loss, const AnyTensor& backprop) {
  if (loss.size() == 0) return {};
  return launch.check(cross_entropy_rows(launch, layer_rows(backprop), row_input(logits),
                                         row_input(labels), address_of(loss),
                                         address_of(backprop)));
}

Status run_layer_norm(Launch& launch, double epsilon, const AnyTensor& x, const AnyTensor& gain,
                      const AnyTensor& bias, const AnyTensor& y) {
  if (y.size() == 0) return {};
  return launch.check(layer_norm_rows(launch, layer_rows(y), epsilon, address_of(x),
                                      row_input(gain), row_input(bias), address_of(y)));
}

Status run_layer_norm_gradient(Launch& launch, double epsilon, const AnyTensor& dy,
                               const AnyTensor& x, const AnyTensor& dx) {
  if (dx.size() == 0) return {};
  return launch.check(layer_norm_gradient_rows(launch, layer_rows(dx), epsilon, address_of(dy),
                                               address_of(x), address_of(dx)));
}

Status run_in_top_k(Launch& launch, std::int64_t k, const AnyTensor& predictions, IndexView targets,
                    View<bool> y) {
  if (y.size() == 0) return {};
  return launch.check(in_top_k_rows(launch, layer_rows(predictions), address_of(predictions),
                                    indices_of(targets), k, y.data()));
}

void add_layers(KernelTable& table) {
  table.add(SoftmaxOps{});
  table.add(LayerNormOps{});
  table.add(ScoreOps{});
}

}  // namespace tfe::detail::gpu
