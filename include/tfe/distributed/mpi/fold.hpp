#pragma once

// The arithmetic of reductions. MPI's own lacks the 16-bit floats, and leaves NaNs, integer
// overflow and the order of a sum to each implementation.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "tfe/core/dtype.hpp"
#include "tfe/core/result.hpp"
#include "tfe/math/functors.hpp"

namespace tfe::mpi {

/// How the ranks' elements are combined, always in the order of the ranks. `Mean` takes no
/// integers, and `Min` and `Max` no complex numbers. Integer sums wrap, and a NaN always wins.
enum class Reduction : std::uint8_t { Sum, Mean, Min, Max };

}  // namespace tfe::mpi

namespace tfe::detail::mpi {

using tfe::mpi::Reduction;

inline std::string_view label_of(Reduction reduction) {
  constexpr std::array<std::string_view, 4> labels = {"Sum", "Mean", "Min", "Max"};
  const auto index = static_cast<std::size_t>(reduction);
  return index < labels.size() ? labels[index] : "an unknown reduction";
}

/// Combines the first `bytes` of one part per rank into `result`, which may be one of them.
using Fold = void (*)(std::span<const std::byte* const> parts, std::byte* result, int bytes);

template <Reduction How, class T>
T combined(T total, T next) {
  if constexpr (How == Reduction::Min || How == Reduction::Max) {
    bool wins = How == Reduction::Min ? next < total : next > total;
    if constexpr (std::is_floating_point_v<T>) wins |= __builtin_isnan(next) != 0;
    return wins ? next : total;
  } else {
    return static_cast<T>(fn::Add::apply(total, next));
  }
}

template <Reduction How, class T>
void fold(std::span<const std::byte* const> parts, std::byte* result, int bytes) {
  // Loops of a constant length over a local array are vectorised even at -O2.
  constexpr std::integral_constant<std::size_t, 64> tile;
  std::array<Computed<T>, tile> totals;
  const auto fold_tile = [&](std::size_t first, auto length) {
    const T* part = reinterpret_cast<const T*>(parts[0]) + first;
    for (std::size_t i = 0; i < length; ++i) totals[i] = part[i];
    for (const std::byte* next : parts.subspan(1)) {
      part = reinterpret_cast<const T*>(next) + first;
      for (std::size_t i = 0; i < length; ++i) {
        totals[i] = combined<How, Computed<T>>(totals[i], part[i]);
      }
    }
    T* const folded = reinterpret_cast<T*>(result) + first;
    if constexpr (How == Reduction::Mean) {
      const auto ranks = static_cast<RealOf<Computed<T>>>(parts.size());
      for (std::size_t i = 0; i < length; ++i) totals[i] /= ranks;
    }
    for (std::size_t i = 0; i < length; ++i) folded[i] = T(totals[i]);
  };
  const std::size_t count = static_cast<std::size_t>(bytes) / sizeof(T);
  std::size_t first = 0;
  for (; first + tile <= count; first += tile) fold_tile(first, tile);
  fold_tile(first, count % tile);
}

template <class T>
Result<Fold> fold_for(Reduction reduction) {
  if (reduction == Reduction::Sum) return &fold<Reduction::Sum, T>;
  if constexpr (!is_integer<T>) {
    if (reduction == Reduction::Mean) return &fold<Reduction::Mean, T>;
  }
  if constexpr (!is_complex<T>) {
    if (reduction == Reduction::Min) return &fold<Reduction::Min, T>;
    if (reduction == Reduction::Max) return &fold<Reduction::Max, T>;
  }
  return invalid_argument("{} isn't defined for {}; convert with tfe::cast", label_of(reduction),
                          dtype_of<T>);
}

}  // namespace tfe::detail::mpi
