#pragma once

#include <cstdint>
#include <limits>
#include <tfe/linalg.hpp>
#include <tfe/testing.hpp>

#include "support/catch.hpp"

namespace linalg_tests {

using namespace tfe::testing;
using tfe::complex128;
using tfe::Shape;
using tfe::testing::counting;

template <class T>
using Matrices = tfe::Result<tfe::TensorHandle<T>>;

inline constexpr double nan_entry = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinite_entry = std::numeric_limits<double>::infinity();

/// For what a decomposition in double leaves of entries near 1.
inline constexpr Tolerance factored = {.rtol = 1e-11, .atol = 1e-11};

template <class T>
Matrices<T> random_matrices(const Shape& shape, std::uint64_t seed = 1) {
  return uniform<T>(shape, {.seed = seed});
}

/// Square, and far from singular, as is each of their triangles.
template <class T>
Matrices<T> dominant_matrices(const Shape& shape) {
  const std::int64_t size = shape[shape.rank() - 1];
  return random_matrices<T>(shape) + tfe::eye<T>(size) * (size + 1);
}

template <class T>
Matrices<T> hermitian(const Matrices<T>& x) {
  return (x + tfe::adjoint(x)) * 0.5;
}

/// Identity matrices, as many as `x` holds and as large as it is wide.
template <class T>
Matrices<T> identities_for(const Matrices<T>& x) {
  Shape shape = tfe::unwrap(x).shape();
  const std::int64_t size = shape[shape.rank() - 2] = shape[shape.rank() - 1];
  return tfe::broadcast_to(tfe::eye<T>(size), shape);
}

template <class T>
void check_orthonormal_columns(const Matrices<T>& q) {
  CHECK_THAT(tfe::matmul(tfe::adjoint(q), q), AllClose(identities_for(q), factored));
}

inline auto refused(const char* text) { return FailsWith(tfe::Code::InvalidArgument, text); }

}  // namespace linalg_tests
