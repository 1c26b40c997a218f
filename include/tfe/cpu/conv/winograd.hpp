#pragma once

// A 3×3 convolution of floats by Winograd's method. With tiles of 2×2, an output is computed from
// its own window alone, so an outlier costs its neighbours no accuracy. Infinities can cancel to
// NaN, though, so these functions tell whether all results are finite, and are to be ignored
// otherwise.

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/conv/winograd_tiles.hpp"
#include "tfe/cpu/gemm/multiply.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail::winograd {

/// Tap `t`, input `i` and output `o` of a filter lie at the sum of their products with the strides.
/// One of the last two is 1.
struct FilterRef {
  const float* data;
  std::int64_t tap_stride, input_stride, output_stride;
};

/// How a filter lies once it is transformed: in panels of output channels, each of which holds its
/// planes, each of which holds a row for every input channel.
class FilterLayout {
 public:
  FilterLayout(std::int64_t inputs, std::int64_t outputs,
               InstructionSet set = best_instruction_set())
      : kernels(micro_kernels<float>(set)),
        transforms(table_for_channels<TransformsOf>(set, fewest_channels)),
        width(kernels.panel_width),
        plane(plane_stride(inputs * width)),
        inputs_(inputs),
        outputs_(outputs) {}

  /// The elements that this many output channels take.
  [[nodiscard]] std::int64_t size(std::int64_t outputs) const {
    return divide_up(outputs, width) * planes * plane;
  }

  /// Fills the `size` of a range of outputs.
  Status transform(const Workers& workers, FilterRef filter, IndexRange outputs,
                   float* target) const {
    // The filter is read in runs of some length whichever way it lies.
    const std::int64_t band = filter.output_stride == 1 ? 16 : 64;
    const std::int64_t columns = filter.output_stride == 1 ? 256 : width;
    const std::int64_t tap_size = plane_stride(band * columns);
    const auto taps = TFE_TRY(Scratch<float>::allocate(9 * tap_size));
    if (outputs.size() % width != 0) std::fill_n(taps.data(), 9 * tap_size, 0.0F);
    const OffsetTable<64> rows(band, {0, filter.input_stride});
    const auto pack = filter.output_stride == 1 ? kernels.pack_rows : kernels.pack_columns;
    for (std::int64_t j = outputs.begin; j < outputs.end; j += columns) {
      for (std::int64_t i = 0; i < inputs_; i += band) {
        if (workers.stop_requested()) return cancelled();
        const std::int64_t height = std::min(band, inputs_ - i);
        const std::int64_t count = std::min(columns, outputs.end - j);
        const float* const corner =
            filter.data + i * filter.input_stride + j * filter.output_stride;
        for (std::int64_t t = 0; t < 9; ++t) {
          pack({corner + t * filter.tap_stride, rows.offsets.data(), height, count,
                filter.output_stride, width, &taps[t * tap_size]});
        }
        for (std::int64_t k = 0; k < count; k += width) {
          ToPlanes job = {
              {}, target + size(j + k - outputs.begin) + i * width, plane, height * width};
          for (std::int64_t t = 0; t < 9; ++t) job.source[t] = &taps[t * tap_size + k * height];
          transforms.of_filter(job);
        }
      }
    }
    return {};
  }

  /// Fills the `size` of all outputs, on several threads.
  Status transform(const Workers& workers, FilterRef filter, float* target) const {
    const std::int64_t tasks = tasks_for_work(workers.threads(), 4 * inputs_ * outputs_);
    return workers.parallel_for(outputs_, round_up_to(divide_up(outputs_, tasks), width),
                                [&](std::int64_t begin, std::int64_t end) {
                                  return transform(workers, filter, {begin, end},
                                                   target + size(begin));
                                });
  }

  const MicroKernels<float>& kernels;
  const Transforms& transforms;
  const std::int64_t width, plane;

 private:
  std::int64_t inputs_, outputs_;
};

/// One convolution that `pays_off`. It gives the same bits however the work is shared.
class Convolution {
 public:
  Convolution(const Workers& workers, const ConvGeometry& conv, const FilterLayout& layout,
              const float* input, const Epilogue& epilogue, float* output)
      : workers_(workers),
        conv_(conv),
        layout_(layout),
        input_(input),
        epilogue_(epilogue),
        output_(output),
        tiles_(tile_count(conv.window)),
        tasks_(tasks_for_work(
            workers.threads(),
            product_work(planes * tiles_, conv.out_channels / 8, conv.window.channels))) {}

  /// With the whole filter transformed beforehand.
  Result<bool> run(const float* filter) {
    // Threads share out the columns too, if there are few tiles for the size of the filter.
    const std::int64_t groups =
        tiles_ >= conv_.out_channels
            ? 1
            : std::min({tasks_, workers_.threads() + std::int64_t{0}, most_groups()});
    const std::int64_t bands =
        std::min(divide_up(tasks_, groups), std::max<std::int64_t>(tiles_ / tile_rows, 1));
    TFE_TRY(workers_.parallel_for(groups * bands, 1, [&](std::int64_t task, std::int64_t /*end*/) {
      const IndexRange outputs = part_of(conv_.out_channels, column_unit(), groups, task % groups);
      return convolve(part_of(tiles_, tile_rows, bands, task / groups), outputs,
                      filter + layout_.size(outputs.begin));
    }));
    return finite_.load();
  }

  Result<bool> run(FilterRef filter) {
    const std::int64_t size = layout_.size(conv_.out_channels);
    if (size <= cached_filter_size || tiles_ >= 4 * block_tiles) {
      const auto whole = TFE_TRY(Scratch<float>::allocate(size));
      TFE_TRY(layout_.transform(workers_, filter, whole.data()));
      return run(whole.data());
    }
    // A large filter that is used only a few times is transformed in parts that stay in the cache.
    const std::int64_t groups = std::max<std::int64_t>(conv_.out_channels / 64, 1);
    TFE_TRY(
        workers_.parallel_for(groups, 1, [&](std::int64_t group, std::int64_t /*end*/) -> Status {
          const IndexRange outputs = part_of(conv_.out_channels, 64, groups, group);
          const auto part = TFE_TRY(Scratch<float>::allocate(layout_.size(outputs.size())));
          TFE_TRY(layout_.transform(workers_, filter, outputs, part.data()));
          return convolve({0, tiles_}, outputs, part.data());
        }));
    return finite_.load();
  }

 private:
  static constexpr std::int64_t tile_rows = 6;
  static constexpr std::int64_t block_tiles = 48;
  static constexpr std::int64_t block_depth = 256;
  static constexpr std::int64_t cached_filter_size = 1 << 19;

  [[nodiscard]] std::int64_t column_unit() const {
    return std::max(layout_.width, fewest_channels);
  }
  [[nodiscard]] std::int64_t most_groups() const {
    return std::max<std::int64_t>(conv_.out_channels / column_unit(), 1);
  }

  Status convolve(IndexRange tiles, IndexRange outputs, const float* filter) {
    const std::int64_t channels = conv_.window.channels;
    const std::int64_t block = even_block(tiles.size(), block_tiles, tile_rows);
    const OffsetPair length = {plane_stride(channels), plane_stride(outputs.size())};
    const OffsetPair plane = {plane_stride(block * length.a), plane_stride(block * length.other)};
    const auto spread = TFE_TRY(Scratch<float>::allocate(planes * plane.a));
    const auto sums = TFE_TRY(Scratch<float>::allocate(planes * plane.other));
    const auto zeros = TFE_TRY(Scratch<float>::allocate(channels));
    std::fill_n(zeros.data(), channels, 0.0F);
    const OffsetTable<2 * block_tiles> rows(block, length);
    const OffsetTable<block_depth> depth(std::min(channels, block_depth), {1, layout_.width});
    for (std::int64_t first = tiles.begin; first < tiles.end && finite_; first += block) {
      const IndexRange some = {first, std::min(first + block, tiles.end)};
      spread_tiles<4>(layout_.transforms, conv_.window, some,
                      {input_, channels, channels, zeros.data()}, spread.data(), length.a, plane.a);
      for (std::int64_t p = 0; p < planes; ++p) {
        for (std::int64_t j = 0; j < outputs.size(); j += layout_.width) {
          if (workers_.stop_requested()) return cancelled();
          const float* const panel = filter + layout_.size(j) + p * layout_.plane;
          for (std::int64_t i = 0; i < channels; i += block_depth) {
            kernel_for(layout_.kernels, std::min(layout_.width, outputs.size() - j))(
                {&spread[p * plane.a + i], panel + i * layout_.width, &sums[p * plane.other + j],
                 rows.offsets.data(), depth.offsets.data(), some.size(),
                 std::min(block_depth, channels - i), i != 0});
          }
        }
      }
      collect(some, outputs, sums.data(), length.other, plane.other);
    }
    return {};
  }

  void collect(IndexRange tiles, IndexRange outputs, const float* sums, std::int64_t row_length,
               std::int64_t plane) {
    bool finite = true;
    FromPlanes job = {{}, output_, {}, outputs.begin, outputs.size(), &epilogue_, &finite};
    TileCursor tile(conv_.window, tiles.begin);
    for (std::int64_t row = 0; row < tiles.size(); ++row, tile.advance()) {
#pragma GCC unroll 16
      for (std::int64_t p = 0; p < planes; ++p) job.source[p] = sums + p * plane + row * row_length;
      for (std::int64_t i = 0; i < 4; ++i)
        job.places[i] = tile.output_pixel(i) * conv_.out_channels;
      layout_.transforms.to_output(job);
      for (std::int64_t i = 0; i < 4 && epilogue_.curve != nullptr; ++i) {
        if (job.places[i] >= 0)
          epilogue_.curve(output_ + job.places[i] + outputs.begin, 1, job.count, 0);
      }
    }
    if (!finite) finite_ = false;
  }

  const Workers& workers_;
  const ConvGeometry& conv_;
  const FilterLayout& layout_;
  const float* input_;
  const Epilogue& epilogue_;
  float* output_;
  std::int64_t tiles_, tasks_;
  std::atomic<bool> finite_ = true;
};

template <class = void>
Result<bool> convolve(const Workers& workers, const ConvGeometry& conv, const float* input,
                      FilterRef filter, float* output, InstructionSet set) {
  const FilterLayout layout(conv.window.channels, conv.out_channels, set);
  const Epilogue none;
  return Convolution(workers, conv, layout, input, none, output).run(filter);
}

/// The convolution that gives the input's gradient from the output's, with the filter flipped.
inline ConvGeometry reversed(const ConvGeometry& conv) {
  const auto flip = [](WindowAxis axis) {
    std::swap(axis.input, axis.output);
    axis.pad_before = 2 - axis.pad_before;
    return axis;
  };
  const auto& [batch, rows, columns, channels] = conv.window;
  return {{batch, flip(rows), flip(columns), conv.out_channels}, channels, conv.groups};
}

}  // namespace tfe::detail::winograd
