#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "tfe/cpu/check_indices.hpp"
#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/ops/gather.hpp"

namespace tfe {
namespace detail {

/// Copies entries of `bytes` each, which is a constant where they are single elements.
template <class Indices, class Bytes>
[[gnu::noinline]] void pick_entries(const std::byte* entries, const Indices indices,
                                    std::int64_t first, std::int64_t count, Bytes bytes,
                                    std::byte* to) {
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * bytes, entries + indices[first + i] * std::int64_t{bytes},
                static_cast<std::size_t>(bytes));
  }
}

template <std::size_t Size>
Status gather_entries(const Workers& workers, const GatherLayout& layout, IndexView indices,
                      const void* source, void* target) {
  const std::int64_t bytes = layout.width * std::int64_t{Size};
  const auto pick = [&](std::int64_t row, std::int64_t end) {
    constexpr std::integral_constant<std::int64_t, Size> one;
    for (std::int64_t count = 0; row < end; row += count) {
      const std::int64_t table = row / layout.picks;
      const auto* entries = static_cast<const std::byte*>(source) + table * layout.entries * bytes;
      const std::int64_t first = layout.first_index(table) + row - table * layout.picks;
      std::byte* const to = static_cast<std::byte*>(target) + row * bytes;
      count = std::min(end, (table + 1) * layout.picks) - row;
      if (layout.width == 1 && indices.dtype() == DType::Int32) {
        pick_entries(entries, static_cast<const std::int32_t*>(indices.data()), first, count, one,
                     to);
      } else if (layout.width == 1 && indices.dtype() == DType::Int64) {
        pick_entries(entries, static_cast<const std::int64_t*>(indices.data()), first, count, one,
                     to);
      } else {
        pick_entries(entries, indices, first, count, bytes, to);
      }
    }
  };
  return workers.parallel_for(layout.tables * layout.picks, items_per_chunk(layout.width), pick);
}

/// Threads own tables and strips of columns, never indices, so each sum has one order.
template <class T>
Status add_gathered(const KernelContext& context, const GatherLayout& layout, IndexView indices,
                    const T* dy, T* dx) {
  // Empty tensors can have very many strips.
  if (layout.picks == 0) return {};
  constexpr std::int64_t strip = 256;
  const std::int64_t strips = divide_up(layout.width, strip);
  const auto add_strip = [&](std::int64_t table, std::int64_t first) -> Status {
    const std::int64_t count = std::min(strip, layout.width - first);
    const std::int64_t first_index = layout.first_index(table);
    for (std::int64_t pick = 0; pick < layout.picks; ++pick) {
      if (pick % 4096 == 4095) TFE_TRY(context.check_stop());
      T* to = dx + (table * layout.entries + indices[first_index + pick]) * layout.width + first;
      const T* from = dy + (table * layout.picks + pick) * layout.width + first;
      for_each_pack<T>(0, count, [&](auto load, auto store) { store(to, load(to) + load(from)); });
    }
    return {};
  };
  return context.parallel_for(layout.tables * strips,
                              items_per_chunk(layout.picks * std::min(strip, layout.width)),
                              [&](std::int64_t begin, std::int64_t end) -> Status {
                                for (std::int64_t task = begin; task < end; ++task) {
                                  TFE_TRY(add_strip(task / strips, task % strips * strip));
                                }
                                return {};
                              });
}

}  // namespace detail

template <class T>
struct Kernel<ops::GatherV2, Cpu, T> {
  static Status run(KernelContext& context, const GatherOptions& attrs, View<const T> x,
                    IndexView indices, View<T> y) {
    const detail::GatherLayout layout(attrs, x.shape(), indices.shape());
    TFE_TRY(detail::check_indices(context, indices, layout.entries, "index"));
    if (y.size() == 0) return {};
    return detail::gather_entries<sizeof(T)>(context, layout, indices, x.data(), y.data());
  }
};

template <class T>
struct Kernel<detail::GatherGrad, Cpu, T> {
  static Status run(KernelContext& context, const detail::GatherGrad::Attrs& attrs,
                    View<const T> dy, IndexView indices, View<T> dx) {
    using Wide = detail::Computed<T>;
    const detail::GatherLayout layout(attrs.gather, attrs.source, indices.shape());
    // Lent indices may have changed since the forward pass checked them.
    TFE_TRY(detail::check_indices(context, indices, layout.entries, "index"));
    const auto compute = [&](const Wide* from, Wide* to) -> Status {
      TFE_TRY(detail::fill_elements(context, to, dx.size(), Wide(0)));
      return dy.size() == 0 ? Status() : detail::add_gathered(context, layout, indices, from, to);
    };
    return detail::compute_in<Wide>(context, compute, dy, dx);
  }
};

template <class T>
struct Kernel<ops::OneHot, Cpu, T> {
  static Status run(KernelContext& context, const ops::OneHot::Attrs& attrs, IndexView indices,
                    View<const T> on, View<const T> off, View<T> y) {
    TFE_TRY(detail::fill_elements(context, y.data(), y.size(), off[0]));
    const std::int64_t inner =
        y.shape().num_elements(detail::from_front(attrs.axis, y.rank()) + 1, y.rank());
    return context.parallel_for(
        indices.size(), detail::light_grain, [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t i = begin; i < end; ++i) {
            const std::int64_t hot = indices[i];
            if (hot >= 0 && hot < attrs.depth)
              y[(i / inner * attrs.depth + hot) * inner + i % inner] = on[0];
          }
        });
  }
};

}  // namespace tfe
