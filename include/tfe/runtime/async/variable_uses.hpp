#pragma once

// Keeps the ops on a variable in the order of their calls, whichever executors they went to. Other
// resources have no such order: a dequeue must be able to wait for a later enqueue.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "tfe/runtime/async/timeline.hpp"
#include "tfe/runtime/scheduler.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail {

/// The last ops that each executor has queued on one variable. Any thread may use it.
class VariableUses final : public UseOrder::Record {
 public:
  /// Null unless `tensor` is a variable's resource.
  static VariableUses* of(const AnyTensor& tensor) {
    const TensorData& header = *data_of(tensor);
    UseOrder* order = header.storage == Storage::Resource ? header.payload->use_order() : nullptr;
    return order != nullptr ? &order->record<VariableUses>() : nullptr;
  }

  static bool only_reads(const OpInfo& op) { return op.name == ops::ReadVariableOp::name; }

  /// Appends the unfinished ops that `op` must follow, other than those on its `own` timeline.
  void list_predecessors(const OpInfo& op, const Timeline* own, std::vector<QueueTicket>& found) {
    list(only_reads(op) ? &Lane::last_write : &Lane::last_use, own, found);
  }

  /// Notes that `call` was queued as op `number` of `timeline`, in rising order for each timeline.
  void add(const Call& call, const std::shared_ptr<Timeline>& timeline, std::uint64_t number) {
    const std::lock_guard lock(mutex_);
    auto lane = std::find_if(lanes_.begin(), lanes_.end(),
                             [&](const Lane& each) { return each.timeline == timeline; });
    if (lane == lanes_.end()) {
      std::erase_if(lanes_, [](const Lane& old) { return !old.awaits(&Lane::last_use); });
      lane = lanes_.insert(lanes_.end(), Lane{.timeline = timeline});
    }
    lane->last_use = number;
    if (!only_reads(*call.op)) lane->last_write = number;
    if (call.op->name == ops::AssignVariableOp::name) {
      lane->last_assign = number;
      const auto& attrs = *static_cast<const ops::AssignVariableOp::Attrs*>(call.attrs);
      lane->assigned = attrs.only_initialize ? Shape::unknown_rank() : call.input(1).shape();
    } else if (call.op->name == "DestroyResourceOp") {
      lane->last_assign = number;
      lane->assigned = Shape::unknown_rank();
    }
  }

  /// What is known of the shape that a read of `variable` will find, if it is queued on `own` now.
  Shape shape_to_come(const AnyTensor& variable, const Timeline* own) {
    if (const std::optional<Shape> assigned = shape_being_assigned(own)) return *assigned;
    return variable_value(variable).value_or(AnyTensor()).shape();
  }

  Status await_turn(const OpInfo& op) override {
    std::vector<QueueTicket> earlier;
    list_predecessors(op, nullptr, earlier);
    return await_all(earlier);
  }

  Status await_shape() override {
    const Uninterruptible reading;
    std::vector<QueueTicket> earlier;
    list(&Lane::last_assign, nullptr, earlier);
    return await_all(earlier);
  }

  static Status await_all(const std::vector<QueueTicket>& tickets) {
    for (const QueueTicket& ticket : tickets) TFE_TRY(ticket.await());
    return {};
  }

 private:
  struct Lane {
    [[nodiscard]] bool awaits(std::uint64_t Lane::* op) const {
      return this->*op > timeline->finished();
    }

    std::shared_ptr<Timeline> timeline;
    std::uint64_t last_use = 0;
    std::uint64_t last_write = 0;
    std::uint64_t last_assign = 0;
    Shape assigned{};
  };

  void list(std::uint64_t Lane::* op, const Timeline* own, std::vector<QueueTicket>& found) {
    const std::lock_guard lock(mutex_);
    for (const Lane& lane : lanes_) {
      if (lane.timeline.get() != own && lane.awaits(op)) found.push_back({lane.timeline, lane.*op});
    }
  }

  // If an assignment fails, a read behind it is dropped, but one on another executor still runs.
  std::optional<Shape> shape_being_assigned(const Timeline* own) {
    const std::lock_guard lock(mutex_);
    std::optional<Shape> assigned;
    for (const Lane& lane : lanes_) {
      if (!lane.awaits(&Lane::last_assign)) continue;
      if (lane.timeline.get() != own) return Shape::unknown_rank();
      assigned = lane.assigned;
    }
    return assigned;
  }

  std::mutex mutex_;
  std::vector<Lane> lanes_;
};

}  // namespace tfe::detail
