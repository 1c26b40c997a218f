// cuDNN's handles, descriptors and errors.

#include "cudnn_objects.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <utility>

namespace stand_in {
namespace {

thread_local const char* last_cudnn_reason = "";

std::function<cudnnStatus_t(const CudnnCall&)>& cudnn_watcher() {
  static auto* const watcher = new std::function<cudnnStatus_t(const CudnnCall&)>;
  return *watcher;
}

template <class Object>
cudnnStatus_t create_object(Object** object) {
  *object = new Object;
  return CUDNN_STATUS_SUCCESS;
}

template <class Object>
cudnnStatus_t destroy_object(Object* object) {
  delete object;
  return CUDNN_STATUS_SUCCESS;
}

/// Gives the entries for images one for the depth.
std::array<int, 5> with_depth(int rank, const int* entries) {
  return {entries[0], entries[1], rank == 5 ? entries[2] : 1, entries[rank - 2], entries[rank - 1]};
}

cudnnStatus_t set_sizes(cudnnTensorStruct& tensor, cudnnDataType_t type, int rank,
                        const int* sizes) {
  if (rank != 4 && rank != 5) return refuse(CUDNN_STATUS_NOT_SUPPORTED, "the rank isn't 4 or 5");
  std::int64_t count = 1;
  for (const int size : with_depth(rank, sizes)) {
    if (size <= 0) return refuse(CUDNN_STATUS_BAD_PARAM, "a size isn't positive");
    count *= size;
    if (count > INT32_MAX) return refuse(CUDNN_STATUS_NOT_SUPPORTED, "there are 2^31 elements");
  }
  tensor = {rank, type, with_depth(rank, sizes), {}};
  return CUDNN_STATUS_SUCCESS;
}

std::array<int, 5> packed_strides(const std::array<int, 5>& sizes, cudnnTensorFormat_t format) {
  using Order = std::array<std::size_t, 5>;
  std::array<int, 5> strides{};
  int stride = 1;
  for (const std::size_t axis :
       format == CUDNN_TENSOR_NHWC ? Order{1, 4, 3, 2, 0} : Order{4, 3, 2, 1, 0}) {
    strides[axis] = std::exchange(stride, stride * sizes[axis]);
  }
  return strides;
}

}  // namespace

CudnnWatch::CudnnWatch(std::function<cudnnStatus_t(const CudnnCall&)> watch) {
  cudnn_watcher() = std::move(watch);
}

CudnnWatch::~CudnnWatch() { cudnn_watcher() = nullptr; }

cudnnStatus_t refuse(cudnnStatus_t status, const char* reason) {
  last_cudnn_reason = reason;
  return status;
}

cudnnStatus_t submit_cudnn(cudnnHandle_t handle, const CudnnCall& call,
                           std::initializer_list<Range> ranges, std::function<void()> work) {
  if (int device = 0; cudaGetDevice(&device) == cudaSuccess && device != handle->device) {
    die("a cuDNN handle was used while another device was current");
  }
  if (std::ranges::any_of(ranges, [](Range r) { return r.start == nullptr && r.bytes > 0; })) {
    return refuse(CUDNN_STATUS_BAD_PARAM_NULL_POINTER, "a pointer is null");
  }
  if (const cudnnStatus_t status = cudnn_watcher() ? cudnn_watcher()(call) : CUDNN_STATUS_SUCCESS) {
    return refuse(status, "a test refused the call");
  }
  switch (submit(handle->stream, ranges, std::move(work))) {
    case cudaSuccess: return CUDNN_STATUS_SUCCESS;
    case cudaErrorInvalidValue: die("cuDNN was given memory that is no block of its device");
    case cudaErrorInvalidResourceHandle:
      return refuse(CUDNN_STATUS_BAD_PARAM_STREAM_MISMATCH, "the stream is another device's");
    default: return refuse(CUDNN_STATUS_EXECUTION_FAILED_CUDART, "a launch failed");
  }
}

}  // namespace stand_in

bool cudnnTensorStruct::is_packed(cudnnTensorFormat_t format) const {
  const std::array<int, 5> packed = stand_in::packed_strides(sizes, format);
  for (std::size_t axis = 0; axis < packed.size(); ++axis) {
    if (strides[axis] != packed[axis] && (axis != 2 || rank == 5)) return false;
  }
  return true;
}

const char* cudnnGetErrorString(cudnnStatus_t status) {
#define TFE_STAND_IN_CUDNN_NAME(name, value) \
  if (status == (value)) return #name;
  TFE_STAND_IN_CUDNN_STATUSES(TFE_STAND_IN_CUDNN_NAME)
  return "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char* message, std::size_t size) {
  std::snprintf(message, size, "%s", std::exchange(stand_in::last_cudnn_reason, ""));
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return CUDNN_STATUS_NOT_INITIALIZED;
  *handle = new cudnnContext{device};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return stand_in::destroy_object(handle); }

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor) {
  return stand_in::create_object(tensor);
}
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) {
  return stand_in::destroy_object(tensor);
}
cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filter) {
  return stand_in::create_object(filter);
}
cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter) {
  return stand_in::destroy_object(filter);
}
cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* conv) {
  return stand_in::create_object(conv);
}
cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t conv) {
  return stand_in::destroy_object(conv);
}
cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* pool) {
  return stand_in::create_object(pool);
}
cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t pool) {
  return stand_in::destroy_object(pool);
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type,
                                         int rank, const int sizes[], const int strides[]) {
  if (const cudnnStatus_t status = stand_in::set_sizes(*tensor, type, rank, sizes)) return status;
  tensor->strides = stand_in::with_depth(rank, strides);
  if (std::ranges::min(tensor->strides) > 0) return CUDNN_STATUS_SUCCESS;
  return stand_in::refuse(CUDNN_STATUS_BAD_PARAM, "a stride isn't positive");
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int sizes[]) {
  if (const cudnnStatus_t status = stand_in::set_sizes(*filter, type, rank, sizes)) return status;
  filter->strides = stand_in::packed_strides(filter->sizes, format);
  filter->format = format;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t conv, int axes,
                                              const int pads[], const int strides[],
                                              const int dilations[],
                                              cudnnConvolutionMode_t /*mode*/,
                                              cudnnDataType_t computed) {
  using stand_in::refuse;
  if (axes != 2 && axes != 3) return refuse(CUDNN_STATUS_NOT_SUPPORTED, "there aren't 2 or 3 axes");
  if (computed == CUDNN_DATA_BFLOAT16) {
    return refuse(CUDNN_STATUS_BAD_PARAM, "bfloat16 is no type to compute in");
  }
  stand_in::Slides slides{};
  for (int axis = 0; axis < axes; ++axis) {
    if (pads[axis] < 0 || strides[axis] <= 0 || dilations[axis] <= 0) {
      return refuse(CUDNN_STATUS_BAD_PARAM, "a padding, stride or dilation is out of range");
    }
    *(slides.end() - axes + axis) = {pads[axis], strides[axis], dilations[axis]};
  }
  conv->axes = axes;
  conv->slides = slides;
  conv->computed = computed;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t conv, int groups) {
  if (groups <= 0) return stand_in::refuse(CUDNN_STATUS_BAD_PARAM, "there are no groups");
  conv->groups = groups;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t conv, cudnnMathType_t math) {
  conv->math = math;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t pool,
                                          cudnnPoolingMode_t /*mode*/,
                                          cudnnNanPropagation_t /*nan*/, int height, int width,
                                          int pad_rows, int pad_columns, int stride_rows,
                                          int stride_columns) {
  if (std::min({height, width, stride_rows, stride_columns}) <= 0 ||
      std::min(pad_rows, pad_columns) < 0) {
    return stand_in::refuse(CUDNN_STATUS_BAD_PARAM, "a window, padding or stride is out of range");
  }
  *pool = {{1, height, width}, {{{}, {pad_rows, stride_rows}, {pad_columns, stride_columns}}}};
  return CUDNN_STATUS_SUCCESS;
}
