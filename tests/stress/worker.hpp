#pragma once

// One thread's random actions. Any may fail, but only for a cause that the test supplied, and one
// that succeeds must be right.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <string_view>
#include <tfe/async.hpp>
#include <tfe/devices.hpp>
#include <tfe/resources.hpp>
#include <thread>

#include "stress/faults.hpp"

namespace stress {

using Tensor = tfe::Result<tfe::TensorHandle<float>>;

/// What the workers of one round share. None of it is the context, which may end at any moment.
struct Shared {
  tfe::DeviceRef<> first;
  tfe::DeviceRef<> second;
  tfe::ParallelDevice<tfe::Cpu> parallel;
  /// Each update adds 1 to every element.
  tfe::Variable<float> counter;
  tfe::FifoQueue<float> queue;
  tfe::Executor& executor;
  tfe::CancellationManager& everything;
  std::atomic<int> actions = 0;
  std::atomic<int> updates_tried = 0;
  /// Those that returned success on their caller, and so have happened.
  std::atomic<int> updates_done = 0;
  std::atomic<bool> context_is_ending = false;
};

/// How many actions ended with each code.
using Tally = std::array<std::atomic<std::int64_t>, 17>;

/// A failure unless every element is `expected`.
inline tfe::Status expect_all(const Tensor& tensor, float expected) {
  for (const float element : TFE_TRY(tfe::values(tensor))) {
    if (element != expected) return tfe::fail(tfe::Code::Internal, "{} for {}", element, expected);
  }
  return {};
}

class Worker {
 public:
  Worker(Shared& shared, std::uint64_t seed) : shared_(&shared), random_(seed) {}

  /// Fails at the first outcome that can't be explained.
  tfe::Status run(int actions, Tally& tally) {
    tfe::Executor own({.async = chance(2), .max_in_flight = static_cast<std::size_t>(below(5))});
    tfe::Executor& executor = chance(3) ? shared_->executor : own;
    std::optional<tfe::ExecutorScope> scope;
    if (!chance(4)) scope.emplace(executor);
    runs_on_caller_ = scope && !executor.is_async();

    for (int i = 0; i < actions; ++i, ++shared_->actions) {
      const tfe::Status outcome = cancellable_action();
      if (!is_explained(tfe::code_of(outcome))) return outcome;
      ++tally.at(static_cast<std::size_t>(tfe::code_of(outcome)));
      if (outcome) continue;
      executor.clear_error();
      shared_->executor.clear_error();
    }
    return {};
  }

 private:
  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }
  bool chance(int one_in) { return below(one_in) == 0; }

  [[nodiscard]] bool is_explained(tfe::Code code) const {
    using enum tfe::Code;
    if (code == Ok || code == Cancelled || code == ResourceExhausted || code == injected)
      return true;
    return shared_->context_is_ending && (code == FailedPrecondition || code == OutOfRange);
  }

  tfe::Status cancellable_action() {
    const std::int64_t action = below(8);
    const bool may_block = action >= 6;
    tfe::CancellationManager manager(&shared_->everything);
    const auto callback = manager.on_cancel([] { std::this_thread::yield(); });
    if (may_block || chance(4)) {
      TFE_TRY(manager.cancel_after(std::chrono::microseconds(below(2000))));
    }
    const tfe::StopScope scope(manager.token());
    const tfe::Status outcome = act(action);
    // A queued op that blocks must not outlive its deadline's manager uncancelled.
    if (may_block) manager.cancel();
    return outcome;
  }

  tfe::Status act(std::int64_t action) {
    switch (action) {
      case 0: return chain();
      case 1: return differentiate();
      case 2: return update();
      case 3: return read_counter();
      case 4: return on_both_components();
      case 5: return multiply();
      case 6: return enqueue();
      default: return dequeue();
    }
  }

  template <class Device>
  Tensor filled(float value, const Device& device) {
    return tfe::full<float>({1 + below(600)}, value, device);
  }

  template <class X>
  Tensor doubled(X&& x) {
    return tfe::call<FlakyDouble>({chance(12) ? below(300) : -1}, std::forward<X>(x));
  }

  /// Half the time the result is dropped while it may still be pending.
  tfe::Status chain() {
    Tensor x = filled(1, shared_->first);
    for (int i = 0; i < 3; ++i) x = doubled(std::move(x)) + 1;
    if (chance(2)) return x ? tfe::Status() : tfe::Failure(x.error());
    return expect_all(tfe::copy_to(x, shared_->second) + x, 30);
  }

  tfe::Status differentiate() {
    const Tensor x = filled(3, shared_->second);
    tfe::GradientTape tape;
    tape.watch(x);
    return expect_all(tape.gradient(doubled(x * x), x), 12);
  }

  tfe::Status update() {
    ++shared_->updates_tried;
    const auto ones = tfe::full<float>(shared_->counter.shape(), 1, shared_->first);
    TFE_TRY(shared_->counter.assign_add(ones));
    if (runs_on_caller_) ++shared_->updates_done;
    return {};
  }

  tfe::Status read_counter() {
    const Tensor counts = shared_->counter.read();
    return expect_all(counts, TFE_TRY(tfe::values(counts))[0]);
  }

  tfe::Status on_both_components() {
    const Tensor x = tfe::replicate(filled(1, shared_->first), shared_->parallel);
    Tensor y = doubled(x);
    if (chance(2)) y = shared_->parallel.start_execute([&] { return doubled(x); }).join();
    for (const auto& part : TFE_TRY(tfe::unpack(tfe::all_reduce_sum(y)))) {
      TFE_TRY(expect_all(part, 4));
    }
    return {};
  }

  tfe::Status multiply() {
    const std::int64_t size = 1 + below(48);
    const Tensor x = tfe::full<float>({size, size}, 1, shared_->first);
    return expect_all(tfe::matmul(x, x), static_cast<float>(size));
  }

  tfe::Status enqueue() { return shared_->queue.enqueue(doubled(filled(4, shared_->first))); }

  tfe::Status dequeue() { return expect_all(shared_->queue.dequeue(), 8); }

  Shared* shared_;
  std::mt19937_64 random_;
  bool runs_on_caller_ = false;
};

}  // namespace stress
