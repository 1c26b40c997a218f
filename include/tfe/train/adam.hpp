#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/train/optimizer.hpp"

namespace tfe {

/// The options of `Adam`.
struct AdamOptions {
  double learning_rate = 1e-3;  ///< The size of a step.
  double beta1 = 0.9;           ///< The decay of the gradients' running mean.
  double beta2 = 0.999;         ///< The decay of their squares' running mean.
  /// Added to the root of the second moment before its bias is corrected, as in TensorFlow.
  double epsilon = 1e-7;
};

namespace detail {

struct AdamRule {
  static constexpr std::string_view name = "Adam";
  static constexpr std::string_view slot_names[] = {"first_moment", "second_moment"};
  using Options = AdamOptions;

  static Status check(const Options& options) {
    TFE_TRY(check_setting("beta1", options.beta1, true));
    TFE_TRY(check_setting("beta2", options.beta2, true));
    return check_setting("epsilon", options.epsilon, false);
  }
  static std::size_t slots_per_variable(const Options& /*options*/) { return 2; }

  static Status update(const Options& options, std::int64_t step, const auto& run) {
    const auto t = static_cast<double>(step);
    return run(ops::ResourceApplyAdam{},
               {std::pow(options.beta1, t), std::pow(options.beta2, t), options.learning_rate,
                options.beta1, options.beta2, options.epsilon});
  }
};

}  // namespace detail

/// Adam (Kingma and Ba, 2015), with TensorFlow's defaults. Use it from one thread at a time.
template <Element T, DeviceType Device = Cpu>
class Adam : public detail::Optimizer<detail::AdamRule, T, Device> {
 public:
  /// For these variables, which it updates in place.
  explicit Adam(std::vector<Variable<T, Device>> variables, const AdamOptions& options = {})
      : Adam::Optimizer(std::move(variables), options) {}
  /// The same for a braced list.
  Adam(std::initializer_list<Variable<T, Device>> variables, const AdamOptions& options = {})
      : Adam::Optimizer(variables, options) {}
};

}  // namespace tfe
