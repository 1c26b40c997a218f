#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/pack.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/cpu/gemm/stacks.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

constexpr std::int64_t round_up_to(std::int64_t count, std::int64_t unit) {
  return divide_up(count, unit) * unit;
}

/// The size, a multiple of `unit`, that cuts `count` into equal blocks of about `limit` at most.
constexpr std::int64_t even_block(std::int64_t count, std::int64_t limit, std::int64_t unit) {
  return count <= limit ? count : round_up_to(divide_up(count, divide_up(count, limit)), unit);
}

/// The narrowest kernel that covers `columns`, which are at most a panel's.
template <class T>
StackKernel<T> kernel_for(const MicroKernels<T>& kernels, std::int64_t columns) {
  return kernels.multiply[static_cast<std::size_t>(divide_up(columns, kernels.lanes) - 1)];
}

/// How a product is cut to fit the caches, and which operands are copied first. It follows from the
/// whole product's shape, because the depth of a block decides how sums are rounded.
struct BlockPlan {
  std::int64_t depth_limit, b_elements;
  bool packs_a, packs_b;
};

template <class T>
BlockPlan plan_blocks(const MicroKernels<T>& kernels, const MatrixProduct<T>& product) {
  constexpr std::int64_t element = sizeof(T);
  const std::int64_t rows = product.rows.size();
  const std::int64_t width = std::min(kernels.panel_width, product.columns);
  const bool several_panels = product.columns > kernels.panel_width;
  const bool b_rows_apart = product.depth.inner.step.other > kernels.panel_width;
  const bool b_columns_apart = product.b_column_stride != 1;
  const bool a_transposed = product.rows.inner.step.a == 1 && product.depth.inner.step.a > 1;
  // The depth at which a panel of B takes 16 KiB, and so stays in the first-level cache.
  const std::int64_t cached_depth = std::min((16 << 10) / (width * element), deepest_block);

  BlockPlan plan{.depth_limit = deepest_block,
                 .b_elements = kernels.block_elements,
                 .packs_a = false,
                 .packs_b = b_columns_apart || b_rows_apart};
  if (rows <= 32 && b_rows_apart && !b_columns_apart) {
    // B is used too little to repay a copy, so it streams by in as many rows as prefetchers track.
    plan.depth_limit = 32;
    plan.packs_b = false;
    return plan;
  }
  if (several_panels && rows * product.columns <= 2 * kernels.block_elements) {
    // Shallow blocks revisit C more often, which is cheap while C is in cache.
    plan.depth_limit = std::max<std::int64_t>(cached_depth, 128);
    plan.b_elements /= 4;
    // Few rows don't repay a copy either, if B's panels are aligned and spread over the cache.
    const std::int64_t row_bytes = product.depth.inner.step.other * element;
    const bool aligned =
        row_bytes % 64 == 0 && reinterpret_cast<std::uintptr_t>(product.b) % 64 == 0;
    if (rows <= 128 && aligned && row_bytes <= 4 * width * element) plan.packs_b = b_columns_apart;
  }
  if (a_transposed) {
    // Each depth step is on another cache line of A, unless a copy puts them in order.
    const std::int64_t adjacent = product.rows.inner.count;
    plan.packs_a = several_panels && (adjacent == rows || adjacent % packed_rows == 0);
    plan.depth_limit = std::max<std::int64_t>(cached_depth, plan.packs_a ? 128 : 64);
  }
  return plan;
}

/// Computes part of a product on one thread. A block of B stays in the second-level cache while
/// strips of A pass by it. The part's first row must be a multiple of `packed_rows`.
template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const MicroKernels<T>& kernels, const MatrixProduct<T>& product)
      : kernels_(kernels), product_(product), plan_(plan_blocks(kernels, product)) {}

  Status run(const Workers& workers, const ProductPart& part) {
    const auto [rows, columns, depth] = part;
    const std::int64_t block_depth = even_block(depth.size(), plan_.depth_limit, 16);
    width_ = std::min(kernels_.panel_width, round_up_to(columns.size(), kernels_.lanes));
    const std::int64_t block_columns =
        even_block(columns.size(), std::min(plan_.b_elements / block_depth, widest_block), width_);
    // A is packed in the longest runs that leave B its room in the cache.
    const std::int64_t room = 2 * kernels_.block_elements / block_depth - block_columns;
    const std::int64_t band =
        !plan_.packs_a
            ? strip_rows
            : even_block(rows.size(),
                         std::clamp(room / strip_rows * strip_rows, strip_rows, tallest_band),
                         strip_rows);
    if (plan_.packs_a) {
      strip_ = TFE_TRY(
          Scratch<T>::allocate(divide_up(band, packed_rows) * packed_group_size(block_depth)));
    }
    if (plan_.packs_b || columns.size() % kernels_.lanes != 0) {
      const std::int64_t packed = plan_.packs_b ? round_up_to(block_columns, width_) : width_;
      panels_ = TFE_TRY(Scratch<T>::allocate(packed * block_depth));
    }
    for (std::int64_t j = columns.begin; j < columns.end; j += block_columns) {
      columns_ = {j, std::min(j + block_columns, columns.end)};
      for (std::int64_t p = depth.begin; p < depth.end; p += block_depth) {
        prepare_block({p, std::min(p + block_depth, depth.end)});
        for (std::int64_t i = rows.begin; i < rows.end; i += band) {
          if (workers.stop_requested()) return cancelled();
          multiply_band({i, std::min(i + band, rows.end)}, product_.accumulate || p != depth.begin);
        }
      }
    }
    return {};
  }

 private:
  // Keeps the stretch between two polls of the stop signal short where the depth is tiny.
  static constexpr std::int64_t widest_block = 4096;

  static constexpr std::int64_t tallest_band = 6 * strip_rows;

  using DepthTable = std::array<OffsetPair, deepest_block>;

  // A last panel that ends inside a vector is always packed, so that no load passes the end of B.
  void prepare_block(IndexRange depth) {
    depth_count_ = depth.size();
    product_.depth.tabulate(depth.begin, depth_count_, given_depth_.data());
    const bool ragged = columns_.size() % kernels_.lanes != 0;
    const std::int64_t last_panel = columns_.end - columns_.size() % width_;
    first_packed_ = ragged ? last_panel : columns_.end;
    if (plan_.packs_b) first_packed_ = columns_.begin;
    if (plan_.packs_a && !plan_.packs_b) readdress(packed_a_depth_, false);
    if (first_packed_ == columns_.end) return;
    readdress(packed_b_depth_, true);
    const std::int64_t stride = product_.b_column_stride;
    (stride == 1 ? kernels_.pack_rows : kernels_.pack_columns)(
        {product_.b + first_packed_ * stride, given_depth_.data(), depth_count_,
         columns_.end - first_packed_, stride, width_, panels_.data()});
  }

  // Writes the block's depth steps as they lie after packing.
  void readdress(DepthTable& table, bool packed_b) const {
    const OffsetPair* const from = given_depth_.data();
    OffsetPair* const to = table.data();
    const bool packed_a = plan_.packs_a;
    for (std::int64_t p = 0, count = depth_count_, width = width_; p < count; ++p) {
      to[p] = {packed_a ? p * packed_rows : from[p].a, packed_b ? p * width : from[p].other};
    }
  }

  void multiply_band(IndexRange band, bool accumulate) {
    std::array<OffsetPair, tallest_band> row_table;
    OffsetPair* const rows = row_table.data();
    product_.rows.tabulate(band.begin, band.size(), rows);
    if (plan_.packs_a) {
      kernels_.pack_strip(
          {product_.a, rows, given_depth_.data(), band.size(), depth_count_, strip_.data()});
      for (std::int64_t r = 0; r < band.size(); ++r) {
        rows[r].a = r / packed_rows * packed_group_size(depth_count_) + r % packed_rows;
      }
    }
    for (std::int64_t r = 0; r < band.size(); r += strip_rows) {
      multiply_strip(rows + r, std::min(strip_rows, band.size() - r), accumulate);
    }
  }

  void multiply_strip(const OffsetPair* rows, std::int64_t count, bool accumulate) {
    const DepthTable& unpacked_b_depth = plan_.packs_a ? packed_a_depth_ : given_depth_;
    for (std::int64_t j = columns_.begin; j < columns_.end; j += width_) {
      const bool packed = j >= first_packed_;
      multiply_panel({.a = plan_.packs_a ? strip_.data() : product_.a,
                      .b = packed ? &panels_[(j - first_packed_) * depth_count_] : product_.b + j,
                      .c = product_.c + j,
                      .rows = rows,
                      .depth = packed ? packed_b_depth_.data() : unpacked_b_depth.data(),
                      .row_count = count,
                      .depth_count = depth_count_,
                      .accumulate = accumulate},
                     std::min(width_, columns_.end - j));
    }
  }

  void multiply_panel(const TileStack<T>& stack, std::int64_t columns) const {
    const StackKernel<T> kernel = kernel_for(kernels_, columns);
    if (columns == round_up_to(columns, kernels_.lanes)) {
      kernel(stack);
      return;
    }
    // Tiles store whole vectors, so a ragged panel goes through a buffer.
    BufferedStack<T> buffered(stack, width_);
    const T* const sums = buffered.multiply(kernel, stack.b);
    for (std::int64_t r = 0; r < stack.row_count; ++r) {
      deposit(sums + r * width_, stack.c + stack.rows[r].other, columns, stack.accumulate);
    }
  }

  const MicroKernels<T>& kernels_;
  const MatrixProduct<T>& product_;
  BlockPlan plan_;
  std::int64_t width_ = 0;  // Of a panel.
  Scratch<T> strip_, panels_;

  // The current block.
  IndexRange columns_{};
  std::int64_t first_packed_ = 0;  // Columns before it are read from B itself.
  std::int64_t depth_count_ = 0;
  DepthTable given_depth_, packed_a_depth_, packed_b_depth_;
};

}  // namespace tfe::detail
