#pragma once

#include <cstddef>
#include <vector>

#include "cudnn_objects.hpp"

namespace stand_in {

/// A convolution or one of its gradients, whose tensors are named as in the forward pass.
struct CudnnConvolution {
  /// Whether the descriptors agree, and describe something that cuDNN does.
  [[nodiscard]] cudnnStatus_t check() const;
  /// Fails if the algorithm doesn't serve this convolution.
  cudnnStatus_t workspace(int algorithm, std::size_t& bytes) const;
  /// The algorithms, in the order of the pretend heuristic.
  [[nodiscard]] std::vector<int> ranking() const;

  CudnnWork work;
  cudnnTensorStruct x;
  cudnnFilterStruct w;
  cudnnTensorStruct y;
  cudnnConvolutionStruct conv;
};

}  // namespace stand_in
