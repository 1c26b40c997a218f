#pragma once

// What transforms take and return: a tensor, a range or tuple of groups, or a `Result` of any.

#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/tape.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe::detail {

template <class Group>
struct WithoutResult : std::type_identity<Group> {};
template <class Group>
struct WithoutResult<Result<Group>> : std::type_identity<Group> {};

template <class Group>
using ValueIn = typename WithoutResult<std::remove_cvref_t<Group>>::type;

template <class Group>
concept GroupOrResult = TensorGroup<ValueIn<Group>>;

/// The same grouping of plain handles, with vectors for ranges.
template <class Group>
using HandlesOf = GradientsOf<ValueIn<Group>>;

template <class X>
inline constexpr bool is_inexact_tensor = dtypes::inexact.contains(dtype_of<ElementOf<X>>);

/// `for_each_tensor`, or the group's own failure.
template <class Group, class Visit>
Status visit_group(const Group& group, const Visit& visit) {
  if constexpr (is_result<Group>) {
    if (!group) return Failure(group.error());
    return for_each_tensor(*group, visit);
  } else {
    return for_each_tensor(group, visit);
  }
}

/// A group's tensors in order. Variables are read.
template <class Group>
Result<std::vector<AnyTensor>> flatten_group(const Group& group, std::string_view op,
                                             Location caller) {
  std::vector<AnyTensor> tensors;
  TFE_TRY(visit_group(group, [&](const auto& tensor) -> Status {
    tensors.push_back(TFE_TRY(erased_of(tensor, op, caller)));
    return {};
  }));
  return tensors;
}

/// `tensors`, typed and grouped like `group`, which has as many.
template <class Group>
HandlesOf<Group> grouped_like(const Group& group, std::vector<AnyTensor> tensors) {
  AnyTensor* next = tensors.data();
  if constexpr (is_result<Group>) {
    return regroup(*group, next);
  } else {
    return regroup(group, next);
  }
}

template <class Group>
Result<HandlesOf<Group>> handles_of(const Group& group, std::string_view op, Location caller) {
  return grouped_like(group, TFE_TRY(flatten_group(group, op, caller)));
}

/// New handles to the same elements, which differ from each other and from any that a callable
/// has captured. That keeps nested derivatives at one point apart.
template <class Group>
Result<HandlesOf<Group>> fresh_handles(const Group& group, std::string_view op, Location caller) {
  std::vector<AnyTensor> tensors;
  TFE_TRY(visit_group(group, [&]<class X>(const X& tensor) -> Status {
    static_assert(TensorLike<X>, "This tensor needs a static dtype: give it one with tfe::as<T>.");
    tensors.push_back(TFE_TRY(tfe::identity(handle_of(tensor, op, caller), caller)).erased());
    return {};
  }));
  return grouped_like(group, std::move(tensors));
}

/// Fresh handles for the point at which a callable is differentiated.
template <class Group>
Result<HandlesOf<Group>> point_of(const Group& group, std::string_view op, Location caller) {
  TFE_TRY(visit_group(group, []<class X>(const X& /*tensor*/) {
    static_assert(is_inexact_tensor<X>,
                  "Derivatives are taken at floating-point or complex tensors: convert this one "
                  "with tfe::cast, or let the callable capture it.");
    return Status();
  }));
  return fresh_handles(group, op, caller);
}

/// What `function` returns at a point of this type, as handles.
template <class Function, class Point>
using ImageOf = HandlesOf<std::invoke_result_t<const Function&, const HandlesOf<Point>&>>;

}  // namespace tfe::detail
