#pragma once

#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace detail {

/// Stands for an operand that was left out. A parameter pack can't be followed by the defaulted
/// `Location` that records the caller, so variadic calls default up to eight operands to this.
struct Absent {
  explicit Absent(int /*unused*/) {}
};

template <class X>
concept OperandOrAbsent = TensorOrScalar<X> || IndexLike<X> || TensorRange<X> || HasResource<X> ||
                          std::is_same_v<std::remove_cvref_t<X>, Absent>;

template <class... X>
inline constexpr std::size_t count_present = (std::size_t{!std::is_same_v<X, Absent>} + ...);

template <class Def, class... X>
auto invoke_present(const typename Def::Attrs& attrs, const CallSite& site, X&&... x) {
  constexpr std::size_t count = count_present<X...>;
  auto all = std::forward_as_tuple(std::forward<X>(x)...);
  if constexpr (count == 1 && (TensorRange<X> || ...)) {
    return invoke_on_list<Def>(attrs, site, std::get<0>(all));
  } else {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return detail::invoke<Def>(
          attrs, site, static_cast<std::tuple_element_t<I, decltype(all)>>(std::get<I>(all))...);
    }(std::make_index_sequence<count>{});
  }
}

/// What a prepared call holds besides its attributes.
class CallSettings {
 public:
  /// Once `token` is stopped the op doesn't start, and a running kernel ends between chunks, both
  /// with `Code::Cancelled`.
  void set_stop_token(std::stop_token token) { stop_token_ = std::move(token); }

  /// Names the step that the op belongs to. The default, -1, is the global one.
  void set_step_id(std::int64_t step_id) { step_id_ = step_id; }

  /// Runs the op on `device` and not where its inputs are; a variable among them still decides.
  /// If `device` is a failure, every run returns it.
  template <DeviceLike On>
  void set_device(const On& device) {
    const Result<DeviceState*> state = state_of(device);
    device_ = state ? Result<AnchorPtr>(AnchorPtr(*state)) : Failure(state.error());
  }

 protected:
  /// For tfe's own use.
  [[nodiscard]] Result<CallSite> site(Location caller) const {
    if (!device_) return Failure(device_.error());
    return CallSite{caller, static_cast<DeviceState*>(device_->get()), &stop_token_, step_id_};
  }

 private:
  Result<AnchorPtr> device_;
  std::stop_token stop_token_;
  std::int64_t step_id_ = -1;
};

}  // namespace detail

// The parameters of a call with one to eight operands; see `detail::Absent`.
#define TFE_DETAIL_OPERAND_TYPES                                                       \
  detail::OperandOrAbsent A, class B = detail::Absent, class C = detail::Absent,       \
                                   class D = detail::Absent, class E = detail::Absent, \
                                   class F = detail::Absent, class G = detail::Absent, \
                                   class H = detail::Absent
#define TFE_DETAIL_OPERANDS                                                                  \
  A &&a, B &&b = B(0), C &&c = C(0), D &&d = D(0), E &&e = E(0), F &&f = F(0), G &&g = G(0), \
           H &&h = H(0), Location caller = Location::current()
#define TFE_DETAIL_FORWARD_OPERANDS                                               \
  std::forward<A>(a), std::forward<B>(b), std::forward<C>(c), std::forward<D>(d), \
      std::forward<E>(e), std::forward<F>(f), std::forward<G>(g), std::forward<H>(h)

/// A prepared call that can be run any number of times, on any dtype and device. Several threads
/// may run one at once, as long as none changes it.
template <OpDefinition Def>
class Op : public detail::CallSettings {
 public:
  using Attrs = typename Def::Attrs;  ///< The definition's attributes.

  Op() = default;
  /// With these attributes, and not the defaults.
  explicit Op(const Attrs& attrs) : attrs_(attrs) {}

  /// To change them between calls.
  [[nodiscard]] Attrs& attrs() { return attrs_; }
  /// Those of the next call.
  [[nodiscard]] const Attrs& attrs() const { return attrs_; }

  /// Runs the op on up to eight operands, or on one range for an `arg::List`. The `Result` holds
  /// the output, or a tuple or vector of them.
  template <TFE_DETAIL_OPERAND_TYPES>
  auto operator()(TFE_DETAIL_OPERANDS) const
      -> decltype(detail::invoke_present<Def>(std::declval<const Attrs&>(), {},
                                              TFE_DETAIL_FORWARD_OPERANDS)) {
    return detail::invoke_present<Def>(attrs_, TFE_TRY(site(caller)), TFE_DETAIL_FORWARD_OPERANDS);
  }

  /// Runs an op that has no inputs, for the dtype and kernel family given.
  template <Element T, DeviceType Device = Cpu>
  detail::ResultOfOp<Def, T, Device> create(Location caller = Location::current()) const {
    return detail::invoke_as<Def, T, Device>(attrs_, TFE_TRY(site(caller)));
  }

 private:
  Attrs attrs_{};
};

/// Runs an op once, with default attributes: `tfe::call<Squash>(x)`.
template <OpDefinition Def, TFE_DETAIL_OPERAND_TYPES>
auto call(TFE_DETAIL_OPERANDS) {
  return detail::invoke_present<Def>({}, {caller}, TFE_DETAIL_FORWARD_OPERANDS);
}

/// Runs an op once: `tfe::call<RmsNorm>({.epsilon = 1e-5f}, x, gain)`.
template <OpDefinition Def, TFE_DETAIL_OPERAND_TYPES>
auto call(const typename Def::Attrs& attrs, TFE_DETAIL_OPERANDS) {
  return detail::invoke_present<Def>(attrs, {caller}, TFE_DETAIL_FORWARD_OPERANDS);
}

}  // namespace tfe
