#pragma once

// Ops that tell equal elements or slices apart, of numbers or strings.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/ops/composer.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe {
namespace detail::composed {

/// A number per element, the same for equal ones, counted in order of first appearance.
inline Result<Ints> element_ids(const Composer& c, const AnyTensor& x) {
  if (x.dtype() != DType::String) {
    const Tensors found =
        TFE_TRY(c.all("Unique", {c.reshape(x, {-1})}, {{"out_idx", DType::Int64}}));
    return integers_of(found[1], "idx");
  }
  const AnyTensor value = TFE_TRY(on_host(x));
  const std::span<const std::string> strings = TFE_TRY(strings_of(value));
  std::map<std::string_view, std::int64_t> known;
  Ints ids;
  for (const std::string& each : strings)
    ids.push_back(known.emplace(each, known.size()).first->second);
  return ids;
}

/// The same for the slices along an axis.
inline Result<Ints> slice_ids(const Composer& c, const AnyTensor& x, const Shape& shape, int axis) {
  if (shape.num_elements() == 0 && shape[axis] > 0) {
    return invalid_argument("the slices along axis {} of {} are empty", axis, shape);
  }
  Ints elements = TFE_TRY(element_ids(c, x));
  if (shape.rank() == 1) return elements;
  const std::int64_t outer = shape.num_elements(0, axis);
  const std::int64_t inner = shape.num_elements(axis + 1, shape.rank());
  std::map<std::vector<std::int64_t>, std::int64_t> known;
  Ints ids;
  for (std::int64_t i = 0; i < shape[axis]; ++i) {
    TFE_TRY(c.call.check_stop());
    std::vector<std::int64_t> key;
    for (std::int64_t j = 0; j < outer; ++j) {
      const std::int64_t* const run = elements.data() + (j * shape[axis] + i) * inner;
      key.insert(key.end(), run, run + inner);
    }
    ids.push_back(known.emplace(std::move(key), known.size()).first->second);
  }
  return ids;
}

/// `axes` is empty for a vector's elements.
inline Status give_distinct(Composer& c, const Ints& axes, bool with_counts) {
  const Shape shape = TFE_TRY(shape_of(c[0]));
  if (axes.size() > 1 || (axes.empty() && shape.rank() != 1)) {
    return invalid_argument("it needs a vector or one axis, got shape {} and {} axes", shape,
                            axes.size());
  }
  const int axis = TFE_TRY(checked_axis(axes.empty() ? 0 : axes[0], shape));
  const Ints ids = TFE_TRY(slice_ids(c, c[0], shape, axis));
  Ints firsts;
  Ints counts;
  for (std::int64_t i = 0; i < shape[axis]; ++i) {
    if (std::cmp_equal(ids[i], firsts.size())) {
      firsts.push_back(i);
      counts.push_back(0);
    }
    ++counts[ids[i]];
  }
  const DType index_type = TFE_TRY(c.attr("out_idx", DType::Int32));
  TFE_TRY(c.give(c("GatherV2", {c[0], c.integers(firsts), c.integer(axis)})));
  TFE_TRY(c.give(make_integers(c.call, ids, index_type)));
  return with_counts ? c.give(make_integers(c.call, counts, index_type)) : Status();
}

}  // namespace detail::composed

namespace ops {

struct UniqueV2 : detail::composed::Op<UniqueV2> {
  static constexpr std::string_view name = "UniqueV2";
  static constexpr std::string_view arguments = "x:T axis:Taxis";
  static constexpr std::string_view results = "y:T idx:out_idx";
  static constexpr std::string_view uses = "GatherV2 Reshape Unique";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    return give_distinct(c, TFE_TRY(integers_of(c[1], "axis")), false);
  }
};

struct UniqueWithCountsV2 : detail::composed::Op<UniqueWithCountsV2> {
  static constexpr std::string_view name = "UniqueWithCountsV2";
  static constexpr std::string_view arguments = "x:T axis:Taxis";
  static constexpr std::string_view results = "y:T idx:out_idx count:out_idx";
  static constexpr std::string_view uses = "GatherV2 Reshape Unique";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    return give_distinct(c, TFE_TRY(integers_of(c[1], "axis")), true);
  }
};

struct ListDiff : detail::composed::Op<ListDiff> {
  static constexpr std::string_view name = "ListDiff";
  static constexpr std::string_view arguments = "x:T y:T";
  static constexpr std::string_view results = "out:T idx:out_idx";
  static constexpr std::string_view uses = "ConcatV2 GatherV2 Reshape Unique";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const std::int64_t size = TFE_TRY(detail::with_rank(TFE_TRY(shape_of(c[0])), 1, "x"))[0];
    const Ints ids = TFE_TRY(element_ids(c, TFE_TRY(c("ConcatV2", {c[0], c[1], c.integer(0)}))));
    std::vector<bool> removed(ids.size());
    for (const auto* id = ids.begin() + size; id != ids.end(); ++id) {
      removed[static_cast<std::size_t>(*id)] = true;
    }
    Ints kept;
    for (std::int64_t i = 0; i < size; ++i) {
      if (!removed[static_cast<std::size_t>(ids[i])]) kept.push_back(i);
    }
    TFE_TRY(c.give(c("GatherV2", {c[0], c.integers(kept), c.integer(0)})));
    return c.give(make_integers(c.call, kept, TFE_TRY(c.attr("out_idx", DType::Int32))));
  }
};

}  // namespace ops

namespace detail {
using DistinctOps = TypeList<ops::UniqueV2, ops::UniqueWithCountsV2, ops::ListDiff>;
}  // namespace detail
}  // namespace tfe
