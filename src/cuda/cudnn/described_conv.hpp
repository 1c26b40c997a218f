#pragma once

#include <cstddef>
#include <vector>

#include "library.hpp"

namespace tfe::detail::gpu {

// The sizes that cuDNN sees.
CudnnAxes padded_input_sizes(const Convolution& conv);
CudnnAxes filter_sizes(const Convolution& conv);
CudnnAxes output_sizes(const Convolution& conv);

enum class ConvMethod : std::uint8_t {
  /// Sums the products in a fixed order.
  Ordered,
  /// Sums them with atomics, in the result's dtype.
  Atomic,
  // These lose a few bits, and spread a NaN over its neighbours.
  Fourier,
  Winograd,
  /// Gives wrong results for some shapes (NVIDIA's bug 2072856), so TensorFlow shuns it too.
  Faulty,
};

struct ConvAlgorithm {
  /// In the enumeration for the convolution's result.
  int id;
  ConvMethod method;
  std::size_t workspace = 0;
};

/// A convolution as cuDNN knows it, with all three tensors in one format.
class DescribedConv {
 public:
  static Result<DescribedConv> make(Launch& launch, const Convolution& conv, DataFormat format);

  /// Every algorithm, the heuristic's favourites first, without their workspace.
  [[nodiscard]] std::vector<ConvAlgorithm> algorithms(cudnnHandle_t handle) const;

  /// Fails if the algorithm doesn't serve this convolution.
  cudnnStatus_t find_workspace(cudnnHandle_t handle, ConvAlgorithm& algorithm) const;

  /// The operands are aligned, and in this format.
  cudnnStatus_t run(cudnnHandle_t handle, const ConvAlgorithm& algorithm,
                    const ConvOperands& operands, void* workspace) const;

 private:
  DescribedConv() = default;

  /// Returns `body(calls, first, second, result)`: the three functions of cuDNN for this result,
  /// and the descriptors in the order in which they take them.
  template <class Body>
  auto with_calls(const Body& body) const;

  ConvResult result_{};
  DType dtype_{};
  TensorDescriptor x_, y_;
  OwnedHandle<cudnnFilterDescriptor_t, cudnnDestroyFilterDescriptor> filter_;
  OwnedHandle<cudnnConvolutionDescriptor_t, cudnnDestroyConvolutionDescriptor> conv_;
};

}  // namespace tfe::detail::gpu
