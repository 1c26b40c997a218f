#pragma once

// Between tensors and Eigen. A tensor's last axis is the matrix's columns, and the others, taken
// together, its rows; so a vector is one row.

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "tfe/cpu/eigen_core.hpp"
#include "tfe/runtime/read.hpp"
#include "tfe/runtime/wrap.hpp"

namespace tfe {

/// The Eigen matrix whose layout is a tensor's.
template <class T>
using RowMajorMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace detail {

template <class T, class Plain>
using MapOf = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Plain, Plain>>;

template <class T>
auto matrix_over(T* data, const Shape& shape) {
  const int last = shape.rank() - 1;
  return MapOf<T, RowMajorMatrix<std::remove_const_t<T>>>(data, shape.num_elements(0, last),
                                                          last < 0 ? 1 : shape[last]);
}

template <class Derived>
Shape shape_of_eigen(const Eigen::DenseBase<Derived>& matrix) {
  return Derived::IsVectorAtCompileTime ? Shape{matrix.size()}
                                        : Shape{matrix.rows(), matrix.cols()};
}

template <class Derived>
bool is_row_major_dense(const Derived& matrix) {
  return (matrix.cols() <= 1 || matrix.colStride() == 1) &&
         (matrix.rows() <= 1 || matrix.rowStride() == matrix.cols());
}

}  // namespace detail

/// A kernel's input or output as an Eigen matrix, without a copy.
template <class T>
auto as_matrix(View<T> view) {
  return detail::matrix_over(view.data(), view.shape());
}

/// A kernel's input or output as one flat Eigen array, without a copy.
template <class T>
auto as_array(View<T> view) {
  return detail::MapOf<T, Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>>(view.data(),
                                                                                   view.size());
}

/// A read-only Eigen map that keeps its tensor's buffer alive. Expressions built from it don't.
template <Element T>
class MatrixMap : public Eigen::Map<const RowMajorMatrix<T>> {
 public:
  /// For tfe's own use. `to_eigen` makes one.
  explicit MatrixMap(Values<T> elements)
      : Eigen::Map<const RowMajorMatrix<T>>(detail::matrix_over(elements.data(), elements.shape())),
        elements_(std::move(elements)) {}

 private:
  Values<T> elements_;
};

/// A tensor as an Eigen matrix, without a copy if it is in host memory. It takes no GPU's.
template <TensorLike X>
Result<MatrixMap<detail::ElementOf<X>>> to_eigen(const X& x,
                                                 Location caller = Location::current()) {
  static_assert(!detail::same_family<detail::DeviceOf<X>, Cuda>,
                "Eigen can't map a GPU's memory: move the tensor to the CPU with tfe::copy_to.");
  return MatrixMap<detail::ElementOf<X>>(TFE_TRY(tfe::values(x, caller)));
}

/// A copy of any dense Eigen expression, in which every index keeps its value whatever the layout.
/// A type that is a vector at compile time gives one axis, any other two.
template <class Derived, DeviceLike On = detail::DefaultDevice>
Result<TensorHandle<typename Derived::Scalar, detail::FamilyOf<On>>> from_eigen(
    const Eigen::DenseBase<Derived>& matrix, const On& device = default_device(),
    Location caller = Location::current()) {
  using T = typename Derived::Scalar;
  detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
  AnyTensor copy = TFE_TRY(detail::attributed(
      detail::allocate_on_host(dtype_of<T>, detail::shape_of_eigen(matrix), nullptr), "from_eigen",
      caller));
  Eigen::Map<RowMajorMatrix<T>>(View<T>(copy).data(), matrix.rows(), matrix.cols()) =
      matrix.derived().matrix();
  return detail::assume<T, detail::FamilyOf<On>>(detail::place_fresh(std::move(copy), state));
}

/// Like `from_eigen`, but without a copy where the elements are already dense and row-major. An
/// rvalue matrix is taken over. Anything else is lent, as by `wrap`: it must outlive the tensor and
/// not change.
template <class Matrix, DeviceLike On = detail::DefaultDevice>
auto wrap_eigen(Matrix&& matrix, const On& device = default_device(),
                Location caller = Location::current()) {
  using Plain = std::remove_cvref_t<Matrix>;
  if constexpr ((Plain::Flags & Eigen::DirectAccessBit) != 0) {
    if (detail::is_row_major_dense(matrix)) {
      const Shape shape = detail::shape_of_eigen(matrix);
      if constexpr (std::is_lvalue_reference_v<Matrix> ||
                    !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>) {
        return detail::wrap_loan(std::as_const(matrix).data(), -1, shape, nullptr, device, caller);
      } else {
        auto kept = std::make_unique<detail::Keepsake<Matrix>>(std::forward<Matrix>(matrix));
        const auto* data = kept->container.data();
        return detail::wrap_loan(data, -1, shape, std::move(kept), device, caller);
      }
    }
  }
  return tfe::from_eigen(matrix, device, caller);
}

}  // namespace tfe
