#pragma once

// TensorFlow's ops on FIFO queues. `FifoQueue` is the typed way to call them.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tfe/ops/resource_bases.hpp"
#include "tfe/runtime/blocking_queue.hpp"
#include "tfe/runtime/op_info.hpp"
#include "tfe/runtime/resource_table.hpp"

namespace tfe {

/// The options of `FifoQueue::close`.
struct QueueCloseOptions {
  /// Ends the enqueues that are waiting for room, with `Code::Cancelled`.
  bool cancel_pending_enqueues = false;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.attribute("cancel_pending_enqueues", cancel_pending_enqueues);
  }
};

namespace detail {

/// What a queue holds: tuples, with a dtype and perhaps a shape for each component.
struct QueueLayout {
  std::vector<DType> component_types{};
  std::vector<Shape> shapes{};
  std::int64_t capacity = -1;

  friend bool operator==(const QueueLayout&, const QueueLayout&) = default;
};

struct TFE_DETAIL_PROCESS_WIDE TupleQueue {
  static constexpr std::string_view name = "FIFO queue";

  TupleQueue(const QueueLayout& declared, EntryCharge for_itself)
      : layout(declared), elements(declared.capacity), charge(std::move(for_itself)) {}

  QueueLayout layout;
  BlockingQueue elements;
  EntryCharge charge;
};

/// No later call could reach those that wait.
template <>
inline constexpr void (*on_resource_removal<TupleQueue>)(void*) = [](void* queue) {
  static_cast<TupleQueue*>(queue)->elements.abort({Code::Cancelled, "the queue was destroyed"});
};

inline Status check_component_types(const std::vector<DType>& types) {
  if (types.empty()) return invalid_argument("component_types must list at least one dtype");
  for (const DType dtype : types) {
    if (!dtypes::all.contains(dtype)) return invalid_argument("a queue can't hold {}", dtype);
  }
  return {};
}

/// TensorFlow declares this attribute, and refuses any use of it.
struct QueueTimeout {
  std::int64_t milliseconds = -1;
  void describe(auto& fields) { fields.attribute("timeout_ms", milliseconds); }

  [[nodiscard]] Status check() const {
    if (milliseconds == -1) return {};
    return invalid_argument("timeout_ms must be -1, got {}; use a stop token", milliseconds);
  }
};

/// (queue, components...). A queue's layout is known only to the kernel.
struct EnqueueBase : ResourceQuery<TupleQueue> {
  static constexpr std::string_view arguments =
      "handle:resource components:Tcomponents*Tcomponents";
  using Attrs = QueueTimeout;
  using Inputs = Args<arg::Resource<TupleQueue>, arg::AnyList>;

  static Status shape(const Attrs& attrs, const Shape& /*handle*/,
                      const std::vector<Shape>& /*components*/) {
    return attrs.check();
  }
};

template <bool Batched>
struct DequeueBase : ResourceQuery<TupleQueue, arg::AnyList> {
  static constexpr std::string_view arguments =
      Batched ? "handle:resource n:int32" : "handle:resource";
  struct Attrs {
    std::vector<DType> component_types{};
    std::int64_t n = 1;
    QueueTimeout timeout{};
    void describe(auto& fields) {
      fields.required("component_types", component_types);
      if constexpr (Batched) fields.host_input("n", n);
      timeout.describe(fields);
    }
  };

  static DType output_dtype(const Attrs& attrs, std::size_t index) {
    return attrs.component_types[index];
  }

  static Result<std::vector<Shape>> shape(const Attrs& attrs, const Shape& /*handle*/) {
    TFE_TRY(attrs.timeout.check());
    TFE_TRY(check_component_types(attrs.component_types));
    if (attrs.n < 0) return invalid_argument("n must not be negative, got {}", attrs.n);
    return std::vector(attrs.component_types.size(), Shape::unknown_rank());
  }
};

}  // namespace detail

namespace ops {

/// The handle of a queue, which it creates unless the name has one.
struct FIFOQueueV2 : detail::ResourceSource {
  static constexpr std::string_view name = "FIFOQueueV2";
  static constexpr std::string_view arguments{};
  struct Attrs : detail::QueueLayout {
    ResourceName name{};
    void describe(auto& fields) {
      fields.required("component_types", component_types);
      fields.attribute("shapes", shapes);
      fields.attribute("capacity", capacity);
      name.describe(fields);
    }
  };

  static Result<Shape> shape(const Attrs& attrs) {
    TFE_TRY(detail::check_component_types(attrs.component_types));
    if (!attrs.shapes.empty() && attrs.shapes.size() != attrs.component_types.size()) {
      return invalid_argument("there must be one shape per component or none, got {} for {}",
                              attrs.shapes.size(), attrs.component_types.size());
    }
    for (const Shape& component : attrs.shapes) TFE_TRY(detail::check_requested(component));
    return Shape::unknown_rank();
  }
};

struct QueueEnqueueV2 : detail::EnqueueBase {
  static constexpr std::string_view name = "QueueEnqueueV2";
};

struct QueueEnqueueManyV2 : detail::EnqueueBase {
  static constexpr std::string_view name = "QueueEnqueueManyV2";
};

struct QueueDequeueV2 : detail::DequeueBase<false> {
  static constexpr std::string_view name = "QueueDequeueV2";
};

struct QueueDequeueManyV2 : detail::DequeueBase<true> {
  static constexpr std::string_view name = "QueueDequeueManyV2";
};

struct QueueDequeueUpToV2 : detail::DequeueBase<true> {
  static constexpr std::string_view name = "QueueDequeueUpToV2";
};

struct QueueCloseV2 : detail::ResourceQuery<detail::TupleQueue> {
  static constexpr std::string_view name = "QueueCloseV2";
  static constexpr std::string_view arguments = "handle:resource";
  static constexpr bool releases_waiters = true;
  using Attrs = QueueCloseOptions;
};

struct QueueSizeV2 : detail::ResourceQuery<detail::TupleQueue, std::int32_t> {
  static constexpr std::string_view name = "QueueSizeV2";
  static constexpr std::string_view arguments = "handle:resource";
};

struct QueueIsClosedV2 : detail::ResourceQuery<detail::TupleQueue, bool> {
  static constexpr std::string_view name = "QueueIsClosedV2";
  static constexpr std::string_view arguments = "handle:resource";
};

}  // namespace ops

namespace detail {
struct QueueOps : TypeList<ops::FIFOQueueV2, ops::QueueEnqueueV2, ops::QueueEnqueueManyV2,
                           ops::QueueDequeueV2, ops::QueueDequeueManyV2, ops::QueueDequeueUpToV2,
                           ops::QueueCloseV2, ops::QueueSizeV2, ops::QueueIsClosedV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<QueueOps> Def>
struct OpFamily<Def> : std::type_identity<QueueOps> {};
}  // namespace detail

}  // namespace tfe
