#pragma once

#include <array>
#include <cstdint>

#include "described_conv.hpp"
#include "tfe/cuda/calls/copy.hpp"

namespace tfe::detail::gpu {

/// How one of an op's tensors is laid out for cuDNN.
struct CudnnLayout {
  /// From the op's elements to cuDNN's, outermost first in the op's tensor.
  std::array<CopyLoop, 5> loops;
  /// The padding of the same axes.
  std::array<PaddedAxis, 5> axes;
  /// Where the first element goes, and how many there are with the padding.
  std::int64_t start;
  std::int64_t count;
  bool is_padded;
  bool is_permuted;
};

/// A convolution in one of cuDNN's formats, with the copies that bring the op's tensors into it.
class ArrangedConv {
 public:
  static Result<ArrangedConv> make(Launch& launch, const Convolution& conv, DataFormat format);

  [[nodiscard]] const DescribedConv& described() const { return described_; }

  /// Its working memory is free again when it returns, so one op may try many algorithms.
  Status run(Launch& launch, cudnnHandle_t handle, const ConvAlgorithm& algorithm,
             const ConvOperands& operands) const;

 private:
  ArrangedConv(const Convolution& conv, DataFormat format, DescribedConv described);

  DescribedConv described_;
  ConvResult result_;
  std::size_t element_size_;
  /// In the order of `ConvResult`.
  std::array<CudnnLayout, 3> layouts_;
};

}  // namespace tfe::detail::gpu
