#pragma once

// Optionals, and the arithmetic that a graph's own gradient nodes do on them and on lists.

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/ops/tensor_list.hpp"

namespace tfe {
namespace detail::lists {

inline Result<const Contents*> optional_of(const AnyTensor& tensor) {
  const Contents* const contents = contents_of(tensor);
  if (contents != nullptr && contents->is_optional) return contents;
  return invalid_argument("expected an optional, got another {} tensor", tensor.dtype());
}

/// `max_nesting` bounds the recursion here and in `sum_of`.
inline Value zeros_like(const NodeCall& call, const AnyTensor& tensor) {
  const Contents* const contents = contents_of(tensor);
  if (contents == nullptr) return call.compute("ZerosLike", {tensor});
  Contents zeroed = *contents;
  for (AnyTensor& item : zeroed.items) {
    TFE_TRY(call.check_stop());
    if (!item.is_null()) item = TFE_TRY(zeros_like(call, item));
  }
  return make_variant(call, std::move(zeroed));
}

/// A null tensor is one that was never set.
inline Value sum_of(const NodeCall& call, const AnyTensor& a, const AnyTensor& b) {
  if (a.is_null() || b.is_null()) return a.is_null() ? b : a;
  const Contents* const left = contents_of(a);
  const Contents* const right = contents_of(b);
  if (left == nullptr || right == nullptr) return call.compute("AddN", {a, b});
  if (left->dtype != right->dtype || left->items.size() != right->items.size()) {
    return invalid_argument("it can't add a list of {} {} tensors to one of {} {} tensors",
                            left->items.size(), left->dtype, right->items.size(), right->dtype);
  }
  Contents sum = *left;
  sum.element_shape = TFE_TRY(merged(left->element_shape, right->element_shape));
  sum.nesting = std::max(left->nesting, right->nesting);
  for (std::size_t i = 0; i < sum.items.size(); ++i) {
    TFE_TRY(call.check_stop());
    sum.items[i] = TFE_TRY(sum_of(call, sum.items[i], right->items[i]));
  }
  return make_variant(call, std::move(sum));
}

}  // namespace detail::lists

namespace ops {

struct OptionalNone : detail::GraphOpBase {
  static constexpr std::string_view name = "OptionalNone";
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "optional:variant";
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    return give(call, make_variant(call, {.is_optional = true}));
  }
};

struct OptionalFromValue : detail::GraphOpBase {
  static constexpr std::string_view name = "OptionalFromValue";
  static constexpr std::string_view arguments = "components:Toutput_types*Toutput_types";
  static constexpr std::string_view results = "optional:variant";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    Contents optional = {.items = {call.inputs.begin(), call.inputs.end()}, .is_optional = true};
    for (const AnyTensor& item : call.inputs) TFE_TRY(note_nesting(optional, item));
    return give(call, make_variant(call, std::move(optional)));
  }
};

struct OptionalHasValue : detail::GraphOpBase {
  static constexpr std::string_view name = "OptionalHasValue";
  static constexpr std::string_view arguments = "optional:variant";
  static constexpr std::string_view results = "has_value:bool";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    const bool empty = TFE_TRY(optional_of(call.inputs[0]))->items.empty();
    return give(call, detail::composed::make_number(call, empty ? 0 : 1, DType::Bool));
  }
};

struct OptionalGetValue : detail::composed::Op<OptionalGetValue> {
  static constexpr std::string_view name = "OptionalGetValue";
  static constexpr std::string_view arguments = "optional:variant";
  static constexpr std::string_view results = "components:output_types*output_types";
  static Status compose(Composer& c) {
    const auto& items = TFE_TRY(detail::lists::optional_of(c[0]))->items;
    if (items.empty()) return invalid_argument("the optional has no value");
    const auto types = TFE_TRY(c.attr<std::vector<DType>>("output_types"));
    if (!std::ranges::equal(items, types, {}, &AnyTensor::dtype)) {
      return invalid_argument("the optional's {} tensors don't match the {} output_types",
                              items.size(), types.size());
    }
    for (const AnyTensor& item : items) c.call.outputs.push_back(item);
    return {};
  }
};

struct ZerosLikeVariant : detail::GraphOpBase {
  static constexpr std::string_view name = "ZerosLike";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static constexpr std::string_view uses = "ZerosLike";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    using namespace detail::lists;
    return give(call, zeros_like(call, call.inputs[0]));
  }
};

struct AddNVariant : detail::GraphOpBase {
  static constexpr std::string_view name = "AddN";
  static constexpr std::string_view arguments = "inputs:N*T";
  static constexpr std::string_view results = "sum:T";
  static constexpr std::string_view uses = "AddN";
  static constexpr bool passes_tensors_on = true;
  static Status run(detail::NodeCall& call) {
    if (call.inputs.empty()) return invalid_argument("it needs at least one input");
    AnyTensor sum;
    for (const AnyTensor& term : call.inputs) sum = TFE_TRY(detail::lists::sum_of(call, sum, term));
    return detail::lists::give(call, std::move(sum));
  }
};

}  // namespace ops

namespace detail {
using OptionalOps = TypeList<ops::OptionalNone, ops::OptionalFromValue, ops::OptionalHasValue,
                             ops::OptionalGetValue, ops::ZerosLikeVariant, ops::AddNVariant>;
}  // namespace detail
}  // namespace tfe
