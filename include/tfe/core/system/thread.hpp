#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/core/system/process.hpp"

namespace tfe::detail {

/// A thread that is joined when this ends. Unlike `std::jthread`, it reports a refusal without
/// exceptions.
class Thread {
 public:
  Thread() = default;
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread() { join(); }

  /// Call it once.
  Status start(std::function<void()> work) {
    auto* const handed = new std::function<void()>(std::move(work));
    native_ = start_thread(&run, handed);
    if (native_) return {};
    delete handed;
    return fail(Code::ResourceExhausted, "the system refused a thread");
  }

  void join() {
    if (native_) join_thread(*std::exchange(native_, std::nullopt));
  }

  void detach() {
    if (native_) detach_thread(*std::exchange(native_, std::nullopt));
  }

 private:
  static void* run(void* handed) {
    const std::unique_ptr<std::function<void()>> work(static_cast<std::function<void()>*>(handed));
    (*work)();
    return nullptr;
  }

  std::optional<NativeThread> native_;
};

}  // namespace tfe::detail
