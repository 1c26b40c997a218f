#pragma once

// Where tfe/monitoring.hpp watches ops. While nothing does, an op pays one load.

#include <atomic>

#include "tfe/runtime/call.hpp"

namespace tfe::detail {

/// Sees the calls of every thread where they run, which an interceptor can't.
class OpObserver {
 public:
  using Stage = Status (*)(Call& call, Tensors& outputs);

  /// Returns what `stage` does.
  virtual Status observe(Stage stage, Call& call, Tensors& outputs) = 0;
  /// A call has failed, perhaps before it reached `observe`.
  virtual void note_failure(const Call& call, const Error& error) = 0;

 protected:
  ~OpObserver() = default;
};

/// Whatever it points to is never destroyed.
TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<OpObserver*> op_observer = nullptr;

[[gnu::always_inline]] inline Status run_observed(OpObserver::Stage stage, Call& call,
                                                  Tensors& outputs) {
  if (OpObserver* observer = op_observer.load(std::memory_order_acquire)) [[unlikely]]
    return observer->observe(stage, call, outputs);
  return stage(call, outputs);
}

}  // namespace tfe::detail
