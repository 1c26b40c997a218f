#pragma once

#include <chrono>
#include <optional>
#include <stop_token>

namespace tfe {

/// For one run of a session or a model. The thread's `StopScope`s apply as well.
struct RunOptions {
  /// Ends the run with `Cancelled`, inside loops and waits too.
  std::stop_token stop_token{};
  /// Ends it with `DeadlineExceeded`. The run then starts a thread to keep the time. One that
  /// finishes late fails too, unless it changes state, since its outputs would then be lost.
  std::optional<std::chrono::duration<double>> timeout{};
};

}  // namespace tfe
