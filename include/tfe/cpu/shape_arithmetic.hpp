#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tfe/cpu/strided.hpp"
#include "tfe/ops/held_shapes.hpp"
#include "tfe/ops/shape_arithmetic.hpp"

namespace tfe {
namespace detail {

template <class T>
Result<Shape> shape_held_in(View<const T> sizes) {
  TFE_TRY(check_held_rank(sizes.size()));
  Shape shape = sizes.span();
  TFE_TRY(check_requested(shape));
  return shape;
}

/// Each of `values` must fit in a `T`.
template <class T>
Status store_ints(const Ints& values, Output<T> output) {
  const View<T> stored = TFE_TRY(output.allocate({values.size()}));
  for (std::size_t i = 0; i < values.size(); ++i) stored[i] = TFE_TRY(checked_scalar<T>(values[i]));
  return {};
}

}  // namespace detail

template <class T>
struct Kernel<ops::BroadcastArgs, Cpu, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, View<const T> s0,
                    View<const T> s1, Output<T> both) {
    const Shape first = TFE_TRY(detail::shape_held_in(s0));
    const Shape second = TFE_TRY(detail::shape_held_in(s1));
    return detail::store_ints(TFE_TRY(detail::broadcast_shapes(first, second)).sizes(), both);
  }
};

template <class T>
struct Kernel<ops::BroadcastGradientArgs, Cpu, T> {
  static Status run(KernelContext& /*context*/, const NoAttrs& /*attrs*/, View<const T> s0,
                    View<const T> s1, Output<T> r0, Output<T> r1) {
    const Shape first = TFE_TRY(detail::shape_held_in(s0));
    const Shape second = TFE_TRY(detail::shape_held_in(s1));
    const auto axes = TFE_TRY(detail::broadcast_axes(first, second));
    TFE_TRY(detail::store_ints(axes[0], r0));
    return detail::store_ints(axes[1], r1);
  }
};

template <class T>
struct Kernel<ops::ConcatOffset, Cpu, T> {
  static Status run(KernelContext& /*context*/, const ops::ConcatOffset::Attrs& attrs,
                    std::span<const View<const T>> held, std::span<const Output<T>> offsets) {
    std::vector<Shape> shapes;
    shapes.reserve(held.size());
    for (const View<const T>& sizes : held) shapes.push_back(TFE_TRY(detail::shape_held_in(sizes)));
    const std::vector<Ints> corners = TFE_TRY(detail::concat_corners(shapes, attrs.axis));
    for (std::size_t part = 0; part < corners.size(); ++part) {
      TFE_TRY(detail::store_ints(corners[part], offsets[part]));
    }
    return {};
  }
};

template <class T>
struct Kernel<ops::InvertPermutation, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> x, View<T> y) {
    TFE_TRY(detail::check_position_type("T", dtype_of<T>, x.size() - 1));
    TFE_TRY(detail::fill_elements(context, y.data(), y.size(), T(-1)));
    for (std::int64_t i = 0; i < x.size(); ++i) {
      if (i % detail::light_grain == 0) TFE_TRY(context.check_stop());
      const T target = x[i];
      if (target < 0 || target >= x.size() || y[target] >= 0) {
        return detail::not_a_permutation(x.size(), target, i);
      }
      y[target] = static_cast<T>(i);
    }
    return {};
  }
};

}  // namespace tfe
