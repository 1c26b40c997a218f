#include "stream.hpp"

#include <algorithm>
#include <string>
#include <thread>

#include "tfe/runtime/stop_scope.hpp"

namespace tfe::detail::gpu {
namespace {

/// Whether CUDA refuses every later call of the process.
bool is_fatal(cudaError_t error) {
  switch (error) {
    case cudaErrorECCUncorrectable:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure: return true;
    default: return false;
  }
}

bool can_be_stopped(const StopSignal& stop) {
  bool possible = false;
  stop.for_each_token([&](const std::stop_token& /*token*/) { possible = true; });
  return possible;
}

}  // namespace

Failure OpStream::failure(ErrorCode code) {
  // Or the user's next look at CUDA's last error would find ours.
  cudaGetLastError();
  const auto error = static_cast<cudaError_t>(code);
  if (is_fatal(error)) return Failure(blame(error));
  if (error == cudaErrorMemoryAllocation) {
    return fail(Code::ResourceExhausted, "GPU {} is out of memory", ordinal_);
  }
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorUnsupportedPtxVersion) {
    return fail(Code::Unimplemented,
                "the kernel wasn't compiled for GPU {}: add its compute capability to the option "
                "gpu_architectures ({})",
                ordinal_, cudaGetErrorName(error));
  }
  return fail(Code::Internal, "CUDA failed on GPU {} with {}: {}", ordinal_,
              cudaGetErrorName(error), cudaGetErrorString(error));
}

Error OpStream::blame(cudaError_t error) {
  const std::lock_guard lock(mutex_);
  if (fault_) return *fault_;
  const std::uint64_t suspects = launches_ - acquitted_;
  std::string message =
      fmt::format("a kernel faulted on GPU {} with {} ({}), so this process can't use it again",
                  ordinal_, cudaGetErrorName(error), cudaGetErrorString(error));
  if (suspects > 1) {
    message += fmt::format(
        "; this op is {} of the {} that were launched since the last wait, and "
        "TFE_CUDA_SYNCHRONOUS=1 shows which it was",
        custom_number_ != 0 ? "the first custom one" : "the last", suspects);
  }
  fault_ = Error(Code::Internal, std::move(message));
  const LaunchedOp& op = custom_number_ != 0 ? custom_ : newest_;
  if (suspects > 0) fault_ = fault_->at(op.name, op.location);
  faulted_.store(true, std::memory_order_release);
  return *fault_;
}

Status OpStream::query() {
  const cudaError_t state = cudaStreamQuery(stream_);
  return state == cudaErrorNotReady ? Status() : check(state);
}

void OpStream::note_launch(LaunchedOp op, bool is_custom) {
  const std::lock_guard lock(mutex_);
  ++launches_;
  newest_ = op;
  if (is_custom && custom_number_ == 0) {
    custom_ = op;
    custom_number_ = launches_;
  }
}

std::uint64_t OpStream::launches() {
  const std::lock_guard lock(mutex_);
  return launches_;
}

void OpStream::acquit(std::uint64_t launches) {
  const std::lock_guard lock(mutex_);
  acquitted_ = std::max(acquitted_, launches);
  if (custom_number_ <= acquitted_) custom_number_ = 0;
}

Status OpStream::wait(cudaEvent_t event) {
  const StopSignal stop = StopSignal::current();
  if (!can_be_stopped(stop)) return check(cudaEventSynchronize(event));
  // CUDA's own wait spins too, but can't be woken.
  for (cudaError_t state = cudaEventQuery(event);; state = cudaEventQuery(event)) {
    if (state != cudaErrorNotReady) return check(state);
    if (stop.requested()) return cancelled();
    std::this_thread::yield();
  }
}

Status OpStream::wait_for_all() {
  if (!can_be_stopped(StopSignal::current())) return check(cudaStreamSynchronize(stream_));
  cudaEvent_t event = nullptr;
  TFE_TRY(check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming)));
  Status status = check(cudaEventRecord(event, stream_));
  if (status) status = wait(event);
  cudaEventDestroy(event);
  return status;
}

Status OpStream::order(cudaStream_t awaited, cudaStream_t waiter) {
  cudaEvent_t event = nullptr;
  TFE_TRY(check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming)));
  Status status = check(cudaEventRecord(event, awaited));
  if (status) status = check(cudaStreamWaitEvent(waiter, event, 0));
  cudaEventDestroy(event);
  return status;
}

}  // namespace tfe::detail::gpu
