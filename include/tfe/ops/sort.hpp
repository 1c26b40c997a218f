#pragma once

// Ordering the entries along an axis. Equal ones keep their order, and NaN counts as the largest.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "tfe/ops/gather.hpp"
#include "tfe/ops/positions.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {

/// The options of `sort` and `argsort`.
struct SortOptions {
  std::int64_t axis = -1;   ///< The one to sort along.
  bool descending = false;  ///< Puts the greatest first.
};

namespace detail {

/// Base of the ops that return entries of the last axis in order, and their positions.
struct Orders {
  static constexpr DTypeSet dtypes = dtypes::real | dtypes::boolean;
  static constexpr Saves saves = Saves::Shapes;

  template <class Tensor>
  static Result<Tensor> gradient(const auto& /*attrs*/, Backward<Tensor>& op) {
    const int last = op.shape().rank() - 1;
    // Erasing the type at once makes it right for int32 positions too.
    const AnyTensor positions = op.template output<std::int64_t>(1).erased();
    return detail::invoke<GatherGrad>({{last, last}, op.shape()}, {}, op.take_dy(), positions);
  }
};

struct Sort : Orders {
  static constexpr std::string_view name = "Sort";
  using Outputs = Args<arg::Same, std::int64_t>;
  struct Attrs {
    bool descending = false;
    void describe_own(auto& fields) { fields.attribute("descending", descending); }
  };

  static Result<std::array<Shape, 2>> shape(const Attrs& /*attrs*/, const Shape& x) {
    if (x.has_rank()) TFE_TRY(checked_axis(-1, x));
    return std::array{x, x};
  }
};

/// One output of `Sort`, along any axis.
template <std::size_t Output, class T, class X>
Result<TensorHandle<T, DeviceOf<X>>> sort_along(const X& x, const SortOptions& options,
                                                Location caller) {
  const auto tensor = TFE_TRY(handle_of(x, Sort::name, caller));
  const Shape shape = TFE_TRY(ranked_shape(tensor));
  const int axis = TFE_TRY(attributed(checked_axis(options.axis, shape), Sort::name, caller));
  const Ints swapped = swap_with_last(axis, shape.rank());
  const auto outputs = TFE_TRY(detail::invoke<Sort>({options.descending}, {caller},
                                                    tfe::transpose(tensor, swapped, caller)));
  return tfe::transpose(std::get<Output>(outputs), swapped, caller);
}

}  // namespace detail

namespace ops {

struct TopKV2 : detail::Orders {
  static constexpr std::string_view name = "TopKV2";
  static constexpr std::string_view arguments = "input:T k:Tk";
  static constexpr std::string_view results = "values:T indices:index_type";
  static constexpr DTypeSet dtypes = dtypes::real;
  using Outputs = Args<arg::Same, arg::Chosen>;
  struct Attrs {
    std::int64_t k = 1;
    DType index_type = DType::Int32;
    void describe(auto& fields) {
      fields.host_input("k", k);
      fields.ignored("sorted");
      fields.attribute("index_type", index_type);
    }
  };

  static DType output_dtype(const Attrs& attrs) { return attrs.index_type; }

  static Result<std::array<Shape, 2>> shape(const Attrs& attrs, const Shape& x) {
    const std::int64_t length = x.rank() > 0 ? x[x.rank() - 1] : Shape::unknown;
    if (x.rank() == 0 || attrs.k < 0 || (length >= 0 && attrs.k > length)) {
      return invalid_argument("can't take {} entries from the last axis of shape {}", attrs.k, x);
    }
    TFE_TRY(detail::check_position_type("index_type", attrs.index_type, length - 1));
    Shape top = x;
    if (x.has_rank()) top[x.rank() - 1] = attrs.k;
    return std::array{top, top};
  }
};

}  // namespace ops

namespace detail {
struct SortOps : TypeList<Sort, ops::TopKV2> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SortOps> Def>
struct OpFamily<Def> : std::type_identity<SortOps> {};
}  // namespace detail

/// The entries along an axis in order. Equal ones keep their order, and NaN counts as the largest.
template <TensorLike X>
auto sort(const X& x, const SortOptions& options = {}, Location caller = Location::current()) {
  return detail::sort_along<0, detail::ElementOf<X>>(x, options, caller);
}

/// The int64 positions along the axis that `sort` takes its entries from.
template <TensorLike X>
auto argsort(const X& x, const SortOptions& options = {}, Location caller = Location::current()) {
  return detail::sort_along<1, std::int64_t>(x, options, caller);
}

/// The first `k` entries of a descending `sort` along the last axis, and their positions. `Index`
/// is int64 or int32.
template <Element Index = std::int64_t, TensorLike X>
auto top_k(X&& x, std::int64_t k, Location caller = Location::current()) {
  return detail::with_positions<Index>(
      detail::invoke<ops::TopKV2>({k, dtype_of<Index>}, {caller}, std::forward<X>(x)));
}

}  // namespace tfe
