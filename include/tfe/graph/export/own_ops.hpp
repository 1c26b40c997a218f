#pragma once

// Finds the lowering of an op that tfe has and TensorFlow lacks.

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>

#include "tfe/graph/export/composites.hpp"
#include "tfe/graph/export/own_arrays.hpp"
#include "tfe/graph/export/own_layers.hpp"

namespace tfe::detail::exporting {

struct OwnOp {
  std::string_view name;
  /// Tells tfe's op from a custom one of the same name.
  bool (*is_this)(const OpInfo& op);
  /// Its results may still have wider dtypes than the op's.
  Values (*lower)(Builder& builder, const void* attrs, const Values& inputs, DType dtype);
};

template <class Def>
bool is_instance_of(const OpInfo& op) {
  bool same = op.attrs == &attrs_type<typename Def::Attrs> && !op.borrows_name;
  // Nothing else sets an activation without attributes apart from a user's own version of it.
  if constexpr (MemberOf<Def, GeluOps>) {
    visit_dtype<Def::dtypes>(op.dtype, [&]<class T>(std::type_identity<T>) {
      if (op.device_type == Cpu::name) same = &op == op_info<Def, Cpu, T>();
    });
  }
  return same;
}

template <class Def, auto Lower>
constexpr OwnOp own_op() {
  return {Def::name, &is_instance_of<Def>,
          [](Builder& builder, const void* attrs, const Values& inputs, DType dtype) {
            return Lower(builder, *static_cast<const typename Def::Attrs*>(attrs), inputs, dtype);
          }};
}

/// Null for any other op.
inline const OwnOp* find_own_op(const OpInfo& op) {
  static constexpr std::array all = {
      own_op<CopyBits, copy_bits>(),
      own_op<FillLike, fill_like>(),
      own_op<FindBins, find_bins>(),
      own_op<FoldPatches, fold_patches>(),
      own_op<GatherGrad, gather_gradient>(),
      own_op<ops::GeluGrad, gelu<fn::NormalGate>>(),
      own_op<ops::GeluTanhGrad, gelu<fn::TanhGate>>(),
      own_op<LayerNormGrad, layer_norm_gradient>(),
      own_op<Polygamma, polygamma>(),
      own_op<Recurrence, recurrence>(),
      own_op<Resample, resample>(),
      own_op<Sort, sort>(),
      own_op<SpreadSegments, spread_segments>(),
      own_op<StandardDeviation, dispersion<true>>(),
      own_op<SumNearbyChannels, sum_nearby_channels>(),
      own_op<Variance, dispersion<false>>(),
      own_op<ops::Dropout, dropout>(),
      own_op<ops::Gelu, gelu<fn::NormalGate>>(),
      own_op<ops::GeluTanh, gelu<fn::TanhGate>>(),
      own_op<ops::LayerNorm, layer_norm>(),
      own_op<ops::StatelessRandomNormal, random_normal>(),
      own_op<ops::StatelessRandomUniform, random_uniform>(),
      own_op<ops::StatelessRandomUniformInt, random_integers>(),
  };
  const auto* found = std::ranges::find(all, op.name, &OwnOp::name);
  return found != all.end() && found->is_this(op) ? found : nullptr;
}

template <class Def>
bool has_seed(const Call& call) {
  return is_instance_of<Def>(*call.op) &&
         static_cast<const typename Def::Attrs*>(call.attrs)->options.seed.has_value();
}

/// Such a call gives the same values every time, which are exported in its place.
inline bool is_seeded_fill(const Call& call) {
  return has_seed<ops::StatelessRandomNormal>(call) ||
         has_seed<ops::StatelessRandomUniform>(call) ||
         has_seed<ops::StatelessRandomUniformInt>(call);
}

/// Whether this is a built-in op that TensorFlow has too.
inline bool is_shared_op(const OpInfo& op) {
  const TensorFlowOp* known = TensorFlowOps::find(op.name);
  return known != nullptr && op.spelling != nullptr && op.spelling == known->spelling;
}

}  // namespace tfe::detail::exporting
