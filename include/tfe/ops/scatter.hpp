#pragma once

// Reading and writing at coordinates. The last axis of the indices holds coordinates along the
// tensor's first few axes, and each picks everything along the others.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/fill.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

/// Every policy that is offered makes an index out of range an error.
struct BadIndicesPolicy {
  enum class Name : std::uint8_t { Unset, Default, Error };
  Name name = Name::Unset;
  void describe(auto& fields) {
    fields.choice("bad_indices_policy", name, {"", "DEFAULT", "ERROR"});
  }
};

/// The shape of what `indices` pick from `x`.
inline Result<Shape> picked_shape(const Shape& x, const Shape& indices) {
  if (indices.rank() == 0) return invalid_argument("the indices need an axis of coordinates");
  const std::int64_t depth = indices.has_rank() ? indices[indices.rank() - 1] : Shape::unknown;
  if (!x.has_rank() || depth < 0) return Shape::unknown_rank();
  if (depth > x.rank()) {
    return invalid_argument("indices of shape {} have more coordinates than shape {} has axes",
                            indices, x);
  }
  return joined(axes_of(indices, 0, indices.rank() - 1),
                axes_of(x, static_cast<int>(depth), x.rank()));
}

inline Result<Shape> scattered_shape(const Shape& x, const Shape& indices, const Shape& updates) {
  const Shape picked = TFE_TRY(picked_shape(x, indices));
  if (may_equal(updates, picked)) return x;
  return invalid_argument("indices of shape {} into shape {} need updates of shape {}, got {}",
                          indices, x, picked, updates);
}

inline Failure bad_coordinate(std::int64_t index, std::int64_t list, int axis, const Shape& x) {
  return invalid_argument("index {} in list {} is out of range for axis {} of shape {}", index,
                          list, axis, x);
}

struct ScattersIntoTensor {
  static constexpr std::string_view arguments = "tensor:T indices:Tindices updates:T";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = BadIndicesPolicy;
  using Inputs = Args<arg::Same, arg::Index, arg::Same>;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& x, const Shape& indices,
                             const Shape& updates) {
    return scattered_shape(x, indices, updates);
  }
};

}  // namespace detail

namespace ops {

struct ScatterNd {
  static constexpr std::string_view name = "ScatterNd";
  static constexpr std::string_view arguments = "indices:Tindices updates:T shape:Tindices";
  static constexpr Saves saves = Saves::Shapes;
  using Inputs = Args<arg::Index, arg::Same>;
  struct Attrs {
    Shape shape{};
    detail::BadIndicesPolicy policy{};
    void describe(auto& fields) {
      fields.host_input("shape", shape);
      policy.describe(fields);
    }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& indices, const Shape& updates) {
    TFE_TRY(detail::check_requested(attrs.shape));
    return detail::scattered_shape(attrs.shape, indices, updates);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return gather_nd(op.take_dy(), op.any_input(0));
  }
};

struct GatherNd {
  static constexpr std::string_view name = "GatherNd";
  static constexpr std::string_view arguments = "params:Tparams indices:Tindices";
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = detail::BadIndicesPolicy;
  using Inputs = Args<arg::Same, arg::Index>;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& x, const Shape& indices) {
    return detail::picked_shape(x, indices);
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return detail::invoke<ScatterNd>({op.shape()}, {}, op.any_input(1), op.take_dy());
  }
};

struct TensorScatterAdd : detail::ScattersIntoTensor {
  static constexpr std::string_view name = "TensorScatterAdd";

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    if (op.wrt() == 0) return op.take_dy();
    return gather_nd(op.take_dy(), op.any_input(1));
  }
};

struct TensorScatterUpdate : detail::ScattersIntoTensor {
  static constexpr std::string_view name = "TensorScatterUpdate";

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    const AnyTensor& indices = op.any_input(1);
    if (op.wrt() == 0) {
      return scatter_update(
          op.take_dy(), indices,
          tfe::zeros<typename Tensor::value_type>(op.input_shape(2), op.device()));
    }
    const auto lasting = lasts(op.input_shape(0), indices, op.input_shape(1), op.device());
    return where(lasting, gather_nd(op.take_dy(), indices), 0);
  }

 private:
  /// Whether each update is the last at its place, in a shape that broadcasts over the updates.
  template <class Device>
  static Result<TensorHandle<bool, Device>> lasts(const Shape& x, const AnyTensor& indices,
                                                  const Shape& listed,
                                                  const DeviceRef<Device>& device) {
    const auto depth = static_cast<int>(listed[listed.rank() - 1]);
    Shape places = x;
    for (int axis = depth; axis < x.rank(); ++axis) places[axis] = 1;
    const Shape each = TFE_TRY(detail::picked_shape(places, listed));
    const auto turns = tfe::reshape(tfe::range(each.num_elements(), device), each);
    const auto last_turns =
        scatter_update(tfe::zeros<std::int64_t>(places, device), indices, turns);
    return equal(gather_nd(last_turns, indices), turns);
  }
};

}  // namespace ops

namespace detail {
struct ScatterOps
    : TypeList<ops::GatherNd, ops::ScatterNd, ops::TensorScatterAdd, ops::TensorScatterUpdate> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ScatterOps> Def>
struct OpFamily<Def> : std::type_identity<ScatterOps> {};
}  // namespace detail

/// What lies at each list of coordinates along the last axis of `indices`. A list that is shorter
/// than the rank of `x` picks all of the remaining axes. A coordinate outside [0, size) is an
/// error.
template <TensorLike X, IndexLike Indices>
auto gather_nd(X&& x, Indices&& indices, Location caller = Location::current()) {
  return detail::invoke<ops::GatherNd>({}, {caller}, std::forward<X>(x),
                                       std::forward<Indices>(indices));
}

/// Zeros of `shape`, with `updates` added where `gather_nd` would read them. Bools are or-ed.
template <IndexLike Indices, TensorLike Updates>
auto scatter_nd(Indices&& indices, Updates&& updates, const Shape& shape,
                Location caller = Location::current()) {
  return detail::invoke<ops::ScatterNd>({shape}, {caller}, std::forward<Indices>(indices),
                                        std::forward<Updates>(updates));
}

/// The same, starting from a copy of `x`.
template <TensorLike X, IndexLike Indices, TensorLike Updates>
auto scatter_add(X&& x, Indices&& indices, Updates&& updates,
                 Location caller = Location::current()) {
  return detail::invoke<ops::TensorScatterAdd>({}, {caller}, std::forward<X>(x),
                                               std::forward<Indices>(indices),
                                               std::forward<Updates>(updates));
}

/// A copy of `x` with `updates` written where `gather_nd` would read them. Of several for one place
/// the last wins, and only it gets a gradient.
template <TensorLike X, IndexLike Indices, TensorLike Updates>
auto scatter_update(X&& x, Indices&& indices, Updates&& updates,
                    Location caller = Location::current()) {
  return detail::invoke<ops::TensorScatterUpdate>({}, {caller}, std::forward<X>(x),
                                                  std::forward<Indices>(indices),
                                                  std::forward<Updates>(updates));
}

}  // namespace tfe
