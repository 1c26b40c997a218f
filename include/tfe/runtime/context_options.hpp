#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "tfe/core/config.hpp"

namespace tfe {

/// What an op does with an operand that lives on another device of its context.
enum class PlacementPolicy : std::uint8_t {
  Explicit,        ///< Fail; the user calls `copy_to`.
  Warn,            ///< Copy it, and say so on standard error.
  Silent,          ///< Copy it.
  SilentForInt32,  ///< Copy it if it is int32, else fail.
};

struct ContextOptions {
  /// The most threads that a kernel uses, the caller included, up to 1024. Zero takes
  /// `TFE_NUM_THREADS` if that is set, else the cores that affinity and cgroup quota allow.
  int threads = 0;
  /// Logical CPU devices, up to 1024. They share the threads.
  int cpu_devices = 1;
  PlacementPolicy placement = PlacementPolicy::Silent;
  /// Lets a device name that matches nothing fall back to another type or index, never another job.
  bool soft_placement = false;
};

namespace detail {
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local std::optional<PlacementPolicy> thread_policy;
}

/// Overrides every context's placement policy on this thread while it lives.
class PlacementScope {
 public:
  explicit PlacementScope(PlacementPolicy policy)
      : outer_(std::exchange(detail::thread_policy, policy)) {}
  PlacementScope(const PlacementScope&) = delete;
  PlacementScope& operator=(const PlacementScope&) = delete;
  ~PlacementScope() { detail::thread_policy = outer_; }

 private:
  std::optional<PlacementPolicy> outer_;
};

}  // namespace tfe
