#pragma once

// Ops that put strings end to end.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/text/elements.hpp"

namespace tfe {
namespace detail::text {

/// Joins the inputs' elements, broadcast to `shape`.
inline Status join_inputs(const NodeCall& call, const Shape& shape, std::string_view separator) {
  std::vector<Elements> parts;
  parts.reserve(call.inputs.size());
  for (const AnyTensor& input : call.inputs) {
    parts.push_back(TFE_TRY(Elements::of(input, DType::String, "each input")));
  }
  Output output(call, DType::String);
  TFE_TRY(output.reserve(shape));
  for (std::int64_t i = 0, count = shape.num_elements(); i < count; ++i) {
    TFE_TRY(output.push(""));
    for (const Elements& part : parts) {
      if (&part != parts.data()) TFE_TRY(output.extend(separator));
      TFE_TRY(output.extend(part[broadcast_source(i, shape, part.shape())]));
    }
  }
  return output.finish(shape);
}

inline Status join_alike(const NodeCall& call, std::string_view separator) {
  Shape shape;
  for (const AnyTensor& input : call.inputs) {
    if (input.rank() == 0) continue;
    if (shape.rank() > 0 && shape != input.shape()) {
      return invalid_argument("the inputs must be scalars or have one shape, got {} and {}", shape,
                              input.shape());
    }
    shape = input.shape();
  }
  return join_inputs(call, shape, separator);
}

/// How far into a tensor of `shape` the `index`th combination of `axes` is. The first is fastest.
inline std::int64_t offset_along(const Shape& shape, const std::vector<int>& axes,
                                 std::int64_t index) {
  std::int64_t offset = 0;
  for (const int axis : axes) {
    offset += index % shape[axis] * shape.num_elements(axis + 1, shape.rank());
    index /= shape[axis];
  }
  return offset;
}

inline Status join_axes(const NodeCall& call, bool keep_dims, std::string_view separator) {
  const Elements input = TFE_TRY(Elements::of(call.inputs[0], DType::String, "the input"));
  const IndexView asked = TFE_TRY(integers_in(call.inputs[1], "the axes"));
  std::vector<int> joined_axes;
  std::int64_t parts = 1;
  for (std::int64_t i = 0; i < asked.size(); ++i) {
    const int axis = TFE_TRY(checked_axis(asked[i], input.shape()));
    if (std::ranges::count(joined_axes, axis) > 0) {
      return invalid_argument("axis {} is listed twice", axis);
    }
    joined_axes.push_back(axis);
    parts *= input.shape()[axis];
  }
  std::vector<int> kept_axes;
  Shape shape;
  for (int axis = 0; axis < input.shape().rank(); ++axis) {
    const bool kept = std::ranges::count(joined_axes, axis) == 0;
    if (kept) kept_axes.insert(kept_axes.begin(), axis);
    if (kept || keep_dims) shape.push_back(kept ? input.shape()[axis] : 1);
  }
  Output output(call, DType::String);
  TFE_TRY(output.reserve(shape));
  for (std::int64_t i = 0, count = shape.num_elements(); i < count; ++i) {
    const std::int64_t start = offset_along(input.shape(), kept_axes, i);
    TFE_TRY(output.push(""));
    for (std::int64_t part = 0; part < parts; ++part) {
      if (part > 0) TFE_TRY(output.extend(separator));
      TFE_TRY(output.extend(input[start + offset_along(input.shape(), joined_axes, part)]));
    }
  }
  return output.finish(shape);
}

inline Status join_segments(const NodeCall& call, std::string_view separator) {
  const Elements input = TFE_TRY(Elements::of(call.inputs[0], DType::String, "the input"));
  const IndexView ids = TFE_TRY(integers_in(call.inputs[1], "the segment ids"));
  const std::int64_t segments = TFE_TRY(one_integer(call.inputs[2], "num_segments"));
  const int rank = ids.shape().rank();
  if (rank > input.shape().rank() || axes_of(input.shape(), 0, rank) != ids.shape()) {
    return invalid_argument("the segment ids' shape {} must start the input's, {}", ids.shape(),
                            input.shape());
  }
  const Shape row = axes_of(input.shape(), rank, input.shape().rank());
  const Shape shape = joined({segments}, row);
  Output output(call, DType::String);
  TFE_TRY(output.reserve(shape));
  std::vector<std::int64_t> order(static_cast<std::size_t>(ids.size()));
  std::iota(order.begin(), order.end(), 0);
  const auto id_of = [&](std::int64_t at) { return ids[at]; };
  for (const std::int64_t at : order) {
    if (ids[at] < 0 || ids[at] >= segments) {
      return invalid_argument("segment id {} is outside [0, {})", ids[at], segments);
    }
  }
  std::ranges::sort(order, {}, [&](std::int64_t at) { return std::pair(ids[at], at); });
  const std::int64_t width = row.num_elements();
  for (std::int64_t i = 0; i < segments * width; ++i) {
    const auto members = std::ranges::equal_range(order, i / width, {}, id_of);
    TFE_TRY(output.push(""));
    // TensorFlow puts no separator after empty strings at the start.
    bool started = false;
    for (const std::int64_t at : members) {
      const std::string_view part = input[at * width + i % width];
      if (started) TFE_TRY(output.extend(separator));
      TFE_TRY(output.extend(part));
      started |= !part.empty();
    }
  }
  return output.finish(shape);
}

}  // namespace detail::text

namespace ops {

struct AddStrings : detail::GraphOpBase {
  static constexpr std::string_view name = "Add";
  static constexpr std::array<std::string_view, 1> aliases = {"AddV2"};
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::string_view results = "z:T";

  static Status run(detail::NodeCall& call) {
    const Shape shape =
        TFE_TRY(detail::broadcast_shapes(call.inputs[0].shape(), call.inputs[1].shape()));
    return detail::text::join_inputs(call, shape, "");
  }
};

struct StringJoin : detail::GraphOpBase {
  static constexpr std::string_view name = "StringJoin";
  static constexpr std::string_view arguments = "inputs:N*string";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const std::string separator = TFE_TRY(detail::text::string_attr(binding, "separator"));
    return detail::NodeKernel(
        [separator](detail::NodeCall& call) { return detail::text::join_alike(call, separator); });
  }
};

struct ReduceJoin : detail::GraphOpBase {
  static constexpr std::string_view name = "ReduceJoin";
  static constexpr std::string_view arguments = "inputs:string reduction_indices:int32";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool keep_dims = TFE_TRY(binding.attr("keep_dims", false));
    const std::string separator = TFE_TRY(detail::text::string_attr(binding, "separator"));
    return detail::NodeKernel([keep_dims, separator](detail::NodeCall& call) {
      return detail::text::join_axes(call, keep_dims, separator);
    });
  }
};

struct UnsortedSegmentJoin : detail::GraphOpBase {
  static constexpr std::string_view name = "UnsortedSegmentJoin";
  static constexpr std::string_view arguments =
      "inputs:string segment_ids:Tindices num_segments:Tnumsegments";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const std::string separator = TFE_TRY(detail::text::string_attr(binding, "separator"));
    return detail::NodeKernel([separator](detail::NodeCall& call) {
      return detail::text::join_segments(call, separator);
    });
  }
};

}  // namespace ops

namespace detail {
using StringJoinOps =
    TypeList<ops::AddStrings, ops::StringJoin, ops::ReduceJoin, ops::UnsortedSegmentJoin>;
}  // namespace detail

}  // namespace tfe
