#pragma once

// What cuDNN's handles and descriptors stand for, and what its calls share.

#include <array>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <vector>

#include "cudnn.h"
#include "cudnn_watch.hpp"
#include "stand_in.hpp"

struct cudnnContext {
  int device = 0;
  cudaStream_t stream = nullptr;
};

/// The axes are batch, channels, depth, height and width; images have a depth of one.
struct cudnnTensorStruct {
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] stand_in::Range range(const void* data) const;
  [[nodiscard]] bool is_packed(cudnnTensorFormat_t format) const;
  bool operator==(const cudnnTensorStruct&) const = default;

  /// The elements, channels last.
  [[nodiscard]] std::vector<double> read(const void* data) const;
  /// Stores `alpha * values + beta * data`. A `beta` of zero ignores what was there.
  void write(const std::vector<double>& values, double alpha, double beta, void* data) const;

  /// Zero until it is set.
  int rank = 0;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::array<int, 5> sizes{};
  std::array<int, 5> strides{};
};

/// Its batch is the output channels.
struct cudnnFilterStruct : cudnnTensorStruct {
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
};

namespace stand_in {

/// How a window moves along one axis.
struct Slide {
  /// Less than one if the window doesn't fit.
  [[nodiscard]] long long outputs(int input, int window) const {
    const long long room = input + 2LL * pad - (window - 1LL) * dilation - 1;
    return room < 0 ? 0 : room / stride + 1;
  }

  int pad = 0;
  int stride = 1;
  int dilation = 1;
};

using Slides = std::array<Slide, 3>;

/// Calls `visit(input, output, tap)` for each tap inside `x` of each pixel of `y`, in order. They
/// count pixels, through the whole batch.
void for_each_tap(const cudnnTensorStruct& x, const cudnnTensorStruct& y, const Slides& slides,
                  const std::array<int, 3>& window,
                  const std::function<void(std::size_t, std::size_t, std::size_t)>& visit);

/// An `alpha` or `beta`, which is a double for doubles and otherwise a float.
double scale_at(const void* scale, cudnnDataType_t type);

/// Keeps `reason` for `cudnnGetLastErrorString`.
cudnnStatus_t refuse(cudnnStatus_t status, const char* reason);

cudnnStatus_t submit_cudnn(cudnnHandle_t handle, const CudnnCall& call,
                           std::initializer_list<Range> ranges, std::function<void()> work);

}  // namespace stand_in

struct cudnnConvolutionStruct {
  /// Zero until it is set.
  int axes = 0;
  stand_in::Slides slides{};
  cudnnDataType_t computed = CUDNN_DATA_FLOAT;
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

struct cudnnPoolingStruct {
  /// Zeros until it is set.
  std::array<int, 3> window{};
  stand_in::Slides slides{};
};
