// cuDNN's convolutions. Every algorithm runs the same loops, in double.

#include "cudnn_convolution.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

namespace stand_in {
namespace {

/// The operands of a call, in its order.
struct ConvolutionData {
  const void* first;
  const void* second;
  void* result;
};

/// Each operand with its channels last; the filter is [out channels, taps, in channels].
struct DenseOperands {
  std::vector<double> x, w, y;
};

/// Calls `step(x, w, y, count)` for each output element and tap, with the `count` channels of its
/// group in the input and the filter.
template <class Step>
void for_each_product(const CudnnConvolution& c, DenseOperands& dense, const Step& step) {
  const auto size = [](int count) { return static_cast<std::size_t>(count); };
  const std::size_t groups = size(c.conv.groups);
  const std::size_t inputs = size(c.w.sizes[1]);
  const std::size_t outputs = size(c.w.sizes[0]) / groups;
  const std::size_t filter = c.w.count() / size(c.w.sizes[0]);
  for_each_tap(c.x, c.y, c.conv.slides, {c.w.sizes[2], c.w.sizes[3], c.w.sizes[4]},
               [&](std::size_t input, std::size_t output, std::size_t tap) {
                 double* x = &dense.x[input * groups * inputs];
                 double* y = &dense.y[output * groups * outputs];
                 for (std::size_t group = 0, k = 0; group < groups; ++group, x += inputs) {
                   for (; k < (group + 1) * outputs; ++k) {
                     step(x, &dense.w[k * filter + tap * inputs], y[k], inputs);
                   }
                 }
               });
}

/// As on an H100, floats lose all but 10 bits of mantissa unless the maths forbids it.
std::vector<double> read_operand(const CudnnConvolution& c, const cudnnTensorStruct& tensor,
                                 const void* data) {
  std::vector<double> values = tensor.read(data);
  if (tensor.type == CUDNN_DATA_FLOAT && c.conv.math != CUDNN_FMA_MATH) {
    for (double& value : values) {
      value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> 42 << 42);
    }
  }
  return values;
}

void compute_convolution(const CudnnConvolution& c, ConvolutionData data, double alpha,
                         double beta) {
  const auto zeros = [](const cudnnTensorStruct& t) { return std::vector<double>(t.count()); };
  if (c.work == CudnnWork::Forward) {
    DenseOperands dense = {read_operand(c, c.x, data.first), read_operand(c, c.w, data.second),
                           zeros(c.y)};
    for_each_product(c, dense, [](const double* x, const double* w, double& y, std::size_t count) {
      double sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += x[i] * w[i];
      y += sum;
    });
    c.y.write(dense.y, alpha, beta, data.result);
  } else if (c.work == CudnnWork::BackwardData) {
    DenseOperands dense = {zeros(c.x), read_operand(c, c.w, data.first),
                           read_operand(c, c.y, data.second)};
    for_each_product(c, dense, [](double* x, const double* w, double y, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) x[i] += w[i] * y;
    });
    c.x.write(dense.x, alpha, beta, data.result);
  } else {
    DenseOperands dense = {read_operand(c, c.x, data.first), zeros(c.w),
                           read_operand(c, c.y, data.second)};
    for_each_product(c, dense, [](const double* x, double* w, double y, std::size_t count) {
      for (std::size_t i = 0; i < count; ++i) w[i] += x[i] * y;
    });
    c.w.write(dense.w, alpha, beta, data.result);
  }
}

/// `ranges` are those of the operands, in the call's order.
cudnnStatus_t queue_convolution(cudnnHandle_t handle, const CudnnConvolution& c, int algorithm,
                                std::array<Range, 3> ranges, void* result, void* workspace,
                                std::size_t bytes, const void* alpha, const void* beta) {
  std::size_t needed = 0;
  if (const cudnnStatus_t status = c.workspace(algorithm, needed)) return status;
  if (bytes < needed) {
    return refuse(CUDNN_STATUS_BAD_PARAM_SIZE_INSUFFICIENT, "the workspace is too small");
  }
  for (const Range range : {ranges[0], ranges[1], ranges[2], Range{workspace, bytes}}) {
    if (reinterpret_cast<std::uintptr_t>(range.start) % 16 != 0) {
      die("a convolution's memory isn't aligned to 16 bytes");
    }
  }
  return submit_cudnn(handle, {c.work, algorithm, c.w.format, c.conv.groups, needed},
                      {ranges[0], ranges[1], ranges[2], {workspace, bytes}},
                      [=, a = scale_at(alpha, c.x.type), b = scale_at(beta, c.x.type)] {
                        if (needed > 0) std::memset(workspace, 0xFF, needed);
                        compute_convolution(c, {ranges[0].start, ranges[1].start, result}, a, b);
                      });
}

template <class Algorithm>
cudnnStatus_t rank_algorithms(const CudnnConvolution& c, int room, int* count,
                              AlgorithmRank<Algorithm>* ranks) {
  if (const cudnnStatus_t status = c.check()) return status;
  *count = 0;
  for (const int algorithm : c.ranking()) {
    if (*count == room) break;
    std::size_t bytes = 0;
    ranks[(*count)++] = {static_cast<Algorithm>(algorithm), c.workspace(algorithm, bytes)};
  }
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace
}  // namespace stand_in

using stand_in::CudnnConvolution;
using stand_in::CudnnWork;

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y, int room, int* count,
    cudnnConvolutionFwdAlgoPerf_t* ranks) {
  return stand_in::rank_algorithms({CudnnWork::Forward, *x, *w, *y, *conv}, room, count, ranks);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t /*handle*/, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t x, int room, int* count,
    cudnnConvolutionBwdDataAlgoPerf_t* ranks) {
  return stand_in::rank_algorithms({CudnnWork::BackwardData, *x, *w, *y, *conv}, room, count,
                                   ranks);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t w, int room, int* count,
    cudnnConvolutionBwdFilterAlgoPerf_t* ranks) {
  return stand_in::rank_algorithms({CudnnWork::BackwardFilter, *x, *w, *y, *conv}, room, count,
                                   ranks);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t y,
    cudnnConvolutionFwdAlgo_t algorithm, std::size_t* bytes) {
  return CudnnConvolution{CudnnWork::Forward, *x, *w, *y, *conv}.workspace(algorithm, *bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t /*handle*/, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnTensorDescriptor_t x,
    cudnnConvolutionBwdDataAlgo_t algorithm, std::size_t* bytes) {
  return CudnnConvolution{CudnnWork::BackwardData, *x, *w, *y, *conv}.workspace(algorithm, *bytes);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t conv, cudnnFilterDescriptor_t w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, std::size_t* bytes) {
  return CudnnConvolution{CudnnWork::BackwardFilter, *x, *w, *y, *conv}.workspace(algorithm,
                                                                                  *bytes);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t x, const void* x_data,
                                      cudnnFilterDescriptor_t w, const void* w_data,
                                      cudnnConvolutionDescriptor_t conv,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace,
                                      std::size_t bytes, const void* beta,
                                      cudnnTensorDescriptor_t y, void* y_data) {
  return stand_in::queue_convolution(handle, {CudnnWork::Forward, *x, *w, *y, *conv}, algorithm,
                                     {x->range(x_data), w->range(w_data), y->range(y_data)}, y_data,
                                     workspace, bytes, alpha, beta);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha,
                                           cudnnFilterDescriptor_t w, const void* w_data,
                                           cudnnTensorDescriptor_t y, const void* y_data,
                                           cudnnConvolutionDescriptor_t conv,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace,
                                           std::size_t bytes, const void* beta,
                                           cudnnTensorDescriptor_t x, void* x_data) {
  return stand_in::queue_convolution(handle, {CudnnWork::BackwardData, *x, *w, *y, *conv},
                                     algorithm,
                                     {w->range(w_data), y->range(y_data), x->range(x_data)}, x_data,
                                     workspace, bytes, alpha, beta);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha,
                                             cudnnTensorDescriptor_t x, const void* x_data,
                                             cudnnTensorDescriptor_t y, const void* y_data,
                                             cudnnConvolutionDescriptor_t conv,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm,
                                             void* workspace, std::size_t bytes, const void* beta,
                                             cudnnFilterDescriptor_t w, void* w_data) {
  return stand_in::queue_convolution(handle, {CudnnWork::BackwardFilter, *x, *w, *y, *conv},
                                     algorithm,
                                     {x->range(x_data), y->range(y_data), w->range(w_data)}, w_data,
                                     workspace, bytes, alpha, beta);
}
