#pragma once

// Finding the non-zero elements, the distinct ones, a place in a sorted row, or the best boxes.

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>

#include "tfe/ops/shape_query.hpp"
#include "tfe/ops/squeeze.hpp"

namespace tfe {

/// The options of `searchsorted`.
struct SearchSortedOptions {
  /// Whether a value goes after the entries that equal it, and not before them.
  bool right = false;
};

/// The options of `non_max_suppression`.
struct NonMaxSuppressionOptions {
  /// The most boxes to choose.
  std::int64_t max_output_size = std::numeric_limits<std::int32_t>::max();
  /// Boxes overlap when their intersection is more than this share of their union.
  float iou_threshold = 0.5F;
  /// Only boxes that score more than this are considered.
  float score_threshold = -std::numeric_limits<float>::infinity();
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.host_input("max_output_size", max_output_size);
    fields.host_input("iou_threshold", iou_threshold);
    fields.host_input("score_threshold", score_threshold);
  }
};

namespace detail {

struct FindsBound : ReportsInOutType {
  static constexpr DTypeSet dtypes = dtypes::real;

  static Result<Shape> shape(const Attrs& attrs, const Shape& sorted, const Shape& values) {
    const Shape table = TFE_TRY(with_rank(sorted, 2, "the sorted rows"));
    Shape result = TFE_TRY(with_rank(values, 2, "the values"));
    if (!may_equal(table[0], result[0])) {
      return invalid_argument("each sorted row needs a row of values, got shapes {} and {}", sorted,
                              values);
    }
    TFE_TRY(check_position_type("out_type", attrs.out_type, table[1]));
    return result;
  }
};

}  // namespace detail

namespace ops {

struct Where {
  static constexpr std::string_view name = "Where";
  static constexpr std::string_view arguments = "input:T";
  static constexpr bool differentiable = false;
  using Attrs = NoAttrs;
  using Outputs = Args<std::int64_t>;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& x) {
    return Shape{Shape::unknown, x.rank()};
  }
};

struct Unique {
  static constexpr std::string_view name = "Unique";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T idx:out_idx";
  static constexpr DTypeSet dtypes = dtypes::real | dtypes::boolean;
  static constexpr bool differentiable = false;
  using Outputs = Args<arg::Same, arg::Chosen>;
  struct Attrs {
    DType out_idx = DType::Int32;
    void describe(auto& fields) { fields.attribute("out_idx", out_idx); }
  };

  static DType output_dtype(const Attrs& attrs) { return attrs.out_idx; }

  static Result<std::array<Shape, 2>> shape(const Attrs& attrs, const Shape& x) {
    const Shape vector = TFE_TRY(detail::with_rank(x, 1, "the input"));
    TFE_TRY(detail::check_position_type("out_idx", attrs.out_idx, vector[0] - 1));
    return std::array{Shape{Shape::unknown}, vector};
  }
};

struct LowerBound : detail::FindsBound {
  static constexpr std::string_view name = "LowerBound";
  static constexpr std::string_view arguments = "sorted_inputs:T values:T";
  static constexpr bool passes_equals = false;
};

struct UpperBound : detail::FindsBound {
  static constexpr std::string_view name = "UpperBound";
  static constexpr std::string_view arguments = "sorted_inputs:T values:T";
  static constexpr bool passes_equals = true;
};

struct NonMaxSuppressionV3 {
  static constexpr std::string_view name = "NonMaxSuppressionV3";
  static constexpr std::string_view arguments =
      "boxes:T scores:T max_output_size:int32 iou_threshold:T_threshold "
      "score_threshold:T_threshold";
  static constexpr DTypeSet dtypes = {DType::Float16, DType::Float32};
  static constexpr bool differentiable = false;
  using Outputs = Args<std::int32_t>;
  using Attrs = NonMaxSuppressionOptions;

  static Result<Shape> shape(const Attrs& attrs, const Shape& boxes, const Shape& scores) {
    const std::int64_t count = TFE_TRY(detail::with_rank(scores, 1, "the scores"))[0];
    if (!detail::may_equal(boxes, {count, 4})) {
      return invalid_argument("boxes need 4 coordinates and a score each, got shapes {} and {}",
                              boxes, scores);
    }
    TFE_TRY(detail::check_position_type("the result", DType::Int32, count - 1));
    if (attrs.max_output_size < 0) {
      return invalid_argument("max_output_size must not be negative, got {}",
                              attrs.max_output_size);
    }
    if (attrs.iou_threshold >= 0 && attrs.iou_threshold <= 1) return Shape{Shape::unknown};
    return invalid_argument("iou_threshold must be in [0, 1], got {}", attrs.iou_threshold);
  }
};

}  // namespace ops

namespace detail {
struct SearchOps : TypeList<ops::Where, ops::Unique, ops::LowerBound, ops::UpperBound,
                            ops::NonMaxSuppressionV3> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SearchOps> Def>
struct OpFamily<Def> : std::type_identity<SearchOps> {};
}  // namespace detail

/// An int64 matrix with the coordinates of a non-zero element in each row, in row-major order.
template <TensorLike X>
auto argwhere(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Where>({}, {caller}, std::forward<X>(x));
}

/// The distinct values of a vector in order of first appearance, as in TensorFlow, and where each
/// element is among them. Every NaN is distinct. `Index` is int64 or int32.
template <Element Index = std::int64_t, TensorLike X>
auto unique(X&& x, Location caller = Location::current()) {
  return detail::with_positions<Index>(
      detail::invoke<ops::Unique>({dtype_of<Index>}, {caller}, std::forward<X>(x)));
}

/// Where each value would go in `sorted`, which must be in the order that `sort` gives. That is a
/// vector, for values of any shape, or a matrix with a row for each row of values. `Index` is int64
/// or int32.
template <Element Index = std::int64_t, TensorLike Sorted, TensorLike X>
Result<TensorHandle<Index, detail::DeviceOf<Sorted>>> searchsorted(
    const Sorted& sorted, const X& values, const SearchSortedOptions& options = {},
    Location caller = Location::current()) {
  const auto search = [&](const auto& rows, const auto& sought) {
    return detail::chosen<Index, Sorted>(
        options.right ? detail::invoke<ops::UpperBound>({dtype_of<Index>}, {caller}, rows, sought)
                      : detail::invoke<ops::LowerBound>({dtype_of<Index>}, {caller}, rows, sought));
  };
  const auto table = TFE_TRY(detail::handle_of(sorted, "searchsorted", caller));
  const auto sought = TFE_TRY(detail::handle_of(values, "searchsorted", caller));
  if (TFE_TRY(detail::ranked_shape(table)).rank() != 1) return search(table, sought);
  const Shape shape = TFE_TRY(detail::full_shape(sought));
  return tfe::reshape(search(tfe::expand_dims(table, 0, caller),
                             tfe::reshape(sought, {1, shape.num_elements()}, caller)),
                      shape, caller);
}

/// The int32 positions of the boxes, best score first, that don't overlap a better one that was
/// chosen. Each row of `boxes` holds two opposite corners: y1, x1, y2, x2.
template <TensorLike Boxes, TensorLike Scores>
auto non_max_suppression(Boxes&& boxes, Scores&& scores,
                         const NonMaxSuppressionOptions& options = {},
                         Location caller = Location::current()) {
  return detail::invoke<ops::NonMaxSuppressionV3>(options, {caller}, std::forward<Boxes>(boxes),
                                                  std::forward<Scores>(scores));
}

}  // namespace tfe
