#pragma once

// Gives a node that is no call, constant or control flow the op or kernel that runs it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/graph/lower/scope.hpp"
#include "tfe/runtime/resource_table.hpp"

namespace tfe::detail::lower {

/// Calls `visit(dtype)` for each dtype that a node's attributes name.
template <class Visit>
void for_each_dtype(const ByName<AttrValue>& attrs, const Visit& visit) {
  for (const auto& [name, value] : attrs) {
    if (name.starts_with('_')) continue;
    for (const AttrValue::Item& item : value.items()) {
      if (const DType* dtype = std::get_if<DType>(&item)) visit(*dtype);
    }
  }
}

/// A dtype among the attributes that ordinary kernels don't compute on.
inline std::optional<DType> exotic_dtype(const Node& node) {
  std::optional<DType> found;
  for_each_dtype(node.attrs, [&](DType dtype) {
    if (!dtypes::all.contains(dtype)) found = dtype;
  });
  return found;
}

/// The dtype of `node` that an ordinary op can't take, if there is one.
inline std::optional<DType> refused_dtype(const Node& node, const OpEntry& entry) {
  if (entry.dtype_attribute.empty()) return std::nullopt;
  if (const std::optional<DType> exotic = exotic_dtype(node)) {
    const bool moved =
        *exotic == DType::String && moves_strings(node.op) && entry.dtypes.contains(DType::Int64);
    return moved ? std::nullopt : exotic;
  }
  const DType own =
      attr_or(node.attrs, dtype_attribute_of(entry), DType::Invalid).value_or(DType::Invalid);
  if (own == DType::Invalid || entry.dtypes.contains(own)) return std::nullopt;
  return own;
}

/// Whether an attribute is false, zero or empty, as an op's options are unless they are asked for.
inline bool is_blank(const AttrValue& value) {
  if (value.is_list()) return value.items().empty();
  const AttrValue::Item& item = value.items()[0];
  if (const auto* text = std::get_if<std::string>(&item)) return text->empty();
  if (const auto* integer = std::get_if<std::int64_t>(&item)) return *integer == 0;
  if (const auto* real = std::get_if<double>(&item)) return *real == 0;
  const auto* flag = std::get_if<bool>(&item);
  return flag != nullptr && !*flag;
}

/// An attribute that asks for something that the op knows nothing of; empty if there is none.
inline std::string_view unknown_option(const Node& node, const OpEntry& entry) {
  for (const auto& [name, value] : node.attrs) {
    if (name.starts_with('_') || is_blank(value)) continue;
    // The inputs themselves tell their dtypes.
    if (std::holds_alternative<DType>(value.items()[0])) continue;
    if (std::ranges::count(entry.attributes, name) == 0) return name;
  }
  return {};
}

inline bool only_reads_resource(std::string_view op) {
  return op == "ReadVariableOp" || op == "ResourceGather" || op == "VariableShape" ||
         op == "VarIsInitializedOp" || op == "QueueSizeV2" || op == "QueueIsClosedV2";
}

inline bool makes_handle(std::string_view op) { return op == "VarHandleOp" || op == "FIFOQueueV2"; }

/// An op without inputs may be a source of anything, such as random numbers.
inline Effects effects_of(const OpInfo& op, bool has_outputs, bool has_inputs, bool uses_resource) {
  if (uses_resource && only_reads_resource(op.name)) return Effects::ReadsState;
  if (uses_resource || !has_outputs || op.name == "Recv") return Effects::ChangesState;
  if (op.outside_state || (!has_inputs && op.name != "Fill" && op.name != "Range")) {
    return Effects::ReadsState;
  }
  return Effects::None;
}

inline Effects effects_of(const OpEntry& entry) {
  const auto is_resource = [](const KindRule& kind) { return kind.fixed == DType::Resource; };
  const OpInfo& op = *entry.devices[0][0];
  if (makes_handle(op.name)) return Effects::MakesResource;
  return effects_of(op, !entry.output_kinds.empty(), !entry.arguments.empty(),
                    std::ranges::any_of(entry.kinds, is_resource) ||
                        std::ranges::any_of(entry.output_kinds, is_resource));
}

/// Checks the number of inputs now, and their dtypes on every run.
inline Result<NodeKernel> bind_graph_op(const GraphOp& op, const Node& node,
                                        Environment& environment) {
  const std::vector<Argument> arguments = parse_arguments(op.arguments);
  const auto is_single = [](const Argument& each) { return each.length.empty(); };
  const auto singles = static_cast<std::size_t>(std::ranges::count_if(arguments, is_single));
  const bool has_list = singles < arguments.size();
  if (has_list ? node.inputs.size() < singles : node.inputs.size() != singles) {
    return invalid_argument("it takes {}{} inputs, got {}", has_list ? "at least " : "", singles,
                            node.inputs.size());
  }
  std::vector<DType> wanted;
  for (std::size_t i = 0; i < arguments.size() && is_single(arguments[i]); ++i) {
    wanted.push_back(i < op.ref_inputs ? DType::Invalid : dtype_named(arguments[i].type));
  }
  return NodeKernel(
      [&op, wanted, kernel = TFE_TRY(op.bind({node, environment}))](NodeCall& call) -> Status {
        for (std::size_t i = 0; i < wanted.size(); ++i) {
          if (wanted[i] != DType::Invalid && call.inputs[i].dtype() != wanted[i]) [[unlikely]] {
            return invalid_argument("input {} must be {}, got {}",
                                    parse_arguments(op.arguments)[i].name, wanted[i],
                                    call.inputs[i].dtype());
          }
        }
        return kernel(call);
      });
}

inline bool asks_for_shape(std::string_view op) {
  return op == "Shape" || op == "ShapeN" || op == "Size" || op == "Rank";
}

inline Result<AnyTensor> report_shape(const NodeCall& call, std::string_view op, DType dtype,
                                      const Shape& shape) {
  const bool lists = op.starts_with("Shape");
  const std::int64_t one = op == "Size" ? shape.num_elements() : shape.rank();
  const Ints numbers = lists ? shape.sizes() : Ints{one};
  AnyTensor result = TFE_TRY(call.allocate(dtype, lists ? Shape{numbers.size()} : Shape{}));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (dtype == DType::Int64) {
      View<std::int64_t>(result).data()[i] = numbers[i];
    } else if (dtype == DType::Int32 && fits_in<std::int32_t>(numbers[i])) {
      View<std::int32_t>(result).data()[i] = static_cast<std::int32_t>(numbers[i]);
    } else {
      return invalid_argument("{} can't hold the size {}", dtype, numbers[i]);
    }
  }
  return result;
}

/// Shape, ShapeN, Size or Rank, of strings and the like.
inline Result<NodeKernel> bind_shape_query(const Node& node) {
  const DType dtype = TFE_TRY(attr_or(node.attrs, "out_type", DType::Int32));
  return NodeKernel([op = node.op, dtype](NodeCall& call) -> Status {
    for (const AnyTensor& input : call.inputs) {
      const Shape shape = input.dtype() == DType::Resource ? Shape{} : input.shape();
      call.outputs.push_back(TFE_TRY(report_shape(call, op, dtype, shape)));
    }
    return {};
  });
}

/// The graph op that serves `node`; null if the ordinary one does, or none.
inline const GraphOp* graph_op_for(const Node& node, const OpTable& ops) {
  const GraphOp* const op = OpLookup::graph_op(ops, node.op);
  if (op == nullptr) return nullptr;
  const auto entry = OpLookup::entry(ops, node.op);
  return !entry || exotic_dtype(node) || refused_dtype(node, *entry) ? op : nullptr;
}

inline Failure unsupported(std::string what) {
  return Failure(Error(Code::Unimplemented, std::move(what)));
}

/// Fills in `planned`'s kind, effects, and op or kernel. What the table lacks is `Unimplemented`.
inline Status bind_node(const Node& node, Environment& environment, PlanNode& planned) {
  planned.kind = NodeKind::Kernel;
  // A composite's parts would all run on the GPU.
  const bool stays_on_host = environment.placer && node.op == "ShapeN";
  if (asks_for_shape(node.op) && (stays_on_host || exotic_dtype(node))) {
    planned.kernel = TFE_TRY(bind_shape_query(node));
    return {};
  }
  const bool is_queue_op = node.op.starts_with("Queue") || node.op.starts_with("FIFOQueue");
  if (const std::optional<DType> exotic = exotic_dtype(node); exotic && is_queue_op) {
    planned.effects = Effects::ChangesState;
    return unsupported(fmt::format("dtype {} in op {}", *exotic, shortened(node.op)));
  }
  if (const GraphOp* op = graph_op_for(node, environment.ops)) {
    planned.graph_op = op;
    planned.effects = op->effects;
    for (const Argument& used : parse_arguments(op->uses)) {
      if (!OpLookup::entry(environment.ops, used.name)) return unsupported("op " + used.name);
    }
    planned.kernel = TFE_TRY(bind_graph_op(*op, node, environment));
    return {};
  }
  const auto entry = OpLookup::entry(environment.ops, node.op);
  if (!entry) return unsupported("op " + shortened(node.op));
  planned.effects = effects_of(*entry);
  if (const std::optional<DType> refused = refused_dtype(node, *entry)) {
    return unsupported(fmt::format("dtype {} in op {}", *refused, node.op));
  }
  if (const std::string_view option = unknown_option(node, *entry); !option.empty()) {
    return unsupported(fmt::format("attribute {} in op {}", shortened(option), node.op));
  }
  planned.op = TFE_TRY(BoundOp::bind(environment, node.op, node.attrs, node.inputs.size()));
  planned.kind = NodeKind::Op;
  return {};
}

inline Result<AnyTensor> run_source(const Node& node, Environment& environment) {
  PlanNode source;
  TFE_TRY(bind_node(node, environment, source));
  // A handle is no part of a trace, and can't wait for an executor.
  const WithinOp at_once;
  const InterceptorsFrom nobody(nullptr);
  Tensors outputs;
  const CallSite site;
  NodeCall call = {{}, outputs, environment, site};
  AttrsMemo memo;
  TFE_TRY(source.op ? source.op->run({}, outputs, site, memo) : source.kernel(call));
  return outputs[0];
}

/// The handle of a node that `MakesResource`.
inline Result<AnyTensor> handle_of_source(const Node& node, std::string_view function,
                                          Environment& environment) {
  std::string name = TFE_TRY(attr_or(node.attrs, "shared_name", std::string()));
  const std::string container = TFE_TRY(attr_or(node.attrs, "container", std::string()));
  const bool is_named = !ResourceTable::is_private(name);
  const bool is_ordinary = makes_handle(node.op);
  if (is_named && is_ordinary && environment.shares_names) return run_source(node, environment);
  if (!is_named) {
    const bool by_node = TFE_TRY(attr_or(node.attrs, "use_node_name_sharing", false));
    name = by_node || function.empty() ? node.name : fmt::format("{}/{}", function, node.name);
  }
  return environment.resources.find_or_make(NodeResources::key_of(node.op, container, name), [&] {
    Node anonymous = node;
    if (is_ordinary) anonymous.attrs.erase("shared_name");
    Result<AnyTensor> handle = run_source(anonymous, environment);
    if (handle && is_ordinary)
      (*slot_behind(*handle))->path = fmt::format("\"{}\"", shortened(name));
    return handle;
  });
}

}  // namespace tfe::detail::lower
