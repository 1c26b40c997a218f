#pragma once

// The kernel behind the ops that only move bytes. It works in units: the widest words, of up to 16
// bytes, that the addresses and lengths allow, whatever the dtype.

#include <cuda_runtime.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {

using WidestUnit = Pack<std::uint64_t, 2>;

/// The size of the widest unit that divides all that it has been shown.
class UnitSize {
 public:
  void fit(std::int64_t bytes) { bits_ |= static_cast<std::uint64_t>(bytes); }
  void fit(const void* address) { bits_ |= reinterpret_cast<std::uintptr_t>(address); }
  [[nodiscard]] std::int64_t bytes() const { return std::int64_t{1} << std::countr_zero(bits_); }

 private:
  std::uint64_t bits_ = sizeof(WidestUnit);
};

/// Returns `body(Unit{})` for the unit of `bytes` bytes.
template <class Body>
ErrorCode with_unit(std::int64_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body(std::uint8_t{});
    case 2: return body(std::uint16_t{});
    case 4: return body(std::uint32_t{});
    case 8: return body(std::uint64_t{});
    default: return body(WidestUnit{});
  }
}

template <class Unit>
__device__ Unit load_unit(const void* address) {
  return *static_cast<const Unit*>(address);
}

/// Copies of an aligned element, which is no wider than the unit.
template <class Unit>
__device__ Unit repeat_in_unit(const void* element, std::int64_t size) {
  if (size == sizeof(Unit)) return load_unit<Unit>(element);
  std::uint64_t word = 0;
  switch (size) {
    case 1: word = load_unit<std::uint8_t>(element) * 0x0101010101010101ULL; break;
    case 2: word = load_unit<std::uint16_t>(element) * 0x0001000100010001ULL; break;
    case 4: word = load_unit<std::uint32_t>(element) * 0x0000000100000001ULL; break;
    default: word = load_unit<std::uint64_t>(element);
  }
  if constexpr (std::is_integral_v<Unit>) {
    return static_cast<Unit>(word);
  } else {
    return {{word, word}};
  }
}

/// Divides by multiplying (Granlund and Montgomery). Both numbers must be below 2^31.
class UnitDivisor {
 public:
  UnitDivisor() = default;
  explicit UnitDivisor(std::int64_t divisor)
      : value_(static_cast<std::uint32_t>(divisor)),
        shift_(static_cast<std::uint32_t>(std::bit_width(value_ - 1))),
        multiplier_(static_cast<std::uint32_t>(
            (((std::uint64_t{1} << shift_) - value_) << 32) / value_ + 1)) {}

  /// Leaves the quotient in `number`, and returns the remainder.
  __device__ std::uint32_t divide(std::uint32_t& number) const {
    const std::uint32_t whole = number;
    number = (__umulhi(whole, multiplier_) + whole) >> shift_;
    return whole - number * value_;
  }

 private:
  std::uint32_t value_ = 1;
  std::uint32_t shift_ = 0;
  std::uint32_t multiplier_ = 1;
};

/// Divides any count, by multiplying where it can.
class CountDivisor {
 public:
  explicit CountDivisor(std::int64_t divisor)
      : value_(divisor), narrow_(std::min<std::int64_t>(divisor, INT32_MAX)) {}

  __device__ std::int64_t quotient(std::int64_t count) const {
    if (count >= INT32_MAX) return count / value_;
    auto number = static_cast<std::uint32_t>(count);
    narrow_.divide(number);
    return number;
  }

  /// Leaves the quotient in `count`, and returns the remainder.
  __device__ std::int64_t divide(std::int64_t& count) const {
    const std::int64_t whole = count;
    count = quotient(whole);
    return whole - count * value_;
  }

 private:
  std::int64_t value_;
  UnitDivisor narrow_;
};

/// A launch that counts in 32 bits has at most 2 to this power units, and so at most this many
/// loops longer than 1.
inline constexpr int narrow_count_bits = 30;

/// The units that such a launch takes. It falls with the largest grid, so that tests reach it.
inline std::int64_t most_narrow_units(const Queue& queue) {
  return std::min(queue.most_blocks << 13, std::int64_t{1} << narrow_count_bits);
}

template <class Unit>
struct UnitMove {
  Unit value;
  void* to;
};

/// Loads that a thread has in flight, which narrow units need to keep the memory busy.
inline constexpr int units_per_thread = 4;
inline constexpr int units_per_block = units_per_thread * block_threads;

/// `map.at<Unit>(position)` loads a unit and says where it goes. `Map::Position` counts them.
template <class Unit, class Map>
__global__ void __launch_bounds__(block_threads)
    move_units_kernel(const Map map, typename Map::Position count) {
  using Position = typename Map::Position;
  constexpr Position step = block_threads;
  constexpr Position block = units_per_block;
  for (Position first = blockIdx.x * block + threadIdx.x; first < count;
       first += gridDim.x * block) {
    UnitMove<Unit> moves[units_per_thread] = {};
    TFE_DETAIL_UNROLL
    for (unsigned i = 0; i < units_per_thread; ++i) {
      if (first + i * step < count) moves[i] = map.template at<Unit>(first + i * step);
    }
    TFE_DETAIL_UNROLL
    for (unsigned i = 0; i < units_per_thread; ++i) {
      if (first + i * step < count) *static_cast<Unit*>(moves[i].to) = moves[i].value;
    }
  }
}

template <class Unit, class Map>
ErrorCode move_units(Queue& queue, const Map& map, std::int64_t count) {
  return launch(queue, move_units_kernel<Unit, Map>, ceil_div(count, units_per_block),
                block_threads, map, static_cast<typename Map::Position>(count));
}

template <class Map>
ErrorCode move_units(Queue& queue, std::int64_t unit_bytes, const Map& map, std::int64_t count) {
  return with_unit(unit_bytes,
                   [&](auto unit) { return move_units<decltype(unit)>(queue, map, count); });
}

}  // namespace tfe::detail::gpu
