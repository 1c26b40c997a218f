#pragma once

// What host code hands to CUDA source files. Like all of this folder, both compilers read it.

#include <cstddef>
#include <cstdint>

#include "tfe/core/element.hpp"

struct CUstream_st;

namespace tfe {
namespace cuda {

/// A `cudaStream_t`, which can be named without the toolkit's headers.
using Stream = CUstream_st*;

}  // namespace cuda

namespace detail::gpu {

/// A `cudaError_t`: zero for success.
using ErrorCode = int;
inline constexpr ErrorCode out_of_memory = 2;

/// The dtypes of the kernels that do arithmetic on integers.
inline constexpr DTypeSet integers = {DType::Int32, DType::Int64};
inline constexpr DTypeSet numbers = dtypes::floating | integers;
inline constexpr DTypeSet numbers_and_bool = numbers | dtypes::boolean;

/// The stream of one op, and the memory that the op needs for itself.
class Queue {
 public:
  cuda::Stream stream = nullptr;
  int multiprocessors = 1;
  /// The largest grid to launch. Every kernel strides over its grid; tests lower this to see it.
  std::int64_t most_blocks = 1;

  /// Uninitialised memory on the GPU until the op ends. If it is null, return `out_of_memory`.
  template <class T>
  T* scratch(std::int64_t count) {
    return static_cast<T*>(reserve(count, sizeof(T)));
  }

  /// The same, holding a copy of an array on the host.
  template <class T>
  const T* upload(const T* elements, std::int64_t count) {
    return static_cast<const T*>(reserve_copy(elements, count, sizeof(T)));
  }

 protected:
  ~Queue() = default;

  virtual void* reserve(std::int64_t count, std::size_t size) = 0;
  virtual void* reserve_copy(const void* elements, std::int64_t count, std::size_t size) = 0;
};

/// Elements of any integer dtype on a GPU.
struct Indices {
  const void* data;
  DType dtype;
};

/// The earliest bad element that a kernel met. Each word is its position above 24 bits of its
/// value, so three atomic minima agree on one element. All ones means none.
struct FaultRecord {
  static constexpr int piece_bits = 24;
  static constexpr unsigned long long none = ~0ULL;
  unsigned long long words[3];
};

/// Where a kernel reports bad elements.
struct FaultSink {
  FaultRecord* record;
  /// In host memory, so that the host learns that all is well without a copy.
  volatile std::uint32_t* raised;
};

/// Tells a kernel that changes a variable whether an op that led to it failed. Null if none can.
struct Guard {
  const FaultRecord* record;
};

/// Marks `verdict` if any of the records, whose addresses are on the GPU, is marked.
ErrorCode merge_faults(Queue& queue, const FaultRecord* const* records, std::int64_t count,
                       FaultRecord* verdict);

/// Reports the indices that are outside [0, limit).
ErrorCode find_bad_indices(Queue& queue, Indices indices, std::int64_t count, std::int64_t limit,
                           FaultSink sink);

}  // namespace detail::gpu
}  // namespace tfe
