#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/unsorted_segment.hpp"

namespace tfe {

/// The options of `bincount`.
struct BincountOptions {
  /// Gives 1 for each value that occurs, and not how often it does.
  bool binary_output = false;
};

namespace detail {

/// For each value, the place of its bin among those of all rows, or -1 if it has none.
struct FindBins {
  static constexpr std::string_view name = "FindBins";
  static constexpr DTypeSet dtypes = {DType::Int64};
  using Inputs = Args<arg::Index>;
  struct Attrs {
    std::int64_t size = 0;
    void describe_own(auto& fields) { fields.attribute("size", size); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& values) {
    if (values.is_known()) TFE_TRY(bins_shape(values, attrs.size));
    return values;
  }

  static Result<Shape> bins_shape(const Shape& values, std::int64_t size) {
    if (size < 0) return invalid_argument("size must not be negative, got {}", size);
    if (values.rank() > 2) {
      return invalid_argument("the values must have at most 2 axes, got shape {}", values);
    }
    Shape bins = joined(axes_of(values, 0, values.rank() - 1), {size});
    TFE_TRY(check_requested(bins));
    return bins;
  }
};

}  // namespace detail

namespace ops {

struct DenseBincount {
  static constexpr std::string_view name = "DenseBincount";
  static constexpr std::string_view arguments = "input:Tidx size:Tidx weights:T";
  static constexpr DTypeSet dtypes = {DType::Int32, DType::Int64, DType::Float32, DType::Float64};
  static constexpr bool composite = true;
  using Inputs = Args<arg::Index, arg::Same>;
  using Outputs = Args<arg::Same>;
  struct Attrs {
    std::int64_t size = 0;
    bool binary_output = false;
    void describe(auto& fields) {
      fields.host_input("size", size);
      fields.attribute("binary_output", binary_output);
    }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, const AnyTensor& values,
                                const Tensor& weights) {
    const Shape shape = TFE_TRY(detail::full_shape(values));
    const Shape bins = TFE_TRY(detail::FindBins::bins_shape(shape, attrs.size));
    const Shape weighed = TFE_TRY(detail::full_shape(weights));
    if (weighed.num_elements() > 0 && weighed != shape) {
      return invalid_argument("the weights must be empty or have the values' shape {}, got {}",
                              shape, weighed);
    }
    const auto places =
        detail::invoke_as<detail::FindBins, std::int64_t, typename Tensor::device_type>(
            {attrs.size}, {}, values);
    Result<Tensor> terms = weights;
    if (attrs.binary_output || weighed != shape) {
      terms = tfe::ones<typename Tensor::value_type>(shape, tfe::device_of(weights));
    }
    Result<Tensor> totals =
        tfe::reshape(tfe::unsorted_segment_sum(terms, places, bins.num_elements()), bins);
    if (attrs.binary_output) return tfe::minimum(std::move(totals), 1);
    return totals;
  }
};

}  // namespace ops

namespace detail {
struct BincountOps : TypeList<ops::DenseBincount, FindBins> {
  static PrecompiledTable precompiled();
};
template <MemberOf<BincountOps> Def>
struct OpFamily<Def> : std::type_identity<BincountOps> {};
}  // namespace detail

/// How often each of 0 to `size` - 1 occurs among `values`, as int64. A matrix gets a row of counts
/// for each of its rows. Larger values are left out, and a negative one is an error.
template <TensorLike X>
  requires IndexLike<X>
Result<TensorHandle<std::int64_t, detail::DeviceOf<X>>> bincount(
    const X& values, std::int64_t size, const BincountOptions& options = {},
    Location caller = Location::current()) {
  const auto tensor = TFE_TRY(detail::handle_of(values, ops::DenseBincount::name, caller));
  return detail::invoke<ops::DenseBincount>(
      {size, options.binary_output}, {caller}, tensor,
      tfe::zeros<std::int64_t>({0}, tfe::device_of(tensor), caller));
}

/// The same, but adding up `weights`, which have the shape of `values` and get a gradient. Empty
/// weights count as ones, as in TensorFlow.
template <IndexLike X, TensorLike Weights>
auto bincount(X&& values, std::int64_t size, Weights&& weights,
              Location caller = Location::current()) {
  return detail::invoke<ops::DenseBincount>({size}, {caller}, std::forward<X>(values),
                                            std::forward<Weights>(weights));
}

}  // namespace tfe
