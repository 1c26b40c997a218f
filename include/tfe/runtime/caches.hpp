#pragma once

#include <atomic>
#include <cstddef>

#include "tfe/core/pool.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe {

/// What tfe keeps between ops. Kernels are compile-time constants and a device is chosen afresh for
/// each op, so neither is cached.
struct CacheStats {
  /// Freed memory that is kept for reuse by the calling thread, for all contexts, and by this
  /// context's own threads. Those are left out while they serve a kernel.
  std::size_t pooled_bytes = 0;
};

namespace detail {

class PoolSurvey final : public Job {
 public:
  explicit PoolSurvey(bool clears) : clears_(clears) {}

  void work() noexcept override {
    bytes_.fetch_add(block_pool.cached_bytes(), std::memory_order_relaxed);
    if (clears_) block_pool.clear();
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  bool clears_;
  std::atomic<std::size_t> bytes_ = 0;
};

/// What was cached, before any clearing. `context` is null if its options were bad.
TFE_DETAIL_COLD inline CacheStats survey_caches(ContextState* context, bool clears) {
  PoolSurvey survey(clears);
  if (context != nullptr) {
    context->pool.run_on_each(survey);
  } else {
    survey.work();
  }
  return {.pooled_bytes = survey.bytes()};
}

}  // namespace detail
}  // namespace tfe
