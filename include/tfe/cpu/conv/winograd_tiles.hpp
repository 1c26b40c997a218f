#pragma once

// What the convolutions by Winograd's method share: their tiles of 2×2 outputs, and the products of
// their planes.

#include <algorithm>
#include <array>
#include <cstdint>

#include "tfe/cpu/conv/winograd_transforms.hpp"
#include "tfe/cpu/gemm/blocks.hpp"
#include "tfe/ops/window.hpp"

namespace tfe::detail::winograd {

/// A vector of the widest instruction set.
inline constexpr std::int64_t fewest_channels = 16;

inline std::int64_t tile_count(const WindowGeometry& window) {
  return window.batch * divide_up(window.rows.output, 2) * divide_up(window.columns.output, 2);
}

/// Whether the method applies to a convolution that isn't empty, and saves more than its
/// transforms and its overhanging tiles cost.
inline bool pays_off(const ConvGeometry& conv) {
  const auto& [batch, rows, columns, channels] = conv.window;
  const auto suits = [](const WindowAxis& axis) {
    return axis.window == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output >= 4 &&
           axis.input >= 4 && axis.pad_before <= 2 && axis.output <= axis.input + axis.pad_before;
  };
  return conv.groups == 1 && suits(rows) && suits(columns) && tile_count(conv.window) >= 12 &&
         std::min(channels, conv.out_channels) >= fewest_channels &&
         channels * conv.out_channels >= std::int64_t{32} * 32;
}

/// The distance between planes of `size` elements. It is an odd number of cache lines, so that the
/// planes don't compete for the same few places in the cache.
constexpr std::int64_t plane_stride(std::int64_t size) { return (divide_up(size, 16) | 1) * 16; }

/// A range of `count` things, cut into `parts` at multiples of `unit`. The last takes the
/// remainder.
constexpr IndexRange part_of(std::int64_t count, std::int64_t unit, std::int64_t parts,
                             std::int64_t index) {
  const auto start = [&](std::int64_t part) { return count / unit * part / parts * unit; };
  return {start(index), index + 1 == parts ? count : start(index + 1)};
}

/// Walks over tiles in the order of images, rows and columns.
class TileCursor {
 public:
  TileCursor(const WindowGeometry& window, std::int64_t tile) : window_(window) {
    const std::int64_t across = divide_up(window.columns.output, 2);
    const std::int64_t down = divide_up(window.rows.output, 2);
    x_ = tile % across * 2;
    y_ = tile / across % down * 2;
    image_ = tile / across / down;
  }

  void advance() {
    x_ += 2;
    if (x_ < window_.columns.output) return;
    x_ = 0;
    y_ += 2;
    if (y_ < window_.rows.output) return;
    y_ = 0;
    ++image_;
  }

  /// The number of pixel `i` of the tile's 4×4 inputs, or -1 if that is padding.
  [[nodiscard]] std::int64_t input_pixel(std::int64_t i) const {
    return pixel(y_ - window_.rows.pad_before + i / 4, window_.rows.input,
                 x_ - window_.columns.pad_before + i % 4, window_.columns.input);
  }

  /// The same for its 2×2 outputs, which may overhang.
  [[nodiscard]] std::int64_t output_pixel(std::int64_t i) const {
    return pixel(y_ + i / 2, window_.rows.output, x_ + i % 2, window_.columns.output);
  }

 private:
  [[nodiscard]] std::int64_t pixel(std::int64_t y, std::int64_t height, std::int64_t x,
                                   std::int64_t width) const {
    const bool inside = y >= 0 && y < height && x >= 0 && x < width;
    return inside ? (image_ * height + y) * width + x : -1;
  }

  WindowGeometry window_;
  std::int64_t x_, y_, image_;
};

/// Some of the channels of NHWC images, and as many zeros to stand for padding.
struct ChannelBand {
  const float* first;
  std::int64_t stride, count;
  const float* zeros;
};

/// Transforms the inputs of tiles, or with `Side` 2 their outputs' gradients. Each tile gets a row
/// of `row_length` in every plane.
template <std::int64_t Side>
void spread_tiles(const Transforms& transforms, const WindowGeometry& window, IndexRange tiles,
                  ChannelBand band, float* target, std::int64_t row_length, std::int64_t plane) {
  TileCursor tile(window, tiles.begin);
  ToPlanes job = {.source = {}, .target = nullptr, .plane = plane, .count = band.count};
  for (std::int64_t row = 0; row < tiles.size(); ++row, tile.advance()) {
#pragma GCC unroll 16
    for (std::int64_t i = 0; i < Side * Side; ++i) {
      const std::int64_t pixel = Side == 4 ? tile.input_pixel(i) : tile.output_pixel(i);
      job.source[i] = pixel < 0 ? band.zeros : band.first + pixel * band.stride;
    }
    job.target = target + row * row_length;
    (Side == 4 ? transforms.of_input : transforms.of_output_gradient)(job);
  }
}

/// The offsets of `count` rows or depth steps.
template <std::int64_t Most>
struct OffsetTable {
  OffsetTable(std::int64_t count, OffsetPair step) {
    LoopNest{.inner = {count, step}}.tabulate(0, count, offsets.data());
  }
  std::array<OffsetPair, Most> offsets;
};

}  // namespace tfe::detail::winograd
