#pragma once

#include <forward_list>
#include <stop_token>

#include "tfe/runtime/stop_scope.hpp"

namespace tfe::detail {

/// Calls a function, on the stopping thread, for each of a signal's tokens that is stopped while it
/// lives or was before. Make and destroy it without holding a lock that the function takes.
template <class Function>
class OnStop {
 public:
  OnStop(const StopSignal& signal, const Function& function) {
    signal.for_each_token(
        [&](const std::stop_token& token) { callbacks_.emplace_front(token, function); });
  }

 private:
  std::forward_list<std::stop_callback<Function>> callbacks_;
};

}  // namespace tfe::detail
