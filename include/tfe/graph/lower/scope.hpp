#pragma once

// The nodes of one graph or function, and the order in which the needed ones can run.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tfe/graph/plan.hpp"

namespace tfe::detail::lower {

/// A name from a file, cut to a length that suits a message.
inline std::string shortened(std::string_view name) {
  constexpr std::size_t most = 200;
  return name.size() <= most ? std::string(name) : std::string(name.substr(0, most)) + "...";
}

inline bool is_merge(std::string_view op) { return op == "Merge" || op == "RefMerge"; }
inline bool is_next_iteration(std::string_view op) {
  return op == "NextIteration" || op == "RefNextIteration";
}

class Scope {
 public:
  /// `function` is empty for a graph's own nodes.
  Scope(const std::vector<Node>& nodes, std::string_view function)
      : nodes_(&nodes), function_(function), marks_(nodes.size()), placed_(nodes.size()) {}

  Status index_names() {
    positions_.reserve(nodes_->size());
    for (const Node& each : *nodes_) {
      if (!positions_.emplace(each.name, positions_.size()).second) {
        return invalid_argument("two nodes are named {}", describe(each.name));
      }
    }
    return {};
  }

  /// Makes a parameter or a fed tensor stand for `value`. The name must outlive the scope.
  Status supply(std::string_view name, int index, Value value) {
    if (supplied_.emplace(std::pair(name, index), value).second) return {};
    return invalid_argument("{} is given twice", describe(name));
  }

  [[nodiscard]] const Value* supplied(const Edge& edge) const {
    if (!edge.port.empty()) return nullptr;
    const auto found = supplied_.find({edge.node, edge.index});
    return found != supplied_.end() ? &found->second : nullptr;
  }

  [[nodiscard]] Result<std::size_t> find(std::string_view name) const {
    if (const auto found = positions_.find(name); found != positions_.end()) return found->second;
    return invalid_argument("there is no node {}", describe(name));
  }

  /// The node that a control edge waits for; none if a feed or a parameter has taken its place.
  [[nodiscard]] Result<std::optional<std::size_t>> find_control(const std::string& name) const {
    const auto found = positions_.find(name);
    if (supplied_.contains({name, 0}) &&
        (found == positions_.end() || node(found->second).op.starts_with("Placeholder"))) {
      return std::nullopt;
    }
    return TFE_TRY(find(name));
  }

  /// Adds `root` to `order()`, after all that it needs.
  Status require(std::size_t root) {
    std::vector<std::size_t> roots = {root};
    while (!roots.empty()) {
      const std::size_t next = roots.back();
      roots.pop_back();
      TFE_TRY(walk(next, roots));
    }
    return {};
  }

  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
  [[nodiscard]] const Node& node(std::size_t position) const { return (*nodes_)[position]; }
  [[nodiscard]] std::size_t size() const { return nodes_->size(); }
  [[nodiscard]] std::string_view function() const { return function_; }

  /// The plan's node for one of these, once it has been lowered.
  [[nodiscard]] std::uint32_t& placed(std::size_t position) { return placed_[position]; }

  [[nodiscard]] std::string describe(std::string_view name) const {
    if (function_.empty()) return fmt::format("\"{}\"", shortened(name));
    return fmt::format("\"{}\" of function {}", shortened(name), shortened(function_));
  }

 private:
  enum class Mark : std::uint8_t { New, Open, Done };

  struct Visit {
    std::size_t position;
    std::size_t edges_seen = 0;
  };

  /// The node behind an input or, past those, a control edge.
  [[nodiscard]] Result<std::optional<std::size_t>> predecessor(const Node& user,
                                                               std::size_t edge) const {
    if (edge >= user.inputs.size()) return find_control(user.controls[edge - user.inputs.size()]);
    if (supplied(user.inputs[edge]) != nullptr) return std::nullopt;
    return TFE_TRY(find(user.inputs[edge].node));
  }

  // It keeps its own stack, since a chain of nodes may be as long as the file.
  Status walk(std::size_t root, std::vector<std::size_t>& later) {
    if (marks_[root] != Mark::New) return {};
    marks_[root] = Mark::Open;
    std::vector<Visit> path = {{root}};
    while (!path.empty()) {
      const std::size_t position = path.back().position;
      const Node& user = node(position);
      const std::size_t edge = path.back().edges_seen++;
      if (edge == user.inputs.size() + user.controls.size()) {
        marks_[position] = Mark::Done;
        order_.push_back(position);
        path.pop_back();
        continue;
      }
      const Result<std::optional<std::size_t>> found = predecessor(user, edge);
      if (!found) {
        return invalid_argument("{}, which node {} needs", found.error().message(),
                                describe(user.name));
      }
      if (!*found || marks_[**found] == Mark::Done) continue;
      if (edge < user.inputs.size() && is_merge(user.op) && is_next_iteration(node(**found).op)) {
        later.push_back(**found);
      } else if (marks_[**found] == Mark::Open) {
        return invalid_argument("node {} is part of a cycle that is no loop", describe(user.name));
      } else {
        marks_[**found] = Mark::Open;
        path.push_back({**found});
      }
    }
    return {};
  }

  const std::vector<Node>* nodes_;
  std::string_view function_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::map<std::pair<std::string_view, int>, Value> supplied_;
  std::vector<Mark> marks_;
  std::vector<std::size_t> order_;
  std::vector<std::uint32_t> placed_;
};

}  // namespace tfe::detail::lower
