#pragma once

// Formats messages with fmt. Its own functions are instantiated anew for each list of argument
// types, which took a fifth of the time to parse tfe; these cost something for each type alone.

#if !__has_include(<fmt/format.h>)
#error "tfe needs fmt: on Debian, apt install libfmt-dev"
#endif

#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>
#include <type_traits>

#include "tfe/core/config.hpp"

namespace tfe {

/// A place in the caller's source. Functions default it, so errors point at the user's line.
using Location = std::source_location;

namespace detail {

// Not constexpr, so a check that reaches one of these fails to compile, and shows its name.
inline void format_has_a_lone_brace() {}
inline void format_has_more_fields_than_arguments() {}
inline void format_mixes_numbered_and_plain_fields() {}
inline void format_has_a_nested_named_or_overlong_field() {}

/// Fails to compile unless `spec`, such as ":.3f", suits a `T`.
template <class T>
consteval void check_format_spec(std::string_view spec) {
  std::array<char, 32> field = {'{'};
  if (spec.size() + 2 > field.size()) format_has_a_nested_named_or_overlong_field();
  std::size_t length = 1;
  for (const char letter : spec) field[length++] = letter;
  field[length++] = '}';
  [[maybe_unused]] const fmt::format_string<const T&> checked(
      std::string_view(field.data(), length));
}

/// Walks the replacement fields of a format string.
struct FormatFields {
  std::string_view rest;
  std::size_t arguments;
  std::size_t plain = 0, numbered = 0;
  /// Of the current field.
  std::size_t argument = 0;
  std::string_view spec{};

  constexpr bool next() {
    for (std::size_t at = 0; at < rest.size(); ++at) {
      if (rest[at] != '{' && rest[at] != '}') continue;
      if (at + 1 < rest.size() && rest[at + 1] == rest[at]) {
        ++at;
        continue;
      }
      const std::size_t end = rest.find('}', at);
      if (end == at || end == std::string_view::npos) format_has_a_lone_brace();
      read(rest.substr(at + 1, end - at - 1));
      rest.remove_prefix(end + 1);
      return true;
    }
    return false;
  }

 private:
  constexpr void read(std::string_view field) {
    std::size_t digits = 0;
    for (argument = 0; digits < field.size() && field[digits] >= '0' && field[digits] <= '9';) {
      argument = 10 * argument + static_cast<std::size_t>(field[digits++] - '0');
    }
    spec = field.substr(digits);
    if (digits == 0) argument = plain;
    ++(digits == 0 ? plain : numbered);
    if (plain > 0 && numbered > 0) format_mixes_numbered_and_plain_fields();
    if (argument >= arguments) format_has_more_fields_than_arguments();
    if (!spec.empty() && (spec[0] != ':' || spec.find('{') != std::string_view::npos)) {
      format_has_a_nested_named_or_overlong_field();
    }
  }
};

/// A format string that is checked while compiling, and remembers where it was written.
template <class... Args>
struct CheckedFormat {
  consteval CheckedFormat(const char* format, Location caller = Location::current())
      : CheckedFormat(std::string_view(format), caller) {}
  consteval CheckedFormat(std::string_view format, Location caller = Location::current())
      : text(format), location(caller) {
    for (FormatFields field = {format, sizeof...(Args)}; field.next();) {
      if (field.spec.empty()) continue;
      [[maybe_unused]] std::size_t index = 0;
      ((index++ == field.argument ? check_format_spec<Args>(field.spec) : void()), ...);
    }
  }

  std::string_view text;
  Location location;
};

template <class... Args>
using FormatFor = CheckedFormat<std::decay_t<const Args>...>;

using FormatArg = fmt::basic_format_arg<fmt::format_context>;

/// It may refer to `value`.
template <class T>
FormatArg format_arg(const T& value) {
  const auto store = fmt::make_format_args(value);
  return fmt::format_args(store).get(0);
}

TFE_DETAIL_COLD inline std::string format_erased(std::string_view text,
                                                 std::initializer_list<FormatArg> args) {
  return fmt::vformat(text, fmt::format_args(args.begin(), static_cast<int>(args.size())));
}

/// `fmt::format`, for the headers that every program includes.
template <class... Args>
std::string formatted(FormatFor<Args...> format, const Args&... args) {
  return format_erased(format.text, {format_arg(args)...});
}

/// Base of the fmt formatters that take no format specification.
struct PlainFormatter {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }

  // `fmt::format_to` would instantiate all of fmt's formatting here, a second of compile time.
  static auto write(std::string_view text, fmt::format_context& context) {
    auto out = context.out();
    for (const char letter : text) *out++ = letter;
    return out;
  }
};

}  // namespace detail
}  // namespace tfe
