#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <string>
#include <type_traits>

#include "tfe/core/error.hpp"
#include "tfe/core/small_vector.hpp"

namespace tfe {
namespace detail {

/// Any integer, so that `{rows, values.size()}` needs no casts. One too large for 64 signed bits
/// saturates, and is then refused as too large and never mistaken for a negative one.
struct AnyInteger {
  template <std::integral Integer>
  constexpr AnyInteger(Integer number) : value(static_cast<std::int64_t>(number)) {
    if (std::is_unsigned_v<Integer> && value < 0) value = std::numeric_limits<std::int64_t>::max();
  }
  std::int64_t value;
};

template <class Range>
concept IntegerRange =
    std::integral<std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>> &&
    !std::is_convertible_v<Range, std::string_view>;

}  // namespace detail

/// A short list of 64-bit integers, such as a permutation or strides, with `std::vector`'s basic
/// members. Up to six need no allocation. It converts from a braced list or any range of integers.
class Ints : public detail::SmallVector<std::int64_t, 6> {
 public:
  Ints() = default;
  /// From integers of any mix of types.
  [[gnu::noinline]] Ints(std::initializer_list<detail::AnyInteger> values) {
    for (const detail::AnyInteger integer : values) push_back(integer.value);
  }
  /// From any range of integers.
  template <class Range>
    requires(!std::is_base_of_v<Ints, Range>) && detail::IntegerRange<Range>
  Ints(const Range& values) {
    for (const auto value : values) push_back(detail::AnyInteger(value).value);
  }

  /// Such as "[2,3]".
  [[nodiscard]] TFE_DETAIL_COLD std::string to_string() const {
    std::string text = "[";
    for (const std::int64_t value : *this) {
      text += detail::formatted("{}{}", text.size() > 1 ? "," : "", value);
    }
    return text + "]";
  }
};

}  // namespace tfe

template <>
struct fmt::formatter<tfe::Ints> : tfe::detail::PlainFormatter {
  static auto format(const tfe::Ints& values, fmt::format_context& context) {
    return write(values.to_string(), context);
  }
};
