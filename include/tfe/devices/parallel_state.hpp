#pragma once

// The parallel device as the dispatch path sees it.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/devices/component_threads.hpp"

namespace tfe::detail {

using ParallelJobs = std::vector<std::shared_ptr<ParallelJob>>;

class ParallelStarter;
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local ParallelStarter* parallel_starter = nullptr;

/// While it lives, this thread's ops on one parallel device are started and listed, not awaited.
class ParallelStarter {
 public:
  ParallelStarter(const DeviceState& device, ParallelJobs& jobs)
      : device_(&device), jobs_(&jobs), outer_(std::exchange(parallel_starter, opaque(this))) {}
  ParallelStarter(const ParallelStarter&) = delete;
  ParallelStarter& operator=(const ParallelStarter&) = delete;
  ~ParallelStarter() { parallel_starter = outer_; }

  /// Null if ops on `device` are to be awaited.
  static ParallelJobs* list_for(const DeviceState& device) {
    const ParallelStarter* starter = parallel_starter;
    while (starter != nullptr && starter->device_ != &device) starter = starter->outer_;
    return starter != nullptr ? starter->jobs_ : nullptr;
  }

 private:
  const DeviceState* device_;
  ParallelJobs* jobs_;
  ParallelStarter* outer_;
};

class ParallelState final : public CustomDeviceState {
 public:
  /// The components, of which there is at least one, are of one context and kernel family.
  ParallelState(const std::vector<DeviceState*>& components, std::string name)
      : CustomDeviceState(components[0]->context(), components[0]->type(), std::move(name)),
        components_(components),
        owners_(components.begin(), components.end()),
        threads_(new ComponentThreads(components.size())) {}
  ParallelState(const ParallelState&) = delete;
  ParallelState& operator=(const ParallelState&) = delete;
  ~ParallelState() override {
    if (threads_->survives()) delete threads_;
  }

  [[nodiscard]] std::span<DeviceState* const> components() const override { return components_; }

  void close() override {
    DeviceState::close();
    threads_->close();
    if (threads_->survives()) spent_.close();
  }

  Status admit_input(const AnyTensor& input) const override {
    return invalid_argument(
        "inputs on {} must be parallel tensors, got one on {}; use pack or "
        "replicate",
        name(), input.device_name());
  }

  /// Only numbers and tensors that are made here arrive this way, and every component gets them.
  Result<AnyTensor> copy_from_host(const AnyTensor& source) override {
    Tensors parts;
    for (DeviceState* component : components_) {
      parts.push_back(TFE_TRY(component->copy_from_host(source)));
    }
    return hold_parts(source.dtype(), source.shape(), *this, std::move(parts));
  }

  Result<AnyTensor> copy_to_host(const AnyTensor& /*source*/) override {
    return fail(Code::Unimplemented, "a tensor can't be copied out of {}; use unpack", name());
  }

  Result<AnyTensor> pack(Tensors parts) override {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (device_state_of(parts[i]) == components_[i]) continue;
      parts[i] = TFE_TRY(components_[i]->copy_from(parts[i]));
    }
    return gather(std::move(parts));
  }

  /// Waits for all of `jobs`, which `async_wait` then no longer reports.
  Status join(const ParallelJobs& jobs) {
    Status status;
    for (const std::shared_ptr<ParallelJob>& job : jobs) {
      keep_cause(status, threads_->join(*job));
      const std::lock_guard lock(mutex_);
      if (job->is_done()) std::erase(unjoined_, job);
    }
    return status;
  }

  Status async_wait() {
    std::unique_lock lock(mutex_);
    const ParallelJobs jobs = unjoined_;
    lock.unlock();
    return join(jobs);
  }

 private:
  /// One output of a started job. Its handle keeps the device alive.
  class StartedOutput final : public Deferred {
   public:
    StartedOutput(ParallelState& device, std::shared_ptr<ParallelJob> job, std::size_t index,
                  std::size_t count)
        : device_(&device), job_(std::move(job)), index_(index), count_(count) {}

    Result<AnyTensor> resolve() override {
      TFE_TRY(device_->threads_->join(*job_));
      TFE_TRY(job_->check_output_count(count_));
      const std::lock_guard lock(mutex_);
      if (!value_) value_ = device_->gather(job_->take_output(index_));
      return *value_;
    }

    Status await_producer() override {
      return device_->threads_->await(*job_, StopSignal::current());
    }

   private:
    ParallelState* device_;
    std::shared_ptr<ParallelJob> job_;
    std::size_t index_;
    std::size_t count_;
    std::mutex mutex_;
    std::optional<Result<AnyTensor>> value_;
  };

  Status run(Call& call, Tensors& outputs) override {
    if (call.op->name == "Send" || call.op->name == "Recv") {
      return fail(Code::Unimplemented,
                  "the components of {} would share one key and mix up their parts; use unpack",
                  name());
    }
    ParallelJobs* const started = ParallelStarter::list_for(*this);
    if (started != nullptr && !is_instant(call) && !borrows(call)) {
      return start_only(call, outputs, *started);
    }
    const std::shared_ptr<ParallelJob> job = TFE_TRY(start(call));
    TFE_TRY(threads_->join(*job));
    TFE_TRY(job->check_output_count(job->output_count()));
    for (std::size_t i = 0; i < job->output_count(); ++i) {
      outputs.push_back(TFE_TRY(gather(job->take_output(i))));
    }
    return {};
  }

  Status start_only(Call& call, Tensors& outputs, ParallelJobs& started) {
    OutputSpecs specs;
    TFE_TRY(call.op->infer(call, specs));
    const std::shared_ptr<ParallelJob> job = TFE_TRY(start(call));
    started.push_back(job);
    {
      const std::lock_guard lock(mutex_);
      std::erase_if(unjoined_, [](const auto& old) { return old->is_done() && old->status(); });
      unjoined_.push_back(job);
    }
    for (std::size_t i = 0; i < specs.size(); ++i) {
      auto output = std::make_unique<StartedOutput>(*this, job, i, specs.size());
      outputs.push_back(TFE_TRY(specs[i].dtype == DType::Resource
                                    ? output->resolve()
                                    : make_header(specs[i].dtype, specs[i].shape, this,
                                                  Storage::Deferred, std::move(output))));
    }
    return {};
  }

  Result<std::shared_ptr<ParallelJob>> start(Call& call) {
    // A stop that reached only some components would leave a variable half updated.
    auto job = std::make_shared<ParallelJob>(call, TFE_TRY(OwnedAttrs::copy_of(call)), components_,
                                             !uses_variable(call));
    for (const Operand& input : call.inputs) job->add_input(TFE_TRY(parts_behind(input.tensor())));
    // Without the whole that held them, parts may be written over by their components.
    for (Operand& input : call.inputs) {
      if (!input.tensor().is_null() && input.may_be_overwritten()) input.consume();
    }
    spent_.hand_out([&](std::size_t i, AnyTensor part) { job->free_first(i, std::move(part)); });
    TFE_TRY(threads_->start(job, StopSignal::current_or_hidden(call.site.stop_token)));
    return job;
  }

  /// These only pass a buffer on, and awaiting them keeps a variable's shape known.
  static bool is_instant(const Call& call) {
    return call.op->name == ops::ReadVariableOp::name ||
           call.op->name == ops::AssignVariableOp::name;
  }

  /// Whether the call reads something that its caller may change or free as soon as it returns.
  static bool borrows(const Call& call) {
    return call.op->outside_state ||
           std::any_of(call.inputs.begin(), call.inputs.end(),
                       [](const Operand& input) { return has_borrowed_part(input.tensor()); });
  }

  static bool uses_variable(const Call& call) {
    if (call.inputs.empty() || call.input(0).dtype() != DType::Resource) return false;
    return call.op->name.ends_with("VariableOp") ||
           front_of_resource(call.input(0)).dtype() != DType::Resource;
  }

  /// One tensor from parts that are on their components.
  Result<AnyTensor> gather(Tensors parts) {
    const DType dtype = parts[0].dtype();
    std::optional<Shape> shape;
    for (AnyTensor& part : parts) {
      if (dtype != DType::Resource && !part.shape().is_known()) part = TFE_TRY(resolve(part));
      shape = shape ? shape_in_common(std::move(*shape), part.shape()) : part.shape();
    }
    return hold_parts(dtype, *shape, *this, std::move(parts), &spent_);
  }

  std::vector<DeviceState*> components_;
  std::vector<AnchorPtr> owners_;
  ComponentThreads* threads_;
  SpentParts spent_;
  std::mutex mutex_;
  /// Started jobs that are running, or that failed and were never joined.
  ParallelJobs unjoined_;
};

}  // namespace tfe::detail
