// Choosing a format and an algorithm. cuDNN's heuristic can be three times too slow, and its own
// search sees one format and not the copies, so each candidate is timed here as a whole.

#include "conv_plan.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "../gpu.hpp"

namespace tfe::detail::gpu {
namespace {

constexpr float never_ran = std::numeric_limits<float>::infinity();

std::int64_t count_of(const CudnnAxes& sizes) {
  std::int64_t count = 1;
  for (const int size : sizes) count *= size;
  return count;
}

/// Below a million products or so, any algorithm takes about as long as its launch.
bool is_worth_timing(const Convolution& conv) {
  return count_of(output_sizes(conv)) / conv.out_channels * count_of(filter_sizes(conv)) >= 1 << 20;
}

/// Transforms magnify the rounding of TF32 and of 16-bit floats, as Winograd's does any rounding
/// for a filter larger than 3 by 3.
bool is_exact_enough(ConvMethod method, const Convolution& conv) {
  if (method == ConvMethod::Ordered || method == ConvMethod::Atomic) return true;
  if (!is_worth_timing(conv) || conv.allows_tf32 || size_of(conv.dtype) == 2) return false;
  if (method != ConvMethod::Winograd) return method == ConvMethod::Fourier;
  return std::ranges::all_of(conv.axes, [](const ConvAxis& axis) { return axis.window <= 3; });
}

/// A near tie goes to the method that is exact and repeats. Short runs differ by a few microseconds
/// for no reason of their own.
float cost_of(ConvMethod method, float milliseconds) {
  return method == ConvMethod::Ordered ? milliseconds : milliseconds * 1.04F + 0.003F;
}

/// Whether a failure is the candidate's own, so that another may do better.
bool spares_other_candidates(Launch& launch, const Status& failed) {
  return code_of(failed) != Code::Cancelled && Gpu::at(launch.ordinal()).stream.health();
}

class GpuStopwatch {
 public:
  static Result<GpuStopwatch> make(Launch& launch) {
    GpuStopwatch watch;
    for (Event* event : {&watch.start_, &watch.end_}) {
      cudaEvent_t made = nullptr;
      TFE_TRY(launch.check(cudaEventCreateWithFlags(&made, cudaEventDefault)));
      event->reset(made);
    }
    return watch;
  }

  /// The least milliseconds that `run` takes; `never_ran` if it fails. It gets few tries if it is
  /// far behind `rival`.
  template <class Run>
  Result<float> time(Launch& launch, const Run& run, float rival) const {
    float least = never_ran;
    // The first run loads kernels and grows the pool.
    Status ran = run();
    for (int tries = 0; ran && tries < 3; ++tries) {
      TFE_TRY(launch.check(cudaEventRecord(start_.get(), launch.stream)));
      ran = run();
      TFE_TRY(launch.check(cudaEventRecord(end_.get(), launch.stream)));
      TFE_TRY(launch.read_now(nullptr, nullptr, 0));
      float milliseconds = 0;
      TFE_TRY(launch.check(cudaEventElapsedTime(&milliseconds, start_.get(), end_.get())));
      least = std::min(least, milliseconds);
      if (least > 2 * rival || least > long_enough) break;
    }
    if (ran) return least;
    if (!spares_other_candidates(launch, ran)) return Failure(ran.error());
    return never_ran;
  }

 private:
  using Event = OwnedHandle<cudaEvent_t, cudaEventDestroy>;

  /// Milliseconds beside which the noise of one reading is small.
  static constexpr float long_enough = 2;

  Event start_, end_;
};

}  // namespace

Result<ConvPlan> ConvPlan::make(Launch& launch, cudnnHandle_t handle, const Convolution& conv,
                                const ConvOperands& operands) {
  ConvPlan plan;
  TFE_TRY(plan.list_candidates(launch, handle, conv));
  if (is_worth_timing(conv) && plan.candidates_.size() > 1) {
    ConvOperands trial = {operands.x, operands.filter, operands.y};
    if (operands.accumulates) {
      const auto size = static_cast<std::int64_t>(size_of(conv.dtype));
      trial.filter = launch.scratch<std::byte>(count_of(filter_sizes(conv)) * size);
      if (trial.filter == nullptr) TFE_TRY(launch.check(out_of_memory));
    }
    TFE_TRY(plan.time_candidates(launch, handle, trial));
  }
  std::ranges::sort(plan.candidates_, {}, [](const Candidate& candidate) {
    return std::tuple(candidate.is_last_resort, candidate.cost, candidate.position);
  });
  return plan;
}

Status ConvPlan::list_candidates(Launch& launch, cudnnHandle_t handle, const Convolution& conv) {
  std::size_t free = 0;
  std::size_t total = 0;
  TFE_TRY(launch.check(cudaMemGetInfo(&free, &total)));
  const std::size_t most_workspace = total / 16;
  const bool shuns_atomics = !is_worth_timing(conv) || size_of(conv.dtype) == 2;
  const DataFormat other = conv.format == DataFormat::NHWC ? DataFormat::NCHW : DataFormat::NHWC;
  cudnnStatus_t refusal = CUDNN_STATUS_NOT_SUPPORTED;
  for (const DataFormat format : {conv.format, other}) {
    formats_.push_back(TFE_TRY(ArrangedConv::make(launch, conv, format)));
    const DescribedConv& described = formats_.back().described();
    for (ConvAlgorithm algorithm : described.algorithms(handle)) {
      if (!is_exact_enough(algorithm.method, conv)) continue;
      if (const cudnnStatus_t status = described.find_workspace(handle, algorithm)) {
        if (CUDNN_STATUS_CATEGORY(status) != CUDNN_STATUS_NOT_SUPPORTED) refusal = status;
        continue;
      }
      // What takes more than its share of memory is still better than an error.
      const bool is_last_resort = algorithm.workspace > most_workspace ||
                                  (shuns_atomics && algorithm.method == ConvMethod::Atomic);
      if (algorithm.workspace < total) {
        candidates_.push_back({candidates_.size(), formats_.size() - 1, algorithm, is_last_resort});
      }
    }
  }
  return candidates_.empty() ? check_cudnn(launch, refusal) : Status();
}

Status ConvPlan::time_candidates(Launch& launch, cudnnHandle_t handle,
                                 const ConvOperands& operands) {
  const GpuStopwatch watch = TFE_TRY(GpuStopwatch::make(launch));
  float best = never_ran;
  for (Candidate& candidate : candidates_) {
    if (candidate.is_last_resort) continue;
    const auto run = [&] {
      return formats_[candidate.format].run(launch, handle, candidate.algorithm, operands);
    };
    const float milliseconds = TFE_TRY(watch.time(launch, run, best));
    candidate.cost = cost_of(candidate.algorithm.method, milliseconds);
    best = std::min(best, candidate.cost);
  }
  return {};
}

Status ConvPlan::run(Launch& launch, cudnnHandle_t handle, const ConvOperands& operands) {
  Status reported;
  for (auto candidate = candidates_.begin(); candidate != candidates_.end(); ++candidate) {
    Status ran = formats_[candidate->format].run(launch, handle, candidate->algorithm, operands);
    if (ran) std::rotate(candidates_.begin(), candidate, candidate + 1);
    if (ran || !spares_other_candidates(launch, ran)) return ran;
    if (reported || code_of(reported) == Code::Unimplemented) reported = std::move(ran);
  }
  return reported;
}

}  // namespace tfe::detail::gpu
