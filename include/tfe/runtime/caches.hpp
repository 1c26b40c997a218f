#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>

#include "tfe/core/pool.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe {

/// What tfe keeps between ops. Kernels are compile-time constants and a device is chosen afresh for
/// each op, so neither is cached.
struct CacheStats {
  /// Freed memory that is kept for reuse by the calling thread, for all contexts, and by this
  /// context's own threads. Those are left out while they serve a kernel.
  std::size_t pooled_bytes = 0;
  /// The steps that are open, or hold a tensor or a receiver. Clearing leaves them alone.
  std::size_t step_rendezvous = 0;
};

namespace detail {

/// All that a context knows of its steps, which are in tfe/resources.hpp.
class LiveSteps : public Extension {
 public:
  static constexpr std::string_view key = "steps";

  /// The number of live rendezvous, the global one aside.
  [[nodiscard]] virtual std::size_t live() = 0;
};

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
  LiveSteps* steps = context != nullptr ? context->extensions.find<LiveSteps>() : nullptr;
  return {.pooled_bytes = survey.bytes(), .step_rendezvous = steps != nullptr ? steps->live() : 0};
}

}  // namespace detail
}  // namespace tfe
