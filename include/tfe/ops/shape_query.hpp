#pragma once

// Ops that report a tensor's shape as a tensor, as graphs need. Eager code has `tfe::shape`.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/ops/positions.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace detail {

/// Base of the ops whose attribute `out_type` chooses the dtype of their sizes or positions.
struct ReportsInOutType {
  static constexpr bool differentiable = false;
  using Outputs = Args<arg::Chosen>;
  struct Attrs {
    DType out_type = DType::Int32;
    void describe(auto& fields) { fields.attribute("out_type", out_type); }
  };
  static DType output_dtype(const Attrs& attrs) { return attrs.out_type; }
};

}  // namespace detail

namespace ops {

/// TensorFlow's `Shape`. That name would hide `tfe::Shape` from every other op.
struct ShapeOf : detail::ReportsInOutType {
  static constexpr std::string_view name = "Shape";
  static constexpr std::string_view arguments = "input:T";

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    std::int64_t largest = 0;
    for (const std::int64_t size : x) largest = std::max(largest, size);
    TFE_TRY(detail::check_position_type("out_type", attrs.out_type, largest));
    return Shape{x.rank()};
  }
};

struct ShapeN {
  static constexpr std::string_view name = "ShapeN";
  static constexpr std::string_view arguments = "input:N*T";
  static constexpr bool differentiable = false;
  static constexpr bool composite = true;
  using Attrs = ShapeOf::Attrs;
  using Inputs = Args<arg::List>;
  using Outputs = Args<arg::AnyList>;

  template <class Tensor>
  static Result<std::vector<AnyTensor>> compose(const Attrs& attrs,
                                                const std::vector<Tensor>& inputs) {
    std::vector<AnyTensor> shapes;
    shapes.reserve(inputs.size());
    for (const Tensor& x : inputs) shapes.push_back(TFE_TRY(detail::invoke<ShapeOf>(attrs, {}, x)));
    return shapes;
  }
};

struct Size : detail::ReportsInOutType {
  static constexpr std::string_view name = "Size";
  static constexpr std::string_view arguments = "input:T";

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    TFE_TRY(detail::check_position_type("out_type", attrs.out_type, x.num_elements()));
    return Shape();
  }
};

struct Rank {
  static constexpr std::string_view name = "Rank";
  static constexpr std::string_view arguments = "input:T";
  static constexpr bool differentiable = false;
  using Attrs = NoAttrs;
  using Outputs = Args<std::int32_t>;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& /*x*/) { return Shape(); }
};

}  // namespace ops

namespace detail {
struct ShapeQueryOps : TypeList<ops::ShapeOf, ops::ShapeN, ops::Size, ops::Rank> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ShapeQueryOps> Def>
struct OpFamily<Def> : std::type_identity<ShapeQueryOps> {};
}  // namespace detail

/// The sizes of `x`'s axes, as a vector. `Index` is int64 or int32.
template <Element Index = std::int64_t, TensorLike X>
auto shape_tensor(const X& x, Location caller = Location::current()) {
  return detail::chosen<Index, X>(detail::invoke<ops::ShapeOf>({dtype_of<Index>}, {caller}, x));
}

/// The number of `x`'s elements, as a scalar. `Index` is int64 or int32.
template <Element Index = std::int64_t, TensorLike X>
auto size_tensor(const X& x, Location caller = Location::current()) {
  return detail::chosen<Index, X>(detail::invoke<ops::Size>({dtype_of<Index>}, {caller}, x));
}

/// The number of `x`'s axes, as an int32 scalar.
template <TensorLike X>
auto rank_tensor(const X& x, Location caller = Location::current()) {
  return detail::invoke<ops::Rank>({}, {caller}, x);
}

}  // namespace tfe
