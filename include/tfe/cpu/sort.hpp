#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/ordering.hpp"
#include "tfe/cpu/positions.hpp"
#include "tfe/ops/sort.hpp"

namespace tfe {
namespace detail {

/// More than this many would keep a stop request waiting while they are compared.
inline constexpr std::int64_t most_sifted = 1 << 18;

/// Puts the `wanted` first entries of the row that `sieve` covers at the start of `ranked`, in
/// order. That has `room`, which is the row's length or at least twice `wanted`.
template <class = void>
Status rank_row(const KernelContext& context, OrderKeys keys, OrderKeys::Sieve sieve,
                std::int64_t wanted, Ranked* ranked, std::int64_t room) {
  const std::int64_t length = sieve.end;
  if (room == length) {
    keys.pick(sieve, ranked);
    return sort_ranked(context, ranked, length);
  }
  // The best so far set a bar, which few of the others pass.
  Ranked* end = ranked;
  for (; sieve.begin < length; sieve.begin = sieve.end) {
    sieve.end = std::min(length, sieve.begin + (ranked + room - end) / 16 * 16);
    end = keys.pick(sieve, end);
    if (end - ranked < (wanted + room) / 2) continue;
    TFE_TRY(context.check_stop());
    std::nth_element(ranked, ranked + wanted - 1, end);
    end = ranked + wanted;
    sieve.bar = end[-1].position;
  }
  std::nth_element(ranked, ranked + wanted - 1, end);
  std::sort(ranked, ranked + wanted);
  return {};
}

/// Fills each row of `values` and `positions` with the first entries in order of that row of `x`.
template <class = void>
[[gnu::noinline]] Status order_rows(const KernelContext& context, OrderKeys keys, bool descending,
                                    const AnyTensor& x, void* values, AnyView positions) {
  if (positions.size() == 0) return {};
  const std::int64_t length = x.shape()[x.rank() - 1];
  const std::int64_t taken = positions.shape()[x.rank() - 1];
  const auto size = static_cast<std::int64_t>(size_of(x.dtype()));
  const auto* elements = static_cast<const std::byte*>(data_of(x)->data);
  const bool sifts = descending && taken <= most_sifted && 8 * taken + 128 < length;
  const std::int64_t room = sifts ? 2 * taken + 128 : length;
  const auto order = [&](std::int64_t begin, std::int64_t end) -> Status {
    const auto ranked = TFE_TRY(Scratch<Ranked>::allocate(room));
    for (std::int64_t row = begin; row < end; ++row) {
      TFE_TRY(rank_row(context, keys, {row * length, 0, length, descending}, taken, ranked.data(),
                       room));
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
