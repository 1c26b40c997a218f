#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

namespace fashion_mnist {

/// While it lives, Ctrl-C stops `token()` and leaves the process running. Create it before any
/// other thread starts, since threads inherit the signal mask that it sets.
class InterruptWatcher {
 public:
  InterruptWatcher();
  InterruptWatcher(const InterruptWatcher&) = delete;
  InterruptWatcher& operator=(const InterruptWatcher&) = delete;
  ~InterruptWatcher();

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  sigset_t previous_mask_{};
  std::thread waiter_;
};

}  // namespace fashion_mnist
