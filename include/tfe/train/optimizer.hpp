#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "tfe/ops/fill.hpp"
#include "tfe/ops/optimizer_steps.hpp"

namespace tfe::detail {

inline Status check_setting(std::string_view what, double value, bool below_one) {
  if (value >= 0 && value < (below_one ? 1 : HUGE_VAL)) return {};
  return invalid_argument("{} must be 0 or more and {}, got {}", what,
                          below_one ? "below 1" : "finite", value);
}

/// What the optimisers share. `Rule` has a `name`, `Options`, `check(options)`,
/// `slots_per_variable(options)` and `update(options, step, site, variable, slots, gradient)`.
template <class Rule, class T, class Device>
class Optimizer {
 public:
  using Options = typename Rule::Options;
  using Gradients = std::vector<TensorHandle<T, Device>>;

  Optimizer(std::vector<Variable<T, Device>> variables, const Options& options)
      : variables_(std::move(variables)), options_(options) {}

  // Copies would share their moments and disagree on the step count.
  Optimizer(Optimizer&&) noexcept = default;
  Optimizer& operator=(Optimizer&&) noexcept = default;
  ~Optimizer() = default;

  /// The variables being trained, in the order that `apply` expects their gradients.
  [[nodiscard]] const std::vector<Variable<T, Device>>& variables() const { return variables_; }

  /// How many times `apply` has succeeded.
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  [[nodiscard]] double learning_rate() const { return options_.learning_rate; }
  void set_learning_rate(double rate) { options_.learning_rate = rate; }

  /// Takes one step, in place, with one gradient per variable. A failed `Result`, bad options, a
  /// misshapen gradient or a stop request leaves every variable as it was.
  Status apply(const Result<Gradients>& gradients, Location caller = Location::current()) {
    if (!gradients) return Failure(gradients.error());
    // A failure on an async executor drops the queued ops that would have filled new slots.
    while (!slots_.empty() && !slots_.back().shape().has_rank()) slots_.pop_back();
    TFE_TRY(attributed(check(*gradients), Rule::name, caller));
    const Uninterruptible whole_step;
    const std::size_t per_variable = Rule::slots_per_variable(options_);
    while (slots_.size() < per_variable * variables_.size()) {
      const Variable<T, Device>& like = variables_[slots_.size() / per_variable];
      slots_.push_back(TFE_TRY(tfe::variable(tfe::zeros_like(like, caller), caller)));
    }
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      TFE_TRY(Rule::update(options_, steps_ + 1, {caller}, variables_[i],
                           slots_.data() + i * per_variable, (*gradients)[i]));
    }
    ++steps_;
    return {};
  }

  /// The same for the gradients of a tuple of sources.
  template <class... Tensors>
  Status apply(const Result<std::tuple<Tensors...>>& gradients,
               Location caller = Location::current()) {
    return apply(
        std::apply([](const auto&... each) { return Gradients{each...}; }, TFE_TRY(gradients)),
        caller);
  }

 private:
  Status check(const Gradients& gradients) const {
    TFE_TRY(check_setting("learning_rate", options_.learning_rate, false));
    TFE_TRY(Rule::check(options_));
    if (gradients.size() != variables_.size()) {
      return invalid_argument("there must be one gradient per variable, got {} for {}",
                              gradients.size(), variables_.size());
    }
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i].is_null() || variables_[i].resource().is_null()) return null_handle();
      const Shape shape = TFE_TRY(checked_shape(variables_[i], {}));
      if (!may_equal(shape, gradients[i].shape())) {
        return invalid_argument("variable {} has shape {} but its gradient has shape {}", i, shape,
                                gradients[i].shape());
      }
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      const std::size_t i = slot / Rule::slots_per_variable(options_);
      if (slots_[slot].shape() == variables_[i].shape()) continue;
      return invalid_argument("variable {} has changed shape from {} to {} since the first step", i,
                              slots_[slot].shape(), variables_[i].shape());
    }
    if (StopSignal::current().requested()) return cancelled();
    return {};
  }

  std::vector<Variable<T, Device>> variables_;
  /// Each variable's moments, made on the first step.
  std::vector<Variable<T, Device>> slots_;
  Options options_;
  std::int64_t steps_ = 0;
};

}  // namespace tfe::detail
