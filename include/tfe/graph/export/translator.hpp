#pragma once

// Turns a trace into one graph or function of TensorFlow's ops.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/own_ops.hpp"
#include "tfe/graph/export/traced_parts.hpp"
#include "tfe/graph/export/variable_access.hpp"

namespace tfe::detail::exporting {

/// A value of a script: a constant, a resource's handle, or a symbol for what the graph computes.
struct Item {
  AnyTensor tensor{};
  std::optional<Value> computed{};
};
using Items = std::vector<Item>;

inline Items items_of(const tracing::TensorList& constants) {
  Items items;
  items.reserve(constants.size());
  for (const AnyTensor& constant : constants) items.push_back({constant});
  return items;
}

inline tracing::TensorList tensors_of(std::span<const Item> items) {
  tracing::TensorList tensors;
  tensors.reserve(items.size());
  for (const Item& item : items) tensors.push_back(item.tensor);
  return tensors;
}

inline std::string at_line(Location location) {
  return location.line() > 0 ? fmt::format(", at {}:{}", location.file_name(), location.line())
                             : "";
}

class Translator;

/// Defined in control_flow.hpp, which makes translators of its own.
inline Result<Items> translate_flow(Translator& outer, const tracing::Flow& flow,
                                    const Items& inputs, Location caller);

class Translator {
 public:
  Translator(ModelState& model, tracing::VariableShapes& shapes, bool in_function)
      : model_(&model), shapes_(&shapes), builder_(model.findings, in_function) {}
  Translator(const Translator&) = delete;
  Translator& operator=(const Translator&) = delete;
  ~Translator() = default;

  [[nodiscard]] ModelState& model() const { return *model_; }
  [[nodiscard]] tracing::VariableShapes& shapes() const { return *shapes_; }
  Builder& builder() { return builder_; }
  VariableAccess& variables() { return variables_; }

  Result<Items> translate(const tracing::Script& script, Items values,
                          std::span<const Item> captures) {
    values.resize(script.values);
    for (const tracing::Captured& each : script.captured) {
      values[each.value] = captures[each.position];
    }
    const auto gather = [&](const std::vector<std::size_t>& numbers) {
      Items items;
      items.reserve(numbers.size());
      for (const std::size_t number : numbers) items.push_back(values[number]);
      return items;
    };
    for (const tracing::Step& step : script.steps) {
      if (StopSignal::current().requested()) return cancelled();
      Items outputs = TFE_TRY(translate_step(*step.call, gather(step.inputs)));
      outputs.resize(step.outputs);
      std::ranges::move(outputs, std::span(values).subspan(step.first_output).begin());
    }
    return gather(script.results);
  }

  Value value_of(const Item& item) {
    if (item.computed) return *item.computed;
    if (dtypes::all.contains(item.tensor.dtype())) return builder_.constant(on_host(item.tensor));
    builder_.refuse(fmt::format("a {} tensor that is passed on", item.tensor.dtype()));
    return {{}, item.tensor.dtype()};
  }

  Values values_of(std::span<const Item> items) {
    Values values;
    values.reserve(items.size());
    for (const Item& item : items) values.push_back(value_of(item));
    return values;
  }

  /// Where `values` runs out, as it does for an op that was refused, the items stand for nothing.
  Result<Items> computed(Values values, const tracing::ValueTypes& types) {
    Items items;
    items.reserve(types.size());
    for (std::size_t i = 0; i < types.size(); ++i) {
      const Edge edge = i < values.size() ? builder_.cast(values[i], types[i].dtype).edge : Edge();
      AnyTensor symbol = TFE_TRY(tracing::Symbol::make(types[i], status_, "an export", {}));
      items.push_back({std::move(symbol), Value{edge, types[i].dtype, types[i].shape}});
    }
    return items;
  }

 private:
  Result<Items> translate_step(const TypedCall& typed, const Items& inputs) {
    const OpInfo& op = *typed.op;
    if (const tracing::Flow* flow = tracing::flow_of(op, typed.attrs.get())) {
      return translate_flow(*this, *flow, inputs, typed.location);
    }
    if (op.transfers && op.name == tracing::postponed_step_op.name) {
      const std::span gradients = std::span(inputs).last(inputs.size() / 2);
      TFE_TRY(variables_.take_step(*static_cast<const PostponedStep*>(typed.attrs.get()),
                                   tensors_of(gradients), values_of(gradients), typed.location));
      return Items();
    }
    if (op.transfers &&
        (op.name == tracing::traced_rule_op.name || op.name == CopyToDevice::name)) {
      return inputs;
    }
    SmallVector<Operand, 4> operands;
    for (const Item& input : inputs) operands.emplace_back(input.tensor, false);
    Call call = {&op, typed.attrs.get(), {operands.data(), operands.size()}, {typed.location}};
    call.site.device = static_cast<DeviceState*>(typed.device.get());
    call.site.device = choose_device(call);
    if (call.site.device == nullptr) call.site.device = TFE_TRY(state_of(default_device()));
    if (op.compose != nullptr) return translate_composite(call, inputs);
    if (is_seeded_fill(call)) {
      Tensors drawn;
      TFE_TRY(execute(call, drawn));
      return items_of({drawn[0]});
    }
    return translate_call(call, inputs, TFE_TRY(output_types(call)));
  }

  Result<tracing::ValueTypes> output_types(const Call& call) const {
    OutputSpecs specs;
    TFE_TRY(call.op->infer(call, specs));
    tracing::ValueTypes types;
    types.reserve(specs.size());
    for (const OutputSpec& spec : specs) {
      types.push_back({spec.dtype, spec.shape, AnchorPtr(call.site.device)});
    }
    if (!is_shared_op(*call.op)) return types;
    if (call.op->name == ops::ReadVariableOp::name)
      types[0].shape = shapes_->shape_of(call.input(0));
    if (call.op->name == ops::AssignVariableOp::name) {
      const auto& attrs = *static_cast<const ops::AssignVariableOp::Attrs*>(call.attrs);
      TFE_TRY(shapes_->assign(call.input(0), call.input(1).shape(), attrs.validate_shape));
    }
    return types;
  }

  Result<Items> translate_composite(const Call& call, const Items& inputs) {
    const Result<TracedParts> parts = parts_of_composite(call);
    if (!parts) return translate_call(call, inputs, TFE_TRY(probed_types(call)));
    if (is_shared_op(*call.op)) {
      const AnyTensor& x = call.input(0);
      SpelledCall sketch = {call.op->name, {{{}, x.dtype(), x.shape()}}};
      sketch.members = TFE_TRY(members_of(call));
      if (is_better_whole(sketch)) return translate_call(call, inputs, parts->script.result_types);
    }
    return translate(parts->script, inputs, items_of(parts->captures));
  }

  Result<Items> translate_call(const Call& call, const Items& inputs,
                               const tracing::ValueTypes& types) {
    const OpInfo& op = *call.op;
    if (const OwnOp* own = find_own_op(op)) {
      return computed(own->lower(builder_, call.attrs, values_of(inputs), op.dtype), types);
    }
    const auto is_resource = [](const Item& item) {
      return item.tensor.dtype() == DType::Resource;
    };
    const auto operands = std::ranges::find_if_not(inputs, is_resource);
    const tracing::TensorList resources = tensors_of({inputs.begin(), operands});
    if (const std::optional<std::string> reason = refusal(op, resources)) {
      builder_.refuse(*reason + at_line(call.site.location));
      return computed({}, types);
    }
    SpelledCall spelled = {op.name, values_of({operands, inputs.end()})};
    spelled.members = TFE_TRY(members_of(call));
    spelled.outputs.reserve(types.size());
    for (const tracing::ValueType& type : types) spelled.outputs.push_back(type.dtype);
    if (!is_shared_op(op)) return computed(emit_by_name(builder_, std::move(spelled), op), types);
    if (resources.empty()) return computed(emit_whole(builder_, std::move(spelled)), types);
    // The variable exists, since it has a value to save.
    if (op.name == ops::AssignVariableOp::name &&
        static_cast<const ops::AssignVariableOp::Attrs*>(call.attrs)->only_initialize) {
      return Items();
    }
    return computed(TFE_TRY(variables_.emit(std::move(spelled), resources)), types);
  }

  /// Why a call that is none of tfe's own can't be written, if it can't.
  std::optional<std::string> refusal(const OpInfo& op, const tracing::TensorList& resources) {
    const auto is_variable = [](const AnyTensor& each) { return variable_state(each).has_value(); };
    if (is_shared_op(op)) {
      const bool exchanges = op.name == ops::Send::name || op.name == ops::Recv::name;
      if (!exchanges && std::ranges::all_of(resources, is_variable)) return std::nullopt;
      return fmt::format("{}, whose state is no variable", op.name);
    }
    if (op.outside_state && op.name == "Map") return "map";
    if (op.borrows_name) return fmt::format("the derivative of custom op {}", op.name);
    if (!resources.empty() || op.only_effects || op.outside_state) {
      return fmt::format("custom op {}, which has state", op.name);
    }
    if (op.attrs->show == nullptr && op.attrs->size > 1) {
      return fmt::format("custom op {}, whose attributes have no names", op.name);
    }
    if (model_->writes_custom_ops) return std::nullopt;
    model_->has_custom_ops = true;
    return fmt::format("custom op {}", op.name);
  }

  ModelState* model_;
  tracing::VariableShapes* shapes_;
  Builder builder_;
  VariableAccess variables_{*model_, builder_};
  std::shared_ptr<tracing::TracerStatus> status_ = std::make_shared<tracing::TracerStatus>();
};

}  // namespace tfe::detail::exporting
