#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "tfe/core/allocator.hpp"
#include "tfe/core/config.hpp"
#include "tfe/runtime/worker_pool.hpp"

namespace tfe {

/// What an op does with an operand that lives on another device of its context.
enum class PlacementPolicy : std::uint8_t {
  Explicit,        ///< Fail; the user calls `copy_to`.
  Warn,            ///< Copy it, and say so on standard error.
  Silent,          ///< Copy it.
  SilentForInt32,  ///< Copy it if it is int32, else fail.
};

/// Settings of a context's GPUs; see `tfe/cuda.hpp`.
struct CudaOptions {
  /// Lets float matrix products and convolutions round their operands to 10 bits of mantissa.
  bool allow_tf32 = false;
  /// Waits for each op, so that it returns its own failure and a profile shows its time. Setting
  /// `TFE_CUDA_SYNCHRONOUS=1` does the same.
  bool synchronous = false;
};

/// The options of a `Context`.
struct ContextOptions {
  /// The most threads that a kernel uses, the caller included, up to 1024. Zero takes
  /// `TFE_NUM_THREADS` if that is set, else the cores that affinity and cgroup quota allow.
  int threads = 0;
  /// Logical CPU devices, up to 1024. They share the threads.
  int cpu_devices = 1;
  PlacementPolicy placement = PlacementPolicy::Silent;  ///< For inputs on another device.
  /// Lets a device name that matches nothing fall back to another type or index, never another job.
  /// It also lets an op that has no kernel for a GPU run on the CPU.
  bool soft_placement = false;
  /// Counts the host memory of tensors and of kernels' work, for `Context::memory_stats`. A limit
  /// or an allocator implies it. A context with none of the three pays nothing for them.
  bool track_memory = false;
  /// The most bytes in use at once. Whatever would need more is `Code::ResourceExhausted`.
  std::optional<std::size_t> memory_limit{};
  /// Where that memory comes from. It is kept for as long as a tensor may need it.
  std::shared_ptr<Allocator> allocator{};
  /// Runs kernels' helpers, `threads - 1` tasks at a time, so that the context starts no threads
  /// for them. Results don't change. It is kept until the context ends.
  std::shared_ptr<WorkerPool> thread_pool{};
  CudaOptions cuda{};  ///< For its GPUs.
};

namespace detail {
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local std::optional<PlacementPolicy> thread_policy;
}  // namespace detail

/// Overrides every context's placement policy on this thread while it lives.
class PlacementScope {
 public:
  /// Scopes nest, and the innermost counts.
  explicit PlacementScope(PlacementPolicy policy)
      : outer_(std::exchange(detail::thread_policy, policy)) {}
  PlacementScope(const PlacementScope&) = delete;
  PlacementScope& operator=(const PlacementScope&) = delete;
  ~PlacementScope() { detail::thread_policy = outer_; }

 private:
  std::optional<PlacementPolicy> outer_;
};

}  // namespace tfe
