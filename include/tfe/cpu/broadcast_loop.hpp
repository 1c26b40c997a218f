#pragma once

// Cuts an elementwise op into runs over which each input is either contiguous or one value. This
// exists once; only the loop over a run is compiled per op.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe::detail {

/// How a broadcast loop moves elements of one type.
struct LoopElement {
  WalkCopy gather;
  /// Set for 16-bit floats: to float for an input, from float for the output.
  RunConverter convert;
};

/// All that is particular to one op and dtype.
struct LoopPlan {
  RunLoop loop;
  std::span<const LoopElement> inputs;
  LoopElement output;
  /// Whether any of those converts.
  bool converts;
  /// The message for when `loop` returns false.
  std::string_view integer_rule;
};

/// An input or the output of a broadcast loop.
struct LoopTensor : LoopElement {
  const TensorData* tensor;

  [[nodiscard]] std::byte* at(std::int64_t offset) const {
    return static_cast<std::byte*>(tensor->data) + offset * element_size();
  }
  [[nodiscard]] std::int64_t element_size() const {
    return static_cast<std::int64_t>(size_of(tensor->dtype));
  }
};

/// Elements in a run that goes through working memory; a few of these fit in the L1 cache.
inline constexpr std::int64_t staged_run = 1024;

/// One thread's reader of one input.
class RunReader {
 public:
  Status open(const LoopTensor& input, const Walk& walk, std::int64_t begin, std::int64_t count) {
    input_ = &input;
    walk_ = &walk;
    const std::int64_t length = walk.sizes.back();
    gathers_ = walk.depth() > 1 && length < shortest_direct_run;
    element_size_ = input.element_size();
    if (!gathers_) seek(begin);
    if (!gathers_ && input.convert == nullptr) return {};
    memory_ = TFE_TRY(Scratch<std::byte>::allocate(gathered_bytes + staged_run * 4));
    // A short row that repeats, such as a bias, is laid out once and read at any phase.
    periodic_ = gathers_ && walk.depth() == 2 && walk.strides[0] == 0;
    if (periodic_) {
      input.gather(walk, 0, std::min(std::min(count, staged_run) + length, walk.sizes[0] * length),
                   input.at(0), memory_.data());
    }
    return {};
  }

  /// The longest run that it can serve next.
  [[nodiscard]] std::int64_t reach() const {
    if (gathers_) return staged_run;
    return input_->convert != nullptr ? std::min(left_in_row_, staged_run) : left_in_row_;
  }

  /// Runs must be read in order.
  [[nodiscard]] RunInput read(std::int64_t position, std::int64_t count) {
    RunInput run = {memory_.data(), false};
    if (periodic_) {
      run.data = memory_.data() + position % walk_->sizes.back() * element_size_;
    } else if (gathers_) {
      input_->gather(*walk_, position, count, input_->at(0), memory_.data());
    } else {
      const std::int64_t stride = walk_->strides.back();
      const std::int64_t offset = row_start_ + (walk_->sizes.back() - left_in_row_) * stride;
      run = {static_cast<const std::byte*>(input_->tensor->data) + offset * element_size_,
             stride == 0};
      left_in_row_ -= count;
      if (left_in_row_ == 0) next_row(position + count);
    }
    if (input_->convert == nullptr) return run;
    input_->convert(run.data, memory_.data() + gathered_bytes, run.repeats ? 1 : count);
    return {memory_.data() + gathered_bytes, run.repeats};
  }

 private:
  static constexpr std::int64_t shortest_direct_run = 256;
  static constexpr std::int64_t gathered_bytes = (staged_run + shortest_direct_run) * 16;

  void seek(std::int64_t position) {
    const std::int64_t length = walk_->sizes.back();
    const std::int64_t rows = walk_->depth() > 1 ? walk_->sizes[walk_->depth() - 2] : 1;
    left_in_row_ = length - position % length;
    rows_left_ = rows - position / length % rows;
    row_start_ = walk_->offset_of(position - position % length);
  }

  // Dividing is slow, so the two innermost loops do without.
  void next_row(std::int64_t position) {
    if (--rows_left_ == 0) {
      seek(position);
    } else {
      left_in_row_ = walk_->sizes.back();
      row_start_ += walk_->strides[walk_->depth() - 2];
    }
  }

  const LoopTensor* input_ = nullptr;
  const Walk* walk_ = nullptr;
  Scratch<std::byte> memory_;
  std::int64_t element_size_ = 0;
  std::int64_t row_start_ = 0;
  std::int64_t left_in_row_ = 0;
  std::int64_t rows_left_ = 0;
  bool gathers_ = false;
  bool periodic_ = false;
};

TFE_DETAIL_COLD inline Status refusal(const LoopPlan& plan) {
  return invalid_argument("{}", plan.integer_rule);
}

/// An elementwise op that takes more than one run.
struct BroadcastLoop {
  const LoopPlan& plan;
  const void* attrs;
  std::span<const LoopTensor> inputs;
  LoopTensor output;

  Status run(const Workers& workers) const {
    SmallVector<Walk, 2> walks;
    for (const LoopTensor& input : inputs) {
      walks.emplace_back(broadcast_walk(input.tensor->shape, output.tensor->shape));
    }
    return workers.parallel_for(
        output.tensor->count, light_grain,
        [&](std::int64_t begin, std::int64_t end) { return run_chunk(walks.data(), begin, end); });
  }

  Status run_chunk(const Walk* walks, std::int64_t begin, std::int64_t end) const {
    std::array<RunReader, most_elementwise_inputs> readers;
    std::array<RunInput, most_elementwise_inputs> runs;
    std::array<float, staged_run> wide_output;
    const bool narrows = output.convert != nullptr;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      TFE_TRY(readers[i].open(inputs[i], walks[i], begin, end - begin));
    }
    for (std::int64_t count = 0; begin < end; begin += count) {
      count = narrows ? std::min(end - begin, staged_run) : end - begin;
      for (std::size_t i = 0; i < inputs.size(); ++i) count = std::min(count, readers[i].reach());
      for (std::size_t i = 0; i < inputs.size(); ++i) runs[i] = readers[i].read(begin, count);
      void* target = output.at(begin);
      if (!plan.loop(attrs, runs.data(), narrows ? wide_output.data() : target, count)) {
        return refusal(plan);
      }
      if (narrows) output.convert(wide_output.data(), target, count);
    }
    return {};
  }
};

[[gnu::noinline]] inline Status run_in_chunks(const Workers& workers, const LoopPlan& plan,
                                              const void* attrs, const TensorData* const* tensors) {
  const std::size_t arity = plan.inputs.size();
  if (tensors[arity]->count == 0) return {};
  std::array<LoopTensor, most_elementwise_inputs> inputs;
  for (std::size_t i = 0; i < arity; ++i) inputs[i] = {plan.inputs[i], tensors[i]};
  return BroadcastLoop{plan, attrs, {inputs.data(), arity}, {plan.output, tensors[arity]}}.run(
      workers);
}

/// `tensors` holds the inputs, then the output.
template <class = void>
[[gnu::noinline]] Status run_elementwise(const Workers& workers, const LoopPlan& plan,
                                         const void* attrs, const TensorData* const* tensors) {
  const std::size_t arity = plan.inputs.size();
  const std::int64_t count = tensors[arity]->count;
  if (!is_small_op(count) || plan.converts) return run_in_chunks(workers, plan, attrs, tensors);
  std::array<RunInput, most_elementwise_inputs> runs;
  for (std::size_t i = 0; i < arity; ++i) {
    const bool repeats = tensors[i]->count != count;
    if (repeats && tensors[i]->count != 1) return run_in_chunks(workers, plan, attrs, tensors);
    runs[i] = {tensors[i]->data, repeats};
  }
  return plan.loop(attrs, runs.data(), tensors[arity]->data, count) ? Status() : refusal(plan);
}
TFE_DETAIL_COMPILE_ONCE(Status run_elementwise(const Workers&, const LoopPlan&, const void*,
                                               const TensorData* const*));

}  // namespace tfe::detail
