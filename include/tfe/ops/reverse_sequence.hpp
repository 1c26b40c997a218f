#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `reverse_sequence`.
struct ReverseSequenceOptions {
  /// The axis that each sequence runs along.
  std::int64_t sequence_axis = 1;
  /// The axis that runs over the sequences.
  std::int64_t batch_axis = 0;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.required("seq_dim", sequence_axis);
    fields.attribute("batch_dim", batch_axis);
  }
};

namespace ops {

struct ReverseSequence {
  static constexpr std::string_view name = "ReverseSequence";
  static constexpr std::string_view arguments = "input:T seq_lengths:Tlen";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = ReverseSequenceOptions;
  using Inputs = Args<arg::Same, arg::Index>;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& lengths) {
    if (!x.has_rank()) return x;
    const int batch = TFE_TRY(detail::checked_axis(attrs.batch_axis, x));
    if (TFE_TRY(detail::checked_axis(attrs.sequence_axis, x)) == batch) {
      return invalid_argument("seq_dim and batch_dim must differ, but both are axis {}", batch);
    }
    if (detail::may_equal(lengths, {x[batch]})) return x;
    return invalid_argument("each entry along axis {} of shape {} needs a length, got shape {}",
                            batch, x, lengths);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return reverse_sequence(op.take_dy(), op.any_input(1), attrs);
  }
};

}  // namespace ops

namespace detail {

/// An input of `ReverseSequence` as rows: what lies along the axes after both of the options'.
struct SequenceAxes {
  SequenceAxes(const ReverseSequenceOptions& options, const Shape& x) {
    const int time = from_front(options.sequence_axis, x.rank());
    const int batch = from_front(options.batch_axis, x.rank());
    const int row_axis = std::max(time, batch) + 1;
    steps = x[time];
    width = x.num_elements(row_axis, x.rank());
    step_stride = x.num_elements(time + 1, row_axis);
    sequence_stride = x.num_elements(batch + 1, row_axis);
  }

  std::int64_t steps;
  std::int64_t width;
  /// In rows.
  std::int64_t step_stride;
  std::int64_t sequence_stride;
};

inline Failure bad_sequence_length(std::int64_t length, std::int64_t position, std::int64_t steps) {
  return invalid_argument("length {} at position {} is not in [0, {}]", length, position, steps);
}

struct SequenceOps : TypeList<ops::ReverseSequence> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SequenceOps> Def>
struct OpFamily<Def> : std::type_identity<SequenceOps> {};
}  // namespace detail

/// Reverses the first `lengths[i]` entries of sequence i, and leaves the rest where they are.
template <TensorLike X, IndexLike Lengths>
auto reverse_sequence(X&& x, Lengths&& lengths, const ReverseSequenceOptions& options = {},
                      Location caller = Location::current()) {
  return detail::invoke<ops::ReverseSequence>(options, {caller}, std::forward<X>(x),
                                              std::forward<Lengths>(lengths));
}

}  // namespace tfe
