#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "tfe/runtime/dispatch.hpp"
#include "tfe/testing/compare.hpp"

namespace tfe {
namespace testing {

/// The options of a `NonFiniteScope`.
struct NonFiniteOptions {
  /// Turn it off where infinities are meant, as in masks, to look for NaN alone.
  bool infinities = true;
};

}  // namespace testing

namespace detail::kit {

class NonFiniteWatch final : public Interceptor {
 public:
  explicit NonFiniteWatch(const testing::NonFiniteOptions& options) : options_(options) {}

  [[nodiscard]] const Status& status() const { return status_; }

  Status intercept(Call& call, Tensors& outputs) override {
    if (!status_) return proceed(call, outputs);
    // Before the op runs, since it may write over its inputs.
    std::string inherited;
    for (std::size_t i = 0; i < call.inputs.size() && inherited.empty(); ++i) {
      const std::optional<std::string> found = TFE_TRY(find(call.input(i)));
      if (found) {
        inherited = fmt::format("; input {} already held {}", i, *found);
      }
    }
    TFE_TRY(proceed(call, outputs));
    for (std::size_t i = 0; i < outputs.size() && status_; ++i) {
      const std::optional<std::string> found = TFE_TRY(find(outputs[i]));
      if (found) {
        status_ = verdict(check_failed("output {} has {}{}", i, *found, inherited), call.op->name,
                          call.site.location);
      }
    }
    return {};
  }

 private:
  /// The first such element and its index. A tensor that can't be read has none, except that
  /// a GPU's error is passed on, since it may be given to only one reader.
  [[nodiscard]] Result<std::optional<std::string>> find(const AnyTensor& source) const {
    if (!dtypes::inexact.contains(source.dtype())) return std::nullopt;
    const Result<AnyTensor> value = resolve(source);
    if (!value) return std::nullopt;
    const Result<AnyTensor> tensor = on_host(*value);
    if (may_fail_on_reading(*value)) TFE_TRY(tensor);
    for (std::int64_t i = 0; tensor && i < tensor->size(); ++i) {
      const Number number = number_at(*tensor, i);
      if (has_nan(number) || (options_.infinities && has_infinity(number))) {
        return fmt::format("{} at {}", number_text(tensor->dtype(), number),
                           index_text(i, tensor->shape()));
      }
    }
    return std::nullopt;
  }

  testing::NonFiniteOptions options_;
  Status status_;
};

}  // namespace detail::kit

namespace testing {

/// Reads the outputs of every op that runs on this thread while it lives, backward passes included,
/// and remembers the first that holds NaN or an infinity. Ops still run as they would, but slowly.
class NonFiniteScope {
 public:
  /// Starts checking this thread's ops.
  explicit NonFiniteScope(const NonFiniteOptions& options = {}) : watch_(options) {}

  /// Success, or an error with that op's name and source line, and the element's index.
  [[nodiscard]] Status status() const { return watch_.status(); }

 private:
  detail::kit::NonFiniteWatch watch_;
};

}  // namespace testing
}  // namespace tfe
