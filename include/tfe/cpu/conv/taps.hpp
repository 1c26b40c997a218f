#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "tfe/ops/window.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// Neighbouring outputs along one axis whose windows have the same taps inside the input.
struct WindowRun {
  std::int64_t first_output, outputs;
  std::int64_t first_tap, taps;
  std::int64_t first_input;  ///< What the first tap of the first output reads; 0 if there is none.
};

/// The longest run that starts at `output`.
inline WindowRun window_run(const WindowAxis& axis, std::int64_t output) {
  const std::int64_t start = output * axis.stride - axis.pad_before;
  const auto taps_before = [&](std::int64_t position) {
    return position <= start ? 0
                             : std::min(axis.window, divide_up(position - start, axis.dilation));
  };
  const std::int64_t first = taps_before(0);
  const std::int64_t end = taps_before(axis.input);

  // The run ends when the last tap before either edge of the input has crossed that edge.
  std::int64_t outputs = axis.output - output;
  const auto stop_at = [&](std::int64_t edge, std::int64_t taps) {
    if (taps == 0) return;
    const std::int64_t distance = edge - (start + (taps - 1) * axis.dilation);
    outputs = std::min(outputs, divide_up(distance, axis.stride));
  };
  stop_at(0, first);
  stop_at(axis.input, end);
  if (first == end) return {output, outputs, 0, 0, 0};
  return {output, outputs, first, end - first, start + first * axis.dilation};
}

/// A sliding window whose outputs and taps are evenly spaced ones of a larger window's.
struct SampledAxis {
  WindowAxis axis;
  std::int64_t first_output = 0, output_step = 1;
  std::int64_t first_tap = 0, tap_step = 1;
};

/// The gradient of the inputs `phase`, `phase + stride` and so on, as a window that slides over the
/// output's gradient with stride 1. It has the taps that reach those inputs, in reverse.
inline SampledAxis transposed_axis(const WindowAxis& axis, std::int64_t phase) {
  const auto reach = [&](std::int64_t tap) {
    return phase + axis.pad_before - tap * axis.dilation;
  };
  std::int64_t last = axis.window - 1;
  while (last >= 0 && reach(last) % axis.stride != 0) --last;
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t tap_step = axis.stride / common;
  return {.axis = {.input = axis.output,
                   .output = divide_up(axis.input - phase, axis.stride),
                   .window = last < 0 ? 0 : last / tap_step + 1,
                   .stride = 1,
                   .dilation = axis.dilation / common,
                   .pad_before = last < 0 ? 0 : -reach(last) / axis.stride},
          .first_output = phase,
          .output_step = axis.stride,
          .first_tap = last,
          .tap_step = -tap_step};
}

}  // namespace tfe::detail
