#include "library.hpp"

#include <utility>

#include "../gpu.hpp"

namespace tfe::detail::gpu {
namespace {

struct SharedCudnn {
  std::mutex mutex;
  cudnnHandle_t handle = nullptr;
};

Code code_of_cudnn(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
      status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    return Code::ResourceExhausted;
  }
  return CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED ? Code::Unimplemented
                                                                     : Code::Internal;
}

}  // namespace

Status check_cudnn(Launch& launch, cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return {};
  std::array<char, 256> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size() - 1);
  TFE_TRY(Gpu::at(launch.ordinal()).stream.query());
  return fail(code_of_cudnn(status), "cuDNN failed on GPU {} with {}{}{}", launch.ordinal(),
              cudnnGetErrorString(status), reason[0] != 0 ? ": " : "", reason.data());
}

Result<CudnnSession> CudnnSession::begin(Launch& launch) {
  auto& shared = state_of_gpu<SharedCudnn>(launch.ordinal());
  std::unique_lock lock(shared.mutex);
  if (shared.handle == nullptr) {
    auto handle = TFE_TRY(create_in_cudnn<cudnnDestroy>(launch, cudnnCreate));
    TFE_TRY(check_cudnn(launch, cudnnSetStream(handle.get(), launch.stream)));
    shared.handle = handle.release();
  }
  return CudnnSession{std::move(lock), shared.handle};
}

CudnnAxes packed_strides(const CudnnAxes& sizes, DataFormat format) {
  const auto [batch, channels, depth, height, width] = sizes;
  const int pixels = depth * height * width;
  if (format == DataFormat::NCHW) return {channels * pixels, pixels, height * width, width, 1};
  return {channels * pixels, 1, height * width * channels, width * channels, channels};
}

Result<TensorDescriptor> describe_tensor(Launch& launch, DType dtype, const CudnnAxes& sizes,
                                         bool has_depth, DataFormat format) {
  auto tensor =
      TFE_TRY(create_in_cudnn<cudnnDestroyTensorDescriptor>(launch, cudnnCreateTensorDescriptor));
  TFE_TRY(check_cudnn(launch, cudnnSetTensorNdDescriptor(
                                  tensor.get(), cudnn_type(dtype), has_depth ? 5 : 4,
                                  listed_axes(sizes, has_depth).data(),
                                  listed_axes(packed_strides(sizes, format), has_depth).data())));
  return tensor;
}

cudnnDataType_t cudnn_type(DType dtype) {
  switch (dtype) {
    case DType::Float16: return CUDNN_DATA_HALF;
    case DType::BFloat16: return CUDNN_DATA_BFLOAT16;
    case DType::Float64: return CUDNN_DATA_DOUBLE;
    default: return CUDNN_DATA_FLOAT;
  }
}

const void* cudnn_scale(DType dtype, bool is_one) {
  static constexpr std::array<float, 2> floats = {0, 1};
  static constexpr std::array<double, 2> doubles = {0, 1};
  const std::size_t index = is_one ? 1 : 0;
  return dtype == DType::Float64 ? static_cast<const void*>(&doubles[index]) : &floats[index];
}

}  // namespace tfe::detail::gpu
