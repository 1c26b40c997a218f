#pragma once

// Ops that are driven by a tensor of indices.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `gather`.
struct GatherOptions {
  /// The axis that the indices run along.
  std::int64_t axis = 0;
  /// How many leading axes the tensor and the indices share, each entry with its own indices.
  std::int64_t batch_dims = 0;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.host_input("axis", axis);
    fields.attribute("batch_dims", batch_dims);
  }
};

/// The options of `one_hot`.
struct OneHotOptions {
  /// Where the new axis goes.
  std::int64_t axis = -1;
};

namespace detail {

inline Result<Shape> gathered_shape(const GatherOptions& options, const Shape& x,
                                    const Shape& indices) {
  if (!x.has_rank() || !indices.has_rank()) return Shape::unknown_rank();
  const int axis = TFE_TRY(checked_axis(options.axis, x));
  const std::int64_t batch = options.batch_dims + (options.batch_dims < 0 ? indices.rank() : 0);
  if (batch < 0 || batch > indices.rank() || batch > axis) {
    return invalid_argument("batch_dims {} must not pass axis {} or the rank of indices {}",
                            options.batch_dims, axis, indices);
  }
  const auto shared = static_cast<int>(batch);
  if (!may_equal(axes_of(x, 0, shared), axes_of(indices, 0, shared))) {
    return invalid_argument("the first {} sizes of the tensor {} and the indices {} must agree",
                            shared, x, indices);
  }
  return joined(joined(axes_of(x, 0, axis), axes_of(indices, shared, indices.rank())),
                axes_of(x, axis + 1, x.rank()));
}

/// The source is [tables, entries, width], and each table yields `picks` entries.
struct GatherLayout {
  GatherLayout(const GatherOptions& options, const Shape& source, const Shape& indices) {
    const int axis = from_front(options.axis, source.rank());
    const int batch_axes = from_front(options.batch_dims, indices.rank());
    tables = source.num_elements(0, axis);
    tables_per_batch = source.num_elements(batch_axes, axis);
    entries = source[axis];
    width = source.num_elements(axis + 1, source.rank());
    picks = indices.num_elements(batch_axes, indices.rank());
  }

  /// Where a table's indices start.
  [[nodiscard]] std::int64_t first_index(std::int64_t table) const {
    return table / tables_per_batch * picks;
  }

  std::int64_t tables, tables_per_batch, entries, width, picks;
};

/// (dy, indices): adds each gathered entry's gradient to where it came from.
struct GatherGrad {
  static constexpr std::string_view name = "GatherGrad";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::Shapes;
  using Inputs = Args<arg::Same, arg::Index>;
  struct Attrs {
    GatherOptions gather;
    Shape source;
    void describe_own(auto& fields) {
      gather.describe(fields);
      fields.attribute("source", source);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& dy, const Shape& indices) {
    const Shape gathered = TFE_TRY(gathered_shape(attrs.gather, attrs.source, indices));
    if (may_equal(dy, gathered)) return attrs.source;
    return invalid_argument("the gradient must have shape {}, got {}", gathered, dy);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return gather(op.take_dy(), op.any_input(1), attrs.gather);
  }
};

}  // namespace detail

namespace ops {

struct GatherV2 {
  static constexpr std::string_view name = "GatherV2";
  static constexpr std::string_view arguments = "params:Tparams indices:Tindices axis:Taxis";
  using Attrs = GatherOptions;
  using Inputs = Args<arg::Same, arg::Index>;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& indices) {
    return detail::gathered_shape(attrs, x, indices);
  }

  // It saves no floats, so that an embedding table can still be updated in place.
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<detail::GatherGrad>({attrs, op.shape()}, {}, op.take_dy(),
                                              op.any_input(1));
  }
};

struct OneHot {
  static constexpr std::string_view name = "OneHot";
  static constexpr std::string_view arguments = "indices:TI depth:int32 on_value:T off_value:T";
  static constexpr Saves saves = Saves::Shapes;
  using Inputs = Args<arg::Index, arg::Same, arg::Same>;
  struct Attrs {
    std::int64_t depth = 0;
    std::int64_t axis = -1;
    void describe(auto& fields) {
      fields.host_input("depth", depth);
      fields.attribute("axis", axis);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& indices, const Shape& on,
                             const Shape& off) {
    if (attrs.depth < 0) return invalid_argument("depth must not be negative, got {}", attrs.depth);
    TFE_TRY(detail::with_rank(on, 0, "the on value"));
    TFE_TRY(detail::with_rank(off, 0, "the off value"));
    if (!indices.has_rank()) return Shape::unknown_rank();
    const int axis =
        TFE_TRY(detail::checked_axis(attrs.axis, detail::joined(indices, {attrs.depth})));
    return detail::joined(detail::joined(detail::axes_of(indices, 0, axis), {attrs.depth}),
                          detail::axes_of(indices, axis, indices.rank()));
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    const int on = op.wrt() == 1 ? 1 : 0;
    return sum(multiply(
        op.take_dy(),
        detail::invoke_as<OneHot, typename Tensor::value_type, typename Tensor::device_type>(
            attrs, {}, op.any_input(0), on, 1 - on)));
  }
};

}  // namespace ops

namespace detail {
struct GatherOps : TypeList<ops::GatherV2, GatherGrad, ops::OneHot> {
  static PrecompiledTable precompiled();
};
template <MemberOf<GatherOps> Def>
struct OpFamily<Def> : std::type_identity<GatherOps> {};
}  // namespace detail

/// Picks entries along an axis, which the shape of `indices` then replaces. An index outside
/// [0, size) is an error.
template <TensorLike X, class Indices>
  requires IndexLike<Indices> || std::integral<std::remove_cvref_t<Indices>>
auto gather(X&& x, Indices&& indices, const GatherOptions& options = {},
            Location caller = Location::current()) {
  return detail::invoke<ops::GatherV2>(options, {caller}, std::forward<X>(x),
                                       std::forward<Indices>(indices));
}

/// Adds an axis of size `depth` that holds `on` at each index and `off` elsewhere. An index outside
/// [0, depth) gives only `off`, as in TensorFlow.
template <IndexLike Indices, TensorOrScalar On, TensorOrScalar Off>
auto one_hot(Indices&& indices, std::int64_t depth, On&& on, Off&& off,
             const OneHotOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::OneHot>({depth, options.axis}, {caller},
                                     std::forward<Indices>(indices), std::forward<On>(on),
                                     std::forward<Off>(off));
}

/// The same with ones and zeros of type `T`.
template <Element T = float, IndexLike Indices>
auto one_hot(Indices&& indices, std::int64_t depth, const OneHotOptions& options = {},
             Location caller = Location::current()) {
  return tfe::one_hot(std::forward<Indices>(indices), depth, T(1), T(0), options, caller);
}

}  // namespace tfe
