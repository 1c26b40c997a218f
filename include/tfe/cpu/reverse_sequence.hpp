#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/reverse_sequence.hpp"

namespace tfe {
namespace detail {

[[gnu::noinline]] inline Status reverse_sequences(const Workers& workers,
                                                  const ReverseSequenceOptions& options,
                                                  const AnyTensor& x, IndexView lengths, void* y) {
  const SequenceAxes axes(options, x.shape());
  for (std::int64_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] < 0 || lengths[i] > axes.steps) {
      return bad_sequence_length(lengths[i], i, axes.steps);
    }
  }
  if (x.size() == 0) return {};
  const std::int64_t bytes = axes.width * static_cast<std::int64_t>(size_of(x.dtype()));
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t step = row / axes.step_stride % axes.steps;
      const std::int64_t length = lengths[row / axes.sequence_stride % lengths.size()];
      const std::int64_t source =
          row + (step < length ? length - 1 - 2 * step : 0) * axes.step_stride;
      std::memcpy(static_cast<std::byte*>(y) + row * bytes,
                  static_cast<const std::byte*>(data_of(x)->data) + source * bytes,
                  static_cast<std::size_t>(bytes));
    }
  };
  return workers.parallel_for(x.size() / axes.width, items_per_chunk(axes.width), copy);
}

}  // namespace detail

template <class T>
struct Kernel<ops::ReverseSequence, Cpu, T> {
  static Status run(KernelContext& context, const ReverseSequenceOptions& attrs, View<const T> x,
                    IndexView lengths, View<T> y) {
    return detail::reverse_sequences(context, attrs, x.tensor(), lengths, y.data());
  }
};

}  // namespace tfe
