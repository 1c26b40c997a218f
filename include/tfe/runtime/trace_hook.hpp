#pragma once

// All that gradient transforms and optimisers know of tracing, which is in tfe/function.hpp.

#include <memory>
#include <span>
#include <utility>

#include "tfe/runtime/call.hpp"

namespace tfe::detail {

/// Base of an object that a traced function uses each time it runs. A link follows the object when
/// that moves, and points to null once it is gone.
class Linkable {
 public:
  using Link = std::shared_ptr<Linkable*>;

 protected:
  Linkable() = default;
  Linkable(Linkable&& other) noexcept : link_(std::move(other.link_)) { aim(this); }
  Linkable& operator=(Linkable&& other) noexcept {
    aim(nullptr);
    link_ = std::move(other.link_);
    aim(this);
    return *this;
  }
  ~Linkable() { aim(nullptr); }

  Link link() {
    if (!link_) link_ = std::make_shared<Linkable*>(this);
    return link_;
  }

 private:
  void aim(Linkable* target) noexcept {
    if (link_) *link_ = target;
  }

  Link link_;
};

/// An optimiser's step. Its count and learning rate are no tensors, so a trace can't hold them.
struct PostponedStep {
  Linkable::Link optimizer;
  Status (*take)(Linkable& optimizer, std::span<const AnyTensor> gradients, Location caller);
};

class TraceHook {
 public:
  /// Another handle to the value of `tensor`, which the interceptors within the trace don't know.
  virtual Result<AnyTensor> alias(const AnyTensor& tensor) = 0;

  /// Fails for a call that a transform couldn't repeat.
  [[nodiscard]] virtual Status check_enclosable(const Call& call) const = 0;

  /// Has each run of the trace take `step`. The inputs are resources, then as many gradients.
  virtual Status postpone(const PostponedStep& step, std::span<const AnyTensor> inputs,
                          Location caller) = 0;

 protected:
  ~TraceHook() = default;
};

/// Null unless this thread's ops are being traced.
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local TraceHook* current_trace = nullptr;

}  // namespace tfe::detail
