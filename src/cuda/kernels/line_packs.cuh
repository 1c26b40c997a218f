#pragma once

// How the kernels that work along lines move a thread's elements: from and to memory a pack at a
// time, and between the lanes of a warp.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {

inline constexpr int line_warp = 32;

/// For a `limit` that fits in 32 bits, where arithmetic is cheaper.
__device__ inline int at_most(std::int64_t count, std::int64_t limit) {
  return static_cast<int>(count < limit ? count : limit);
}

/// Sixteen bytes, unless so many elements would crowd the registers.
constexpr int line_pack_size(std::size_t element_bytes) {
  return element_bytes == 1 ? 8 : static_cast<int>(16 / element_bytes);
}

/// A pack as it travels. Given its elements instead, nvcc takes them apart after each load, and so
/// waits for one load before it issues the next.
template <class T, std::size_t Size>
using PackWords = Pack<std::uint32_t, static_cast<int>(sizeof(T) * Size / 4)>;

/// Where the elements of a thread's pack lie. They are neighbours if the shape cuts into whole
/// packs, and else interleaved with other threads', so that single loads coalesce. The address has
/// no say in that, and so none in the order of a sum.
struct PackSpacing {
  int gap;
  /// Whether one instruction may move a pack.
  bool is_whole;
};

/// Pack `i` starts at `first + i * hop` and has the elements less than `room[i]` from there; the
/// rest are `padding`. A `step` of zero reads one element again and again.
template <class T, std::size_t Count, std::size_t Size>
__device__ void load_line_packs(Computed<T> (&values)[Count][Size], const T* data,
                                std::int64_t first, std::int64_t hop, const int (&room)[Count],
                                PackSpacing spacing, T padding, int step = 1) {
  constexpr int size = int{Size};
  if (spacing.is_whole) {
    using Words = PackWords<T, Size>;
    Pack<T, size> blank;
    TFE_DETAIL_UNROLL
    for (T& item : blank.items) item = padding;
    Words words[Count];
    TFE_DETAIL_UNROLL
    for (int i = 0; i < int{Count}; ++i) {
      words[i] = std::bit_cast<Words>(blank);
      if (room[i] > 0) words[i] = *reinterpret_cast<const Words*>(data + (first + i * hop));
    }
    TFE_DETAIL_UNROLL
    for (int i = 0; i < int{Count}; ++i) {
      const auto pack = std::bit_cast<Pack<T, size>>(words[i]);
      TFE_DETAIL_UNROLL
      for (int k = 0; k < size; ++k) values[i][k] = widen(pack.items[k]);
    }
    return;
  }
  T items[Count][Size] = {};
  TFE_DETAIL_UNROLL
  for (int i = 0; i < int{Count}; ++i) {
    TFE_DETAIL_UNROLL
    for (T& item : items[i]) item = padding;
    if (room[i] <= 0) continue;
    const T* from = data + (first + i * hop);
    TFE_DETAIL_UNROLL
    for (int k = 0; k < size; ++k) {
      if (k * spacing.gap < room[i]) items[i][k] = from[k * spacing.gap * step];
    }
  }
  TFE_DETAIL_UNROLL
  for (int i = 0; i < int{Count}; ++i) {
    TFE_DETAIL_UNROLL
    for (int k = 0; k < size; ++k) values[i][k] = widen(items[i][k]);
  }
}

/// Left to itself, nvcc stores word by word in some kernels.
template <int Count>
__device__ void store_pack_words(void* to, const Pack<std::uint32_t, Count>& words) {
#if defined(__CUDA_ARCH__)
  const std::uint32_t* word = words.items;
  const std::size_t address = __cvta_generic_to_global(to);
  if constexpr (Count == 2) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(word[0]), "r"(word[1])
                 : "memory");
  } else {
    static_assert(Count % 4 == 0);
    TFE_DETAIL_UNROLL
    for (int i = 0; i < Count; i += 4) {
      asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address + 4 * i), "r"(word[i]),
                   "r"(word[i + 1]), "r"(word[i + 2]), "r"(word[i + 3])
                   : "memory");
    }
  }
#else
  *static_cast<Pack<std::uint32_t, Count>*>(to) = words;
#endif
}

/// Rounds and stores the values that fall less than `room` from `to`, which is positive.
template <class T, class Value, std::size_t Size>
__device__ void store_line_pack(T* to, const Value (&values)[Size], int room, PackSpacing spacing) {
  Pack<T, int{Size}> pack;
  TFE_DETAIL_UNROLL
  for (std::size_t k = 0; k < Size; ++k) {
    pack.items[k] = narrow<T>(static_cast<Computed<T>>(values[k]));
  }
  if (spacing.is_whole) {
    store_pack_words(to, std::bit_cast<PackWords<T, Size>>(pack));
    return;
  }
  TFE_DETAIL_UNROLL
  for (int k = 0; k < int{Size}; ++k) {
    if (k * spacing.gap < room) to[k * spacing.gap] = pack.items[k];
  }
}

/// The `value` of another lane, modulo 32. The whole warp must call it.
template <class T>
__device__ T value_of_lane(const T& value, int lane) {
  if constexpr (sizeof(T) < sizeof(int)) {
    return static_cast<T>(__shfl_sync(~0U, int{value}, lane));
  } else {
    struct Words {
      int each[sizeof(T) / sizeof(int)];
    };
    auto words = std::bit_cast<Words>(value);
    TFE_DETAIL_UNROLL
    for (int& word : words.each) word = __shfl_sync(~0U, word, lane);
    return std::bit_cast<T>(words);
  }
}

/// The smallest power of two that covers `count`, up to `most`.
inline int threads_covering(std::int64_t count, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<std::int64_t>(count, 1, most))));
}

}  // namespace tfe::detail::gpu
