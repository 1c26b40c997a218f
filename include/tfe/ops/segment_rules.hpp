#pragma once

// What the sorted and the unsorted segment reductions share: their shapes, errors and gradients.

#include <cstdint>
#include <limits>
#include <string_view>

#include "tfe/math/functors.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/powers.hpp"
#include "tfe/ops/recurrence.hpp"
#include "tfe/ops/sort.hpp"

namespace tfe::detail {

/// The shape of `count` segments of `data`, whose leading axes are those of `ids`.
[[gnu::noinline]] inline Result<Shape> segmented_shape(const Shape& data, const Shape& ids,
                                                       std::int64_t count) {
  if (!data.has_rank() || !ids.has_rank()) return Shape::unknown_rank();
  if (ids.rank() > data.rank() || !may_equal(axes_of(data, 0, ids.rank()), ids)) {
    return invalid_argument("the data's shape {} must start with that of the segment ids, {}", data,
                            ids);
  }
  return joined({count}, axes_of(data, ids.rank(), data.rank()));
}

/// Checks the first and the last of ids that should be sorted.
inline Status check_segment_ends(std::int64_t first, std::int64_t last) {
  if (first < 0) return invalid_argument("segment ids must not be negative, got {}", first);
  if (last < std::numeric_limits<std::int64_t>::max()) return {};
  return invalid_argument("segment id {} is too large", last);
}

inline Failure segment_id_out_of_order(std::int64_t id, std::int64_t position,
                                       std::int64_t previous) {
  return invalid_argument("segment ids must be sorted, but {} at position {} follows {}", id,
                          position, previous);
}

inline Failure segment_id_too_high(std::int64_t id, std::int64_t position, std::int64_t count) {
  return invalid_argument("segment id {} at position {} must be less than {}", id, position, count);
}

/// (segments, ids): each id's segment, or zeros for a negative id.
struct SpreadSegments {
  static constexpr std::string_view name = "SpreadSegments";
  static constexpr DTypeSet dtypes = dtypes::inexact | DTypeSet{DType::Int64};
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = NoAttrs;
  using Inputs = Args<arg::Same, arg::Index>;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& segments, const Shape& ids) {
    return gathered_shape({}, segments, ids);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return unsorted_segment_sum(op.take_dy(), op.any_input(1), op.shape()[0]);
  }
};

/// Gives each row of the op's data the entry of `segments` that it went into.
template <class Tensor, class Segments>
Result<Segments> spread_to_rows(const Backward<Tensor>& op, const Result<Segments>& segments) {
  return detail::invoke<SpreadSegments>({}, {}, segments, op.any_input(1));
}

/// Each row's share of its segment's gradient, which goes evenly to the rows where `members` is 1.
/// They are counted in `Wide`, since a count can overflow a 16-bit float.
template <class Tensor, class Wide>
Result<Tensor> share_of_dy(Backward<Tensor>& op, const Result<Wide>& members) {
  const auto counts = unsorted_segment_sum(members, op.any_input(1), op.output_shape()[0]);
  const auto shares = divide_no_nan(tfe::cast<typename Wide::value_type>(op.take_dy()), counts);
  return spread_to_rows(op, tfe::cast<typename Tensor::value_type>(shares));
}

struct SumsSegments {
  using Combine = fn::Add;
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Saves::Shapes;

  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    return spread_to_rows(op, op.take_dy());
  }
};

struct AveragesSegments {
  using Combine = fn::Add;
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Saves::Shapes;

  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    Shape column = op.shape();
    for (int axis = 1; axis < column.rank(); ++axis) column[axis] = 1;
    return share_of_dy(op, tfe::ones<Computed<typename Tensor::value_type>>(column, op.device()));
  }
};

template <class Extreme>
struct PicksFromSegments {
  using Combine = Extreme;
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr Saves saves = Saves::InputsAndOutputs;

  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    using Wide = Computed<typename Tensor::value_type>;
    const auto best = equal(op.input(0), spread_to_rows<Tensor, Tensor>(op, op.output()));
    return where(best, share_of_dy(op, where(best, Wide(1), Wide(0))), 0);
  }
};

struct MultipliesSegments {
  using Combine = fn::Multiply;
  static constexpr DTypeSet dtypes = dtypes::numeric;

  /// With each segment's rows side by side, the product of a row's others is that of those before
  /// it times that of those after it.
  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    Result<Tensor> dy = spread_to_rows(op, op.take_dy());
    if (op.shape().num_elements() == 0) return dy;
    const std::int64_t count = op.input_shape(1).num_elements();
    // Numbers from 1 keep the dropped rows, which get 0, apart from the first segment.
    const auto numbers = tfe::range(1, op.output_shape()[0] + 1, 1, op.device());
    const auto ids = reshape(spread_to_rows(op, numbers), {count});
    const auto order = argsort(ids);
    const auto sorted = reshape(gather(ids, order), {count, 1});
    const auto joins = equal(without_end(sorted, 0, true), without_end(sorted, 0, false));
    const Result<Tensor> rows = gather(reshape(op.input(0), {count, -1}), order);
    const Result<Tensor> others =
        multiply(product_so_far(rows, joins, false), product_so_far(rows, joins, true));
    return multiply_no_nan(conj(reshape(gather(others, argsort(order)), op.shape())), dy);
  }

 private:
  /// An exclusive running product that starts again wherever `joins` is false.
  template <class Tensor, class Joins>
  static Result<Tensor> product_so_far(const Result<Tensor>& rows, const Joins& joins,
                                       bool reverse) {
    using T = typename Tensor::value_type;
    const Result<Tensor> continues = with_zero_end(where(joins, T(1), T(0)), 0, !reverse);
    const Result<Tensor> starts = subtract(ones_like(rows), continues);
    return detail::invoke<Recurrence>({0, reverse}, {},
                                      where(joins, without_end(rows, 0, reverse), 0), starts);
  }
};

}  // namespace tfe::detail
