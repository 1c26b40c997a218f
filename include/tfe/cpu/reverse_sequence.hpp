#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/reverse_sequence.hpp"

namespace tfe {
namespace detail {

/// Copies rows: what lies along the axes after both of the options'.
[[gnu::noinline]] inline Status reverse_sequences(const Workers& workers,
                                                  const ReverseSequenceOptions& options,
                                                  const AnyTensor& x, IndexView lengths, void* y) {
  const Shape& shape = x.shape();
  const int time = from_front(options.seq_dim, shape.rank());
  const int batch = from_front(options.batch_dim, shape.rank());
  for (std::int64_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i] >= 0 && lengths[i] <= shape[time]) continue;
    return invalid_argument("length {} at position {} is not in [0, {}]", lengths[i], i,
                            shape[time]);
  }
  if (x.size() == 0) return {};
  const int row_axis = std::max(time, batch) + 1;
  const std::int64_t width = shape.num_elements(row_axis, shape.rank());
  const std::int64_t bytes = width * static_cast<std::int64_t>(size_of(x.dtype()));
  const std::int64_t time_stride = shape.num_elements(time + 1, row_axis);
  const std::int64_t batch_stride = shape.num_elements(batch + 1, row_axis);
  const auto copy = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t step = row / time_stride % shape[time];
      const std::int64_t length = lengths[row / batch_stride % shape[batch]];
      const std::int64_t source = row + (step < length ? length - 1 - 2 * step : 0) * time_stride;
      std::memcpy(static_cast<std::byte*>(y) + row * bytes,
                  static_cast<const std::byte*>(data_of(x)->data) + source * bytes,
                  static_cast<std::size_t>(bytes));
    }
  };
  return workers.parallel_for(x.size() / width, items_per_chunk(width), copy);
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
