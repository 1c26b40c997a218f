#pragma once

// A linear recurrence. Its gradient is another one, so rules that are written in it need no
// division, and are exact at zeros to any order.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe::detail {

/// `x` without its first entry along `axis`, or else without its last. The axis must not be empty.
template <class Tensor>
Result<Tensor> without_end(const Result<Tensor>& x, int axis, bool first) {
  return slice_along(x, axis, first ? 1 : 0, TFE_TRY(full_shape(TFE_TRY(x)))[axis] - 1);
}

/// `x` with a zero before its first entry along `axis`, or else after its last.
template <class Tensor>
Result<Tensor> with_zero_end(const Result<Tensor>& x, int axis, bool first) {
  Ints paddings;
  paddings.resize(2 * static_cast<std::size_t>(TFE_TRY(ranked_shape(TFE_TRY(x))).rank()));
  paddings[2 * axis + (first ? 0 : 1)] = 1;
  return tfe::pad(x, paddings);
}

/// (links, terms): each result is its term plus the previous result times the link between them.
/// The axis has one link fewer than it has terms. A product with zero is zero, whatever the other
/// factor is.
struct Recurrence {
  static constexpr std::string_view name = "Recurrence";
  static constexpr DTypeSet dtypes = dtypes::inexact;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  struct Attrs {
    /// Counted from the front.
    int axis = 0;
    bool reverse = false;
    void describe_own(auto& fields) {
      fields.attribute("axis", axis);
      fields.attribute("reverse", reverse);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& links, const Shape& terms) {
    if (attrs.axis < 0)
      return invalid_argument("the axis must not be negative, got {}", attrs.axis);
    if (!terms.has_rank()) return terms;
    Shape between = terms;
    std::int64_t& length = between[TFE_TRY(checked_axis(attrs.axis, terms))];
    if (length > 0) --length;
    if (may_equal(links, between)) return terms;
    return invalid_argument("terms of shape {} need links of shape {}, got {}", terms, between,
                            links);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Result<Tensor> carried = detail::invoke<Recurrence>({attrs.axis, !attrs.reverse}, {},
                                                        conj(op.input(0)), op.take_dy());
    if (op.wrt() == 1) return carried;
    return multiply_no_nan(conj(without_end<Tensor>(op.output(), attrs.axis, attrs.reverse)),
                           without_end(carried, attrs.axis, !attrs.reverse));
  }
};

struct RecurrenceOps : TypeList<Recurrence> {
  static PrecompiledTable precompiled();
};
template <MemberOf<RecurrenceOps> Def>
struct OpFamily<Def> : std::type_identity<RecurrenceOps> {};

}  // namespace tfe::detail
