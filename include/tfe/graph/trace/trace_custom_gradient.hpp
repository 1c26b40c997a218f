#pragma once

// A custom gradient's rule holds symbols, so it can't outlive the trace. It is traced in turn, for
// the tapes that will watch the function run.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/trace/replay.hpp"

namespace tfe::detail::tracing {

/// An op on a callable's results, its inputs and the rule's captures, which returns the results.
struct TracedRule {
  using Attrs = std::shared_ptr<const TracedRule>;
  /// A rule may use its own function, so tracing it must end somewhere.
  static constexpr int max_orders = 3;

  std::size_t results = 0;
  std::size_t inputs = 0;
  /// How many of the inputs the rule covers, and why it doesn't cover the others.
  std::size_t covered = 0;
  std::optional<Error> refusal{};
  /// From the results' gradients to those of the inputs in `receivers`.
  Script backward{};
  std::vector<std::size_t> receivers{};

  static const TracedRule& of(const void* attrs) { return **static_cast<const Attrs*>(attrs); }

  static Status infer(const Call& call, OutputSpecs& specs) {
    for (const Operand& result : call.inputs.first(of(call.attrs).results)) {
      specs.emplace_back(result.tensor().dtype(), Shape(result.tensor().shape()));
    }
    return {};
  }

  static Status kernel(KernelContext& /*context*/, const Call& call, const OutputSpec* /*specs*/,
                       Tensors& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = call.input(i);
    return {};
  }

  static Status gradient(BackwardCall& call) {
    const TracedRule& rule = of(call.attrs);
    const std::span dx = call.dx.subspan(rule.results, rule.inputs);
    for (std::size_t i = rule.covered; rule.refusal && i < dx.size(); ++i) {
      if (dx[i] != nullptr) return Failure(*rule.refusal);
    }
    if (rule.covered == 0) return {};
    TensorList captures;
    for (const SavedTensor& saved : call.inputs.subspan(rule.results + rule.inputs)) {
      captures.push_back(saved.value);
    }
    TensorList gradients =
        TFE_TRY(replay(rule.backward, TFE_TRY(all_output_gradients(call)), captures));
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      AnyTensor* sum = dx[rule.receivers[i]];
      if (sum != nullptr) TFE_TRY(accumulate_seed<AnyTensor>(*sum, std::move(gradients[i])));
    }
    return {};
  }
};

inline constexpr OpInfo traced_rule_op = [] {
  OpInfo op = handing_op<TracedRule::Attrs>("traced custom_gradient");
  op.infer = &TracedRule::infer;
  op.kernel = &TracedRule::kernel;
  op.gradient = &TracedRule::gradient;
  return op;
}();

TFE_DETAIL_PROCESS_WIDE inline constinit thread_local int rules_being_traced = 0;

/// Asks the rule of `call` for the gradients of the inputs that `traced` says it covers.
inline Status trace_rule(const Tracer& outer, const Call& call, Captures& captures,
                         TracedRule& traced) {
  struct Order {
    int number = ++rules_being_traced;
    ~Order() { --rules_being_traced; }
  };
  const Order order;
  if (order.number > TracedRule::max_orders) {
    return fail(Code::Unimplemented,
                "a traced rule that uses itself gives {} orders of derivatives",
                TracedRule::max_orders);
  }
  const EnclosedOp& enclosed = EnclosedOp::of(call.attrs);
  const auto ask = [&](std::span<const AnyTensor> symbols) -> Result<TensorList> {
    SmallVector<SavedTensor, 4> edges;
    for (const Operand& input : call.inputs) edges.emplace_back(input.tensor(), true);
    for (const AnyTensor& result : enclosed.results) edges.emplace_back(result, false);
    TensorList dy(symbols.begin(), symbols.end());
    TensorList sums(traced.covered);
    std::vector<AnyTensor*> dx(traced.inputs);
    for (std::size_t i = 0; i < sums.size(); ++i) dx[i] = &sums[i];
    const std::span<const SavedTensor> saved(edges.data(), edges.size());
    BackwardCall backward = {
        call.attrs, call.site.device, saved.first(traced.inputs), saved.last(traced.results), dy,
        dx};
    TFE_TRY(enclosed.rule(backward));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      if (!sums[i].is_null()) traced.receivers.push_back(i);
    }
    std::erase_if(sums, [](const AnyTensor& sum) { return sum.is_null(); });
    return sums;
  };
  traced.backward =
      TFE_TRY(Tracer(captures, outer).trace(ask, types_of(enclosed.results), call.site.location));
  return {};
}

inline Status trace_custom_gradient(Tracer& tracer, Call& call, Tensors& outputs) {
  const InterceptorsFrom only_the_tracer(&tracer);
  TensorList& results = EnclosedOp::of(call.attrs).results;
  TracedRule traced = {results.size(), call.inputs.size(), call.inputs.size()};
  // The callable's arguments come first, and the rule refuses whatever else it used.
  Captures captures;
  for (; traced.covered > 0; --traced.covered) {
    const Status status = trace_rule(tracer, call, captures, traced);
    if (status) break;
    traced.refusal = status.error();
    captures = {};
  }
  TensorList inputs;
  for (const AnyTensor& result : std::exchange(results, {})) {
    inputs.push_back(TFE_TRY(pass_through<ops::StopGradient>(result, call.site.location)));
  }
  for (const Operand& input : call.inputs) inputs.push_back(input.tensor());
  inputs.insert(inputs.end(), captures.tensors().begin(), captures.tensors().end());
  const TracedRule::Attrs attrs = std::make_shared<const TracedRule>(std::move(traced));
  return give_outputs(
      dispatch_on(traced_rule_op, &attrs, inputs, {call.site.location, call.site.device}), outputs);
}

}  // namespace tfe::detail::tracing
