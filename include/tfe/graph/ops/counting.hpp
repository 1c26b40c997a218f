#pragma once

// Ops that count, or that turn numbers into positions.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace ops {

struct Bucketize : detail::composed::Op<Bucketize> {
  static constexpr std::string_view name = "Bucketize";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:int32";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const auto boundaries = TFE_TRY(c.attr("boundaries", std::vector<double>()));
    if (!std::ranges::is_sorted(boundaries)) return invalid_argument("boundaries must be sorted");
    const AnyTensor x = TFE_TRY(host_input(c[0], dtypes::real, "input"));
    const AnyTensor buckets = TFE_TRY(c.call.allocate(DType::Int32, x.shape()));
    for (std::int64_t i = 0; i < x.size(); ++i) {
      const auto above = std::ranges::upper_bound(boundaries, real_at(x, i));
      View<std::int32_t>{buckets}[i] = static_cast<std::int32_t>(above - boundaries.begin());
    }
    return c.give(buckets);
  }
};

struct Bincount : detail::composed::Op<Bincount> {
  static constexpr std::string_view name = "Bincount";
  static constexpr std::string_view arguments = "arr:int32 size:int32 weights:T";
  static constexpr std::string_view results = "bins:T";
  static constexpr std::string_view uses = "DenseBincount Reshape";
  static Status compose(Composer& c) {
    return c.give(c("DenseBincount", {c.reshape(c[0], {-1}), c[1], c.reshape(c[2], {-1})}));
  }
};

struct HistogramFixedWidth : detail::composed::Op<HistogramFixedWidth> {
  static constexpr std::string_view name = "HistogramFixedWidth";
  static constexpr std::string_view arguments = "values:T value_range:T nbins:int32";
  static constexpr std::string_view results = "out:dtype";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const AnyTensor x = TFE_TRY(host_input(c[0], dtypes::real, "values"));
    const AnyTensor range = TFE_TRY(host_input(c[1], dtypes::real, "value_range"));
    const std::int64_t bins = TFE_TRY(integer_of(c[2], "nbins"));
    if (bins <= 0) return invalid_argument("nbins must be positive, got {}", bins);
    if (range.shape() != Shape{2}) {
      return invalid_argument("value_range must be 2 numbers, got shape {}", range.shape());
    }
    const double low = real_at(range, 0);
    const double high = real_at(range, 1);
    if (!(low < high)) return invalid_argument("value_range must rise, got {} and {}", low, high);
    const double width = (high - low) / static_cast<double>(bins);
    const DType dtype = TFE_TRY(c.attr("dtype", DType::Int32));
    TFE_TRY(check_index_type(dtype));
    const AnyTensor counts = TFE_TRY(c.call.allocate(dtype, {bins}));
    for (std::int64_t bin = 0; bin < bins; ++bin) set_number(counts, bin, 0);
    for (std::int64_t i = 0; i < x.size(); ++i) {
      double offset = std::max(real_at(x, i), low) - low;
      if (std::isnan(offset)) return invalid_argument("values must not be NaN");
      if (x.dtype() == DType::Float32) offset = static_cast<float>(offset);
      const auto bin = static_cast<std::int64_t>(std::fmin(offset / width, bins - 1));
      set_number(counts, bin, real_at(counts, bin) + 1);
    }
    return c.give(counts);
  }
};

struct UnravelIndex : detail::composed::Op<UnravelIndex> {
  static constexpr std::string_view name = "UnravelIndex";
  static constexpr std::string_view arguments = "indices:Tidx dims:Tidx";
  static constexpr std::string_view results = "output:Tidx";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const AnyTensor flat = TFE_TRY(host_input(c[0], {DType::Int32, DType::Int64}, "indices"));
    const Shape sizes(TFE_TRY(integers_of(c[1], "dims")));
    TFE_TRY(detail::check_requested(sizes));
    if (flat.rank() > 1) {
      return invalid_argument("indices must be a scalar or a vector, got {}", flat.shape());
    }
    const AnyTensor places =
        TFE_TRY(c.call.allocate(flat.dtype(), detail::joined({sizes.rank()}, flat.shape())));
    for (std::int64_t i = 0; i < flat.size(); ++i) {
      std::int64_t rest = IndexView(flat)[i];
      if (rest < 0 || rest >= sizes.num_elements()) {
        return invalid_argument("index {} is out of range for shape {}", rest, sizes);
      }
      for (int axis = sizes.rank() - 1; axis >= 0; rest /= sizes[axis--]) {
        set_integer(places, axis * flat.size() + i, rest % sizes[axis]);
      }
    }
    return c.give(places);
  }
};

struct PopulationCount : detail::composed::Op<PopulationCount> {
  static constexpr std::string_view name = "PopulationCount";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:uint8";
  static Status compose(Composer& c) {
    const AnyTensor x = TFE_TRY(detail::composed::host_input(c[0], dtypes::integer, "x"));
    const AnyTensor y = TFE_TRY(c.call.allocate(DType::UInt8, x.shape()));
    detail::visit_dtype<dtypes::integer>(x.dtype(), [&]<class T>(std::type_identity<T>) {
      std::ranges::transform(View<const T>(x).span(), View<std::uint8_t>(y).begin(), [](T value) {
        return static_cast<std::uint8_t>(
            std::popcount(static_cast<std::make_unsigned_t<T>>(value)));
      });
    });
    return c.give(y);
  }
};

}  // namespace ops

namespace detail {
using CountingOps = TypeList<ops::Bucketize, ops::Bincount, ops::HistogramFixedWidth,
                             ops::UnravelIndex, ops::PopulationCount>;
}  // namespace detail
}  // namespace tfe
