#pragma once

// Functions, and the branches and loops that call them.

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/translator.hpp"

namespace tfe::detail::exporting {

/// A function in the making.
class FunctionDraft {
 public:
  FunctionDraft(ModelState& model, tracing::VariableShapes& shapes)
      : translator_(model, shapes, true) {}

  Result<Items> add_parameters(const tracing::ValueTypes& types) {
    Values values;
    values.reserve(types.size());
    for (const tracing::ValueType& type : types) {
      const std::string name = fmt::format("input_{}", body_.parameters.size());
      body_.parameters.push_back({name, type.dtype, type.shape});
      values.push_back({{name}, type.dtype});
    }
    return translator_.computed(std::move(values), types);
  }

  /// What the caller's items are inside. Those that it computes become parameters.
  Result<Items> capture(std::span<const Item> outside) {
    Items inside(outside.begin(), outside.end());
    for (Item& item : inside) {
      if (item.computed) item = TFE_TRY(add_parameters({tracing::ValueType::of(item.tensor)}))[0];
    }
    return inside;
  }

  Status run(const tracing::Script& script, const Items& arguments, const Items& captures) {
    const Items results = TFE_TRY(translator_.translate(script, arguments, captures));
    for (const Value& result : translator_.values_of(results)) add_result(result);
    return {};
  }

  /// Adds the variables that it uses to `uses`.
  void note_uses(std::map<std::size_t, bool>& uses) {
    for (const auto& [number, writes] : translator_.variables().order().used()) {
      uses[number] = uses[number] || writes;
    }
  }

  /// The body of a loop `passes_on` the parameters that it has no results for.
  Result<std::shared_ptr<const FunctionBody>> finish(std::string_view role,
                                                     const std::map<std::size_t, bool>& uses,
                                                     bool passes_on = false) {
    for (const auto& entry : uses) {
      body_.parameters.push_back({variable_parameter(entry.first), DType::Resource, {}});
    }
    for (std::size_t i = body_.results.size(); passes_on && i < body_.parameters.size(); ++i) {
      const Port& port = body_.parameters[i];
      body_.results.push_back({fmt::format("output_{}", i), port.dtype, port.shape});
      body_.returns.push_back({port.name});
    }
    body_.nodes = translator_.builder().take_nodes();
    body_.control_returns = translator_.variables().order().last_writes();
    return translator_.model().add_function(role, std::move(body_));
  }

 private:
  void add_result(const Value& value) {
    const std::string name = fmt::format("output_{}", body_.results.size());
    body_.results.push_back({name, value.dtype, value.shape});
    body_.returns.push_back(translator_.builder().op("Identity", {value}).edge);
  }

  Translator translator_;
  FunctionBody body_;
};

inline std::vector<DType> dtypes_of_ports(const std::vector<Port>& ports) {
  std::vector<DType> all;
  all.reserve(ports.size());
  for (const Port& port : ports) all.push_back(port.dtype);
  return all;
}

/// The edges of `operands`, then of those captures that are computed.
inline std::vector<Edge> flow_inputs(Translator& outer, std::span<const Item> operands,
                                     std::span<const Item> captures) {
  std::vector<Edge> edges;
  for (const Value& value : outer.values_of(operands)) edges.push_back(value.edge);
  for (const Item& item : captures) {
    if (item.computed) edges.push_back(item.computed->edge);
  }
  return edges;
}

/// `fill(draft, captures, truth)` writes one branch.
template <class Fill>
Result<Items> translate_branch(Translator& outer, const Item& predicate,
                               std::span<const Item> captures, const tracing::ValueTypes& types,
                               const Fill& fill) {
  FunctionDraft if_true(outer.model(), outer.shapes());
  FunctionDraft if_false(outer.model(), outer.shapes());
  std::map<std::size_t, bool> uses;
  for (FunctionDraft* draft : {&if_true, &if_false}) {
    TFE_TRY(fill(*draft, TFE_TRY(draft->capture(captures)), draft == &if_true));
    draft->note_uses(uses);
  }
  const auto first = TFE_TRY(if_true.finish("then", uses));
  const auto second = TFE_TRY(if_false.finish("else", uses));
  const std::vector<DType> outputs = dtypes_of_ports(first->results);
  std::vector<Shape> shapes;
  shapes.reserve(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) shapes.push_back(types[i].shape);
  Node node = {{}, "If", flow_inputs(outer, {&predicate, 1}, captures)};
  node.attrs = {{"Tcond", DType::Bool},
                {"Tin", dtypes_of_ports(first->parameters)},
                {"Tout", outputs},
                {"output_shapes", shapes},
                {"then_branch", FunctionName{first->name}},
                {"else_branch", FunctionName{second->name}}};
  return outer.computed(outer.variables().add_flow(std::move(node), outputs, uses), types);
}

inline Result<Items> translate_loop(Translator& outer, const tracing::Flow& flow,
                                    std::span<const Item> inputs) {
  const std::span captures = inputs.subspan(flow.operands());
  FunctionDraft condition(outer.model(), outer.shapes());
  FunctionDraft body(outer.model(), outer.shapes());
  std::map<std::size_t, bool> uses;
  for (FunctionDraft* draft : {&condition, &body}) {
    const tracing::Script& script = draft == &body ? *flow.second : *flow.first;
    const Items state = TFE_TRY(draft->add_parameters(script.parameters));
    TFE_TRY(draft->run(script, state, TFE_TRY(draft->capture(captures))));
    draft->note_uses(uses);
  }
  const auto first = TFE_TRY(condition.finish("cond", uses));
  const auto second = TFE_TRY(body.finish("body", uses, true));
  const std::vector<DType> outputs = dtypes_of_ports(second->parameters);
  std::vector<Shape> shapes;
  shapes.reserve(outputs.size());
  for (const Port& port : second->parameters) shapes.push_back(port.shape);
  Node node = {{}, "While", flow_inputs(outer, inputs.first(flow.operands()), captures)};
  node.attrs = {{"T", outputs},
                {"output_shapes", shapes},
                {"cond", FunctionName{first->name}},
                {"body", FunctionName{second->name}}};
  Values results = outer.variables().add_flow(std::move(node), outputs, uses);
  results.resize(flow.operands());
  return outer.computed(std::move(results), flow.outputs);
}

/// TensorFlow keeps no log of what a branch read, so its gradient runs the branch again.
inline bool can_run_again(Translator& outer, const tracing::Flow& forward, const Items& inputs) {
  if (forward.kind != tracing::Flow::Kind::Branch) return false;
  const std::map<std::size_t, bool> used = outer.variables().order().used();
  const auto was_written = [&](const auto& use) {
    const TensorData* handle = data_of(outer.model().variables[use.first].resource);
    return use.second && std::ranges::any_of(inputs, [&](const Item& input) {
             return data_of(input.tensor) == handle;
           });
  };
  return is_repeatable(*forward.first) && is_repeatable(*forward.second) &&
         std::ranges::none_of(used, was_written);
}

inline Result<Items> translate_gradient(Translator& outer, const tracing::Flow& flow, Items inputs,
                                        Location caller) {
  if (!can_run_again(outer, *flow.forward, inputs)) {
    outer.builder().refuse("the gradient of a loop, or of a branch that has changing state" +
                           at_line(caller));
    return outer.computed({}, flow.outputs);
  }
  if (flow.log_input) inputs[*flow.log_input] = inputs[0];
  const auto fill = [&](FunctionDraft& draft, const Items& inside, bool truth) -> Status {
    const TracedParts parts =
        TFE_TRY(parts_of_branch_gradient(flow, tensors_of(inside), truth, caller));
    return draft.run(parts.script, inside, items_of(parts.captures));
  };
  return translate_branch(outer, inputs[0], inputs, flow.outputs, fill);
}

inline Result<Items> translate_flow(Translator& outer, const tracing::Flow& flow,
                                    const Items& inputs, Location caller) {
  if (flow.kind == tracing::Flow::Kind::Loop) return translate_loop(outer, flow, inputs);
  if (flow.kind == tracing::Flow::Kind::Gradient) {
    return translate_gradient(outer, flow, inputs, caller);
  }
  const auto fill = [&](FunctionDraft& draft, const Items& captures, bool truth) {
    return draft.run(truth ? *flow.first : *flow.second, {}, captures);
  };
  return translate_branch(outer, inputs[0], std::span(inputs).subspan(1), flow.outputs, fill);
}

}  // namespace tfe::detail::exporting
