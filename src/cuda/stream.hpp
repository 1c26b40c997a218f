#pragma once

// The one stream of a GPU: waiting for it, and naming the op to blame when it faults.

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string_view>

#include "tfe/core/result.hpp"
#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Makes a GPU the thread's current one while it lives, and then restores the user's.
class Current {
 public:
  explicit Current(int ordinal) {
    // A new thread names GPU 0 but has no context yet, and cuBLAS and cuDNN need one.
    thread_local constinit bool has_context = false;
    if (cudaGetDevice(&outer_) != cudaSuccess) outer_ = ordinal;
    if (outer_ == ordinal && has_context) return;
    has_context = cudaSetDevice(ordinal) == cudaSuccess;
    changed_ = has_context && outer_ != ordinal;
  }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    if (changed_) cudaSetDevice(outer_);
  }

 private:
  int outer_ = 0;
  bool changed_ = false;
};

struct LaunchedOp {
  std::string_view name;
  Location location;
};

/// Any thread may use it, with its GPU current.
class OpStream {
 public:
  explicit OpStream(int ordinal) : ordinal_(ordinal) {}

  Status open() { return check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] cudaStream_t get() const { return stream_; }

  Status check(ErrorCode code) { return code == 0 ? Status() : failure(code); }
  Failure failure(ErrorCode code);

  /// The fault that ended all work on the GPU, if there was one.
  Status health() { return faulted_.load(std::memory_order_acquire) ? Failure(*fault_) : Status(); }

  /// Asks CUDA, without waiting, whether a kernel has faulted. cuBLAS and cuDNN have runtimes of
  /// their own, so when they fail our last error doesn't say, and may be one of the user's.
  Status query();

  /// Remembers an op as a suspect, until a wait shows that it ended well.
  void note_launch(LaunchedOp op, bool is_custom);

  /// Both end early on a stop request.
  Status wait(cudaEvent_t event);
  Status wait_for_all();

  /// How many ops have been launched, for `acquit` after a wait that began later.
  [[nodiscard]] std::uint64_t launches();
  void acquit(std::uint64_t launches);

  /// Has `waiter` wait for all that is on `awaited` now, whose GPU is the current one.
  Status order(cudaStream_t awaited, cudaStream_t waiter);

 private:
  Error blame(cudaError_t error);

  int ordinal_;
  cudaStream_t stream_ = nullptr;
  std::mutex mutex_;
  std::uint64_t launches_ = 0;
  std::uint64_t acquitted_ = 0;
  LaunchedOp newest_;
  /// The oldest suspect whose kernel is a user's, and its number; zero if there is none.
  LaunchedOp custom_;
  std::uint64_t custom_number_ = 0;
  std::optional<Error> fault_;
  std::atomic<bool> faulted_ = false;
};

}  // namespace tfe::detail::gpu
