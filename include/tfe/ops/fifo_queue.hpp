#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/ops/queue.hpp"
#include "tfe/runtime/invoke.hpp"
#include "tfe/runtime/read.hpp"

namespace tfe {

/// The options of `fifo_queue`.
struct QueueOptions {
  /// The most elements that it holds; negative for no limit.
  std::int64_t capacity = -1;
  /// One per component, or none to allow any. Taking batches needs them.
  std::vector<Shape> shapes{};
  /// Queues of one name on one device are the same, and their other options must agree.
  ResourceName name{};
};

/// A shared handle to a first-in, first-out queue of tuples of tensors, for any number of threads.
/// Callers that wait are served in the order that they came. A stop request or the end of the
/// context ends a wait with `Code::Cancelled`, and no failure loses an element. Gradients don't
/// flow through it.
template <Element... T>
class FifoQueue {
  static_assert(sizeof...(T) > 0, "List the dtypes of the components, as in FifoQueue<float>.");

  /// Converts from a number, a tensor, a variable or a `Result`.
  template <class Type>
  using Component = detail::Located<Type, Cpu, false>;

 public:
  /// A tuple of tensors, or just the tensor if there is one component.
  using value_type =
      std::conditional_t<sizeof...(T) == 1, TensorHandle<typename detail::FirstOf<T...>::type>,
                         std::tuple<TensorHandle<T>...>>;

  /// A null queue, on which every op fails. `tfe::fifo_queue` makes real ones.
  FifoQueue() = default;
  /// For tfe's own use. `fifo_queue` makes one.
  FifoQueue(detail::Unchecked /*tag*/, AnyTensor resource) : resource_(std::move(resource)) {}

  /// Adds an element, waiting for room. `Cancelled` if the queue is closed.
  Status enqueue(Component<T>... components, Location caller = Location::current()) const {
    return put<ops::QueueEnqueueV2>(caller, components...);
  }

  /// Adds an element for each entry along the components' first axis, each as there is room. If it
  /// is cancelled, those that have entered stay, and the error counts them.
  Status enqueue_many(Component<T>... components, Location caller = Location::current()) const {
    return put<ops::QueueEnqueueManyV2>(caller, components...);
  }

  /// Takes the oldest element, waiting for one. `OutOfRange` if the queue is closed and empty.
  [[nodiscard]] Result<value_type> dequeue(Location caller = Location::current()) const {
    return take<ops::QueueDequeueV2>(1, caller);
  }

  /// Takes `count` elements, which may exceed the capacity, stacked along a new first axis. If the
  /// queue is closed with fewer, it takes none and is `OutOfRange`.
  [[nodiscard]] Result<value_type> dequeue_many(std::int64_t count,
                                                Location caller = Location::current()) const {
    return take<ops::QueueDequeueManyV2>(count, caller);
  }

  /// The same, except that a closed queue gives what is left, unless that is nothing.
  [[nodiscard]] Result<value_type> dequeue_up_to(std::int64_t count,
                                                 Location caller = Location::current()) const {
    return take<ops::QueueDequeueUpToV2>(count, caller);
  }

  /// Refuses new enqueues. Closing again is `Cancelled`, unless it is to cancel pending ones. It
  /// works after a stop request or an executor's failure too, so that a producer can always
  /// release its consumers.
  Status close(const QueueCloseOptions& options = {}, Location caller = Location::current()) const {
    const detail::Uninterruptible instant;
    return detail::invoke<ops::QueueCloseV2>(options, {caller}, resource_);
  }

  /// The number of elements.
  [[nodiscard]] Result<std::int32_t> size(Location caller = Location::current()) const {
    const detail::Uninterruptible instant;
    return item(detail::invoke<ops::QueueSizeV2>({}, {caller}, resource_), caller);
  }

  /// Whether `close` was called, through any handle.
  [[nodiscard]] Result<bool> is_closed(Location caller = Location::current()) const {
    const detail::Uninterruptible instant;
    return item(detail::invoke<ops::QueueIsClosedV2>({}, {caller}, resource_), caller);
  }

  /// The `DType::Resource` handle that ops on queues take.
  [[nodiscard]] const AnyTensor& resource() const { return resource_; }

 private:
  template <class Def>
  Status put(Location caller, Component<T>&... components) const {
    std::array operands = {detail::Operand(resource_, false), std::move(components.operand)...};
    return detail::run_op<Def, bool, Cpu>({}, operands, {caller});
  }

  template <class Def>
  Result<value_type> take(std::int64_t count, Location caller) const {
    const typename Def::Attrs attrs = {.component_types = {dtype_of<T>...}, .n = count};
    std::vector<AnyTensor> parts = TFE_TRY(detail::invoke<Def>(attrs, {caller}, resource_));
    return typed(parts, std::index_sequence_for<T...>{});
  }

  template <std::size_t... I>
  static value_type typed(std::vector<AnyTensor>& parts, std::index_sequence<I...> /*positions*/) {
    return value_type(TensorHandle<T>(detail::Unchecked{}, std::move(parts[I]))...);
  }

  AnyTensor resource_;
};

/// A queue on `device` whose components have the dtypes `T...`: `fifo_queue<float, int>()`.
template <Element... T>
Result<FifoQueue<T...>> fifo_queue(const QueueOptions& options = {},
                                   const Result<DeviceRef<Cpu>>& device = default_device(),
                                   Location caller = Location::current()) {
  const ops::FIFOQueueV2::Attrs attrs = {{{dtype_of<T>...}, options.shapes, options.capacity},
                                         options.name};
  detail::DeviceState* const state = TFE_TRY(detail::state_of(device));
  return FifoQueue<T...>(
      detail::Unchecked{},
      TFE_TRY(detail::invoke_as<ops::FIFOQueueV2, bool, Cpu>(attrs, {caller, state})));
}

}  // namespace tfe
