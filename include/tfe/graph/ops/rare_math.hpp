#pragma once

// Arithmetic that the table's ops add up to.

#include <cstdint>
#include <limits>
#include <string_view>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

/// `x` moved along an axis by `steps`, which are at most its size, with -infinity let in.
inline Value delayed(const Composer& c, const Value& x, const Shape& shape, int axis,
                     std::int64_t steps) {
  Ints paddings;
  paddings.resize(2 * shape.sizes().size());
  paddings[2 * axis] = steps;
  Ints start;
  start.resize(shape.sizes().size());
  const Value padded =
      c("PadV2", {x, make_integers(c.call, paddings, DType::Int64, {shape.rank(), 2}),
                  c.number(-std::numeric_limits<double>::infinity())});
  return c("Slice", {padded, c.integers(start), c.integers(shape.sizes())});
}

inline Value log_add_exp(const Composer& c, const Value& a, const Value& b) {
  const Value larger = c("StopGradient", {c("Maximum", {a, b})});
  const Value shift = c("SelectV2", {c("IsFinite", {larger}), larger, c.number(0)});
  const Value sum =
      c("AddV2", {c("Exp", {c("Sub", {a, shift})}), c("Exp", {c("Sub", {b, shift})})});
  return c("AddV2", {c("Log", {sum}), shift});
}

}  // namespace detail::composed

namespace ops {

struct LinSpace : detail::composed::Op<LinSpace> {
  static constexpr std::string_view name = "LinSpace";
  static constexpr std::string_view arguments = "start:T stop:T num:Tidx";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "AddV2 Mul Sub";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const std::int64_t count = TFE_TRY(integer_of(c[2], "num"));
    if (count <= 0 || !dtypes::floating.contains(c[0].dtype()) ||
        TFE_TRY(shape_of(c[0])).rank() + TFE_TRY(shape_of(c[1])).rank() != 0) {
      return invalid_argument(
          "it needs two floating-point scalars and a positive num, got {} {}, {} and {}",
          c[0].dtype(), c[0].shape(), c[1].shape(), count);
    }
    const AnyTensor shares = TFE_TRY(c.call.allocate(c[0].dtype(), {count}));
    const double steps = count > 1 ? static_cast<double>(count - 1) : 1;
    for (std::int64_t i = 0; i < count; ++i) set_number(shares, i, static_cast<double>(i) / steps);
    const Value rest = c("Sub", {c.number(1), shares});
    return c.give(c("AddV2", {c("Mul", {c[0], rest}), c("Mul", {c[1], shares})}));
  }
};

struct ApproximateEqual : detail::composed::Op<ApproximateEqual> {
  static constexpr std::string_view name = "ApproximateEqual";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::string_view results = "z:bool";
  static constexpr std::string_view uses = "Abs LessEqual Sub";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    if (TFE_TRY(shape_of(c[0])) != TFE_TRY(shape_of(c[1])) ||
        !dtypes::floating.contains(c[0].dtype())) {
      return invalid_argument("it needs floating-point tensors of one shape, got {} {} and {}",
                              c[0].dtype(), c[0].shape(), c[1].shape());
    }
    const Value tolerance = c.number(TFE_TRY(c.attr("tolerance", 1e-5F)));
    return c.give(c("LessEqual", {c("Abs", {c("Sub", {c[0], c[1]})}), tolerance}));
  }
};

struct CumulativeLogsumexp : detail::composed::Op<CumulativeLogsumexp> {
  static constexpr std::string_view name = "CumulativeLogsumexp";
  static constexpr std::string_view arguments = "x:T axis:Tidx";
  static constexpr std::string_view results = "out:T";
  static constexpr std::string_view uses =
      "AddV2 Exp IsFinite Log Maximum PadV2 ReverseV2 SelectV2 Slice StopGradient Sub";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    if (!dtypes::floating.contains(c[0].dtype())) {
      return invalid_argument("it doesn't take {} tensors", c[0].dtype());
    }
    const Shape shape = TFE_TRY(shape_of(c[0]));
    const int axis = TFE_TRY(detail::checked_axis(TFE_TRY(integer_of(c[1], "axis")), shape));
    if (shape.num_elements() == 0) return c.give(c[0]);
    const bool reverse = TFE_TRY(c.attr("reverse", false));
    const auto turned = [&](const Value& x) {
      return reverse ? c("ReverseV2", {x, c.integers({axis})}) : x;
    };
    // Each round doubles the run of elements that a total covers.
    Value totals = turned(c[0]);
    for (std::int64_t run = 1; run < shape[axis]; run *= 2) {
      totals = log_add_exp(c, totals, delayed(c, totals, shape, axis, run));
    }
    if (TFE_TRY(c.attr("exclusive", false))) totals = delayed(c, totals, shape, axis, 1);
    return c.give(turned(totals));
  }
};

}  // namespace ops

namespace detail {
using RareMathOps = TypeList<ops::LinSpace, ops::ApproximateEqual, ops::CumulativeLogsumexp>;
}  // namespace detail
}  // namespace tfe
