#pragma once

// Reductions over any set of axes.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tfe/ops/cast.hpp"
#include "tfe/ops/slice.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The axes to reduce: one, a list, or `all()`. An empty list reduces nothing. Negative axes count
/// from the end.
class Axes {
 public:
  Axes() = default;
  /// Just one.
  template <std::integral Integer>
  Axes(Integer axis) : list_{axis} {}
  /// Those in a braced list.
  Axes(std::initializer_list<detail::AnyInteger> axes) : list_(axes) {}
  /// Those in any range of integers.
  template <detail::IntegerRange Range>
  Axes(const Range& axes) : list_(axes) {}

  /// Every axis, whatever the rank.
  static Axes all() {
    Axes axes;
    axes.all_ = true;
    return axes;
  }

  /// Whether it came from `all`.
  [[nodiscard]] bool is_all() const { return all_; }
  /// As they were given; empty for `all`.
  [[nodiscard]] const Ints& list() const { return list_; }

  /// Whether `axis`, counted from the front of `rank` axes, is among them.
  [[nodiscard]] bool contains(int axis, int rank) const {
    bool found = all_;
    for (const std::int64_t listed : list_) found |= listed == axis || listed == axis - rank;
    return found;
  }

 private:
  Ints list_;
  bool all_ = false;
};

namespace detail {

/// A bool that no integer converts to, so that `sum(x, {0, 1})` is refused and not misread.
struct Flag {
  template <std::same_as<bool> Truth>
  constexpr Flag(Truth truth) : value(truth) {}
  constexpr operator bool() const { return value; }
  bool value;
};

}  // namespace detail

/// The options of `sum` and the other reductions.
struct ReduceOptions {
  Axes axes = Axes::all();  ///< Those to reduce.
  /// Keeps the reduced axes, with size 1.
  detail::Flag keep_dims = false;
  /// For tfe's own use: names the members for calls by name.
  void describe(auto& fields) {
    fields.host_input("reduction_indices", axes);
    fields.attribute("keep_dims", keep_dims.value);
  }
};

namespace detail {

struct Reduction {
  using Attrs = ReduceOptions;

  [[gnu::noinline]] static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (!x.has_rank()) return attrs.axes.is_all() && !attrs.keep_dims ? Shape() : x;
    for (const std::int64_t axis : attrs.axes.list()) TFE_TRY(checked_axis(axis, x));
    Shape result;
    std::size_t reduced = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool reduces = attrs.axes.contains(axis, x.rank());
      if (!reduces || attrs.keep_dims) result.push_back(reduces ? 1 : x[axis]);
      if (reduces) ++reduced;
    }
    if (reduced < attrs.axes.list().size()) {
      return invalid_argument("axes {} name an axis of shape {} twice", attrs.axes.list(), x);
    }
    return result;
  }

  /// Gives an output, or its gradient, its reduced axes back, so that it broadcasts with the input.
  template <class Tensor>
  static Result<Tensor> aligned(const Attrs& attrs, const Shape& x, Result<Tensor> reduced) {
    if (attrs.keep_dims || attrs.axes.is_all()) return reduced;
    return reshape(std::move(reduced), TFE_TRY(shape({attrs.axes, true}, x)));
  }
};

struct Extremum : Reduction {
  static constexpr DTypeSet dtypes = dtypes::real;
  static constexpr Saves saves = Saves::InputsAndOutputs;

  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    using T = typename Tensor::value_type;
    const auto best = aligned<Tensor>(attrs, op.shape(), op.output());
    // The count of ties can overflow a 16-bit float.
    using Wide = Computed<T>;
    const auto ties = where(equal(op.input(0), best), Wide(1), Wide(0));
    const auto dy = tfe::cast<Wide>(aligned(attrs, op.shape(), op.take_dy()));
    return tfe::cast<T>(multiply(ties, divide(dy, sum(ties, {attrs.axes, true}))));
  }
};

/// For each element, the product of the others that it is reduced with. It halves an axis at a time
/// and never divides, so it is exact at zeros, to any order of derivative.
template <class Tensor>
Result<Tensor> product_of_others(const Tensor& x, const Axes& axes) {
  const Shape shape = TFE_TRY(full_shape(x));
  int axis = 0;
  while (axis < shape.rank() && (shape[axis] < 2 || !axes.contains(axis, shape.rank()))) ++axis;
  if (axis == shape.rank()) return ones_like(x);
  const std::int64_t half = shape[axis] / 2;
  const Result<Tensor> first = slice_along<Tensor>(x, axis, 0, half);
  const Result<Tensor> second = slice_along<Tensor>(x, axis, half, half);
  const Result<Tensor> odd = slice_along<Tensor>(x, axis, 2 * half, -1);
  const Result<Tensor> outer =
      product_of_others(TFE_TRY(tfe::concat({multiply(first, second), odd}, {axis})), axes);
  const Result<Tensor> of_pairs = slice_along(outer, axis, 0, half);
  return tfe::concat(
      {multiply(of_pairs, second), multiply(of_pairs, first), slice_along(outer, axis, half, -1)},
      {axis});
}

}  // namespace detail

namespace ops {

struct Sum : detail::Reduction {
  static constexpr std::string_view name = "Sum";
  static constexpr std::string_view arguments = "input:T reduction_indices:Tidx";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return broadcast_to(aligned(attrs, op.shape(), op.take_dy()), op.shape());
  }
};

struct Mean : detail::Reduction {
  static constexpr std::string_view name = "Mean";
  static constexpr std::string_view arguments = "input:T reduction_indices:Tidx";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Saves::Shapes;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    // The count can overflow a 16-bit float.
    using T = typename Tensor::value_type;
    const std::int64_t count =
        op.shape().num_elements() / std::max<std::int64_t>(op.output_shape().num_elements(), 1);
    Result<Tensor> share =
        tfe::cast<T>(divide(tfe::cast<detail::Computed<T>>(op.take_dy()), count));
    return broadcast_to(aligned(attrs, op.shape(), std::move(share)), op.shape());
  }
};

struct Prod : detail::Reduction {
  static constexpr std::string_view name = "Prod";
  static constexpr std::string_view arguments = "input:T reduction_indices:Tidx";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  template <class Tensor>
  static Result<Tensor> gradient(const Attrs& attrs, Backward<Tensor>& op) {
    return multiply(conj(detail::product_of_others(op.input(0), attrs.axes)),
                    aligned(attrs, op.shape(), op.take_dy()));
  }
};

struct Max : detail::Extremum {
  static constexpr std::string_view name = "Max";
  static constexpr std::string_view arguments = "input:T reduction_indices:Tidx";
};

struct Min : detail::Extremum {
  static constexpr std::string_view name = "Min";
  static constexpr std::string_view arguments = "input:T reduction_indices:Tidx";
};

struct All : detail::Reduction {
  static constexpr std::string_view name = "All";
  static constexpr std::string_view arguments = "input:bool reduction_indices:Tidx";
  static constexpr DTypeSet dtypes = dtypes::boolean;
};

struct Any : detail::Reduction {
  static constexpr std::string_view name = "Any";
  static constexpr std::string_view arguments = "input:bool reduction_indices:Tidx";
  static constexpr DTypeSet dtypes = dtypes::boolean;
};

}  // namespace ops

namespace detail {
struct ReduceOps
    : TypeList<ops::Sum, ops::Mean, ops::Prod, ops::Max, ops::Min, ops::All, ops::Any> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ReduceOps> Def>
struct OpFamily<Def> : std::type_identity<ReduceOps> {};
}  // namespace detail

/// The sum, by default of everything. It adds in blocks, so its error stays small along any axis.
template <TensorLike X>
auto sum(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Sum>(options, {caller}, std::forward<X>(x));
}

/// The mean. Integers are summed in 64 bits and round towards zero. Of nothing it is NaN, or 0.
template <TensorLike X>
auto mean(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Mean>(options, {caller}, std::forward<X>(x));
}

/// The product.
template <TensorLike X>
auto prod(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Prod>(options, {caller}, std::forward<X>(x));
}

/// The largest element; NaN if there is one, and the dtype's lowest value (-inf) for no elements.
/// Ties share the gradient evenly.
template <TensorLike X>
auto max(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Max>(options, {caller}, std::forward<X>(x));
}

/// The smallest element, by the same conventions as `max`.
template <TensorLike X>
auto min(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Min>(options, {caller}, std::forward<X>(x));
}

/// Whether every element of a bool tensor is true, which holds for no elements.
template <TensorLike X>
auto all(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::All>(options, {caller}, std::forward<X>(x));
}

/// Whether some element of a bool tensor is true.
template <TensorLike X>
auto any(X&& x, const ReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::invoke<ops::Any>(options, {caller}, std::forward<X>(x));
}

}  // namespace tfe
