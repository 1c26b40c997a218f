#pragma once

// The way into the executor, which program.ipp defines.

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/environment.hpp"
#include "tfe/graph/graph.hpp"

namespace tfe::detail {

/// Bounds on a program, which keep a small file from asking for endless work at load time.
struct ProgramLimits {
  /// After inlining.
  static constexpr std::size_t nodes = 1'000'000;
  /// Of calls, branches and loops within each other.
  static constexpr int depth = 64;
};

/// A part of a graph, ready to run. Any number of threads may run it at once.
class Program {
 public:
  virtual ~Program() = default;

  /// Takes the feeds or parameters in order, and may move from them; the caller has checked their
  /// dtypes and shapes. It heeds the thread's stop scopes and interceptors, and `site`'s stop token
  /// and step id. A failure names the node and its op.
  virtual Status run(std::span<AnyTensor> inputs, std::vector<AnyTensor>& outputs,
                     const CallSite& site) const = 0;

  /// Whether a run may change a variable, a queue or the like.
  [[nodiscard]] virtual bool changes_state() const = 0;
};

struct ProgramRequest {
  std::vector<Edge> feeds{};
  std::vector<Edge> fetches{};
  std::vector<std::string> targets{};
};

/// What a program runs, before any pass.
struct ProgramSurvey {
  struct Use {
    std::size_t nodes = 0;
    /// Those that the nodes may need kernels for.
    std::set<DType> dtypes{};
    /// Whether the table's graph op of this name serves it, and not the ordinary one.
    bool as_graph_op = false;
    bool as_ordinary_op = false;
    /// Whether a graph op calls it, perhaps on dtypes that no attribute names.
    bool by_graph_op = false;
  };
  /// By op, with those that graph ops use. Calls, control flow and constants need no table.
  ByName<Use> ops{};
  /// Such as "op Foo" or "dtype qint32 in op Const".
  std::set<std::string> unsupported{};
};

/// A node of a program before any pass, for drawing. Constants are left out.
struct SketchNode {
  std::string name;
  /// Empty for a feed or parameter.
  std::string op;
  /// Positions in the sketch.
  std::vector<std::size_t> inputs{};
  /// The loop or branch whose body it is in.
  std::optional<std::size_t> owner{};
  bool is_supported = true;
};

/// Sets the device of a loaded graph, before anything is compiled.
TFE_DETAIL_LINKED Status load_on(Environment& environment, const GraphDevice& device);

/// Prunes and inlines; the passes wait for the first run. If the program needs ops or dtypes that
/// the table lacks, one `Unimplemented` error lists them all. A needed placeholder that isn't fed
/// is `InvalidArgument`. The program keeps the environment, and needs the graph no longer.
TFE_DETAIL_LINKED Result<std::shared_ptr<const Program>> compile_graph(
    const std::shared_ptr<Environment>& environment, const Graph& graph,
    const ProgramRequest& request);

/// The same for a function, whose callees are in `library`.
TFE_DETAIL_LINKED Result<std::shared_ptr<const Program>> compile_function(
    const std::shared_ptr<Environment>& environment, const Library& library,
    const FunctionBody& function);

/// What `compile_graph` would need. Unsupported ops are part of the answer, and no failure.
TFE_DETAIL_LINKED Result<ProgramSurvey> survey_graph(
    const std::shared_ptr<Environment>& environment, const Graph& graph,
    const ProgramRequest& request);

/// What `compile_graph` would run, with the feeds first.
TFE_DETAIL_LINKED Result<std::vector<SketchNode>> sketch_graph(
    const std::shared_ptr<Environment>& environment, const Graph& graph,
    const ProgramRequest& request);

/// Whether the executor itself runs this op: constants, placeholders, calls and control flow.
TFE_DETAIL_LINKED bool is_structural_op(std::string_view op);

}  // namespace tfe::detail
