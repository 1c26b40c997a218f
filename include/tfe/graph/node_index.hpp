#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tfe/graph/graph.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe::detail {

/// Finds nodes by name. They must outlive it, and keep their names and places.
class NodesByName {
 public:
  explicit NodesByName(const std::vector<Node>& nodes) {
    nodes_.reserve(nodes.size());
    for (const Node& node : nodes) nodes_.emplace(node.name, &node);
  }

  /// The first of that name, or null.
  [[nodiscard]] const Node* find(std::string_view name) const {
    const auto found = nodes_.find(name);
    return found != nodes_.end() ? found->second : nullptr;
  }

  /// The nodes of these names, and all that they depend on.
  [[nodiscard]] std::unordered_set<const Node*> reached_from(
      const std::vector<std::string>& names) const {
    std::unordered_set<const Node*> reached;
    std::vector<std::string_view> pending(names.begin(), names.end());
    while (!pending.empty()) {
      const Node* const node = find(pending.back());
      pending.pop_back();
      if (node == nullptr || !reached.insert(node).second) continue;
      for (const Edge& input : node->inputs) pending.emplace_back(input.node);
      pending.insert(pending.end(), node->controls.begin(), node->controls.end());
    }
    return reached;
  }

 private:
  std::unordered_map<std::string_view, const Node*> nodes_;
};

/// The first few of `items` with commas between them, or "none".
inline std::string comma_list(const std::vector<std::string>& items) {
  constexpr std::size_t most = 32;
  std::string text = items.empty() ? "none" : "";
  for (std::size_t i = 0; i < items.size() && i < most; ++i) text += (i > 0 ? ", " : "") + items[i];
  return items.size() > most ? fmt::format("{} and {} more", text, items.size() - most) : text;
}

inline std::string quoted_list(std::vector<std::string> names) {
  for (std::string& name : names) name = in_quotes(name);
  return comma_list(names);
}

}  // namespace tfe::detail
