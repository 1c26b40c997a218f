#include "checks.hpp"

#include <algorithm>
#include <cstddef>
#include <iterator>

namespace tfe::detail::gpu {
namespace {

bool has_passed(const std::shared_ptr<Check>& check) {
  return check->state == Check::State::Passed;
}

bool was_made_before(const std::shared_ptr<Check>& a, const std::shared_ptr<Check>& b) {
  return a->number < b->number;
}

bool is_cleared(const Doubts& doubts) {
  return !doubts || std::ranges::all_of(doubts->members, has_passed);
}

bool covers(const CheckSet& whole, const CheckSet& part) {
  return std::ranges::includes(whole.members, part.members, was_made_before);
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

Doubts joined(const Doubts& a, const Doubts& b) {
  if (a == b || is_cleared(b)) return is_cleared(a) ? nullptr : a;
  if (is_cleared(a) || covers(*b, *a)) return b;
  if (covers(*a, *b)) return a;
  std::vector<std::shared_ptr<Check>> both;
  std::ranges::set_union(a->members, b->members, std::back_inserter(both), was_made_before);
  std::erase_if(both, has_passed);
  return both.empty() ? nullptr : std::make_shared<const CheckSet>(std::move(both));
}

Status first_failure(const Doubts& doubts) {
  if (!doubts) return {};
  for (const std::shared_ptr<Check>& check : doubts->members) {
    if (check->state == Check::State::Failed) return check->report();
  }
  return {};
}

void Inbox::post(std::shared_ptr<Check> failed) {
  constexpr std::size_t most_kept = 256;
  const std::lock_guard lock(mutex_);
  std::erase_if(failed_, [](const auto& check) { return check->reported.load(); });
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

Result<std::shared_ptr<Check>> Ledger::make_check() {
  const FaultSink slot = TFE_TRY(slots_.take());
  auto check = std::make_shared<Check>(slots_, slot);
  check->number = ++made_;
  return check;
}

void Ledger::submit(std::shared_ptr<Check> check) {
  constexpr std::uint64_t poll_every = 32;
  const std::lock_guard lock(mutex_);
  undecided_.push_back(std::move(check));
  if ((decided_ + undecided_.size()) % poll_every == 0) poll();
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
    Check& check = *undecided_.front();
    if (*check.sink.raised == 0) {
      check.state = Check::State::Passed;
      continue;
    }
    check.error = TFE_TRY(explain(check));
    check.state = Check::State::Failed;
    if (const std::shared_ptr<Inbox> inbox = check.inbox.lock()) inbox->post(undecided_.front());
  }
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

Result<Guard> Ledger::guard(Queue& queue, const Doubts& doubts) {
  if (!doubts) return Guard{nullptr};
  const auto& members = doubts->members;
  for (const std::shared_ptr<Check>& check : members) check->guards_update = true;
  if (members.size() == 1) return Guard{members[0]->sink.record};
  const std::lock_guard lock(mutex_);
  if (doubts->verdict) return Guard{doubts->verdict->record};
  std::vector<const FaultRecord*> records;
  records.reserve(members.size());
  for (const std::shared_ptr<Check>& check : members) records.push_back(check->sink.record);
  const auto* uploaded = queue.upload(records.data(), std::ssize(records));
  if (uploaded == nullptr) return stream_->failure(out_of_memory);
  const FaultSink verdict = TFE_TRY(slots_.take());
  if (const ErrorCode code = merge_faults(queue, uploaded, std::ssize(records), verdict.record)) {
    slots_.give_back(verdict, true);
    return stream_->failure(code);
  }
  doubts->verdict = verdict;
  return Guard{verdict.record};
}

}  // namespace tfe::detail::gpu
