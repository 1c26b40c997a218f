#pragma once

// A kernel that checks its data, as gather checks indices, has not run when its op returns. Each
// buffer therefore carries the newest check that it depends on, which names the earlier ones, and a
// read looks at how that ended.

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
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
struct Check;

/// Fails if any check that a value depends on does; null for none.
using Doubts = std::shared_ptr<Check>;

/// One op's check of its data or, without `explain`, a meeting of two others. It fails with those
/// before it, so an op costs the same however many are undecided. Once it is submitted, only the
/// ledger changes it, under its lock.
struct Check {
  enum class State : std::uint8_t { Undecided, Passed, Failed };

  explicit Check(FaultSlots& owner) : slots(&owner) {}
  Check(const Check&) = delete;
  Check& operator=(const Check&) = delete;
  ~Check() {
    if (sink.record != nullptr) slots->give_back(sink, state != State::Passed);
  }

  /// Its own error, which from now on counts as reported.
  Failure report() {
    reported = true;
    return Failure(*error);
  }

  FaultSlots* slots;
  /// A meeting has one only if it guards an update.
  FaultSink sink{};
  Explain explain;
  LaunchedOp op;
  std::weak_ptr<Inbox> inbox;
  /// Dropped when it is decided, so that no chain outlasts the kernels that are queued.
  std::array<Doubts, 2> earlier;
  /// Its place among those submitted.
  std::uint64_t number = 0;
  std::atomic<State> state = State::Undecided;
  /// If it failed, it has one of these: the oldest check before it that did, or its own error.
  Doubts cause;
  std::optional<Error> error;
  std::atomic<bool> reported = false;
  /// Whether a variable's update is left out if it fails.
  std::atomic<bool> guards_update = false;
  /// Whether its record on the GPU also shows the faults of those before it.
  bool is_merged = false;
};

inline bool is_cleared(const Doubts& doubts) {
  return !doubts || doubts->state == Check::State::Passed;
}

/// The oldest failure among them, if they have been decided.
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

  /// One with a sink, which comes after `earlier`.
  Result<std::shared_ptr<Check>> make_check(Doubts earlier);

  /// Takes a check whose kernels have been launched. It waits only to explain a failure.
  void submit(std::shared_ptr<Check> check);

  /// What fails if either does. Both must have been submitted.
  Doubts join(const Doubts& a, const Doubts& b);

  /// How many have been submitted, for `decide` after a wait that began later.
  [[nodiscard]] std::uint64_t submitted();
  Status decide(std::uint64_t submitted);

  /// Has a kernel leave its variables alone if `doubts` fail, which are kept until its launch.
  Result<Guard> guard(Launch& launch, const Doubts& doubts);

 private:
  // These need the lock.
  void submit_locked(std::shared_ptr<Check> check);
  Status decide_locked(std::uint64_t submitted);
  Status decide_one(const std::shared_ptr<Check>& check);
  Result<Error> explain(const Check& check);
  Status merge_earlier(Launch& launch, Check& check);
  void poll();

  OpStream* stream_;
  FaultSlots slots_;
  std::mutex mutex_;
  /// Each comes after those that it names.
  std::deque<std::shared_ptr<Check>> undecided_;
  std::uint64_t decided_ = 0;
  /// Follows the kernels of the first `marked_` checks, so that a program which never reads
  /// doesn't pile them up.
  cudaEvent_t mark_ = nullptr;
  std::uint64_t marked_ = 0;
};

}  // namespace tfe::detail::gpu
