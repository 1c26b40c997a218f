#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/arithmetic.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `matmul`.
struct MatMulOptions {
  bool transpose_a = false;  ///< Swaps the last two axes of the left operand.
  bool transpose_b = false;  ///< Swaps the last two axes of the right operand.
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.attribute("transpose_a", transpose_a);
    fields.attribute("transpose_b", transpose_b);
    fields.ignored("grad_a");
    fields.ignored("grad_b");
  }
};

namespace detail {

/// The shape of a product over the last two axes, with the leading ones broadcast.
[[gnu::noinline]] inline Result<Shape> product_shape(const Shape& a, bool flip_a, const Shape& b,
                                                     bool flip_b) {
  const int rank_a = a.rank();
  const int rank_b = b.rank();
  if (!may_equal(a[rank_a - (flip_a ? 2 : 1)], b[rank_b - (flip_b ? 1 : 2)])) {
    return invalid_argument("inner sizes differ, left is {}{} and right is {}{}", a,
                            flip_a ? " transposed" : "", b, flip_b ? " transposed" : "");
  }
  Result<Shape> result;
  if (rank_a > 2 || rank_b > 2) {
    result = broadcast_shapes(axes_of(a, 0, rank_a - 2), axes_of(b, 0, rank_b - 2));
    if (!result) return invalid_argument("the batch axes of {} and {} don't broadcast", a, b);
  }
  result->push_back(a[rank_a - (flip_a ? 1 : 2)]);
  result->push_back(b[rank_b - (flip_b ? 2 : 1)]);
  return result;
}

/// The gradient of a product whose operands `Def` may flip. `other` is the operand that is not
/// wanted, conjugated if `Def` doesn't do that itself.
template <class Def, class Tensor>
Result<Tensor> gradient_of_product(int wrt, bool flip_a, bool flip_b, const Result<Tensor>& dy,
                                   const Result<Tensor>& other) {
  if (wrt == 0) {
    return flip_a ? detail::invoke<Def>({flip_b, true}, {}, other, dy)
                  : detail::invoke<Def>({false, !flip_b}, {}, dy, other);
  }
  return flip_b ? detail::invoke<Def>({true, flip_a}, {}, dy, other)
                : detail::invoke<Def>({!flip_a, false}, {}, other, dy);
}

}  // namespace detail

namespace ops {

struct MatMul {
  static constexpr std::string_view name = "MatMul";
  static constexpr std::string_view arguments = "a:T b:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  using Attrs = MatMulOptions;

  static Result<Shape> shape(const Attrs& attrs, const Shape& a, const Shape& b) {
    if (a.rank() != 2) return shape(attrs, TFE_TRY(detail::with_rank(a, 2, "the left operand")), b);
    if (b.rank() != 2)
      return shape(attrs, a, TFE_TRY(detail::with_rank(b, 2, "the right operand")));
    return detail::product_shape(a, attrs.transpose_a, b, attrs.transpose_b);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::gradient_of_product<MatMul>(op.wrt(), attrs.transpose_a, attrs.transpose_b,
                                               op.dy(), conj(op.input(1 - op.wrt())));
  }
};

struct BatchMatMulV2 {
  static constexpr std::string_view name = "BatchMatMulV2";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  struct Attrs {
    /// These transpose and conjugate.
    bool adj_x = false;
    bool adj_y = false;
    void describe(auto& fields) {
      fields.attribute("adj_x", adj_x);
      fields.attribute("adj_y", adj_y);
      fields.ignored("grad_x");
      fields.ignored("grad_y");
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& y) {
    if (!x.has_rank() || !y.has_rank()) return Shape::unknown_rank();
    if (x.rank() < 2 || y.rank() < 2) {
      return invalid_argument("both operands need at least 2 axes, got shapes {} and {}", x, y);
    }
    return detail::product_shape(x, attrs.adj_x, y, attrs.adj_y);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Result<Tensor> dy = op.dy();
    Result<Tensor> other = op.input(1 - op.wrt());
    if (op.wrt() == 1 && op.shape().rank() == 2 && !attrs.adj_x) {
      // One matrix shared by the whole batch: one tall product, and not one per entry to add up.
      dy = as_rows(std::move(dy), op.output_shape());
      other = as_rows(std::move(other), op.input_shape(0));
    }
    return op.unbroadcast(
        detail::gradient_of_product<BatchMatMulV2>(op.wrt(), attrs.adj_x, attrs.adj_y, dy, other));
  }

 private:
  template <class Tensor>
  static Result<Tensor> as_rows(Result<Tensor> x, const Shape& sizes) {
    const int last = sizes.rank() - 1;
    return reshape(std::move(x), {sizes.num_elements(0, last), sizes[last]});
  }
};

}  // namespace ops

namespace detail {
struct MatMulOps : TypeList<ops::MatMul, ops::BatchMatMulV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<MatMulOps> Def>
struct OpFamily<Def> : std::type_identity<MatMulOps> {};
}  // namespace detail

/// The matrix product over the last two axes. Leading axes are a batch, and broadcast.
template <TensorLike A, TensorLike B>
Result<detail::HandleOf<A>> matmul(A&& a, B&& b, const MatMulOptions& options = {},
                                   Location caller = Location::current()) {
  auto left = detail::handle_of(std::forward<A>(a), ops::MatMul::name, caller);
  auto right = detail::handle_of(std::forward<B>(b), ops::MatMul::name, caller);
  if (!left || !right || (left->rank() == 2 && right->rank() == 2)) {
    return detail::invoke<ops::MatMul>(options, {caller}, left, right);
  }
  if (options.transpose_a) left = tfe::conj(std::move(left), caller);
  if (options.transpose_b) right = tfe::conj(std::move(right), caller);
  return detail::invoke<ops::BatchMatMulV2>({options.transpose_a, options.transpose_b}, {caller},
                                            left, right);
}

}  // namespace tfe
