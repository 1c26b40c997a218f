#pragma once

// The programs of a session: one for each combination of feeds, fetches and targets.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/core/suggest.hpp"
#include "tfe/graph/graph_checks.hpp"
#include "tfe/graph/program.hpp"
#include "tfe/io/named_tensors.hpp"

namespace tfe::detail {

struct SessionProgram {
  /// One per feed, in the order of their names. The dtype may be `Invalid`, for any.
  std::vector<Port> feeds{};
  std::shared_ptr<const Program> program{};
  /// Their shapes are unknown, and so may their dtypes be.
  std::vector<Port> fetches{};
};

/// Turns a run's names into a checked request, and compiles that.
class SessionCompiler {
 public:
  SessionCompiler(const Graph& graph, const std::shared_ptr<Environment>& environment)
      : graph_(&graph),
        environment_(&environment),
        nodes_(graph.nodes),
        types_(environment->ops, graph.functions) {}

  [[nodiscard]] Result<SessionProgram> compile(const NamedTensors& feeds,
                                               const std::vector<std::string>& fetches,
                                               const std::vector<std::string>& targets) const {
    SessionProgram compiled;
    ProgramRequest request;
    std::set<Edge> fed;
    for (const auto& [name, tensor] : feeds) {
      const Edge& edge = request.feeds.emplace_back(edge_named(name));
      if (!fed.insert(edge).second) {
        return invalid_argument("tensor {} is fed twice", in_quotes(edge.to_string()));
      }
      compiled.feeds.push_back(TFE_TRY(expected_feed(name, edge)));
    }
    for (const std::string& name : fetches) {
      const Edge& edge = request.fetches.emplace_back(edge_named(name));
      const DType dtype =
          TFE_TRY(declared_output(*TFE_TRY(node_named(edge.node)), edge.index, types_));
      compiled.fetches.push_back({name, dtype, Shape::unknown_rank()});
    }
    for (const std::string_view name : targets) {
      request.targets.push_back(TFE_TRY(node_named(node_of(name)))->name);
    }
    compiled.program = TFE_TRY(compile_graph(*environment_, *graph_, request));
    return compiled;
  }

 private:
  [[nodiscard]] Result<const Node*> node_named(const std::string& name) const {
    if (const Node* node = nodes_.find(name)) return node;
    constexpr std::size_t longest_compared = 256;
    std::vector<std::string> names;
    for (const Node& node : graph_->nodes) {
      if (node.name.size() <= longest_compared) names.push_back(node.name);
    }
    return fail(Code::NotFound, "the graph has no node named {}{}", in_quotes(name),
                suggestion(name, names));
  }

  [[nodiscard]] Result<Port> expected_feed(const std::string& name, const Edge& edge) const {
    if (const Node* node = nodes_.find(edge.node)) {
      const DType dtype = TFE_TRY(declared_output(*node, edge.index, types_));
      return Port{name, dtype, placeholder_shape(*graph_, *node)};
    }
    std::vector<std::string> placeholders;
    for (const Node& node : graph_->nodes) {
      if (!node.op.starts_with("Placeholder")) continue;
      placeholders.push_back(fmt::format("{} {} {}", in_quotes(node.name),
                                         types_.outputs(node).type_of(0).dtype,
                                         placeholder_shape(*graph_, node)));
    }
    return invalid_argument("the graph has no tensor {} to feed; its placeholders are {}",
                            in_quotes(name), comma_list(placeholders));
  }

  const Graph* graph_;
  const std::shared_ptr<Environment>* environment_;
  NodesByName nodes_;
  NodeTypes types_;
};

/// Keeps those that were used last. A graph only grows, so none goes out of date.
class SessionProgramCache {
 public:
  using Entry = std::shared_ptr<const SessionProgram>;

  explicit SessionProgramCache(std::size_t capacity) : capacity_(capacity) {}

  static std::string key_of(const NamedTensors& feeds, const std::vector<std::string>& fetches,
                            const std::vector<std::string>& targets) {
    std::string key;
    const auto add = [&](char role, const std::string& name) {
      key.append(std::to_string(name.size())).append(1, role).append(name);
    };
    for (const auto& feed : feeds) add('<', feed.first);
    for (const std::string& name : fetches) add('>', name);
    for (const std::string& name : targets) add('^', name);
    return key;
  }

  /// Null if there is none.
  Entry find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = slots_.find(key);
    if (found == slots_.end()) return nullptr;
    found->second.last_use = ++uses_;
    return found->second.program;
  }

  void keep(std::string key, Entry program) {
    Entry evicted;
    const std::lock_guard lock(mutex_);
    slots_.try_emplace(std::move(key), Slot{std::move(program), ++uses_});
    if (slots_.size() <= capacity_) return;
    const auto oldest =
        std::ranges::min_element(slots_, {}, [](const auto& slot) { return slot.second.last_use; });
    evicted = std::move(oldest->second.program);
    slots_.erase(oldest);
  }

 private:
  struct Slot {
    Entry program;
    std::uint64_t last_use;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  ByName<Slot> slots_;
  std::uint64_t uses_ = 0;
};

}  // namespace tfe::detail
