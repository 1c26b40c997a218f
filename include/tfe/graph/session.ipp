#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/graph_import.hpp"
#include "tfe/graph/limited_run.hpp"
#include "tfe/graph/model_files.hpp"
#include "tfe/graph/program_call.hpp"
#include "tfe/graph/session.hpp"
#include "tfe/graph/session_program.hpp"

namespace tfe {
namespace detail {

class SessionState {
 public:
  SessionState(std::shared_ptr<Environment> environment, const SessionOptions& options)
      : environment_(std::move(environment)),
        timeout_(options.timeout),
        programs_(options.cached_programs) {}

  [[nodiscard]] GraphDef graph() const {
    const std::lock_guard lock(graph_mutex_);
    return graph_;
  }

  Result<ImportResult> add(const GraphDef& added, const ImportOptions& options, ImportMode mode) {
    if (closed_.stop_requested()) return closed();
    const std::lock_guard one_at_a_time(import_mutex_);
    const GraphDef older = graph();
    auto [joined, result] = TFE_TRY(
        GraphImport(graph_of(older), graph_of(added), environment_->ops, options, mode).run());
    const GraphDef grown(std::move(joined));
    const std::lock_guard lock(graph_mutex_);
    graph_ = grown;
    return std::move(result);
  }

  Result<std::vector<AnyTensor>> run(const NamedTensors& feeds,
                                     const std::vector<std::string>& fetches,
                                     const std::vector<std::string>& targets, RunOptions options,
                                     Location caller) {
    if (closed_.stop_requested()) return closed();
    if (fetches.empty() && targets.empty()) {
      return invalid_argument("a run needs at least one fetch or target");
    }
    const SessionProgramCache::Entry compiled = TFE_TRY(program_for(feeds, fetches, targets));
    Tensors inputs;
    for (const auto& [name, tensor] : feeds) {
      TFE_TRY(check_feed(compiled->feeds[inputs.size()], *tensor));
      inputs.push_back(*tensor);
    }
    if (!options.timeout) options.timeout = timeout_;
    const std::span fed(inputs.data(), inputs.size());
    if (GraphTraceHook* trace = GraphTraceHook::current()) {
      const auto again = [compiled, open = closed_, timeout = options.timeout](
                             auto given, auto& made, const CallSite& site) {
        const StopScope scope(site.token());
        return run_while_open(*compiled, open, given, made, {.timeout = timeout}, site.location);
      };
      return trace->add_call({again, compiled->fetches, environment_}, fed, caller);
    }
    std::vector<AnyTensor> outputs;
    TFE_TRY(run_while_open(*compiled, closed_, fed, outputs, options, caller));
    return outputs;
  }

  void close() { closer_.request_stop(); }

 private:
  static Failure closed() { return fail(Code::Cancelled, "the session was closed"); }

  static Status run_while_open(const SessionProgram& compiled, const std::stop_token& closing,
                               std::span<AnyTensor> inputs, std::vector<AnyTensor>& outputs,
                               const RunOptions& options, Location caller) {
    Status status = run_limited(*compiled.program, inputs, outputs,
                                {.location = caller, .stop_token = &closing}, options);
    if (code_of(status) == Code::Cancelled && closing.stop_requested()) return closed();
    return status;
  }

  static Status check_feed(const Port& wanted, const AnyTensor& given) {
    if ((wanted.dtype == given.dtype() || wanted.dtype == DType::Invalid) &&
        may_equal(wanted.shape, given.shape())) {
      return {};
    }
    return invalid_argument("feed {} must be {} {}, got {} {}", in_quotes(wanted.name),
                            wanted.dtype, wanted.shape, given.dtype(), given.shape());
  }

  Result<SessionProgramCache::Entry> program_for(const NamedTensors& feeds,
                                                 const std::vector<std::string>& fetches,
                                                 const std::vector<std::string>& targets) {
    std::string key = SessionProgramCache::key_of(feeds, fetches, targets);
    if (SessionProgramCache::Entry found = programs_.find(key)) return found;
    const GraphDef now = graph();
    auto compiled = std::make_shared<const SessionProgram>(
        TFE_TRY(SessionCompiler(graph_of(now), environment_).compile(feeds, fetches, targets)));
    programs_.keep(std::move(key), compiled);
    return compiled;
  }

  std::shared_ptr<Environment> environment_;
  std::optional<std::chrono::duration<double>> timeout_;
  SessionProgramCache programs_;
  std::stop_source closer_;
  std::stop_token closed_ = closer_.get_token();
  std::mutex import_mutex_;
  mutable std::mutex graph_mutex_;
  GraphDef graph_{Graph{}};
};

}  // namespace detail

TFE_DETAIL_LINKED Result<Session> Session::create(const OpTable& table,
                                                  const SessionOptions& options, Location caller) {
  const auto environment = std::make_shared<detail::Environment>();
  TFE_TRY(detail::load_on(*environment, options.device));
  environment->ops = table;
  environment->passes = options.passes;
  environment->shares_names = true;
  if (!options.folder.empty()) {
    const detail::FileCall call = {"Session::create", options.folder, caller};
    environment->files = TFE_TRY(call(detail::files_under(options.folder, options.follow_links)));
  }
  return Session(std::make_shared<detail::SessionState>(environment, options));
}

TFE_DETAIL_LINKED Result<Session> Session::load(const Result<GraphDef>& graph, const OpTable& table,
                                                const SessionOptions& options, Location caller) {
  const GraphDef whole = TFE_TRY(graph);
  Session session = TFE_TRY(create(table, options, caller));
  TFE_TRY(detail::attributed(session.state_->add(whole, {}, detail::ImportMode::Load),
                             "Session::load", caller));
  return session;
}

TFE_DETAIL_LINKED Result<ImportResult> Session::import_graph(const Result<GraphDef>& graph,
                                                             const ImportOptions& options,
                                                             Location caller) const {
  return detail::attributed(state_->add(TFE_TRY(graph), options, detail::ImportMode::Import),
                            "Session::import_graph", caller);
}

TFE_DETAIL_LINKED Status Session::extend(const Result<GraphDef>& graph, Location caller) const {
  TFE_TRY(detail::attributed(state_->add(TFE_TRY(graph), {}, detail::ImportMode::Extend),
                             "Session::extend", caller));
  return {};
}

TFE_DETAIL_LINKED Result<std::vector<AnyTensor>> Session::run(
    const NamedTensors& feeds, const std::vector<std::string>& fetches,
    const std::vector<std::string>& targets, const RunOptions& options, Location caller) const {
  for (const auto& [name, tensor] : feeds) {
    if (!tensor) return Failure(tensor.error());
  }
  Result<std::vector<AnyTensor>> outputs = state_->run(feeds, fetches, targets, options, caller);
  if (!outputs) return detail::failed_run(outputs.error(), "Session::run", caller);
  return outputs;
}

TFE_DETAIL_LINKED GraphDef Session::graph() const { return state_->graph(); }

TFE_DETAIL_LINKED void Session::close() const { state_->close(); }

}  // namespace tfe
