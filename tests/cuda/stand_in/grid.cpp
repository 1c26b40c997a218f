// A block's threads take turns on fibers, and meet at barriers and shuffles.

#include "grid.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "cuda_runtime.h"
#include "fiber.hpp"
#include "stand_in.hpp"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace stand_in {
namespace {

constexpr int lanes_per_warp = 32;
constexpr int from_every_lane = -1;

class Block {
 public:
  static Block& get() {
    static auto* const block = new Block;
    return *block;
  }

  // Each warp goes as far as it can before the next starts, in an order that turns around from one
  // block to the next. Code that lacks a barrier then tends to read stale values.
  bool run(void (*kernel)(const void*), const void* packed) {
    kernel_ = kernel;
    packed_ = packed;
    count_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    backwards_ = !backwards_;
    any_waited_ = false;
    const std::span<Thread> threads(threads_.data(), static_cast<std::size_t>(count_));
    for (Thread& thread : threads) thread.state = State::Fresh;
    const int warps = (count_ + lanes_per_warp - 1) / lanes_per_warp;
    for (bool released = true; released && !trapped_;) {
      for (int turn = 0; turn < warps; ++turn) run_warp(in_order(turn, warps) * lanes_per_warp);
      released = false;
      for (Thread& thread : threads) {
        if (thread.state != State::AtBarrier) continue;
        thread.state = State::Ready;
        released = true;
      }
    }
    return !trapped_;
  }

  [[nodiscard]] int lane() const { return now_ % lanes_per_warp; }

  void barrier() { wait(State::AtBarrier); }

  std::uint64_t exchange(unsigned mask, std::uint64_t bits, int from) {
    if ((mask >> lane() & 1U) == 0) die("a lane is missing from its own mask");
    Thread& thread = at(now_);
    thread.mask = mask;
    thread.from = from;
    thread.sent = bits;
    wait(State::AtExchange);
    return thread.received;
  }

  void trap() {
    trapped_ = true;
    wait(State::Done);
  }

 private:
  enum class State : std::uint8_t { Fresh, Ready, AtBarrier, AtExchange, Done };

  struct Thread {
    State state = State::Done;
    Fiber* fiber = nullptr;
    unsigned mask = 0;
    int from = 0;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };

  Thread& at(int thread) { return threads_[static_cast<std::size_t>(thread)]; }
  [[nodiscard]] int in_order(int turn, int turns) const {
    return backwards_ ? turns - 1 - turn : turn;
  }

  void run_warp(int first) {
    const int lanes = std::min(lanes_per_warp, count_ - first);
    do {
      for (int turn = 0; turn < lanes; ++turn) resume(first + in_order(turn, lanes));
    } while (!trapped_ && complete_exchanges({&at(first), static_cast<std::size_t>(lanes)}));
  }

  /// False if no lane was waiting for one.
  static bool complete_exchanges(std::span<Thread> warp) {
    const auto lanes_where = [&](const auto& holds) {
      unsigned lanes = 0;
      for (std::size_t i = 0; i < warp.size(); ++i) lanes |= (holds(warp[i]) ? 1U : 0U) << i;
      return lanes;
    };
    const unsigned alive = lanes_where([](const Thread& t) { return t.state != State::Done; });
    const unsigned waiting =
        lanes_where([](const Thread& t) { return t.state == State::AtExchange; });
    bool completed = false;
    for (unsigned left = waiting; left != 0;) {
      const unsigned mask = warp[static_cast<std::size_t>(__builtin_ctz(left))].mask;
      const unsigned peers = waiting & lanes_where([&](const Thread& t) { return t.mask == mask; });
      left &= ~peers;
      if (peers != (mask & alive)) continue;
      const unsigned votes = peers & lanes_where([](const Thread& t) { return t.sent != 0; });
      for (unsigned rest = peers; rest != 0; rest &= rest - 1) {
        Thread& thread = warp[static_cast<std::size_t>(__builtin_ctz(rest))];
        thread.state = State::Ready;
        // From an absent lane comes all ones, which is a NaN.
        thread.received = thread.from == from_every_lane ? votes : ~std::uint64_t{0};
        if (thread.from != from_every_lane && (peers >> thread.from & 1U) != 0) {
          thread.received = warp[static_cast<std::size_t>(thread.from)].sent;
        }
      }
      completed = true;
    }
    if (waiting != 0 && !completed) die("a shuffle waits for lanes that will never join it");
    return completed;
  }

  void enter(int thread) {
    now_ = thread;
    const auto flat = static_cast<unsigned>(thread);
    threadIdx = {flat % blockDim.x, flat / blockDim.x % blockDim.y, flat / blockDim.x / blockDim.y};
  }

  void resume(int number) {
    Thread& thread = at(number);
    if (thread.state > State::Ready || trapped_) return;
    if (thread.state == State::Fresh) {
      if (idle_.empty()) idle_.push_back(&fibers_.emplace_back([] { get().serve(); }));
      thread.fiber = idle_.back();
      idle_.pop_back();
    }
    enter(number);
    thread.fiber->resume();
  }

  // Until a thread waits, the next one runs on the same fiber: a plain kernel switches once a
  // block.
  [[noreturn]] void serve() {
    for (;;) {
      kernel_(packed_);
      Thread& ended = at(now_);
      ended.state = State::Done;
      const int next = now_ + (backwards_ ? -1 : 1);
      if (any_waited_ || next < 0 || next == count_) {
        idle_.push_back(ended.fiber);
        Fiber::suspend();
      } else {
        at(next).fiber = ended.fiber;
        enter(next);
      }
    }
  }

  void wait(State state) {
    at(now_).state = state;
    any_waited_ = true;
    Fiber::suspend();
  }

  std::array<Thread, 1024> threads_;
  std::deque<Fiber> fibers_;
  std::vector<Fiber*> idle_;
  void (*kernel_)(const void*) = nullptr;
  const void* packed_ = nullptr;
  int count_ = 0;
  int now_ = 0;
  bool backwards_ = false;
  bool any_waited_ = false;
  bool trapped_ = false;
};

}  // namespace

bool run_grid(dim3 blocks, dim3 threads, void (*kernel)(const void*), const void* packed) {
  gridDim = blocks;
  blockDim = threads;
  // The last block goes first, since CUDA promises no order.
  for (std::uint64_t flat = std::uint64_t{blocks.x} * blocks.y * blocks.z; flat-- > 0;) {
    blockIdx = {static_cast<unsigned>(flat % blocks.x),
                static_cast<unsigned>(flat / blocks.x % blocks.y),
                static_cast<unsigned>(flat / blocks.x / blocks.y)};
    if (!Block::get().run(kernel, packed)) return false;
  }
  return true;
}

std::uint64_t exchange(unsigned mask, std::uint64_t bits, int from) {
  return Block::get().exchange(mask, bits, from);
}

int lane() { return Block::get().lane(); }

}  // namespace stand_in

void __syncthreads() { stand_in::Block::get().barrier(); }

unsigned __ballot_sync(unsigned mask, int predicate) {
  return static_cast<unsigned>(
      stand_in::exchange(mask, predicate != 0 ? 1 : 0, stand_in::from_every_lane));
}

void __trap() {
  stand_in::Block::get().trap();
  stand_in::die("a thread ran on after its trap");
}
