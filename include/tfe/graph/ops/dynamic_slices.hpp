#pragma once

// How text generators read and update their caches.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

/// Where a block of `sizes` begins: as near to `starts` as keeps it inside `whole`.
inline Result<Ints> clamped_starts(const Shape& whole, const AnyTensor& starts, const Ints& sizes) {
  Ints begin = TFE_TRY(integers_of(starts, "the indices"));
  if (begin.size() != sizes.size() || std::cmp_not_equal(sizes.size(), whole.rank())) {
    return invalid_argument("shape {} needs a start and a size for each axis, got {} and {}", whole,
                            begin, sizes);
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::int64_t size = whole[static_cast<int>(i)];
    if (sizes[i] < 0 || sizes[i] > size) {
      return invalid_argument("a block of {} doesn't fit in shape {}", sizes, whole);
    }
    begin[i] = std::clamp<std::int64_t>(begin[i], 0, size - sizes[i]);
  }
  return begin;
}

/// Changes the rows `i` of `x` by `v`, as a new tensor: `x` itself stays as it is.
template <class Def>
struct ChangesRows : Op<Def> {
  static constexpr std::string_view arguments = "x:T i:int32 v:T";
  static constexpr std::string_view results = "y:T";
  static Result<Ints> wrapped_rows(const Composer& c) {
    const Shape shape = TFE_TRY(shape_of(c[0]));
    Ints rows = TFE_TRY(integers_of(c[1], "i"));
    if (shape.rank() == 0 || (shape[0] == 0 && !rows.empty())) {
      return invalid_argument("x must have rows, got shape {}", shape);
    }
    for (std::int64_t& row : rows) {
      row %= shape[0];
      if (row < 0) row += shape[0];
    }
    return rows;
  }
  static Status scatter(Composer& c, std::string_view op, const Value& values) {
    const Ints rows = TFE_TRY(wrapped_rows(c));
    const Value indices = make_integers(c.call, rows, DType::Int64, {rows.size(), 1});
    return c.give(c(op, {c[0], indices, values}));
  }
};

}  // namespace detail::composed

namespace ops {

struct XlaDynamicSlice : detail::composed::Op<XlaDynamicSlice> {
  static constexpr std::string_view name = "XlaDynamicSlice";
  static constexpr std::string_view arguments =
      "input:T start_indices:Tindices size_indices:Tindices";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Slice";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Ints sizes = TFE_TRY(integers_of(c[2], "size_indices"));
    const Ints begin = TFE_TRY(clamped_starts(TFE_TRY(shape_of(c[0])), c[1], sizes));
    return c.give(c(uses, {c[0], c.integers(begin), c.integers(sizes)}));
  }
};

struct XlaDynamicUpdateSlice : detail::composed::Op<XlaDynamicUpdateSlice> {
  static constexpr std::string_view name = "XlaDynamicUpdateSlice";
  static constexpr std::string_view arguments = "input:T update:T indices:Tindices";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "TensorStridedSliceUpdate";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Ints sizes = TFE_TRY(shape_of(c[1])).sizes();
    const Ints begin = TFE_TRY(clamped_starts(TFE_TRY(shape_of(c[0])), c[2], sizes));
    Ints end;
    Ints strides;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      end.push_back(begin[i] + sizes[i]);
      strides.push_back(1);
    }
    return c.give(c(uses, {c[0], c.integers(begin), c.integers(end), c.integers(strides), c[1]}));
  }
};

struct InplaceUpdate : detail::composed::ChangesRows<InplaceUpdate> {
  static constexpr std::string_view name = "InplaceUpdate";
  static constexpr std::string_view uses = "TensorScatterUpdate";
  static Status compose(Composer& c) { return scatter(c, uses, c[2]); }
};

struct InplaceAdd : detail::composed::ChangesRows<InplaceAdd> {
  static constexpr std::string_view name = "InplaceAdd";
  static constexpr std::string_view uses = "TensorScatterAdd";
  static Status compose(Composer& c) { return scatter(c, uses, c[2]); }
};

struct InplaceSub : detail::composed::ChangesRows<InplaceSub> {
  static constexpr std::string_view name = "InplaceSub";
  static constexpr std::string_view uses = "Neg TensorScatterAdd";
  static Status compose(Composer& c) { return scatter(c, "TensorScatterAdd", c("Neg", {c[2]})); }
};

}  // namespace ops

namespace detail {
using DynamicSliceOps = TypeList<ops::XlaDynamicSlice, ops::XlaDynamicUpdateSlice,
                                 ops::InplaceUpdate, ops::InplaceAdd, ops::InplaceSub>;
}  // namespace detail
}  // namespace tfe
