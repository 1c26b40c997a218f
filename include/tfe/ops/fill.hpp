#pragma once

// Tensors of one value, or of evenly spaced ones.

#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/runtime/invoke.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe {
namespace ops {

struct Fill {
  static constexpr std::string_view name = "Fill";
  static constexpr std::string_view arguments = "dims:index_type value:T";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Shape dims{};
    void describe(auto& fields) { fields.host_input("dims", dims); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& value) {
    TFE_TRY(detail::with_rank(value, 0, "the value"));
    TFE_TRY(detail::check_requested(attrs.dims));
    return attrs.dims;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return sum(op.take_dy());
  }
};

struct Range {
  static constexpr std::string_view name = "Range";
  static constexpr std::string_view arguments = "start:Tidx limit:Tidx delta:Tidx";
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr bool differentiable = false;
  using Attrs = NoAttrs;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& start, const Shape& limit,
                             const Shape& delta) {
    TFE_TRY(detail::with_rank(start, 0, "the start"));
    TFE_TRY(detail::with_rank(limit, 0, "the limit"));
    TFE_TRY(detail::with_rank(delta, 0, "the step"));
    return Shape{Shape::unknown};
  }
};

}  // namespace ops

namespace detail {

struct FillOps : TypeList<ops::Fill, ops::Range> {
  static PrecompiledTable precompiled();
};
template <MemberOf<FillOps> Def>
struct OpFamily<Def> : std::type_identity<FillOps> {};

/// (like, value): `Fill` for a trace that learns the sizes only as it runs.
struct FillLike {
  static constexpr std::string_view name = "FillLike";
  static constexpr bool composite = true;
  static constexpr bool differentiable = false;
  using Attrs = NoAttrs;
  using Inputs = Args<arg::Same, arg::Same>;
  using Outputs = Args<arg::Same>;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& like, const Tensor& value) {
    const ops::Fill::Attrs sizes = {TFE_TRY(full_shape(like))};
    return detail::invoke<ops::Fill>(sizes, {}, value);
  }
};

/// Runs an op that has no tensor operand to say where.
template <class Def, class T, class On, class... Numbers>
Result<TensorHandle<T, FamilyOf<On>>> invoke_on(const On& device, const typename Def::Attrs& attrs,
                                                Location caller, Numbers... numbers) {
  return invoke_as<Def, T, FamilyOf<On>>(attrs, {caller, TFE_TRY(state_of(device))}, numbers...);
}

}  // namespace detail

/// A tensor whose every element is `value`. `T` defaults to the value's type.
template <class T = void, Scalar Number, DeviceLike On = detail::DefaultDevice>
auto full(const Shape& shape, Number value, const On& device = default_device(),
          Location caller = Location::current()) {
  return detail::invoke_on<ops::Fill, detail::ElementOr<T, Number>>(device, {shape}, caller, value);
}

/// A tensor of zeros.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto zeros(const Shape& shape, const On& device = default_device(),
           Location caller = Location::current()) {
  return tfe::full<T>(shape, T(0), device, caller);
}

/// A tensor of ones.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto ones(const Shape& shape, const On& device = default_device(),
          Location caller = Location::current()) {
  return tfe::full<T>(shape, T(1), device, caller);
}

/// `full` with the dtype, shape and device of `x`.
template <TensorLike X, Scalar Number>
Result<detail::HandleOf<X>> full_like(const X& x, Number value,
                                      Location caller = Location::current()) {
  const auto like = TFE_TRY(detail::handle_of(x, ops::Fill::name, caller));
  if (!like.shape().is_known() && detail::current_trace != nullptr) [[unlikely]]
    return detail::invoke<detail::FillLike>({}, {caller}, like, value);
  return tfe::full<detail::ElementOf<X>>(TFE_TRY(detail::full_shape(like)), value,
                                         tfe::device_of(like), caller);
}

/// Zeros with the dtype, shape and device of `x`.
template <TensorLike X>
auto zeros_like(const X& x, Location caller = Location::current()) {
  return tfe::full_like(x, detail::ElementOf<X>(0), caller);
}

/// Ones with the dtype, shape and device of `x`.
template <TensorLike X>
auto ones_like(const X& x, Location caller = Location::current()) {
  return tfe::full_like(x, detail::ElementOf<X>(1), caller);
}

/// start, start + step and so on, up to but not including `limit`. The step must be non-zero and
/// lead towards the limit. `T` defaults to the numbers' common type.
template <class T = void, Scalar Start, Scalar Limit, Scalar Step = int,
          DeviceLike On = detail::DefaultDevice>
auto range(Start start, Limit limit, Step step = 1, const On& device = default_device(),
           Location caller = Location::current()) {
  using Element = detail::ElementOr<T, std::common_type_t<Start, Limit, Step>>;
  return detail::invoke_on<ops::Range, Element>(device, {}, caller, start, limit, step);
}

/// 0, 1 and so on, up to but not including `limit`.
template <class T = void, Scalar Limit, DeviceLike On = detail::DefaultDevice>
auto range(Limit limit, const On& device = default_device(),
           Location caller = Location::current()) {
  return tfe::range<T>(Limit(0), limit, Limit(1), device, caller);
}

}  // namespace tfe
