#pragma once

// A graph op that computes by itself is invisible to a tape, which would take its results for
// constants and give a gradient with parts missing. This makes asking for that gradient an error.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/autodiff/enclosure.hpp"
#include "tfe/graph/plan.hpp"

namespace tfe::detail::run {

/// Whether the results are constants to TensorFlow too, or are stored tensors, which bring their
/// own history.
inline bool needs_no_gradient(std::string_view op) {
  constexpr std::array<std::string_view, 18> prefixes = {"AudioSpectrogram",
                                                         "CTCBeamSearchDecoder",
                                                         "CTCGreedyDecoder",
                                                         "CombinedNonMaxSuppression",
                                                         "DecodeCSV",
                                                         "HSVToRGB",
                                                         "LinSpace",
                                                         "LookupTable",
                                                         "Mfcc",
                                                         "NonMaxSuppression",
                                                         "Parse",
                                                         "Queue",
                                                         "RaggedRange",
                                                         "RandomShuffle",
                                                         "Stack",
                                                         "TensorArray",
                                                         "TensorList",
                                                         "ZerosLike"};
  return op == "ExtractGlimpse" ||
         std::ranges::any_of(prefixes, [&](std::string_view each) { return op.starts_with(each); });
}

/// Spans one run of a graph op's kernel.
class GradientGap {
 public:
  GradientGap(const PlanNode& node, const NodeCall& call) : node_(&node) {
    if (current_trace != nullptr || needs_no_gradient(node.op_name)) return;
    // These have a gradient for their first input, but not for the range after it.
    has_first_ = node.op_name.starts_with("FakeQuantWithMinMaxVars");
    for (const AnyTensor& input : call.inputs.subspan(has_first_ ? 1 : 0)) {
      if (dtypes::inexact.contains(input.dtype()) && input.size() == 0) {
        sources_.clear();
        return;
      }
      if (may_be_watched(input)) sources_.push_back(input);
    }
  }

  /// If no result follows from the watched inputs, puts a call between them whose rule fails.
  Status close(NodeCall& call) {
    // This one runs as its older version, whose gradient is another.
    const bool is_followed = !has_first_ && node_->op_name != "QuantizeAndDequantizeV4" &&
                             std::ranges::any_of(call.outputs, may_be_watched);
    if (sources_.empty() || is_followed) return {};
    EnclosedOp gap;
    gap.rule = [op = node_->op_name, name = node_->name,
                passes = has_first_](BackwardCall& backward) -> Status {
      const auto is_wanted = [](const AnyTensor* sum) { return sum != nullptr; };
      if (passes && std::ranges::none_of(backward.dx.first(backward.dx.size() - 1), is_wanted)) {
        *backward.dx.back() = std::move(backward.dy[0]);
        return {};
      }
      return fail(Code::NotFound,
                  "there is no rule for {}, in node {}; use stop_gradient to go without", op, name);
    };
    if (has_first_) sources_.push_back(call.outputs[0]);
    std::vector<AnyTensor*> places;
    for (AnyTensor& output : call.outputs) {
      if (!dtypes::inexact.contains(output.dtype()) || output.size() == 0) continue;
      const AnyTensor value = TFE_TRY(resolve(output));
      gap.results.push_back(TFE_TRY(share_buffer(value, value.shape(), device_state_of(value))));
      places.push_back(&output);
    }
    static constexpr OpInfo op = EnclosedOp::info("graph op");
    std::vector<AnyTensor> results =
        TFE_TRY(announce(op, sources_, std::move(gap), call.site.location));
    for (std::size_t i = 0; i < places.size(); ++i) *places[i] = std::move(results[i]);
    return {};
  }

 private:
  /// A tensor gets its identity when a tape or an accumulator first follows it.
  static bool may_be_watched(const AnyTensor& tensor) {
    return dtypes::inexact.contains(tensor.dtype()) &&
           data_of(tensor)->identity.load(std::memory_order_relaxed) != 0;
  }

  const PlanNode* node_;
  std::vector<AnyTensor> sources_;
  bool has_first_ = false;
};

}  // namespace tfe::detail::run
