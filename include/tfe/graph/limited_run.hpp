#pragma once

// Runs a program under a caller's `RunOptions`.

#include <chrono>
#include <span>
#include <string_view>
#include <vector>

#include "tfe/graph/program.hpp"
#include "tfe/graph/run_options.hpp"
#include "tfe/runtime/cancellation.hpp"
#include "tfe/runtime/stop_scope.hpp"

namespace tfe::detail {

inline Status run_limited(const Program& program, std::span<AnyTensor> inputs,
                          std::vector<AnyTensor>& outputs, const CallSite& site,
                          const RunOptions& options) {
  if (!options.timeout && !options.stop_token.stop_possible()) [[likely]]
    return program.run(inputs, outputs, site);
  const StopScope caller(options.stop_token);
  if (!options.timeout) return program.run(inputs, outputs, site);
  const auto start = std::chrono::steady_clock::now();
  CancellationManager clock;
  TFE_TRY(clock.cancel_after(*options.timeout));
  const StopScope deadline(clock.token());
  Status status = program.run(inputs, outputs, site);
  const bool was_ended =
      code_of(status) == Code::Cancelled && clock.reason() == Code::DeadlineExceeded;
  // On a busy machine the clock's thread may get no turn before the run is over.
  const bool is_late = status && std::chrono::steady_clock::now() - start > *options.timeout &&
                       !program.changes_state();
  if (!was_ended && !is_late) return status;
  return fail(Code::DeadlineExceeded, "the run outlasted its timeout of {} seconds",
              options.timeout->count());
}

/// Blames `caller` for a run's failure, which keeps the op that it may have come from.
TFE_DETAIL_COLD inline Failure failed_run(const Error& error, std::string_view function,
                                          Location caller) {
  return attribute(error, error.op().empty() ? function : error.op(), caller);
}

}  // namespace tfe::detail
