// The plans of each GPU, which all contexts share.

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "../gpu.hpp"
#include "conv_plan.hpp"

namespace tfe::detail::gpu {
namespace {

/// Its user holds the GPU's `CudnnSession`.
class ConvPlanCache {
 public:
  Status run(Launch& launch, cudnnHandle_t handle, const Convolution& conv,
             const ConvOperands& operands) {
    if (const auto kept = plans_.find(conv); kept != plans_.end()) {
      kept->second.last_use = ++uses_;
      return kept->second.plan.run(launch, handle, operands);
    }
    ConvPlan plan = TFE_TRY(ConvPlan::make(launch, handle, conv, operands));
    // A plan that doesn't run was not timed either, so it isn't kept.
    TFE_TRY(plan.run(launch, handle, operands));
    if (plans_.size() == most_plans) {
      plans_.erase(std::ranges::min_element(
          plans_, {}, [](const auto& entry) { return entry.second.last_use; }));
    }
    plans_.emplace(conv, Kept{std::move(plan), ++uses_});
    return {};
  }

 private:
  static constexpr std::size_t most_plans = 2048;

  struct Kept {
    ConvPlan plan;
    std::uint64_t last_use;
  };

  std::map<Convolution, Kept> plans_;
  std::uint64_t uses_ = 0;
};

}  // namespace

Status convolve_in_cudnn(Launch& launch, const Convolution& conv, const ConvOperands& operands) {
  const CudnnSession session = TFE_TRY(CudnnSession::begin(launch));
  return state_of_gpu<ConvPlanCache>(launch.ordinal()).run(launch, session.handle, conv, operands);
}

}  // namespace tfe::detail::gpu
