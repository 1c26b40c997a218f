#pragma once

// The ops that the executor runs by itself, and the names of every op's outputs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/graph_op.hpp"

namespace tfe::detail::lower {

enum class Structure : std::uint8_t {
  Constant,
  Placeholder,
  Forward,
  Call,
  If,
  Case,
  While,
  Switch,
  Merge,
  Enter,
  Exit,
  NextIteration,
};

inline std::optional<Structure> structure_of(std::string_view op) {
  using enum Structure;
  static constexpr std::pair<std::string_view, Structure> known[] = {
      {"Const", Constant},
      {"HostConst", Constant},
      {"Placeholder", Placeholder},
      {"PlaceholderV2", Placeholder},
      {"Identity", Forward},
      {"IdentityN", Forward},
      {"RefIdentity", Forward},
      {"Snapshot", Forward},
      {"PlaceholderWithDefault", Forward},
      {"NoOp", Forward},
      {"ControlTrigger", Forward},
      {"LoopCond", Forward},
      {"PartitionedCall", Call},
      {"StatefulPartitionedCall", Call},
      {"BatchFunction", Call},
      {"If", If},
      {"StatelessIf", If},
      {"Case", Case},
      {"StatelessCase", Case},
      {"While", While},
      {"StatelessWhile", While},
      {"Switch", Switch},
      {"RefSwitch", Switch},
      {"_SwitchN", Switch},
      {"Merge", Merge},
      {"RefMerge", Merge},
      {"Enter", Enter},
      {"RefEnter", Enter},
      {"Exit", Exit},
      {"RefExit", Exit},
      {"NextIteration", NextIteration},
      {"RefNextIteration", NextIteration},
  };
  for (const auto& [name, structure] : known) {
    if (name == op) return structure;
  }
  return std::nullopt;
}

/// Empty where the op has one output or one list of them.
inline std::vector<Argument> results_of(const Node& node, const OpTable& ops,
                                        const Library& library) {
  if (const auto callee = library.find(node.op); callee != library.end()) {
    std::vector<Argument> results;
    for (const Port& port : callee->second->results) results.push_back({port.name, "", ""});
    return results;
  }
  if (node.op == "Switch" || node.op == "RefSwitch") {
    return parse_arguments("output_false:T output_true:T");
  }
  if (node.op == "Merge" || node.op == "RefMerge") {
    return parse_arguments("output:T value_index:int32");
  }
  if (const auto entry = OpLookup::entry(ops, node.op)) return entry->results;
  const GraphOp* const op = OpLookup::graph_op(ops, node.op);
  return parse_arguments(op != nullptr ? op->results : "");
}

/// The length that an attribute gives a list, as a number or by being a list itself.
inline Result<std::uint32_t> length_in(const Node& node, std::string_view attribute) {
  const auto found = node.attrs.find(attribute);
  if (found == node.attrs.end()) return 0;
  if (found->second.is_list()) return static_cast<std::uint32_t>(found->second.items().size());
  return TFE_TRY(required_attr<std::uint16_t>(node.attrs, attribute));
}

inline Result<std::uint32_t> length_of_only_port(const Node& node) {
  for (const std::string_view attribute : {"Tout", "num_split", "num", "num_partitions"}) {
    const auto found = node.attrs.find(attribute);
    if (found != node.attrs.end() && (attribute != "Tout" || found->second.is_list())) {
      return length_in(node, attribute);
    }
  }
  const bool one_per_input =
      node.op == "IdentityN" || node.op == "ShapeN" || structure_of(node.op) == Structure::While;
  return one_per_input ? static_cast<std::uint32_t>(node.inputs.size()) : 1;
}

/// Some outputs that follow each other.
struct OutputRange {
  std::uint32_t first = 0;
  std::uint32_t count = 1;
};

/// The outputs of `producer` that `edge` means.
inline Result<OutputRange> outputs_meant(const Edge& edge, const Node& producer, const OpTable& ops,
                                         const Library& library) {
  const bool whole = edge.index == Edge::whole_port && !edge.port.empty();
  if (edge.index < 0 && !whole) return invalid_argument("output {} is negative", edge.index);
  const auto index = static_cast<std::uint32_t>(edge.index);
  if (edge.port.empty()) return OutputRange{index};
  const std::vector<Argument> results = results_of(producer, ops, library);
  if (results.empty()) {
    if (!whole) return OutputRange{index};
    const std::uint32_t count = TFE_TRY(length_of_only_port(producer));
    return OutputRange{0, count};
  }
  std::uint32_t first = 0;
  for (const Argument& result : results) {
    const std::uint32_t count =
        result.length.empty() ? 1 : TFE_TRY(length_in(producer, result.length));
    if (result.name == edge.port && whole) return OutputRange{first, count};
    if (result.name == edge.port && (index < count || results.size() == 1)) {
      return OutputRange{first + index};
    }
    first += count;
  }
  return invalid_argument("op {} has no output {}:{}", producer.op, edge.port, edge.index);
}

}  // namespace tfe::detail::lower
