#pragma once

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/enclosure.hpp"
#include "tfe/autodiff/groups.hpp"

namespace tfe {
namespace detail {

inline constexpr OpInfo custom_gradient_op = EnclosedOp::info("custom_gradient");

/// Refuses to drop the gradient of a tensor that the callable didn't get as an argument.
inline Status check_only_arguments_wanted(const BackwardCall& call, std::size_t arguments) {
  for (std::size_t i = arguments; i < call.dx.size(); ++i) {
    if (call.dx[i] == nullptr) continue;
    return invalid_argument(
        "the callable uses a watched {} {} tensor or variable that its rule doesn't cover; pass it "
        "as an argument, or through stop_gradient",
        call.inputs[i].dtype, call.inputs[i].shape);
  }
  return {};
}

/// Each output's gradient, with zeros where none arrived.
inline Result<std::vector<AnyTensor>> all_output_gradients(BackwardCall& call) {
  const Backward<TensorHandle<float>> untyped(call, 0, false);
  std::vector<AnyTensor> gradients;
  gradients.reserve(call.outputs.size());
  for (int i = 0; i < untyped.num_outputs(); ++i) gradients.push_back(TFE_TRY(untyped.any_dy(i)));
  return gradients;
}

/// Adds what a rule returned to the sums of the floating-point and complex arguments.
inline Status deliver_to_arguments(BackwardCall& call, std::size_t arguments,
                                   std::vector<GradientTarget> gradients) {
  std::vector<std::size_t> takers;
  for (std::size_t i = 0; i < arguments; ++i) {
    if (dtypes::inexact.contains(call.inputs[i].dtype)) takers.push_back(i);
  }
  if (gradients.size() != takers.size()) {
    return invalid_argument("the rule gave {} gradients for {} floating-point or complex arguments",
                            gradients.size(), takers.size());
  }
  GradientTarget* gradient = gradients.data();
  for (const std::size_t i : takers) {
    const SavedTensor& input = call.inputs[i];
    auto [tensor, accumulate] = std::move(*gradient++);
    if (tensor.dtype() != input.dtype || !may_equal(tensor.shape(), input.shape)) {
      return invalid_argument("the rule gave {} {} for argument {}, which is {} {}", tensor.dtype(),
                              tensor.shape(), i, input.dtype, input.shape);
    }
    TFE_TRY(check_same_side("a gradient that the rule gave", tensor, input.value));
    if (call.dx[i] != nullptr) TFE_TRY(accumulate(*call.dx[i], std::move(tensor)));
  }
  return {};
}

/// `form` is grouped like the callable's result.
template <class Rule, class Form, class... Arguments>
Status run_custom_rule(const Rule& rule, const Form& form,
                       const std::tuple<Arguments...>& arguments, BackwardCall& call) {
  TFE_TRY(check_only_arguments_wanted(call, sizeof...(Arguments)));
  const Form dy = grouped_like(form, TFE_TRY(all_output_gradients(call)));
  const auto returned = std::apply([&](const auto&... x) { return rule(dy, x...); }, arguments);
  std::vector<GradientTarget> gradients;
  TFE_TRY(visit_group(returned, [&]<class X>(const X& gradient) -> Status {
    gradients.push_back({TFE_TRY(erased_of(gradient, {}, {})), &accumulate_seed<X>});
    return {};
  }));
  return deliver_to_arguments(call, sizeof...(Arguments), std::move(gradients));
}

template <class Function, class Rule, class... X>
auto call_with_rule(const Function& function, const std::shared_ptr<const Rule>& rule,
                    Location caller, const X&... x)
    -> Result<HandlesOf<std::invoke_result_t<const Function&, const HandleOf<X>&...>>> {
  const OpInfo& op = custom_gradient_op;
  const auto arguments = TFE_TRY(fresh_handles(std::tie(x...), op.name, caller));
  const auto body = [&] { return fresh_handles(std::apply(function, arguments), op.name, caller); };
  const std::vector<AnyTensor> declared = TFE_TRY(flatten_group(arguments, op.name, caller));
  Dependencies found;
  const auto value = TFE_TRY(run_enclosed(body, declared, found));

  EnclosedOp enclosed = {TFE_TRY(flatten_group(value, op.name, caller)), {}};
  const auto form = grouped_like(value, std::vector<AnyTensor>(enclosed.results.size()));
  enclosed.rule = [rule, form, arguments](BackwardCall& call) {
    return run_custom_rule(*rule, form, arguments, call);
  };
  return grouped_like(value, TFE_TRY(announce(op, found.inputs, std::move(enclosed), caller)));
}

}  // namespace detail

/// A callable that computes `function(x...)`, and whose gradient is `rule(dy, x...)` in place of
/// that of the ops inside. The arguments are tensors or variables, and arrive as handles. The
/// result is a tensor, or a range or tuple of them, and `dy` has its form.
///
/// `rule` returns a gradient for each floating-point or complex argument, as a tuple or range if
/// there are several. Higher orders and forward mode differentiate it; the latter needs it to be
/// linear in `dy`. Asking for the gradient of something that `function` captured is an error.
template <class Function, class Rule>
auto custom_gradient(Function function, Rule rule, Location caller = Location::current()) {
  return [function = std::move(function), shared = std::make_shared<const Rule>(std::move(rule)),
          caller](const TensorLike auto&... x) {
    return detail::call_with_rule(function, shared, caller, x...);
  };
}

}  // namespace tfe
