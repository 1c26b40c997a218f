#pragma once

// The window kernels want channels last. This runs them on either layout, and in a wider type.

#include <cstdint>
#include <type_traits>

#include "tfe/core/allocate.hpp"
#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/transpose_loop.hpp"
#include "tfe/ops/window_attrs.hpp"

namespace tfe::detail {

/// A kernel's argument that is in `format`. Filters, which have one layout, say NHWC.
template <class T>
struct Images {
  View<T> view;
  DataFormat format = DataFormat::NHWC;
};

/// The permutation of `rank` axes that rotates all but the first by `places` to the left.
inline Ints rotated_after_batch(int rank, int places) {
  Ints perm = {0};
  for (int axis = 0; axis < rank - 1; ++axis) perm.push_back(1 + (axis + places) % (rank - 1));
  return perm;
}

template <class T>
Status permute_into(const Workers& workers, const AnyTensor& from, const Ints& perm,
                    const AnyTensor& to) {
  return transpose_elements<sizeof(T)>(workers, permuted_walk(from.shape(), perm), from.size(),
                                       data_of(from)->data, data_of(to)->data);
}

/// Calls `compute` with a pointer to NHWC elements of type `Wide` for each argument.
template <class Wide, class Compute>
Status compute_channels_last(const Workers& /*workers*/, const Compute& compute) {
  return compute();
}

template <class Wide, class Compute, class T, class... Rest>
Status compute_channels_last(const Workers& workers, const Compute& compute, Images<T> first,
                             Rest... rest) {
  const bool permutes = first.format == DataFormat::NCHW;
  const AnyTensor& given = first.view.tensor();
  const int rank = first.view.rank();
  AnyTensor copy;
  if (permutes) {
    const Ints perm = rotated_after_batch(rank, 1);
    Shape permuted;
    for (const std::int64_t axis : perm) permuted.push_back(given.shape()[axis]);
    copy = TFE_TRY(allocate_on_host(given.dtype(), permuted, nullptr));
    if (std::is_const_v<T>) TFE_TRY(permute_into<T>(workers, given, perm, copy));
  }
  const auto with_rest = [&](auto* data) {
    return compute_channels_last<Wide>(
        workers, [&](auto... others) { return compute(data, others...); }, rest...);
  };
  TFE_TRY(compute_in<Wide>(workers, with_rest, permutes ? View<T>(copy) : first.view));
  if (!permutes || std::is_const_v<T>) return {};
  return permute_into<T>(workers, copy, rotated_after_batch(rank, rank - 2), given);
}

}  // namespace tfe::detail
