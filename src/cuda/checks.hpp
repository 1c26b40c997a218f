#pragma once

// A kernel that checks its data, as gather checks indices, has not run when its op returns. Each
// buffer therefore carries the checks that it depends on, and a read looks at how they ended.

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "stream.hpp"
#include "tfe/cuda/launch.hpp"

namespace tfe::detail::gpu {

/// The places where kernels report, which are reused. Any thread may use it.
class FaultSlots {
 public:
  explicit FaultSlots(OpStream& stream) : stream_(&stream) {}

  /// One that holds no fault. Its GPU must be current.
  Result<FaultSink> take();
  void give_back(FaultSink slot, bool is_marked);

 private:
  Status grow();

  OpStream* stream_;
  std::mutex mutex_;
  std::vector<FaultSink> clean_;
  std::vector<FaultSink> marked_;
};

class Inbox;

/// One op's check of its data.
struct Check {
  enum class State : std::uint8_t { Undecided, Passed, Failed };

  Check(FaultSlots& owner, FaultSink slot) : slots(&owner), sink(slot) {}
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  ~Check() { slots->give_back(sink, state != State::Passed); }

  /// Its error, which from now on counts as reported. It must have failed.
  Failure report() {
    reported = true;
    return Failure(*error);
  }

  FaultSlots* slots;
  FaultSink sink;
  Explain explain;
  LaunchedOp op;
  std::weak_ptr<Inbox> inbox;
  /// Rises in the order that checks were made.
  std::uint64_t number = 0;
  std::atomic<State> state = State::Undecided;
  std::optional<Error> error;
  std::atomic<bool> reported = false;
  /// Whether a variable's update is left out if it fails.
  std::atomic<bool> guards_update = false;
};

/// Some checks, oldest first. Many buffers share one set.
struct CheckSet {
  explicit CheckSet(std::vector<std::shared_ptr<Check>> checks) : members(std::move(checks)) {}
  CheckSet(const CheckSet&) = delete;
  CheckSet& operator=(const CheckSet&) = delete;
  ~CheckSet() {
    if (verdict) members[0]->slots->give_back(*verdict, true);
  }

  std::vector<std::shared_ptr<Check>> members;
  /// Made for the first update that it guards, under the ledger's lock.
  mutable std::optional<FaultSink> verdict;
};

/// The checks that a value depends on; null for none.
using Doubts = std::shared_ptr<const CheckSet>;

/// The checks of both that are not known to have passed.
Doubts joined(const Doubts& a, const Doubts& b);

/// The oldest failure among them that is known so far.
Status first_failure(const Doubts& doubts);

/// The failures of one context's ops that may not have been reported yet.
class Inbox {
 public:
  void post(std::shared_ptr<Check> failed);

  /// The oldest one, after which the others are dropped.
  Status take_any() { return take(false); }
  /// The same, among those that made a variable miss an update, which no output shows.
  Status take_missed_update() { return take(true); }

 private:
  Status take(bool only_updates);

  std::mutex mutex_;
  std::deque<std::shared_ptr<Check>> failed_;
};

/// The undecided checks of one GPU. Any thread may use it, with that GPU current.
class Ledger {
 public:
  explicit Ledger(OpStream& stream) : stream_(&stream), slots_(stream) {}

  Result<std::shared_ptr<Check>> make_check();

  /// Takes a check whose kernels have been launched. It waits only to explain a failure.
  void submit(std::shared_ptr<Check> check);

  /// How many have been submitted, for `decide` after a wait that began later.
  [[nodiscard]] std::uint64_t submitted();
  Status decide(std::uint64_t submitted);

  /// Has a kernel leave its variables alone if any of them fails.
  Result<Guard> guard(Queue& queue, const Doubts& doubts);

 private:
  Status decide_locked(std::uint64_t submitted);
  Result<Error> explain(const Check& check);
  void poll();

  OpStream* stream_;
  FaultSlots slots_;
  std::atomic<std::uint64_t> made_ = 0;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Check>> undecided_;
  std::uint64_t decided_ = 0;
  /// Follows the kernels of the first `marked_` checks, so that a program which never reads
  /// doesn't pile them up.
  cudaEvent_t mark_ = nullptr;
  std::uint64_t marked_ = 0;
};

}  // namespace tfe::detail::gpu
