#pragma once

// Combines the parts of a parallel tensor. The result is computed once, in the order of the
// components, and then replicated, so every part has the same bits on any kind of device. It is all
// written in ops, which give it its gradients.

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/devices/pack.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/division.hpp"

namespace tfe {
namespace detail {

/// Replicates `reduce(parts)`, where the parts have one shape and are on the first component.
template <class X, class Reduce>
Result<HandleOf<X>> reduce_across(const X& x, std::string_view name, Location caller,
                                  const Reduce& reduce) {
  using Tensor = HandleOf<X>;
  const Tensor whole = TFE_TRY(handle_of(x, name, caller));
  std::vector<Tensor> parts =
      TFE_TRY(unpack_with<Tensor>(spanning_op<UnpackPart, Tensor>(), whole, name, caller));
  const Shape first = TFE_TRY(full_shape(parts[0]));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (const Shape other = TFE_TRY(full_shape(parts[i])); other != first) {
      return attributed<Tensor>(
          invalid_argument("the parts must have one shape, got {} and {}", first, other), name,
          caller);
    }
    parts[i] = TFE_TRY(copy_to(std::move(parts[i]), device_of(parts[0]), caller));
  }
  return tfe::replicate(reduce(std::move(parts)), device_of(whole), caller);
}

/// Applies `reduce` to each tensor of a list.
template <class X, class Reduce>
Result<std::vector<HandleOf<X>>> reduce_each(const std::vector<X>& list, const Reduce& reduce) {
  std::vector<HandleOf<X>> reduced;
  reduced.reserve(list.size());
  for (const X& each : list) reduced.push_back(TFE_TRY(reduce(each)));
  return reduced;
}

/// combine(combine(parts[0], parts[1]), parts[2]) and so on.
template <class Tensor, class Combine>
Result<Tensor> fold_parts(std::vector<Tensor> parts, const Combine& combine) {
  Tensor total = std::move(parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    total = TFE_TRY(Result<Tensor>(combine(std::move(total), std::move(parts[i]))));
  }
  return total;
}

template <class Tensor>
Result<Tensor> sum_of_parts(std::vector<Tensor> parts, Location caller) {
  return fold_parts(std::move(parts), [caller](Tensor a, Tensor b) {
    return tfe::add(std::move(a), std::move(b), caller);
  });
}

template <class T, class Device>
Result<TensorHandle<T, Device>> mean_of_parts(std::vector<TensorHandle<T, Device>> parts,
                                              Location caller) {
  if constexpr (std::is_same_v<T, Computed<T>>) {
    const auto count = static_cast<int>(parts.size());
    return tfe::divide(sum_of_parts(std::move(parts), caller), count, caller);
  } else {  // The sum can overflow a 16-bit float where the mean doesn't.
    std::vector<TensorHandle<Computed<T>, Device>> wide;
    wide.reserve(parts.size());
    for (auto& part : parts) {
      wide.push_back(TFE_TRY(tfe::cast<Computed<T>>(std::move(part), caller)));
    }
    return tfe::cast<T>(mean_of_parts(std::move(wide), caller), caller);
  }
}

}  // namespace detail

/// A parallel tensor whose every part is the parts of `x`, which must have one shape, folded from
/// the first by `combine(total, part)`. That is written in ops, such as `tfe::maximum`.
template <TensorLike X, class Combine>
Result<detail::HandleOf<X>> all_reduce(const X& x, const Combine& combine,
                                       Location caller = Location::current()) {
  return detail::reduce_across(x, "all_reduce", caller, [&](auto parts) {
    return detail::fold_parts(std::move(parts), combine);
  });
}

/// Gives every component the sum of the parts, which must have one shape.
template <TensorLike X>
Result<detail::HandleOf<X>> all_reduce_sum(const X& x, Location caller = Location::current()) {
  return detail::reduce_across(x, "all_reduce_sum", caller, [caller](auto parts) {
    return detail::sum_of_parts(std::move(parts), caller);
  });
}

/// Gives every component the mean of the parts, which must have one shape.
template <TensorLike X>
Result<detail::HandleOf<X>> all_reduce_mean(const X& x, Location caller = Location::current()) {
  static_assert(dtypes::inexact.contains(dtype_of<detail::ElementOf<X>>),
                "all_reduce_mean takes floating-point and complex tensors: use tfe::cast.");
  return detail::reduce_across(x, "all_reduce_mean", caller, [caller](auto parts) {
    return detail::mean_of_parts(std::move(parts), caller);
  });
}

/// The sum of each tensor of a list, such as a tape's gradients.
template <TensorLike X>
Result<std::vector<detail::HandleOf<X>>> all_reduce_sum(const Result<std::vector<X>>& list,
                                                        Location caller = Location::current()) {
  return detail::reduce_each(TFE_TRY(list),
                             [caller](const X& x) { return tfe::all_reduce_sum(x, caller); });
}

/// The mean of each tensor of a list, such as a tape's gradients.
template <TensorLike X>
Result<std::vector<detail::HandleOf<X>>> all_reduce_mean(const Result<std::vector<X>>& list,
                                                         Location caller = Location::current()) {
  return detail::reduce_each(TFE_TRY(list),
                             [caller](const X& x) { return tfe::all_reduce_mean(x, caller); });
}

}  // namespace tfe
