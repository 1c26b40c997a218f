#pragma once

// Every real dtype is ordered through unsigned keys, so that sorts and searches are compiled once.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/runtime/kernel.hpp"

namespace tfe::detail {

/// Elements in a chunk of work that takes many comparisons for each.
inline constexpr std::int64_t search_grain = 1 << 11;

/// No two are equal, so any sort of them is stable.
struct Ranked {
  friend bool operator<(const Ranked& a, const Ranked& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }

  std::uint64_t key;
  std::int64_t position;
};

/// Reads elements as keys that compare as they do. Both zeros are equal, and NaN is the largest.
class OrderKeys {
 public:
  /// Picks the elements at positions [begin, end) of a row. If `descending`, their keys are
  /// inverted.
  struct Sieve {
    std::int64_t row_start, begin, end;
    bool descending = false;
    /// Unless it is negative, only those that are larger than the one at this position.
    std::int64_t bar = -1;
  };

  template <class T>
  explicit OrderKeys(View<const T> x)
      : elements_(x.data()), read_(&read<T>), sift_(&sift<T>), has_nans_(!std::is_integral_v<T>) {}

  std::uint64_t operator[](std::int64_t index) const { return read_(elements_, index); }

  /// Writes those that the sieve picks, in the order of their positions, and returns their end.
  Ranked* pick(const Sieve& sieve, Ranked* to) const { return sift_(elements_, sieve, to); }

  [[nodiscard]] bool is_nan(std::uint64_t key) const { return has_nans_ && key == nan_key; }

 private:
  static constexpr std::uint64_t nan_key = std::numeric_limits<std::uint64_t>::max();

  // Keys differ in no more bytes than their elements have, so a radix sort skips the others.
  template <class T>
  [[gnu::always_inline]] static std::uint64_t key_of(Computed<T> value) {
    if constexpr (std::is_unsigned_v<T>) {
      return value;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<std::uint64_t>(value) -
             static_cast<std::uint64_t>(std::numeric_limits<T>::min());
    } else {
      using Word = std::conditional_t<sizeof(value) == 4, std::uint32_t, std::uint64_t>;
      constexpr int top = std::numeric_limits<Word>::digits - 1;
      // Adding zero turns a negative zero positive.
      const auto bits = std::bit_cast<Word>(value + 0);
      const Word ordered = bits ^ ((Word{0} - (bits >> top)) | (Word{1} << top));
      return std::isnan(value) ? nan_key : ordered | ~std::uint64_t{~Word{0}};
    }
  }

  template <class T>
  static std::uint64_t read(const void* elements, std::int64_t index) {
    return key_of<T>(static_cast<const T*>(elements)[index]);
  }

  template <class T>
  static Ranked* sift(const void* elements, const Sieve& sieve, Ranked* to) {
    constexpr std::int64_t group = 16;
    const auto [row_start, begin, end, descending, bar] = sieve;
    const T* const row = static_cast<const T*>(elements) + row_start;
    const std::uint64_t flip = descending ? ~std::uint64_t{0} : 0;
    if (bar < 0) {
      for (std::int64_t i = begin; i < end; ++i) *to++ = {key_of<T>(row[i]) ^ flip, i};
      return to;
    }
    const Computed<T> least = row[bar];
    for (std::int64_t first = begin; first < end; first += group) {
      if (first + group <= end) {
        // A fixed length lets the compiler compare whole vectors.
        int below = 0;
        for (std::int64_t i = 0; i < group; ++i) below += Computed<T>(row[first + i]) <= least;
        if (below == group) continue;
      }
      for (std::int64_t i = first; i < std::min(first + group, end); ++i) {
        const std::uint64_t key = key_of<T>(row[i]);
        if (key > key_of<T>(least)) *to++ = {key ^ flip, i};
      }
    }
    return to;
  }

  const void* elements_;
  std::uint64_t (*read_)(const void* elements, std::int64_t index);
  Ranked* (*sift_)(const void* elements, const Sieve& sieve, Ranked* to);
  bool has_nans_;
};

/// Sorts by key, a byte at a time, and keeps the order of equal keys.
template <class = void>
Status radix_sort(const KernelContext& context, Ranked* items, std::int64_t count) {
  const auto spare = TFE_TRY(Scratch<Ranked>::allocate(count));
  std::uint64_t differences = 0;
  for (std::int64_t i = 0; i < count; ++i) differences |= items[i].key ^ items[0].key;
  Ranked* from = items;
  Ranked* to = spare.data();
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differences >> shift & 255) == 0) continue;
    std::array<std::int64_t, 256> starts{};
    for (std::int64_t i = 0; i < count; ++i) ++starts[from[i].key >> shift & 255];
    std::int64_t total = 0;
    for (std::int64_t& start : starts) total += std::exchange(start, total);
    for (std::int64_t begin = 0; begin < count; begin += light_grain) {
      TFE_TRY(context.check_stop());
      for (std::int64_t i = begin, end = std::min(begin + light_grain, count); i < end; ++i) {
        to[starts[from[i].key >> shift & 255]++] = from[i];
      }
    }
    std::swap(from, to);
  }
  if (from != items) std::copy_n(from, count, items);
  return {};
}

/// Sorts items that are in the order of their positions.
template <class = void>
Status sort_ranked(const KernelContext& context, Ranked* items, std::int64_t count) {
  constexpr std::int64_t fewest_for_radix = 64;
  if (count >= fewest_for_radix) return radix_sort(context, items, count);
  std::sort(items, items + count);
  return {};
}

}  // namespace tfe::detail
