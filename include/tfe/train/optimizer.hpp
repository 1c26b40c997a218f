#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/ops/fill.hpp"
#include "tfe/ops/optimizer_steps.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe::detail {

inline Status check_setting(std::string_view what, double value, bool below_one) {
  if (value >= 0 && value < (below_one ? 1 : HUGE_VAL)) return {};
  return invalid_argument("{} must be 0 or more and {}, got {}", what,
                          below_one ? "below 1" : "finite", value);
}

/// What the optimisers share. `Rule` has a `name`, `Options`, `check(options)`, `slot_names`,
/// `slots_per_variable(options)` and `update(options, step, run)`, which returns `run(op, attrs)`.
template <class Rule, class T, class Device>
class Optimizer : Linkable {
 public:
  /// `AdamOptions` or `SgdOptions`.
  using Options = typename Rule::Options;
  /// One for each variable, in their order.
  using Gradients = std::vector<TensorHandle<T, Device>>;

  /// For tfe's own use.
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

  /// That of the next step.
  [[nodiscard]] double learning_rate() const { return options_.learning_rate; }
  /// For a schedule. The next `apply` checks it.
  void set_learning_rate(double rate) { options_.learning_rate = rate; }

  /// Takes one step, in place, with one gradient per variable. A failed `Result`, bad options, a
  /// misshapen gradient or a stop request leaves every variable as it was. In a traced function,
  /// each call takes a step, with the learning rate of that moment; it follows the optimiser if
  /// that moves, and fails once it is gone. Threads that call this at once take turns.
  /// A stop can end a step halfway only while that waits: for a worker, or for a parallel device or
  /// a variable that another thread is using.
  /// On a GPU or a worker it doesn't wait, so a gradient that proves to come from bad data may
  /// still count as a step. Its variable and moments stay as they were, and a later call returns
  /// its error.
  Status apply(const Result<Gradients>& gradients, Location caller = Location::current()) {
    if (!gradients) return Failure(gradients.error());
    const std::lock_guard lock(turn_.mutex);
    forget_unfilled_slots();
    TFE_TRY(attributed(check(*gradients), Rule::name, caller));
    if (current_trace != nullptr) return postpone(*gradients, caller);
    const Uninterruptible whole_step;
    TFE_TRY(make_slots(caller));
    TFE_TRY(Rule::update(options_, steps_ + 1,
                         [&]<class Step>(Step, const typename Step::Attrs& attrs) {
                           return update_all<Step>(attrs, *gradients, caller);
                         }));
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

  /// Calls `visit(name, part)` with each number and variable that changes as it trains, which is
  /// how a `Checkpoint` finds them. Moments are named by their variable's position.
  template <class Visit>
  Status visit_state(Visit visit, Location caller = Location::current()) {
    const Uninterruptible all_slots;
    forget_unfilled_slots();
    const std::size_t per_variable = TFE_TRY(make_slots(caller));
    visit("steps", steps_);
    visit("learning_rate", options_.learning_rate);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      visit(detail::formatted("{}/{}", Rule::slot_names[slot % per_variable], slot / per_variable),
            slots_[slot]);
    }
    return {};
  }

 private:
  /// A mutex that stays behind in a move.
  struct Turn {
    Turn() = default;
    Turn(Turn&& /*other*/) noexcept {}
    Turn& operator=(Turn&& /*other*/) noexcept { return *this; }
    ~Turn() = default;

    std::mutex mutex;
  };

  template <class Step>
  Status update_all(const typename Step::Attrs& attrs, const Gradients& gradients,
                    Location caller) const {
    if constexpr (std::is_same_v<Device, Cuda>) {
      if (suits_one_op(gradients)) {
        return update_some<JointStep<Step>>(attrs, gradients, 0, gradients.size(), caller);
      }
    }
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      TFE_TRY(update_some<Step>(attrs, gradients, i, i + 1, caller));
    }
    return {};
  }

  /// Runs one op on the variables from `begin` up to `end`.
  template <class Def>
  Status update_some(const typename Def::Attrs& attrs, const Gradients& gradients,
                     std::size_t begin, std::size_t end, Location caller) const {
    const std::size_t per_variable = Rule::slots_per_variable(options_);
    SmallVector<Operand, 4> operands;
    for (std::size_t i = begin; i < end; ++i) {
      operands.emplace_back(variables_[i].resource(), false);
      for (std::size_t slot = i * per_variable; slot < (i + 1) * per_variable; ++slot) {
        operands.emplace_back(slots_[slot].resource(), false);
      }
      operands.emplace_back(gradients[i].erased(), false);
    }
    return run_op<Def, T, Device>(attrs, {operands.data(), operands.size()}, {caller});
  }

  /// Whether the step is to be taken at once, on one GPU. Executors, custom devices, and an export,
  /// whose gradients have no values, need an op for each variable.
  [[nodiscard]] bool suits_one_op(const Gradients& gradients) const {
    if (variables_.size() < 2) return false;
    const DeviceState* device = device_state_of(variables_[0].resource());
    for (std::size_t i = 0; i < variables_.size(); ++i) {
      if (device_state_of(variables_[i].resource()) != device ||
          data_of(gradients[i].erased())->storage == Storage::Deferred) {
        return false;
      }
    }
    return device->kind() == DeviceState::Kind::OwnKernels && scheduler_for(*device) == nullptr;
  }

  Status postpone(const Gradients& gradients, Location caller) {
    std::vector<AnyTensor> inputs;
    inputs.reserve(2 * gradients.size());
    for (const Variable<T, Device>& variable : variables_) inputs.push_back(variable.resource());
    inputs.insert(inputs.end(), gradients.begin(), gradients.end());
    return current_trace->postpone({link(), &take_postponed}, inputs, caller);
  }

  static Status take_postponed(Linkable& optimizer, std::span<const AnyTensor> untyped,
                               Location caller) {
    Gradients gradients;
    gradients.reserve(untyped.size());
    for (const AnyTensor& gradient : untyped) gradients.emplace_back(Unchecked{}, gradient);
    return static_cast<Optimizer&>(optimizer).apply(std::move(gradients), caller);
  }

  /// A failure on an async executor drops the queued ops that would have filled new slots.
  void forget_unfilled_slots() {
    while (!slots_.empty() && !slots_.back().shape().has_rank()) slots_.pop_back();
  }

  /// Makes any moments that don't exist yet, and returns how many each variable has.
  Result<std::size_t> make_slots(Location caller) {
    const std::size_t per_variable = Rule::slots_per_variable(options_);
    while (slots_.size() < per_variable * variables_.size()) {
      const Variable<T, Device>& like = variables_[slots_.size() / per_variable];
      slots_.push_back(TFE_TRY(tfe::variable(tfe::zeros_like(like, caller), caller)));
    }
    return per_variable;
  }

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
  /// Each variable's moments, made when they are first needed.
  std::vector<Variable<T, Device>> slots_;
  Options options_;
  std::int64_t steps_ = 0;
  Turn turn_;
};

}  // namespace tfe::detail
