#pragma once

// Sliding windows: grey dilation, and the patches of volumes.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "tfe/graph/ops/sparse_tensor.hpp"

namespace tfe {
namespace detail::media {

/// A list attribute with a positive number for each of `axes`, between two ones.
inline Result<Ints> window_attr(const NodeBinding& binding, std::string_view name,
                                std::size_t axes) {
  Ints list = TFE_TRY(binding.attr<Ints>(name));
  if (list.size() == axes + 2 && list[0] == 1 && list.back() == 1 && std::ranges::min(list) > 0 &&
      std::ranges::max(list) <= largest_int32)
    return list;
  return invalid_argument("attribute {} must be {} positive int32 between two ones, got {}", name,
                          axes, list);
}

/// The places of a window along one axis.
struct Slide {
  static Result<Slide> over(std::int64_t side, std::int64_t taps, std::int64_t rate,
                            std::int64_t stride, bool same) {
    if (side > largest_int32 || taps < 1 || taps > largest_int32) {
      return invalid_argument("sides must fit int32 and windows can't be empty, got {} and {}",
                              side, taps);
    }
    const std::int64_t reach = (taps - 1) * rate + 1;
    const std::int64_t count = (side - (same ? 1 : reach) + stride) / stride;
    if (count < 0) return invalid_argument("a window of {} doesn't fit a side of {}", reach, side);
    const std::int64_t padding =
        same ? std::max<std::int64_t>((count - 1) * stride + reach - side, 0) : 0;
    return Slide{side, count, rate, stride, padding / 2};
  }

  /// Negative in the padding.
  [[nodiscard]] std::int64_t source(std::int64_t place, std::int64_t tap) const {
    const std::int64_t at = place * stride + tap * rate - before;
    return at < side ? at : -1;
  }

  std::int64_t side = 0;
  std::int64_t count = 0;
  std::int64_t rate = 1;
  std::int64_t stride = 1;
  std::int64_t before = 0;
};

inline Status dilate(NodeCall& call, const Ints& strides, const Ints& rates, bool same) {
  const auto x = TFE_TRY(reals<double>(call, call.inputs[0], 4, "the input"));
  const auto filter = TFE_TRY(reals<double>(call, call.inputs[1], 3, "the filter"));
  const Shape& taps = filter.shape();
  const std::int64_t depth = x.shape()[3];
  if (taps[2] != depth)
    return invalid_argument("the depths must be equal, got shapes {} and {}", x.shape(), taps);
  const Slide rows = TFE_TRY(Slide::over(x.shape()[1], taps[0], rates[1], strides[1], same));
  const Slide columns = TFE_TRY(Slide::over(x.shape()[2], taps[1], rates[2], strides[2], same));
  double lowest = 0;
  visit_dtype<dtypes::real>(call.inputs[0].dtype(), [&]<class T>(std::type_identity<T>) {
    lowest = static_cast<double>(std::numeric_limits<Computed<T>>::lowest());
  });
  const Array<double> y =
      TFE_TRY(filled<double>(call, {x.shape()[0], rows.count, columns.count, depth}, lowest));
  Pace pace(call);
  for (std::int64_t at = 0; at * depth < y.size; ++at) {
    TFE_TRY(pace.after(filter.size));
    const std::int64_t image = at / (rows.count * columns.count);
    for (std::int64_t tap = 0; tap < taps[0] * taps[1]; ++tap) {
      const std::int64_t row = rows.source(at / columns.count % rows.count, tap / taps[1]);
      const std::int64_t column = columns.source(at % columns.count, tap % taps[1]);
      if (row < 0 || column < 0) continue;
      const double* const pixel = &x[((image * rows.side + row) * columns.side + column) * depth];
      for (std::int64_t i = 0; i < depth; ++i)
        y[at * depth + i] = std::max(y[at * depth + i], pixel[i] + filter[tap * depth + i]);
    }
  }
  return give(call, cast_to(call, y.tensor, call.inputs[0].dtype()));
}

inline Result<NodeKernel> bind_dilation(const NodeBinding& binding) {
  const Ints strides = TFE_TRY(window_attr(binding, "strides", 2));
  const Ints rates = TFE_TRY(window_attr(binding, "rates", 2));
  const bool same = TFE_TRY(chosen_attr(binding, "padding", {"VALID", "SAME"})) == 1;
  return [=](NodeCall& call) { return dilate(call, strides, rates, same); };
}

inline Status cut_volume_patches(NodeCall& call, const Ints& sizes, const Ints& strides,
                                 bool same) {
  const Shape from = TFE_TRY(with_rank(call.inputs[0].shape(), 5, "the input"));
  std::array<Slide, 3> slides;
  Shape shape = {from[0]};
  for (std::size_t i = 0; i < 3; ++i) {
    slides[i] = TFE_TRY(Slide::over(from[i + 1], sizes[i + 1], 1, strides[i + 1], same));
    shape.push_back(slides[i].count);
  }
  const Shape taps = joined(shape, {sizes[1], sizes[2], sizes[3]});
  TFE_TRY(check_requested(joined(taps, {from[4]})));
  shape.push_back(taps.num_elements(4, 7) * from[4]);
  if (shape.num_elements() == 0) return give(call, call.allocate(call.inputs[0].dtype(), shape));
  // A voxel of zeros after the last stands for the padding.
  const std::int64_t voxels = from.num_elements(0, 4);
  const Indices sources = TFE_TRY(filled(call, taps));
  std::array<std::int64_t, 7> place{};
  Pace pace(call);
  for (std::int64_t at = 0; at < sources.size; ++at) {
    TFE_TRY(pace.after(1));
    place_offset(taps, at, place);
    std::int64_t voxel = place[0];
    for (std::size_t i = 0; i < 3 && voxel >= 0; ++i) {
      const std::int64_t source = slides[i].source(place[i + 1], place[i + 4]);
      voxel = source < 0 ? -1 : voxel * slides[i].side + source;
    }
    sources[at] = voxel < 0 ? voxels : voxel;
  }
  const Indices paddings = TFE_TRY(filled(call, {2, 2}));
  paddings[1] = 1;
  const AnyTensor flat = TFE_TRY(reshaped(call, call.inputs[0], {voxels, from[4]}));
  const AnyTensor padded = TFE_TRY(call.compute("Pad", {flat, paddings.tensor}));
  return give(call, reshaped(call, TFE_TRY(picked(call, padded, sources)), shape));
}

inline Result<NodeKernel> bind_volume_patches(const NodeBinding& binding) {
  const Ints sizes = TFE_TRY(window_attr(binding, "ksizes", 3));
  const Ints strides = TFE_TRY(window_attr(binding, "strides", 3));
  const bool same = TFE_TRY(chosen_attr(binding, "padding", {"VALID", "SAME"})) == 1;
  return [=](NodeCall& call) { return cut_volume_patches(call, sizes, strides, same); };
}

}  // namespace detail::media

namespace ops {

struct Dilation2D : detail::GraphOpBase {
  static constexpr std::string_view name = "Dilation2D";
  static constexpr std::string_view arguments = "input:T filter:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Cast";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_dilation(binding);
  }
};

struct ExtractVolumePatches : detail::GraphOpBase {
  static constexpr std::string_view name = "ExtractVolumePatches";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "patches:T";
  static constexpr std::string_view uses = "GatherV2 Pad Reshape";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_volume_patches(binding);
  }
};

}  // namespace ops

namespace detail {
using ImageWindowOps = TypeList<ops::Dilation2D, ops::ExtractVolumePatches>;
}  // namespace detail
}  // namespace tfe
