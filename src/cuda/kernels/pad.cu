// Padding, in one pass over the target.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "move_units.cuh"
#include "tfe/cuda/calls/copy.hpp"

namespace tfe::detail::gpu {
namespace {

std::int64_t padded_size(const PaddedAxis& axis) { return axis.before + axis.size + axis.after; }

class PaddingMap {
 public:
  using Position = std::uint32_t;

  PaddingMap(const void* from, const void* value, std::int64_t value_bytes, void* to)
      : from_(from), value_(value), value_bytes_(value_bytes), to_(to) {}

  /// Adds an outermost axis. The first counts units.
  void surround(const PaddedAxis& axis) {
    if (padded_size(axis) == 1) return;
    const auto size = static_cast<std::uint32_t>(axis.size);
    levels_[depth_++] = {UnitDivisor(padded_size(axis)), static_cast<std::uint32_t>(axis.before),
                         size, source_units_};
    source_units_ *= size;
  }

  template <class Unit>
  __device__ UnitMove<Unit> at(Position position) const {
    Unit* const to = static_cast<Unit*>(to_) + position;
    std::uint32_t source = 0;
    bool inside = true;
    TFE_DETAIL_DONT_UNROLL
    for (int level = 0; level < depth_; ++level) {
      // A step before the source wraps round, and so is past its end too.
      const std::uint32_t step = levels_[level].padded.divide(position) - levels_[level].before;
      inside &= step < levels_[level].size;
      source += step * levels_[level].stride;
    }
    if (inside) return {static_cast<const Unit*>(from_)[source], to};
    return {value_ == nullptr ? Unit{} : repeat_in_unit<Unit>(value_, value_bytes_), to};
  }

 private:
  struct Level {
    UnitDivisor padded;
    std::uint32_t before = 0;
    std::uint32_t size = 0;
    std::uint32_t stride = 0;
  };

  const void* from_;
  const void* value_;
  std::int64_t value_bytes_;
  void* to_;
  std::uint32_t source_units_ = 1;
  int depth_ = 0;
  Level levels_[narrow_count_bits];
};

/// The axes of a source that is not empty, innermost first, with the first counting bytes. Each
/// axis without padding is merged into the one outside it.
class PaddedBytes {
 public:
  PaddedBytes(std::int64_t element_size, std::span<const PaddedAxis> axes) {
    axes_[0] = {0, element_size, 0};
    for (std::size_t i = axes.size(); i-- > 0;) {
      const PaddedAxis& outer = axes[i];
      PaddedAxis& inner = axes_[depth_ - 1];
      if (padded_size(inner) == inner.size) {
        inner = {outer.before * inner.size, outer.size * inner.size, outer.after * inner.size};
      } else {
        axes_[depth_++] = outer;
      }
    }
  }

  [[nodiscard]] std::span<const PaddedAxis> axes() const { return {axes_.data(), depth_}; }

  /// Leaves the border as it is.
  ErrorCode copy_inside(Queue& queue, const void* from, void* to) const {
    std::array<CopyLoop, most_axes> loops{};
    auto* corner = static_cast<std::byte*>(to);
    std::int64_t from_stride = 1;
    std::int64_t to_stride = 1;
    for (std::size_t i = 0; i < depth_; ++i) {
      loops[i] = {axes_[i].size, from_stride, to_stride};
      corner += axes_[i].before * to_stride;
      from_stride *= axes_[i].size;
      to_stride *= padded_size(axes_[i]);
    }
    return copy_strided(queue, 1, {loops.data(), depth_}, from, corner);
  }

 private:
  /// Each but the last at least doubles a count that fits in 63 bits.
  static constexpr std::size_t most_axes = 64;

  std::array<PaddedAxis, most_axes> axes_{};
  std::size_t depth_ = 1;
};

}  // namespace

ErrorCode copy_padded(Queue& queue, std::size_t element_size, std::span<const PaddedAxis> axes,
                      const void* from, const void* value, void* to) {
  std::int64_t count = 1;
  bool only_border = false;
  for (const PaddedAxis& axis : axes) {
    count *= padded_size(axis);
    only_border |= axis.size == 0;
  }
  if (only_border) return repeat_element(queue, element_size, count, value, to);

  const auto size = static_cast<std::int64_t>(element_size);
  const PaddedBytes bytes(size, axes);
  const PaddedAxis& row = bytes.axes()[0];
  UnitSize fitting;
  for (const std::int64_t length : {row.before, row.size, row.after}) fitting.fit(length);
  fitting.fit(from);
  fitting.fit(to);
  const std::int64_t unit = fitting.bytes();
  const std::int64_t units = count * size / unit;
  // A complex number need only be aligned for its parts.
  const bool value_fits = value == nullptr || (unit >= size && is_aligned(value, element_size));
  if (units > most_narrow_units(queue) || !value_fits) {
    TFE_DETAIL_LAUNCHED(repeat_element(queue, element_size, count, value, to));
    return bytes.copy_inside(queue, from, to);
  }
  PaddingMap map(from, value, size, to);
  map.surround({row.before / unit, row.size / unit, row.after / unit});
  for (const PaddedAxis& axis : bytes.axes().subspan(1)) map.surround(axis);
  return move_units(queue, unit, map, units);
}

}  // namespace tfe::detail::gpu
