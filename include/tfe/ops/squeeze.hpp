#pragma once

// Adding and removing axes of size 1, which copies nothing.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

/// `shape` with a new axis of `size`, which becomes axis `axis` of the result.
inline Result<Shape> with_new_axis(const Shape& shape, std::int64_t axis, std::int64_t size) {
  if (!shape.has_rank()) return shape;
  if (axis < -shape.rank() - 1 || axis > shape.rank()) {
    return invalid_argument("axis {} is out of range for a new axis in shape {}", axis, shape);
  }
  const int at = from_front(axis, shape.rank() + 1);
  return joined(joined(axes_of(shape, 0, at), {size}), axes_of(shape, at, shape.rank()));
}

struct ChangesUnitAxes : SharesInput {
  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    return tfe::reshape(op.take_dy(), op.shape());
  }
};

}  // namespace detail

namespace ops {

struct ExpandDims : detail::ChangesUnitAxes {
  static constexpr std::string_view name = "ExpandDims";
  static constexpr std::string_view arguments = "input:T dim:Tdim";
  struct Attrs {
    std::int64_t dim = 0;
    void describe(auto& fields) { fields.host_input("dim", dim); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    return detail::with_new_axis(x, attrs.dim, 1);
  }
};

struct Squeeze : detail::ChangesUnitAxes {
  static constexpr std::string_view name = "Squeeze";
  static constexpr std::string_view arguments = "input:T";
  struct Attrs {
    /// Empty stands for every axis of size 1.
    Ints squeeze_dims{};
    void describe(auto& fields) { fields.attribute("squeeze_dims", squeeze_dims); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    const bool every = attrs.squeeze_dims.empty();
    if (!x.has_rank() || (every && !x.is_known())) return Shape::unknown_rank();
    Ints removed;
    removed.resize(x.sizes().size());
    for (const std::int64_t given : attrs.squeeze_dims) {
      const int axis = TFE_TRY(detail::checked_axis(given, x));
      if (!detail::may_equal(x[axis], 1)) {
        return invalid_argument("axis {} of shape {} must have size 1", given, x);
      }
      removed[axis] = 1;
    }
    Shape result;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (every ? x[axis] != 1 : removed[axis] == 0) result.push_back(x[axis]);
    }
    return result;
  }
};

}  // namespace ops

namespace detail {
struct SqueezeOps : TypeList<ops::ExpandDims, ops::Squeeze> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SqueezeOps> Def>
struct OpFamily<Def> : std::type_identity<SqueezeOps> {};
}  // namespace detail

/// Adds an axis of size 1, which becomes axis `axis` of the result.
template <TensorLike X>
auto expand_dims(X&& x, std::int64_t axis, Location caller = Location::current()) {
  return detail::invoke<ops::ExpandDims>({axis}, {caller}, std::forward<X>(x));
}

/// Removes every axis of size 1.
template <TensorLike X>
auto squeeze(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Squeeze>({}, {caller}, std::forward<X>(x));
}

/// Removes `axes`, which must have size 1. An empty list removes none.
template <TensorLike X>
auto squeeze(X&& x, const Ints& axes, Location caller = Location::current()) {
  if (axes.empty()) return tfe::identity(std::forward<X>(x), caller);
  return detail::invoke<ops::Squeeze>({axes}, {caller}, std::forward<X>(x));
}

}  // namespace tfe
