#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tfe/cpu/gather.hpp"
#include "tfe/ops/scatter.hpp"

namespace tfe {
namespace detail {

/// Lists of coordinates into a tensor, as a gather of rows from it seen as a matrix.
struct PickedRows {
  /// Checks every coordinate.
  [[gnu::noinline]] static Result<PickedRows> find(const Workers& workers, const Shape& x,
                                                   IndexView indices) {
    const int last = indices.shape().rank() - 1;
    const auto depth = static_cast<int>(indices.shape()[last]);
    const Shape picks = {indices.shape().num_elements(0, last)};
    const AnyTensor rows = TFE_TRY(allocate_on_host(DType::Int64, picks, nullptr));
    const auto flatten = [&](std::int64_t begin, std::int64_t end) -> Status {
      for (std::int64_t pick = begin; pick < end; ++pick) {
        std::int64_t row = 0;
        for (int axis = 0; axis < depth; ++axis) {
          const std::int64_t index = indices[pick * depth + axis];
          if (index < 0 || index >= x[axis]) return bad_coordinate(index, pick, axis, x);
          row = row * x[axis] + index;
        }
        View<std::int64_t>{rows}[pick] = row;
      }
      return {};
    };
    TFE_TRY(workers.parallel_for(picks[0], items_per_chunk(depth), flatten));
    return PickedRows{{{}, {x.num_elements(0, depth), x.num_elements(depth, x.rank())}, picks},
                      rows};
  }

  GatherLayout layout;
  AnyTensor rows;
};

/// Writes in order on one thread, so that the last update of a row wins.
[[gnu::noinline]] inline Status overwrite_rows(const KernelContext& context,
                                               const PickedRows& picked, std::int64_t element_size,
                                               const void* updates, void* target) {
  const std::int64_t bytes = picked.layout.width * element_size;
  const std::int64_t between_polls = items_per_chunk(picked.layout.width);
  const View<const std::int64_t> rows(picked.rows);
  for (std::int64_t pick = 0; pick < rows.size(); ++pick) {
    if (pick % between_polls == 0) TFE_TRY(context.check_stop());
    std::memcpy(static_cast<std::byte*>(target) + rows[pick] * bytes,
                static_cast<const std::byte*>(updates) + pick * bytes,
                static_cast<std::size_t>(bytes));
  }
  return {};
}

/// The type in which updates add up. Bools are counted, which makes their sum an or.
template <class T>
using ScatterSum = std::conditional_t<std::is_same_v<T, bool>, std::uint64_t, Arithmetic<T>>;

/// Makes `y` the sum of `start`, or of zeros if that is null, and the updates.
template <class Wide>
[[gnu::noinline]] Status add_at(const KernelContext& context, const Shape& shape, IndexView indices,
                                const Wide* start, const Wide* updates, Wide* y) {
  const PickedRows picked = TFE_TRY(PickedRows::find(context, shape, indices));
  TFE_TRY(start != nullptr ? copy_dense<sizeof(Wide)>(context, shape.num_elements(), start, y)
                           : fill_elements(context, y, shape.num_elements(), Wide(0)));
  return add_gathered(context, picked.layout, IndexView(picked.rows), updates, y);
}

}  // namespace detail

template <class T>
struct Kernel<ops::GatherNd, Cpu, T> {
  static Status run(KernelContext& context, const ops::GatherNd::Attrs& /*attrs*/, View<const T> x,
                    IndexView indices, View<T> y) {
    const auto picked = TFE_TRY(detail::PickedRows::find(context, x.shape(), indices));
    if (y.size() == 0) return {};
    return detail::gather_entries<sizeof(T)>(context, picked.layout, IndexView(picked.rows),
                                             x.data(), y.data());
  }
};

template <class T>
struct Kernel<ops::ScatterNd, Cpu, T> {
  static Status run(KernelContext& context, const ops::ScatterNd::Attrs& attrs, IndexView indices,
                    View<const T> updates, View<T> y) {
    using Wide = detail::ScatterSum<T>;
    const auto compute = [&](const Wide* from, Wide* to) {
      return detail::add_at<Wide>(context, attrs.shape, indices, nullptr, from, to);
    };
    return detail::compute_in<Wide>(context, compute, updates, y);
  }
};

template <class T>
struct Kernel<ops::TensorScatterAdd, Cpu, T> {
  static Status run(KernelContext& context, const ops::TensorScatterAdd::Attrs& /*attrs*/,
                    View<const T> x, IndexView indices, View<const T> updates, View<T> y) {
    using Wide = detail::ScatterSum<T>;
    const auto compute = [&](const Wide* start, const Wide* from, Wide* to) {
      return detail::add_at(context, x.shape(), indices, start, from, to);
    };
    return detail::compute_in<Wide>(context, compute, x, updates, y);
  }
};

template <class T>
struct Kernel<ops::TensorScatterUpdate, Cpu, T> {
  static Status run(KernelContext& context, const ops::TensorScatterUpdate::Attrs& /*attrs*/,
                    View<const T> x, IndexView indices, View<const T> updates, View<T> y) {
    const auto picked = TFE_TRY(detail::PickedRows::find(context, x.shape(), indices));
    if (y.size() == 0) return {};
    TFE_TRY(detail::copy_dense<sizeof(T)>(context, x.size(), x.data(), y.data()));
    if (updates.size() == 0) return {};
    return detail::overwrite_rows(context, picked, sizeof(T), updates.data(), y.data());
  }
};

}  // namespace tfe
