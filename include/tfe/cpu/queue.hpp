#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/queue.hpp"

namespace tfe {
namespace detail {

/// Such as "(float32 [2], int32 [])".
TFE_DETAIL_COLD inline std::string tuple_text(const std::vector<DType>& types,
                                              const std::vector<Shape>& shapes = {}) {
  std::string text;
  for (std::size_t i = 0; i < types.size(); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ", ", types[i]);
    if (i < shapes.size()) text += " " + shapes[i].to_string();
  }
  return "(" + text + ")";
}

inline Result<AnyTensor> open_queue(const KernelContext& context, QueueLayout layout,
                                    const ResourceName& name) {
  layout.capacity = std::max<std::int64_t>(layout.capacity, -1);
  DeviceState& device = *context.site().device;
  ResourceTable& table = ResourceTable::of(device);
  AnyTensor handle = TFE_TRY(table.handle({device, resource_kind<TupleQueue>, name}));
  const auto create = [&]() -> Result<std::shared_ptr<void>> {
    const std::size_t bytes =
        BlockingQueue::empty_bytes + layout.component_types.size() * sizeof(Shape);
    return std::make_shared<TupleQueue>(
        layout, TFE_TRY(charge_entries(device.context()->entries, 0, bytes)));
  };
  const std::shared_ptr<void> queue =
      TFE_TRY(table.find_or_create(handle, context.stop_signal(), create));
  const QueueLayout& found = static_cast<const TupleQueue*>(queue.get())->layout;
  if (found == layout) return handle;
  return invalid_argument("the queue \"{}\" holds {} with capacity {}, not {} with capacity {}",
                          name.name, tuple_text(found.component_types, found.shapes),
                          found.capacity, tuple_text(layout.component_types, layout.shapes),
                          layout.capacity);
}

/// Checks components against a queue's, past `batch_axes`, and makes them safe to keep.
inline Result<Tensors> admit_components(const QueueLayout& layout,
                                        std::span<const AnyTensor> components, int batch_axes) {
  if (components.size() != layout.component_types.size()) {
    return invalid_argument("the queue holds {}, got {} components",
                            tuple_text(layout.component_types), components.size());
  }
  Tensors kept;
  for (std::size_t i = 0; i < components.size(); ++i) {
    const Shape& shape = components[i].shape();
    if (batch_axes == 1 && (shape.rank() == 0 || shape[0] != components[0].shape()[0])) {
      return invalid_argument("components must share a first axis, got shapes {} and {}",
                              components[0].shape(), shape);
    }
    const Shape each = axes_of(shape, batch_axes, shape.rank());
    if (components[i].dtype() != layout.component_types[i] ||
        (!layout.shapes.empty() && each != layout.shapes[i])) {
      return invalid_argument("the queue holds {}, got {} {} for component {}",
                              tuple_text(layout.component_types, layout.shapes),
                              components[i].dtype(), each, i);
    }
    kept.push_back(TFE_TRY(lasting(components[i])));
  }
  return kept;
}

/// For `rows` elements of a queue.
inline Result<EntryCharge> charge_rows(const KernelContext& context, std::int64_t rows,
                                       std::size_t components) {
  const std::size_t count =
      std::min(static_cast<std::size_t>(rows), SIZE_MAX / std::max<std::size_t>(components, 1)) *
      components;
  return charge_entries(context.site().device->context()->entries, count);
}

/// The elements share the buffers of the batch.
inline Status enqueue_batch(const KernelContext& context, TupleQueue& queue,
                            std::span<const AnyTensor> components) {
  const Tensors batch = TFE_TRY(admit_components(queue.layout, components, 1));
  const EntryCharge charge = TFE_TRY(charge_rows(context, batch[0].shape()[0], batch.size()));
  std::vector<Tensors> elements;
  for (std::int64_t row = 0; row < batch[0].shape()[0]; ++row) {
    TFE_TRY(context.check_stop());
    Tensors& element = elements.emplace_back();
    for (const AnyTensor& component : batch) {
      const Shape each = axes_of(component.shape(), 1, component.rank());
      element.push_back(
          TFE_TRY(share_buffer(component, each, context.site().device, row * each.num_elements())));
    }
  }
  return queue.elements.push(context, elements, charge);
}

inline Status check_asked_types(const QueueLayout& layout, const std::vector<DType>& asked) {
  if (asked == layout.component_types) return {};
  return invalid_argument("the queue holds {}, but component_types is {}",
                          tuple_text(layout.component_types), tuple_text(asked));
}

inline Status stack_component(const KernelContext& context, const std::vector<Tensors>& elements,
                              std::size_t component, const Shape& each,
                              const Output<void>& output) {
  const auto count = static_cast<std::int64_t>(elements.size());
  const AnyView stacked = TFE_TRY(output.allocate(joined({count}, each)));
  if (stacked.size() == 0) return {};
  auto* const to = static_cast<std::byte*>(data_of(stacked.tensor())->data);
  const auto copy_rows = [&](std::int64_t begin, std::int64_t end) {
    for (auto row = static_cast<std::size_t>(begin); row < static_cast<std::size_t>(end); ++row) {
      const TensorData& from = *data_of(elements[row][component]);
      std::memcpy(to + row * from.bytes(), from.data, from.bytes());
    }
  };
  return context.parallel_for(count, items_per_chunk(each.num_elements()), copy_rows);
}

template <bool AcceptsFewer>
struct DequeueBatchKernel {
  static Status run(KernelContext& context, const DequeueBase<true>::Attrs& attrs,
                    TupleQueue& queue, std::span<const Output<void>> outputs) {
    TFE_TRY(check_asked_types(queue.layout, attrs.component_types));
    if (queue.layout.shapes.empty()) {
      return invalid_argument("only a queue that was made with shapes can give batches");
    }
    const auto stack = [&](const std::vector<Tensors>& elements) -> Status {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        TFE_TRY(stack_component(context, elements, i, queue.layout.shapes[i], outputs[i]));
      }
      return {};
    };
    return queue.elements.pop(context, static_cast<std::size_t>(attrs.n), AcceptsFewer, stack);
  }
};

}  // namespace detail

template <class T>
struct Kernel<ops::FIFOQueueV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::FIFOQueueV2::Attrs& attrs,
                    Output<void> handle) {
    const detail::QueueLayout& layout = attrs;
    return handle.set_resource(TFE_TRY(detail::open_queue(context, layout, attrs.name)));
  }
};

template <class T>
struct Kernel<ops::QueueEnqueueV2, Cpu, T> {
  static Status run(KernelContext& context, const detail::QueueTimeout& /*attrs*/,
                    detail::TupleQueue& queue, std::span<const AnyTensor> components) {
    detail::Tensors element = TFE_TRY(detail::admit_components(queue.layout, components, 0));
    return queue.elements.push(context, {&element, 1},
                               TFE_TRY(detail::charge_rows(context, 1, element.size())));
  }
};

template <class T>
struct Kernel<ops::QueueEnqueueManyV2, Cpu, T> {
  static Status run(KernelContext& context, const detail::QueueTimeout& /*attrs*/,
                    detail::TupleQueue& queue, std::span<const AnyTensor> components) {
    return detail::enqueue_batch(context, queue, components);
  }
};

template <class T>
struct Kernel<ops::QueueDequeueV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::QueueDequeueV2::Attrs& attrs,
                    detail::TupleQueue& queue, std::span<const Output<void>> outputs) {
    TFE_TRY(detail::check_asked_types(queue.layout, attrs.component_types));
    const auto share = [&](const std::vector<detail::Tensors>& taken) -> Status {
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        TFE_TRY(outputs[i].share(taken[0][i], taken[0][i].shape()));
      }
      return {};
    };
    return queue.elements.pop(context, 1, false, share);
  }
};

template <class T>
struct Kernel<ops::QueueDequeueManyV2, Cpu, T> : detail::DequeueBatchKernel<false> {};
template <class T>
struct Kernel<ops::QueueDequeueUpToV2, Cpu, T> : detail::DequeueBatchKernel<true> {};

template <class T>
struct Kernel<ops::QueueCloseV2, Cpu, T> {
  static Status run(KernelContext& /*context*/, const QueueCloseOptions& attrs,
                    detail::TupleQueue& queue) {
    return queue.elements.close(attrs.cancel_pending_enqueues);
  }
};

template <class T>
struct Kernel<ops::QueueSizeV2, Cpu, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, detail::TupleQueue& queue,
                    View<std::int32_t> size) {
    size[0] = static_cast<std::int32_t>(std::min<std::size_t>(
        queue.elements.snapshot().elements, std::numeric_limits<std::int32_t>::max()));
    return {};
  }
};

template <class T>
struct Kernel<ops::QueueIsClosedV2, Cpu, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, detail::TupleQueue& queue,
                    View<bool> closed) {
    closed[0] = queue.elements.snapshot().closed;
    return {};
  }
};

}  // namespace tfe
