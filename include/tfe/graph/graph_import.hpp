#pragma once

// Joins a graph to a copy of a session's graph.

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "tfe/graph/graph_checks.hpp"
#include "tfe/graph/session.hpp"

namespace tfe::detail {

enum class ImportMode : std::uint8_t {
  Import,
  Extend,  ///< Inputs may name the older nodes.
  Load,    ///< Ops and dtypes go unchecked.
};

/// It borrows its arguments, and runs once.
class GraphImport {
 public:
  GraphImport(const Graph& older, const Graph& added, const OpTable& table,
              const ImportOptions& options, ImportMode mode)
      : added_(&added),
        options_(&options),
        mode_(mode),
        older_nodes_(older.nodes),
        added_nodes_(added.nodes),
        joined_(older),
        types_(table, joined_.functions) {}
  GraphImport(const GraphImport&) = delete;
  GraphImport& operator=(const GraphImport&) = delete;
  ~GraphImport() = default;

  Result<std::pair<Graph, ImportResult>> run() {
    const std::size_t first = joined_.nodes.size();
    TFE_TRY(join_functions());
    if (mode_ != ImportMode::Load && !options_->allow_unknown_ops) {
      TFE_TRY(check_ops_known(added_->nodes, types_));
    }
    TFE_TRY(choose_names());
    TFE_TRY(read_input_map());
    for (const Node& node : added_->nodes) {
      joined_.nodes.push_back(TFE_TRY(concerning(node.name, translated(node))));
    }
    TFE_TRY(check(std::span(joined_.nodes).subspan(first)));
    for (const std::string& name : options_->return_tensors) TFE_TRY(add_return_tensor(name));
    if (first == 0) joined_.producer = added_->producer;
    return std::pair(std::move(joined_), std::move(result_));
  }

 private:
  static constexpr std::string_view colocation_prefix = "loc:@";

  Status join_functions() {
    for (const auto& [name, body] : added_->functions) {
      if (is_same_function(*joined_.functions.emplace(name, body).first->second, *body)) continue;
      return invalid_argument("the graph already has another function named {}", in_quotes(name));
    }
    return {};
  }

  /// With its slash, or empty.
  [[nodiscard]] std::string choose_prefix() const {
    std::string_view wanted = options_->prefix;
    if (wanted.ends_with('/')) wanted.remove_suffix(1);
    if (wanted.empty()) return {};
    std::set<std::string_view> names;
    for (const Node& node : joined_.nodes) names.insert(node.name);
    const auto is_taken = [&](const std::string& scope) {
      const auto below = names.lower_bound(scope + "/");
      return names.contains(scope) || (below != names.end() && below->starts_with(scope + "/"));
    };
    std::string prefix(wanted);
    for (int n = 1; options_->uniquify && is_taken(prefix); ++n) {
      prefix = fmt::format("{}_{}", wanted, n);
    }
    return prefix + "/";
  }

  Status choose_names() {
    if (options_->prefix.find_first_of(":^ ") != std::string::npos) {
      return invalid_argument("a prefix can't hold a colon, a caret or a space, got {}",
                              in_quotes(options_->prefix));
    }
    const std::string prefix = choose_prefix();
    std::unordered_set<std::string> made_up;
    for (const Node& node : added_->nodes) {
      if (node.name.empty())
        return invalid_argument("a node of op {} has no name", in_quotes(node.op));
      std::string name = prefix + node.name;
      if (older_nodes_.find(name) != nullptr && !options_->uniquify) {
        return invalid_argument("the graph already has a node named {}; use uniquify or a prefix",
                                in_quotes(name));
      }
      const auto is_taken = [&](int attempt) {
        return older_nodes_.find(name) != nullptr ||
               (attempt > 0 &&
                (added_nodes_.find(name) != nullptr || !made_up.insert(name).second));
      };
      for (int n = 0; is_taken(n); ++n) name = fmt::format("{}{}_{}", prefix, node.name, n + 1);
      if (!names_.emplace(node.name, std::move(name)).second) {
        return invalid_argument("two nodes are named {}", in_quotes(node.name));
      }
    }
    return {};
  }

  Status read_input_map() {
    for (const auto& [key, value] : options_->input_map) {
      const bool is_control = key.starts_with('^');
      if (is_control != value.starts_with('^')) {
        return invalid_argument("the input map joins a control input and a tensor: {} and {}",
                                in_quotes(key), in_quotes(value));
      }
      const Edge from = is_control ? Edge{key.substr(1)} : edge_named(key);
      const Edge to = is_control ? Edge{value.substr(1)} : edge_named(value);
      const Node* const target = older_nodes_.find(to.node);
      if (target == nullptr) {
        return invalid_argument("the input map names {}, which the session lacks",
                                in_quotes(value));
      }
      if (is_control) {
        mapped_controls_.emplace(from.node, to.node);
      } else {
        TFE_TRY(declared_output(*target, to.index, types_));
        mapped_tensors_.emplace(from, to);
      }
      if (!is_meaningful_key(from, is_control)) result_.unused_input_map_keys.push_back(key);
    }
    for (const std::string& name : options_->control_dependencies) {
      if (older_nodes_.find(name) != nullptr) continue;
      return invalid_argument("the session has no node {} to depend on", in_quotes(name));
    }
    return {};
  }

  /// Whether the added graph has that tensor or node, or at least reads it.
  [[nodiscard]] bool is_meaningful_key(const Edge& key, bool is_control) const {
    if (const Node* node = added_nodes_.find(key.node)) {
      return is_control || declared_output(*node, key.index, types_).has_value();
    }
    return std::ranges::any_of(added_->nodes, [&](const Node& node) {
      return (is_control ? std::ranges::count(node.controls, key.node)
                         : std::ranges::count(node.inputs, key)) > 0;
    });
  }

  [[nodiscard]] Result<std::string> new_name(const std::string& name) const {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    if (mode_ == ImportMode::Extend && older_nodes_.find(name) != nullptr) return name;
    return invalid_argument("it has an unknown input, {}", in_quotes(name));
  }

  [[nodiscard]] Result<Edge> new_edge(Edge edge) const {
    if (const auto found = mapped_tensors_.find(edge); found != mapped_tensors_.end()) {
      return found->second;
    }
    edge.node = TFE_TRY(new_name(edge.node));
    return edge;
  }

  [[nodiscard]] Result<Node> translated(Node node) const {
    const auto is_added = [&](const std::string& name) {
      return !mapped_controls_.contains(name) && names_.contains(name);
    };
    // A node that follows another added one inherits the dependencies, as one in a loop must.
    bool inherits = std::ranges::any_of(node.controls, is_added);
    node.name = names_.find(node.name)->second;
    for (Edge& input : node.inputs) {
      inherits = inherits || (!mapped_tensors_.contains(input) && names_.contains(input.node));
      input = TFE_TRY(new_edge(input));
    }
    for (std::string& control : node.controls) {
      const auto mapped = mapped_controls_.find(control);
      control = mapped != mapped_controls_.end() ? mapped->second : TFE_TRY(new_name(control));
    }
    const std::vector<std::string>& first = options_->control_dependencies;
    if (!inherits) node.controls.insert(node.controls.end(), first.begin(), first.end());
    TFE_TRY(translate_colocation(node));
    translate_frame(node);
    return node;
  }

  Status translate_colocation(Node& node) const {
    const auto found = node.attrs.find("_class");
    std::vector<std::string> groups;
    if (found == node.attrs.end() || !read_attribute(found->second, groups)) return {};
    for (std::string& group : groups) {
      if (!group.starts_with(colocation_prefix)) continue;
      const std::string other = group.substr(colocation_prefix.size());
      if (const Result<std::string> name = new_name(other)) {
        group = std::string(colocation_prefix) + *name;
      } else if (options_->validate_colocation && mode_ != ImportMode::Load) {
        return invalid_argument(
            "it is to be colocated with {}, which is no node; validate_colocation can be turned "
            "off",
            in_quotes(other));
      }
    }
    found->second = groups;
    return {};
  }

  /// Keeps the loops of two imports apart, since a frame is known by its name.
  void translate_frame(Node& node) const {
    const auto found = node.attrs.find("frame_name");
    std::string frame;
    if (mode_ != ImportMode::Import || older_count_ == 0 || !node.op.ends_with("Enter") ||
        found == node.attrs.end() || !read_attribute(found->second, frame)) {
      return;
    }
    found->second = fmt::format("import_{}/{}", older_count_, frame);
  }

  [[nodiscard]] Status check(std::span<const Node> added) const {
    TFE_TRY(check_no_cycle(added));
    if (mode_ == ImportMode::Load) return {};
    const NodesByName all(joined_.nodes);
    for (const Node& node : added) {
      TFE_TRY(concerning(node.name, check_input_types(node, all, types_)));
    }
    return {};
  }

  Status add_return_tensor(const std::string& name) {
    const Edge edge = edge_named(name);
    if (!mapped_tensors_.contains(edge)) {
      const Node* const node = added_nodes_.find(edge.node);
      if (node == nullptr) {
        return invalid_argument("return tensor {} is not in the graph", in_quotes(name));
      }
      TFE_TRY(declared_output(*node, edge.index, types_));
    }
    result_.return_tensors.push_back(TFE_TRY(new_edge(edge)).to_string());
    return {};
  }

  const Graph* added_;
  const ImportOptions* options_;
  ImportMode mode_;
  NodesByName older_nodes_;
  NodesByName added_nodes_;
  Graph joined_;
  std::size_t older_count_ = joined_.nodes.size();
  NodeTypes types_;
  /// From the added graph's names to the joined one's.
  std::unordered_map<std::string_view, std::string> names_;
  std::map<Edge, Edge> mapped_tensors_;
  ByName<std::string> mapped_controls_;
  ImportResult result_;
};

}  // namespace tfe::detail
