#pragma once

#include <cstdio>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/core/error.hpp"
#include "tfe/core/unique_number.inc"

#if defined(__cpp_lib_expected)
#include <expected>
#define TFE_DETAIL_EXPECTED std
#elif !__has_include(<tl/expected.hpp>)
#error "Before C++23, tfe needs tl-expected: on Debian, apt install libexpected-dev"
#else
#include <tl/expected.hpp>
#define TFE_DETAIL_EXPECTED tl
#endif

/// Makes `.value()` on a failed `Result` report the real error.
template <>
class TFE_DETAIL_EXPECTED::bad_expected_access<tfe::Error>
#if defined(__cpp_lib_expected)
    : public std::bad_expected_access<void>
#else
    : public std::exception
#endif
{
 public:
  explicit bad_expected_access(tfe::Error error)
      : error_(std::move(error)), text_(error_.to_string()) {}
  [[nodiscard]] const char* what() const noexcept override { return text_.c_str(); }
  [[nodiscard]] const tfe::Error& error() const noexcept { return error_; }

 private:
  tfe::Error error_;
  std::string text_;
};

namespace tfe {

/// A value or an `Error`: `std::expected` where the standard library has it, else `tl::expected`.
template <class T>
using Result = TFE_DETAIL_EXPECTED::expected<T, Error>;

/// Success or an `Error`. Where Xlib's macro of this name is defined, write `Result<void>`.
using Status = Result<void>;

/// An `Error` on its way into any `Result`: `return tfe::Failure(error);`.
using Failure = TFE_DETAIL_EXPECTED::unexpected<Error>;

/// What `unwrap` and `Result::value` throw. `what()` is the full message, `error()` the `Error`.
using BadResult = TFE_DETAIL_EXPECTED::bad_expected_access<Error>;

namespace detail {

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

TFE_DETAIL_COLD inline Failure format_failure(Code code, std::string_view text,
                                              std::initializer_list<FormatArg> args,
                                              Location location) {
  return Failure(Error(code, format_erased(text, args), location));
}

/// The same failure, attributed to `op` called at `location`.
TFE_DETAIL_COLD inline Failure attribute(const Error& error, std::string_view op,
                                         Location location) {
  return Failure(error.at(op, location));
}

/// Passes a success through, and attributes a failure to `op` called at `location`.
template <class T>
Result<T> attributed(Result<T> result, std::string_view op, Location location) {
  if (!result) return attribute(result.error(), op, location);
  return result;
}

/// The same, except that a failure which names an op, as a poisoned handle's does, stays as it is.
template <class T>
Result<T> attributed_if_unnamed(Result<T> result, std::string_view op, Location location) {
  if (!result && result.error().op().empty()) return attribute(result.error(), op, location);
  return result;
}

[[noreturn]] TFE_DETAIL_COLD inline void raise(const Error& error) {
#if defined(__cpp_exceptions)
  throw BadResult(error);
#else
  std::fprintf(stderr, "%s\n", error.to_string().c_str());
  std::terminate();
#endif
}

template <class T>
T take_value(Result<T>& success) {
  if constexpr (!std::is_void_v<T>) return std::move(*success);
}

}  // namespace detail

/// A failure with a formatted message: `return tfe::fail(Code::NotFound, "no {}", name);`. Inside a
/// shape rule or kernel, the runtime adds the op's name and the line that called it. The format is
/// fmt's, without named or nested fields, and is checked while compiling.
template <class... Args>
[[nodiscard]] Failure fail(Code code, detail::FormatFor<Args...> format, const Args&... args) {
  return detail::format_failure(code, format.text, {detail::format_arg(args)...}, format.location);
}

/// `fail` with `Code::InvalidArgument`, the code for bad shapes, dtypes, axes and indices.
template <class... Args>
[[nodiscard]] Failure invalid_argument(detail::FormatFor<Args...> format, const Args&... args) {
  return detail::format_failure(Code::InvalidArgument, format.text, {detail::format_arg(args)...},
                                format.location);
}

/// The error's code, or `Code::Ok`.
template <class T>
[[nodiscard]] Code code_of(const Result<T>& result) {
  return result ? Code::Ok : result.error().code();
}

/// The value, by value. A failure throws `BadResult`; without exceptions it is printed and the
/// program terminates.
template <class T>
T unwrap(Result<T> result) {
  if (!result) detail::raise(result.error());
  return detail::take_value(result);
}

}  // namespace tfe

/// Evaluates to a `Result`'s value, or returns its error from the enclosing function:
/// `auto y = TFE_TRY(tfe::relu(x));`. Keep it out of an aggregate's braces, where GCC doesn't
/// destroy the members before it when it returns.
#define TFE_TRY(...) \
  TFE_DETAIL_TRY(TFE_DETAIL_JOIN(tfe_tried_, TFE_DETAIL_UNIQUE_NUMBER), __VA_ARGS__)

#define TFE_DETAIL_JOIN(a, b) TFE_DETAIL_JOIN_TOKENS(a, b)
#define TFE_DETAIL_JOIN_TOKENS(a, b) a##b
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared here.
#define TFE_DETAIL_TRY(name, ...)                     \
  __extension__({                                     \
    auto name = (__VA_ARGS__);                        \
    if (!name.has_value()) [[unlikely]]               \
      return ::tfe::Failure(std::move(name.error())); \
    ::tfe::detail::take_value(name);                  \
  })
// NOLINTEND(bugprone-macro-parentheses)
