#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/graph.hpp"

namespace tfe {

class GraphDef;

namespace detail {
inline const Graph& graph_of(const GraphDef& graph);
}  // namespace detail

/// A TensorFlow graph that has been read, for a `Session` to run. It is immutable, and copies are
/// cheap.
class GraphDef {
 public:
  /// For tfe's own use.
  explicit GraphDef(detail::Graph graph)
      : graph_(std::make_shared<const detail::Graph>(std::move(graph))) {}
  // No moves, so that there is no empty state.
  GraphDef(const GraphDef&) = default;
  GraphDef& operator=(const GraphDef&) = default;
  ~GraphDef() = default;

  /// From a file or a URL, binary or text. Of another kind of model, the error says what to do.
  TFE_DETAIL_LINKED static Result<GraphDef> load(const std::filesystem::path& path,
                                                 Location caller = Location::current());

  /// The same from a file's content.
  TFE_DETAIL_LINKED static Result<GraphDef> parse(std::string_view bytes,
                                                  Location caller = Location::current());

  /// In the file's order.
  [[nodiscard]] std::vector<std::string> node_names() const {
    std::vector<std::string> names;
    names.reserve(graph_->nodes.size());
    for (const detail::Node& node : graph_->nodes) names.push_back(node.name);
    return names;
  }

 private:
  friend const detail::Graph& detail::graph_of(const GraphDef& graph);

  std::shared_ptr<const detail::Graph> graph_;
};

inline const detail::Graph& detail::graph_of(const GraphDef& graph) { return *graph.graph_; }

}  // namespace tfe
