#pragma once

// The checks on nodes that join a session's graph.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <variant>
#include <vector>

#include "tfe/graph/node_index.hpp"
#include "tfe/graph/node_types.hpp"

namespace tfe::detail {

/// Only a loop's edge from NextIteration to Merge may lead back. No older node reads an added one.
inline Status check_no_cycle(std::span<const Node> added) {
  std::unordered_map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i < added.size(); ++i) positions.emplace(added[i].name, i);
  std::vector<std::vector<std::size_t>> consumers(added.size());
  std::vector<std::size_t> waiting(added.size());
  std::vector<std::size_t> ready;
  for (std::size_t i = 0; i < added.size(); ++i) {
    const auto depend = [&](const std::string& name) {
      const auto found = positions.find(name);
      if (found == positions.end()) return;
      if (added[i].op.ends_with("Merge") && added[found->second].op.ends_with("NextIteration")) {
        return;
      }
      consumers[found->second].push_back(i);
      ++waiting[i];
    };
    for (const Edge& input : added[i].inputs) depend(input.node);
    for (const std::string& control : added[i].controls) depend(control);
    if (waiting[i] == 0) ready.push_back(i);
  }
  for (std::size_t next = 0; next < ready.size(); ++next) {
    for (const std::size_t consumer : consumers[ready[next]]) {
      if (--waiting[consumer] == 0) ready.push_back(consumer);
    }
  }
  std::vector<std::string> stuck;
  for (std::size_t i = 0; i < added.size(); ++i) {
    if (waiting[i] > 0) stuck.push_back(added[i].name);
  }
  if (stuck.empty()) return {};
  return invalid_argument("the graph has a cycle that is no loop, in or before nodes {}",
                          quoted_list(stuck));
}

inline Status check_ops_known(std::span<const Node> added, const NodeTypes& types) {
  std::vector<std::string> unknown;
  for (const Node& node : added) {
    if (!types.is_known(node.op)) unknown.push_back(node.op);
  }
  if (unknown.empty()) return {};
  std::ranges::sort(unknown);
  unknown.erase(std::ranges::unique(unknown).begin(), unknown.end());
  return fail(Code::NotFound,
              "the op table lacks {}; with allow_unknown_ops, only runs that need one will fail",
              quoted_list(unknown));
}

/// The dtype of an output, which is `Invalid` if it isn't known. It fails if there is none.
inline Result<DType> declared_output(const Node& node, int index, const NodeTypes& types) {
  const DeclaredTensors outputs = types.outputs(node);
  if (const auto count = outputs.count(); count && index >= *count) {
    return invalid_argument("node {} ({}) has {} outputs, and so no output {}",
                            in_quotes(node.name), in_quotes(node.op), *count, index);
  }
  return outputs.type_of(index).dtype;
}

/// For a node whose inputs exist.
inline Status check_input_types(const Node& node, const NodesByName& all, const NodeTypes& types) {
  const DeclaredTensors declared = types.inputs(node);
  if (const auto count = declared.count(); count && *count != std::ssize(node.inputs)) {
    return invalid_argument("its op takes {} inputs, got {}", *count, node.inputs.size());
  }
  // Where an attribute was left out, the inputs that share it must still agree.
  std::unordered_map<std::string_view, DType> implied;
  std::int64_t position = 0;
  for (const Edge& input : node.inputs) {
    const DType given = TFE_TRY(declared_output(*all.find(input.node), input.index, types));
    auto [wanted, attribute] = declared.type_of(position++);
    if (given == DType::Invalid) continue;
    if (wanted == DType::Invalid && !attribute.empty()) {
      wanted = implied.emplace(attribute, given).first->second;
    }
    if (wanted != DType::Invalid && wanted != given) {
      return invalid_argument("input {} must be {}, but {} is {}", position - 1, wanted,
                              in_quotes(input.to_string()), given);
    }
  }
  return {};
}

inline bool is_same_item(const AttrValue::Item& a, const AttrValue::Item& b) {
  const auto same = [&]<class Value>(const Value& x) {
    const auto& y = std::get<Value>(b);
    if constexpr (std::is_same_v<Value, AnyTensor>) {
      if (x.is_null() || y.is_null()) return x.is_null() && y.is_null();
      if (x.dtype() != DType::String) return BoundOp::same_elements(x, y);
      const auto first = strings_of(x);
      const auto second = strings_of(y);
      return first && second && x.shape() == y.shape() && std::ranges::equal(*first, *second);
    } else {
      return x == y;
    }
  };
  return a.index() == b.index() && std::visit(same, a);
}

inline bool is_same_function(const FunctionBody& a, const FunctionBody& b) {
  const auto same_attr = [](const auto& x, const auto& y) {
    return x.first == y.first &&
           std::ranges::equal(x.second.items(), y.second.items(), is_same_item);
  };
  const auto same_node = [&](const Node& x, const Node& y) {
    return x.name == y.name && x.op == y.op && x.inputs == y.inputs && x.controls == y.controls &&
           x.typed == y.typed && std::ranges::equal(x.attrs, y.attrs, same_attr);
  };
  const auto same_port = [](const Port& x, const Port& y) {
    return x.name == y.name && x.dtype == y.dtype;
  };
  return &a == &b || (a.returns == b.returns && a.control_returns == b.control_returns &&
                      std::ranges::equal(a.parameters, b.parameters, same_port) &&
                      std::ranges::equal(a.results, b.results, same_port) &&
                      std::ranges::equal(a.nodes, b.nodes, same_node));
}

}  // namespace tfe::detail
