#pragma once

// Decoding the outputs of models trained by connectionist temporal classification.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tfe/graph/ops/ctc_beam.hpp"
#include "tfe/graph/ops/sparse_tensor.hpp"

namespace tfe {
namespace detail::media {

/// Logits of shape [steps, sequences, classes], and each sequence's length.
struct StepLogits {
  static Result<StepLogits> read(const NodeCall& call) {
    const auto logits = TFE_TRY(reals<double>(call, call.inputs[0], 3, "the logits"));
    const Indices lengths = TFE_TRY(integers(call, call.inputs[1], 1, "sequence_length"));
    const Shape& shape = logits.shape();
    if (shape[0] == 0 || shape[2] == 0 || shape[1] != lengths.size) {
      return invalid_argument("the logits need steps, {} sequences and classes, got shape {}",
                              lengths.size, shape);
    }
    for (const std::int64_t length : lengths) {
      if (length > shape[0])
        return invalid_argument("a sequence's length, {}, is more than the {} steps", length,
                                shape[0]);
    }
    return StepLogits{logits, lengths};
  }

  [[nodiscard]] std::span<const double> at(std::int64_t step, std::int64_t sequence) const {
    const std::int64_t classes = logits.shape()[2];
    return {&logits[(step * lengths.size + sequence) * classes], static_cast<std::size_t>(classes)};
  }

  Array<const double> logits;
  Indices lengths;
};

/// `paths` go by sequence and then by rank, as `scores` do. Each rank gives one sparse matrix.
inline Status give_paths(NodeCall& call, const std::vector<Labels>& paths,
                         const Array<double>& scores) {
  const auto ranks = static_cast<std::size_t>(scores.shape()[1]);
  call.outputs.resize(3 * ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    Labels all;
    for (std::size_t i = rank; i < paths.size(); i += ranks)
      all.insert(all.end(), paths[i].begin(), paths[i].end());
    const Indices indices = TFE_TRY(filled(call, {all.size(), 2}));
    std::int64_t* next = indices.data;
    std::int64_t longest = 0;
    for (std::size_t i = rank; i < paths.size(); i += ranks) {
      longest = std::max<std::int64_t>(longest, std::ssize(paths[i]));
      for (std::int64_t position = 0; position < std::ssize(paths[i]); ++position) {
        *next++ = static_cast<std::int64_t>(i / ranks);
        *next++ = position;
      }
    }
    call.outputs[rank] = indices.tensor;
    call.outputs[ranks + rank] = TFE_TRY(vector_of(call, all));
    call.outputs[2 * ranks + rank] = TFE_TRY(vector_of(call, {scores.shape()[0], longest}));
  }
  return give(call, cast_to(call, scores.tensor, call.inputs[0].dtype()));
}

inline Status decode_greedily(NodeCall& call, bool merge_repeated, std::int64_t blank_index) {
  const StepLogits x = TFE_TRY(StepLogits::read(call));
  const std::int64_t classes = x.logits.shape()[2];
  if (blank_index < -classes || blank_index >= classes) {
    return invalid_argument("blank_index {} is out of range for {} classes", blank_index, classes);
  }
  const std::int64_t blank = blank_index < 0 ? blank_index + classes : blank_index;
  const Array<double> scores = TFE_TRY(filled<double>(call, {x.lengths.size, 1}));
  std::vector<Labels> paths;
  for (std::int64_t sequence = 0; sequence < x.lengths.size; ++sequence) {
    Labels& path = paths.emplace_back();
    std::int64_t previous = -1;
    for (std::int64_t step = 0; step < x.lengths[sequence]; ++step) {
      const std::span<const double> logits = x.at(step, sequence);
      const auto best = std::ranges::max_element(logits);
      const std::int64_t label = best - logits.begin();
      scores[sequence] -= *best;
      if (label != blank && (!merge_repeated || label != previous)) path.push_back(label);
      previous = label;
    }
  }
  return give_paths(call, paths, scores);
}

inline Status decode_by_beam(NodeCall& call, bool merge_repeated, std::int64_t width,
                             std::int64_t ranks) {
  const StepLogits x = TFE_TRY(StepLogits::read(call));
  const Array<double> scores = TFE_TRY(filled<double>(call, {x.lengths.size, ranks}));
  std::vector<Labels> paths;
  Pace pace(call);
  for (std::int64_t sequence = 0; sequence < x.lengths.size; ++sequence) {
    BeamSearch search(width);
    for (std::int64_t step = 0; step < x.lengths[sequence]; ++step)
      TFE_TRY(search.step(pace, x.at(step, sequence)));
    const std::vector<std::size_t> best = search.best_first();
    if (std::ssize(best) < ranks) {
      return invalid_argument("top_paths is {}, but sequence {} has only {}", ranks, sequence,
                              best.size());
    }
    for (const std::size_t prefix : std::span(best).first(static_cast<std::size_t>(ranks))) {
      scores[std::ssize(paths)] = search.log_probability(prefix);
      paths.push_back(search.labels(prefix, merge_repeated));
    }
  }
  return give_paths(call, paths, scores);
}

inline Result<NodeKernel> bind_greedy_decoder(const NodeBinding& binding) {
  const bool merge_repeated = TFE_TRY(binding.attr("merge_repeated", false));
  const auto blank_index = TFE_TRY(binding.attr<std::int64_t>("blank_index", -1));
  return [=](NodeCall& call) { return decode_greedily(call, merge_repeated, blank_index); };
}

inline Result<NodeKernel> bind_beam_decoder(const NodeBinding& binding) {
  const bool merge_repeated = TFE_TRY(binding.attr("merge_repeated", true));
  const std::int64_t width = TFE_TRY(bounded_attr(binding, "beam_width", 1));
  const std::int64_t ranks =
      TFE_TRY(bounded_attr(binding, "top_paths", 1, std::min(width, max_sparse_outputs)));
  return [=](NodeCall& call) { return decode_by_beam(call, merge_repeated, width, ranks); };
}

}  // namespace detail::media

namespace ops {

struct CTCGreedyDecoder : detail::GraphOpBase {
  static constexpr std::string_view name = "CTCGreedyDecoder";
  static constexpr std::string_view arguments = "inputs:T sequence_length:int32";
  static constexpr std::string_view results =
      "decoded_indices:int64 decoded_values:int64 decoded_shape:int64 log_probability:T";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_greedy_decoder(binding);
  }
};

struct CTCBeamSearchDecoder : detail::GraphOpBase {
  static constexpr std::string_view name = "CTCBeamSearchDecoder";
  static constexpr std::string_view arguments = "inputs:T sequence_length:int32";
  static constexpr std::string_view results =
      "decoded_indices:top_paths*int64 decoded_values:top_paths*int64 "
      "decoded_shape:top_paths*int64 log_probability:T";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_beam_decoder(binding);
  }
};

}  // namespace ops

namespace detail {
using CtcOps = TypeList<ops::CTCGreedyDecoder, ops::CTCBeamSearchDecoder>;
}  // namespace detail
}  // namespace tfe
