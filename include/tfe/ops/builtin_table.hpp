#pragma once

#include <string_view>

#include "tfe/ops/activation.hpp"
#include "tfe/ops/arg_reduce.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/batch_norm.hpp"
#include "tfe/ops/bias.hpp"
#include "tfe/ops/bitwise.hpp"
#include "tfe/ops/blocks.hpp"
#include "tfe/ops/borders.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/complex.hpp"
#include "tfe/ops/conv.hpp"
#include "tfe/ops/crop.hpp"
#include "tfe/ops/division.hpp"
#include "tfe/ops/dropout.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/gather.hpp"
#include "tfe/ops/gelu.hpp"
#include "tfe/ops/graph_elementwise.hpp"
#include "tfe/ops/hyperbolic.hpp"
#include "tfe/ops/layer_norm.hpp"
#include "tfe/ops/local_response.hpp"
#include "tfe/ops/matmul.hpp"
#include "tfe/ops/named_variable.hpp"
#include "tfe/ops/optimizer_steps.hpp"
#include "tfe/ops/partition.hpp"
#include "tfe/ops/pool.hpp"
#include "tfe/ops/powers.hpp"
#include "tfe/ops/queue.hpp"
#include "tfe/ops/rectifiers.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reinterpret.hpp"
#include "tfe/ops/rendezvous.hpp"
#include "tfe/ops/reshape.hpp"
#include "tfe/ops/resize.hpp"
#include "tfe/ops/reverse_sequence.hpp"
#include "tfe/ops/rounding.hpp"
#include "tfe/ops/scatter.hpp"
#include "tfe/ops/scores.hpp"
#include "tfe/ops/search.hpp"
#include "tfe/ops/shape_arithmetic.hpp"
#include "tfe/ops/shape_query.hpp"
#include "tfe/ops/slice.hpp"
#include "tfe/ops/softmax.hpp"
#include "tfe/ops/sort.hpp"
#include "tfe/ops/special.hpp"
#include "tfe/ops/split.hpp"
#include "tfe/ops/squeeze.hpp"
#include "tfe/ops/strided_slice.hpp"
#include "tfe/ops/tile.hpp"
#include "tfe/ops/trigonometric.hpp"
#include "tfe/runtime/dynamic_op.hpp"

namespace tfe {
namespace detail {

/// Adds the ops that state TensorFlow's `arguments`; the others are tfe's own helpers.
template <class... Defs>
void add_family(OpTable& table, TypeList<Defs...> /*family*/) {
  const auto add = [&]<class Def>(std::type_identity<Def>) {
    if constexpr (requires { Def::arguments; }) table.add<Def>();
    if constexpr (requires { Def::aliases; }) {
      for (const std::string_view alias : Def::aliases) table.add<Def>(alias);
    }
  };
  (add(std::type_identity<Defs>{}), ...);
}

// One family a line.
// clang-format off
using BuiltinFamilies = TypeList<
    ActivationOps,
    ArgReduceOps,
    ArithmeticOps,
    BatchNormOps,
    BiasOps,
    BitwiseOps,
    BlockOps,
    BorderOps,
    CastOps,
    CompareOps,
    ComplexOps,
    ConvOps,
    CropOps,
    DivisionOps,
    DropoutOps,
    ExponentialOps,
    FillOps,
    GatherOps,
    GeluOps,
    GraphElementwiseOps,
    HyperbolicOps,
    LayerNormOps,
    LocalResponseOps,
    MatMulOps,
    NamedVariableOps,
    OptimizerOps,
    PartitionOps,
    PoolOps,
    PowerOps,
    QueueOps,
    RectifierOps,
    ReduceOps,
    ReinterpretOps,
    RendezvousOps,
    ReshapeOps,
    ResizeOps,
    RoundingOps,
    ScatterOps,
    ScoreOps,
    SearchOps,
    SequenceOps,
    ShapeArithmeticOps,
    ShapeQueryOps,
    SliceOps,
    SoftmaxOps,
    SortOps,
    SpecialOps,
    SplitOps,
    SqueezeOps,
    StridedSliceOps,
    TileOps,
    TrigonometricOps,
    VariableOps>;
// clang-format on

template <class... Families>
OpTable table_of_families(TypeList<Families...> /*families*/) {
  OpTable table;
  (add_family(table, Families{}), ...);
  return table;
}

#if defined(TFE_PRECOMPILED)
OpTable builtin_table();
#endif

}  // namespace detail

/// Every built-in op, on the CPU. In a header-only build, calling this compiles all of them for
/// every dtype, which takes minutes: use the precompiled library, or a smaller `OpTable`.
template <class Families = detail::BuiltinFamilies>
const OpTable& all_ops() {
#if defined(TFE_PRECOMPILED)
  static const OpTable* const table = new OpTable(detail::builtin_table());
#else
  static const OpTable* const table = new OpTable(detail::table_of_families(Families{}));
#endif
  return *table;
}

}  // namespace tfe
