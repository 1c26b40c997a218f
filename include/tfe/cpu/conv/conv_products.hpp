#pragma once

// A convolution and its gradients as plain matrix products, which suit any geometry.

#include <algorithm>
#include <cstdint>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/cpu/conv/regions.hpp"
#include "tfe/cpu/conv/taps.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/ops/window.hpp"
#include "tfe/runtime/workers.hpp"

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

}  // namespace tfe::detail
