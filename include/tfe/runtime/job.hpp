#pragma once

namespace tfe::detail {

/// Work that any number of threads may join. `work` returns when nothing is left to claim.
class Job {
 public:
  virtual void work() noexcept = 0;

 protected:
  ~Job() = default;
};

}  // namespace tfe::detail
