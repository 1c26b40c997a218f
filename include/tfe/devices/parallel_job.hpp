#pragma once

// One op on a parallel device: a call for each component, and how they ended.

#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <utility>

#include "tfe/devices/custom_state.hpp"
#include "tfe/runtime/catching.hpp"
#include "tfe/runtime/on_stop.hpp"

namespace tfe::detail {

/// It owns all that it needs, so it may outlive the call that made it.
class ParallelJob {
 public:
  /// A job that is not `interruptible` runs on every component whatever happens.
  ParallelJob(const Call& call, OwnedAttrs attrs, std::span<DeviceState* const> components,
              bool interruptible)
      : op_(call.op), attrs_(std::move(attrs)), site_(call.site), components_(components) {
    site_.stop_token = nullptr;
    shares_.resize(components.size());
    if (!interruptible) return;
    stop_ = std::stop_source();
    callers_stop_.emplace(StopSignal::current(call.site.stop_token), Cancel{this});
  }

  /// Appends an input, given as one part per component.
  void add_input(Tensors parts) {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      shares_[i].inputs.emplace_back(Result<AnyTensor>(std::move(parts[i])));
    }
  }

  /// Has a component free a tensor before it runs, so that it can reuse the memory.
  void free_first(std::size_t component, AnyTensor spent) {
    shares_[component].spent.push_back(std::move(spent));
  }

  /// Runs one component's call. Different components may run at once.
  void run(std::size_t component) noexcept {
    shares_[component].spent.clear();
    const Status status = catching_kernel([&] { return run_share(component); });
    shares_[component].inputs.clear();
    if (!status) [[unlikely]]
      record_failure(component, status.error());
  }

  void cancel() { stop_.request_stop(); }

  void mark_done() { done_.store(true); }
  [[nodiscard]] bool is_done() const { return done_.load(); }

  // The members below are for a job that is done.

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] std::size_t output_count() const { return shares_[0].outputs.size(); }

  /// Moves out every component's part of one output.
  Tensors take_output(std::size_t index) {
    Tensors parts;
    for (Share& share : shares_) parts.push_back(std::move(share.outputs[index]));
    return parts;
  }

  /// Whether the components agree on the number of outputs, which may follow from their shapes.
  [[nodiscard]] Status check_output_count(std::size_t count) const {
    for (const Share& share : shares_) {
      if (share.outputs.size() == count) continue;
      return attributed<void>(invalid_argument("every component must give {} outputs, got {}",
                                               count, share.outputs.size()),
                              op_->name, site_.location);
    }
    return {};
  }

 private:
  struct Share {
    SmallVector<Operand, 3> inputs;
    Tensors outputs;
    Tensors spent;
  };

  struct Cancel {
    ParallelJob* job;
    void operator()() const { job->cancel(); }
  };

  Status run_share(std::size_t component) {
    Share& share = shares_[component];
    Call call = {op_, attrs_.get(), {share.inputs.data(), share.inputs.size()}, site_};
    call.site.device = components_[component];
    const StopScope scope(stop_.get_token());
    return execute(call, share.outputs);
  }

  TFE_DETAIL_COLD void record_failure(std::size_t component, Error error) {
    if (error.code() != Code::Cancelled && (error.op().empty() || error.op() == op_->name)) {
      const Location where = error.op().empty() ? site_.location : error.location();
      error = Error(error.code(), fmt::format("{}, on component {}", error.message(), component))
                  .at(op_->name, where);
    }
    if (error.op().empty()) error = error.at(op_->name, site_.location);
    {
      const std::lock_guard lock(mutex_);
      keep_cause(status_, Failure(std::move(error)));
    }
    cancel();
  }

  const OpInfo* op_;
  OwnedAttrs attrs_;
  CallSite site_;
  std::span<DeviceState* const> components_;
  SmallVector<Share, 2> shares_;
  std::stop_source stop_{std::nostopstate};
  std::optional<OnStop<Cancel>> callers_stop_;
  std::mutex mutex_;
  Status status_;
  std::atomic<bool> done_ = false;
};

}  // namespace tfe::detail
