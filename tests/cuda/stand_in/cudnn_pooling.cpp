// cuDNN's average pooling, which leaves padding out of the count.

#include "cudnn_objects.hpp"

namespace stand_in {
namespace {

cudnnStatus_t check_pooling(const cudnnPoolingStruct& pool, const cudnnTensorStruct& x,
                            const cudnnTensorStruct& y) {
  if (pool.window[0] == 0 || x.rank != 4 || y.rank != 4 || x.type != y.type ||
      x.sizes[0] != y.sizes[0] || x.sizes[1] != y.sizes[1]) {
    return refuse(CUDNN_STATUS_BAD_PARAM, "the descriptors don't agree");
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (pool.slides[axis].outputs(x.sizes[axis + 2], pool.window[axis]) != y.sizes[axis + 2]) {
      return refuse(CUDNN_STATUS_BAD_PARAM, "the output has the wrong size");
    }
    if (pool.slides[axis].pad >= pool.window[axis]) die("cuDNN averaged a window of padding");
  }
  for (const cudnnTensorFormat_t format : {CUDNN_TENSOR_NCHW, CUDNN_TENSOR_NHWC}) {
    if (x.is_packed(format) && y.is_packed(format) && x.type != CUDNN_DATA_BFLOAT16) {
      return CUDNN_STATUS_SUCCESS;
    }
  }
  return refuse(CUDNN_STATUS_NOT_SUPPORTED, "pooling doesn't take this type or layout");
}

/// The means of `values`, or backwards the gradient for the input.
std::vector<double> average(const cudnnPoolingStruct& pool, const cudnnTensorStruct& x,
                            const cudnnTensorStruct& y, const std::vector<double>& values,
                            bool backwards) {
  const auto channels = static_cast<std::size_t>(x.sizes[1]);
  std::vector<double> taps(y.count() / channels);
  for_each_tap(x, y, pool.slides, pool.window,
               [&](std::size_t, std::size_t output, std::size_t) { ++taps[output]; });
  std::vector<double> result(backwards ? x.count() : y.count());
  for_each_tap(x, y, pool.slides, pool.window,
               [&](std::size_t input, std::size_t output, std::size_t) {
                 const double* from = &values[(backwards ? output : input) * channels];
                 double* to = &result[(backwards ? input : output) * channels];
                 for (std::size_t c = 0; c < channels; ++c) to[c] += from[c] / taps[output];
               });
  return result;
}

}  // namespace
}  // namespace stand_in

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pool,
                                  const void* alpha, cudnnTensorDescriptor_t x, const void* x_data,
                                  const void* beta, cudnnTensorDescriptor_t y, void* y_data) {
  using namespace stand_in;
  if (const cudnnStatus_t status = check_pooling(*pool, *x, *y)) return status;
  return submit_cudnn(handle, {CudnnWork::Pooling}, {x->range(x_data), y->range(y_data)},
                      [=, how = *pool, in = *x, out = *y, a = scale_at(alpha, x->type),
                       b = scale_at(beta, x->type)] {
                        out.write(average(how, in, out, in.read(x_data), false), a, b, y_data);
                      });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t pool,
                                   const void* alpha, cudnnTensorDescriptor_t y, const void* y_data,
                                   cudnnTensorDescriptor_t dy, const void* dy_data,
                                   cudnnTensorDescriptor_t x, const void* x_data, const void* beta,
                                   cudnnTensorDescriptor_t dx, void* dx_data) {
  using namespace stand_in;
  if (*x != *dx || *y != *dy) return refuse(CUDNN_STATUS_BAD_PARAM, "a gradient's layout differs");
  if (const cudnnStatus_t status = check_pooling(*pool, *x, *y)) return status;
  return submit_cudnn(handle, {CudnnWork::Pooling},
                      {x->range(x_data), y->range(y_data), dx->range(dx_data), dy->range(dy_data)},
                      [=, how = *pool, in = *x, out = *y, a = scale_at(alpha, x->type),
                       b = scale_at(beta, x->type)] {
                        in.write(average(how, in, out, out.read(dy_data), true), a, b, dx_data);
                      });
}
