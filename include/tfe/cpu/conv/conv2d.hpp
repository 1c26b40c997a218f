#pragma once

#include <cstdint>
#include <type_traits>

#include "tfe/core/result.hpp"
#include "tfe/cpu/conv/conv_products.hpp"
#include "tfe/cpu/conv/depthwise.hpp"
#include "tfe/cpu/conv/thin_input.hpp"
#include "tfe/cpu/conv/winograd.hpp"
#include "tfe/cpu/conv/winograd_gradient.hpp"
#include "tfe/cpu/gemm/instruction_set.hpp"
#include "tfe/ops/window.hpp"
#include "tfe/runtime/workers.hpp"

// The three convolutions take a valid geometry and float, double or std::uint32_t. Each overwrites
// its result, gives the same bits on any number of threads, and fails only if it is cancelled or
// out of memory. Padding is skipped, not multiplied, so it never turns an infinity into NaN.

namespace tfe::detail {

/// Whether `slide_depthwise` can do it.
constexpr bool is_plain_depthwise(const ConvGeometry& conv) {
  return conv.groups == conv.window.channels && conv.groups == conv.out_channels &&
         conv.groups >= fewest_vector_channels;
}

/// Convolves NHWC images with `filter`.
template <class T>
Status conv2d(const Workers& workers, const ConvGeometry& conv, const T* input, const T* filter,
              T* output, InstructionSet set = best_instruction_set()) {
  const ConvSizes sizes(conv);
  if (sizes.empty()) return fill_with_zeros(workers, output, sizes.output);
  if constexpr (std::is_same_v<T, float>) {
    if (is_plain_depthwise(conv)) {
      return slide_depthwise(workers, forward_slide(conv, sizes), input, filter, {}, output, set);
    }
    const winograd::FilterRef taps = {filter, sizes.filter / 9, conv.out_channels, 1};
    if (winograd::pays_off(conv) &&
        TFE_TRY(winograd::convolve(workers, conv, input, taps, output, set))) {
      return {};
    }
  }
  return ConvProducts<T>(workers, conv, set).forward(input, filter, output);
}

/// The gradient of `conv2d` with respect to its input.
template <class T>
Status conv2d_backprop_input(const Workers& workers, const ConvGeometry& conv, const T* filter,
                             const T* d_output, T* d_input,
                             InstructionSet set = best_instruction_set()) {
  const ConvSizes sizes(conv);
  if (sizes.empty()) return fill_with_zeros(workers, d_input, sizes.input);
  if constexpr (std::is_same_v<T, float>) {
    if (is_plain_depthwise(conv)) {
      return for_each_phase(conv, forward_slide(conv, sizes), [&](const SlidingFilter& back) {
        return slide_depthwise(workers, back, d_output, filter, {}, d_input, set);
      });
    }
    if (winograd::pays_off(conv)) {
      const std::int64_t tap = sizes.filter / 9;
      const winograd::FilterRef flipped = {filter + 8 * tap, -tap, 1, conv.out_channels};
      if (TFE_TRY(winograd::convolve(workers, winograd::reversed(conv), d_output, flipped, d_input,
                                     set))) {
        return {};
      }
    }
  }
  if (has_thin_input(conv))
    return backprop_thin_input(workers, conv, filter, d_output, d_input, set);
  return ConvProducts<T>(workers, conv, set).backprop_input(filter, d_output, d_input);
}

/// The gradient of `conv2d` with respect to its filter.
template <class T>
Status conv2d_backprop_filter(const Workers& workers, const ConvGeometry& conv, const T* input,
                              const T* d_output, T* d_filter,
                              InstructionSet set = best_instruction_set()) {
  const ConvSizes sizes(conv);
  if constexpr (std::is_same_v<T, float>) {
    if (!sizes.empty() && winograd::pays_off(conv) &&
        TFE_TRY(winograd::FilterGradient(workers, conv, input, d_output, set).run(d_filter))) {
      return {};
    }
  }
  TFE_TRY(fill_with_zeros(workers, d_filter, sizes.filter));
  if (sizes.empty()) return {};
  if constexpr (std::is_same_v<T, float>) {
    if (is_plain_depthwise(conv)) {
      return depthwise_add_filter_gradient(workers, forward_slide(conv, sizes), input, d_output,
                                           d_filter, set);
    }
  }
  return ConvProducts<T>(workers, conv, set).backprop_filter(input, d_output, d_filter);
}

}  // namespace tfe::detail
