#pragma once

// Between batches of matrices of any dtype and Eigen. Each decomposition is slow to compile, so it
// sees only two types: column-major matrices of double and of complex128. All that touches Eigen is
// a template, so a program compiles only what it calls.

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <type_traits>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/ops/matrix_shape.hpp"
#include "tfe/runtime/kernel.hpp"

namespace tfe::detail::linalg {

template <class T>
using Widest = std::conditional_t<is_complex<T>, complex128, double>;

template <class Wide>
using Dense = Eigen::Matrix<Wide, Eigen::Dynamic, Eigen::Dynamic>;
template <class Wide>
using Column = Eigen::Matrix<Wide, Eigen::Dynamic, 1>;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Converts `lines` runs of `length` elements into `length` runs of `lines`.
template <class From, class To>
void convert_transposed(const void* source, void* target, std::int64_t lines, std::int64_t length) {
  // A strip of lines is read side by side, so that each cache line written is filled at once.
  constexpr std::int64_t strip = 16;
  for (std::int64_t first = 0; first < lines; first += strip) {
    const std::int64_t end = std::min(first + strip, lines);
    for (std::int64_t i = 0; i < length; ++i) {
      for (std::int64_t line = first; line < end; ++line) {
        static_cast<To*>(target)[i * lines + line] =
            static_cast<To>(static_cast<const From*>(source)[line * length + i]);
      }
    }
  }
}

using TransposingConverter = void (*)(const void*, void*, std::int64_t, std::int64_t);

template <class Wide>
[[gnu::noinline]] Dense<Wide> adjoint_of(const Dense<Wide>& matrix) {
  return matrix.adjoint();
}

template <class Wide>
[[gnu::noinline]] Dense<Wide> identity_matrix(std::int64_t rows, std::int64_t columns) {
  return Dense<Wide>::Identity(rows, columns);
}

template <class Wide>
bool all_finite(const Dense<Wide>& matrix) {
  return std::all_of(matrix.data(), matrix.data() + matrix.size(), [](const Wide& x) {
    return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
  });
}

/// A kernel's input, which hands out widened copies of its matrices.
template <class Wide>
class InputMatrices : public MatrixShape {
 public:
  template <class T>
  InputMatrices(View<const T> x)
      : MatrixShape(x.shape()),
        data_(reinterpret_cast<const std::byte*>(x.data())),
        element_size_(sizeof(T)),
        convert_(&convert_transposed<T, Wide>) {}

  [[nodiscard, gnu::noinline]] Dense<Wide> load(std::int64_t index, bool adjoint = false) const {
    Dense<Wide> matrix(rows, columns);
    convert_(data_ + index * rows * columns * element_size_, matrix.data(), rows, columns);
    if (adjoint) return adjoint_of(matrix);
    return matrix;
  }

 private:
  const std::byte* data_;
  std::int64_t element_size_;
  TransposingConverter convert_;
};

/// A kernel's output, which holds a matrix, a vector or a number for each entry of the batch.
template <class Wide>
class OutputMatrices {
 public:
  template <class T>
  OutputMatrices(View<T> y)
      : shape_(&y.shape()),
        data_(reinterpret_cast<std::byte*>(y.data())),
        element_size_(sizeof(T)),
        convert_(&convert_transposed<Wide, T>) {}

  [[nodiscard]] const Shape& shape() const { return *shape_; }
  [[nodiscard]] bool empty() const { return shape_->num_elements() == 0; }

  void store(std::int64_t index, const Dense<Wide>& matrix) const {
    convert_(matrix.data(), data_ + index * matrix.size() * element_size_, matrix.cols(),
             matrix.rows());
  }

  void store_number(std::int64_t index, Wide number) const {
    convert_(&number, data_ + index * element_size_, 1, 1);
  }

  void store_reals(std::int64_t index, const Column<RealOf<Wide>>& values) const {
    for (std::int64_t i = 0; i < values.size(); ++i)
      store_number(index * values.size() + i, values[i]);
  }

 private:
  const Shape* shape_;
  std::byte* data_;
  std::int64_t element_size_;
  TransposingConverter convert_;
};

/// Calls `body(index)`, which returns a `Status`, for each matrix of a batch, on several threads,
/// and polls for a stop before each. The cost of one is taken to be that of factoring `rows` by
/// `columns`.
template <class Body>
Status for_each_matrix(const KernelContext& context, const Shape& batch, std::int64_t rows,
                       std::int64_t columns, const Body& body) {
  const auto capped = [](std::int64_t size) { return std::min(size, light_grain); };
  // What allocating and copying cost even the smallest matrix.
  constexpr std::int64_t overhead = 256;
  const std::int64_t cost =
      capped(rows) * capped(columns) * capped(std::min(rows, columns)) + overhead;
  const auto run_chunk = [&](std::int64_t begin, std::int64_t end) -> Status {
    for (std::int64_t index = begin; index < end; ++index) {
      TFE_TRY(context.check_stop());
      TFE_TRY(body(index));
    }
    return {};
  };
#if defined(__cpp_exceptions)
  try {
    return context.parallel_for(batch.num_elements(), items_per_chunk(cost), run_chunk);
  } catch (const std::bad_alloc&) {
    return fail(Code::ResourceExhausted, "no working memory for a {} by {} matrix", rows, columns);
  }
#else
  return context.parallel_for(batch.num_elements(), items_per_chunk(cost), run_chunk);
#endif
}

}  // namespace tfe::detail::linalg
