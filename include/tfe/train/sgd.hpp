#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/train/optimizer.hpp"

namespace tfe {

/// The options of `Sgd`.
struct SgdOptions {
  double learning_rate = 0.01;  ///< The factor of the gradient in a step.
  /// From 0, for plain gradient descent, up to but not including 1.
  double momentum = 0;
  bool nesterov = false;  ///< Takes the step from where the momentum leads.
};

namespace detail {

struct SgdRule {
  static constexpr std::string_view name = "Sgd";
  static constexpr std::string_view slot_names[] = {"velocity"};
  using Options = SgdOptions;

  static Status check(const Options& options) {
    return check_setting("momentum", options.momentum, true);
  }
  static std::size_t slots_per_variable(const Options& options) {
    return options.momentum > 0 ? 1 : 0;
  }

  static Status update(const Options& options, std::int64_t /*step*/, const auto& run) {
    if (options.momentum == 0)
      return run(ops::ResourceApplyGradientDescent{}, {options.learning_rate});
    return run(ops::ResourceApplyMomentum{},
               {options.learning_rate, options.momentum, options.nesterov});
  }
};

}  // namespace detail

/// Gradient descent with momentum: velocity = momentum * velocity + gradient, then
/// variable -= learning_rate * velocity. Use it from one thread at a time.
template <Element T, DeviceType Device = Cpu>
class Sgd : public detail::Optimizer<detail::SgdRule, T, Device> {
 public:
  /// For these variables, which it updates in place.
  explicit Sgd(std::vector<Variable<T, Device>> variables, const SgdOptions& options = {})
      : Sgd::Optimizer(std::move(variables), options) {}
  /// The same for a braced list.
  Sgd(std::initializer_list<Variable<T, Device>> variables, const SgdOptions& options = {})
      : Sgd::Optimizer(variables, options) {}
};

}  // namespace tfe
