#pragma once

// Kernels that move diagonals and bands, keyed by element size.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/band_part.hpp"
#include "tfe/ops/diagonals.hpp"

namespace tfe {
namespace detail::linalg {

enum class BandCopy : std::uint8_t { Pack, Unpack };

/// Copies a band between matrices of `shape` and its packed rows, and touches nothing else.
template <std::size_t Size>
Status copy_band(const Workers& workers, const DiagonalBand& band, const Shape& shape,
                 BandCopy direction, const void* source, void* target) {
  const MatrixShape matrices(shape);
  const std::int64_t longest = band.packed_length(matrices);
  if (shape.num_elements() == 0 || longest == 0) return {};
  const auto copy_diagonal = [&](std::int64_t packed_row) {
    constexpr auto size = static_cast<std::int64_t>(Size);
    const std::int64_t diagonal = band.highest() - packed_row % band.count();
    const std::int64_t row = std::max<std::int64_t>(-diagonal, 0);
    const std::int64_t column = std::max<std::int64_t>(diagonal, 0);
    const std::int64_t length = std::min(matrices.rows - row, matrices.columns - column);
    if (length <= 0) return;
    const std::int64_t in_matrix =
        (packed_row / band.count() * matrices.rows + row) * matrices.columns + column;
    const std::int64_t in_packed =
        packed_row * longest + (band.keeps_left(diagonal) ? 0 : longest - length);
    const auto* from = static_cast<const std::byte*>(source);
    auto* to = static_cast<std::byte*>(target);
    if (direction == BandCopy::Pack) {
      copy_run<Size>(to + in_packed * size, 1, from + in_matrix * size, matrices.columns + 1,
                     length);
    } else {
      copy_run<Size>(to + in_matrix * size, matrices.columns + 1, from + in_packed * size, 1,
                     length);
    }
  };
  return workers.parallel_for(matrices.batch.num_elements() * band.count(),
                              items_per_chunk(longest), [&](std::int64_t begin, std::int64_t end) {
                                for (std::int64_t i = begin; i < end; ++i) copy_diagonal(i);
                              });
}

/// Every dtype's zero is all zero bits.
[[gnu::noinline]] inline Status keep_band(const Workers& workers,
                                          const ops::MatrixBandPart::Attrs& band,
                                          const Shape& shape, std::size_t element_size,
                                          const void* source, void* target) {
  if (shape.num_elements() == 0) return {};
  const MatrixShape matrices(shape);
  const std::int64_t columns = matrices.columns;
  const std::int64_t below = band.num_lower < 0 ? matrices.rows : band.num_lower;
  const std::int64_t above = band.num_upper < 0 ? columns : band.num_upper;
  const auto bytes = [&](std::int64_t count) {
    return static_cast<std::size_t>(count) * element_size;
  };
  const auto keep_rows = [&](std::int64_t begin, std::int64_t end) {
    auto* to = static_cast<std::byte*>(target);
    std::memset(to + bytes(begin * columns), 0, bytes((end - begin) * columns));
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t row = i % matrices.rows;
      const std::int64_t first = std::clamp<std::int64_t>(row - below, 0, columns);
      const std::size_t start = bytes(i * columns + first);
      std::memcpy(to + start, static_cast<const std::byte*>(source) + start,
                  bytes(std::min(row + above + 1, columns) - first));
    }
  };
  return workers.parallel_for(shape.num_elements() / columns, items_per_chunk(columns), keep_rows);
}

}  // namespace detail::linalg

template <class T>
struct Kernel<ops::MatrixBandPart, Cpu, T> {
  static Status run(KernelContext& context, const ops::MatrixBandPart::Attrs& attrs,
                    View<const T> x, View<T> y) {
    return detail::linalg::keep_band(context, attrs, x.shape(), sizeof(T), x.data(), y.data());
  }
};

template <class T>
struct Kernel<ops::MatrixDiagPartV3, Cpu, T> {
  static Status run(KernelContext& context, const ops::MatrixDiagPartV3::Attrs& band,
                    View<const T> x, View<const T> padding, View<T> packed) {
    using namespace detail::linalg;
    TFE_TRY(detail::fill_elements(context, packed.data(), packed.size(), padding[0]));
    return copy_band<sizeof(T)>(context, band, x.shape(), BandCopy::Pack, x.data(), packed.data());
  }
};

template <class T>
struct Kernel<ops::MatrixDiagV3, Cpu, T> {
  static Status run(KernelContext& context, const ops::MatrixDiagV3::Attrs& attrs,
                    View<const T> packed, View<const T> padding, View<T> y) {
    using namespace detail::linalg;
    TFE_TRY(detail::fill_elements(context, y.data(), y.size(), padding[0]));
    return copy_band<sizeof(T)>(context, attrs.band, y.shape(), BandCopy::Unpack, packed.data(),
                                y.data());
  }
};

template <class T>
struct Kernel<ops::MatrixSetDiagV3, Cpu, T> {
  static Status run(KernelContext& context, const ops::MatrixSetDiagV3::Attrs& band,
                    View<const T> x, View<const T> packed, View<T> y) {
    using namespace detail::linalg;
    TFE_TRY(detail::copy_dense<sizeof(T)>(context, x.size(), x.data(), y.data()));
    return copy_band<sizeof(T)>(context, band, y.shape(), BandCopy::Unpack, packed.data(),
                                y.data());
  }
};

}  // namespace tfe
