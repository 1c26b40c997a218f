#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "tfe/distributed/remote/client/values.hpp"
#include "tfe/distributed/remote/wire/attributes.hpp"
#include "tfe/ops/named_variable.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail::rpc {

/// What one remote device knows of its resources.
struct KnownResources {
  /// Guards the rest, and every `RemoteVariable` of the device.
  std::mutex mutex;
  /// By `Description::identity`. As on any device a name has one handle, which makes it one source
  /// to a tape.
  std::map<std::uint64_t, AnyTensor> named;
  std::size_t sweep_at = 0;
};

/// One op on its way to a worker. It is streamed if its outputs' shapes are known here and it can't
/// have to wait for another; otherwise the caller waits for the worker's answer.
class RemoteCall {
 public:
  RemoteCall(std::shared_ptr<Connection> connection, KnownResources& known, Call& call)
      : connection_(std::move(connection)), known_(&known), call_(&call) {}

  /// Writes what says which op it is. It fails only for an op that can't travel.
  Status write_op() {
    const OpInfo& op = *call_->op;
    if (op.outside_state || (op.borrows_name && op.derivative_order == 0)) {
      return fail(Code::Unimplemented, "it runs code of this process, which can't go to {}",
                  device().name());
    }
    if (!connection_->welcome().ops.contains(OpKeyOrder::View(op.name, op.builtin))) {
      return fail(Code::NotFound, "{}: it has no such op in its table", connection_->peer());
    }
    Writer& body = request_.body;
    body.text(op.name).flag(op.builtin).number(op.derivative_order).dtype(op.dtype);
    body.number(static_cast<std::uint64_t>(device().index())).integer(call_->site.step_id);
    return AttrWriter::write(*call_, body);
  }

  Status run(Tensors& outputs) {
    const OpInfo& op = *call_->op;
    TFE_TRY(op.infer(*call_, specs_));
    TFE_TRY(write_inputs());
    request_.made = specs_.size();
    request_.in_lane = !op.releases_waiters && !is_aside_;
    request_.may_take = answered_ || call_->inputs.empty() || op.only_effects;
    request_.changes_state = op.only_effects;
    request_.op = op.name;
    request_.location = BlamedLine::or_else(call_->site.location);
    if (request_.size() > largest_body || request_.made > most_outputs) {
      return fail(Code::ResourceExhausted,
                  "a remote op may have {} bytes of attributes and {} outputs, got {} and {}",
                  largest_body, most_outputs, request_.size(), request_.made);
    }
    const StopSignal stop = StopSignal::current(call_->site.stop_token);
    // What ignores stops because it is instant on a local device may have a long wait here.
    const bool only_looks =
        innermost_stop_scope == nullptr && call_->site.stop_token == nullptr && !op.only_effects;
    const StopSignal waiting = only_looks ? stops_to_come() : stop;
    TFE_TRY(connection_->await_turn(request_, waiting));
    send(stop);
    if (answered_) return take_answer(connection_->await_answer(number_, waiting), outputs);
    for (const OutputSpec& spec : specs_) {
      outputs.push_back(TFE_TRY(make_remote_tensor(spec.dtype, spec.shape, device(),
                                                   std::move(leases_[outputs.size()]))));
    }
    return {};
  }

  /// Runs it only for what the answer says of its variables. It takes no failure from the thread.
  Status run_aside() {
    is_aside_ = true;
    Tensors unused;
    return run(unused);
  }

 private:
  [[nodiscard]] DeviceState& device() const { return *call_->site.device; }

  template <class Def>
  [[nodiscard]] bool is() const {
    return call_->op->builtin && call_->op->name == Def::name;
  }

  Status write_inputs() {
    request_.body.number(call_->inputs.size());
    for (const Operand& input : call_->inputs) {
      if (VariableState* variable = as_variable(input.tensor())) {
        TFE_TRY(create_if_new(*variable));
        variables_.push_back(variable);
      } else if (input.tensor().dtype() == DType::Resource) {
        answered_ = true;
      }
      request_.body.number(TFE_TRY(lease_of(input.tensor()).id_in(*connection_)));
    }
    return {};
  }

  Status create_if_new(VariableState& variable) {
    const std::lock_guard lock(known_->mutex);
    if (variable.is_filled()) return {};
    Request create{
        .kind = Ask::NewVariable, .made = 1, .op = "variable", .location = call_->site.location};
    create.body.number(static_cast<std::uint64_t>(device().index()));
    return attach_front(variable, device(), {connection_, connection_->post(std::move(create))});
  }

  /// Whether the op leaves its variables' dtypes and shapes as they are known here, and suits them.
  [[nodiscard]] bool keeps_fronts() const {
    if (!call_->op->builtin || is<ops::DestroyResourceOp>()) return false;
    const bool takes_whole_value = is<ops::AssignVariableOp>() || is<ops::AssignAddVariableOp>() ||
                                   is<ops::AssignSubVariableOp>();
    const bool has_dtype = is<ops::ReadVariableOp>() || call_->op->only_effects;
    return std::ranges::all_of(variables_, [&](VariableState* variable) {
      const AnyTensor front = variable->current();
      return remote_behind(*variable).doubts == 0 &&
             (!has_dtype || front.dtype() == call_->op->dtype) &&
             (!takes_whole_value || front.shape() == call_->input(1).shape());
    });
  }

  void send(const StopSignal& stop) {
    // No other thread's request may come between a look at a variable and this one.
    std::unique_lock lock(known_->mutex, std::defer_lock);
    if (!variables_.empty()) {
      lock.lock();
      casts_doubt_ = !keeps_fronts();
      if (!casts_doubt_ && is<ops::ReadVariableOp>() && !remote_behind(*variables_[0]).is_shared) {
        specs_[0].shape = variables_[0]->current().shape();
      }
      for (VariableState* variable : variables_)
        remote_behind(*variable).doubts += casts_doubt_ ? 1 : 0;
    }
    answered_ |=
        is_aside_ || casts_doubt_ || std::ranges::any_of(specs_, [](const OutputSpec& spec) {
          return spec.dtype == DType::Resource || !spec.shape.is_known();
        });
    request_.answered = answered_;
    if (call_->op->in_place) spend_last_uses();
    number_ = connection_->send(std::move(request_), stop);
    for (std::size_t i = 0; i < specs_.size(); ++i) leases_.emplace_back(connection_, number_ + i);
  }

  void spend_last_uses() {
    for (Operand& input : call_->inputs) {
      const AnyTensor& tensor = input.tensor();
      if (!is_last_use(*call_, input) || !data_of(tensor)->is_exclusive()) continue;
      request_.spent.push_back(lease_of(tensor).id());
      lease_of(tensor).forget();
      input.consume();
      return;
    }
  }

  Status take_answer(const Result<std::string>& answer, Tensors& outputs) {
    const std::lock_guard lock(known_->mutex);
    for (VariableState* variable : variables_) {
      remote_behind(*variable).doubts -= casts_doubt_ ? 1 : 0;
    }
    if (!answer) {
      // A request that was given up on may still have run.
      const Code code = answer.error().code();
      if (casts_doubt_ && (code == Code::Cancelled || code == Code::DeadlineExceeded)) {
        for (VariableState* variable : variables_) TFE_TRY(describe_front(*variable, {}, number_));
      }
      return Failure(answer.error());
    }
    Reader in(*answer);
    std::vector<Description> seen(specs_.size() + variables_.size());
    for (Description& each : seen) each = Description::read(in);
    TFE_TRY(connection_->check_reply(in));
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      TFE_TRY(describe_front(*variables_[i], seen[specs_.size() + i], number_));
    }
    for (std::size_t i = 0; i < specs_.size(); ++i) {
      outputs.push_back(TFE_TRY(make_output(specs_[i], seen[i], std::move(leases_[i]))));
    }
    return {};
  }

  Result<AnyTensor> make_output(const OutputSpec& spec, const Description& seen, Lease lease) {
    if (seen.kind != ValueKind::Tensor && spec.dtype == DType::Resource) {
      return make_resource(seen, std::move(lease));
    }
    if (seen.dtype != spec.dtype || !seen.shape.is_known() || !may_equal(seen.shape, spec.shape)) {
      return fail(Code::Internal, "{}: it made {} {} in place of {} {}", connection_->peer(),
                  seen.dtype, seen.shape, spec.dtype, spec.shape);
    }
    return make_remote_tensor(seen.dtype, seen.shape, device(), std::move(lease));
  }

  Result<AnyTensor> make_resource(const Description& seen, Lease lease) {
    AnyTensor handle = find_named(seen.identity);
    if (handle.is_null() && seen.kind == ValueKind::Resource) {
      handle = TFE_TRY(
          make_resource_handle(std::make_unique<RemoteResource>(std::move(lease)), &device()));
    } else if (handle.is_null()) {
      handle = TFE_TRY(make_resource_handle(std::make_unique<VariableState>(), &device()));
      TFE_TRY(attach_front(*as_variable(handle), device(), std::move(lease)));
    }
    if (VariableState* variable = as_variable(handle)) {
      remote_behind(*variable).is_shared = seen.identity != 0;
      TFE_TRY(describe_front(*variable, seen, number_));
    }
    if (seen.identity != 0 && connection_->health()) known_->named[seen.identity] = handle;
    return handle;
  }

  /// Null if this connection has no handle to it yet.
  AnyTensor find_named(std::uint64_t identity) {
    if (known_->named.size() >= known_->sweep_at) {
      std::erase_if(known_->named,
                    [](const auto& entry) { return data_of(entry.second)->has_one_owner(); });
      known_->sweep_at = 2 * known_->named.size() + 16;
    }
    const auto found = known_->named.find(identity);
    if (found == known_->named.end() || !lease_of(found->second).id_in(*connection_)) return {};
    return found->second;
  }

  std::shared_ptr<Connection> connection_;
  KnownResources* known_;
  Call* call_;
  Request request_{Ask::Op};
  OutputSpecs specs_;
  SmallVector<VariableState*, 4> variables_;
  SmallVector<Lease, 2> leases_;
  std::uint64_t number_ = 0;
  bool answered_ = false;
  bool casts_doubt_ = false;
  bool is_aside_ = false;
};

}  // namespace tfe::detail::rpc
