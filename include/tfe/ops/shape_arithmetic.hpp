#pragma once

// Computing with shapes and permutations that are held in vectors, as graphs do.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/ops/positions.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace detail {

struct TakesShapes {
  static constexpr DTypeSet dtypes = position_dtypes;
  using Attrs = NoAttrs;
};

}  // namespace detail

namespace ops {

struct BroadcastArgs : detail::TakesShapes {
  static constexpr std::string_view name = "BroadcastArgs";
  static constexpr std::string_view arguments = "s0:T s1:T";

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& s0, const Shape& s1) {
    const std::int64_t first = TFE_TRY(detail::with_rank(s0, 1, "s0"))[0];
    const std::int64_t second = TFE_TRY(detail::with_rank(s1, 1, "s1"))[0];
    return Shape{first < 0 || second < 0 ? Shape::unknown : std::max(first, second)};
  }
};

struct BroadcastGradientArgs : detail::TakesShapes {
  static constexpr std::string_view name = "BroadcastGradientArgs";
  static constexpr std::string_view arguments = "s0:T s1:T";
  static constexpr std::string_view results = "r0:T r1:T";

  static Result<std::array<Shape, 2>> shape(const Attrs& attrs, const Shape& s0, const Shape& s1) {
    TFE_TRY(BroadcastArgs::shape(attrs, s0, s1));
    return std::array{Shape{Shape::unknown}, Shape{Shape::unknown}};
  }
};

struct ConcatOffset : detail::TakesShapes {
  static constexpr std::string_view name = "ConcatOffset";
  static constexpr std::string_view arguments = "concat_dim:int32 shape:N*shape_type";
  struct Attrs {
    std::int64_t axis = 0;
    void describe(auto& fields) { fields.host_input("concat_dim", axis); }
  };

  static Result<std::vector<Shape>> shape(const Attrs& /*attrs*/, std::span<const Shape> shapes) {
    std::vector<Shape> offsets;
    offsets.reserve(shapes.size());
    for (const Shape& shape : shapes)
      offsets.push_back(TFE_TRY(detail::with_rank(shape, 1, "each shape")));
    return offsets;
  }
};

struct InvertPermutation : detail::TakesShapes {
  static constexpr std::string_view name = "InvertPermutation";
  static constexpr std::string_view arguments = "x:T";

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& x) {
    return detail::with_rank(x, 1, "the permutation");
  }
};

}  // namespace ops

namespace detail {
struct ShapeArithmeticOps : TypeList<ops::BroadcastArgs, ops::BroadcastGradientArgs,
                                     ops::ConcatOffset, ops::InvertPermutation> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ShapeArithmeticOps> Def>
struct OpFamily<Def> : std::type_identity<ShapeArithmeticOps> {};
}  // namespace detail

/// The shape to which two shapes broadcast, all as vectors of int32 or int64.
template <TensorLike X, TensorLike Y>
auto broadcast_args(const X& s0, const Y& s1, Location caller = Location::current()) {
  return detail::invoke<ops::BroadcastArgs>({}, {caller}, s0, s1);
}

/// For each of two such shapes, the axes of the result along which it is broadcast.
template <TensorLike X, TensorLike Y>
auto broadcast_gradient_args(const X& s0, const Y& s1, Location caller = Location::current()) {
  return detail::invoke<ops::BroadcastGradientArgs>({}, {caller}, s0, s1);
}

/// For a range of such shapes, where a tensor of each starts when they are joined along `axis`.
template <detail::TensorRange Range>
auto concat_offset(const Range& shapes, std::int64_t axis, Location caller = Location::current()) {
  return detail::invoke_on_list<ops::ConcatOffset>({axis}, {caller}, shapes);
}

/// The vector y for which `y[x[i]] == i`. `x` must hold each of its own positions once.
template <TensorLike X>
auto invert_permutation(const X& x, Location caller = Location::current()) {
  return detail::invoke<ops::InvertPermutation>({}, {caller}, x);
}

}  // namespace tfe
