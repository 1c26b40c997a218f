#pragma once

// The ops on diagonals that came before the V3 ones.

#include <array>
#include <cstdint>
#include <string_view>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

inline Value on_main_diagonal(const Composer& c, const Value& diagonal) {
  return c("MatrixDiagV3", {diagonal, c.integer(0), c.integer(-1), c.integer(-1), c.number(0)});
}

inline Value main_diagonal(const Composer& c, const Value& matrices) {
  return c("MatrixDiagPartV3", {matrices, c.integer(0), c.number(0)});
}

/// A V2 op pads every short diagonal at its end.
inline Status left_aligned(Composer& c, std::string_view op) {
  return c.give_all(c.call.run(op, c.call.inputs, {{"align", "LEFT_LEFT"}}));
}

}  // namespace detail::composed

namespace ops {

struct Diag : detail::composed::Op<Diag> {
  static constexpr std::string_view name = "Diag";
  static constexpr std::string_view arguments = "diagonal:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixDiagV3 Reshape";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Shape shape = TFE_TRY(shape_of(c[0]));
    if (shape.rank() == 0) return invalid_argument("the diagonal needs an axis, but is a scalar");
    const Value matrix = on_main_diagonal(c, c.reshape(c[0], {shape.num_elements()}));
    return c.give(c.reshape(matrix, detail::joined(shape, shape)));
  }
};

struct DiagPart : detail::composed::Op<DiagPart> {
  static constexpr std::string_view name = "DiagPart";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "diagonal:T";
  static constexpr std::string_view uses = "MatrixDiagPartV3 Reshape";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Shape shape = TFE_TRY(shape_of(c[0]));
    const Shape half = detail::axes_of(shape, 0, shape.rank() / 2);
    if (half.rank() == 0 || detail::joined(half, half) != shape) {
      return invalid_argument("the input's shape must be some sizes twice over, got {}", shape);
    }
    const std::int64_t side = half.num_elements();
    return c.give(c.reshape(main_diagonal(c, c.reshape(c[0], {side, side})), half));
  }
};

struct MatrixDiag : detail::composed::Op<MatrixDiag> {
  static constexpr std::string_view name = "MatrixDiag";
  static constexpr std::array aliases = {"BatchMatrixDiag"};
  static constexpr std::string_view arguments = "diagonal:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixDiagV3";
  static Status compose(Composer& c) { return c.give(detail::composed::on_main_diagonal(c, c[0])); }
};

struct MatrixDiagPart : detail::composed::Op<MatrixDiagPart> {
  static constexpr std::string_view name = "MatrixDiagPart";
  static constexpr std::array aliases = {"BatchMatrixDiagPart"};
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "diagonal:T";
  static constexpr std::string_view uses = "MatrixDiagPartV3";
  static Status compose(Composer& c) { return c.give(detail::composed::main_diagonal(c, c[0])); }
};

struct MatrixSetDiag : detail::composed::Op<MatrixSetDiag> {
  static constexpr std::string_view name = "MatrixSetDiag";
  static constexpr std::array aliases = {"BatchMatrixSetDiag"};
  static constexpr std::string_view arguments = "input:T diagonal:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixSetDiagV3";
  static Status compose(Composer& c) {
    return c.give(c("MatrixSetDiagV3", {c[0], c[1], c.integer(0)}));
  }
};

struct MatrixDiagV2 : detail::composed::Op<MatrixDiagV2> {
  static constexpr std::string_view name = "MatrixDiagV2";
  static constexpr std::string_view arguments =
      "diagonal:T k:int32 num_rows:int32 num_cols:int32 padding_value:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixDiagV3";
  static Status compose(Composer& c) { return detail::composed::left_aligned(c, uses); }
};

struct MatrixDiagPartV2 : detail::composed::Op<MatrixDiagPartV2> {
  static constexpr std::string_view name = "MatrixDiagPartV2";
  static constexpr std::string_view arguments = "input:T k:int32 padding_value:T";
  static constexpr std::string_view results = "diagonal:T";
  static constexpr std::string_view uses = "MatrixDiagPartV3";
  static Status compose(Composer& c) { return detail::composed::left_aligned(c, uses); }
};

struct MatrixSetDiagV2 : detail::composed::Op<MatrixSetDiagV2> {
  static constexpr std::string_view name = "MatrixSetDiagV2";
  static constexpr std::string_view arguments = "input:T diagonal:T k:int32";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "MatrixSetDiagV3";
  static Status compose(Composer& c) { return detail::composed::left_aligned(c, uses); }
};

}  // namespace ops

namespace detail {
using OlderDiagonalOps =
    TypeList<ops::Diag, ops::DiagPart, ops::MatrixDiag, ops::MatrixDiagPart, ops::MatrixSetDiag,
             ops::MatrixDiagV2, ops::MatrixDiagPartV2, ops::MatrixSetDiagV2>;
}  // namespace detail
}  // namespace tfe
