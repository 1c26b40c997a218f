#pragma once

// Reading and replacing evenly spaced elements. subscript.hpp has NumPy's spelling of it.

#include <string_view>
#include <utility>

#include "tfe/ops/slice_region.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace ops {

struct StridedSlice;

struct StridedSliceGrad {
  static constexpr std::string_view name = "StridedSliceGrad";
  static constexpr std::string_view arguments =
      "shape:Index begin:Index end:Index strides:Index dy:T";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Shape shape{};
    detail::StridedSliceAttrs slice{};
    void describe(auto& fields) {
      fields.host_input("shape", shape);
      slice.describe(fields);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& dy) {
    TFE_TRY(detail::check_requested(attrs.shape));
    const Shape part = TFE_TRY(detail::SliceRegion().select(attrs.slice, attrs.shape));
    if (detail::may_equal(dy, part)) return attrs.shape;
    return invalid_argument("dy must have the slice's shape {}, got {}", part, dy);
  }

  template <class Tensor, class Forward = StridedSlice>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<Forward>(attrs.slice, {}, op.take_dy());
  }
};

struct StridedSlice {
  static constexpr std::string_view name = "StridedSlice";
  static constexpr std::string_view arguments = "input:T begin:Index end:Index strides:Index";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = detail::StridedSliceAttrs;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    return detail::SliceRegion().select(attrs, x);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<StridedSliceGrad>({op.shape(), attrs}, {}, op.take_dy());
  }
};

struct TensorStridedSliceUpdate {
  static constexpr std::string_view name = "TensorStridedSliceUpdate";
  static constexpr std::string_view arguments =
      "input:T begin:Index end:Index strides:Index value:T";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = detail::StridedSliceAttrs;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& value) {
    const Shape part = TFE_TRY(detail::SliceRegion().select(attrs, x));
    const Result<Shape> both = detail::broadcast_shapes(value, part);
    if (both && detail::may_equal(*both, part)) return x;
    return invalid_argument("the value's shape {} doesn't broadcast to the slice's, {}", value,
                            part);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 0) return detail::invoke<TensorStridedSliceUpdate>(attrs, {}, op.take_dy(), 0);
    return op.unbroadcast(detail::invoke<StridedSlice>(attrs, {}, op.take_dy()));
  }
};

}  // namespace ops

namespace detail {
struct StridedSliceOps
    : TypeList<ops::StridedSlice, ops::StridedSliceGrad, ops::TensorStridedSliceUpdate> {
  static PrecompiledTable precompiled();
};
template <MemberOf<StridedSliceOps> Def>
struct OpFamily<Def> : std::type_identity<StridedSliceOps> {};
}  // namespace detail

/// Along axis i, every `strides[i]`th entry from `begin[i]` up to but not including `end[i]`.
/// Bounds follow NumPy's rules, and axes past the ends of the lists are taken whole.
template <TensorLike X>
auto strided_slice(X&& x, const Ints& begin, const Ints& end, const Ints& strides,
                   Location caller = Location::current()) {
  return detail::invoke<ops::StridedSlice>({begin, end, strides}, {caller}, std::forward<X>(x));
}

}  // namespace tfe
