#pragma once

// MPI's own waits have no deadline and can't be interrupted, so tfe polls.

#include <chrono>
#include <thread>

#include "tfe/distributed/mpi/library.hpp"
#include "tfe/runtime/async/deadline.hpp"
#include "tfe/runtime/stop_scope.hpp"

namespace tfe::detail::mpi {

/// Calls `poll` under the library's lock until it gives true or fails.
template <class Poll>
Status wait_until(const Poll& poll, TimeoutSeconds timeout, const StopSignal& stop = {}) {
  // Ranks in step wait briefly, and one that gives up its core makes them all late.
  constexpr std::chrono::microseconds spin_time(200);
  constexpr std::chrono::milliseconds busy_time(20);
  constexpr std::chrono::microseconds nap(100);

  const SteadyTime start = std::chrono::steady_clock::now();
  const SteadyTime deadline = steady_time_after(timeout);
  while (true) {
    // Read first, so that a process that was suspended polls again before it gives up.
    const SteadyTime now = std::chrono::steady_clock::now();
    {
      const auto held = Library::lock();
      TFE_TRY(Library::get().check_callable());
      if (TFE_TRY(poll())) return {};
    }
    if (stop.requested()) return cancelled();
    if (now >= deadline) {
      return fail(Code::DeadlineExceeded, "a rank didn't answer within {} s", timeout.count());
    }
    if (now - start < spin_time) continue;
    if (now - start < busy_time) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(nap);
    }
  }
}

inline Status check_timeout(TimeoutSeconds timeout) {
  if (timeout.count() >= 0) return {};
  return invalid_argument("a timeout must be 0 or more, got {} s", timeout.count());
}

}  // namespace tfe::detail::mpi
