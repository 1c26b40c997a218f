#pragma once

// Running sums and products along an axis.

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "tfe/ops/recurrence.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {

/// The options of `cumsum` and `cumprod`.
struct ScanOptions {
  /// Left out, the result is a vector that runs over the flattened tensor, as in NumPy.
  std::optional<std::int64_t> axis{};
  /// Leaves each element out of its own result, so that the first is 0 for sums and 1 for products.
  detail::Flag exclusive = false;
  /// Runs from the end of the axis.
  detail::Flag reverse = false;
};

namespace detail {

struct Scan {
  static constexpr std::string_view arguments = "x:T axis:Tidx";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  struct Attrs {
    std::int64_t axis = 0;
    bool exclusive = false;
    bool reverse = false;
    void describe(auto& fields) {
      fields.host_input("axis", axis);
      fields.attribute("exclusive", exclusive);
      fields.attribute("reverse", reverse);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (x.has_rank()) TFE_TRY(checked_axis(attrs.axis, x));
    return x;
  }
};

template <class Def, class X>
Result<HandleOf<X>> scan(X&& x, const ScanOptions& options, Location caller) {
  const auto tensor = options.axis ? handle_of(std::forward<X>(x), Def::name, caller)
                                   : tfe::reshape(std::forward<X>(x), {-1}, caller);
  return detail::invoke<Def>({options.axis.value_or(0), options.exclusive, options.reverse},
                             {caller}, tensor);
}

}  // namespace detail

namespace ops {

struct Cumsum : detail::Scan {
  static constexpr std::string_view name = "Cumsum";
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<Cumsum>({attrs.axis, attrs.exclusive, !attrs.reverse}, {}, op.take_dy());
  }
};

struct Cumprod : detail::Scan {
  static constexpr std::string_view name = "Cumprod";

  /// The product of the elements before each, times what the results from there on owe it.
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Result<Tensor> dy = op.take_dy();
    if (op.shape().num_elements() == 0) return dy;
    const int axis = detail::from_front(attrs.axis, op.shape().rank());
    if (attrs.exclusive) {
      dy =
          detail::with_zero_end(detail::without_end(dy, axis, !attrs.reverse), axis, attrs.reverse);
    }
    const Result<Tensor> x = conj(op.input(0));
    return multiply_no_nan(
        detail::invoke<Cumprod>({axis, true, attrs.reverse}, {}, x),
        detail::invoke<detail::Recurrence>({axis, !attrs.reverse}, {},
                                           detail::without_end(x, axis, !attrs.reverse), dy));
  }
};

}  // namespace ops

namespace detail {
struct ScanOps : TypeList<ops::Cumsum, ops::Cumprod> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ScanOps> Def>
struct OpFamily<Def> : std::type_identity<ScanOps> {};
}  // namespace detail

/// The running sum. Floats are added in double, so error doesn't build up along a float32 axis.
/// Integers keep their dtype, and wrap.
template <TensorLike X>
auto cumsum(X&& x, const ScanOptions& options = {}, Location caller = Location::current()) {
  return detail::scan<ops::Cumsum>(std::forward<X>(x), options, caller);
}

/// The running product, by the same conventions. Its gradients are exact at zeros.
template <TensorLike X>
auto cumprod(X&& x, const ScanOptions& options = {}, Location caller = Location::current()) {
  return detail::scan<ops::Cumprod>(std::forward<X>(x), options, caller);
}

}  // namespace tfe
