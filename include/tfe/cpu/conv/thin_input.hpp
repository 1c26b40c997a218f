#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/conv/conv_products.hpp"

namespace tfe::detail {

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

}  // namespace tfe::detail
