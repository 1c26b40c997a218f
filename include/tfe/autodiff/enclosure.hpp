#pragma once

// Makes a callable look like one op, with a gradient rule of its own, to tapes and accumulators.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/autodiff/slot_map.hpp"
#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/op_info.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe::detail {

/// A set of values that doesn't keep them alive.
class IdentitySet {
 public:
  void insert(const AnyTensor& tensor) { identities_.insert(identity_of(*data_of(tensor))); }
  [[nodiscard]] bool contains(const AnyTensor& tensor) const {
    return identities_.find(identity_of(*data_of(tensor))) != SlotMap::none;
  }

 private:
  SlotMap identities_;
};

/// Whether running a call again might give something else or change something: it uses a resource,
/// has no outputs, or has no inputs, like a random fill.
inline bool is_stateful(const Call& call) {
  return call.inputs.empty() || call.op->only_effects ||
         std::any_of(call.inputs.begin(), call.inputs.end(), [](const Operand& input) {
           return input.tensor().dtype() == DType::Resource;
         });
}

struct StatefulCall {
  std::string_view op;
  DType dtype;
  Tensors outputs;
};

/// What a callable took from outside.
struct Dependencies {
  /// Its declared arguments, then the other tensors through which a derivative could flow.
  std::vector<AnyTensor> inputs;
  std::vector<StatefulCall> stateful_calls;
};

/// Finds the dependencies of the ops that run while it lives. Those ops get other handles to the
/// same elements, so older interceptors still see them, but on nothing that they watch.
class Enclosure final : public Interceptor {
 public:
  explicit Enclosure(const std::vector<AnyTensor>& arguments) : arguments_(arguments.size()) {
    for (const AnyTensor& argument : arguments) depend_on(argument);
  }

  Dependencies finish() {
    // What nobody else holds was a constant made inside.
    std::vector<AnyTensor>& inputs = found_.inputs;
    inputs.erase(
        std::remove_if(inputs.begin() + static_cast<std::ptrdiff_t>(arguments_), inputs.end(),
                       [](const AnyTensor& each) { return data_of(each)->has_one_owner(); }),
        inputs.end());
    return std::move(found_);
  }

  Status intercept(Call& call, Tensors& outputs) override {
    if (current_trace != nullptr) TFE_TRY(current_trace->check_enclosable(call));
    if (is_stateful(call)) {
      TFE_TRY(proceed(call, outputs));
      found_.stateful_calls.push_back({call.op->name, call.op->dtype, outputs});
      return {};
    }
    Tensors strangers;
    for (Operand& input : call.inputs) {
      if (!call.op->differentiable || !dtypes::inexact.contains(input.tensor().dtype()) ||
          made_inside_.contains(input.tensor())) {
        continue;
      }
      input.replace(TFE_TRY(other_handle(strangers.emplace_back(input.tensor()))));
    }
    TFE_TRY(proceed(call, outputs));
    for (const AnyTensor& output : outputs) {
      if (!dtypes::inexact.contains(output.dtype())) continue;
      made_inside_.insert(output);
      for (const AnyTensor& stranger : strangers) depend_on(stranger);
    }
    return {};
  }

 private:
  static Result<AnyTensor> other_handle(const AnyTensor& tensor) {
    if (current_trace != nullptr) return current_trace->alias(tensor);
    const AnyTensor value = TFE_TRY(resolve(tensor));
    return share_buffer(value, value.shape(), device_state_of(value));
  }

  void depend_on(const AnyTensor& tensor) {
    if (listed_.contains(tensor)) return;
    listed_.insert(tensor);
    found_.inputs.push_back(tensor);
  }

  std::size_t arguments_;
  Dependencies found_;
  IdentitySet listed_;
  IdentitySet made_inside_;
};

/// The op that stands for an enclosed callable, which has already run.
struct EnclosedOp {
  /// Its kernel gives these away, so that a tape doesn't keep them.
  std::vector<AnyTensor> results;
  std::function<Status(BackwardCall&)> rule;

  using Attrs = std::shared_ptr<EnclosedOp>;
  static EnclosedOp& of(const void* attrs) { return **static_cast<const Attrs*>(attrs); }

  static Status infer(const Call& call, OutputSpecs& specs) {
    for (const AnyTensor& result : of(call.attrs).results) {
      specs.emplace_back(result.dtype(), Shape(result.shape()));
    }
    return {};
  }

  static Status kernel(KernelContext& /*context*/, const Call& call, const OutputSpec* /*specs*/,
                       Tensors& outputs) {
    std::vector<AnyTensor>& results = of(call.attrs).results;
    std::move(results.begin(), results.end(), outputs.begin());
    return {};
  }

  static Status gradient(BackwardCall& call) { return of(call.attrs).rule(call); }

  static constexpr OpInfo info(std::string_view name) {
    // It computes nothing, so its inputs may be on any devices.
    return {.name = name,
            .device_type = {},
            .attrs = &attrs_type<Attrs>,
            .infer = &infer,
            .kernel = &kernel,
            .gradient = &gradient,
            .kernel_allocates = true,
            .transfers = true};
  }
};

/// Shows interceptors one call of `op` from `inputs` to the results, and returns those.
inline Result<std::vector<AnyTensor>> announce(const OpInfo& op,
                                               const std::vector<AnyTensor>& inputs,
                                               EnclosedOp enclosed, Location caller) {
  if (inputs.empty() || enclosed.results.empty()) return std::move(enclosed.results);
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const AnyTensor& input : inputs) operands.emplace_back(input, false);
  const EnclosedOp::Attrs attrs = std::make_shared<EnclosedOp>(std::move(enclosed));
  Call call = {&op, &attrs, operands, {caller, device_state_of(attrs->results[0])}};
  Tensors outputs;
  TFE_TRY(dispatch(call, outputs));
  return std::vector<AnyTensor>(outputs.begin(), outputs.end());
}

/// Runs `body` in an enclosure, and gives `found` its dependencies.
template <class Body>
auto run_enclosed(const Body& body, const std::vector<AnyTensor>& arguments, Dependencies& found) {
  Enclosure enclosure(arguments);
  auto results = body();
  found = enclosure.finish();
  return results;
}

}  // namespace tfe::detail
