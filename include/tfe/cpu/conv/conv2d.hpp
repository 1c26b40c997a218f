#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/conv/depthwise.hpp"
#include "tfe/cpu/conv/regions.hpp"
#include "tfe/cpu/conv/taps.hpp"
#include "tfe/cpu/conv/winograd.hpp"
#include "tfe/cpu/conv/winograd_gradient.hpp"
#include "tfe/cpu/gemm/instruction_set.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/ops/window.hpp"
#include "tfe/runtime/workers.hpp"

// The three convolutions take a valid geometry and float, double or std::uint32_t. Each overwrites
// its result, gives the same bits on any number of threads, and fails only if it is cancelled or
// out of memory. Padding is skipped, not multiplied, so it never turns an infinity into NaN.

namespace tfe::detail {

/// The element counts of a convolution's tensors, and the channels of one group.
struct ConvSizes {
  explicit ConvSizes(const ConvGeometry& conv)
      : group_inputs(conv.window.channels / conv.groups),
        group_outputs(conv.out_channels / conv.groups),
        input(count(conv.window.batch, conv.window.rows.input, conv.window.columns.input,
                    conv.window.channels)),
        filter(count(conv.window.rows.window, conv.window.columns.window, group_inputs,
                     conv.out_channels)),
        output(count(conv.window.batch, conv.window.rows.output, conv.window.columns.output,
                     conv.out_channels)) {}

  /// Whether there is nothing to multiply, so that every result is zero or empty.
  [[nodiscard]] bool empty() const { return input == 0 || filter == 0 || output == 0; }

  std::int64_t group_inputs, group_outputs, input, filter, output;

 private:
  // The other sizes of an empty tensor may be too large to multiply.
  static std::int64_t count(std::int64_t a, std::int64_t b, std::int64_t c, std::int64_t d) {
    return a == 0 || b == 0 || c == 0 || d == 0 ? 0 : a * b * c * d;
  }
};

inline SlidingFilter forward_slide(const ConvGeometry& conv, const ConvSizes& sizes) {
  const auto& [batch, rows, columns, channels] = conv.window;
  const std::int64_t tap = sizes.group_inputs * conv.out_channels;
  return {.batch = batch,
          .rows = {rows},
          .columns = {columns},
          .source = image_strides(rows.input, columns.input, channels),
          .target = image_strides(rows.output, columns.output, conv.out_channels),
          .filter_row_stride = columns.window * tap,
          .filter_column_stride = tap,
          .channels = {sizes.group_inputs, {1, conv.out_channels}}};
}

/// Calls `visit(back)`, which returns a `Status`, with slides over the output's gradient whose
/// targets cover the input's gradient once.
template <class Visit>
Status for_each_phase(const ConvGeometry& conv, SlidingFilter back, const Visit& visit) {
  std::swap(back.source, back.target);
  back.channels = {conv.out_channels / conv.groups, {1, 1}};
  const auto& [batch, rows, columns, channels] = conv.window;
  for (std::int64_t y = 0; y < std::min(rows.stride, rows.input); ++y) {
    back.rows = transposed_axis(rows, y);
    for (std::int64_t x = 0; x < std::min(columns.stride, columns.input); ++x) {
      back.columns = transposed_axis(columns, x);
      TFE_TRY(visit(back));
    }
  }
  return {};
}

template <class T>
Status fill_with_zeros(const Workers& workers, T* data, std::int64_t count) {
  return workers.parallel_for(count, 1 << 17, [data](std::int64_t begin, std::int64_t end) {
    std::fill(data + begin, data + end, T{});
  });
}

/// How far each operand of a product moves from one group of channels to the next.
struct GroupSteps {
  std::int64_t a, b, c;
};

/// Runs `first`, which is the first group's product, and those of the other groups.
template <class T>
Status multiply_groups(const Multiplier<T>& multiplier, MatrixProduct<T> first, std::int64_t groups,
                       GroupSteps steps) {
  if (groups > 1 && steps.a == 1 && steps.b == 1 && steps.c == 1) {
    // Depthwise: neighbouring groups are neighbours in every tensor, so they can share a vector.
    first.columns = groups;
    first.a_per_column = true;
    return multiplier.run(first);
  }
  return multiplier.run_each(first, groups, [steps](std::int64_t group, MatrixProduct<T>& product) {
    product.a += group * steps.a;
    product.b += group * steps.b;
    product.c += group * steps.c;
  });
}

/// The products of a convolution that is not empty, over images that lie as `slide` says.
template <class T>
struct ConvProducts {
  ConvProducts(const Workers& workers, const ConvGeometry& geometry, InstructionSet set)
      : conv(geometry), sizes(conv), slide(forward_slide(conv, sizes)), multiplier(workers, set) {}

  Status forward(const T* input, const T* filter, T* output) const {
    return for_each_region(slide, [&](const ConvRegion& region) {
      return multiply_groups(multiplier,
                             {.a = input + region.source,
                              .b = filter + region.filter,
                              .c = output + region.target,
                              .rows = region.pixels,
                              .depth = region.taps,
                              .columns = sizes.group_outputs,
                              .b_column_stride = 1,
                              .accumulate = accumulate},
                             conv.groups,
                             {sizes.group_inputs, sizes.group_outputs, sizes.group_outputs});
    });
  }

  Status backprop_input(const T* filter, const T* d_output, T* d_input) const {
    const auto multiply = [&](const ConvRegion& region) {
      return multiply_groups(multiplier,
                             {.a = d_output + region.source,
                              .b = filter + region.filter,
                              .c = d_input + region.target,
                              .rows = region.pixels,
                              .depth = region.taps,
                              .columns = sizes.group_inputs,
                              .b_column_stride = conv.out_channels,
                              .accumulate = accumulate},
                             conv.groups,
                             {sizes.group_outputs, sizes.group_outputs, sizes.group_inputs});
    };
    return for_each_phase(
        conv, slide, [&](const SlidingFilter& back) { return for_each_region(back, multiply); });
  }

  /// Always adds to `d_filter`, since regions share taps.
  Status backprop_filter(const T* input, const T* d_output, T* d_filter) const {
    return for_each_region(slide, [&](const ConvRegion& region) {
      return multiply_groups(multiplier,
                             {.a = input + region.source,
                              .b = d_output + region.target,
                              .c = d_filter + region.filter,
                              .rows = region.taps,
                              .depth = region.pixels,
                              .columns = sizes.group_outputs,
                              .b_column_stride = 1,
                              .accumulate = true},
                             conv.groups,
                             {sizes.group_inputs, sizes.group_outputs, sizes.group_outputs});
    });
  }

  ConvGeometry conv;
  ConvSizes sizes;
  SlidingFilter slide;
  Multiplier<T> multiplier;
  bool accumulate = false;  ///< Adds to the result instead of overwriting it.
};

/// Whether `depthwise_forward` can do it.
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
      return depthwise_forward(workers, forward_slide(conv, sizes), input, filter, {}, output, set);
    }
    const winograd::FilterRef taps = {filter, sizes.filter / 9, conv.out_channels, 1};
    if (winograd::pays_off(conv) &&
        TFE_TRY(winograd::convolve(workers, conv, input, taps, output, set))) {
      return {};
    }
  }
  return ConvProducts<T>(workers, conv, set).forward(input, filter, output);
}

/// The input's gradient where it has too few channels to fill a vector, as in a first layer. A row
/// of the window and its channels make wider columns, which are then added up where they overlap.
template <class T>
Status backprop_thin_input(const Workers& workers, const ConvGeometry& conv, const T* filter,
                           const T* d_output, T* d_input, InstructionSet set) {
  const WindowAxis& rows = conv.window.rows;
  const WindowAxis& columns = conv.window.columns;
  const std::int64_t channels = conv.window.channels;
  const std::int64_t width = columns.window * channels;
  const std::int64_t image_size = rows.input * columns.output * width;
  const std::int64_t images =
      std::clamp<std::int64_t>((1 << 18) / image_size, 1, conv.window.batch);
  const auto windows = TFE_TRY(Scratch<T>::allocate(images * image_size));
  for (std::int64_t first = 0; first < conv.window.batch; first += images) {
    const WindowAxis each_pixel = {columns.output, columns.output, 1, 1, 1, 0};
    const std::int64_t batch = std::min(images, conv.window.batch - first);
    TFE_TRY(ConvProducts<T>(workers, {{batch, rows, each_pixel, width}, conv.out_channels, 1}, set)
                .backprop_input(filter,
                                d_output + first * rows.output * columns.output * conv.out_channels,
                                windows.data()));
    const auto fold = [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t length = columns.input * channels;
      for (std::int64_t row = begin; row < end; ++row) {
        T* const to = d_input + (first * rows.input + row) * length;
        std::fill_n(to, length, T{});
        for (std::int64_t x = 0; x < columns.output; ++x) {
          const std::int64_t start = (x * columns.stride - columns.pad_before) * channels;
          const std::int64_t skipped = std::max<std::int64_t>(-start, 0);
          const std::int64_t count = std::min(width, length - start) - skipped;
          const T* const from = &windows[(row * columns.output + x) * width];
          if (count > 0) deposit(from + skipped, to + start + skipped, count, true);
        }
      }
    };
    TFE_TRY(
        workers.parallel_for(batch * rows.input, 1 + (1 << 15) / (columns.output * width), fold));
  }
  return {};
}

/// Whether that applies, and its wider columns take no more than a few times the operands' memory.
constexpr bool has_thin_input(const ConvGeometry& conv) {
  const WindowAxis& columns = conv.window.columns;
  return conv.groups == 1 && conv.window.channels <= 4 && columns.dilation == 1 &&
         columns.window > columns.stride && columns.window <= 2 * conv.out_channels &&
         conv.window.rows.input / 4 <= conv.window.rows.output && columns.output <= columns.input &&
         columns.pad_before < columns.window;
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
        return depthwise_forward(workers, back, d_output, filter, {}, d_input, set);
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
