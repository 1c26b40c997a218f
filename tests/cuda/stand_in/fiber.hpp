#pragma once

#include <cstddef>

#if !defined(__x86_64__)
#include <ucontext.h>
#endif

namespace stand_in {

/// A stack of its own for one function, which never returns. Only one fiber runs at a time.
class Fiber {
 public:
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Runs it until it calls `suspend`.
  void resume();
  static void suspend();

 private:
  struct Side {
#if defined(__x86_64__)
    void* registers = nullptr;
#else
    ucontext_t registers{};
#endif
    const void* stack = nullptr;
    std::size_t stack_bytes = 0;
  };

  static void begin();
  static void cross(Side& from, Side& to, Side* learnt);

  void (*body_)();
  Side inside_;
  Side outside_;
};

}  // namespace stand_in
