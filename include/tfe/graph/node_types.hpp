#pragma once

// What an op table and a node's attributes say of its inputs and outputs, before anything runs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/program.hpp"

namespace tfe::detail {

/// The shape that a feed for `node` must have, which is any unless it is a placeholder.
inline Shape placeholder_shape(const Graph& graph, const Node& node) {
  if (!node.op.starts_with("Placeholder")) return Shape::unknown_rank();
  const Result<Shape> shape = attr_or(node.attrs, "shape", Shape::unknown_rank());
  // Until this version, a placeholder's empty shape stood for any.
  constexpr std::int32_t first_with_scalar_placeholders = 22;
  const bool is_legacy = node.op == "Placeholder" && shape && shape->rank() == 0 &&
                         graph.producer < first_with_scalar_placeholders;
  return shape && !is_legacy ? *shape : Shape::unknown_rank();
}

/// A node's inputs or its outputs, with lists laid out flat.
class DeclaredTensors {
 public:
  /// Nothing is known without `arguments`.
  DeclaredTensors(const Node& node, std::optional<std::vector<Argument>> arguments)
      : node_(&node), arguments_(std::move(arguments)) {}

  [[nodiscard]] std::optional<std::int64_t> count() const {
    if (!arguments_) return std::nullopt;
    std::int64_t total = 0;
    for (const Argument& argument : *arguments_) {
      const std::optional<std::int64_t> length = length_of(argument);
      if (!length) return std::nullopt;
      total += *length;
    }
    return total;
  }

  struct Type {
    /// `Invalid` if it isn't known.
    DType dtype = DType::Invalid;
    /// The attribute that all tensors of this type share, whether or not the node has it.
    std::string_view attribute{};
  };

  [[nodiscard]] Type type_of(std::int64_t index) const {
    if (!arguments_ || index < 0) return {};
    for (const Argument& argument : *arguments_) {
      const std::optional<std::int64_t> length = length_of(argument);
      if (!length) break;
      if (index < *length) return type_within(argument, static_cast<std::size_t>(index));
      index -= *length;
    }
    return {};
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> length_of(const Argument& argument) const {
    if (argument.length.empty()) return 1;
    const auto found = node_->attrs.find(argument.length);
    if (found == node_->attrs.end()) return std::nullopt;
    if (found->second.is_list()) return std::ssize(found->second.items());
    std::int32_t length = 0;
    if (!read_attribute(found->second, length) || length < 0) return std::nullopt;
    return length;
  }

  [[nodiscard]] Type type_within(const Argument& argument, std::size_t index) const {
    if (const DType fixed = dtype_named(argument.type); fixed != DType::Invalid) return {fixed};
    const bool mixes = argument.length == argument.type;
    Type type = {DType::Invalid, mixes ? std::string_view() : argument.type};
    const auto found = node_->attrs.find(argument.type);
    if (found == node_->attrs.end()) return type;
    const std::vector<AttrValue::Item>& items = found->second.items();
    const std::size_t position = found->second.is_list() ? index : 0;
    if (position < items.size()) read_item(items[position], type.dtype);
    return type;
  }

  const Node* node_;
  std::optional<std::vector<Argument>> arguments_;
};

class NodeTypes {
 public:
  NodeTypes(const OpTable& table, const Library& library) : table_(&table), library_(&library) {}

  [[nodiscard]] bool is_known(std::string_view op) const {
    return is_structural_op(op) || library_->contains(op) || table_->contains(op) ||
           OpLookup::graph_op(*table_, op) != nullptr;
  }

  [[nodiscard]] DeclaredTensors inputs(const Node& node) const {
    if (const auto found = library_->find(node.op); found != library_->end()) {
      return {node, of_ports(found->second->parameters)};
    }
    if (const auto spelling = spelling_of(node.op)) {
      return {node, parse_arguments(spelling->arguments)};
    }
    if (const auto entry = OpLookup::entry(*table_, node.op)) return {node, entry->arguments};
    return {node, std::nullopt};
  }

  [[nodiscard]] DeclaredTensors outputs(const Node& node) const {
    if (const auto found = library_->find(node.op); found != library_->end()) {
      return {node, of_ports(found->second->results)};
    }
    if (const auto spelling = spelling_of(node.op)) {
      return {node, parse_arguments(spelling->results)};
    }
    if (const auto entry = OpLookup::entry(*table_, node.op)) return {node, results(node, *entry)};
    return {node, std::nullopt};
  }

 private:
  struct Spelling {
    /// Names, each between spaces.
    std::string_view ops;
    std::string_view arguments;
    std::string_view results;
  };

  /// For the executor's own ops, and graph ops.
  [[nodiscard]] std::optional<Spelling> spelling_of(const std::string& op) const {
    constexpr std::array<Spelling, 13> structural = {{
        {" Const HostConst Placeholder PlaceholderV2 ", "", "output:dtype"},
        {" PlaceholderWithDefault ", "input:dtype", "output:dtype"},
        {" NoOp ControlTrigger ", "", ""},
        {" Identity RefIdentity Snapshot Enter RefEnter Exit RefExit NextIteration "
         "RefNextIteration ",
         "input:T", "output:T"},
        {" IdentityN While StatelessWhile ", "input:T*T", "output:T*T"},
        {" PartitionedCall StatefulPartitionedCall ", "args:Tin*Tin", "output:Tout*Tout"},
        {" BatchFunction ", "in_tensors:Tin*Tin captured_tensors:Tcaptured*Tcaptured",
         "out_tensors:Tout*Tout"},
        {" If StatelessIf ", "cond:Tcond input:Tin*Tin", "output:Tout*Tout"},
        {" Case StatelessCase ", "branch_index:int32 input:Tin*Tin", "output:Tout*Tout"},
        {" Switch RefSwitch ", "data:T pred:bool", "output_false:T output_true:T"},
        {" _SwitchN ", "data:T output_index:int32", "outputs:num_outs*T"},
        {" Merge RefMerge ", "inputs:N*T", "output:T value_index:int32"},
        {" LoopCond ", "input:bool", "output:bool"},
    }};
    const std::string word = " " + op + " ";
    for (const Spelling& spelling : structural) {
      if (spelling.ops.find(word) != std::string_view::npos) return spelling;
    }
    const GraphOp* const graph_op = OpLookup::graph_op(*table_, op);
    if (graph_op == nullptr) return std::nullopt;
    return Spelling{{}, graph_op->arguments, graph_op->results};
  }

  static std::vector<Argument> of_ports(const std::vector<Port>& ports) {
    std::vector<Argument> arguments;
    arguments.reserve(ports.size());
    for (const Port& port : ports) arguments.push_back({{}, std::string(name_of(port.dtype)), {}});
    return arguments;
  }

  /// The first of `names` that the node has, or else the last.
  static std::string some_attribute(const Node& node, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (node.attrs.contains(name)) return name;
    }
    return *std::prev(names.end());
  }

  static std::vector<Argument> results(const Node& node, const OpEntry& entry) {
    std::vector<Argument> all;
    all.reserve(entry.output_kinds.size());
    for (const KindRule& kind : entry.output_kinds) {
      Argument& result = all.emplace_back();
      if (kind.is_list) {
        result.length =
            some_attribute(node, {"num_split", "num", "num_partitions", "component_types", "N"});
      }
      if (kind.fixed != DType::Invalid) {
        result.type = name_of(kind.fixed);
      } else if (kind.is_data) {
        result.type = std::string(dtype_attribute_of(entry));
      } else if (entry.output_kinds.size() == 1) {
        result.type =
            some_attribute(node, {"DstT", "Tout", "output_type", "component_types", "out_type"});
      }
    }
    return all;
  }

  const OpTable* table_;
  const Library* library_;
};

}  // namespace tfe::detail
