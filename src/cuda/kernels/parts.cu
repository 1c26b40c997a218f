// Joining and cutting along an axis, with many parts in a launch.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "move_units.cuh"
#include "tfe/cuda/calls/copy.hpp"

namespace tfe::detail::gpu {
namespace {

/// Their addresses travel as the kernel's parameters, so nothing is uploaded.
constexpr std::size_t parts_per_launch = 64;

/// Where some neighbouring parts lie in the whole.
struct PartsPlace {
  PartsCopy direction;
  std::int64_t rows;
  std::int64_t element_size;
  std::byte* corner;
  std::int64_t row_bytes;
};

/// Runs over the whole and looks up each unit's part, so that even parts of one column coalesce.
class PartsMap {
 public:
  using Position = std::uint32_t;

  PartsMap(const PartsPlace& place, std::span<const ColumnPart> parts, std::int64_t unit)
      : place_(place) {
    for (const ColumnPart& part : parts) {
      if (part.columns == 0) continue;
      parts_[count_] = part.data;
      starts_[count_ + 1] =
          starts_[count_] + static_cast<std::uint32_t>(part.columns * place.element_size / unit);
      ++count_;
    }
    columns_ = UnitDivisor(starts_[count_]);
  }

  template <class Unit>
  __device__ UnitMove<Unit> at(Position position) const {
    const std::uint32_t column = columns_.divide(position);
    const std::uint32_t row = position;
    unsigned part = 0;
    TFE_DETAIL_DONT_UNROLL
    for (unsigned candidates = count_; candidates > 1; candidates -= candidates / 2) {
      if (starts_[part + candidates / 2] <= column) part += candidates / 2;
    }
    const std::uint32_t width = starts_[part + 1] - starts_[part];
    Unit* const in_part = static_cast<Unit*>(parts_[part]) + (row * width + column - starts_[part]);
    Unit* const in_whole = reinterpret_cast<Unit*>(place_.corner + row * place_.row_bytes) + column;
    const bool joins = place_.direction == PartsCopy::Join;
    return {load_unit<Unit>(joins ? in_part : in_whole), joins ? in_whole : in_part};
  }

 private:
  PartsPlace place_;
  UnitDivisor columns_;
  unsigned count_ = 0;
  /// Each part's first column, in units, and then the end of the last.
  std::uint32_t starts_[parts_per_launch + 1] = {};
  void* parts_[parts_per_launch] = {};
};

std::int64_t columns_of_parts(std::span<const ColumnPart> parts) {
  std::int64_t columns = 0;
  for (const ColumnPart& part : parts) columns += part.columns;
  return columns;
}

ErrorCode copy_parts_singly(Queue& queue, PartsPlace place, std::span<const ColumnPart> parts) {
  for (const ColumnPart& part : parts) {
    const std::int64_t bytes = part.columns * place.element_size;
    if (place.direction == PartsCopy::Join) {
      const CopyLoop loops[] = {{place.rows, bytes, place.row_bytes}, {bytes, 1, 1}};
      TFE_DETAIL_LAUNCHED(copy_strided(queue, 1, loops, part.data, place.corner));
    } else {
      const CopyLoop loops[] = {{place.rows, place.row_bytes, bytes}, {bytes, 1, 1}};
      TFE_DETAIL_LAUNCHED(copy_strided(queue, 1, loops, place.corner, part.data));
    }
    place.corner += bytes;
  }
  return cudaSuccess;
}

ErrorCode copy_parts_together(Queue& queue, const PartsPlace& place,
                              std::span<const ColumnPart> parts) {
  UnitSize unit;
  unit.fit(place.corner);
  unit.fit(place.row_bytes);
  for (const ColumnPart& part : parts) {
    unit.fit(part.data);
    unit.fit(part.columns * place.element_size);
  }
  const std::int64_t units =
      place.rows * columns_of_parts(parts) * place.element_size / unit.bytes();
  if (units == 0) return cudaSuccess;
  if (units > most_narrow_units(queue)) return copy_parts_singly(queue, place, parts);
  return move_units(queue, unit.bytes(), PartsMap(place, parts, unit.bytes()), units);
}

}  // namespace

ErrorCode copy_parts(Queue& queue, std::size_t element_size, PartsCopy direction, std::int64_t rows,
                     std::span<const ColumnPart> parts, void* whole) {
  if (rows == 0) return cudaSuccess;
  const auto size = static_cast<std::int64_t>(element_size);
  PartsPlace place = {direction, rows, size, static_cast<std::byte*>(whole),
                      columns_of_parts(parts) * size};
  while (!parts.empty()) {
    const auto batch = parts.first(std::min(parts.size(), parts_per_launch));
    TFE_DETAIL_LAUNCHED(copy_parts_together(queue, place, batch));
    place.corner += columns_of_parts(batch) * size;
    parts = parts.subspan(batch.size());
  }
  return cudaSuccess;
}

}  // namespace tfe::detail::gpu
