#pragma once

// Forward transforms of complex rows of any length. Eigen's is quadratic in a large prime factor,
// fails on length 1, and can't be stopped, shared among threads or told that memory ran out. So it
// gets short rows with small factors, and the others are reduced to those.

#include <algorithm>
#include <array>
#include <complex>
#include <cstdint>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/fft/unit_roots.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/cpu/transpose_loop.hpp"

// After eigen_core.hpp, which must be the one to include Eigen's core.
#include <unsupported/Eigen/FFT>

namespace tfe::detail {

/// A factor p costs Eigen p products for each point; past these, Bluestein's method costs less.
inline constexpr std::array<std::int64_t, 11> small_primes = {2,  3,  5,  7,  11, 13,
                                                              17, 19, 23, 29, 31};
inline constexpr std::int64_t longest_eigen_row = 1 << 14;

struct RowBatch {
  std::int64_t count, length;
  [[nodiscard]] std::int64_t size() const { return count * length; }
};

/// Sets each element of `rows` to `value(row, index)`, on several threads.
template <class T, class Value>
Status tabulate_rows(const Workers& workers, T* data, RowBatch rows, const Value& value) {
  return workers.parallel_for(rows.size(), light_grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin / rows.length; row * rows.length < end; ++row) {
      const std::int64_t start = row * rows.length;
      const std::int64_t stop = std::min(end - start, rows.length);
      for (std::int64_t i = std::max<std::int64_t>(begin - start, 0); i < stop; ++i) {
        data[start + i] = value(row, i);
      }
    }
  });
}

/// Transposes each of a stack of matrices.
template <class T>
Status transpose_stack(const Workers& workers, const Shape& stack, const T* from, T* to) {
  return transpose_elements<sizeof(T)>(workers, permuted_walk(stack, {0, 2, 1}),
                                       stack.num_elements(), from, to);
}

/// A divisor of `length` near its square root, or 0 if it has a prime factor that is not small.
inline std::int64_t balanced_divisor(std::int64_t length) {
  std::int64_t divisor = 1;
  std::int64_t rest = length;
  for (const std::int64_t prime : small_primes) {
    for (; rest % prime == 0; rest /= prime) {
      if (divisor * prime <= length / (divisor * prime)) divisor *= prime;
    }
  }
  return rest == 1 ? divisor : 0;
}

/// The first length from `least` on that is a power of two times 1, 3 or 5, Eigen's quick factors.
inline std::int64_t quick_length(std::int64_t least) {
  std::int64_t unit = 1;
  while (8 * unit < least) unit *= 2;
  if (5 * unit >= least) return 5 * unit;
  return 6 * unit >= least ? 6 * unit : 8 * unit;
}

/// Transforms rows in place, with the same bits on any number of threads.
template <class Real>
class RowTransform {
  using Complex = std::complex<Real>;

 public:
  explicit RowTransform(const Workers& workers) : workers_(workers) {}

  Status operator()(Complex* data, RowBatch rows) const {
    if (rows.length <= 1) return {};
    const std::int64_t divisor = balanced_divisor(rows.length);
    if (divisor == 0) return by_convolution(data, rows);
    return rows.length <= longest_eigen_row ? by_eigen(data, rows)
                                            : by_factors(data, rows, divisor);
  }

 private:
  Status by_eigen(Complex* data, RowBatch rows) const {
    // Threads can't share a plan, and making one costs about as much as a row.
    const std::int64_t grain = std::max<std::int64_t>(items_per_chunk(rows.length), 8);
    const auto transform = [&](std::int64_t begin, std::int64_t end) -> Status {
      Eigen::FFT<Real> plan;
      const auto copy = TFE_TRY(Scratch<Complex>::allocate(rows.length));
      for (std::int64_t row = begin; row < end; ++row) {
        std::copy_n(data + row * rows.length, rows.length, copy.data());
        plan.fwd(data + row * rows.length, copy.data(), rows.length);
      }
      return {};
    };
    return workers_.parallel_for(rows.count, grain, transform);
  }

  // Cooley and Tukey's step: a row is a matrix of `height` rows, which is transformed down its
  // columns, turned by roots of unity, transformed along its rows, and read by columns.
  Status by_factors(Complex* data, RowBatch rows, std::int64_t height) const {
    const std::int64_t width = rows.length / height;
    const auto spare = TFE_TRY(Scratch<Complex>::allocate(rows.size()));
    const RowBatch columns = {rows.count * width, height};
    TFE_TRY(transpose_stack(workers_, {rows.count, height, width}, data, spare.data()));
    TFE_TRY((*this)(spare.data(), columns));
    const UnitRoots roots(rows.length);
    TFE_TRY(tabulate_rows(workers_, data, columns, [&](std::int64_t column, std::int64_t k) {
      return plain_product(spare[column * height + k], roots.at<Real>(column % width * k));
    }));
    TFE_TRY(transpose_stack(workers_, {rows.count, width, height}, data, spare.data()));
    TFE_TRY((*this)(spare.data(), {rows.count * height, width}));
    return transpose_stack(workers_, {rows.count, height, width}, spare.data(), data);
  }

  // Bluestein's method: since 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution with a
  // chirp, which transforms of a longer and more convenient length compute.
  Status by_convolution(Complex* data, RowBatch rows) const {
    const std::int64_t n = rows.length;
    const std::int64_t padded = quick_length(2 * n - 1);
    const std::int64_t group = std::min(rows.count, items_per_chunk(padded, 32 * light_grain));
    const auto chirp = TFE_TRY(Scratch<Complex>::allocate(n));
    const auto response = TFE_TRY(Scratch<Complex>::allocate(padded));
    const auto work = TFE_TRY(Scratch<Complex>::allocate(group * padded));
    TFE_TRY(prepare_chirp(n, chirp.data(), padded, response.data()));
    for (std::int64_t first = 0; first < rows.count; first += group) {
      Complex* const part = data + first * n;
      const RowBatch wide = {std::min(group, rows.count - first), padded};
      TFE_TRY(tabulate_rows(workers_, work.data(), wide, [&](std::int64_t row, std::int64_t j) {
        return j < n ? plain_product(part[row * n + j], chirp[j]) : Complex();
      }));
      TFE_TRY((*this)(work.data(), wide));
      // Between conjugates, a forward transform is an inverse one.
      TFE_TRY(tabulate_rows(workers_, work.data(), wide, [&](std::int64_t row, std::int64_t k) {
        return std::conj(plain_product(work[row * padded + k], response[k]));
      }));
      TFE_TRY((*this)(work.data(), wide));
      TFE_TRY(tabulate_rows(workers_, part, {wide.count, n}, [&](std::int64_t row, std::int64_t k) {
        return plain_product(std::conj(work[row * padded + k]), chirp[k]);
      }));
    }
    return {};
  }

  // `response` is the spectrum of the chirp's conjugate, scaled for the inverse transform.
  Status prepare_chirp(std::int64_t n, Complex* chirp, std::int64_t padded,
                       Complex* response) const {
    // Reducing the angle in integers keeps it exact however large the square is.
    const UnitRoots roots(2 * n);
    TFE_TRY(tabulate_rows(workers_, chirp, {1, n}, [&](std::int64_t /*row*/, std::int64_t j) {
      return roots.at<Real>(j * j % (2 * n));
    }));
    const RowBatch one = {1, padded};
    TFE_TRY(tabulate_rows(workers_, response, one, [&](std::int64_t /*row*/, std::int64_t j) {
      const std::int64_t lag = std::min(j, padded - j);
      return lag < n ? std::conj(chirp[lag]) / static_cast<Real>(padded) : Complex();
    }));
    return (*this)(response, one);
  }

  Workers workers_;
};

}  // namespace tfe::detail
