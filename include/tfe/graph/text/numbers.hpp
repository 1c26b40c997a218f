#pragma once

// Numbers in text, read as TensorFlow reads them, whatever the locale.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

#include "tfe/graph/text/elements.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe::detail::text {

inline constexpr DTypeSet parsed_dtypes = {DType::Int32,  DType::Int64,   DType::UInt32,
                                           DType::UInt64, DType::Float32, DType::Float64};

/// Whether a well-formed number that no float can hold is too large for one, and not too small.
inline bool is_huge(std::string_view digits, bool hexadecimal) {
  const std::size_t mark = std::min(digits.find_first_of(hexadecimal ? "pP" : "eE"), digits.size());
  double exponent = 0;
  for (const char c : digits.substr(mark)) {
    if (c >= '0' && c <= '9') exponent = exponent * 10 + (c - '0');
  }
  if (digits.find('-') != std::string_view::npos) exponent = -exponent;
  const double places = static_cast<double>(std::min(digits.find('.'), mark)) -
                        static_cast<double>(digits.find_first_not_of("0."));
  return places * (hexadecimal ? 4 : 1) + exponent > 0;
}

template <class Real>
std::optional<Real> parse_magnitude(std::string_view digits) {
  const bool hexadecimal = digits.starts_with("0x") || digits.starts_with("0X");
  if (hexadecimal) digits.remove_prefix(2);
  if (digits.empty() || digits[0] == '-') return std::nullopt;
  Real value = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value,
                      hexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (end != last) return std::nullopt;
  if (error == std::errc()) return value;
  return is_huge(digits, hexadecimal) ? std::numeric_limits<Real>::infinity() : 0;
}

/// White space may surround it. A float may be hexadecimal, and saturates; an integer must fit.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  text = stripped(text);
  const bool negative = text.starts_with('-');
  if constexpr (std::is_floating_point_v<Number>) {
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    const std::optional<Number> magnitude = parse_magnitude<Number>(text);
    return magnitude && negative ? -*magnitude : magnitude;
  } else {
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    Number value = 0;
    const char* const last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (end != last || error != std::errc()) return std::nullopt;
    return value;
  }
}

/// The bytes of the element that `text` spells: a string, or a number of `parsed_dtypes`.
inline Result<std::string> parse_element(std::string_view text, DType dtype) {
  if (dtype == DType::String) return std::string(text);
  std::string bytes;
  visit_dtype<parsed_dtypes>(dtype, [&]<class T>(std::type_identity<T>) {
    if (const std::optional<T> number = parse_number<T>(text)) bytes = bytes_in(*number);
  });
  if (bytes.empty()) return invalid_argument("{} is not a valid {}", in_quotes(text), dtype);
  return bytes;
}

/// `error`, with where it happened in front of its message.
TFE_DETAIL_COLD inline Failure failure_in(std::string_view place, const Error& error) {
  return fail(error.code(), "{}: {}", place, error.message());
}

}  // namespace tfe::detail::text
