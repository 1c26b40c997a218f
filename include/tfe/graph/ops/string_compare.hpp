#pragma once

// Ops that tell equal strings from different ones.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "tfe/graph/text/elements.hpp"

namespace tfe {
namespace detail::text {

template <bool WhenEqual>
struct ComparesStrings : GraphOpBase {
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::string_view results = "z:bool";

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const bool must_broadcast = TFE_TRY(binding.attr("incompatible_shape_error", true));
    return NodeKernel([must_broadcast](NodeCall& call) -> Status {
      const Elements x = TFE_TRY(Elements::of(call.inputs[0], DType::String, "x"));
      const Elements y = TFE_TRY(Elements::of(call.inputs[1], DType::String, "y"));
      const Result<Shape> broadcast = broadcast_shapes(x.shape(), y.shape());
      if (must_broadcast) TFE_TRY(broadcast);
      const Shape shape = broadcast.value_or(Shape());
      Output output(call, DType::Bool);
      TFE_TRY(output.reserve(shape));
      for (std::int64_t i = 0, count = shape.num_elements(); i < count; ++i) {
        const bool equal = broadcast && x[broadcast_source(i, shape, x.shape())] ==
                                            y[broadcast_source(i, shape, y.shape())];
        TFE_TRY(output.push(bytes_in(equal == WhenEqual)));
      }
      return output.finish(shape);
    });
  }
};

/// Gives the distinct elements in order of appearance, and where each of the input's is among them.
inline Status unique_strings(const NodeCall& call, DType index_dtype) {
  TFE_TRY(with_rank(call.inputs[0].shape(), 1, "the input"));
  const auto strings = TFE_TRY(strings_of(call.inputs[0]));
  std::unordered_map<std::string_view, std::int64_t> seen;
  Output distinct(call, DType::String);
  Output positions(call, index_dtype);
  for (const std::string& each : strings) {
    const auto [entry, is_new] = seen.try_emplace(each, distinct.size());
    if (is_new) TFE_TRY(distinct.push(each));
    TFE_TRY(positions.push_integer(entry->second));
  }
  TFE_TRY(distinct.finish());
  return positions.finish();
}

inline Status unique_with_counts(const NodeCall& call, DType index_dtype) {
  if (call.inputs[0].dtype() == DType::String) {
    TFE_TRY(unique_strings(call, index_dtype));
  } else {
    const Tensors made = TFE_TRY(call.run("Unique", call.inputs, {{"out_idx", index_dtype}}));
    for (const AnyTensor& each : made) call.outputs.push_back(TFE_TRY(on_host(each)));
  }
  std::vector<std::int64_t> counts(static_cast<std::size_t>(call.outputs[0].size()));
  const IndexView positions(call.outputs[1]);
  for (std::int64_t i = 0; i < positions.size(); ++i)
    ++counts[static_cast<std::size_t>(positions[i])];
  Output output(call, index_dtype);
  for (const std::int64_t count : counts) TFE_TRY(output.push_integer(count));
  return output.finish();
}

template <auto Find>
struct FindsUnique : GraphOpBase {
  static constexpr std::string_view arguments = "x:T";

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const DType dtype = TFE_TRY(dtype_attr(binding, "out_idx", DType::Int32, index_dtypes));
    return NodeKernel([dtype](NodeCall& call) { return Find(call, dtype); });
  }
};

}  // namespace detail::text

namespace ops {

struct EqualStrings : detail::text::ComparesStrings<true> {
  static constexpr std::string_view name = "Equal";
};

struct NotEqualStrings : detail::text::ComparesStrings<false> {
  static constexpr std::string_view name = "NotEqual";
};

struct UniqueStrings : detail::text::FindsUnique<detail::text::unique_strings> {
  static constexpr std::string_view name = "Unique";
  static constexpr std::string_view results = "y:T idx:out_idx";
};

struct UniqueWithCounts : detail::text::FindsUnique<detail::text::unique_with_counts> {
  static constexpr std::string_view name = "UniqueWithCounts";
  static constexpr std::string_view results = "y:T idx:out_idx count:out_idx";
  static constexpr std::string_view uses = "Unique";
};

}  // namespace ops

namespace detail {
using StringCompareOps =
    TypeList<ops::EqualStrings, ops::NotEqualStrings, ops::UniqueStrings, ops::UniqueWithCounts>;
}  // namespace detail

}  // namespace tfe
