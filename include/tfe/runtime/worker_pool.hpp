#pragma once

#include <functional>

namespace tfe {

/// A program's own threads, for kernels to use in place of the context's; see
/// `ContextOptions::thread_pool`. Any threads may call it at once.
class WorkerPool {
 public:
  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  virtual ~WorkerPool() = default;

  /// Runs `task` on any thread, at once, later or never; it may also throw. A task only helps the
  /// op's own thread, which never waits for one to start, and one that comes too late does nothing.
  virtual void schedule(std::function<void()> task) = 0;
};

}  // namespace tfe
