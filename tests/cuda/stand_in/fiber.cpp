#include "fiber.hpp"

#include <sys/mman.h>

#include "sanitizer.hpp"
#include "stand_in.hpp"

#if defined(__x86_64__)
// swapcontext makes a system call, and a warp's every shuffle takes 64 switches.
extern "C" void stand_in_switch(void** saved, void* resumed);
asm(R"(
  .pushsection .text
  .globl stand_in_switch
stand_in_switch:
  .irp register, rbp, rbx, r12, r13, r14, r15
  pushq %\register
  .endr
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  popq %\register
  .endr
  ret
  .popsection
)");
#endif

namespace stand_in {
namespace {

Fiber* running_fiber = nullptr;

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body) {
  constexpr std::size_t guard_bytes = std::size_t{64} << 10;
  constexpr std::size_t stack_bytes = std::size_t{256} << 10;
  void* pages =
      mmap(nullptr, guard_bytes + stack_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) die("there is no room for a fiber's stack");
  std::byte* stack = static_cast<std::byte*>(pages) + guard_bytes;
  mprotect(stack, stack_bytes, PROT_READ | PROT_WRITE);
  inside_.stack = stack;
  inside_.stack_bytes = stack_bytes;
#if defined(__x86_64__)
  // Six registers, the address that the first switch returns to, and a null one for `begin`. The
  // tops are staggered, or all fibers' frames would compete for a few lines of the cache.
  static std::size_t made = 0;
  void** top = reinterpret_cast<void**>(stack + stack_bytes - made++ % 64 * 320);
  top[-2] = reinterpret_cast<void*>(&begin);
  inside_.registers = static_cast<void*>(top - 8);
#else
  getcontext(&inside_.registers);
  inside_.registers.uc_stack.ss_sp = stack;
  inside_.registers.uc_stack.ss_size = stack_bytes;
  makecontext(&inside_.registers, &begin, 0);
#endif
}

void Fiber::begin() {
  Side& outside = running_fiber->outside_;
  finish_switch(nullptr, &outside.stack, &outside.stack_bytes);
  running_fiber->body_();
}

void Fiber::cross(Side& from, Side& to, Side* learnt) {
  void* frames = nullptr;
  start_switch(&frames, to.stack, to.stack_bytes);
#if defined(__x86_64__)
  stand_in_switch(&from.registers, to.registers);
#else
  swapcontext(&from.registers, &to.registers);
#endif
  finish_switch(frames, learnt != nullptr ? &learnt->stack : nullptr,
                learnt != nullptr ? &learnt->stack_bytes : nullptr);
}

void Fiber::resume() {
  running_fiber = this;
  cross(outside_, inside_, nullptr);
}

// Another thread may be the one to resume it.
void Fiber::suspend() {
  cross(running_fiber->inside_, running_fiber->outside_, &running_fiber->outside_);
}

}  // namespace stand_in
