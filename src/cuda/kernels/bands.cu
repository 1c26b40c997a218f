// Copies in which each item of the target works out where it comes from.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "move_units.cuh"
#include "tfe/cuda/calls/bands.hpp"

namespace tfe::detail::gpu {
namespace {

/// Item `index` of an array; zeros if that is null.
struct SourceItem {
  const void* array;
  std::int64_t index;
};

template <class Finder>
struct ItemMap {
  using Position = std::uint64_t;

  template <class Unit>
  __device__ UnitMove<Unit> at(Position position) const {
    auto item = static_cast<std::int64_t>(position);
    const std::int64_t piece = by_pieces.divide(item);
    const SourceItem source = finder.find(item);
    Unit* const target = static_cast<Unit*>(to) + position;
    if (source.array == nullptr) return {Unit{}, target};
    return {static_cast<const Unit*>(source.array)[source.index * pieces + piece], target};
  }

  Finder finder;
  /// The units in an item.
  std::int64_t pieces;
  CountDivisor by_pieces;
  void* to;
};

/// A dense array of items, each of which is moved in one unit or more.
class ItemTarget {
 public:
  ItemTarget(Queue& queue, std::int64_t items, std::int64_t item_bytes, void* to,
             std::initializer_list<const void*> sources)
      : queue_(&queue), to_(to) {
    unit_.fit(item_bytes);
    unit_.fit(to);
    for (const void* source : sources) unit_.fit(source);
    pieces_ = item_bytes / unit_.bytes();
    units_ = items * pieces_;
  }

  [[nodiscard]] bool is_empty() const { return units_ == 0; }

  template <class Finder>
  [[nodiscard]] ErrorCode fill(const Finder& finder) const {
    return move_units(*queue_, unit_.bytes(),
                      ItemMap<Finder>{finder, pieces_, CountDivisor(pieces_), to_}, units_);
  }

 private:
  Queue* queue_;
  void* to_;
  UnitSize unit_;
  std::int64_t pieces_ = 0;
  std::int64_t units_ = 0;
};

__device__ bool holds_diagonal(const MatrixBand& band, std::int64_t diagonal) {
  return diagonal >= band.lowest && diagonal <= band.highest;
}

__device__ bool keeps_left(const PackedBand& band, std::int64_t diagonal) {
  return diagonal > 0 ? band.upper_keep_left : band.lower_keep_left;
}

/// Where a diagonal starts in its matrix and in its packed row.
struct DiagonalSpan {
  __device__ DiagonalSpan(const PackedBand& band, std::int64_t diagonal)
      : row(diagonal < 0 ? -diagonal : 0),
        column(diagonal > 0 ? diagonal : 0),
        length(std::min(band.rows - row, band.columns - column)),
        indent(keeps_left(band, diagonal) ? 0 : band.length - length) {}

  std::int64_t row;
  std::int64_t column;
  std::int64_t length;
  std::int64_t indent;
};

struct KeptBandFinder {
  __device__ SourceItem find(std::int64_t item) const {
    std::int64_t outer = item;
    const std::int64_t column = by_columns.divide(outer);
    const std::int64_t row = by_rows.divide(outer);
    return {holds_diagonal(band, column - row) ? from : nullptr, item};
  }

  MatrixBand band;
  CountDivisor by_columns;
  CountDivisor by_rows;
  const void* from;
};

struct PackingFinder {
  __device__ SourceItem find(std::int64_t item) const {
    std::int64_t matrix = item;
    const std::int64_t place = by_length.divide(matrix);
    const DiagonalSpan span(band, band.highest - by_diagonals.divide(matrix));
    const std::int64_t along = place - span.indent;
    if (along < 0 || along >= span.length) return {padding, 0};
    return {from, (matrix * band.rows + span.row + along) * band.columns + span.column + along};
  }

  PackedBand band;
  CountDivisor by_length;
  CountDivisor by_diagonals;
  const void* from;
  const void* padding;
};

struct UnpackingFinder {
  __device__ SourceItem find(std::int64_t item) const {
    std::int64_t matrix = item;
    const std::int64_t column = by_columns.divide(matrix);
    const std::int64_t row = by_rows.divide(matrix);
    const std::int64_t diagonal = column - row;
    if (!holds_diagonal(band, diagonal)) return {rest, item * rest_stride};
    const DiagonalSpan span(band, diagonal);
    const std::int64_t packed_row =
        matrix * (band.highest - band.lowest + 1) + band.highest - diagonal;
    return {packed, packed_row * band.length + span.indent + row - span.row};
  }

  PackedBand band;
  CountDivisor by_columns;
  CountDivisor by_rows;
  const void* packed;
  const void* rest;
  std::int64_t rest_stride;
};

/// An axis of an array.
struct ItemAxis {
  __device__ std::int64_t coordinate_of(std::int64_t item) const {
    by_stride.divide(item);
    return by_size.divide(item);
  }

  CountDivisor by_stride;
  CountDivisor by_size;
};

struct ReversingFinder {
  __device__ SourceItem find(std::int64_t row) const {
    const std::int64_t step = steps.coordinate_of(row);
    const std::int64_t length = index_at(lengths, sequences.coordinate_of(row));
    const bool moves = step < length && length <= layout.steps;
    return {from, row + (moves ? length - 1 - 2 * step : 0) * layout.step_stride};
  }

  SequenceLayout layout;
  ItemAxis steps;
  ItemAxis sequences;
  Indices lengths;
  const void* from;
};

ItemTarget band_target(Queue& queue, const MatrixBand& band, std::int64_t per_matrix, void* to,
                       std::initializer_list<const void*> sources) {
  return {queue, band.matrices * per_matrix, static_cast<std::int64_t>(band.element_size), to,
          sources};
}

}  // namespace

ErrorCode keep_band(Queue& queue, const MatrixBand& band, const void* from, void* to) {
  const ItemTarget target = band_target(queue, band, band.rows * band.columns, to, {from});
  if (target.is_empty()) return cudaSuccess;
  return target.fill(
      KeptBandFinder{band, CountDivisor(band.columns), CountDivisor(band.rows), from});
}

ErrorCode pack_band(Queue& queue, const PackedBand& band, const void* from, const void* padding,
                    void* packed) {
  const std::int64_t diagonals = band.highest - band.lowest + 1;
  const ItemTarget target =
      band_target(queue, band, diagonals * band.length, packed, {from, padding});
  if (target.is_empty()) return cudaSuccess;
  return target.fill(
      PackingFinder{band, CountDivisor(band.length), CountDivisor(diagonals), from, padding});
}

ErrorCode unpack_band(Queue& queue, const PackedBand& band, const void* packed, const void* rest,
                      std::int64_t rest_stride, void* to) {
  const ItemTarget target = band_target(queue, band, band.rows * band.columns, to, {packed, rest});
  if (target.is_empty()) return cudaSuccess;
  return target.fill(UnpackingFinder{band, CountDivisor(band.columns), CountDivisor(band.rows),
                                     packed, rest, rest_stride});
}

ErrorCode reverse_starts(Queue& queue, const SequenceLayout& layout, Indices lengths,
                         const void* from, void* to) {
  const ItemTarget target(queue, layout.rows, layout.row_bytes, to, {from});
  if (target.is_empty()) return cudaSuccess;
  const ItemAxis steps = {CountDivisor(layout.step_stride), CountDivisor(layout.steps)};
  const ItemAxis sequences = {CountDivisor(layout.sequence_stride), CountDivisor(layout.sequences)};
  return target.fill(ReversingFinder{layout, steps, sequences, lengths, from});
}

}  // namespace tfe::detail::gpu
