#pragma once

namespace bench {

/// How many adds are queued before each wait.
inline constexpr int ops_per_drain = 1000;

/// The last add's result, when each adds one to the result before it or else to one.
constexpr float expected_sum(bool chained) { return chained ? ops_per_drain + 1 : 2; }

}  // namespace bench
