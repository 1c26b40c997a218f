#pragma once

// The positions of the largest and smallest elements.

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include "tfe/ops/reshape.hpp"
#include "tfe/runtime/invoke.hpp"

namespace tfe {

/// The options of `argmax` and `argmin`.
struct ArgReduceOptions {
  /// Left out, the result is one position in the flattened tensor, as in NumPy.
  std::optional<std::int64_t> axis{};
};

namespace detail {

struct ArgReduction {
  static constexpr DTypeSet dtypes = dtypes::real | dtypes::boolean;
  using Outputs = Args<arg::Chosen>;
  struct Attrs {
    std::int64_t dimension = 0;
    DType output_type = DType::Int64;
    void describe(auto& fields) {
      fields.host_input("dimension", dimension);
      fields.attribute("output_type", output_type);
    }
  };

  static DType output_dtype(const Attrs& attrs) { return attrs.output_type; }

  static Result<Shape> shape(const Attrs& attrs, const Shape& x) {
    if (attrs.output_type != DType::Int32 && attrs.output_type != DType::Int64) {
      return invalid_argument("output_type must be int32 or int64, got {}", attrs.output_type);
    }
    if (!x.has_rank()) return x;
    const int axis = TFE_TRY(checked_axis(attrs.dimension, x));
    if (x[axis] == 0) return invalid_argument("axis {} of shape {} is empty", axis, x);
    if (attrs.output_type == DType::Int32 && x[axis] > std::numeric_limits<std::int32_t>::max()) {
      return invalid_argument("axis {} of shape {} is too long for int32 positions", axis, x);
    }
    return joined(axes_of(x, 0, axis), axes_of(x, axis + 1, x.rank()));
  }
};

template <class Def, class Index, class X>
Result<TensorHandle<Index, DeviceOf<X>>> arg_reduce(X&& x, const ArgReduceOptions& options,
                                                    Location caller) {
  const auto tensor = options.axis ? handle_of(std::forward<X>(x), Def::name, caller)
                                   : tfe::reshape(std::forward<X>(x), {-1}, caller);
  return chosen<Index, X>(
      detail::invoke<Def>({options.axis.value_or(0), dtype_of<Index>}, {caller}, tensor));
}

}  // namespace detail

namespace ops {

struct ArgMax : detail::ArgReduction {
  static constexpr std::string_view name = "ArgMax";
  static constexpr std::string_view arguments = "input:T dimension:Tidx";
};

struct ArgMin : detail::ArgReduction {
  static constexpr std::string_view name = "ArgMin";
  static constexpr std::string_view arguments = "input:T dimension:Tidx";
};

}  // namespace ops

namespace detail {
struct ArgReduceOps : TypeList<ops::ArgMax, ops::ArgMin> {
  static PrecompiledTable precompiled();
};
template <MemberOf<ArgReduceOps> Def>
struct OpFamily<Def> : std::type_identity<ArgReduceOps> {};
}  // namespace detail

/// The position of the first largest element, or of the first NaN, so that it agrees with `max`.
/// `Index` is int64 or int32.
template <Element Index = std::int64_t, TensorLike X>
auto argmax(X&& x, const ArgReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::arg_reduce<ops::ArgMax, Index>(std::forward<X>(x), options, caller);
}

/// The position of the first smallest element, or of the first NaN.
template <Element Index = std::int64_t, TensorLike X>
auto argmin(X&& x, const ArgReduceOptions& options = {}, Location caller = Location::current()) {
  return detail::arg_reduce<ops::ArgMin, Index>(std::forward<X>(x), options, caller);
}

}  // namespace tfe
