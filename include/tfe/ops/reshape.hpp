#pragma once

// Ops that keep every element and only rearrange, repeat or relocate them.

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/runtime/invoke.hpp"

namespace tfe {
namespace detail {

/// The permutation of `rank` axes that swaps `axis` with the last. It is its own inverse.
inline Ints swap_with_last(int axis, int rank) {
  Ints perm;
  for (int each = 0; each < rank; ++each) perm.push_back(each);
  std::swap(perm[axis], perm.back());
  return perm;
}

/// Base of the ops whose output is their input's buffer.
struct SharesInput {
  static constexpr Saves saves = Saves::Shapes;
};

struct KeepsShape : SharesInput {
  using Attrs = NoAttrs;
  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& x) { return x; }
};

struct CopyToDevice : KeepsShape {
  static constexpr std::string_view name = "CopyToDevice";
  static constexpr Saves saves = Saves::Inputs;
  static constexpr bool transfers = true;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return copy_to(op.take_dy(), device_of(op.input(0)));
  }
};

}  // namespace detail

namespace ops {

struct Identity : detail::KeepsShape {
  static constexpr std::string_view name = "Identity";
  static constexpr std::string_view arguments = "input:T";
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return op.take_dy();
  }
};

struct StopGradient : detail::KeepsShape {
  static constexpr std::string_view name = "StopGradient";
  static constexpr std::string_view arguments = "input:T";
  static constexpr bool differentiable = false;
};

struct Reshape : detail::SharesInput {
  static constexpr std::string_view name = "Reshape";
  static constexpr std::string_view arguments = "tensor:T shape:Tshape";
  struct Attrs {
    Ints shape{};
    void describe(auto& fields) { fields.host_input("shape", shape); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    Shape result = attrs.shape;
    const auto inferred =
        static_cast<int>(std::find(result.begin(), result.end(), -1) - result.begin());
    const bool infers = inferred < result.rank();
    if (infers) result[inferred] = 1;
    if (!result.is_known()) {
      return invalid_argument("sizes must not be negative, except for one -1, got {}", attrs.shape);
    }
    TFE_TRY(detail::check_requested(result));
    if (!x.is_known()) return Shape(attrs.shape);
    const std::int64_t others = result.num_elements();
    if (infers && others == 0) {
      // As in TensorFlow, -1 then stands for what the input's non-zero sizes leave.
      const std::int64_t given = product_of_nonzero(result);
      result[inferred] = product_of_nonzero(x) / given;
    } else if (infers) {
      result[inferred] = x.num_elements() / others;
    }
    if (result.num_elements() != x.num_elements()) {
      return invalid_argument("can't fit the {} elements of shape {} into shape {}",
                              x.num_elements(), x, attrs.shape);
    }
    return result;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return reshape(op.take_dy(), op.shape());
  }

 private:
  static std::int64_t product_of_nonzero(const Shape& shape) {
    std::int64_t product = 1;
    for (const std::int64_t size : shape) product *= std::max<std::int64_t>(size, 1);
    return product;
  }
};

struct Transpose {
  static constexpr std::string_view name = "Transpose";
  static constexpr std::string_view arguments = "x:T perm:Tperm";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Ints perm{};
    void describe(auto& fields) { fields.host_input("perm", perm); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    const Shape input = TFE_TRY(detail::with_rank(x, static_cast<int>(attrs.perm.size()),
                                                  "the input, to match the permutation,"));
    Ints taken;
    taken.resize(attrs.perm.size());
    Shape result;
    for (const std::int64_t axis : attrs.perm) {
      const int source = TFE_TRY(detail::checked_axis(axis, input));
      if (taken[source]++ > 0) {
        return invalid_argument("{} must name each axis of shape {} once", attrs.perm, x);
      }
      result.push_back(input[source]);
    }
    return result;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    Ints inverse = attrs.perm;
    const int rank = op.shape().rank();
    for (int axis = 0; axis < rank; ++axis)
      inverse[detail::from_front(attrs.perm[axis], rank)] = axis;
    return transpose(op.take_dy(), inverse);
  }
};

struct BroadcastTo {
  static constexpr std::string_view name = "BroadcastTo";
  static constexpr std::string_view arguments = "input:T shape:Tidx";
  static constexpr Saves saves = Saves::Shapes;
  struct Attrs {
    Shape shape{};
    void describe(auto& fields) { fields.host_input("shape", shape); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    TFE_TRY(detail::check_requested(attrs.shape));
    const Result<Shape> both = detail::broadcast_shapes(x, attrs.shape);
    if (!both || !detail::may_equal(*both, attrs.shape)) {
      return invalid_argument("shape {} doesn't broadcast to {}", x, attrs.shape);
    }
    return attrs.shape;
  }

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& /*attrs*/, Backward<Tensor>& op) {
    return op.unbroadcast(op.take_dy());
  }
};

}  // namespace ops

template <std::derived_from<detail::SharesInput> Def, class Device, class T>
struct Kernel<Def, Device, T> : detail::BuiltinKernel {
  static Status run(KernelContext& /*context*/, const typename Def::Attrs& /*attrs*/,
                    View<const T> x, Output<T> y) {
    return y.share(x.tensor(), y.shape());
  }
};

namespace detail {
struct ReshapeOps : TypeList<ops::Identity, ops::StopGradient, ops::Reshape, ops::Transpose,
                             ops::BroadcastTo, CopyToDevice> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ReshapeOps> Def>
struct OpFamily<Def> : std::type_identity<ReshapeOps> {};
}  // namespace detail

/// A new handle to the same elements, which a tape tells apart from `x`.
template <TensorLike X>
auto identity(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::Identity>({}, {caller}, std::forward<X>(x));
}

/// The same elements, as a constant through which no gradient flows.
template <TensorLike X>
auto stop_gradient(X&& x, Location caller = Location::current()) {
  return detail::invoke<ops::StopGradient>({}, {caller}, std::forward<X>(x));
}

/// `x` on `device`, which may be of another family or context. Between CPUs the buffer is shared.
template <TensorLike X, DeviceLike On>
Result<TensorHandle<detail::ElementOf<X>, detail::FamilyOf<On>>> copy_to(
    X&& x, const On& device, Location caller = Location::current()) {
  auto copy = TFE_TRY(detail::invoke<detail::CopyToDevice>(
      {}, {caller, TFE_TRY(detail::state_of(device))}, std::forward<X>(x)));
  return detail::assume<detail::ElementOf<X>, detail::FamilyOf<On>>(std::move(copy).erased());
}

/// The same elements in another shape, without a copy. One size may be -1, and is then worked out.
template <TensorLike X>
auto reshape(X&& x, const Ints& shape, Location caller = Location::current()) {
  return detail::invoke<ops::Reshape>({shape}, {caller}, std::forward<X>(x));
}

/// Permutes the axes: axis i of the result is axis `perm[i]` of `x`.
template <TensorLike X>
auto transpose(X&& x, const Ints& perm, Location caller = Location::current()) {
  return detail::invoke<ops::Transpose>({perm}, {caller}, std::forward<X>(x));
}

/// Reverses the order of the axes.
template <TensorLike X>
Result<detail::HandleOf<X>> transpose(X&& x, Location caller = Location::current()) {
  auto tensor = TFE_TRY(detail::handle_of(std::forward<X>(x), ops::Transpose::name, caller));
  Ints reversed;
  for (int axis = TFE_TRY(detail::ranked_shape(tensor)).rank(); axis-- > 0;)
    reversed.push_back(axis);
  return tfe::transpose(std::move(tensor), reversed, caller);
}

/// Repeats `x` along new leading axes and along axes of size 1.
template <TensorOrScalar X>
auto broadcast_to(X&& x, const Shape& shape, Location caller = Location::current()) {
  return detail::invoke<ops::BroadcastTo>({shape}, {caller}, std::forward<X>(x));
}

}  // namespace tfe
