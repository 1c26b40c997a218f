#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/cpu/conv/pool_windows.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/vector.hpp"
#include "tfe/ops/window.hpp"
#include "tfe/runtime/workers.hpp"

// The pools take a valid geometry and ignore padding. Each overwrites its result, gives the same
// bits on any number of threads, and fails only if it is cancelled.

namespace tfe::detail {

template <class V, class T>
V channels_at(const T* data) {
  V values;
  load_vector(values, data);
  return values;
}

/// Which lanes are NaN.
template <class V>
auto nan_lanes(V values) {
  return values != values;  // NOLINT(misc-redundant-expression)
}

/// The largest value of a window that has taps, or NaN if it holds one.
template <class V, class T>
[[gnu::always_inline]] inline V window_maximum(const T* input, const PoolWindow& window) {
  V best = channels_at<V>(input + window.input);
  decltype(nan_lanes(best)) any_nan{};
  window.for_each_tap([&](std::int64_t offset) {
    const V values = channels_at<V>(input + offset);
    best = best > values ? best : values;
    any_nan |= nan_lanes(values);
  });
  if constexpr (std::numeric_limits<T>::has_quiet_NaN) {
    return any_nan ? V{} + std::numeric_limits<T>::quiet_NaN() : best;
  } else {
    return best;
  }
}

/// Calls `visit(offset, chosen)` for each tap, where `chosen` marks the lanes for which this tap is
/// the window's first maximum or first NaN.
template <class V, class T, class Visit>
[[gnu::always_inline]] inline void visit_first_maximum(const T* input, const PoolWindow& window,
                                                       const Visit& visit) {
  if (window.rows == 0) return;
  const V best = window_maximum<V>(input, window);
  using Mask = decltype(nan_lanes(best));
  Mask found{};
  window.for_each_tap([&](std::int64_t offset) {
    const V values = channels_at<V>(input + offset);
    const auto so_far = static_cast<Mask>(found | (values == best) | nan_lanes(values));
    visit(offset, static_cast<Mask>(so_far ^ found));
    found = so_far;
  });
}

/// Adds `values` at `offset` if this thread owns it.
template <class V, class T>
void add_if_owned(T* data, std::int64_t offset, IndexRange owned, V values) {
  if (offset < owned.begin || offset >= owned.end) return;
  store_vector(data + offset, static_cast<V>(channels_at<V>(data + offset) + values));
}

/// The maximum of each window, for any arithmetic `T`. NaN propagates. A window that is all padding
/// gives the lowest finite value.
template <class T>
Status max_pool(const Workers& workers, const WindowGeometry& pool, const T* input, T* output) {
  return gather_windows<T>(workers, pool, [=]<class V>(V zero, const PoolWindow& window) {
    store_vector(output + window.output,
                 window.rows == 0 ? static_cast<V>(zero + std::numeric_limits<T>::lowest())
                                  : window_maximum<V>(input, window));
  });
}

/// Sends each output's gradient to the first maximum, or first NaN, of its window.
template <class T>
Status max_pool_backprop(const Workers& workers, const WindowGeometry& pool, const T* input,
                         const T* d_output, T* d_input) {
  const auto send = [=]<class V>(V zero, const PoolWindow& window, IndexRange owned) {
    const V gradient = channels_at<V>(d_output + window.output);
    visit_first_maximum<V>(input, window, [&](std::int64_t offset, auto chosen) {
      add_if_owned(d_input, offset, owned, chosen ? gradient : zero);
    });
  };
  return scatter_windows(workers, pool, d_input, send);
}

/// Picks `dd_input` at the first maximum, or first NaN, of each window.
template <class T>
Status max_pool_backprop_backprop(const Workers& workers, const WindowGeometry& pool,
                                  const T* input, const T* dd_input, T* dd_output) {
  return gather_windows<T>(workers, pool, [=]<class V>(V picked, const PoolWindow& window) {
    visit_first_maximum<V>(input, window, [&](std::int64_t offset, auto chosen) {
      picked = chosen ? channels_at<V>(dd_input + offset) : picked;
    });
    store_vector(dd_output + window.output, picked);
  });
}

/// The mean of each window's taps inside the input. A window that is all padding gives zero.
template <class T>
Status avg_pool(const Workers& workers, const WindowGeometry& pool, const T* input, T* output) {
  return gather_windows<T>(workers, pool, [=]<class V>(V total, const PoolWindow& window) {
    V row{};  // Summing by rows keeps the error of a large window small.
    window.for_each_tap([&](std::int64_t offset) { row += channels_at<V>(input + offset); },
                        [&] { total += std::exchange(row, V{}); });
    if (window.rows != 0) total /= static_cast<T>(window.rows * window.columns);
    store_vector(output + window.output, total);
  });
}

/// Shares each output's gradient among the taps of its window inside the input.
template <class T>
Status avg_pool_backprop(const Workers& workers, const WindowGeometry& pool, const T* d_output,
                         T* d_input) {
  const auto share = [=]<class V>(V /*zero*/, const PoolWindow& window, IndexRange owned) {
    if (window.rows == 0) return;
    const V part =
        channels_at<V>(d_output + window.output) / static_cast<T>(window.rows * window.columns);
    window.for_each_tap([&](std::int64_t offset) { add_if_owned(d_input, offset, owned, part); });
  };
  return scatter_windows(workers, pool, d_input, share);
}

}  // namespace tfe::detail
