#pragma once

// An element's key with its position. No two in a row are equal, so any sort of them is stable.

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>
#include <limits>

#include "tfe/cuda/calls/sort.hpp"

namespace tfe::detail::gpu {

/// Turns an element's bits into an unsigned number of the same width that compares as it should.
class KeyFormat {
 public:
  KeyFormat(DType dtype, bool descending)
      : ones_(~std::uint64_t{0} >> (64 - 8 * size_of(dtype))),
        sign_((dtypes::floating | dtypes::signed_integer).contains(dtype) ? ones_ / 2 + 1 : 0),
        infinity_(infinity_of(dtype)),
        flipped_(descending ? ones_ : 0) {}

  /// `Key` is at least as wide as the element.
  template <class Key>
  __device__ Key key(Key bits) const {
    const auto sign = static_cast<Key>(sign_);
    Key key = bits ^ sign;
    if (infinity_ != 0) {
      const Key magnitude = bits & (sign - 1);
      key = bits < sign ? sign + magnitude : sign - magnitude;
      if (magnitude > static_cast<Key>(infinity_)) key = static_cast<Key>(ones_);
    }
    return key ^ static_cast<Key>(flipped_);
  }

 private:
  /// Zero for integers.
  static std::uint64_t infinity_of(DType dtype) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    switch (dtype) {
      case DType::Float16: return std::bit_cast<std::uint16_t>(float16(infinity));
      case DType::BFloat16: return std::bit_cast<std::uint16_t>(bfloat16(infinity));
      case DType::Float32: return std::bit_cast<std::uint32_t>(infinity);
      case DType::Float64: return std::bit_cast<std::uint64_t>(double{infinity});
      default: return 0;
    }
  }

  std::uint64_t ones_, sign_, infinity_, flipped_;
};

/// `Half` holds any key, and more than any position.
template <class Half>
struct alignas(2 * sizeof(Half)) SortItem {
  /// Follows every element's item.
  __device__ static SortItem padding() { return {~Half{0}, ~Half{0}}; }

  __device__ bool precedes(SortItem other) const {
    if constexpr (sizeof(Half) == 4) {
      return (std::uint64_t{key} << 32 | position) <
             (std::uint64_t{other.key} << 32 | other.position);
    } else {
      return key < other.key || (key == other.key && position < other.position);
    }
  }

  Half position;
  Half key;
};

}  // namespace tfe::detail::gpu
