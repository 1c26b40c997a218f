#pragma once

// A convolution of one group as a single product with a packed filter. Its input is padded first,
// so that a window's row is one run of adjacent elements.

#include <algorithm>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/conv/regions.hpp"
#include "tfe/cpu/gemm/packed.hpp"
#include "tfe/ops/window.hpp"

namespace tfe::detail {

/// How far the windows reach along an axis, from the start of its padding.
constexpr std::int64_t padded_extent(const WindowAxis& axis) {
  return (axis.output - 1) * axis.stride + (axis.window - 1) * axis.dilation + 1;
}

constexpr bool meets_padding(const WindowAxis& axis) {
  return axis.pad_before > 0 || padded_extent(axis) > axis.input;
}

constexpr bool meets_padding(const WindowGeometry& window) {
  return meets_padding(window.rows) || meets_padding(window.columns);
}

/// Whether there is so little padding that multiplying it costs less than stepping around it.
constexpr bool is_lightly_padded(const WindowGeometry& window) {
  const auto light = [](const WindowAxis& axis) { return padded_extent(axis) <= 2 * axis.input; };
  return light(window.rows) && light(window.columns);
}

inline Result<Scratch<float>> padded_images(const Workers& workers, const WindowGeometry& window,
                                            const float* input) {
  const std::int64_t height = padded_extent(window.rows);
  const std::int64_t length = padded_extent(window.columns) * window.channels;
  const std::int64_t input_length = window.columns.input * window.channels;
  const std::int64_t before = std::min(window.columns.pad_before * window.channels, length);
  const std::int64_t copied = std::min(input_length, length - before);
  const std::int64_t rows = window.batch * height;
  auto padded = TFE_TRY(Scratch<float>::allocate(rows * length));
  const auto copy_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      const std::int64_t y = row % height - window.rows.pad_before;
      float* const start = padded.data() + row * length;
      float* to = start;
      if (y >= 0 && y < window.rows.input) {
        to = std::copy_n(input + (row / height * window.rows.input + y) * input_length, copied,
                         std::fill_n(to, before, 0.0F));
      }
      std::fill(to, start + length, 0.0F);
    }
  };
  const std::int64_t tasks = tasks_for_work(workers.threads(), rows * length);
  TFE_TRY(workers.parallel_for(rows, std::min(divide_up(rows, tasks), 1 + (1 << 19) / length),
                               copy_rows));
  return padded;
}

/// The geometry is lightly padded, and nothing is empty. Padding is multiplied like any zero.
inline Status packed_conv2d(const Workers& workers, const WindowGeometry& window,
                            const float* input, const PanelLayout& layout,
                            const float* packed_filter, const Epilogue& epilogue, float* output) {
  const auto& [batch, rows, columns, channels] = window;
  ImageStrides source = image_strides(rows.input, columns.input, channels);
  Scratch<float> padded;
  if (meets_padding(window)) {
    padded = TFE_TRY(padded_images(workers, window, input));
    input = padded.data();
    source = image_strides(padded_extent(rows), padded_extent(columns), channels);
  }
  const auto loop = [](std::int64_t count, std::int64_t step, std::int64_t unit) {
    return scaled_loop(count, {step, 0}, {unit, 0});
  };
  const std::int64_t adjacent_taps = columns.dilation == 1 ? columns.window : 1;
  const PackedProduct product = {
      .a = input,
      .packed_b = packed_filter,
      .c = output,
      .rows = {loop(batch, 1, source.image), loop(rows.output, rows.stride, source.row),
               loop(columns.output, columns.stride, channels)},
      .depth = {loop(rows.window, rows.dilation, source.row),
                loop(columns.window / adjacent_taps, columns.dilation, channels),
                loop(adjacent_taps * channels, 1, 1)},
      .epilogue = epilogue};
  return PackedMultiplier(workers, layout, product).run();
}

}  // namespace tfe::detail
