#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/calls/fills.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/faults.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {
namespace {

using FillPattern = Pack<std::uint32_t, 4>;

/// Sixteen bytes of copies of an element.
__device__ FillPattern repeated_element(const void* value, int size) {
  FillPattern pattern;
  TFE_DETAIL_UNROLL
  for (int word = 0; word < 4; ++word) {
    if (size == 1) {
      pattern.items[word] = *static_cast<const std::uint8_t*>(value) * 0x01010101U;
    } else if (size == 2) {
      pattern.items[word] = *static_cast<const std::uint16_t*>(value) * 0x00010001U;
    } else {
      pattern.items[word] = static_cast<const std::uint32_t*>(value)[word & (size / 4 - 1)];
    }
  }
  return pattern;
}

__global__ void fill_kernel(const void* value, int size, void* y, std::int64_t bytes) {
  const FillPattern pattern = repeated_element(value, size);
  const std::int64_t whole = bytes / 16;
  TFE_DETAIL_DONT_UNROLL
  for (std::int64_t i = thread_index(); i < whole; i += thread_count()) {
    static_cast<FillPattern*>(y)[i] = pattern;
  }
  if (const std::int64_t i = whole * 16 + thread_index(); i < bytes) {
    static_cast<std::uint8_t*>(y)[i] = static_cast<const std::uint8_t*>(value)[i & (size - 1)];
  }
}

template <class T>
__global__ void range_kernel(Progression<ExactFor<T>> values, T* y, std::int64_t count) {
  TFE_DETAIL_DONT_UNROLL
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    y[i] = narrow<T>(static_cast<Computed<T>>(values[i]));
  }
}

template <DTypeSet Allowed, class Exact>
ErrorCode launch_progression(Queue& queue, Progression<Exact> values, Destination y) {
  return with_dtype<Allowed>(y.dtype, [&]<class T>(std::type_identity<T>) {
    using Stored = typename Signless<T>::type;
    return launch_each(queue, range_kernel<Stored>, ceil_div(y.count, 4), values,
                       static_cast<Stored*>(y.data), y.count);
  });
}

/// `y` starts as all ones, and ends with the first position of each value.
template <class Word>
__global__ void claim_positions_kernel(const Word* x, Word* y, std::int64_t count) {
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    const auto target = static_cast<std::make_signed_t<Word>>(x[i]);
    if (target >= 0 && target < count) atomicMin(y + target, static_cast<Word>(i));
  }
}

template <class Word>
__global__ void check_claims_kernel(const Word* x, const Word* y, std::int64_t count,
                                    FaultSink sink) {
  for (std::int64_t i = thread_index(); i < count; i += thread_count()) {
    const auto target = static_cast<std::make_signed_t<Word>>(x[i]);
    if (target < 0 || target >= count || y[target] != static_cast<Word>(i)) report(sink, i, target);
  }
}

template <class Word>
ErrorCode invert_words(Queue& queue, const void* x, Destination y, FaultSink sink) {
  const auto* from = static_cast<const Word*>(x);
  auto* to = static_cast<Word*>(y.data);
  TFE_DETAIL_LAUNCHED(
      cudaMemsetAsync(to, 0xFF, static_cast<std::size_t>(y.count) * sizeof(Word), queue.stream));
  TFE_DETAIL_LAUNCHED(launch_each(queue, claim_positions_kernel<Word>, y.count, from, to, y.count));
  return launch_each(queue, check_claims_kernel<Word>, y.count, from, to, y.count, sink);
}

}  // namespace

ErrorCode launch_fill(Queue& queue, const void* value, Destination y) {
  const auto size = static_cast<int>(size_of(y.dtype));
  const std::int64_t bytes = y.count * size;
  // Four stores to a thread repay its wait for the value.
  return launch_each(queue, fill_kernel, ceil_div(bytes, 4 * 16), value, size, y.data, bytes);
}

ErrorCode launch_range(Queue& queue, Progression<std::uint64_t> values, Destination y) {
  return launch_progression<dtypes::integer>(queue, values, y);
}

ErrorCode launch_range(Queue& queue, Progression<double> values, Destination y) {
  return launch_progression<dtypes::floating>(queue, values, y);
}

ErrorCode launch_invert_permutation(Queue& queue, const void* x, Destination y, FaultSink sink) {
  return y.dtype == DType::Int32 ? invert_words<unsigned>(queue, x, y, sink)
                                 : invert_words<unsigned long long>(queue, x, y, sink);
}

}  // namespace tfe::detail::gpu
