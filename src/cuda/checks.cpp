#include "checks.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <unordered_set>
#include <utility>

namespace tfe::detail::gpu {
namespace {

bool has_failed(const Doubts& doubts) { return doubts && doubts->state == Check::State::Failed; }

/// The check whose error a failed one has.
const Doubts& culprit_of(const Doubts& failed) { return failed->cause ? failed->cause : failed; }

/// The oldest culprit of the two; null if neither is known to have failed.
Doubts oldest_culprit(const Doubts& a, const Doubts& b) {
  if (!has_failed(a)) return has_failed(b) ? culprit_of(b) : nullptr;
  const bool is_b_older = has_failed(b) && culprit_of(b)->number < culprit_of(a)->number;
  return culprit_of(is_b_older ? b : a);
}

bool comes_right_after(const Check& check, const Doubts& other) {
  return check.earlier[0] == other || check.earlier[1] == other;
}

void post_failure(const Doubts& failed) {
  const Doubts& culprit = culprit_of(failed);
  if (failed->guards_update) culprit->guards_update = true;
  if (const std::shared_ptr<Inbox> inbox = culprit->inbox.lock()) inbox->post(culprit);
}

/// The records on the GPU that show whether any check before this one fails.
std::vector<const FaultRecord*> records_before(const Check& last) {
  std::vector<const FaultRecord*> records;
  std::unordered_set<const Check*> seen;
  for (std::vector<const Check*> open = {&last}; !open.empty();) {
    const Check& later = *open.back();
    open.pop_back();
    for (const Doubts& check : later.earlier) {
      if (is_cleared(check) || !seen.insert(check.get()).second) continue;
      const FaultRecord* record = (has_failed(check) ? culprit_of(check) : check)->sink.record;
      if (record != nullptr) records.push_back(record);
      if (!check->is_merged) open.push_back(check.get());
    }
  }
  return records;
}

}  // namespace

Status FaultSlots::grow() {
  constexpr std::size_t batch = 256;
  void* records = nullptr;
  void* flags = nullptr;
  TFE_TRY(stream_->check(cudaMalloc(&records, batch * sizeof(FaultRecord))));
  cudaError_t error = cudaMemsetAsync(records, 0xFF, batch * sizeof(FaultRecord), stream_->get());
  // With unified addressing, which memory pools need too, a kernel reaches it at the same address.
  if (error == cudaSuccess) {
    error = cudaHostAlloc(&flags, batch * sizeof(std::uint32_t), cudaHostAllocMapped);
  }
  if (error != cudaSuccess) {
    cudaFree(records);
    return stream_->failure(error);
  }
  for (std::size_t i = 0; i < batch; ++i) {
    clean_.push_back(
        {static_cast<FaultRecord*>(records) + i, static_cast<std::uint32_t*>(flags) + i});
  }
  return {};
}

Result<FaultSink> FaultSlots::take() {
  const std::lock_guard lock(mutex_);
  if (clean_.empty() && marked_.empty()) TFE_TRY(grow());
  std::vector<FaultSink>& source = clean_.empty() ? marked_ : clean_;
  const FaultSink slot = source.back();
  if (&source == &marked_) {
    TFE_TRY(
        stream_->check(cudaMemsetAsync(slot.record, 0xFF, sizeof(FaultRecord), stream_->get())));
  }
  source.pop_back();
  *slot.raised = 0;
  return slot;
}

void FaultSlots::give_back(FaultSink slot, bool is_marked) {
  const std::lock_guard lock(mutex_);
  (is_marked ? marked_ : clean_).push_back(slot);
}

Status first_failure(const Doubts& doubts) {
  return has_failed(doubts) ? culprit_of(doubts)->report() : Status();
}

void Inbox::post(std::shared_ptr<Check> failed) {
  constexpr std::size_t most_kept = 256;
  const std::lock_guard lock(mutex_);
  std::erase_if(failed_, [](const auto& check) { return check->reported.load(); });
  if (std::ranges::find(failed_, failed) != failed_.end()) return;
  // A full inbox has an error to give, and makes room only for one that matters more.
  if (failed_.size() == most_kept) {
    if (!failed->guards_update) return;
    failed_.pop_back();
  }
  failed_.push_back(std::move(failed));
}

Status Inbox::take(bool only_updates) {
  const std::lock_guard lock(mutex_);
  Status oldest;
  std::erase_if(failed_, [&](const std::shared_ptr<Check>& check) {
    if (only_updates && !check->guards_update) return false;
    if (oldest && !check->reported) oldest = check->report();
    return true;
  });
  return oldest;
}

Result<std::shared_ptr<Check>> Ledger::make_check(Doubts earlier) {
  auto check = std::make_shared<Check>(slots_);
  check->sink = TFE_TRY(slots_.take());
  check->earlier[0] = std::move(earlier);
  return check;
}

void Ledger::submit(std::shared_ptr<Check> check) {
  const std::lock_guard lock(mutex_);
  submit_locked(std::move(check));
}

void Ledger::submit_locked(std::shared_ptr<Check> check) {
  constexpr std::uint64_t poll_every = 32;
  const std::uint64_t number = check->number = decided_ + undecided_.size() + 1;
  undecided_.push_back(std::move(check));
  if (number % poll_every == 0) poll();
}

Doubts Ledger::join(const Doubts& a, const Doubts& b) {
  if (is_cleared(a)) return is_cleared(b) ? nullptr : b;
  if (a == b || is_cleared(b)) return a;
  const std::lock_guard lock(mutex_);
  if (Doubts culprit = oldest_culprit(a, b)) return culprit;
  if (comes_right_after(*a, b)) return a;
  if (comes_right_after(*b, a)) return b;
  auto meeting = std::make_shared<Check>(slots_);
  meeting->earlier = {a, b};
  submit_locked(meeting);
  return meeting;
}

// Whatever fails here fails again at the next read, which reports it.
void Ledger::poll() {
  if (mark_ == nullptr && cudaEventCreateWithFlags(&mark_, cudaEventDisableTiming) != cudaSuccess) {
    mark_ = nullptr;
    return;
  }
  if (cudaEventQuery(mark_) != cudaSuccess || !decide_locked(marked_)) return;
  if (cudaEventRecord(mark_, stream_->get()) == cudaSuccess) marked_ = decided_ + undecided_.size();
}

std::uint64_t Ledger::submitted() {
  const std::lock_guard lock(mutex_);
  return decided_ + undecided_.size();
}

Status Ledger::decide(std::uint64_t submitted) {
  const std::lock_guard lock(mutex_);
  return decide_locked(submitted);
}

Status Ledger::decide_locked(std::uint64_t submitted) {
  for (; decided_ < submitted; ++decided_, undecided_.pop_front()) {
    TFE_TRY(decide_one(undecided_.front()));
  }
  return {};
}

// After an earlier failure a kernel reads garbage, so what it reports is no fault of its own.
Status Ledger::decide_one(const std::shared_ptr<Check>& check) {
  check->cause = oldest_culprit(check->earlier[0], check->earlier[1]);
  if (!check->cause && check->explain && *check->sink.raised != 0) {
    check->error = TFE_TRY(explain(*check));
  }
  check->earlier = {};
  check->explain = nullptr;
  check->state = check->cause || check->error ? Check::State::Failed : Check::State::Passed;
  if (check->error || (check->cause && check->guards_update)) post_failure(check);
  return {};
}

Result<Error> Ledger::explain(const Check& check) {
  FaultRecord record{};
  TFE_TRY(stream_->check(cudaMemcpyAsync(&record, check.sink.record, sizeof record,
                                         cudaMemcpyDeviceToHost, stream_->get())));
  TFE_TRY(stream_->check(cudaStreamSynchronize(stream_->get())));
  constexpr int bits = FaultRecord::piece_bits;
  std::uint64_t value = 0;
  for (int word = 2; word >= 0; --word) {
    value = value << bits | (record.words[word] & ((1ULL << bits) - 1));
  }
  const Status failed = check.explain(static_cast<std::int64_t>(record.words[0] >> bits),
                                      static_cast<std::int64_t>(value));
  return failed.error().at(check.op.name, check.op.location);
}

Result<Guard> Ledger::guard(Launch& launch, const Doubts& doubts) {
  if (is_cleared(doubts)) return Guard{nullptr};
  const std::lock_guard lock(mutex_);
  doubts->guards_update = true;
  if (has_failed(doubts)) {
    post_failure(doubts);
    return Guard{culprit_of(doubts)->sink.record};
  }
  if (!doubts->is_merged) TFE_TRY(merge_earlier(launch, *doubts));
  return Guard{doubts->sink.record};
}

Status Ledger::merge_earlier(Launch& launch, Check& check) {
  if (const std::vector<const FaultRecord*> records = records_before(check); !records.empty()) {
    const auto* uploaded = launch.upload(records.data(), std::ssize(records));
    if (uploaded == nullptr) return launch.check(out_of_memory);
    if (check.sink.record == nullptr) check.sink = TFE_TRY(slots_.take());
    TFE_TRY(launch.check(merge_faults(launch, uploaded, std::ssize(records), check.sink.record)));
  }
  check.is_merged = true;
  return {};
}

}  // namespace tfe::detail::gpu
