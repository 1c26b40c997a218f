#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/graph_def.hpp"
#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/options.hpp"
#include "tfe/graph/placer.hpp"
#include "tfe/graph/run_options.hpp"
#include "tfe/io/named_tensors.hpp"

namespace tfe {
namespace detail {
class SessionState;
}  // namespace detail

/// The options of `Session::create` and `Session::load`.
struct SessionOptions {
  /// A CPU or a GPU, which holds the variables and gets the outputs. What a GPU has no kernel for
  /// runs on the CPU.
  GraphDevice device = default_device();
  GraphPasses passes{};  ///< The optimisations that its runs get.
  /// The folder or URL under which the graph may read files. If it is empty, it may read none.
  std::filesystem::path folder{};
  /// Follows symbolic links that lead out of that folder.
  bool follow_links = false;
  /// For each run that has no timeout of its own.
  std::optional<std::chrono::duration<double>> timeout{};
  /// How many combinations of feeds, fetches and targets stay compiled.
  std::size_t cached_programs = 64;
};

/// The options of `Session::import_graph`.
struct ImportOptions {
  /// With "p", node "a" becomes "p/a".
  std::string prefix{};
  /// Turns a name that is taken, "a", into "a_1". With a prefix, it does that to the prefix.
  bool uniquify = false;
  /// From tensors of the new graph to those of the session, which their consumers then read. Both
  /// may be control inputs, such as "^a".
  std::map<std::string, std::string> input_map{};
  /// Nodes of the session that must run before any of the new ones.
  std::vector<std::string> control_dependencies{};
  /// Tensors of the new graph whose names in the session are wanted.
  std::vector<std::string> return_tensors{};
  /// Refuses a `_class` attribute that names an absent node.
  bool validate_colocation = true;
  /// Leaves an op that the table lacks to fail the runs that need it.
  bool allow_unknown_ops = false;
};

/// What `Session::import_graph` gives.
struct ImportResult {
  /// Such as "p/a:0".
  std::vector<std::string> return_tensors{};
  /// The keys of the input map that name no tensor of the new graph.
  std::vector<std::string> unused_input_map_keys{};
};

/// Runs parts of a graph, which may grow. Copies are the same session, and any number of threads
/// may use it at once. A variable or queue with a `shared_name` is the one that eager code knows by
/// that name on the same device.
class Session {
 public:
  // No moves, so that there is no empty state.
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;
  ~Session() = default;

  /// A session without nodes, which runs the ops of `table`.
  TFE_DETAIL_LINKED static Result<Session> create(const OpTable& table,
                                                  const SessionOptions& options = {},
                                                  Location caller = Location::current());

  /// The same with `model_ops()`.
  template <class Families = detail::BuiltinFamilies>
  static Result<Session> create(const SessionOptions& options = {},
                                Location caller = Location::current()) {
    return create(model_ops<Families>(), options, caller);
  }

  /// A session of a finished graph, such as a frozen model. Unlike `import_graph` it checks just
  /// names, inputs and cycles, so a node that no run needs can't be in the way.
  TFE_DETAIL_LINKED static Result<Session> load(const Result<GraphDef>& graph, const OpTable& table,
                                                const SessionOptions& options = {},
                                                Location caller = Location::current());

  /// The same with `model_ops()`.
  template <class Families = detail::BuiltinFamilies>
  static Result<Session> load(const Result<GraphDef>& graph, const SessionOptions& options = {},
                              Location caller = Location::current()) {
    return load(graph, model_ops<Families>(), options, caller);
  }

  /// Adds a graph whose inputs are its own nodes, or mapped. An unknown op is `NotFound`, and any
  /// other fault `InvalidArgument`. A failure changes nothing.
  TFE_DETAIL_LINKED Result<ImportResult> import_graph(const Result<GraphDef>& graph,
                                                      const ImportOptions& options = {},
                                                      Location caller = Location::current()) const;

  /// The same for nodes that keep their names, and may name the session's nodes as inputs.
  /// Either call copies the session's graph, so add many nodes at once rather than one by one.
  TFE_DETAIL_LINKED Status extend(const Result<GraphDef>& graph,
                                  Location caller = Location::current()) const;

  /// Runs what the fetches and targets need, and returns one tensor per fetch. Tensors are named
  /// "node" or "node:1". A feed may replace any tensor, and must suit its dtype and a placeholder's
  /// shape.
  TFE_DETAIL_LINKED Result<std::vector<AnyTensor>> run(const NamedTensors& feeds,
                                                       const std::vector<std::string>& fetches,
                                                       const std::vector<std::string>& targets = {},
                                                       const RunOptions& options = {},
                                                       Location caller = Location::current()) const;

  /// Feeds "arg_tensor_enqueue_ID" and runs "fifo_queue_enqueue_ID". It may block.
  template <detail::AnyTensorLike X>
  Status enqueue_named_tensor(int id, const X& tensor, const RunOptions& options = {},
                              Location caller = Location::current()) const {
    NamedTensors feeds;
    feeds.add(fmt::format("arg_tensor_enqueue_{}", id), tensor, caller);
    TFE_TRY(run(feeds, {}, {fmt::format("fifo_queue_enqueue_{}", id)}, options, caller));
    return {};
  }

  /// Fetches "fifo_queue_dequeue_ID". It may block.
  Result<AnyTensor> dequeue_named_tensor(int id, const RunOptions& options = {},
                                         Location caller = Location::current()) const {
    return TFE_TRY(run({}, {fmt::format("fifo_queue_dequeue_{}", id)}, {}, options, caller))[0];
  }

  /// The graph as it is now.
  [[nodiscard]] TFE_DETAIL_LINKED GraphDef graph() const;

  /// Makes running and later calls `Cancelled`, without waiting for them.
  TFE_DETAIL_LINKED void close() const;

 private:
  explicit Session(std::shared_ptr<detail::SessionState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::SessionState> state_;
};

}  // namespace tfe
