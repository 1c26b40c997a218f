#pragma once

// Ops that decide what lies past the ends of an axis: a constant, a mirror image, or the other end.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/fill.hpp"
#include "tfe/ops/split.hpp"
#include "tfe/ops/tile.hpp"

namespace tfe {

/// How `mirror_pad` extends 1 2 3 by two entries.
enum class MirrorMode : std::uint8_t {
  Reflect,    ///< 1 2 3 2 1: the last entry is the mirror.
  Symmetric,  ///< 1 2 3 3 2: the last entry is repeated.
};

/// The options of `mirror_pad`.
struct MirrorPadOptions {
  MirrorMode mode = MirrorMode::Reflect;  ///< Whether the edge itself is repeated.
};

namespace detail {

/// Base of the composite ops that make one tensor from another.
struct Rearranges {
  static constexpr bool composite = true;
  using Inputs = Args<arg::Same>;
  using Outputs = Args<arg::Same>;
};

struct MirrorAttrs {
  /// Before and after the first axis, then the second, and so on.
  Ints paddings{};
  MirrorMode mode = MirrorMode::Reflect;
  void describe(auto& fields) {
    fields.host_input("paddings", paddings);
    fields.choice("mode", mode, {"REFLECT", "SYMMETRIC"}, true);
  }

  /// How many entries at each end have no image.
  [[nodiscard]] std::int64_t edge() const { return mode == MirrorMode::Reflect ? 1 : 0; }

  /// Where the entries start whose image goes before (side 0) or after (side 1) an axis.
  [[nodiscard]] std::int64_t source(const Shape& inner, int axis, int side) const {
    return side == 0 ? edge() : inner[axis] - edge() - paddings[2 * axis + 1];
  }

  [[nodiscard]] Status check(const Shape& inner) const {
    TFE_TRY(ops::Pad::shape({paddings}, inner));
    for (int side = 0; side < 2 * inner.rank(); ++side) {
      if (paddings[side] > 0 && paddings[side] > inner[side / 2] - edge()) {
        return invalid_argument("axis {} of shape {} is too short to mirror {} entries", side / 2,
                                inner, paddings[side]);
      }
    }
    return {};
  }

  /// The shape that padding turns into `padded`.
  [[nodiscard]] Result<Shape> unpadded(const Shape& padded) const {
    TFE_TRY(ops::Pad::shape({paddings}, padded));
    Shape inner = padded;
    for (int side = 0; side < 2 * inner.rank(); ++side) inner[side / 2] -= paddings[side];
    if (!inner.is_known()) return invalid_argument("paddings {} exceed shape {}", paddings, padded);
    TFE_TRY(check(inner));
    return inner;
  }
};

/// For each axis of `x`, its total shift, in [0, size).
inline Result<Shape> net_shifts(const Ints& shifts, const Ints& axes, const Shape& x) {
  if (shifts.size() != axes.size()) {
    return invalid_argument("shifts {} and axes {} must be equally long", shifts, axes);
  }
  Shape net;
  while (net.rank() < x.rank()) net.push_back(0);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = TFE_TRY(checked_axis(axes[i], x));
    if (x.num_elements() == 0) continue;
    net[axis] = (net[axis] + shifts[i] % x[axis] + x[axis]) % x[axis];
  }
  return net;
}

}  // namespace detail

namespace ops {

struct PadV2 {
  static constexpr std::string_view name = "PadV2";
  static constexpr std::string_view arguments = "input:T paddings:Tpaddings constant_values:T";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = Pad::Attrs;

  static Result<Shape> shape(const Attrs& attrs, const Shape& x, const Shape& value) {
    TFE_TRY(detail::with_rank(value, 0, "the value"));
    return Pad::shape(attrs, x);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    if (op.wrt() == 0) return Pad::gradient(attrs, op);
    const auto inside =
        tfe::pad(tfe::full<bool>(op.input_shape(0), true, op.device()), attrs.paddings);
    return sum(where(inside, 0, op.take_dy()));
  }
};

struct MirrorPad : detail::Rearranges {
  static constexpr std::string_view name = "MirrorPad";
  static constexpr std::string_view arguments = "input:T paddings:Tpaddings";
  using Attrs = detail::MirrorAttrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    const Shape inner = TFE_TRY(detail::full_shape(x));
    TFE_TRY(attrs.check(inner));
    Result<Tensor> y = x;
    for (int axis = 0; axis < inner.rank(); ++axis) {
      if (attrs.paddings[2 * axis] + attrs.paddings[2 * axis + 1] == 0) continue;
      const auto image = [&](int side) {
        return tfe::flip(detail::slice_along(y, axis, attrs.source(inner, axis, side),
                                             attrs.paddings[2 * axis + side]),
                         {axis});
      };
      y = tfe::concat(std::array{image(0), y, image(1)}, {axis});
    }
    return y;
  }
};

struct MirrorPadGrad : detail::Rearranges {
  static constexpr std::string_view name = "MirrorPadGrad";
  static constexpr std::string_view arguments = "input:T paddings:Tpaddings";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  using Attrs = detail::MirrorAttrs;

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& dy) {
    const Shape inner = TFE_TRY(attrs.unpadded(TFE_TRY(detail::full_shape(dy))));
    Result<Tensor> dx = dy;
    for (int axis = 0; axis < inner.rank(); ++axis) {
      const Ints sizes = {attrs.paddings[2 * axis], inner[axis], attrs.paddings[2 * axis + 1]};
      const auto parts = TFE_TRY(tfe::split_by_sizes(dx, sizes, {axis}));
      dx = parts[1];
      for (int side = 0; side < 2; ++side) {
        if (sizes[2 * side] == 0) continue;
        Ints around;
        around.resize(attrs.paddings.size());
        around[2 * axis] = attrs.source(inner, axis, side);
        around[2 * axis + 1] = inner[axis] - around[2 * axis] - sizes[2 * side];
        dx = add(dx, tfe::pad(tfe::flip(side == 0 ? parts[0] : parts[2], {axis}), around));
      }
    }
    return dx;
  }
};

struct Roll : detail::Rearranges {
  static constexpr std::string_view name = "Roll";
  static constexpr std::string_view arguments = "input:T shift:Tshift axis:Taxis";
  struct Attrs {
    Ints shifts{};
    Ints axes{};
    void describe(auto& fields) {
      fields.host_input("shift", shifts);
      fields.host_input("axis", axes);
    }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const Tensor& x) {
    const Shape shifts =
        TFE_TRY(detail::net_shifts(attrs.shifts, attrs.axes, TFE_TRY(detail::full_shape(x))));
    Result<Tensor> y = x;
    for (int axis = 0; axis < shifts.rank(); ++axis) {
      if (shifts[axis] == 0) continue;
      auto parts = TFE_TRY(tfe::split_by_sizes(y, {-1, shifts[axis]}, {axis}));
      std::swap(parts[0], parts[1]);
      y = tfe::concat(parts, {axis});
    }
    return y;
  }
};

}  // namespace ops

namespace detail {
struct BorderOps : TypeList<ops::PadV2, ops::MirrorPad, ops::MirrorPadGrad, ops::Roll> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BorderOps> Def>
struct OpFamily<Def> : std::type_identity<BorderOps> {};
}  // namespace detail

/// `pad` with a number or scalar tensor in place of zero.
template <TensorLike X, TensorOrScalar Value>
auto pad(X&& x, const Ints& paddings, Value&& value, Location caller = Location::current()) {
  return detail::invoke<ops::PadV2>({paddings}, {caller}, std::forward<X>(x),
                                    std::forward<Value>(value));
}

/// `pad` with a mirror image of `x`, which can be no longer than the entries that it mirrors.
template <TensorLike X>
auto mirror_pad(X&& x, const Ints& paddings, const MirrorPadOptions& options = {},
                Location caller = Location::current()) {
  return detail::invoke<ops::MirrorPad>({paddings, options.mode}, {caller}, std::forward<X>(x));
}

/// Moves the entries `shifts[i]` places along `axes[i]`; those that leave come in at the other end.
template <TensorLike X>
auto roll(X&& x, const Ints& shifts, const Ints& axes, Location caller = Location::current()) {
  return detail::invoke<ops::Roll>({shifts, axes}, {caller}, std::forward<X>(x));
}

}  // namespace tfe
