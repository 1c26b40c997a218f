#pragma once

#include <string_view>
#include <utility>

#include "tfe/ops/activation.hpp"
#include "tfe/ops/adjoint.hpp"
#include "tfe/ops/arg_reduce.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/band_part.hpp"
#include "tfe/ops/batch_matmul.hpp"
#include "tfe/ops/batch_norm.hpp"
#include "tfe/ops/bias.hpp"
#include "tfe/ops/bincount.hpp"
#include "tfe/ops/bitwise.hpp"
#include "tfe/ops/blocks.hpp"
#include "tfe/ops/borders.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/complex.hpp"
#include "tfe/ops/conv.hpp"
#include "tfe/ops/conv3d.hpp"
#include "tfe/ops/crop.hpp"
#include "tfe/ops/cross.hpp"
#include "tfe/ops/depthwise.hpp"
#include "tfe/ops/determinant.hpp"
#include "tfe/ops/diagonals.hpp"
#include "tfe/ops/division.hpp"
#include "tfe/ops/dropout.hpp"
#include "tfe/ops/eigh.hpp"
#include "tfe/ops/einsum.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/fourier.hpp"
#include "tfe/ops/gather.hpp"
#include "tfe/ops/gelu.hpp"
#include "tfe/ops/graph_elementwise.hpp"
#include "tfe/ops/hyperbolic.hpp"
#include "tfe/ops/layer_norm.hpp"
#include "tfe/ops/least_squares.hpp"
#include "tfe/ops/local_response.hpp"
#include "tfe/ops/matmul.hpp"
#include "tfe/ops/named_variable.hpp"
#include "tfe/ops/norm.hpp"
#include "tfe/ops/optimizer_steps.hpp"
#include "tfe/ops/partition.hpp"
#include "tfe/ops/patches.hpp"
#include "tfe/ops/pool.hpp"
#include "tfe/ops/pool3d.hpp"
#include "tfe/ops/powers.hpp"
#include "tfe/ops/qr.hpp"
#include "tfe/ops/queue.hpp"
#include "tfe/ops/random.hpp"
#include "tfe/ops/rectifiers.hpp"
#include "tfe/ops/recurrence.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reinterpret.hpp"
#include "tfe/ops/rendezvous.hpp"
#include "tfe/ops/reshape.hpp"
#include "tfe/ops/resize.hpp"
#include "tfe/ops/reverse_sequence.hpp"
#include "tfe/ops/rounding.hpp"
#include "tfe/ops/scan.hpp"
#include "tfe/ops/scatter.hpp"
#include "tfe/ops/scores.hpp"
#include "tfe/ops/search.hpp"
#include "tfe/ops/segment.hpp"
#include "tfe/ops/shape_arithmetic.hpp"
#include "tfe/ops/shape_query.hpp"
#include "tfe/ops/slice.hpp"
#include "tfe/ops/softmax.hpp"
#include "tfe/ops/solve.hpp"
#include "tfe/ops/sort.hpp"
#include "tfe/ops/special.hpp"
#include "tfe/ops/split.hpp"
#include "tfe/ops/squeeze.hpp"
#include "tfe/ops/strided_slice.hpp"
#include "tfe/ops/svd.hpp"
#include "tfe/ops/tile.hpp"
#include "tfe/ops/triangular.hpp"
#include "tfe/ops/trigonometric.hpp"
#include "tfe/ops/unsorted_segment.hpp"
#include "tfe/runtime/dynamic_op.hpp"

namespace tfe {
namespace detail {

/// The ops that state TensorFlow's `arguments` go to `table`; the others are tfe's own helpers.
template <class... Defs>
void add_family(OpTable& table, OpTable& helpers, TypeList<Defs...> /*family*/) {
  const auto add = [&]<class Def>(std::type_identity<Def>) {
    if constexpr (requires { Def::arguments; }) {
      table.add<Def>();
    } else if constexpr (!Composite<Def>) {
      helpers.add<Def>();
    }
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
    AdjointOps,
    ArgReduceOps,
    ArithmeticOps,
    BandPartOps,
    BatchMatMulOps,
    BatchNormOps,
    BiasOps,
    BincountOps,
    BitwiseOps,
    BlockOps,
    BorderOps,
    CastOps,
    CompareOps,
    ComplexOps,
    Conv3DOps,
    ConvOps,
    CropOps,
    CrossOps,
    DepthwiseOps,
    DeterminantOps,
    DiagonalOps,
    DivisionOps,
    DropoutOps,
    EighOps,
    EinsumOps,
    ExponentialOps,
    FillOps,
    FourierOps,
    GatherOps,
    GeluOps,
    GraphElementwiseOps,
    HyperbolicOps,
    LayerNormOps,
    LeastSquaresOps,
    LocalResponseOps,
    MatMulOps,
    NamedVariableOps,
    NormOps,
    OptimizerOps,
    PartitionOps,
    PatchOps,
    Pool3DOps,
    PoolOps,
    PowerOps,
    QrOps,
    QueueOps,
    RandomOps,
    RectifierOps,
    RecurrenceOps,
    ReduceOps,
    ReinterpretOps,
    RendezvousOps,
    ReshapeOps,
    ResizeOps,
    RoundingOps,
    ScanOps,
    ScatterOps,
    ScoreOps,
    SearchOps,
    SegmentOps,
    SequenceOps,
    ShapeArithmeticOps,
    ShapeQueryOps,
    SliceOps,
    SoftmaxOps,
    SolveOps,
    SortOps,
    SpecialOps,
    SplitOps,
    SqueezeOps,
    StridedSliceOps,
    SvdOps,
    TileOps,
    TriangularOps,
    TrigonometricOps,
    UnsortedSegmentOps,
    VariableOps>;
// clang-format on

template <class... Families>
OpTable table_of_families(TypeList<Families...> /*families*/) {
  OpTable table;
  OpTable helpers;
  (add_family(table, helpers, Families{}), ...);
  HelperOps::set(table, std::move(helpers));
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
