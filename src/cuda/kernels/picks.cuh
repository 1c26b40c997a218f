#pragma once

// A walk over picked rows, in units that one thread moves.

#include <cstdint>

#include "move_units.cuh"
#include "tfe/cuda/calls/picks.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/faults.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {

inline std::int64_t bytes_of(std::int64_t count, DType dtype) {
  return count * static_cast<std::int64_t>(size_of(dtype));
}

/// The bytes in the widest unit that moves runs of `bytes` bytes between two arrays.
inline std::int64_t unit_between(const void* from, const void* to, std::int64_t bytes) {
  UnitSize unit;
  unit.fit(from);
  unit.fit(to);
  unit.fit(bytes);
  return unit.bytes();
}

/// The entry that the index at `position` picks, or -1. One of its readers `reports` a bad one.
__device__ inline std::int64_t picked_entry(const Picks& picks, std::int64_t position,
                                            bool reports) {
  const std::int64_t index = index_at(picks.indices, position);
  if (index >= 0 && index < picks.entries) return index;
  if (reports && picks.sink.record != nullptr && (index >= 0 || !picks.allows_negative)) {
    report(picks.sink, position, index);
  }
  return -1;
}

inline bool moves_nothing(const Picks& picks) {
  return picks.count == 0 || picks.tables == 0 || picks.width == 0;
}

/// Where one unit of the picked rows belongs.
struct PickedUnit {
  std::int64_t batch;
  /// Among the indices.
  std::int64_t position;
  /// Negative if it picks nothing, and then `offset` has no meaning.
  std::int64_t entry;
  /// In units, into the tables.
  std::int64_t offset;
};

struct PickWalk {
  /// There must be something to move.
  PickWalk(const Picks& walked, std::int64_t units_in_row)
      : picks(walked),
        row_units(units_in_row),
        units(walked.tables * walked.per_table * units_in_row),
        by_row(units_in_row),
        by_table(walked.per_table),
        by_batch(walked.tables_per_batch) {}

  __device__ PickedUnit at(std::int64_t unit) const {
    const std::int64_t row = by_row.quotient(unit);
    const std::int64_t column = unit - row * row_units;
    std::int64_t first_entry = 0;
    std::int64_t batch = 0;
    std::int64_t position = row;
    if (picks.tables > 1) {
      const std::int64_t table = by_table.quotient(row);
      first_entry = table * picks.entries;
      batch = by_batch.quotient(table);
      position -= (table - batch) * picks.per_table;
    }
    const std::int64_t entry = picked_entry(picks, position, column == 0);
    return {batch, position, entry, (first_entry + entry) * row_units + column};
  }

  Picks picks;
  std::int64_t row_units;
  std::int64_t units;
  CountDivisor by_row, by_table, by_batch;
};

}  // namespace tfe::detail::gpu
