#pragma once

#include <chrono>

namespace tfe::detail {

using SteadyTime = std::chrono::steady_clock::time_point;

/// A timeout in any unit. It is floating-point so that `hours::max()` converts without overflow.
using TimeoutSeconds = std::chrono::duration<double>;

/// The time `timeout` from now; the end of time if that is over a century away.
inline SteadyTime steady_time_after(TimeoutSeconds timeout) {
  if (timeout > std::chrono::years(100)) return SteadyTime::max();
  const SteadyTime now = std::chrono::steady_clock::now();
  return timeout.count() > 0 ? now + std::chrono::ceil<SteadyTime::duration>(timeout) : now;
}

}  // namespace tfe::detail
