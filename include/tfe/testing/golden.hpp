#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "tfe/io/npy.hpp"
#include "tfe/testing/compare.hpp"

namespace tfe {
namespace testing {

/// The options of `check_golden` and `MatchesGolden`.
struct GoldenOptions {
  Tolerance tolerance{};  ///< For the comparison with the file.
  /// Whether to write the file if it doesn't match. Left out, it is whether the environment has
  /// `TFE_UPDATE_GOLDEN=1`.
  std::optional<bool> update{};
};

}  // namespace testing

namespace detail::kit {

inline bool updates_golden(const testing::GoldenOptions& options) {
  const char* setting = std::getenv("TFE_UPDATE_GOLDEN");
  return options.update.value_or(setting != nullptr && std::string_view(setting) == "1");
}

inline Status compare_golden(const testing::Actual& subject, const std::filesystem::path& path,
                             const testing::GoldenOptions& options, Location caller) {
  const AnyTensor actual = TFE_TRY(subject.fetch());
  const Result<AnyTensor> golden = load_npy(path, default_device(), caller);
  Status match = compare(actual, golden, options.tolerance);
  if (match) return {};
  if (!updates_golden(options)) {
    if (golden) return explained(match, path.string());
    if (code_of(golden) != Code::NotFound) return match;
    return fail(Code::NotFound, "there is no {}; run with TFE_UPDATE_GOLDEN=1 to write it",
                path.string());
  }
  // What its own file would not match, such as a forbidden NaN, must not become the standard.
  TFE_TRY(compare(actual, actual, options.tolerance));
  std::error_code reported_by_saving;
  std::filesystem::create_directories(path.parent_path(), reported_by_saving);
  return save_npy(path, actual, caller);
}

}  // namespace detail::kit

namespace testing {

/// `check_close` with the tensor in an npy file. In update mode, a file that is missing or doesn't
/// match is written, and one that matches is left alone.
[[nodiscard]] inline Status check_golden(const Actual& actual, const std::filesystem::path& path,
                                         const GoldenOptions& options = {},
                                         Location caller = Location::current()) {
  return detail::kit::verdict(detail::kit::compare_golden(actual, path, options, caller),
                              "check_golden", caller);
}

}  // namespace testing
}  // namespace tfe
