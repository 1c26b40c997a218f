#pragma once

// Whole matrices of derivatives, for callables from one real tensor to another.

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/products.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/slice.hpp"

namespace tfe {

/// The options of `jacobian`.
struct JacobianOptions {
  /// Runs the callable forward once per element of its argument, in place of one backward pass per
  /// element of its result. That is faster where the result is much the larger.
  bool forward = false;
};

namespace detail {

inline constexpr std::string_view jacobian_op = "jacobian";

/// Zeros in the shape and on the device of `like`, with a one at a flat position.
template <class Tensor>
Result<Tensor> unit_tensor(const Tensor& like, std::int64_t position, Location caller) {
  const Shape shape = TFE_TRY(full_shape(like));
  const auto one = tfe::ones<typename Tensor::value_type>({1}, tfe::device_of(like), caller);
  return tfe::reshape(tfe::pad(one, {position, shape.num_elements() - position - 1}, caller), shape,
                      caller);
}

/// The matrix whose rows are `product` of each unit tensor like `basis`, which must have elements.
template <class Tensor, class Basis, class Product>
Result<Tensor> rows_of_products(const Basis& basis, const Product& product, Location caller) {
  const std::int64_t count = TFE_TRY(full_shape(basis)).num_elements();
  std::vector<Tensor> rows;
  for (std::int64_t row = 0; row < count; ++row) {
    const Basis unit = TFE_TRY(unit_tensor(basis, row, caller));
    rows.push_back(TFE_TRY(tfe::reshape(product(unit), {1, -1}, caller)));
  }
  return tfe::concat(rows, {}, caller);
}

template <class Function, class Tensor>
Result<Tensor> jacobian_at(const Function& function, const Tensor& x, JacobianOptions options,
                           Location caller) {
  using T = typename Tensor::value_type;
  using Image = ImageOf<Function, Tensor>;
  static_assert(TensorLike<Image>, "jacobian needs a callable that returns one tensor.");
  static_assert(
      dtypes::floating.contains(dtype_of<T>) &&
          dtypes::floating.contains(dtype_of<ElementOf<Image>>),
      "jacobian and hessian need real floating-point tensors: use jvp or vjp for others.");
  const auto recorded = TFE_TRY(tfe::vjp(function, x, caller));
  const Shape rows = TFE_TRY(full_shape(recorded.value));
  const Shape columns = TFE_TRY(full_shape(x));
  const Shape shape = joined(rows, columns);
  TFE_TRY(attributed(check_requested(shape), jacobian_op, caller));
  if (shape.num_elements() == 0) return tfe::zeros<T>(shape, tfe::device_of(x), caller);
  if (!options.forward) {
    const auto row = [&](const Image& unit) { return recorded.pullback(unit, caller); };
    return tfe::reshape(rows_of_products<Tensor>(recorded.value, row, caller), shape, caller);
  }
  const auto column = [&](const Tensor& unit) -> Result<Image> {
    return TFE_TRY(tfe::jvp(function, x, unit, caller)).tangent;
  };
  auto matrix = tfe::transpose(rows_of_products<Image>(x, column, caller), {1, 0}, caller);
  return tfe::reshape(tfe::cast<T>(std::move(matrix), caller), shape, caller);
}

}  // namespace detail

/// Turns `function(x, rest...)` into a callable with the same arguments that returns the derivative
/// of each element of the result with respect to each of `x`. That has the dtype of `x`, and the
/// result's axes followed by those of `x`.
template <class Function>
auto jacobian(Function function, const JacobianOptions& options = {},
              Location caller = Location::current()) {
  return [function = std::move(function), options, caller]<TensorLike X>(
             const X& x, const auto&... rest) -> Result<detail::HandleOf<X>> {
    const auto point = TFE_TRY(detail::handle_of(x, detail::jacobian_op, caller));
    const auto of_point = [&](const detail::HandleOf<X>& at) { return function(at, rest...); };
    return detail::jacobian_at(of_point, point, options, caller);
  };
}

/// The same for the second derivatives of a result with one element: the axes of `x`, twice.
template <class Function>
auto hessian(Function function, Location caller = Location::current()) {
  return tfe::jacobian(tfe::grad(std::move(function), caller), {}, caller);
}

}  // namespace tfe
