#pragma once

// What the pooling kernels share. A thread has `Width` neighbouring channels of one pixel.

#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "tfe/cuda/calls/pool.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {

template <class Index>
struct PoolSpan {
  __device__ Index size() const { return end > begin ? end - begin : 0; }

  Index begin, end;
};

/// The inputs in the window of an output.
template <class Index>
__device__ PoolSpan<Index> window_of(const PoolAxis<Index>& axis, Index output) {
  const Index begin = output * axis.stride - axis.pad;
  const Index end = begin + axis.window;
  return {begin > 0 ? begin : 0, end < axis.input ? end : axis.input};
}

/// Neither is negative, and unsigned division is shorter.
template <class Index>
__device__ Index pool_quotient(Index dividend, Index divisor) {
  using Unsigned = std::make_unsigned_t<Index>;
  return static_cast<Index>(static_cast<Unsigned>(dividend) / static_cast<Unsigned>(divisor));
}

/// The outputs whose windows hold an input.
template <class Index>
__device__ PoolSpan<Index> windows_over(const PoolAxis<Index>& axis, Index input) {
  const Index padded = input + axis.pad;
  const Index end = pool_quotient(padded, axis.stride) + 1;
  return {padded < axis.window ? 0 : pool_quotient(padded - axis.window, axis.stride) + 1,
          end < axis.output ? end : axis.output};
}

template <class Index>
struct PoolPixel {
  Index image, row, column, pack;
};

/// A `Pool` whose channels are counted in packs.
template <class Index>
struct PoolGrid {
  __device__ PoolPixel<Index> input_pixel(std::int64_t position) const {
    return pixel(static_cast<Index>(position), rows.input, columns.input);
  }
  __device__ PoolPixel<Index> output_pixel(std::int64_t position) const {
    return pixel(static_cast<Index>(position), rows.output, columns.output);
  }

  // Positions in the image and channels of `at`.
  __device__ Index input_at(const PoolPixel<Index>& at, Index row, Index column) const {
    return ((at.image * rows.input + row) * columns.input + column) * packs + at.pack;
  }
  __device__ Index output_at(const PoolPixel<Index>& at, Index row, Index column) const {
    return ((at.image * rows.output + row) * columns.output + column) * packs + at.pack;
  }

  __device__ PoolPixel<Index> pixel(Index position, Index height, Index width) const {
    const Index pixels = packs == 1 ? position : pool_quotient(position, packs);
    const Index lines = pool_quotient(pixels, width);
    const Index image = pool_quotient(lines, height);
    return {image, lines - image * height, pixels - lines * width, position - pixels * packs};
  }

  PoolAxis<Index> rows, columns;
  Index packs;
  std::int64_t inputs, outputs;
};

/// The types of one instantiation of a kernel.
template <class T, int Width, class IndexType>
struct PoolForm {
  using Element = T;
  using Index = IndexType;
  using Elements = Pack<T, Width>;
  using Grid = PoolGrid<Index>;
  static constexpr int width = Width;

  static Grid grid(const Pool& pool) {
    const auto convert = [](const PoolAxis<std::int64_t>& axis) {
      return PoolAxis<Index>{static_cast<Index>(axis.input), static_cast<Index>(axis.output),
                             static_cast<Index>(axis.window), static_cast<Index>(axis.stride),
                             static_cast<Index>(axis.pad)};
    };
    return {convert(pool.rows), convert(pool.columns), static_cast<Index>(pool.channels / Width),
            pool.inputs() / Width, pool.outputs() / Width};
  }
  static const Elements* packs(const void* data) { return static_cast<const Elements*>(data); }
  static Elements* packs(void* data) { return static_cast<Elements*>(data); }
};

/// The form that serves every pool.
template <class T>
using GeneralPoolForm = PoolForm<T, 1, std::int64_t>;

inline bool has_short_indices(const Pool& pool) {
  const auto fits = [](const PoolAxis<std::int64_t>& axis) {
    return axis.input + 2 * axis.window + axis.stride <= INT32_MAX;
  };
  return pool.inputs() <= INT32_MAX && pool.outputs() <= INT32_MAX && fits(pool.rows) &&
         fits(pool.columns);
}

/// Returns `body(form)` for the quickest form that serves the pool and its tensors.
template <DTypeSet Allowed, class Body>
ErrorCode with_pool_form(const Pool& pool, std::initializer_list<const void*> tensors,
                         const Body& body) {
  return with_dtype<Allowed>(pool.dtype, [&]<class T>(std::type_identity<T>) {
    // The quicker forms are compiled only for the dtypes that networks use.
    if constexpr (std::is_same_v<Computed<T>, float>) {
      if (has_short_indices(pool)) {
        constexpr int width = 16 / sizeof(T);
        bool packed = pool.channels % width == 0;
        for (const void* tensor : tensors) packed = packed && is_aligned(tensor, 16);
        return packed ? body(PoolForm<T, width, std::int32_t>{})
                      : body(PoolForm<T, 1, std::int32_t>{});
      }
    }
    return body(GeneralPoolForm<T>{});
  });
}

}  // namespace tfe::detail::gpu
