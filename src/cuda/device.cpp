// The functions of tfe/cuda/device.hpp.

#include "tfe/cuda/device.hpp"

#include <string_view>

#include "cuda_device.hpp"

namespace tfe {
namespace detail::gpu {
namespace {

Failure no_gpus(cudaError_t error) {
  cudaGetLastError();
  std::string_view reason = "the driver found none";
  if (error == cudaErrorInsufficientDriver || error == cudaErrorStubLibrary) {
    reason = "NVIDIA's driver is missing, or older than the CUDA that this program was built with";
  } else if (error != cudaErrorNoDevice) {
    reason = cudaGetErrorString(error);
  }
  return fail(Code::Unavailable, "there is no GPU to use: {} ({})", reason,
              cudaGetErrorName(error));
}

/// Returns `body(device)`, with that GPU started and current.
template <class Body>
auto with_gpu(const Result<DeviceRef<Cuda>>& given, std::string_view function, Location caller,
              const Body& body) -> decltype(body(std::declval<CudaDevice&>())) {
  DeviceState* state = TFE_TRY(state_of(given));
  const auto run = [&]() -> decltype(body(std::declval<CudaDevice&>())) {
    CudaDevice* device = CudaDevice::of(state);
    if (device == nullptr) return invalid_argument("it takes one GPU, got {}", state->name());
    TFE_TRY(device->gpu().ready());
    const Current current(device->index());
    return body(*device);
  };
  auto result = run();
  if (result || !result.error().op().empty()) return result;
  return attribute(result.error(), function, caller);
}

}  // namespace

Status discover(const std::shared_ptr<ContextState>& context, const AnchorPtr& host,
                std::vector<AnchorPtr>& devices) {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count)) return no_gpus(error);
  if (count == 0) return no_gpus(cudaErrorNoDevice);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    devices.emplace_back(new CudaDevice(context, host, ordinal));
  }
  return {};
}

}  // namespace detail::gpu

namespace cuda {

using detail::gpu::CudaDevice;
using detail::gpu::with_gpu;

Result<Properties> properties(const Result<DeviceRef<Cuda>>& device, Location caller) {
  return with_gpu(device, "properties", caller, [](CudaDevice& one) -> Result<Properties> {
    cudaDeviceProp found{};
    TFE_TRY(one.gpu().stream.check(cudaGetDeviceProperties(&found, one.index())));
    return Properties{found.name, found.major * 10 + found.minor, found.multiProcessorCount,
                      found.totalGlobalMem};
  });
}

Status synchronize(const Result<DeviceRef<Cuda>>& device, Location caller) {
  return with_gpu(device, "synchronize", caller, [](CudaDevice& one) -> Status {
    TFE_TRY(one.gpu().wait());
    return one.inbox()->take_any();
  });
}

Result<Stream> stream(const Result<DeviceRef<Cuda>>& device, Location caller) {
  return with_gpu(device, "stream", caller,
                  [](CudaDevice& one) -> Result<Stream> { return one.gpu().stream.get(); });
}

Result<MemoryStats> memory_stats(const Result<DeviceRef<Cuda>>& device, Location caller) {
  return with_gpu(device, "memory_stats", caller,
                  [](CudaDevice& one) -> Result<MemoryStats> { return one.gpu().memory.stats(); });
}

Status release_cached_memory(const Result<DeviceRef<Cuda>>& device, Location caller) {
  return with_gpu(device, "release_cached_memory", caller,
                  [](CudaDevice& one) { return one.gpu().memory.trim(); });
}

}  // namespace cuda
}  // namespace tfe
