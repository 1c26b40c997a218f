#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/ops/split.hpp"
#include "tfe/ops/triangular.hpp"

namespace tfe {

/// The options of `qr`.
struct QrOptions {
  /// Whether Q is completed to a square, and R by rows of zeros.
  bool full_matrices = false;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) { fields.attribute("full_matrices", full_matrices); }
};

namespace ops {

struct Qr {
  static constexpr std::string_view name = "Qr";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "q:T r:T";
  static constexpr DTypeSet dtypes = detail::linalg::factored_dtypes;
  static constexpr Saves saves = Saves::InputsAndOutputs;
  using Attrs = QrOptions;

  static Result<std::array<Shape, 2>> shape(const Attrs& attrs, const Shape& a) {
    const auto matrices = TFE_TRY(detail::linalg::as_matrices(a, "the input"));
    const std::int64_t inner = attrs.full_matrices ? matrices.rows : matrices.shorter_side();
    return std::array{matrices.batch_of({matrices.rows, inner}),
                      matrices.batch_of({inner, matrices.columns})};
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using namespace detail::linalg;
    const MatrixShape matrices(op.shape());
    const std::int64_t side = matrices.shorter_side();
    if (matrices.rows < matrices.columns) return gradient_of_wide(op, side);
    if (matrices.rows == side || !attrs.full_matrices) {
      return gradient_of_tall<Tensor>(op.output(0), op.output(1), op.dy(0), op.dy(1));
    }
    if (op.has_dy(0)) {
      return fail(Code::Unimplemented,
                  "the full Q of shape {} isn't unique, so it has no gradient; leave full_matrices "
                  "off",
                  op.shape());
    }
    const auto [q, r] = TFE_TRY(detail::invoke<Qr>({}, {}, op.input(0)));
    return gradient_of_tall<Tensor>(q, r, zero_gradient(op), cut(op.dy(1), side, -2).first);
  }

 private:
  /// The first `count` entries along an axis, and the rest.
  template <class Tensor>
  [[gnu::noinline]] static std::pair<Result<Tensor>, Result<Tensor>> cut(const Result<Tensor>& x,
                                                                         std::int64_t count,
                                                                         std::int64_t axis) {
    const auto parts = tfe::split_by_sizes(x, {count, -1}, {.axis = axis});
    if (!parts) return {Failure(parts.error()), Failure(parts.error())};
    return {(*parts)[0], (*parts)[1]};
  }

  /// (dQ + Q M) R^-H, where M mirrors the upper triangle of dR R^H - Q^H dQ. R is square, and its
  /// diagonal is real.
  template <class Tensor>
  [[gnu::noinline]] static Result<Tensor> gradient_of_tall(const Result<Tensor>& q,
                                                           const Result<Tensor>& r,
                                                           const Result<Tensor>& dq,
                                                           const Result<Tensor>& dr) {
    using namespace detail::linalg;
    const Result<Tensor> m = mirrored(minus(times_adjoint(dr, r), adjoint_times(q, dq)), false);
    return tfe::adjoint(substitute(r, tfe::adjoint(plus(dq, times(q, m))), {.lower = false}));
  }

  /// The square on the left decides Q, and the rest of R is Q^H times the rest of A.
  template <class Tensor>
  static Result<Tensor> gradient_of_wide(const Backward<Tensor>& op, std::int64_t side) {
    using namespace detail::linalg;
    const Result<Tensor> q = op.output(0);
    const auto [dr_square, dr_rest] = cut(op.dy(1), side, -1);
    const Result<Tensor> dq =
        plus(op.dy(0), times_adjoint(cut<Tensor>(op.input(0), side, -1).second, dr_rest));
    const Result<Tensor> r_square = cut<Tensor>(op.output(1), side, -1).first;
    return tfe::concat({gradient_of_tall(q, r_square, dq, dr_square), times(q, dr_rest)},
                       {.axis = -1});
  }
};

}  // namespace ops

namespace detail {
struct QrOps : TypeList<ops::Qr> {
  static PrecompiledTable precompiled();
};
template <MemberOf<QrOps> Def>
struct OpFamily<Def> : std::type_identity<QrOps> {};
}  // namespace detail

/// Q, with orthonormal columns, and the upper triangular R, such that A = Q R. For an m by n matrix
/// Q has min(m, n) columns, or m with `full_matrices`. R's diagonal is real, of either sign.
///
/// The gradient divides by that diagonal, so it is finite only if the first min(m, n) columns of A
/// are independent. The full Q of a tall matrix has none.
template <TensorLike A>
auto qr(A&& a, const QrOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Qr>(options, {caller}, std::forward<A>(a));
}

}  // namespace tfe
