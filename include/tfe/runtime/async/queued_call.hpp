#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "tfe/runtime/async/pending.hpp"
#include "tfe/runtime/async/variable_uses.hpp"
#include "tfe/runtime/catching.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

/// A copy of a call, with its attributes behind it in one pooled block. The executor's thread runs
/// it and lets go of all that a user could notice. The empty shell is freed by a caller, so that
/// its blocks return to the pool that the next ones come from.
class alignas(block_alignment) QueuedCall {
 public:
  struct Deleter {
    void operator()(QueuedCall* queued) const {
      const std::size_t size = queued->block_size_;
      queued->~QueuedCall();
      block_pool.release(queued, size);
    }
  };
  using Ptr = std::unique_ptr<QueuedCall, Deleter>;

  /// Copies `call`, and gives it a pending handle for each of `specs`.
  static Result<Ptr> copy_of(const Call& call, const OutputSpecs& specs,
                             const std::shared_ptr<Timeline>& timeline) {
    const std::size_t size = sizeof(QueuedCall) + call.op->attrs->size;
    void* block = block_pool.allocate(size);
    if (block == nullptr) return fail(Code::ResourceExhausted, "no memory to queue the op");
    Ptr queued(new (block) QueuedCall(call, size));
    call.op->attrs->copy(queued->attrs(), call.attrs);
    queued->op_ = call.op;
    queued->tokens_ = CarriedTokens::of(call);
    for (const Operand& input : call.inputs) {
      TFE_TRY(queued->add_input(call, input.tensor(), *timeline));
    }
    for (const OutputSpec& spec : specs) {
      queued->outputs_.push_back(
          TFE_TRY(PendingValue::make(spec, *call.site.device, timeline, queued->tokens_)));
    }
    return queued;
  }

  QueuedCall(const QueuedCall&) = delete;
  QueuedCall& operator=(const QueuedCall&) = delete;

  /// Makes it op `number` of `timeline`, and gives the caller its handles.
  void commit(Call& call, Tensors& outputs, const std::shared_ptr<Timeline>& timeline,
              std::uint64_t number) {
    for (const AnyTensor& output : outputs_) {
      PendingValue::of(output).set_number(number);
      outputs.push_back(output);
    }
    for (const AnyTensor& input : inputs_) {
      if (VariableUses* uses = VariableUses::of(input)) uses->add(call, timeline, number);
    }
    // Or else the caller's temporary might still be there when the kernel looks for a free buffer.
    for (Operand& input : call.inputs) {
      if (call.op->in_place && input.is_donated()) input.consume();
    }
  }

  /// Runs the op or, given an `earlier_failure`, drops it. Either way its outputs are settled.
  Status finish(const Status& earlier_failure) {
    Status status = earlier_failure;
    Tensors results;
    if (tokens_ && !tokens_->start()) {
      status = tokens_->cancellation();
    } else if (status || op_->releases_waiters) {
      status = run_catching(results);
      if (!status && status.error().op().empty()) {
        status = attribute(status.error(), op_->name, location_);
      }
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (data_of(outputs_[i])->has_one_owner()) continue;
      PendingValue::of(outputs_[i])
          .set_outcome(status ? Result<AnyTensor>(std::move(results[i])) : Failure(status.error()));
      outputs_[i] = {};
    }
    for (AnyTensor& input : inputs_) {
      if (!reduce_to_shell(input)) input = {};
    }
    std::exchange(op_, nullptr)->attrs->destroy(attrs());
    return status;
  }

  /// Frees what `finish` left, all but `next`.
  void clear() {
    inputs_.clear();
    outputs_.clear();
    tokens_.reset();
    device_ = {};
  }

  /// Asks for the next call's cache lines all at once; the other thread wrote them last.
  void prefetch_next() const {
    const auto* block = reinterpret_cast<const std::byte*>(next.load(std::memory_order_relaxed));
    for (std::size_t at = 0; block != nullptr && at < sizeof(QueuedCall); at += block_alignment) {
      __builtin_prefetch(block + at, 1);
    }
  }

  std::atomic<QueuedCall*> next = nullptr;

 private:
  QueuedCall(const Call& call, std::size_t block_size)
      : block_size_(block_size),
        location_(BlamedLine::or_else(call.site.location)),
        step_id_(call.site.step_id),
        derivative_of_(call.site.derivative_of),
        device_(call.site.device) {}

  ~QueuedCall() {
    if (op_ != nullptr) op_->attrs->destroy(attrs());
  }

  void* attrs() { return this + 1; }

  Status add_input(const Call& call, const AnyTensor& tensor, const Timeline& timeline) {
    if (VariableUses* uses = VariableUses::of(tensor)) {
      uses->list_predecessors(*call.op, &timeline, predecessors_);
    } else if (device_state_of(tensor) != call.site.device && !call.op->transfers) {
      TFE_TRY(check_policy(call, tensor));
    }
    inputs_.push_back(tensor);
    return {};
  }

  /// Whether `input` is now a small block that nobody else can reach, with nothing behind it.
  static bool reduce_to_shell(const AnyTensor& input) {
    const TensorData* tensor = data_of(input);
    if (tensor == nullptr || !tensor->has_one_owner()) return false;
    if (tensor->storage == Storage::Inline) return tensor->count == 1;
    return tensor->storage == Storage::Deferred &&
           static_cast<Deferred&>(*tensor->payload).surrender().has_value();
  }

  Status run_catching(Tensors& results) {
    const auto body = [&] { return run(results); };
    return catching_kernel([&] { return tokens_ ? tokens_->apply(body) : body(); });
  }

  Status run(Tensors& results) {
    TFE_TRY(VariableUses::await_all(predecessors_));
    SmallVector<Operand, 4> operands;
    for (const AnyTensor& input : inputs_) operands.emplace_back(input, true);
    Call call = {op_,
                 attrs(),
                 {operands.data(), operands.size()},
                 {location_, static_cast<DeviceState*>(device_.get()), nullptr, step_id_}};
    call.site.derivative_of = derivative_of_;
    TFE_TRY(execute(call, results));
    return check_promises(results);
  }

  // Only a variable that another thread reshapes at the same time, or a faulty rule, breaks one.
  Status check_promises(const Tensors& results) const {
    if (results.size() != outputs_.size()) {
      return fail(Code::Internal, "the shape rule gave {} outputs at the call, but {} later",
                  outputs_.size(), results.size());
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (may_equal(results[i].shape(), outputs_[i].shape())) continue;
      return fail(Code::Aborted, "output {} had shape {} when it was queued, but came out as {}", i,
                  outputs_[i].shape(), results[i].shape());
    }
    return {};
  }

  std::size_t block_size_;
  const OpInfo* op_ = nullptr;  // Null while there are no attributes.
  Location location_;
  std::int64_t step_id_;
  const OpInfo* derivative_of_;
  AnchorPtr device_;
  std::shared_ptr<CarriedTokens> tokens_;
  SmallVector<AnyTensor, 4> inputs_;
  Tensors outputs_;
  std::vector<QueueTicket> predecessors_;
};

}  // namespace tfe::detail
