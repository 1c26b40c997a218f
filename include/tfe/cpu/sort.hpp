#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/ordering.hpp"
#include "tfe/cpu/positions.hpp"
#include "tfe/ops/sort.hpp"

namespace tfe {
namespace detail {

/// Fills each row of `values` and `positions` with the first entries in order of that row of `x`.
[[gnu::noinline]] inline Status order_rows(const KernelContext& context, OrderKeys keys,
                                           bool descending, const AnyTensor& x, void* values,
                                           AnyView positions) {
  if (positions.size() == 0) return {};
  const std::int64_t length = x.shape()[x.rank() - 1];
  const std::int64_t taken = positions.shape()[x.rank() - 1];
  const auto size = static_cast<std::int64_t>(size_of(x.dtype()));
  const auto* elements = static_cast<const std::byte*>(data_of(x)->data);
  const auto order = [&](std::int64_t begin, std::int64_t end) -> Status {
    const auto ranked = TFE_TRY(Scratch<Ranked>::allocate(length));
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t i = 0; i < length; ++i) {
        const std::uint64_t key = keys[row * length + i];
        ranked[i] = {descending ? ~key : key, i};
      }
      TFE_TRY(order_first(context, ranked.data(), taken, length));
      for (std::int64_t i = 0; i < taken; ++i) {
        store_position(positions, row * taken + i, ranked[i].position);
        std::memcpy(static_cast<std::byte*>(values) + (row * taken + i) * size,
                    elements + (row * length + ranked[i].position) * size,
                    static_cast<std::size_t>(size));
      }
    }
    return {};
  };
  return context.parallel_for(x.size() / length, items_per_chunk(length, search_grain), order);
}

}  // namespace detail

template <class T>
struct Kernel<detail::Sort, Cpu, T> {
  static Status run(KernelContext& context, const detail::Sort::Attrs& attrs, View<const T> x,
                    View<T> values, View<std::int64_t> positions) {
    return detail::order_rows(context, detail::OrderKeys(x), attrs.descending, x.tensor(),
                              values.data(), AnyView(positions.tensor()));
  }
};

template <class T>
struct Kernel<ops::TopKV2, Cpu, T> {
  static Status run(KernelContext& context, const ops::TopKV2::Attrs& /*attrs*/, View<const T> x,
                    View<T> values, AnyView positions) {
    return detail::order_rows(context, detail::OrderKeys(x), true, x.tensor(), values.data(),
                              positions);
  }
};

}  // namespace tfe
