// CUDA's functions on errors and devices.

#include <utility>

#include "machine.hpp"

namespace stand_in {
namespace {

thread_local cudaError_t last_error = cudaSuccess;

// Few, so that small tests meet the paths for more work than a GPU can hold at once.
constexpr int multiprocessors = 2;
constexpr int capability_major = 9;

cudaError_t check_device(int device) {
  return remember(device >= 0 && device < device_count ? cudaSuccess : cudaErrorInvalidDevice);
}

}  // namespace

cudaError_t remember(cudaError_t error) {
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

}  // namespace stand_in

const char* cudaGetErrorName(cudaError_t error) {
#define TFE_STAND_IN_NAME(name, value) \
  case name: return #name;
  switch (error) { TFE_STAND_IN_ERRORS(TFE_STAND_IN_NAME) }
  return "an unknown error";
}

const char* cudaGetErrorString(cudaError_t error) { return cudaGetErrorName(error); }

cudaError_t cudaGetLastError() { return std::exchange(stand_in::last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  stand_in::Machine& machine = stand_in::Machine::get();
  const std::lock_guard lock(machine.mutex);
  if (machine.driver_error == cudaSuccess) *count = stand_in::device_count;
  return stand_in::remember(machine.driver_error);
}

cudaError_t cudaGetDevice(int* device) {
  *device = stand_in::current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  const cudaError_t error = stand_in::check_device(device);
  if (error == cudaSuccess) stand_in::current_device() = device;
  return error;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount: *value = stand_in::multiprocessors; break;
    case cudaDevAttrComputeCapabilityMajor: *value = stand_in::capability_major; break;
    case cudaDevAttrMemoryPoolsSupported: *value = 1; break;
  }
  return stand_in::check_device(device);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return stand_in::call([&](const stand_in::Machine& machine) {
    *properties = {"Stand-in", machine.capacity, stand_in::capability_major, 0,
                   stand_in::multiprocessors};
    return stand_in::check_device(device);
  });
}
