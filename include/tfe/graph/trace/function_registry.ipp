#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/trace/function_registry.hpp"
#include "tfe/graph/trace/trace.hpp"

namespace tfe {
namespace detail {

/// A composite that runs a trace, with its entry for op tables.
struct FunctionAsOp : OpInfo {
  FunctionAsOp(std::string_view op, std::shared_ptr<const Trace> function)
      : label(op), trace(std::move(function)) {
    name = label;
    device_type = Cpu::name;
    attrs = &attrs_type<NoAttrs>;
    compose = &run;
    // So nothing records it whole, and keeps this description past the call.
    borrows_name = true;
    for (const Port& parameter : trace->body.parameters) {
      entry.arguments.push_back({parameter.name, std::string(name_of(parameter.dtype)), {}});
      entry.kinds.push_back({false, false, parameter.dtype});
    }
    entry.output_kinds = {rule_of_kind<arg::AnyList>()};
    entry.dtype_attribute = {};
    entry.devices.emplace_back().fill(this);
    entry.read_attrs = &read_attrs<NoAttrs>;
  }
  FunctionAsOp(const FunctionAsOp&) = delete;
  FunctionAsOp& operator=(const FunctionAsOp&) = delete;
  ~FunctionAsOp() = default;

  static void add_to(OpTable& table, const std::shared_ptr<const FunctionAsOp>& op) {
    table.entries_.insert_or_assign(op->label, OpTable::Entry(op, &op->entry));
  }

  static Status run(const Call& call, Tensors& outputs) {
    // Unless the op was placed away from its inputs, the function's ops keep their own devices.
    const DeviceState* natural = choose_device({call.op, call.attrs, call.inputs, {}});
    const bool placed = natural != nullptr && natural != call.site.device;
    const InterceptorsFrom first(placed ? innermost_interceptor : call.next);
    const CallSite site = {call.site.location, nullptr, call.site.stop_token, call.site.step_id};
    const Trace& function = *static_cast<const FunctionAsOp*>(call.op)->trace;
    return tracing::give_outputs(tracing::call_trace(function, tracing::inputs_of(call), site),
                                 outputs);
  }

  std::string label;
  std::shared_ptr<const Trace> trace;
  OpEntry entry;
};

struct RegisteredFunctions final : Extension {
  static constexpr std::string_view key = "functions";

  struct Registration {
    std::shared_ptr<const FunctionAsOp> op;
    std::size_t count = 0;
  };

  static Result<RegisteredFunctions*> of(const std::shared_ptr<ContextState>& context) {
    if (!context) return fail(Code::FailedPrecondition, "the context has bad options");
    return &context->extensions.get<RegisteredFunctions>();
  }

  // A trace holds devices, and so the context.
  void close() override {
    ByName<Registration> dropped;  // It ends after the lock.
    const std::lock_guard lock(mutex);
    std::swap(dropped, by_name);
    closed = true;
  }

  Status add(std::string_view name, const std::shared_ptr<const Trace>& trace) {
    const std::lock_guard lock(mutex);
    if (closed) return fail(Code::FailedPrecondition, "the context has ended");
    if (name.empty()) return invalid_argument("a function's name must not be empty");
    Registration& known = by_name[std::string(name)];
    if (!known.op) known.op = std::make_shared<const FunctionAsOp>(name, trace);
    if (known.op->trace != trace) {
      return invalid_argument("another function is registered as \"{}\"", name);
    }
    ++known.count;
    return {};
  }

  Status remove(std::string_view name) {
    std::shared_ptr<const FunctionAsOp> dropped;  // It ends after the lock.
    const std::lock_guard lock(mutex);
    const auto found = by_name.find(name);
    if (found == by_name.end())
      return invalid_argument("no function is registered as \"{}\"", name);
    dropped = found->second.op;
    if (--found->second.count == 0) by_name.erase(found);
    return {};
  }

  std::mutex mutex;
  ByName<Registration> by_name;
  bool closed = false;
};

}  // namespace detail

TFE_DETAIL_LINKED Status FunctionRegistry::add(std::string_view name,
                                               const Result<ConcreteFunction>& function,
                                               Location caller) const {
  if (!function) return Failure(function.error());
  const auto functions = detail::RegisteredFunctions::of(context_);
  return detail::attributed<void>(
      functions ? (*functions)->add(name, function->shared_trace()) : Failure(functions.error()),
      "FunctionRegistry", caller);
}

TFE_DETAIL_LINKED Status FunctionRegistry::remove(std::string_view name, Location caller) const {
  const auto functions = detail::RegisteredFunctions::of(context_);
  return detail::attributed<void>(
      functions ? (*functions)->remove(name) : Failure(functions.error()), "FunctionRegistry",
      caller);
}

TFE_DETAIL_LINKED bool FunctionRegistry::contains(std::string_view name) const {
  const auto functions = detail::RegisteredFunctions::of(context_);
  if (!functions) return false;
  const std::lock_guard lock((*functions)->mutex);
  return (*functions)->by_name.contains(name);
}

TFE_DETAIL_LINKED OpTable FunctionRegistry::table(OpTable ops) const {
  if (const auto functions = detail::RegisteredFunctions::of(context_)) {
    const std::lock_guard lock((*functions)->mutex);
    for (const auto& [name, known] : (*functions)->by_name) {
      detail::FunctionAsOp::add_to(ops, known.op);
    }
  }
  return ops;
}

}  // namespace tfe
