#pragma once

// Lets a test see the calls that reach the stand-in for cuDNN, and make them fail.

#include <cstddef>
#include <functional>

#include "cudnn.h"

namespace stand_in {

enum class CudnnWork { Forward, BackwardData, BackwardFilter, Pooling };

/// A valid call that is about to be queued. A pooling has only `work`.
struct CudnnCall {
  CudnnWork work;
  int algorithm = 0;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  int groups = 1;
  std::size_t workspace = 0;
};

/// While it lives, each call is shown to `watch`, and fails with what that returns.
class CudnnWatch {
 public:
  explicit CudnnWatch(std::function<cudnnStatus_t(const CudnnCall&)> watch);
  CudnnWatch(const CudnnWatch&) = delete;
  CudnnWatch& operator=(const CudnnWatch&) = delete;
  ~CudnnWatch();
};

}  // namespace stand_in
