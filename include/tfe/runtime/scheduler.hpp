#pragma once

// All that the dispatch path and variables know of executors, which are in tfe/async.hpp.

#include <atomic>
#include <utility>

#include "tfe/core/any_tensor.hpp"
#include "tfe/core/small_vector.hpp"

namespace tfe::detail {

struct Call;
struct OpInfo;
using Tensors = SmallVector<AnyTensor, 2>;

/// Whether `tensor` is over memory that its user may free once the calls on it have returned.
inline bool is_borrowed(const AnyTensor& tensor) {
  const TensorData& owner = data_of(tensor)->holder();
  return owner.storage == Storage::Lent && owner.payload == nullptr;
}

/// Takes calls after the last interceptor, and runs them now or later.
class Scheduler {
 public:
  virtual Status schedule(Call& call, Tensors& outputs) = 0;

 protected:
  ~Scheduler() = default;
};

TFE_DETAIL_PROCESS_WIDE inline constinit thread_local Scheduler* thread_scheduler = nullptr;
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local bool within_op = false;

/// While it lives this thread works for an op whose turn has come, so the ops that it calls run at
/// once: queued, they would wait for the op that waits for them.
class WithinOp {
 public:
  WithinOp() : outer_(std::exchange(within_op, true)) {}
  WithinOp(const WithinOp&) = delete;
  WithinOp& operator=(const WithinOp&) = delete;
  ~WithinOp() { within_op = outer_; }

 private:
  bool outer_;
};

TFE_DETAIL_PROCESS_WIDE inline constinit thread_local const Location* blamed_line = nullptr;

/// While it lives, the ops that this thread queues are parts of the user's call at `line`, which
/// their failures will name. The oldest scope decides.
class BlamedLine {
 public:
  explicit BlamedLine(const Location& line) : outer_(blamed_line) {
    if (outer_ == nullptr) blamed_line = &line;
  }
  BlamedLine(const BlamedLine&) = delete;
  BlamedLine& operator=(const BlamedLine&) = delete;
  ~BlamedLine() { blamed_line = outer_; }

  static Location or_else(Location own) { return blamed_line != nullptr ? *blamed_line : own; }

 private:
  const Location* outer_;
};

/// Makes the users of one variable wait for the ops that were queued on it before them.
class UseOrder {
 public:
  class Record {
   public:
    virtual ~Record() = default;
    virtual Status await_turn(const OpInfo& op) = 0;
    virtual Status await_shape() = 0;
  };

  UseOrder() = default;
  UseOrder(const UseOrder&) = delete;
  UseOrder& operator=(const UseOrder&) = delete;
  ~UseOrder() { delete record_.load(); }

  /// Waits for the queued ops that `op` must follow, unless this thread's stop scopes fire.
  [[nodiscard]] Status await_turn(const OpInfo& op) const {
    Record* record = record_.load(std::memory_order_acquire);
    return record == nullptr || within_op ? Status() : record->await_turn(op);
  }

  /// Waits for those that may change the variable's shape.
  [[nodiscard]] Status await_shape() const {
    Record* record = record_.load(std::memory_order_acquire);
    return record == nullptr || within_op ? Status() : record->await_shape();
  }

  /// The record, which the first executor to queue an op makes.
  template <class Derived>
  Derived& record() {
    Record* current = record_.load(std::memory_order_acquire);
    if (current == nullptr) {
      auto* fresh = new Derived;
      if (record_.compare_exchange_strong(current, fresh)) return *fresh;
      delete fresh;
    }
    return static_cast<Derived&>(*current);
  }

 private:
  std::atomic<Record*> record_ = nullptr;
};

}  // namespace tfe::detail
