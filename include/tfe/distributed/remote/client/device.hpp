#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "tfe/distributed/remote/client/remote_call.hpp"
#include "tfe/distributed/remote/client/transfer.hpp"
#include "tfe/runtime/step_table.hpp"

namespace tfe::detail::rpc {

/// A place in a cluster, which one connection after another fills. Any thread may use it.
class Task {
 public:
  /// Null while it is out of the cluster.
  [[nodiscard]] std::shared_ptr<Connection> connection() const {
    const std::lock_guard lock(mutex_);
    return connection_;
  }

  /// Returns the one before.
  std::shared_ptr<Connection> replace(std::shared_ptr<Connection> connection) {
    const std::lock_guard lock(mutex_);
    return std::exchange(connection_, std::move(connection));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
};

/// One of a worker's CPUs, as a client's context has it.
class RemoteDevice final : public DeviceState, StepKeeper {
 public:
  /// `local` runs what the worker can't, under soft placement. It may be null.
  RemoteDevice(std::shared_ptr<ContextState> context, std::string name, int index,
               std::shared_ptr<Task> task, DeviceState* local)
      : DeviceState(std::move(context), Cpu::name, index, Kind::TakesCalls, std::move(name)),
        task_(std::move(task)),
        local_(local) {}

  [[nodiscard]] bool is_remote() const override { return true; }
  [[nodiscard]] bool has_left() const override { return !connection(); }
  [[nodiscard]] StepKeeper* remote_steps() override { return this; }

  void close() override {
    DeviceState::close();
    std::map<std::uint64_t, AnyTensor> dropped;
    const std::lock_guard lock(resources_.mutex);
    dropped.swap(resources_.named);
  }

  Result<AnyTensor> allocate(DType /*dtype*/, const Shape& /*shape*/) override {
    return fail(Code::Unimplemented, "{} has no memory in this process", name());
  }

  Result<AnyTensor> copy_from_host(const AnyTensor& source) override {
    return upload(TFE_TRY(connection()), *this, source);
  }

  Result<AnyTensor> copy_from(const AnyTensor& source) override {
    const AnyTensor value = TFE_TRY(resolve(source));
    const DeviceState* const home = device_state_of(value);
    if (home != nullptr && home->is_remote() &&
        static_cast<const RemoteDevice*>(home)->task_ == task_) {
      return duplicate(value);
    }
    return DeviceState::copy_from(value);
  }

  Result<AnyTensor> copy_to_host(const AnyTensor& source) override {
    return download(*TFE_TRY(connection()), source);
  }

  Result<AnyTensor> duplicate(const AnyTensor& source) override {
    return copy_within(TFE_TRY(connection()), *this, source);
  }

  Status execute(Call& call, Tensors& outputs) override {
    if (spans_devices(*call.op)) return run_kernel(call, outputs);
    for (Operand& input : call.inputs) {
      if (data_of(input.tensor())->storage == Storage::Deferred) {
        input.replace(TFE_TRY(resolve(input.tensor())));
      }
    }
    if (call.op->transfers) {  // Placement has done the work.
      outputs.push_back(TFE_TRY(share_buffer(call.input(0), call.input(0).shape(), this)));
      return {};
    }
    if (call.op->infer == nullptr) {
      return fail(Code::NotFound, "there is no kernel for {} on {}", call.op->dtype, name());
    }
    RemoteCall remote(TFE_TRY(connection()), resources_, call);
    const Status can_travel = remote.write_op();
    if (can_travel) return remote.run(outputs);
    return may_run_locally(call) ? run_locally(call, outputs) : can_travel;
  }

  // If this fails, so will the read that follows it.
  void refresh_shape(const AnyTensor& variable) override {
    const auto worker = connection();
    if (!worker || !is_shared_variable(variable)) return;
    const NoAttrs attrs;
    Operand input(variable, false);
    Call call{op_info<ops::VarIsInitializedOp, Cpu, bool>(), &attrs, {&input, 1}, {{}, this}};
    RemoteCall remote(*worker, resources_, call);
    if (remote.write_op()) static_cast<void>(remote.run_aside());
  }

 private:
  [[nodiscard]] bool is_shared_variable(const AnyTensor& handle) {
    VariableState* const variable = as_variable(handle);
    const std::lock_guard lock(resources_.mutex);
    return variable != nullptr && variable->is_filled() && remote_behind(*variable).is_shared;
  }

  [[nodiscard]] Result<std::shared_ptr<Connection>> connection() const {
    std::shared_ptr<Connection> current = task_->connection();
    if (current && index() < current->welcome().devices) return current;
    return fail(Code::Aborted, "{} is no longer in the cluster", name());
  }

  [[nodiscard]] bool may_run_locally(const Call& call) const {
    return context()->options.soft_placement && local_.get() != nullptr &&
           std::ranges::none_of(call.inputs, [](const Operand& input) {
             return input.tensor().dtype() == DType::Resource;
           });
  }

  Status run_locally(Call& call, Tensors& outputs) {
    Call here = call;
    here.site.device = static_cast<DeviceState*>(local_.get());
    for (Operand& input : here.inputs) {
      input.replace(TFE_TRY(here.site.device->copy_from(input.tensor())));
    }
    TFE_TRY(run_kernel_unobserved(here, outputs));
    for (AnyTensor& output : outputs) output = TFE_TRY(copy_from(output));
    return {};
  }

  Result<std::int64_t> begin(std::optional<std::int64_t> wanted) override {
    const std::shared_ptr<Connection> worker = TFE_TRY(connection());
    Request request{.kind = Ask::BeginStep, .may_take = true};
    request.body.flag(wanted.has_value()).integer(wanted.value_or(0));
    const std::string answer = TFE_TRY(worker->ask(std::move(request), stops_to_come()));
    Reader in(answer);
    const std::int64_t id = in.integer();
    TFE_TRY(worker->check_reply(in));
    return id;
  }

  void end(std::int64_t id) override { post({Ask::EndStep, Writer().integer(id)}); }

  void abort(std::int64_t id, const Error& reason) override {
    post({Ask::AbortStep, Writer().integer(id).error(reason)});
  }

  Result<std::size_t> live() override {
    return TFE_TRY(TFE_TRY(connection())->census(StopSignal::current())).live_steps;
  }

  /// A worker that can't be told has ended this client's steps by itself.
  void post(Request request) {
    if (const auto worker = connection()) (*worker)->post(std::move(request));
  }

  std::shared_ptr<Task> task_;
  AnchorPtr local_;
  KnownResources resources_;
};

}  // namespace tfe::detail::rpc
