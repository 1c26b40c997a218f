#include "loans.hpp"

#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace tfe::detail::gpu {
namespace {

struct EndingLoan {
  cudaEvent_t unused;
  std::shared_ptr<Payload> loan;
};

struct EndingLoans {
  /// Never destroyed, since tensors may outlive any other object.
  static EndingLoans& get() {
    static auto* const loans = new EndingLoans;
    return *loans;
  }

  std::mutex mutex;
  /// By GPU, oldest first.
  std::map<int, std::deque<EndingLoan>> waiting;
};

/// After a fault no kernel runs any more, so any answer but "not ready" frees the memory.
bool is_over(cudaError_t answer) {
  if (answer == cudaErrorNotReady) return false;
  if (answer != cudaSuccess) cudaGetLastError();
  return true;
}

}  // namespace

void end_after_queued_work(OpStream& stream, std::shared_ptr<Payload> loan) {
  if (is_over(cudaStreamQuery(stream.get()))) return;
  cudaEvent_t unused = nullptr;
  if (cudaEventCreateWithFlags(&unused, cudaEventDisableTiming) == cudaSuccess) {
    EndingLoans& loans = EndingLoans::get();
    const std::lock_guard lock(loans.mutex);
    if (cudaEventRecord(unused, stream.get()) == cudaSuccess) {
      loans.waiting[stream.ordinal()].push_back({unused, std::move(loan)});
      return;
    }
    cudaEventDestroy(unused);
  }
  cudaStreamSynchronize(stream.get());
  cudaGetLastError();
}

void end_finished_loans(const OpStream& stream) {
  // They end after the lock, since a deleter may drop another borrowed tensor.
  std::vector<std::shared_ptr<Payload>> finished;
  EndingLoans& loans = EndingLoans::get();
  const std::lock_guard lock(loans.mutex);
  std::deque<EndingLoan>& waiting = loans.waiting[stream.ordinal()];
  for (; !waiting.empty() && is_over(cudaEventQuery(waiting.front().unused)); waiting.pop_front()) {
    cudaEventDestroy(waiting.front().unused);
    finished.push_back(std::move(waiting.front().loan));
  }
}

}  // namespace tfe::detail::gpu
