#pragma once

// Reading, replacing and building the diagonals of a batch of matrices. Diagonal `k` is above the
// main one if `k` is positive. The functions take one diagonal; the ops take a band too.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/compare.hpp"
#include "tfe/ops/diagonal_band.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/reduce.hpp"

namespace tfe {
namespace detail::linalg {

/// The gradient of the value with which `Def` fills what its first input doesn't reach.
template <class Def, class Tensor>
Result<Tensor> gradient_of_padding(const typename Def::Attrs& attrs, Backward<Tensor>& op) {
  const auto padded =
      detail::invoke<Def>(attrs, {}, tfe::full<bool>(op.input_shape(0), false, op.device()), true);
  return tfe::sum(tfe::where(padded, op.dy(), 0));
}

template <class Tensor>
Result<Tensor> zero_gradient(const Backward<Tensor>& op) {
  return tfe::zeros<typename Tensor::value_type>(op.shape(), op.device());
}

}  // namespace detail::linalg

namespace ops {

struct MatrixDiagPartV3 {
  static constexpr std::string_view name = "MatrixDiagPartV3";
  static constexpr std::string_view arguments = "input:T k:int32 padding_value:T";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = detail::linalg::DiagonalBand;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& padding) {
    TFE_TRY(detail::with_rank(padding, 0, "the padding value"));
    return attrs.packed_shape(x);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op);
};

struct MatrixDiagV3 {
  static constexpr std::string_view name = "MatrixDiagV3";
  static constexpr std::string_view arguments =
      "diagonal:T k:int32 num_rows:int32 num_cols:int32 padding_value:T";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    detail::linalg::DiagonalBand band{};
    /// -1 is the least that will do, and two of them give a square.
    std::int64_t num_rows = -1;
    std::int64_t num_cols = -1;
    void describe(auto& fields) {
      band.describe(fields);
      fields.host_input("num_rows", num_rows);
      fields.host_input("num_cols", num_cols);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& diagonals, const Shape& padding) {
    TFE_TRY(detail::with_rank(padding, 0, "the padding value"));
    Shape result = TFE_TRY(attrs.band.matrix_shape(diagonals, attrs.num_rows, attrs.num_cols));
    if (result.is_known()) TFE_TRY(detail::check_requested(result));
    return result;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 1) return detail::linalg::gradient_of_padding<MatrixDiagV3>(attrs, op);
    // An empty diagonal lies just outside its matrix, where it can't be read back.
    if (op.shape().num_elements() == 0) return detail::linalg::zero_gradient(op);
    return detail::invoke<MatrixDiagPartV3>(attrs.band, {}, op.dy(), 0);
  }
};

template <class Tensor>
Result<Tensor> MatrixDiagPartV3::gradient(const Attrs& attrs, Backward<Tensor>& op) {
  if (op.wrt() == 1) return detail::linalg::gradient_of_padding<MatrixDiagPartV3>(attrs, op);
  const detail::linalg::MatrixShape matrices(op.shape());
  return detail::invoke<MatrixDiagV3>({attrs, matrices.rows, matrices.columns}, {}, op.dy(), 0);
}

struct MatrixSetDiagV3 {
  static constexpr std::string_view name = "MatrixSetDiagV3";
  static constexpr std::string_view arguments = "input:T diagonal:T k:int32";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = detail::linalg::DiagonalBand;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& diagonals) {
    const Shape expected = TFE_TRY(attrs.packed_shape(x));
    if (detail::may_equal(diagonals, expected)) return x;
    return invalid_argument("diagonals {} of shape {} have shape {}, got {}", attrs.k, x, expected,
                            diagonals);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 1) return detail::invoke<MatrixDiagPartV3>(attrs, {}, op.dy(), 0);
    return detail::invoke<MatrixSetDiagV3>(
        attrs, {}, op.dy(),
        tfe::zeros<typename Tensor::value_type>(op.input_shape(1), op.device()));
  }
};

}  // namespace ops

namespace detail {
struct DiagonalOps : TypeList<ops::MatrixDiagPartV3, ops::MatrixDiagV3, ops::MatrixSetDiagV3> {
  static PrecompiledTable precompiled();
};
template <MemberOf<DiagonalOps> Def>
struct OpFamily<Def> : std::type_identity<DiagonalOps> {};
}  // namespace detail

/// For each vector along the last axis, the square matrix that has it as diagonal `k` and zeros
/// elsewhere. Unlike NumPy's, it never extracts: that is `diagonal`.
template <TensorLike X>
auto diag(X&& x, std::int64_t k = 0, Location caller = Location::current()) {
  return detail::invoke<ops::MatrixDiagV3>({.band = {.k = {k}}}, {caller}, std::forward<X>(x),
                                           detail::ElementOf<X>(0));
}

/// Diagonal `k` of the matrices in the last two axes. One that lies outside them is an error.
template <TensorLike X>
auto diagonal(X&& x, std::int64_t k = 0, Location caller = Location::current()) {
  return detail::invoke<ops::MatrixDiagPartV3>({.k = {k}}, {caller}, std::forward<X>(x),
                                               detail::ElementOf<X>(0));
}

/// `x` with `values` as diagonal `k` of its matrices. They have the shape that `diagonal` gives.
template <TensorLike X, TensorLike Values>
auto set_diagonal(X&& x, Values&& values, std::int64_t k = 0,
                  Location caller = Location::current()) {
  return detail::invoke<ops::MatrixSetDiagV3>({.k = {k}}, {caller}, std::forward<X>(x),
                                              std::forward<Values>(values));
}

/// The sum of diagonal `k` of the matrices in the last two axes.
template <TensorLike X>
auto trace(X&& x, std::int64_t k = 0, Location caller = Location::current()) {
  return tfe::sum(tfe::diagonal(std::forward<X>(x), k, caller), {.axes = -1}, caller);
}

/// A matrix with ones on its main diagonal and zeros elsewhere.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto eye(std::int64_t rows, std::int64_t columns, const On& device = default_device(),
         Location caller = Location::current()) {
  return detail::invoke<ops::MatrixDiagV3>({.num_rows = rows, .num_cols = columns}, {caller},
                                           tfe::ones<T>({std::min(rows, columns)}, device, caller),
                                           T(0));
}

/// The identity matrix.
template <Element T, DeviceLike On = detail::DefaultDevice>
auto eye(std::int64_t size, const On& device = default_device(),
         Location caller = Location::current()) {
  return tfe::eye<T>(size, size, device, caller);
}

}  // namespace tfe
