#pragma once

// Checks that return a `Status`, so that any test framework can call them. A check that doesn't
// hold fails with `Code::FailedPrecondition`; a failed operand's error is passed on.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/testing/subject.hpp"

namespace tfe {
namespace testing {

/// When a NaN counts as right.
enum class NanPolicy : std::uint8_t {
  MatchesNan,  ///< NaN is right just where NaN is expected.
  Fails,       ///< NaN is never right.
};

/// A value `a` is close to `e` if |a - e| <= atol + rtol * |e| + ulps * (the dtype's gap at e). An
/// infinity is close only to itself.
///
/// | dtype | rtol | atol |
/// |---|---|---|
/// | float16 | 2e-3 | 1e-4 |
/// | bfloat16 | 2e-2 | 1e-3 |
/// | float, complex64 | 1e-5 | 1e-6 |
/// | double, complex128 | 1e-10 | 1e-12 |
/// | integers and bool, or wherever `ulps` is given | 0 | 0 |
struct Tolerance {
  std::optional<double> rtol{};           ///< Relative; by default as in the table.
  std::optional<double> atol{};           ///< Absolute; by default as in the table.
  std::optional<double> ulps{};           ///< In units of the last place.
  NanPolicy nan = NanPolicy::MatchesNan;  ///< When a NaN counts as right.
  /// Turn it off to compare with a reference that was computed in a wider dtype.
  bool same_dtype = true;
};

}  // namespace testing

namespace detail::kit {

template <class... Args>
Failure check_failed(FormatFor<Args...> format, const Args&... args) {
  return format_failure(Code::FailedPrecondition, format.text, {format_arg(args)...},
                        format.location);
}

/// Puts `context` in front of a failure's message, with the op and line of one that has them.
inline Status explained(const Status& status, std::string_view context,
                        std::string_view joint = ": ") {
  if (status) return {};
  const Error& error = status.error();
  return fail(error.code(), "{}{}{}", context, joint,
              error.op().empty() ? error.message() : error.to_string());
}

/// Attributes a failure to a check, unless an op is already to blame.
inline Status verdict(const Status& status, std::string_view check, Location caller) {
  return attributed_if_unnamed(status, check, caller);
}

/// A `Tolerance` with its defaults filled in for one dtype.
class Closeness {
 public:
  static Result<Closeness> of(const testing::Tolerance& tolerance, DType dtype) {
    const auto [rtol, atol] = defaults(tolerance.ulps ? DType::Invalid : dtype);
    Closeness made;
    made.dtype_ = dtype;
    made.nan_ = tolerance.nan;
    made.rtol_ = tolerance.rtol.value_or(rtol);
    made.atol_ = tolerance.atol.value_or(atol);
    made.ulps_ = tolerance.ulps.value_or(0);
    for (const double limit : {made.rtol_, made.atol_, made.ulps_}) {
      if (limit < 0 || !std::isfinite(limit)) {
        return invalid_argument("a tolerance must be finite and not negative, got {}", limit);
      }
    }
    return made;
  }

  [[nodiscard]] long double allowed(Number expected) const {
    const long double size = std::abs(expected);
    const long double gap = dtypes::inexact.contains(dtype_) ? precision_of(dtype_).ulp(size) : 1;
    return atol_ + rtol_ * size + ulps_ * gap;
  }

  /// Zero if they are close. Otherwise it grows with how far they are from that.
  [[nodiscard]] long double excess(Number actual, Number expected) const {
    constexpr long double hopeless = std::numeric_limits<long double>::infinity();
    if (has_nan(actual) || has_nan(expected)) {
      // As in C, a complex number with an infinite part is an infinity, though the other be NaN.
      const bool both = (has_nan(actual) && has_nan(expected)) ||
                        (has_infinity(actual) && has_infinity(expected));
      return both && nan_ == testing::NanPolicy::MatchesNan ? 0 : hopeless;
    }
    if (actual == expected) return 0;
    if (has_infinity(actual) || has_infinity(expected)) return hopeless;
    return std::max(0.0L, std::abs(actual - expected) - allowed(expected));
  }

 private:
  static std::pair<double, double> defaults(DType dtype) {
    switch (dtype) {
      case DType::Float16: return {2e-3, 1e-4};
      case DType::BFloat16: return {2e-2, 1e-3};
      case DType::Float32:
      case DType::Complex64: return {1e-5, 1e-6};
      case DType::Float64:
      case DType::Complex128: return {1e-10, 1e-12};
      default: return {0, 0};
    }
  }

  DType dtype_ = DType::Invalid;
  testing::NanPolicy nan_{};
  double rtol_ = 0;
  double atol_ = 0;
  double ulps_ = 0;
};

/// Compares a tensor in host memory with values of its shape.
class Comparison {
 public:
  Comparison(const AnyTensor& actual, const testing::Expected& expected, const Closeness& closeness)
      : actual_(&actual), expected_(&expected), closeness_(closeness) {}

  [[nodiscard]] Status run() const {
    std::int64_t differing = 0;
    std::int64_t worst = 0;
    long double worst_excess = 0;
    std::string excerpt;
    for (std::int64_t i = 0; i < actual_->size(); ++i) {
      const long double excess = closeness_.excess(number_at(*actual_, i), wanted(i));
      if (excess == 0) continue;
      if (++differing <= excerpt_length) excerpt += "\n  " + line(i);
      if (excess > worst_excess) worst = i;
      worst_excess = std::max(excess, worst_excess);
    }
    if (differing == 0) return {};
    return check_failed("{} of {} elements differ; the worst is {}{}{}{}", differing,
                        actual_->size(), line(worst), gap_text(worst), differing > 1 ? excerpt : "",
                        differing > excerpt_length ? "\n  ..." : "");
  }

 private:
  static constexpr std::int64_t excerpt_length = 5;

  [[nodiscard]] bool is_literal() const { return expected_->dtype() == DType::Invalid; }

  [[nodiscard]] Number wanted(std::int64_t position) const {
    const Number number = expected_->at(position);
    if (!is_literal()) return number;
    // A real dtype must not round an imaginary part away.
    const bool rounds = number.imag() == 0 || dtypes::complex.contains(actual_->dtype());
    const Number rounded = rounds ? rounded_to(actual_->dtype(), number) : number;
    // An overflow must not pass for the number that was too large.
    return has_infinity(rounded) && !has_infinity(number) ? number : rounded;
  }

  [[nodiscard]] std::string line(std::int64_t position) const {
    return fmt::format(
        "{}: {}, expected {}", index_text(position, actual_->shape()),
        number_text(actual_->dtype(), number_at(*actual_, position)),
        number_text(is_literal() ? actual_->dtype() : expected_->dtype(), wanted(position)));
  }

  [[nodiscard]] std::string gap_text(std::int64_t position) const {
    const long double gap = std::abs(number_at(*actual_, position) - wanted(position));
    if (!std::isfinite(gap)) return {};
    return fmt::format(" (off by {:.3g}, allowed {:.3g})", static_cast<double>(gap),
                       static_cast<double>(closeness_.allowed(wanted(position))));
  }

  const AnyTensor* actual_;
  const testing::Expected* expected_;
  Closeness closeness_;
};

inline Status compare(const testing::Actual& subject, const testing::Expected& expected,
                      const testing::Tolerance& tolerance) {
  const AnyTensor actual = TFE_TRY(subject.fetch());
  TFE_TRY(expected.status());
  if (tolerance.same_dtype && expected.dtype() != DType::Invalid &&
      expected.dtype() != actual.dtype()) {
    return check_failed("the dtype is {}, expected {}", actual.dtype(), expected.dtype());
  }
  if (!expected.fits_any_shape() && expected.shape() != actual.shape()) {
    return check_failed("the shape is {}, expected {}", actual.shape(), expected.shape());
  }
  const Closeness closeness = TFE_TRY(Closeness::of(tolerance, actual.dtype()));
  if (tolerance.nan == testing::NanPolicy::MatchesNan && expected.has_bytes_of(actual)) return {};
  return Comparison(actual, expected, closeness).run();
}

inline Status compare_shape(const testing::Actual& subject, const Shape& expected) {
  const Shape shape = TFE_TRY(subject.fetch()).shape();
  if (may_equal(shape, expected)) return {};
  return check_failed("the shape is {}, expected {}", shape, expected);
}

}  // namespace detail::kit

namespace testing {

/// Succeeds if dtype and shape agree and every element is close. A failure says how many aren't,
/// which is the worst, and what the first few are.
[[nodiscard]] inline Status check_close(const Actual& actual, const Expected& expected,
                                        const Tolerance& tolerance = {},
                                        Location caller = Location::current()) {
  return detail::kit::verdict(detail::kit::compare(actual, expected, tolerance), "check_close",
                              caller);
}

/// `check_close` with no tolerance. NaN equals NaN, and the two zeros are equal.
[[nodiscard]] inline Status check_equal(const Actual& actual, const Expected& expected,
                                        Location caller = Location::current()) {
  return detail::kit::verdict(detail::kit::compare(actual, expected, {.ulps = 0}), "check_equal",
                              caller);
}

/// Succeeds if the tensor has this shape, in which `Shape::unknown` stands for any size.
[[nodiscard]] inline Status check_shape(const Actual& actual, const Shape& expected,
                                        Location caller = Location::current()) {
  return detail::kit::verdict(detail::kit::compare_shape(actual, expected), "check_shape", caller);
}

/// Succeeds if `outcome` is a failure with this code, and "op: message" contains `text`. The source
/// line isn't searched, since a test's own file name would often match.
[[nodiscard]] inline Status check_fails(const Outcome& outcome, Code code,
                                        std::string_view text = {},
                                        Location caller = Location::current()) {
  const Status& status = outcome.status();
  if (!status && code_of(status) == code) {
    const std::string said = fmt::format("{}: {}", status.error().op(), status.error().message());
    if (said.find(text) != std::string::npos) return {};
  }
  const std::string found = status ? "success" : status.error().to_string();
  return detail::kit::verdict(
      detail::kit::check_failed("got {}, expected {}{}", found, code,
                                text.empty() ? "" : fmt::format(" with \"{}\"", text)),
      "check_fails", caller);
}

}  // namespace testing
}  // namespace tfe
