#pragma once

// Steps, and the ops that pass tensors between threads within one.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/runtime/invoke.hpp"
#include "tfe/runtime/step_table.hpp"

namespace tfe {
namespace ops {

/// What pairs a `Send` with a `Recv` of the same step: all of these must be equal.
struct RendezvousKey {
  std::string tensor_name{};
  std::string send_device{};
  std::int64_t send_device_incarnation = 0;
  std::string recv_device{};

  void describe(auto& fields) {
    fields.required("tensor_name", tensor_name);
    fields.attribute("send_device", send_device);
    fields.attribute("send_device_incarnation", send_device_incarnation);
    fields.attribute("recv_device", recv_device);
    fields.ignored("client_terminated");
  }

  /// TensorFlow's spelling, outside any loop.
  [[nodiscard]] std::string to_string() const {
    return fmt::format("{};{:016x};{};{};0:0", send_device,
                       static_cast<std::uint64_t>(send_device_incarnation), recv_device,
                       tensor_name);
  }
};

struct Send {
  static constexpr std::string_view name = "Send";
  static constexpr std::array<std::string_view, 1> aliases = {"_Send"};
  static constexpr std::string_view arguments = "tensor:T";
  static constexpr bool differentiable = false;
  using Attrs = RendezvousKey;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<>;
  static Status shape(const Attrs& /*attrs*/, const Shape& /*tensor*/) { return {}; }
};

struct Recv {
  static constexpr std::string_view name = "Recv";
  static constexpr std::array<std::string_view, 1> aliases = {"_Recv"};
  static constexpr std::string_view arguments{};
  static constexpr std::string_view dtype_attribute = "tensor_type";
  static constexpr bool differentiable = false;
  using Attrs = RendezvousKey;
  static Result<Shape> shape(const Attrs& /*attrs*/) { return Shape::unknown_rank(); }
};

}  // namespace ops

namespace detail {
struct RendezvousOps : TypeList<ops::Send, ops::Recv> {
  static PrecompiledTable precompiled();
};
template <MemberOf<RendezvousOps> Def>
struct OpFamily<Def> : std::type_identity<RendezvousOps> {};
}  // namespace detail

/// Where the threads of one step pass tensors by name, seen from one device. The context's other
/// devices meet at the same place. It is a reference, cheap to copy, that any thread may use.
class Rendezvous {
 public:
  /// That of a step id, which needn't have been begun. The default, -1, is the global one.
  template <DeviceLike On = detail::DefaultDevice>
  explicit Rendezvous(std::int64_t step_id = detail::global_step,
                      const On& device = default_device())
      : device_(held(detail::state_of(device))), id_(step_id) {}

  /// For `Op::set_step_id`.
  [[nodiscard]] std::int64_t id() const { return id_; }

  /// Leaves a tensor for a receiver, without waiting. Those of one name arrive in order.
  template <TensorLike X>
  Status send(std::string_view name, X&& tensor, Location caller = Location::current()) const {
    return detail::invoke<ops::Send>({std::string(name)}, TFE_TRY(site(caller)),
                                     std::forward<X>(tensor));
  }

  /// Waits for the next tensor of this name. A stop request or the end of the context gives
  /// `Cancelled`, the end of the step `Aborted`, and another dtype `InvalidArgument`. A receiver
  /// that fails takes nothing. `Device` is the family of the device that it is seen from.
  template <Element T, DeviceType Device = Cpu>
  [[nodiscard]] Result<TensorHandle<T, Device>> receive(
      std::string_view name, Location caller = Location::current()) const {
    return detail::invoke_as<ops::Recv, T, Device>({std::string(name)}, TFE_TRY(site(caller)));
  }

 private:
  static Result<detail::AnchorPtr> held(const Result<detail::DeviceState*>& device) {
    return detail::AnchorPtr(TFE_TRY(device));
  }

  [[nodiscard]] Result<detail::CallSite> site(Location caller) const {
    auto* const device = static_cast<detail::DeviceState*>(TFE_TRY(device_).get());
    return detail::CallSite{caller, device, nullptr, id_};
  }

  Result<detail::AnchorPtr> device_;
  std::int64_t id_;
};

/// An open step, and its rendezvous. Ending it wakes its receivers and frees what they didn't
/// take; ending the context's last open one also empties `step_container` on every device. Give
/// other threads a copy of it as a `Rendezvous`, which stays safe to use after the end.
class Step : public Rendezvous {
 public:
  /// For tfe's own use. `begin_step` makes one.
  Step(detail::Unchecked /*tag*/, std::int64_t step_id, const DeviceRef<Cpu>& device)
      : Rendezvous(step_id, device), open_on_(device) {}
  /// Only this one then ends the step.
  // The base is copied, since a device reference has no empty state to be left in.
  // NOLINTNEXTLINE(performance-move-constructor-init)
  Step(Step&& other) noexcept : Rendezvous(other.rendezvous()), open_on_(other.release()) {}
  /// Ends this one's step, and takes over the other's.
  Step& operator=(Step&& other) noexcept {
    if (this == &other) return *this;
    end();
    Rendezvous::operator=(other.rendezvous());
    open_on_ = other.release();
    return *this;
  }
  ~Step() { end(); }

  /// The step's rendezvous, whose copies don't end it.
  [[nodiscard]] const Rendezvous& rendezvous() const { return *this; }

  /// Fails the step's pending and later sends and receives with `reason`. The first reason stays.
  /// Any thread may call it, though not during `end`.
  void abort(const Error& reason) const {
    if (!open_on_) return;
    if (detail::StepKeeper* remote = device().remote_steps()) {
      remote->abort(id(), reason);
    } else {
      detail::StepTable::of(device()).abort(id(), reason);
    }
  }

  /// Ends the step now, unless it has ended.
  void end() {
    if (!open_on_) return;
    if (detail::StepKeeper* remote = device().remote_steps()) {
      remote->end(id());
    } else {
      detail::StepTable::of(device()).end(id(), detail::ResourceTable::of(device()));
    }
    open_on_.reset();
  }

 private:
  [[nodiscard]] detail::DeviceState& device() const {
    return *static_cast<detail::DeviceState*>(*open_on_);
  }
  std::optional<DeviceRef<Cpu>> release() { return std::exchange(open_on_, std::nullopt); }

  std::optional<DeviceRef<Cpu>> open_on_;
};

/// The options of `begin_step`.
struct StepOptions {
  /// Left out, it is one that the context never uses again, so that late calls are `Aborted`. An id
  /// of your own is free again after its end; begun several times, it ends with the last.
  std::optional<std::int64_t> id{};
};

/// Opens a step in the context of `device`, or on its worker if it is remote.
inline Result<Step> begin_step(const StepOptions& options = {},
                               const Result<DeviceRef<Cpu>>& device = default_device(),
                               Location caller = Location::current()) {
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  detail::StepKeeper* const remote = state.remote_steps();
  const std::int64_t id =
      TFE_TRY(detail::attributed(remote != nullptr ? remote->begin(options.id)
                                                   : detail::StepTable::of(state).begin(options.id),
                                 "begin_step", caller));
  return Step(detail::Unchecked{}, id, *device);
}

/// How many steps in the context of `device` are open, or hold a tensor or a receiver. The global
/// rendezvous isn't one.
inline Result<std::size_t> live_step_rendezvous(
    const Result<DeviceRef<Cpu>>& device = default_device()) {
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  if (detail::StepKeeper* remote = state.remote_steps()) return remote->live();
  return detail::StepTable::of(state).live();
}

}  // namespace tfe
