#pragma once

// Keeping a band or a triangle of each matrix, with zeros elsewhere.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/compare.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/matrix_shape.hpp"

namespace tfe {
namespace ops {

struct MatrixBandPart {
  static constexpr std::string_view name = "MatrixBandPart";
  static constexpr std::string_view arguments = "input:T num_lower:Tindex num_upper:Tindex";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    /// How many diagonals to keep below and above the main one; all of them if negative.
    std::int64_t num_lower = -1;
    std::int64_t num_upper = -1;
    void describe(auto& fields) {
      fields.host_input("num_lower", num_lower);
      fields.host_input("num_upper", num_upper);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    const auto matrices = TFE_TRY(detail::linalg::as_matrices(x, "the input"));
    if ((matrices.rows >= 0 && attrs.num_lower > matrices.rows) ||
        (matrices.columns >= 0 && attrs.num_upper > matrices.columns)) {
      return invalid_argument("a band of {} lower and {} upper diagonals exceeds shape {}",
                              attrs.num_lower, attrs.num_upper, x);
    }
    return x;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return detail::invoke<MatrixBandPart>(attrs, {}, op.take_dy());
  }
};

}  // namespace ops

namespace detail {

struct BandPartOps : TypeList<ops::MatrixBandPart> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BandPartOps> Def>
struct OpFamily<Def> : std::type_identity<BandPartOps> {};

namespace linalg {

/// The band of one triangle and `extra` more diagonals, or as many as there are.
inline ops::MatrixBandPart::Attrs triangle_band(const MatrixShape& matrices, bool lower,
                                                std::int64_t extra) {
  if (lower) return {-1, std::min(extra, matrices.columns)};
  return {std::min(extra, matrices.rows), -1};
}

/// The triangle that ends at diagonal `k`. `Def` is `MatrixBandPart`.
template <class Def, class X>
Result<HandleOf<X>> triangle(const X& x, bool lower, std::int64_t k, Location caller) {
  const auto tensor = TFE_TRY(handle_of(x, Def::name, caller));
  if (k == 0) return detail::invoke<Def>({lower ? -1 : 0, lower ? 0 : -1}, {caller}, tensor);
  const MatrixShape matrices =
      TFE_TRY(attributed(as_matrices(TFE_TRY(full_shape(tensor)), "the input"), Def::name, caller));
  const std::int64_t beyond_first = k > 0 ? k - 1 : -(k + 1);
  if ((k > 0) == lower) {
    const std::int64_t extra =
        std::min(beyond_first, std::max(matrices.rows, matrices.columns) - 1);
    return detail::invoke<Def>(triangle_band(matrices, lower, extra + 1), {caller}, tensor);
  }
  // A band always holds the main diagonal, so here it marks what to drop.
  const auto dropped = detail::invoke<Def>(
      triangle_band(matrices, !lower, beyond_first), {caller},
      tfe::full<bool>({matrices.rows, matrices.columns}, true, tfe::device_of(tensor), caller));
  return tfe::where(dropped, ElementOf<X>(0), tensor, caller);
}

}  // namespace linalg
}  // namespace detail

/// Keeps the main diagonal of each matrix, `lower` diagonals below it and `upper` above it, and
/// zeroes the rest. A negative count keeps all on its side.
template <TensorLike X>
auto band_part(X&& x, std::int64_t lower, std::int64_t upper,
               Location caller = Location::current()) {
  return detail::invoke<ops::MatrixBandPart>({lower, upper}, {caller}, std::forward<X>(x));
}

/// Zeroes what lies above diagonal `k` of each matrix. Positive diagonals are above the main one.
template <TensorLike X>
auto tril(const X& x, std::int64_t k = 0, Location caller = Location::current()) {
  return detail::linalg::triangle<ops::MatrixBandPart>(x, true, k, caller);
}

/// Zeroes what lies below diagonal `k` of each matrix. Positive diagonals are above the main one.
template <TensorLike X>
auto triu(const X& x, std::int64_t k = 0, Location caller = Location::current()) {
  return detail::linalg::triangle<ops::MatrixBandPart>(x, false, k, caller);
}

}  // namespace tfe
