#pragma once

// The ops of one function on variables, which become its last parameters, or else constants.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/export/model_state.hpp"
#include "tfe/graph/export/optimizer_step.hpp"

namespace tfe::detail::exporting {

inline std::string variable_parameter(std::size_t number) {
  return fmt::format("variable_{}", number);
}

/// Keeps the uses of each variable within one function in program order.
class VariableOrder {
 public:
  /// Adds the nodes that must run before a use.
  void add_controls(std::size_t variable, bool writes, std::vector<std::string>& controls) {
    const Uses& uses = uses_[variable];
    std::set<std::string> all(controls.begin(), controls.end());
    if (writes) all.insert(uses.reads.begin(), uses.reads.end());
    if (!uses.write.empty()) all.insert(uses.write);
    controls.assign(all.begin(), all.end());
  }

  void note(std::size_t variable, bool writes, const std::string& node) {
    if (writes) {
      uses_[variable] = {node};
    } else {
      uses_[variable].reads.push_back(node);
    }
  }

  /// Each variable that was used, and whether it was written.
  [[nodiscard]] std::map<std::size_t, bool> used() const {
    std::map<std::size_t, bool> all;
    for (const auto& [variable, uses] : uses_) all.emplace(variable, !uses.write.empty());
    return all;
  }

  [[nodiscard]] std::vector<std::string> last_writes() const {
    std::set<std::string> nodes;
    for (const auto& entry : uses_) nodes.insert(entry.second.write);
    nodes.erase("");
    return {nodes.begin(), nodes.end()};
  }

 private:
  struct Uses {
    std::string write;
    /// Those since `write`.
    std::vector<std::string> reads{};
  };

  std::map<std::size_t, Uses> uses_;
};

class VariableAccess {
 public:
  VariableAccess(ModelState& model, Builder& builder) : model_(&model), b_(&builder) {}

  [[nodiscard]] const VariableOrder& order() const { return order_; }

  /// `call` takes the handles of `resources` before its operands, and writes if it has no outputs.
  Result<Values> emit(SpelledCall call, std::span<const AnyTensor> resources) {
    const bool writes = call.outputs.empty();
    std::map<std::size_t, bool> uses;
    Values handles;
    for (const AnyTensor& resource : resources) {
      const std::size_t number = TFE_TRY(model_->variable_number(resource));
      if (model_->freezes_variables) return frozen(call, model_->variables[number].value);
      uses.emplace(number, writes);
      handles.push_back({{variable_parameter(number)}, DType::Resource});
    }
    if (call.op == ops::AssignVariableOp::name && !call.get<bool>("validate_shape")) {
      Shape& declared = model_->variables[uses.begin()->first].shape;
      if (declared != call.operands[0].shape) declared = Shape::unknown_rank();
    }
    call.operands.insert(call.operands.begin(), handles.begin(), handles.end());
    call.controls = controls_for(uses);
    Values results = emit_as_spelled(*b_, std::move(call));
    note(uses);
    return results;
  }

  /// Adds a branch or loop whose functions use these variables, as its last inputs.
  Values add_flow(Node node, const std::vector<DType>& outputs,
                  const std::map<std::size_t, bool>& uses) {
    for (const auto& entry : uses) node.inputs.push_back({variable_parameter(entry.first)});
    node.controls = controls_for(uses);
    Values results = b_->add(std::move(node), outputs);
    note(uses);
    return results;
  }

  /// The learning rate is that of this moment.
  Status take_step(const PostponedStep& step, std::span<const AnyTensor> symbols,
                   const Values& gradients, Location caller) {
    std::vector<PlannedUpdate> updates = TFE_TRY(StepRehearsal::of(step, symbols, caller));
    if (updates.empty()) return {};
    const bool is_adam = updates[0].call.op == ops::ResourceApplyAdam::name;
    const Value rate = is_adam ? TFE_TRY(corrected_rate(step, updates[0])) : Value();
    for (std::size_t i = 0; i < updates.size(); ++i) {
      SpelledCall& call = updates[i].call;
      call.operands = {gradients[i]};
      if (is_adam) {
        // The rate, no longer a member, is an operand. With powers of 0 the op corrects nothing.
        call.members.erase("lr");
        call.operands = {b_->cast(rate, gradients[i].dtype), gradients[i]};
        call.set("beta1_power", 0.0);
        call.set("beta2_power", 0.0);
      }
      TFE_TRY(emit(std::move(call), updates[i].resources));
      for (const AnyTensor& moment : std::span(updates[i].resources).subspan(1)) {
        model_->variables[TFE_TRY(model_->variable_number(moment))].trainable = false;
      }
    }
    return {};
  }

 private:
  Result<Values> frozen(const SpelledCall& call, const AnyTensor& value) {
    if (call.outputs.empty()) {
      return invalid_argument(
          "a GraphDef's variables are frozen, but the function changes one with {}; export a "
          "SavedModel",
          call.op);
    }
    if (call.op == ops::ReadVariableOp::name) return Values{b_->constant(value)};
    if (call.op == ops::VarIsInitializedOp::name) return Values{b_->integer(1, DType::Bool)};
    return Values{b_->integers(value.shape().sizes(), {value.rank()}, call.outputs[0])};
  }

  std::vector<std::string> controls_for(const std::map<std::size_t, bool>& uses) {
    std::vector<std::string> controls;
    for (const auto& [number, writes] : uses) order_.add_controls(number, writes, controls);
    return controls;
  }

  void note(const std::map<std::size_t, bool>& uses) {
    for (const auto& [number, writes] : uses) order_.note(number, writes, b_->newest());
  }

  /// A new variable, of the powers of Adam's two betas for its next step.
  Result<AnyTensor> make_decay(const PlannedUpdate& update) {
    auto state = std::make_unique<VariableState>();
    state->value = TFE_TRY(allocate_on_host(DType::Float64, {2}, nullptr));
    View<double>(state->value)[0] = update.call.get<double>("beta1_power");
    View<double>(state->value)[1] = update.call.get<double>("beta2_power");
    AnyTensor resource =
        TFE_TRY(make_resource_handle(std::move(state), device_state_of(update.resources[0])));
    model_->variables[TFE_TRY(model_->variable_number(resource))].trainable = false;
    return resource;
  }

  /// Adam's learning rate with its correction for bias, which changes with every step.
  Result<Value> corrected_rate(const PostponedStep& step, const PlannedUpdate& update) {
    AnyTensor& decay = model_->decays[step.optimizer.get()];
    if (decay.is_null()) decay = TFE_TRY(make_decay(update));
    constexpr DType wide = DType::Float64;
    const SpelledCall read = {ops::ReadVariableOp::name, {}, {}, {wide}};
    const Value powers = TFE_TRY(emit(read, {&decay, 1}))[0];
    const Value betas = b_->tabulate(wide, {2}, [&](std::int64_t position) {
      return update.call.get<double>(position == 0 ? "beta1" : "beta2");
    });
    const SpelledCall advance = {
        ops::AssignVariableOp::name, {b_->op("Mul", {powers, betas})}, {{"validate_shape", true}}};
    TFE_TRY(emit(advance, {&decay, 1}));
    const Value remaining = b_->op("Sub", {b_->number(1, wide), powers});
    const Values parts = b_->emit({"Unpack", {remaining}, {{"num", 2}}, {wide, wide}});
    const Value factor = b_->op("RealDiv", {b_->op("Sqrt", {parts[1]}), parts[0]});
    return b_->op("Mul", {factor, b_->number(update.call.get<double>("lr"), wide)});
  }

  ModelState* model_;
  Builder* b_;
  VariableOrder order_;
};

}  // namespace tfe::detail::exporting
