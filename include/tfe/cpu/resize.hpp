#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/resize_axis.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/cpu/strided.hpp"

namespace tfe {
namespace detail {

/// A sparse matrix that resamples one axis, stored by target pixel. The adjoint stores the
/// transpose, so it too writes each pixel once, and threads never add to the same one.
class AxisWeights {
 public:
  static Result<AxisWeights> of(const Resample::Attrs& attrs, std::int64_t sources,
                                std::int64_t targets) {
    const std::int64_t resized = attrs.adjoint ? sources : targets;
    const ResizeAxis axis(attrs.resize.grid, attrs.adjoint ? targets : sources, resized);
    const auto each_weight = [&](const auto& visit) {
      for (std::int64_t i = 0; i < resized; ++i) {
        for (const auto [pixel, weight] : axis.blend(attrs.filter, i)) {
          if (weight == 0) continue;
          visit(attrs.adjoint ? pixel : i, WeightedPixel{attrs.adjoint ? i : pixel, weight});
        }
      }
    };
    AxisWeights matrix(sources, targets);
    // A counting sort, shifted by one so that filling a target's run leaves the next one's start.
    matrix.starts_ = TFE_TRY(Scratch<std::int64_t>::allocate(targets + 2));
    std::int64_t* starts = matrix.starts_.data();
    std::fill_n(starts, targets + 2, 0);
    each_weight([&](std::int64_t target, WeightedPixel /*source*/) { ++starts[target + 2]; });
    std::partial_sum(starts, starts + targets + 2, starts);
    matrix.weights_ = TFE_TRY(Scratch<WeightedPixel>::allocate(starts[targets + 1]));
    each_weight([&](std::int64_t target, WeightedPixel source) {
      matrix.weights_[starts[target + 1]++] = source;
    });
    return matrix;
  }

  /// From [outer, sources, inner] to [outer, targets, inner].
  template <class T>
  Status apply(const Workers& workers, std::int64_t outer, std::int64_t inner, const T* x,
               T* y) const {
    const auto blend_runs = [&](std::int64_t begin, std::int64_t end) {
      const T* slab = x + begin / targets_ * sources_ * inner;
      std::int64_t target = begin % targets_;
      for (std::int64_t run = begin; run < end; ++run) {
        blend({weights_.data() + starts_[target], weights_.data() + starts_[target + 1]}, inner,
              slab, y + run * inner);
        if (++target < targets_) continue;
        target = 0;
        slab += sources_ * inner;
      }
    };
    const std::int64_t cost = inner * divide_up(starts_[targets_], targets_);
    return workers.parallel_for(outer * targets_, items_per_chunk(cost), blend_runs);
  }

 private:
  AxisWeights(std::int64_t sources, std::int64_t targets) : sources_(sources), targets_(targets) {}

  template <class T>
  static void blend(std::span<const WeightedPixel> sources, std::int64_t inner, const T* x, T* y) {
    using Pack = typename Simd<T>::Pack;
    if (inner < Simd<T>::lanes) {
      for (std::int64_t i = 0; i < inner; ++i) {
        T total = 0;
        for (const WeightedPixel& each : sources) total += each.weight * x[each.pixel * inner + i];
        y[i] = total;
      }
      return;
    }
    for_each_pack<T>(0, inner, [&](auto load, auto store) {
      Pack total(T{0});
      for (const WeightedPixel& each : sources) {
        total += Pack(T{each.weight}) * load(x + each.pixel * inner);
      }
      store(y, total);
    });
  }

  std::int64_t sources_;
  std::int64_t targets_;
  Scratch<std::int64_t> starts_;
  Scratch<WeightedPixel> weights_;
};

template <std::size_t Size>
Status copy_nearest(const Workers& workers, GridAttrs grid, const Shape& before, const Shape& after,
                    const void* x, void* y) {
  const std::int64_t width = after[2];
  const std::int64_t bytes = after[3] * std::int64_t{Size};
  const ResizeAxis rows(grid, before[1], after[1]);
  const ResizeAxis columns(grid, before[2], width);
  const auto offsets = TFE_TRY(Scratch<std::int64_t>::allocate(width));
  for (std::int64_t i = 0; i < width; ++i) offsets[i] = columns.nearest(i) * bytes;
  const auto copy_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t source = row / after[1] * before[1] + rows.nearest(row % after[1]);
      const std::byte* from = static_cast<const std::byte*>(x) + source * before[2] * bytes;
      std::byte* to = static_cast<std::byte*>(y) + row * width * bytes;
      for (std::int64_t i = 0; i < width; ++i) {
        if (bytes == std::int64_t{Size}) {
          std::memcpy(to + i * bytes, from + offsets[i], Size);
        } else {
          std::memcpy(to + i * bytes, from + offsets[i], static_cast<std::size_t>(bytes));
        }
      }
    }
  };
  return workers.parallel_for(after[0] * after[1], items_per_chunk(width * after[3]), copy_rows);
}

}  // namespace detail

template <class T>
struct Kernel<detail::Resample, Cpu, T> {
  static Status run(KernelContext& context, const detail::Resample::Attrs& attrs, View<const T> x,
                    View<T> y) {
    if (y.size() == 0) return {};
    const Shape& before = x.shape();
    const Shape& after = y.shape();
    const std::int64_t batch = after[0];
    const std::int64_t channels = after[3];
    const auto rows = TFE_TRY(detail::AxisWeights::of(attrs, before[1], after[1]));
    const auto columns = TFE_TRY(detail::AxisWeights::of(attrs, before[2], after[2]));
    // The pass along the width has short runs and is the slower, so it gets the fewer rows.
    const bool width_first = before[1] <= after[1];
    const std::int64_t pixels = width_first ? before[1] * after[2] : after[1] * before[2];
    const auto between = TFE_TRY(detail::Scratch<T>::allocate(batch * pixels * channels));
    if (width_first) {
      TFE_TRY(columns.apply(context, batch * before[1], channels, x.data(), between.data()));
      return rows.apply(context, batch, after[2] * channels, between.data(), y.data());
    }
    TFE_TRY(rows.apply(context, batch, before[2] * channels, x.data(), between.data()));
    return columns.apply(context, batch * after[1], channels, between.data(), y.data());
  }
};

template <class T>
struct Kernel<ops::ResizeNearestNeighbor, Cpu, T> {
  static Status run(KernelContext& context, const detail::ResizeAttrs& attrs, View<const T> x,
                    View<T> y) {
    if (y.size() == 0) return {};
    return detail::copy_nearest<sizeof(T)>(context, attrs.grid, x.shape(), y.shape(), x.data(),
                                           y.data());
  }
};

}  // namespace tfe
