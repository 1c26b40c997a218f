#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace tfe {
namespace detail {

/// IEEE 754 binary16: 5 exponent bits and 10 of mantissa.
struct Binary16Format {
  static constexpr float widen(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t wide = (magnitude << 13) + (112U << 23);
    if (magnitude >= 0x7c00) wide = (magnitude << 13) | 0x7f800000U;
    if (magnitude < 0x400) {
      wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return std::bit_cast<float>(sign | wide);
  }

  static constexpr std::uint16_t narrow(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = bits & 0x7fffffffU;
    std::uint32_t half = 0;
    if (magnitude >= (143U << 23)) {
      half = magnitude > 0x7f800000U ? 0x7e00 : 0x7c00;
    } else if (magnitude < (113U << 23)) {
      // Floats near 0.5 are as far apart as subnormal halves, so the addition does the rounding.
      half = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - (126U << 23);
    } else {
      half = (magnitude - (112U << 23) + 0xfffU + ((magnitude >> 13) & 1)) >> 13;
    }
    return static_cast<std::uint16_t>(((bits >> 16) & 0x8000U) | half);
  }
};

/// The upper half of a float: 8 exponent bits and 7 of mantissa.
struct BrainFormat {
  static constexpr float widen(std::uint16_t bits) {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
  }

  static constexpr std::uint16_t narrow(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (bits & 0x7fffffffU) > 0x7f800000U;
    return static_cast<std::uint16_t>(is_nan ? (bits >> 16) | 0x40U
                                             : (bits + 0x7fffU + ((bits >> 16) & 1)) >> 16);
  }
};

template <class Format>
class ShortFloat {
 public:
  ShortFloat() = default;

  template <class Number>
    requires std::is_constructible_v<float, Number>
  constexpr explicit ShortFloat(Number value) : bits_(Format::narrow(static_cast<float>(value))) {}

  constexpr operator float() const { return Format::widen(bits_); }

 private:
  std::uint16_t bits_;
};

}  // namespace detail

/// A storage type for IEEE half precision. It is made from a number explicitly, rounding through
/// float to the nearest even, and converts to float implicitly. Ops compute in float.
using float16 = detail::ShortFloat<detail::Binary16Format>;

/// Like `float16`, with float's range and 8 bits of precision.
using bfloat16 = detail::ShortFloat<detail::BrainFormat>;

}  // namespace tfe
