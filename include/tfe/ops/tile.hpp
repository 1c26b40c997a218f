#pragma once

// Repeating and reversing a tensor along its axes.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

/// The product of two sizes, either of which may be unknown.
inline Result<std::int64_t> multiply_sizes(std::int64_t a, std::int64_t b) {
  std::int64_t product = a == 0 || b == 0 ? 0 : Shape::unknown;
  if (a > 0 && b > 0 && __builtin_mul_overflow(a, b, &product)) {
    return invalid_argument("the product of sizes {} and {} overflows 64 bits", a, b);
  }
  return product;
}

}  // namespace detail

namespace ops {

struct Tile {
  static constexpr std::string_view name = "Tile";
  static constexpr std::string_view arguments = "input:T multiples:Tmultiples";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Ints multiples{};
    void describe(auto& fields) { fields.host_input("multiples", multiples); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    Shape result = attrs.multiples;
    if (!result.is_known() || (x.has_rank() && x.rank() != result.rank())) {
      return invalid_argument("each axis of shape {} needs a multiple of 0 or more, got {}", x,
                              attrs.multiples);
    }
    for (int axis = 0; axis < result.rank(); ++axis) {
      result[axis] =
          TFE_TRY(detail::multiply_sizes(result[axis], x.has_rank() ? x[axis] : Shape::unknown));
    }
    if (result.is_known()) TFE_TRY(detail::check_requested(result));
    return result;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Ints sizes;
    Ints copies;
    for (int axis = 0; axis < op.shape().rank(); ++axis) {
      if (attrs.multiples[axis] != 1) {
        copies.push_back(std::ssize(sizes));
        sizes.push_back(attrs.multiples[axis]);
      }
      sizes.push_back(op.shape()[axis]);
    }
    return sum(tfe::reshape(op.take_dy(), sizes), {.axes = copies});
  }
};

struct ReverseV2 {
  static constexpr std::string_view name = "ReverseV2";
  static constexpr std::string_view arguments = "tensor:T axis:Tidx";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Ints axes{};
    void describe(auto& fields) { fields.host_input("axis", axes); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (!x.has_rank()) return x;
    Ints named;
    named.resize(x.sizes().size());
    for (const std::int64_t axis : attrs.axes) {
      if (named[TFE_TRY(detail::checked_axis(axis, x))]++ > 0) {
        return invalid_argument("{} must not name an axis of shape {} twice", attrs.axes, x);
      }
    }
    return x;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return flip(op.take_dy(), attrs.axes);
  }
};

}  // namespace ops

namespace detail {
struct TileOps : TypeList<ops::Tile, ops::ReverseV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<TileOps> Def>
struct OpFamily<Def> : std::type_identity<TileOps> {};
}  // namespace detail

/// Lays `multiples[i]` copies of `x` end to end along axis i. Every axis needs a multiple.
template <TensorLike X>
auto tile(X&& x, const Ints& multiples, Location caller = Location::current()) {
  return detail::invoke<ops::Tile>({multiples}, {caller}, std::forward<X>(x));
}

/// Reverses the order of the entries along each of `axes`.
template <TensorLike X>
auto flip(X&& x, const Ints& axes, Location caller = Location::current()) {
  return detail::invoke<ops::ReverseV2>({axes}, {caller}, std::forward<X>(x));
}

}  // namespace tfe
