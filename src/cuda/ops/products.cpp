// Cuts a broadcast batch of products into runs with even steps. cuBLAS also takes arrays of
// pointers, but can't see that those are unaligned, and faults on them.

#include "tfe/cuda/products.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../blas.hpp"
#include "../kernel_table.hpp"

namespace tfe::detail::gpu {
namespace {

/// Neighbouring batch axes along which each operand steps evenly, in matrices.
struct BatchLoop {
  std::int64_t count;
  std::int64_t a_step;
  std::int64_t b_step;
  std::int64_t c_step;
};

using BatchLoops = SmallVector<BatchLoop, 4>;

/// Innermost first. There is always at least one.
BatchLoops batch_loops(const Shape& a, const Shape& b, const Shape& c) {
  const auto size_at = [](const Shape& shape, int from_end) {
    return from_end <= shape.rank() ? shape[shape.rank() - from_end] : 1;
  };
  BatchLoops loops;
  BatchLoop dense = {1, 1, 1, 1};
  for (int from_end = 3; from_end <= c.rank(); ++from_end) {
    const std::int64_t a_size = size_at(a, from_end);
    const std::int64_t b_size = size_at(b, from_end);
    const BatchLoop loop = {size_at(c, from_end), a_size == 1 ? 0 : dense.a_step,
                            b_size == 1 ? 0 : dense.b_step, dense.c_step};
    dense = {1, dense.a_step * a_size, dense.b_step * b_size, dense.c_step * loop.count};
    if (loop.count == 1) continue;
    if (!loops.empty() && loops.back().a_step * loops.back().count == loop.a_step &&
        loops.back().b_step * loops.back().count == loop.b_step) {
      loops.back().count *= loop.count;
    } else {
      loops.push_back(loop);
    }
  }
  if (loops.empty()) loops.push_back(dense);
  return loops;
}

}  // namespace

Status multiply_matrices(Launch& launch, const AnyTensor& a, MatrixFlip flip_a, const AnyTensor& b,
                         MatrixFlip flip_b, const AnyTensor& c) {
  if (c.size() == 0) return {};
  const Shape& shape = c.shape();
  const std::int64_t m = shape[shape.rank() - 2];
  const std::int64_t n = shape[shape.rank() - 1];
  const std::int64_t k = a.shape()[a.rank() - (flip_a == MatrixFlip::None ? 1 : 2)];
  if (k == 0 || (b.size() == k * n && flip_a == MatrixFlip::None)) {
    // A batch against one matrix is a single tall product.
    return run_products(launch, {c.dtype(),
                                 1,
                                 c.size() / n,
                                 n,
                                 k,
                                 {address_of(a), flip_a, 0},
                                 {address_of(b), flip_b, 0},
                                 address_of(c),
                                 0});
  }
  BatchLoops loops = batch_loops(a.shape(), b.shape(), shape);
  BatchLoop& longest = *std::ranges::max_element(loops, {}, &BatchLoop::count);
  const BatchLoop inner = longest;
  longest.count = 1;
  for (std::int64_t run = 0; run < c.size() / (m * n) / inner.count; ++run) {
    TFE_TRY(launch.check_stop());
    const auto first = [&](std::int64_t BatchLoop::* step) {
      std::int64_t matrix = 0;
      std::int64_t rest = run;
      for (const BatchLoop& loop : loops) {
        matrix += rest % loop.count * (loop.*step);
        rest /= loop.count;
      }
      return matrix;
    };
    const MatrixRun left = {address_of(a, first(&BatchLoop::a_step) * m * k), flip_a,
                            inner.a_step * m * k};
    const MatrixRun right = {address_of(b, first(&BatchLoop::b_step) * k * n), flip_b,
                             inner.b_step * k * n};
    TFE_TRY(run_products(launch,
                         {c.dtype(), inner.count, m, n, k, left, right,
                          address_of(c, first(&BatchLoop::c_step) * m * n), inner.c_step * m * n}));
  }
  return {};
}

void add_products(KernelTable& table) { table.add(MatMulOps{}); }

}  // namespace tfe::detail::gpu
