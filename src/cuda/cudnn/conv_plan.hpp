#pragma once

#include <cstddef>
#include <vector>

#include "arranged_conv.hpp"

namespace tfe::detail::gpu {

/// The ways in which cuDNN can do one convolution, best first. Its user holds the `CudnnSession`.
class ConvPlan {
 public:
  /// It may overwrite the result among `operands`, unless they accumulate.
  static Result<ConvPlan> make(Launch& launch, cudnnHandle_t handle, const Convolution& conv,
                               const ConvOperands& operands);

  /// Takes the first way that works, which leads from then on.
  Status run(Launch& launch, cudnnHandle_t handle, const ConvOperands& operands);

 private:
  struct Candidate {
    /// In the order of the formats and of the heuristic, which decides where nothing is timed.
    std::size_t position;
    /// Among `formats_`.
    std::size_t format;
    ConvAlgorithm algorithm;
    bool is_last_resort;
    float cost = 0;
  };

  ConvPlan() = default;

  Status list_candidates(Launch& launch, cudnnHandle_t handle, const Convolution& conv);
  Status time_candidates(Launch& launch, cudnnHandle_t handle, const ConvOperands& operands);

  /// The op's own comes first.
  std::vector<ArrangedConv> formats_;
  std::vector<Candidate> candidates_;
};

}  // namespace tfe::detail::gpu
