#pragma once

// What nvcc gives a .cu file, for a host compiler. See README.md.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda_runtime_api.h"

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
// Blocks run one at a time.
#define __shared__ static

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

namespace stand_in {

/// A kernel with its parameters, which are `bytes` bytes at `packed`.
struct KernelCall {
  void (*run)(const void* packed);
  const void* packed;
  std::size_t bytes;
  /// The parameters that are pointers; the others are null.
  const void* const* pointers;
  std::size_t count;
};

cudaError_t launch(const cudaLaunchConfig_t& config, const KernelCall& kernel);

/// Meets the lanes in `mask`, and returns the bits that lane `from` brought.
std::uint64_t exchange(unsigned mask, std::uint64_t bits, int from);
int lane();

template <class T>
const void* pointer_in(const T& parameter) {
  if constexpr (std::is_convertible_v<T, const void*>) {
    return parameter;
  } else {
    return nullptr;
  }
}

/// The types that CUDA shuffles without converting them.
template <class T>
concept Shuffled = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <Shuffled T>
T shuffle(unsigned mask, T value, int from) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = exchange(mask, bits, from);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T, class... Types>
concept OneOf = (std::is_same_v<T, Types> || ...);

template <class T>
T replace(T* place, T value) {
  const T old = *place;
  *place = value;
  return old;
}

}  // namespace stand_in

template <class... Params>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Params...),
                               std::type_identity_t<Params>... params) {
  static_assert((std::is_trivially_copyable_v<Params> && ...), "Parameters are copied as bytes.");
  static_assert((sizeof(Params) + ... + 0) <= 4096, "Older GPUs take 4 KiB of parameters.");
  const auto call = [kernel, params...] { kernel(params...); };
  const void* const pointers[] = {nullptr, stand_in::pointer_in(params)...};
  const auto run = [](const void* packed) { (*static_cast<decltype(&call)>(packed))(); };
  return stand_in::launch(*config, {run, &call, sizeof call, pointers, sizeof...(Params) + 1});
}

void __syncthreads();
unsigned __ballot_sync(unsigned mask, int predicate);
[[noreturn]] void __trap();

inline void __syncwarp(unsigned mask = ~0U) { stand_in::exchange(mask, 0, stand_in::lane()); }

template <stand_in::Shuffled T>
T __shfl_sync(unsigned mask, T value, int from, int width = 32) {
  return stand_in::shuffle(mask, value, (stand_in::lane() & -width) + (from & (width - 1)));
}

template <stand_in::Shuffled T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = stand_in::lane();
  const int step = static_cast<int>(delta);
  return stand_in::shuffle(mask, value, lane % width >= step ? lane - step : lane);
}

template <stand_in::Shuffled T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = stand_in::lane();
  const int step = static_cast<int>(delta);
  return stand_in::shuffle(mask, value, lane % width + step < width ? lane + step : lane);
}

template <stand_in::Shuffled T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const int lane = stand_in::lane();
  const int from = lane ^ bits;
  return stand_in::shuffle(mask, value, from / width > lane / width ? lane : from);
}

// Only for the types that CUDA has: std::int64_t is `long`, which is none of them.

template <stand_in::OneOf<int, unsigned, unsigned long long, float, double> T>
T atomicAdd(T* place, std::type_identity_t<T> value) {
  if constexpr (std::is_same_v<T, int>) {
    return stand_in::replace(place, static_cast<int>(std::int64_t{*place} + value));
  } else {
    return stand_in::replace(place, *place + value);
  }
}

template <stand_in::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicMin(T* place, std::type_identity_t<T> value) {
  return stand_in::replace(place, value < *place ? value : *place);
}

template <stand_in::OneOf<int, unsigned, long long, unsigned long long> T>
T atomicMax(T* place, std::type_identity_t<T> value) {
  return stand_in::replace(place, value > *place ? value : *place);
}

template <stand_in::OneOf<unsigned short, int, unsigned, unsigned long long> T>
T atomicCAS(T* place, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return stand_in::replace(place, *place == expected ? value : *place);
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32);
}
