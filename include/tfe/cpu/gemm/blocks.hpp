#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "tfe/core/result.hpp"
#include "tfe/core/scratch.hpp"
#include "tfe/cpu/gemm/micro_kernels.hpp"
#include "tfe/cpu/gemm/product.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail {

/// The rows that meet one panel of B before the next panel: a multiple of every tile's height.
inline constexpr std::int64_t strip_rows = 48;
/// The most terms that are summed in a register before they are added to C.
inline constexpr std::int64_t deepest_block = 640;

constexpr std::int64_t round_up_to(std::int64_t count, std::int64_t unit) {
  return divide_up(count, unit) * unit;
}

/// The size, a multiple of `unit`, that cuts `count` into equal blocks of about `limit` at most.
constexpr std::int64_t even_block(std::int64_t count, std::int64_t limit, std::int64_t unit) {
  return count <= limit ? count : round_up_to(divide_up(count, divide_up(count, limit)), unit);
}

/// Copies or adds `count` elements.
template <class T>
void deposit(const T* from, T* to, std::int64_t count, bool accumulate) {
  constexpr std::int64_t lanes = vector_lanes<T, 16>;
  std::int64_t j = 0;
  for (NativeVector<T, 16> values, old; j + lanes <= count; j += lanes) {
    load_vector(values, from + j);
    if (accumulate) {
      load_vector(old, to + j);
      values += old;
    }
    store_vector(to + j, values);
  }
  for (; j < count; ++j) to[j] = accumulate ? from[j] + to[j] : from[j];
}

/// Computes part of a product on one thread. A block of B stays in the second-level cache, packed
/// if that pays, while strips of A pass by it.
template <class T>
class BlockedProduct {
 public:
  BlockedProduct(const MicroKernels<T>& kernels, const MatrixProduct<T>& product, IndexRange rows)
      : kernels_(kernels), product_(product), rows_(rows) {}

  /// Sums over `depth`, in blocks that depend on that range and the whole product's shape alone.
  Status run(const Workers& workers, IndexRange columns, IndexRange depth) {
    const std::int64_t block_depth = even_block(depth.size(), depth_limit(), 16);
    width_ = std::min(kernels_.panel_width, round_up_to(columns.size(), kernels_.lanes));
    const std::int64_t block_columns =
        even_block(columns.size(), kernels_.block_elements / block_depth, width_);
    packs_all_ = packing_pays();
    if (packs_all_ || columns.size() % kernels_.lanes != 0) {
      const std::int64_t packed = packs_all_ ? round_up_to(block_columns, width_) : width_;
      panels_ = TFE_TRY(Scratch<T>::allocate(packed * block_depth));
    }
    for (std::int64_t j = columns.begin; j < columns.end; j += block_columns) {
      columns_ = {j, std::min(j + block_columns, columns.end)};
      for (std::int64_t p = depth.begin; p < depth.end; p += block_depth) {
        depth_count_ = std::min(block_depth, depth.end - p);
        product_.depth.tabulate(p, depth_count_, depth_.data());
        pack();
        for (std::int64_t i = rows_.begin; i < rows_.end; i += strip_rows) {
          if (workers.stop_requested()) return cancelled();
          multiply_strip(i, product_.accumulate || p != depth.begin);
        }
      }
    }
    return {};
  }

 private:
  [[nodiscard]] std::int64_t depth_limit() const { return deepest_block; }

  [[nodiscard]] bool packing_pays() const {
    if (product_.b_column_stride != 1) return true;
    return rows_.size() > 32 && product_.depth.inner.step.other > width_;
  }

  // A last panel that ends inside a vector is always packed, so that no load passes the end of B.
  void pack() {
    const bool ragged = columns_.size() % kernels_.lanes != 0;
    const std::int64_t last_panel = columns_.end - columns_.size() % width_;
    first_packed_ = packs_all_ ? columns_.begin : ragged ? last_panel : columns_.end;
    if (first_packed_ == columns_.end) return;
    if (ragged) {
      std::fill_n(&panels_[(last_panel - first_packed_) * depth_count_], width_ * depth_count_,
                  T{});
    }
    const std::int64_t stride = product_.b_column_stride;
    (stride == 1
         ? kernels_.pack_rows
         : &pack_columns<T>)({product_.b + first_packed_ * stride, depth_.data(), depth_count_,
                              columns_.end - first_packed_, stride, width_, panels_.data()});
    const OffsetPair* const from = depth_.data();
    OffsetPair* const to = packed_depth_.data();
    for (std::int64_t p = 0, count = depth_count_, width = width_; p < count; ++p) {
      to[p] = {from[p].a, p * width};
    }
  }

  void multiply_strip(std::int64_t first_row, bool accumulate) {
    std::array<OffsetPair, strip_rows> rows;
    const std::int64_t row_count = std::min(strip_rows, rows_.end - first_row);
    product_.rows.tabulate(first_row, row_count, rows.data());
    for (std::int64_t j = columns_.begin; j < columns_.end; j += width_) {
      const bool packed = j >= first_packed_;
      multiply_panel({.a = product_.a,
                      .b = packed ? &panels_[(j - first_packed_) * depth_count_] : product_.b + j,
                      .c = product_.c + j,
                      .rows = rows.data(),
                      .depth = packed ? packed_depth_.data() : depth_.data(),
                      .row_count = row_count,
                      .depth_count = depth_count_,
                      .accumulate = accumulate},
                     std::min(width_, columns_.end - j));
    }
  }

  void multiply_panel(const TileStack<T>& stack, std::int64_t columns) const {
    const std::int64_t vectors = divide_up(columns, kernels_.lanes);
    const auto multiply = kernels_.multiply[static_cast<std::size_t>(vectors - 1)];
    if (columns == vectors * kernels_.lanes) return multiply(stack);

    // Tiles store whole vectors, so a ragged panel goes through a buffer.
    alignas(64) std::array<T, strip_rows * widest_tile_bytes / sizeof(T)> buffer;
    std::array<OffsetPair, strip_rows> buffer_rows;
    OffsetPair* const rows = buffer_rows.data();
    for (std::int64_t r = 0; r < stack.row_count; ++r) rows[r] = {stack.rows[r].a, r * width_};
    multiply({stack.a, stack.b, buffer.data(), rows, stack.depth, stack.row_count,
              stack.depth_count, false});
    for (std::int64_t r = 0; r < stack.row_count; ++r) {
      deposit(buffer.data() + rows[r].other, stack.c + stack.rows[r].other, columns,
              stack.accumulate);
    }
  }

  const MicroKernels<T>& kernels_;
  const MatrixProduct<T>& product_;
  IndexRange rows_;
  std::int64_t width_ = 0;  // Of a panel.
  bool packs_all_ = false;
  Scratch<T> panels_;

  // The current block.
  IndexRange columns_{};
  std::int64_t first_packed_ = 0;  // Columns before it are read from B itself.
  std::int64_t depth_count_ = 0;
  std::array<OffsetPair, deepest_block> depth_, packed_depth_;
};

}  // namespace tfe::detail
