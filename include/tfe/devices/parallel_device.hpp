#pragma once

// A device that runs each op on several others at once.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/devices/parallel_state.hpp"
#include "tfe/runtime/create.hpp"

namespace tfe {

/// Ops that `ParallelDevice::start_execute` has started. It needn't be joined: the ops run on, and
/// `async_wait` then reports their failure. Any thread may join it.
template <class Outcome>
class ParallelExecution {
 public:
  /// For tfe's own use.
  ParallelExecution(detail::ParallelState& device, detail::ParallelJobs jobs, Outcome outcome)
      : device_(device), jobs_(std::move(jobs)), outcome_(std::move(outcome)) {}

  /// Waits for every component. It returns the first error other than `Code::Cancelled`, else a
  /// cancellation, else what the started function returned.
  [[nodiscard]] Outcome join() const {
    auto& device = static_cast<detail::ParallelState&>(*static_cast<detail::DeviceState*>(device_));
    TFE_TRY(device.join(jobs_));
    return outcome_;
  }

 private:
  DeviceRef<> device_;
  detail::ParallelJobs jobs_;
  Outcome outcome_;
};

/// A device whose tensors have one part on each of its components. An op on them runs on every
/// component's own thread, with the same attributes and step id. A failure on one cancels the rest.
/// It runs one op at a time, and any thread may use it. Once its context has ended, and in a forked
/// child, the components run in turn on the caller.
///
/// It goes wherever a `DeviceRef` does. Numbers, and tensors that are made on it, go to every
/// component; other tensors come and go through `pack`, `replicate` and `unpack`.
template <DeviceType Device = Cpu>
class ParallelDevice : public DeviceRef<Device> {
 public:
  /// For tfe's own use; see `parallel_device`.
  explicit ParallelDevice(detail::ParallelState& state) : DeviceRef<Device>(state) {}

  /// The number of components.
  [[nodiscard]] int size() const { return static_cast<int>(state().components().size()); }

  /// The devices that do the work, in the order of a tensor's parts.
  [[nodiscard]] std::vector<DeviceRef<Device>> components() const {
    std::vector<DeviceRef<Device>> devices;
    devices.reserve(state().components().size());
    for (detail::DeviceState* component : state().components()) devices.emplace_back(*component);
    return devices;
  }

  /// A scalar that is 0 on the first component, 1 on the second, and so on.
  [[nodiscard]] Result<TensorHandle<std::int32_t, Device>> device_ids() const {
    detail::Tensors ids;
    for (const DeviceRef<Device>& component : components()) {
      const auto id = static_cast<std::int32_t>(ids.size());
      ids.push_back(TFE_TRY(tfe::tensor<std::int32_t>(id, component)).erased());
    }
    return detail::assume<std::int32_t, Device>(state().pack(std::move(ids)));
  }

  /// Calls `function`, which returns a `Result`, and doesn't wait for the op that it runs on this
  /// device. An op starts once the one before it has ended, so of several only the last is left
  /// running. Outputs are pending handles that have the shape rule's shape at once. Tapes and stop
  /// scopes apply as to any op, the scopes even after they have ended.
  template <class Function>
  auto start_execute(Function&& function) const {
    using Outcome = std::remove_cvref_t<std::invoke_result_t<Function>>;
    static_assert(detail::is_result<Outcome>,
                  "start_execute takes a function that returns a tfe::Result, as ops do.");
    detail::ParallelJobs jobs;
    const detail::ParallelStarter starter(state(), jobs);
    Outcome outcome = std::forward<Function>(function)();
    return ParallelExecution<Outcome>(state(), std::move(jobs), std::move(outcome));
  }

  /// Waits for the started ops that nobody has joined, returns their error as `join` would, and
  /// clears it.
  Status async_wait() const { return state().async_wait(); }

 private:
  [[nodiscard]] detail::ParallelState& state() const {
    return static_cast<detail::ParallelState&>(*static_cast<detail::DeviceState*>(*this));
  }
};

/// The options of `parallel_device`.
struct ParallelOptions {
  /// A full device name. Left out, it is the first free one of ".../device:PARALLEL:0", 1, ...
  std::string name{};
};

namespace detail {

template <class Device>
struct DeviceArgument<ParallelDevice<Device>> : DeviceArgument<DeviceRef<Device>> {};
template <class Device>
struct DeviceArgument<Result<ParallelDevice<Device>>> {
  using type = Device;
  static Result<DeviceState*> state(const Result<ParallelDevice<Device>>& device) {
    return state_of(TFE_TRY(device));
  }
};

inline Result<DeviceState*> add_parallel_device(DeviceSet& devices,
                                                const std::vector<DeviceState*>& components,
                                                const std::string& name) {
  TFE_TRY(devices.status());
  if (components.empty()) return invalid_argument("there must be at least one component");
  for (std::size_t i = 0; i < components.size(); ++i) {
    if (components[i]->context() == devices.shared()) continue;
    return invalid_argument("component {} belongs to another context", i);
  }
  if (!name.empty()) {
    std::string full_name = TFE_TRY(full_device_name(name));
    return adopt_custom_device(devices, new ParallelState(components, std::move(full_name)));
  }
  for (int index = 0;; ++index) {
    const std::string next = local_device_name("PARALLEL", index);
    Result<DeviceState*> added = adopt_custom_device(devices, new ParallelState(components, next));
    if (code_of(added) != Code::AlreadyExists) return added;
  }
}

template <class Range>
using FamilyOfRange = FamilyOf<std::remove_cvref_t<ItemOf<Range>>>;

}  // namespace detail

/// Adds a parallel device to a context, over a range of its devices of one kernel family. Like a
/// custom device, it is found by name but not listed. Its threads end with the context, which
/// cancels an op that is still running.
template <class Range, class... Devices>
Result<ParallelDevice<detail::FamilyOfRange<Range>>> parallel_device(
    Context<Devices...>& context, const Range& components, const ParallelOptions& options = {},
    Location caller = Location::current()) {
  std::vector<detail::DeviceState*> states;
  if constexpr (requires { std::size(components); }) states.reserve(std::size(components));
  for (const auto& component : components) states.push_back(TFE_TRY(detail::state_of(component)));
  const Result<detail::DeviceState*> added =
      detail::add_parallel_device(static_cast<detail::DeviceSet&>(context), states, options.name);
  if (!added) return detail::attribute(added.error(), "parallel_device", caller);
  return ParallelDevice<detail::FamilyOfRange<Range>>(static_cast<detail::ParallelState&>(**added));
}

/// The same for a braced list: `parallel_device(context, {context.device(0), context.device(1)})`.
template <DeviceLike On, class... Devices>
auto parallel_device(Context<Devices...>& context, std::initializer_list<On> components,
                     const ParallelOptions& options = {}, Location caller = Location::current()) {
  return tfe::parallel_device<std::initializer_list<On>>(context, components, options, caller);
}

}  // namespace tfe
