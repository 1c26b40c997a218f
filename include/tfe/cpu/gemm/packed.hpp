#pragma once

// Products with weights that stay the same from call to call, and so are packed once.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/gemm/gemm.hpp"
#include "tfe/cpu/gemm/packed_tile.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// How a matrix lies once it is packed: in panels of nearly equal width, one after another, each of
/// which holds its rows in order. The last vector ends with the last column.
class PanelLayout {
 public:
  struct Panel {
    /// `last` is where its last vector starts, from `column`. `start` is in the packed matrix.
    std::int64_t column, vectors, last, start;
  };

  /// `depth` is positive, and there are `fewest_vector_channels` columns or more.
  PanelLayout(std::int64_t depth, std::int64_t columns, InstructionSet set = best_instruction_set())
      : kernels_(&table_for_channels<PackedKernelsOf>(set, columns)),
        depth_(depth),
        columns_(columns),
        vectors_(divide_up(columns, kernels_->lanes)),
        panels_(divide_up(vectors_, kernels_->tile_vectors)),
        narrow_width_(vectors_ / panels_),
        narrow_panels_(panels_ - vectors_ % panels_) {}

  [[nodiscard]] const PackedKernels& kernels() const { return *kernels_; }
  [[nodiscard]] std::int64_t depth() const { return depth_; }
  [[nodiscard]] std::int64_t columns() const { return columns_; }
  [[nodiscard]] std::int64_t vectors() const { return vectors_; }
  [[nodiscard]] std::int64_t panels() const { return panels_; }
  [[nodiscard]] std::int64_t size() const { return depth_ * vectors_ * kernels_->lanes; }

  // The wider ones come last, so that the overlap of the last two vectors lies within one panel.
  [[nodiscard]] Panel panel(std::int64_t index) const {
    const std::int64_t lanes = kernels_->lanes;
    const std::int64_t column =
        (index * narrow_width_ + std::max<std::int64_t>(index - narrow_panels_, 0)) * lanes;
    const std::int64_t vectors = narrow_width_ + (index < narrow_panels_ ? 0 : 1);
    return {column, vectors, std::min(vectors * lanes, columns_ - column) - lanes, column * depth_};
  }

  /// Fills the `size()` elements of `packed`, and tells whether all are finite.
  Result<bool> pack(const Workers& workers, MatrixRef<float> matrix, float* packed) const {
    constexpr std::int64_t band = 16;  // Rows that are read side by side.
    std::atomic<bool> all_finite = true;
    const auto pack_rows = [&](std::int64_t begin, std::int64_t end) {
      bool finite = true;
      for (std::int64_t row = begin; row < end; row += band) {
        for (std::int64_t index = 0; index < panels_; ++index) {
          pack_band(matrix, {row, std::min(row + band, end)}, panel(index), packed, finite);
        }
      }
      if (!finite) all_finite = false;
    };
    TFE_TRY(workers.parallel_for(depth_, round_up_to(1 + (1 << 16) / columns_, band), pack_rows));
    return all_finite.load();
  }

 private:
  void pack_band(MatrixRef<float> matrix, IndexRange rows, const Panel& part, float* packed,
                 bool& finite) const {
    const std::int64_t lanes = kernels_->lanes;
    const std::int64_t width = part.vectors * lanes;
    const float* const from =
        matrix.data + rows.begin * matrix.row_stride + part.column * matrix.column_stride;
    float* const to = packed + part.start + rows.begin * width;
    if (matrix.column_stride == 1) {
      kernels_->copy({from, to, rows.size(), matrix.row_stride, part.vectors, part.last, &finite});
      return;
    }
    for (std::int64_t j = 0; j < width; ++j) {
      const std::int64_t column = j < width - lanes ? j : part.last + j - (width - lanes);
      for (std::int64_t i = 0; i < rows.size(); ++i) {
        to[i * width + j] = from[i * matrix.row_stride + column * matrix.column_stride];
        finite &= std::isfinite(to[i * width + j]);
      }
    }
  }

  const PackedKernels* kernels_;
  std::int64_t depth_, columns_, vectors_, panels_, narrow_width_, narrow_panels_;
};

/// A product into a dense C. Only the offsets in A count in `rows` and `depth`, and the innermost
/// depth steps are adjacent. Neither is empty.
struct PackedProduct {
  const float* a;
  const float* packed_b;
  float* c;
  LoopNest rows, depth;
  Epilogue epilogue{};
};

/// Runs one such product, with the same result on any number of threads. Its unit of work is a
/// block of rows by a panel, and a thread takes neighbouring units.
class PackedMultiplier {
 public:
  PackedMultiplier(const Workers& workers, const PanelLayout& layout, const PackedProduct& product)
      : workers_(workers),
        layout_(layout),
        product_(product),
        tiles_(divide_up(product.rows.size(), tile_rows)),
        height_(divide_up(product.rows.size(), tiles_)),
        tall_tiles_(product.rows.size() - tiles_ * (height_ - 1)) {}

  Status run() {
    TFE_TRY(list_runs());
    const std::int64_t tasks = tasks_for_work(
        workers_.threads(), product_work(product_.rows.size(), layout_.vectors(), layout_.depth()));
    // Weights that stay in the cache can be read again for every few rows, which then stay too.
    const bool cached = layout_.size() <= layout_.kernels().cached_elements;
    blocks_ = divide_up(tiles_, cached ? most_block_tiles / 4 : most_block_tiles);
    const std::int64_t threads = std::min<std::int64_t>(tasks, workers_.threads());
    if (cached || layout_.panels() < threads ||
        (layout_.panels() % threads != 0 && layout_.panels() < 4 * threads)) {
      blocks_ = std::min(round_up_to(blocks_, threads), tiles_);
    }
    const std::int64_t units = blocks_ * layout_.panels();
    return workers_.parallel_for(
        units, divide_up(units, tasks),
        [this](std::int64_t begin, std::int64_t end) { return run_units(begin, end); });
  }

 private:
  static constexpr std::int64_t tile_rows = packed_tile_rows;
  static constexpr std::int64_t most_block_tiles = 48;
  /// The depth that is summed in registers.
  static constexpr std::int64_t block_depth = 576;

  Status list_runs() {
    const auto& [outer, middle, inner] = product_.depth;
    const std::int64_t longest = even_block(inner.count, block_depth, 1);
    runs_ = TFE_TRY(
        Scratch<DepthRun>::allocate(outer.count * middle.count * divide_up(inner.count, longest)));
    DepthRun* run = runs_.data();
    for (std::int64_t i = 0; i < outer.count; ++i) {
      for (std::int64_t j = 0; j < middle.count; ++j) {
        for (std::int64_t k = 0; k < inner.count; k += longest) {
          *run++ = {i * outer.step.a + j * middle.step.a + k, std::min(longest, inner.count - k)};
        }
      }
    }
    runs_end_ = run;
    return {};
  }

  [[nodiscard]] std::int64_t first_row(std::int64_t tile) const {
    return tile * (height_ - 1) + std::min(tile, tall_tiles_);
  }

  [[nodiscard]] std::int64_t first_tile(std::int64_t block) const {
    return block * (tiles_ / blocks_) + std::min(block, tiles_ % blocks_);
  }

  [[nodiscard]] Status run_units(std::int64_t begin, std::int64_t end) const {
    std::array<OffsetPair, most_block_tiles * tile_rows> rows;
    const std::int64_t panels = layout_.panels();
    for (std::int64_t block = begin / panels; block * panels < end; ++block) {
      const IndexRange tiles = {first_tile(block), first_tile(block + 1)};
      const std::int64_t row = first_row(tiles.begin);
      product_.rows.tabulate(row, first_row(tiles.end) - row, rows.data());
      const std::int64_t last = std::min(end - block * panels, panels);
      for (std::int64_t j = std::max<std::int64_t>(begin - block * panels, 0); j < last; ++j) {
        TFE_TRY(run_unit(tiles, rows.data(), layout_.panel(j)));
      }
    }
    return {};
  }

  [[nodiscard]] Status run_unit(IndexRange tiles, const OffsetPair* rows,
                                const PanelLayout::Panel& panel) const {
    const PackedKernels& kernels = layout_.kernels();
    const std::int64_t width = panel.vectors * kernels.lanes;
    const std::int64_t columns = layout_.columns();
    const std::int64_t row = first_row(tiles.begin);
    const std::int64_t tall = std::clamp(tall_tiles_, tiles.begin, tiles.end) - tiles.begin;
    const auto tall_kernel =
        static_cast<std::size_t>((panel.vectors - 1) * tile_rows + height_ - 1);
    const float* b = product_.packed_b + panel.start;
    for (const DepthRun* run = runs_.data(); run != runs_end_;) {
      if (workers_.stop_requested()) return cancelled();
      const DepthRun* const first = run;
      std::int64_t depth = 0;
      while (run != runs_end_ && depth + run->length <= block_depth) depth += run++->length;
      PackedTiles stack = {.a = product_.a,
                           .rows = rows,
                           .runs = first,
                           .runs_end = run,
                           .b = b,
                           .c = product_.c,
                           .place = {panel.column, row * columns, columns, panel.last},
                           .count = tall,
                           .accumulate = first != runs_.data(),
                           .epilogue = run == runs_end_ ? &product_.epilogue : nullptr,
                           .ahead = reinterpret_cast<std::uintptr_t>(b + depth * width),
                           .ahead_step = static_cast<std::uintptr_t>(std::min<std::int64_t>(
                               divide_up(width * std::int64_t{sizeof(float)}, tiles.size()), 64))};
      kernels.multiply[tall_kernel](&stack);
      stack.count = tiles.size() - tall;
      if (stack.count > 0) kernels.multiply[tall_kernel - 1](&stack);
      b += depth * width;
    }
    if (const Curve curve = product_.epilogue.curve) {
      curve(product_.c + row * columns + panel.column, first_row(tiles.end) - row,
            panel.last + kernels.lanes, columns);
    }
    return {};
  }

  const Workers& workers_;
  const PanelLayout& layout_;
  const PackedProduct& product_;
  // The first tiles have `height_` rows and the others one fewer, so that none is short.
  std::int64_t tiles_, height_, tall_tiles_;
  std::int64_t blocks_ = 1;
  Scratch<DepthRun> runs_;
  const DepthRun* runs_end_ = nullptr;
};

}  // namespace tfe::detail
