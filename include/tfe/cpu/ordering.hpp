#pragma once

// Every real dtype is ordered through unsigned keys, so that sorts and searches are compiled once.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tfe/cpu/strided.hpp"
#include "tfe/runtime/kernel.hpp"

namespace tfe::detail {

/// Elements in a chunk of work that takes many comparisons for each.
inline constexpr std::int64_t search_grain = 1 << 11;

/// Reads elements as keys that compare as they do. Both zeros are equal, and NaN is the largest.
class OrderKeys {
 public:
  template <class T>
  explicit OrderKeys(View<const T> x)
      : elements_(x.data()), read_(&read<T>), has_nans_(!std::is_integral_v<T>) {}

  std::uint64_t operator[](std::int64_t index) const { return read_(elements_, index); }

  [[nodiscard]] bool is_nan(std::uint64_t key) const { return has_nans_ && key == nan_key; }

 private:
  static constexpr std::uint64_t nan_key = std::numeric_limits<std::uint64_t>::max();

  template <class T>
  static std::uint64_t read(const void* elements, std::int64_t index) {
    constexpr std::uint64_t sign = std::uint64_t{1} << 63;
    const Computed<T> value = static_cast<const T*>(elements)[index];
    if constexpr (std::is_unsigned_v<T>) {
      return value;
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<std::uint64_t>(value) ^ sign;
    } else {
      if (std::isnan(value)) return nan_key;
      const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(value));
      return bits < sign ? sign + bits : sign - (bits - sign);
    }
  }

  const void* elements_;
  std::uint64_t (*read_)(const void* elements, std::int64_t index);
  bool has_nans_;
};

/// No two are equal, so any sort of them is stable.
struct Ranked {
  friend bool operator<(const Ranked& a, const Ranked& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }

  std::uint64_t key;
  std::int64_t position;
};

/// Puts the `wanted` smallest of `count` items first, in order.
template <class = void>
Status order_first(const KernelContext& context, Ranked* items, std::int64_t wanted,
                   std::int64_t count) {
  // A longer run is halved first, so that a stop request is seen.
  constexpr std::int64_t longest_run = 1 << 20;
  if (wanted < count) std::nth_element(items, items + wanted, items + count);
  TFE_TRY(context.check_stop());
  if (wanted <= longest_run) {
    std::sort(items, items + wanted);
    return {};
  }
  const std::int64_t half = wanted / 2;
  TFE_TRY(order_first(context, items, half, wanted));
  return order_first(context, items + half, wanted - half, wanted - half);
}

}  // namespace tfe::detail
