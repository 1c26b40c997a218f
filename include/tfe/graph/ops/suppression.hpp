#pragma once

// The forms of non-maximum suppression that only graphs use.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

#include "tfe/graph/ops/box_selection.hpp"

namespace tfe {
namespace detail::media {

inline Result<float> float_in(const AnyTensor& tensor, std::string_view what) {
  return static_cast<float>(TFE_TRY(number_in(tensor, what)));
}

inline Status check_iou_threshold(float threshold) {
  if (threshold >= 0 && threshold <= 1) return {};
  return invalid_argument("iou_threshold must be in [0, 1], got {}", threshold);
}

/// Each version takes more of the rule from inputs, from the third on. `rule` has the rest.
inline Result<Suppression> read_suppression(const NodeCall& call, Suppression rule = {}) {
  const auto inputs = call.inputs;
  rule.most = TFE_TRY(count_in(inputs[2], "max_output_size"));
  if (inputs.size() > 3)
    rule.overlap_threshold = TFE_TRY(float_in(inputs[3], "the overlap threshold"));
  if (inputs.size() > 4) rule.score_threshold = TFE_TRY(float_in(inputs[4], "score_threshold"));
  if (inputs.size() > 5) rule.sigma = TFE_TRY(float_in(inputs[5], "soft_nms_sigma"));
  if (rule.sigma >= 0) return rule;
  return invalid_argument("soft_nms_sigma must not be negative, got {}", rule.sigma);
}

inline Status give_chosen(NodeCall& call, const std::vector<Candidate>& chosen,
                          std::int64_t length) {
  const Array<std::int32_t> indices = TFE_TRY(filled<std::int32_t>(call, {length}));
  std::ranges::transform(chosen, indices.begin(), [](const Candidate& each) {
    return static_cast<std::int32_t>(each.index);
  });
  return give(call, indices.tensor);
}

/// What is returned after the indices.
enum class Extras : std::uint8_t { None, Count, ScoresAndCount };

inline Status suppress_boxes(NodeCall& call, const Suppression& defaults, Extras extras,
                             bool padded) {
  const Suppression rule = TFE_TRY(read_suppression(call, defaults));
  TFE_TRY(check_iou_threshold(rule.overlap_threshold));
  const auto boxes = TFE_TRY(reals(call, call.inputs[0], 2, "the boxes"));
  const auto scores = TFE_TRY(reals(call, call.inputs[1], 1, "the scores"));
  if (boxes.shape() != Shape{scores.size, 4} || scores.size > largest_int32) {
    return invalid_argument("boxes need 4 coordinates and a score each, got shapes {} and {}",
                            boxes.shape(), scores.shape());
  }
  Pace pace(call);
  const std::vector<Candidate> chosen = TFE_TRY(choose_candidates(
      pace, rule, scores.size, [&](std::int64_t i) { return scores[i]; },
      [&](std::int64_t i) { return Box(&boxes[4 * i]); }));
  const std::int64_t length = padded ? rule.most : std::ssize(chosen);
  TFE_TRY(give_chosen(call, chosen, length));
  if (extras == Extras::ScoresAndCount) {
    const Array<float> lowered = TFE_TRY(filled<float>(call, {length}));
    std::ranges::transform(chosen, lowered.begin(), &Candidate::score);
    TFE_TRY(give(call, cast_to(call, lowered.tensor, call.inputs[1].dtype())));
  }
  if (extras == Extras::None) return {};
  return give(call, scalar_of<std::int32_t>(call, static_cast<std::int32_t>(chosen.size())));
}

inline Result<NodeKernel> bind_suppression(const NodeBinding& binding, Extras extras) {
  Suppression defaults;
  defaults.overlap_threshold = TFE_TRY(binding.attr("iou_threshold", 0.5F));
  const bool padded = TFE_TRY(binding.attr("pad_to_max_output_size", false));
  return [=](NodeCall& call) { return suppress_boxes(call, defaults, extras, padded); };
}

inline Status suppress_by_table(NodeCall& call) {
  struct Row {
    [[nodiscard]] float overlap(const Row& other) const { return overlaps[other.index]; }
    const float* overlaps;
    std::int64_t index;
  };
  const Suppression rule = TFE_TRY(read_suppression(call));
  const auto table = TFE_TRY(reals(call, call.inputs[0], 2, "the overlaps"));
  const auto scores = TFE_TRY(reals(call, call.inputs[1], 1, "the scores"));
  if (table.shape() != Shape{scores.size, scores.size}) {
    return invalid_argument("{} scores need a square of as many overlaps, got shape {}",
                            scores.size, table.shape());
  }
  Pace pace(call);
  const std::vector<Candidate> chosen = TFE_TRY(choose_candidates(
      pace, rule, scores.size, [&](std::int64_t i) { return scores[i]; },
      [&](std::int64_t i) { return Row{&table[i * scores.size], i}; }));
  return give_chosen(call, chosen, std::ssize(chosen));
}

/// Boxes of shape [images, anchors, 1 or classes, 4], and scores of [images, anchors, classes].
struct ScoredAnchors {
  struct Detection {
    float score;
    std::int64_t label;
    std::int64_t anchor;
  };

  [[nodiscard]] const float* corners(std::int64_t image, std::int64_t anchor,
                                     std::int64_t label) const {
    const std::int64_t sets = boxes.shape()[2];
    return &boxes[4 * ((image * boxes.shape()[1] + anchor) * sets + (sets == 1 ? 0 : label))];
  }

  /// What survives in each class, best first.
  Result<std::vector<Detection>> detect(Pace& pace, const Suppression& rule,
                                        std::int64_t image) const {
    const std::int64_t anchors = scores.shape()[1];
    const std::int64_t classes = scores.shape()[2];
    std::vector<Detection> found;
    for (std::int64_t label = 0; anchors > 0 && label < classes; ++label) {
      const float* const column = &scores[image * anchors * classes + label];
      const std::vector<Candidate> chosen = TFE_TRY(choose_candidates(
          pace, rule, anchors, [&](std::int64_t i) { return column[i * classes]; },
          [&](std::int64_t i) { return Box(corners(image, i, label)); }));
      for (const Candidate& each : chosen) found.push_back({each.score, label, each.index});
    }
    std::ranges::sort(found, {}, [](const Detection& each) {
      return std::tuple(-each.score, each.label, each.anchor);
    });
    return found;
  }

  Array<const float> boxes;
  Array<const float> scores;
};

inline Status suppress_per_class(NodeCall& call, bool pad_per_class, bool clip) {
  const auto boxes = TFE_TRY(reals(call, call.inputs[0], 4, "the boxes"));
  const auto scores = TFE_TRY(reals(call, call.inputs[1], 3, "the scores"));
  const std::int64_t images = scores.shape()[0];
  const std::int64_t classes = scores.shape()[2];
  if (boxes.shape() != Shape{images, scores.shape()[1], boxes.shape()[2] == 1 ? 1 : classes, 4}) {
    return invalid_argument(
        "scores of shape {} need one box each, or one for all classes, got shape {}",
        scores.shape(), boxes.shape());
  }
  Suppression rule;
  rule.most = TFE_TRY(count_in(call.inputs[2], "max_output_size_per_class", 1));
  std::int64_t length = TFE_TRY(count_in(call.inputs[3], "max_total_size", 1));
  rule.overlap_threshold = TFE_TRY(float_in(call.inputs[4], "iou_threshold"));
  rule.score_threshold = TFE_TRY(float_in(call.inputs[5], "score_threshold"));
  TFE_TRY(check_iou_threshold(rule.overlap_threshold));
  if (pad_per_class && classes <= length / rule.most) length = classes * rule.most;
  rule.most = std::min(rule.most, length);
  const Array<float> best_boxes = TFE_TRY(filled<float>(call, {images, length, 4}));
  const Array<float> best_scores = TFE_TRY(filled<float>(call, {images, length}));
  const Array<float> labels = TFE_TRY(filled<float>(call, {images, length}));
  const Array<std::int32_t> counts = TFE_TRY(filled<std::int32_t>(call, {images}));
  const ScoredAnchors anchors = {boxes, scores};
  Pace pace(call);
  for (std::int64_t image = 0; image < images; ++image) {
    for (const ScoredAnchors::Detection& each : TFE_TRY(anchors.detect(pace, rule, image))) {
      if (counts[image] == length) break;
      const std::int64_t at = image * length + counts[image]++;
      best_scores[at] = each.score;
      labels[at] = static_cast<float>(each.label);
      std::copy_n(anchors.corners(image, each.anchor, each.label), 4, &best_boxes[4 * at]);
    }
  }
  if (clip) {
    for (float& coordinate : best_boxes) coordinate = std::clamp(coordinate, 0.0F, 1.0F);
  }
  return give(call, {best_boxes.tensor, best_scores.tensor, labels.tensor, counts.tensor});
}

inline Result<NodeKernel> bind_suppression_per_class(const NodeBinding& binding) {
  const bool pad_per_class = TFE_TRY(binding.attr("pad_per_class", false));
  const bool clip = TFE_TRY(binding.attr("clip_boxes", true));
  return [=](NodeCall& call) { return suppress_per_class(call, pad_per_class, clip); };
}

}  // namespace detail::media

namespace ops {

struct NonMaxSuppression : detail::GraphOpBase {
  static constexpr std::string_view name = "NonMaxSuppression";
  static constexpr std::string_view arguments =
      "boxes:float32 scores:float32 max_output_size:int32";
  static constexpr std::string_view results = "selected_indices:int32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_suppression(binding, detail::media::Extras::None);
  }
};

struct NonMaxSuppressionV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "NonMaxSuppressionV2";
  static constexpr std::string_view arguments =
      "boxes:T scores:T max_output_size:int32 iou_threshold:T_threshold";
  static constexpr std::string_view results = "selected_indices:int32";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_suppression(binding, detail::media::Extras::None);
  }
};

struct NonMaxSuppressionV4 : detail::GraphOpBase {
  static constexpr std::string_view name = "NonMaxSuppressionV4";
  static constexpr std::string_view arguments =
      "boxes:T scores:T max_output_size:int32 iou_threshold:T_threshold "
      "score_threshold:T_threshold";
  static constexpr std::string_view results = "selected_indices:int32 valid_outputs:int32";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_suppression(binding, detail::media::Extras::Count);
  }
};

struct NonMaxSuppressionV5 : detail::GraphOpBase {
  static constexpr std::string_view name = "NonMaxSuppressionV5";
  static constexpr std::string_view arguments =
      "boxes:T scores:T max_output_size:int32 iou_threshold:T score_threshold:T soft_nms_sigma:T";
  static constexpr std::string_view results =
      "selected_indices:int32 selected_scores:T valid_outputs:int32";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_suppression(binding, detail::media::Extras::ScoresAndCount);
  }
};

struct NonMaxSuppressionWithOverlaps : detail::GraphOpBase {
  static constexpr std::string_view name = "NonMaxSuppressionWithOverlaps";
  static constexpr std::string_view arguments =
      "overlaps:float32 scores:float32 max_output_size:int32 overlap_threshold:float32 "
      "score_threshold:float32";
  static constexpr std::string_view results = "selected_indices:int32";

  static Status run(detail::NodeCall& call) { return detail::media::suppress_by_table(call); }
};

struct CombinedNonMaxSuppression : detail::GraphOpBase {
  static constexpr std::string_view name = "CombinedNonMaxSuppression";
  static constexpr std::string_view arguments =
      "boxes:float32 scores:float32 max_output_size_per_class:int32 max_total_size:int32 "
      "iou_threshold:float32 score_threshold:float32";
  static constexpr std::string_view results =
      "nmsed_boxes:float32 nmsed_scores:float32 nmsed_classes:float32 valid_detections:int32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_suppression_per_class(binding);
  }
};

}  // namespace ops

namespace detail {
using SuppressionOps = TypeList<ops::NonMaxSuppression, ops::NonMaxSuppressionV2,
                                ops::NonMaxSuppressionV4, ops::NonMaxSuppressionV5,
                                ops::NonMaxSuppressionWithOverlaps, ops::CombinedNonMaxSuppression>;
}  // namespace detail
}  // namespace tfe
