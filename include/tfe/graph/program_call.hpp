#pragma once

// All that sessions and loaded models know of tracing, so that they don't bring the tracer along.

#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/environment.hpp"
#include "tfe/graph/graph.hpp"
#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe::detail {

/// A run of a session or a signature, which a trace can keep and repeat.
struct ProgramCall {
  /// It may move from the inputs.
  std::function<Status(std::span<AnyTensor> inputs, std::vector<AnyTensor>& outputs,
                       const CallSite& site)>
      run{};
  /// What the graph says of its outputs, which may be untrue.
  std::vector<Port> outputs{};
  std::shared_ptr<const Environment> environment{};
};

/// What `current_trace` points to.
class GraphTraceHook : public TraceHook {
 public:
  virtual Result<std::vector<AnyTensor>> add_call(ProgramCall call,
                                                  std::span<const AnyTensor> inputs,
                                                  Location caller) = 0;

  /// Null unless this thread is tracing.
  static GraphTraceHook* current() { return static_cast<GraphTraceHook*>(current_trace); }

 protected:
  ~GraphTraceHook() = default;
};

/// While it lives, this thread's ops run at once, past any trace or tape.
class Untraced {
 public:
  Untraced() = default;
  Untraced(const Untraced&) = delete;
  Untraced& operator=(const Untraced&) = delete;
  ~Untraced() {
    current_trace = trace_;
    innermost_interceptor = interceptor_;
  }

 private:
  TraceHook* trace_ = std::exchange(current_trace, nullptr);
  Interceptor* interceptor_ = std::exchange(innermost_interceptor, nullptr);
};

}  // namespace tfe::detail
