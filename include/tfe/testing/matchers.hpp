#pragma once

// The checks as Catch2 matchers, for versions 2.13 and 3. They combine with `!`, `&&` and `||`.

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#elif !__has_include(<catch2/catch.hpp>)
#error "tfe/testing.hpp needs Catch2: on Debian, apt install catch2. tfe/checks.hpp does without."
#else
#include <catch2/catch.hpp>
#endif

#include <filesystem>
#include <functional>
#include <string>
#include <utility>

#include "tfe/runtime/print.hpp"
#include "tfe/testing/compare.hpp"
#include "tfe/testing/golden.hpp"

namespace tfe {
namespace detail::kit {

// Version 3 keeps it in `Catch::Matchers`, and version 2 in `Catch`.
namespace catch2 {
using namespace Catch;
using namespace Catch::Matchers;
}  // namespace catch2

/// Matches where a check succeeds, and otherwise adds its message to the description.
template <class Subject>
class CheckMatcher final : public catch2::MatcherBase<Subject> {
 public:
  CheckMatcher(std::string claim, std::function<Status(const Subject&)> check)
      : claim_(std::move(claim)), check_(std::move(check)) {}

  bool match(const Subject& subject) const override {
    found_ = check_(subject);
    // All but the newest versions of Catch2 keep the first description.
    if constexpr (requires { this->m_cachedToString; }) this->m_cachedToString.clear();
    return found_.has_value();
  }

  std::string describe() const override {
    if (found_) return claim_;
    const Error& error = found_.error();
    return claim_ + "\n" + (error.op().starts_with("check_") ? error.message() : error.to_string());
  }

 private:
  std::string claim_;
  std::function<Status(const Subject&)> check_;
  mutable Status found_;
};

using TensorMatcher = CheckMatcher<testing::Actual>;
using OutcomeMatcher = CheckMatcher<testing::Outcome>;

/// A tensor in a failure report, where a large one would bury the message.
inline std::string brief_text(const AnyTensor& tensor) {
  const std::string type = fmt::format("{} {}", tensor.dtype(), tensor.shape());
  return tensor.size() > 12 ? type : type + " " + text_of(tensor, default_precision);
}

}  // namespace detail::kit

namespace testing {

/// `check_close`: `CHECK_THAT(y, AllClose({1.5, 2}, {.rtol = 1e-3}))`.
inline auto AllClose(const Expected& expected, const Tolerance& tolerance = {}) {
  return detail::kit::TensorMatcher("is close to what is expected", [=](const Actual& actual) {
    return check_close(actual, expected, tolerance);
  });
}

/// `check_equal`.
inline auto AllEqual(const Expected& expected) {
  return detail::kit::TensorMatcher("equals what is expected", [=](const Actual& actual) {
    return check_equal(actual, expected);
  });
}

/// `check_golden`.
inline auto MatchesGolden(const std::filesystem::path& path, const GoldenOptions& options = {}) {
  return detail::kit::TensorMatcher("matches " + path.string(), [=](const Actual& actual) {
    return check_golden(actual, path, options);
  });
}

/// `check_shape`.
inline auto HasShape(const Shape& shape) {
  return detail::kit::TensorMatcher("has shape " + shape.to_string(), [=](const Actual& actual) {
    return check_shape(actual, shape);
  });
}

/// Matches a `Result` that succeeded, or a tensor that can be read.
inline auto IsOk() {
  return detail::kit::OutcomeMatcher("is expected to be OK",
                                     [](const Outcome& outcome) { return outcome.status(); });
}

/// `check_fails`.
inline auto FailsWith(Code code, std::string text = {}) {
  return detail::kit::OutcomeMatcher(fmt::format("fails with {}", code),
                                     [code, text = std::move(text)](const Outcome& outcome) {
                                       return check_fails(outcome, code, text);
                                     });
}

}  // namespace testing
}  // namespace tfe

template <>
struct Catch::StringMaker<tfe::AnyTensor> {
  static std::string convert(const tfe::AnyTensor& x) { return tfe::detail::kit::brief_text(x); }
};

template <class T, class Device>
struct Catch::StringMaker<tfe::TensorHandle<T, Device>> : StringMaker<tfe::AnyTensor> {};

template <class T>
struct Catch::StringMaker<tfe::Result<T>> {
  static std::string convert(const tfe::Result<T>& result) {
    if (!result) return std::string(tfe::name_of(result.error().code()));
    if constexpr (std::is_void_v<T>) {
      return "OK";
    } else {
      return Catch::Detail::stringify(*result);
    }
  }
};
