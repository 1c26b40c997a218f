#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/backward_pass.hpp"
#include "tfe/autodiff/enclosure.hpp"
#include "tfe/autodiff/groups.hpp"

namespace tfe {
namespace detail {

inline constexpr OpInfo recompute_op = EnclosedOp::info("recompute");

TFE_DETAIL_COLD inline Failure second_run_differs() {
  return fail(
      Code::FailedPrecondition,
      "the callable did something else when it ran again; capture by value whatever changes "
      "before the gradient is taken");
}

/// Answers stateful calls as they were answered the first time, without running them.
class Replay final : public Interceptor {
 public:
  explicit Replay(std::span<const StatefulCall> calls) : pending_(calls) {}

  /// Whether every stateful call came again, and every one of `inputs` was used again.
  [[nodiscard]] bool covered(const std::vector<AnyTensor>& inputs) const {
    return pending_.empty() &&
           std::all_of(inputs.begin(), inputs.end(),
                       [&](const AnyTensor& each) { return used_.contains(each); });
  }

  Status intercept(Call& call, Tensors& outputs) override {
    if (!is_stateful(call)) {
      for (const Operand& input : call.inputs) used_.insert(input.tensor());
      return proceed(call, outputs);
    }
    if (pending_.empty() || !answers(pending_.front(), *call.op)) return second_run_differs();
    outputs = pending_.front().outputs;
    pending_ = pending_.subspan(1);
    return {};
  }

 private:
  static bool answers(const StatefulCall& first, const OpInfo& op) {
    return first.op == op.name && first.dtype == op.dtype;
  }

  std::span<const StatefulCall> pending_;
  IdentitySet used_;
};

/// The gradient rule that runs a callable again, on a tape of its own.
struct SecondRun {
  /// Returns tensors that differ from each other and from the inputs.
  std::function<Result<std::vector<AnyTensor>>()> body;
  std::vector<StatefulCall> stateful_calls;

  Status operator()(BackwardCall& call) const {
    Recorder recorder(false);
    std::vector<AnyTensor> sources;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      if (call.dx[i] != nullptr) recorder.watch(sources.emplace_back(call.inputs[i].value));
    }
    const std::vector<AnyTensor> results = TFE_TRY(replay(sources, call.outputs));
    Recording recording = recorder.finish();
    BackwardPass pass(recording, sources, true);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (AnyTensor* seed = pass.gradient_of(results[i])) *seed = std::move(call.dy[i]);
    }
    // The inner pass borrows the outer one's sums, so the rules add to them in their own types.
    const auto swap_sums = [&] {
      for (std::size_t i = 0; i < call.inputs.size(); ++i) {
        if (call.dx[i] != nullptr) std::swap(*call.dx[i], *pass.gradient_of(call.inputs[i].value));
      }
    };
    swap_sums();
    Status status = pass.run();
    swap_sums();
    return status;
  }

  [[nodiscard]] Result<std::vector<AnyTensor>> replay(const std::vector<AnyTensor>& sources,
                                                      std::span<const SavedTensor> expected) const {
    Replay answering(stateful_calls);
    std::vector<AnyTensor> results = TFE_TRY(body());
    const auto matches = [](const AnyTensor& result, const SavedTensor& first) {
      return result.dtype() == first.dtype && may_equal(result.shape(), first.shape);
    };
    if (!answering.covered(sources) ||
        !std::equal(results.begin(), results.end(), expected.begin(), expected.end(), matches)) {
      return second_run_differs();
    }
    return results;
  }
};

template <class Function, class... X>
auto call_and_forget(const std::shared_ptr<const Function>& function, Location caller,
                     const X&... x)
    -> Result<HandlesOf<std::invoke_result_t<const Function&, const HandlesOf<X>&...>>> {
  const OpInfo& op = recompute_op;
  const auto arguments = TFE_TRY(handles_of(std::tie(x...), op.name, caller));
  const auto body = [function, arguments, caller] {
    return fresh_handles(std::apply(*function, arguments), recompute_op.name, caller);
  };
  Dependencies found;
  const auto value = TFE_TRY(run_enclosed(body, {}, found));
  const auto flat_body = [body, caller] {
    return flatten_group(body(), recompute_op.name, caller);
  };
  std::vector<AnyTensor> results = TFE_TRY(flatten_group(value, op.name, caller));
  EnclosedOp enclosed = {std::move(results), SecondRun{flat_body, std::move(found.stateful_calls)}};
  return grouped_like(value, TFE_TRY(announce(op, found.inputs, std::move(enclosed), caller)));
}

}  // namespace detail

/// A callable that computes `function(x...)` and has the same derivatives, but for which tapes keep
/// only what went in: the backward pass runs `function` again. Each argument, and the result, is a
/// tensor or a range or tuple of them.
///
/// Gradients reach the tensors and variables that `function` captures too. The second run reads the
/// values that the first did from variables and random fills, and repeats no assignment. Whatever
/// else `function` refers to must stay alive and unchanged until then.
template <class Function>
auto recompute(Function function, Location caller = Location::current()) {
  return [shared = std::make_shared<const Function>(std::move(function)),
          caller](const detail::TensorGroup auto&... x) {
    return detail::call_and_forget(shared, caller, x...);
  };
}

}  // namespace tfe
