#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/cpu/conv/taps.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/vector.hpp"
#include "tfe/ops/window.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// The input elements that one chunk of a pooling loop reads.
inline constexpr std::int64_t pool_chunk_elements = 1 << 16;

#if defined(__AVX2__)
inline constexpr std::size_t pool_vector_bytes = 32;
#else
inline constexpr std::size_t pool_vector_bytes = 16;
#endif

/// The taps of one window that lie inside the input, as offsets in elements.
struct PoolWindow {
  std::int64_t input, output;
  std::int64_t rows, row_step, columns, column_step;

  /// Calls `visit(offset)` for each tap in row-major order, and `end_row()` after each row.
  template <class Visit, class EndRow>
  [[gnu::always_inline]] void for_each_tap(const Visit& visit, const EndRow& end_row) const {
#pragma GCC unroll 2
    for (std::int64_t r = 0; r < rows; ++r) {
#pragma GCC unroll 2
      for (std::int64_t c = 0; c < columns; ++c) visit(input + r * row_step + c * column_step);
      end_row();
    }
  }

  template <class Visit>
  [[gnu::always_inline]] void for_each_tap(const Visit& visit) const {
    for_each_tap(visit, [] {});
  }
};

/// Calls `body(V{}, window)` on `count` windows, `input_step` apart, where `V` is a vector of
/// channels or a single `T`, and `window` starts at those channels. A `Side` other than 0 is the
/// windows' height and width, which unrolls their loops.
template <class T, std::int64_t Side, class Body>
[[gnu::flatten, gnu::noinline]] void slide_window(PoolWindow window, std::int64_t count,
                                                  std::int64_t input_step, std::int64_t channels,
                                                  const Body body) {
  constexpr std::int64_t lanes = vector_lanes<T, pool_vector_bytes>;
  if constexpr (Side != 0) window.rows = window.columns = Side;
  for (; count > 0; --count, window.input += input_step - channels) {
    const std::int64_t end = window.output + channels;
    for (; window.output + lanes <= end; window.input += lanes, window.output += lanes) {
      body(NativeVector<T, pool_vector_bytes>{}, window);
    }
    for (; window.output < end; ++window.input, ++window.output) body(T{}, window);
  }
}

/// Calls `body` as above for outputs `xs` of row `y` of an image.
template <class T, class Body>
void for_each_window_in_row(const WindowGeometry& pool, std::int64_t image, std::int64_t y,
                            IndexRange xs, const Body& body) {
  const auto& [batch, rows, columns, channels] = pool;
  const WindowRun down = window_run(rows, y);
  const std::int64_t input_row = (image * rows.input + down.first_input) * columns.input;
  for (std::int64_t x = xs.begin; x < xs.end;) {
    const WindowRun across = window_run(columns, x);
    const PoolWindow window{
        .input = (input_row + across.first_input) * channels,
        .output = ((image * rows.output + y) * columns.output + x) * channels,
        .rows = across.taps == 0 ? 0 : down.taps,
        .row_step = down.taps > 1 ? rows.dilation * columns.input * channels : 0,
        .columns = across.taps,
        .column_step = across.taps > 1 ? columns.dilation * channels : 0};
    const std::int64_t count = std::min(across.outputs, xs.end - x);
    const std::int64_t step = count > 1 && window.rows != 0 ? columns.stride * channels : 0;
    const bool two_by_two = window.rows == 2 && window.columns == 2;
    (two_by_two ? slide_window<T, 2, Body> : slide_window<T, 0, Body>)(window, count, step,
                                                                       channels, body);
    x += count;
  }
}

/// How many windows make a chunk.
inline std::int64_t windows_per_chunk(const WindowGeometry& pool) {
  const auto taps = [](const WindowAxis& axis) {
    return std::max<std::int64_t>(1, std::min(axis.window, axis.input));
  };
  return 1 + pool_chunk_elements / pool.channels / taps(pool.rows) / taps(pool.columns);
}

/// Calls `body` as above for every window, on several threads.
template <class T, class Body>
Status gather_windows(const Workers& workers, const WindowGeometry& pool, const Body& body) {
  const std::int64_t height = pool.rows.output;
  const std::int64_t width = pool.columns.output;
  if (pool.batch == 0 || height == 0 || width == 0 || pool.channels == 0) return {};
  const auto run = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin / width; row * width < end; ++row) {
      const IndexRange xs{std::max<std::int64_t>(begin - row * width, 0),
                          std::min(end - row * width, width)};
      for_each_window_in_row<T>(pool, row / height, row % height, xs, body);
    }
  };
  return workers.parallel_for(pool.batch * height * width, windows_per_chunk(pool), run);
}

/// The outputs whose windows may reach `inputs`.
inline IndexRange outputs_reaching(const WindowAxis& axis, IndexRange inputs) {
  const std::int64_t lowest = inputs.begin + axis.pad_before - (axis.window - 1) * axis.dilation;
  return {divide_up(std::max<std::int64_t>(lowest, 0), axis.stride),
          std::min(axis.output, divide_up(inputs.end + axis.pad_before, axis.stride))};
}

/// Zeroes `d_input`, then calls `body(V{}, window, owned)` for every window, on several threads.
/// A thread owns a band of input rows, and `body` may add only to the offsets in `owned`. A window
/// comes once to each band that it reaches, so an element gets its terms in the order of windows.
template <class T, class Body>
Status scatter_windows(const Workers& workers, const WindowGeometry& pool, T* d_input,
                       const Body& body) {
  const std::int64_t height = pool.rows.input;
  if (pool.batch == 0 || height == 0 || pool.columns.input == 0 || pool.channels == 0) return {};
  const std::int64_t row_elements = pool.columns.input * pool.channels;
  const std::int64_t span = std::min((pool.rows.window - 1) * pool.rows.dilation + 1, height);
  const std::int64_t band = span * (1 + pool_chunk_elements / row_elements / span);
  const std::int64_t piece = windows_per_chunk(pool);
  const auto run = [&](std::int64_t begin, std::int64_t end) -> Status {
    const IndexRange owned{begin * row_elements, end * row_elements};
    std::fill(d_input + owned.begin, d_input + owned.end, T{});
    const auto add = [body, owned](auto lanes, const PoolWindow& window)
                         __attribute__((flatten)) { body(lanes, window, owned); };
    for (std::int64_t image = begin / height; image * height < end; ++image) {
      const IndexRange ys =
          outputs_reaching(pool.rows, {std::max<std::int64_t>(begin - image * height, 0),
                                       std::min(end - image * height, height)});
      for (std::int64_t y = ys.begin; y < ys.end; ++y) {
        for (std::int64_t x = 0; x < pool.columns.output; x += piece) {
          if (workers.stop_requested()) return cancelled();
          const IndexRange xs{x, std::min(x + piece, pool.columns.output)};
          for_each_window_in_row<T>(pool, image, y, xs, add);
        }
      }
    }
    return {};
  };
  return workers.parallel_for(pool.batch * height, band, run);
}

}  // namespace tfe::detail
