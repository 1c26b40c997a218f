#pragma once

// Loading, storing and converting elements on a GPU.

#include <cuda_runtime.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Neighbouring elements that one instruction loads or stores, if it is copied by value.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Pack {
  T items[static_cast<std::size_t>(Count)];
};

/// The unsigned type that has an integer's bits, so that one kernel serves both; else `T`.
template <class T>
struct Signless : std::type_identity<T> {};
template <class T>
  requires is_integer<T>
struct Signless<T> : std::make_unsigned<T> {};

inline bool is_aligned(const void* address, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

/// An element in the type that arithmetic on it is done in.
template <class T>
__device__ Computed<T> widen(T element) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, float16>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(std::bit_cast<unsigned short>(element)));
    return wide;
  }
#endif
  return element;
}

/// The way back, rounding to the nearest even.
template <class T>
__device__ T narrow(Computed<T> value) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, float16>) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return std::bit_cast<T>(bits);
  }
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, bfloat16>) {
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return std::bit_cast<T>(bits);
  }
#endif
#endif
  return static_cast<T>(value);
}

template <class Index>
__device__ std::int64_t index_as(const void* indices, std::int64_t position) {
  return static_cast<const Index*>(indices)[position];
}

/// One index. Those past the range of int64 become its largest, as on the CPU.
__device__ inline std::int64_t index_at(Indices indices, std::int64_t position) {
  if (indices.dtype == DType::Int32) return index_as<std::int32_t>(indices.data, position);
  if (indices.dtype == DType::Int64) return index_as<std::int64_t>(indices.data, position);
  switch (indices.dtype) {
    case DType::Int8: return index_as<std::int8_t>(indices.data, position);
    case DType::Int16: return index_as<std::int16_t>(indices.data, position);
    case DType::UInt8: return index_as<std::uint8_t>(indices.data, position);
    case DType::UInt16: return index_as<std::uint16_t>(indices.data, position);
    case DType::UInt32: return index_as<std::uint32_t>(indices.data, position);
    default: {
      const std::int64_t bits = index_as<std::int64_t>(indices.data, position);
      return bits < 0 ? INT64_MAX : bits;
    }
  }
}

}  // namespace tfe::detail::gpu
