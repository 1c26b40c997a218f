#pragma once

// Turns a script into a function that the executor can compile and export can write.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/trace/replay.hpp"

namespace tfe::detail::tracing {

TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<std::uint64_t> functions_named = 0;

class Lowering {
 public:
  /// A capture that is among `constants` becomes a node, and a null one a parameter of its type in
  /// `capture_types`. `names` are those of the first parameters, where they aren't empty.
  Lowering(const Script& script, std::span<const AnyTensor> constants,
           std::span<const ValueType> capture_types, Library& library,
           std::span<const std::string> names = {})
      : script_(&script), library_(&library), edges_(script.values), constants_(script.values) {
    for (std::size_t i = 0; i < script.parameters.size(); ++i) {
      edges_[i] = add_parameter(script.parameters[i], i < names.size() ? names[i] : "");
    }
    std::vector<Edge> passed(constants.size());
    for (std::size_t i = 0; i < constants.size(); ++i) {
      if (constants[i].is_null()) passed[i] = add_parameter(capture_types[i], "");
    }
    for (const Captured& each : script.captured) {
      edges_[each.value] = passed[each.position];
      constants_[each.value] = constants[each.position];
    }
  }

  /// The function gets a name that starts with `stem`, and that no other has. The body of a loop
  /// `returns_captures`, after its results.
  FunctionBody finish(std::string_view stem, bool returns_captures = false) {
    body_.name = fmt::format("{}_{}", stem, functions_named.fetch_add(1));
    for (const Step& step : script_->steps) add_step(step);
    for (std::size_t i = 0; i < script_->results.size(); ++i) {
      const ValueType& type = script_->result_types[i];
      add_result(edge_of(script_->results[i]), type.dtype, type.shape);
    }
    for (std::size_t i = script_->parameters.size();
         returns_captures && i < body_.parameters.size(); ++i) {
      const Port& capture = body_.parameters[i];
      add_result({capture.name}, capture.dtype, capture.shape);
    }
    return std::move(body_);
  }

 private:
  Edge add_parameter(const ValueType& type, std::string name) {
    if (name.empty()) name = fmt::format("input_{}", body_.parameters.size());
    parameter_names_.insert(name);
    body_.parameters.push_back({name, type.dtype, type.shape});
    return {std::move(name)};
  }

  void add_result(Edge edge, DType dtype, const Shape& shape) {
    body_.results.push_back({fmt::format("output_{}", body_.results.size()), dtype, shape});
    body_.returns.push_back(std::move(edge));
  }

  const std::string& add_node(Node node) {
    node.name = fmt::format("{}_{}", node.op, body_.nodes.size());
    while (parameter_names_.contains(node.name)) node.name += '_';
    return body_.nodes.emplace_back(std::move(node)).name;
  }

  /// A constant gets its node when it is first used.
  Edge edge_of(std::size_t value) {
    if (edges_[value].node.empty()) {
      const AnyTensor& constant = constants_[value];
      Node node = {{}, "Const"};
      node.attrs.emplace("dtype", constant.dtype());
      node.attrs.emplace("value", constant);
      edges_[value] = {add_node(std::move(node))};
    }
    return edges_[value];
  }

  void add_step(const Step& step) {
    const Flow* flow = flow_of(*step.call->op, step.call->attrs.get());
    const bool structural =
        flow != nullptr && flow->kind != Flow::Kind::Gradient && !flow->keeps_log;
    Node node = structural ? structural_node(step, *flow) : typed_node(step, flow != nullptr);
    if (step.effect != Effect::None && !last_stateful_.empty()) node.controls = {last_stateful_};
    const std::string name = add_node(std::move(node));
    if (step.effect != Effect::None) last_stateful_ = name;
    if (step.effect == Effect::ChangesState) body_.control_returns.push_back(name);
    for (std::size_t i = 0; i < step.outputs; ++i) {
      edges_[step.first_output + i] = {name, static_cast<int>(i)};
    }
  }

  Node typed_node(const Step& step, bool is_flow) {
    Node node = {{}, std::string(step.call->op->name)};
    node.inputs.reserve(step.inputs.size());
    for (const std::size_t input : step.inputs) node.inputs.push_back(edge_of(input));
    TypedCall call = *step.call;
    if (is_flow) call.op = &evaluated_flow_op;
    if (WholeProgram::is(*call.op)) call.op = &evaluated_program_op;
    node.typed = std::make_shared<const TypedCall>(std::move(call));
    return node;
  }

  /// The constants and variables that a flow captured move into its functions, where passes see
  /// them.
  Node structural_node(const Step& step, const Flow& flow) {
    const bool loops = flow.kind == Flow::Kind::Loop;
    Node node = {{}, loops ? "While" : "If"};
    TensorList constants;
    std::vector<DType> passed;
    for (std::size_t i = 0; i < step.inputs.size(); ++i) {
      const std::size_t input = step.inputs[i];
      if (i >= flow.operands() && !constants.emplace_back(constants_[input]).is_null()) continue;
      node.inputs.push_back(edge_of(input));
      if (loops || i > 0) passed.push_back(flow.inputs[i].dtype);
    }
    const auto add_function = [&](std::string_view role, const Script& script, bool is_body) {
      const std::span types = std::span(flow.inputs).subspan(flow.operands());
      FunctionBody function = Lowering(script, constants, types, *library_).finish(role, is_body);
      const FunctionName name = {function.name};
      library_->emplace(name.name, std::make_shared<const FunctionBody>(std::move(function)));
      node.attrs.emplace(role, name);
    };
    add_function(loops ? "cond" : "then_branch", *flow.first, false);
    add_function(loops ? "body" : "else_branch", *flow.second, loops);
    node.attrs.emplace(loops ? "T" : "Tin", passed);
    if (!loops) node.attrs.emplace("Tout", dtypes_in(flow.outputs));
    return node;
  }

  static std::vector<DType> dtypes_in(const ValueTypes& types) {
    std::vector<DType> list;
    list.reserve(types.size());
    for (const ValueType& type : types) list.push_back(type.dtype);
    return list;
  }

  const Script* script_;
  Library* library_;
  FunctionBody body_;
  std::set<std::string> parameter_names_;
  /// Per value. An edge is empty until its node exists.
  std::vector<Edge> edges_;
  TensorList constants_;
  std::string last_stateful_;
};

}  // namespace tfe::detail::tracing
