#pragma once

// Computes equal subexpressions once.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/graph/passes/fold.hpp"

namespace tfe::detail {

/// Bytes that are equal for two nodes only if they compute the same.
class NodeKey {
 public:
  /// Nothing for a node that can't be compared.
  static std::optional<std::string> of(const PlanNode& node) {
    if (!node.is_pure()) return std::nullopt;
    NodeKey key;
    key.add(node.kind);
    if (node.kind == NodeKind::Constant && is_small(node.constant)) {
      key.add(node.constant);
    } else if (node.kind == NodeKind::Op) {
      key.add_op(*node.op);
      for (const Value input : node.inputs) key.add(input);
    } else {
      return std::nullopt;
    }
    return std::move(key.bytes_);
  }

 private:
  static bool is_small(const AnyTensor& tensor) {
    return dtypes::all.contains(tensor.dtype()) && is_at_hand(tensor) && tensor.size() <= 16;
  }

  void add_bytes(const void* start, std::size_t size) {
    bytes_.append(reinterpret_cast<const char*>(&size), sizeof(size));
    if (size > 0) bytes_.append(static_cast<const char*>(start), size);
  }

  template <class Plain>
    requires std::is_trivially_copyable_v<Plain>
  void add(const Plain& value) {
    add_bytes(&value, sizeof(value));
  }
  void add(const std::string& text) { add_bytes(text.data(), text.size()); }
  void add(const FunctionName& function) { add(function.name); }
  void add(const Shape& shape) {
    add(shape.rank());
    for (const std::int64_t size : shape) add(size);
  }
  void add(const AnyTensor& tensor) {
    if (tensor.is_null() || !is_small(tensor)) {
      add(data_of(tensor));
      return;
    }
    add(tensor.dtype());
    add(tensor.shape());
    add(device_state_of(tensor));
    add_bytes(data_of(tensor)->data, data_of(tensor)->bytes());
  }

  void add_op(const BoundOp& op) {
    add(&op.some_op());
    add(op.call().device.get());
    if (op.is_traced()) {
      // Equal bytes are enough, though not necessary. An empty struct's byte means nothing.
      const AttrsType* const type = op.some_op().attrs;
      add_bytes(op.call().attrs.get(), type == &attrs_type<NoAttrs> ? 0 : type->size);
      return;
    }
    for (const auto& [name, value] : *op.named_attrs()) {
      if (name.starts_with('_')) continue;
      add(name);
      add(value.items().size());
      for (const AttrValue::Item& item : value.items()) {
        add(item.index());
        std::visit([&](const auto& each) { add(each); }, item);
      }
    }
  }

  std::string bytes_;
};

/// It runs before host inputs are fixed, while they can still be told apart as inputs.
inline void share_subexpressions(Plan& plan) {
  std::unordered_map<std::string, std::uint32_t> first_with;
  std::vector<std::uint32_t> stand_in(plan.nodes.size());
  for (std::uint32_t index = 0; index < stand_in.size(); ++index) stand_in[index] = index;
  for (std::uint32_t index = 0; index < stand_in.size(); ++index) {
    PlanNode& node = plan.nodes[index];
    for (Value& input : node.inputs) input.node = stand_in[input.node];
    std::optional<std::string> key = NodeKey::of(node);
    if (!key) continue;
    stand_in[index] = first_with.try_emplace(std::move(*key), index).first->second;
    const bool required = std::exchange(node.required, false);
    plan.nodes[stand_in[index]].required |= required;
  }
  for (Value& result : plan.results) result.node = stand_in[result.node];
  tidy_plan(plan);
}

}  // namespace tfe::detail
