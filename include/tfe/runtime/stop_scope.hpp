#pragma once

#include <stop_token>
#include <utility>

#include "tfe/core/config.hpp"
#include "tfe/core/result.hpp"

namespace tfe {

class StopScope;

namespace detail {
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local StopScope* innermost_stop_scope = nullptr;
/// The scopes that an `Uninterruptible` hides.
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local StopScope* hidden_stop_scope = nullptr;
class StopSignal;
}  // namespace detail

/// While it lives, every op on this thread ends with `Code::Cancelled` once `token` is stopped:
/// new ops don't start, and running kernels stop between chunks. Scopes nest, and all of them
/// apply. Destroy a scope on the thread that made it.
class StopScope {
 public:
  /// A token that can never be stopped changes nothing.
  explicit StopScope(std::stop_token token)
      : token_(std::move(token)),
        outer_(std::exchange(detail::innermost_stop_scope, detail::opaque(this))) {}
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope() {
    StopScope** link = &detail::innermost_stop_scope;
    while (*link != nullptr && *link != this) link = &(*link)->outer_;
    if (*link == this) *link = outer_;
  }

 private:
  friend class detail::StopSignal;

  std::stop_token token_;
  StopScope* outer_;
};

namespace detail {

/// The tokens that can stop one call. Other threads may poll it while the caller waits.
class StopSignal {
 public:
  /// A signal that never fires.
  StopSignal() = default;

  /// This thread's scopes, and `token` if there is one.
  static StopSignal current(const std::stop_token* token = nullptr) {
    StopSignal signal;
    signal.token_ = token;
    signal.scopes_ = innermost_stop_scope;
    return signal;
  }

  /// The same, but it sees through an `Uninterruptible`, for waits that the work can go without.
  static StopSignal current_or_hidden(const std::stop_token* token) {
    StopSignal signal = current(token);
    if (signal.scopes_ == nullptr) signal.scopes_ = hidden_stop_scope;
    return signal;
  }

  [[nodiscard]] bool requested() const {
    for (const StopScope* scope = scopes_; scope != nullptr; scope = scope->outer_) {
      if (scope->token_.stop_requested()) return true;
    }
    return token_ != nullptr && token_->stop_requested();
  }

  /// Calls `visit` on each token that can be stopped, to carry them to another thread or to
  /// register a `std::stop_callback` that ends a wait.
  template <class Visit>
  void for_each_token(const Visit& visit) const {
    for (const StopScope* scope = scopes_; scope != nullptr; scope = scope->outer_) {
      if (scope->token_.stop_possible()) visit(scope->token_);
    }
    if (token_ != nullptr && token_->stop_possible()) visit(*token_);
  }

 private:
  const std::stop_token* token_ = nullptr;
  const StopScope* scopes_ = nullptr;
};

/// Hides this thread's stop scopes from work that must not end halfway.
class Uninterruptible {
 public:
  Uninterruptible()
      : hidden_(std::exchange(innermost_stop_scope, nullptr)), hidden_before_(hidden_stop_scope) {
    if (hidden_ != nullptr) hidden_stop_scope = hidden_;
  }
  Uninterruptible(const Uninterruptible&) = delete;
  Uninterruptible& operator=(const Uninterruptible&) = delete;
  ~Uninterruptible() {
    innermost_stop_scope = hidden_;
    hidden_stop_scope = hidden_before_;
  }

 private:
  StopScope* hidden_;
  StopScope* hidden_before_;
};

TFE_DETAIL_COLD inline Failure cancelled() {
  return Failure(Error(Code::Cancelled, "a stop was requested"));
}

}  // namespace detail
}  // namespace tfe
