#pragma once

// What turns a training loop into a data-parallel one.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "tfe/distributed/mpi/collectives.hpp"
#include "tfe/ops/slice.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::mpi {

/// Gives every rank's variables the values of the root's. If one fails, none is changed.
template <Element T, DeviceType Device>
Status broadcast_variables(const Cluster& cluster,
                           const std::vector<Variable<T, Device>>& variables, int root = 0,
                           Location caller = Location::current()) {
  std::vector<TensorHandle<T, Device>> values;
  values.reserve(variables.size());
  for (const auto& each : variables)
    values.push_back(TFE_TRY(broadcast(cluster, each, root, caller)));
  // A rank with a longer list disagrees with the others here.
  if (!values.empty()) {
    detail::DeviceState& host = detail::device_state_of(values[0])->host();
    TFE_TRY(barrier(cluster, DeviceRef<Cpu>(host), caller));
  }
  const detail::Uninterruptible all_or_none;
  for (std::size_t i = 0; i < values.size(); ++i) TFE_TRY(variables[i].assign(values[i], caller));
  return {};
}

/// This rank's run of the rows of `x`, which needs no other rank. Where they don't divide evenly,
/// the first ranks get one more each.
template <TensorLike X>
Result<detail::HandleOf<X>> shard(const Cluster& cluster, const X& x,
                                  Location caller = Location::current()) {
  const auto whole = TFE_TRY(detail::handle_of(x, "shard", caller));
  Shape shape = whole.shape();
  if (shape.rank() < 1 || shape[0] < 0) {
    shape = TFE_TRY(detail::attributed(detail::full_shape(whole), "shard", caller));
  }
  if (shape.rank() == 0) {
    return detail::attributed<detail::HandleOf<X>>(
        invalid_argument("the tensor must have rows to deal out, got a scalar"), "shard", caller);
  }
  const std::int64_t rank = cluster.rank();
  const std::int64_t each = shape[0] / cluster.size();
  const std::int64_t spare = shape[0] % cluster.size();
  Ints begin = {rank * each + std::min(rank, spare)};
  Ints size = {each + (rank < spare ? 1 : 0)};
  for (int axis = 1; axis < shape.rank(); ++axis) {
    begin.push_back(0);
    size.push_back(-1);
  }
  return tfe::slice(whole, std::move(begin), std::move(size), caller);
}

/// The options of `average_gradients`.
struct AverageOptions {
  /// Neighbours in the list that fit in this many bytes together travel as one.
  std::int64_t bucket_bytes = std::int64_t{512} << 10;
};

/// The mean over the ranks of each tensor of a list, such as a tape's gradients. It is one
/// collective, in which a bucket travels while the next is packed and the one before is added up.
template <Element T, DeviceType Device>
Result<std::vector<TensorHandle<T, Device>>> average_gradients(
    const Cluster& cluster, const Result<std::vector<TensorHandle<T, Device>>>& gradients,
    const AverageOptions& options = {}, Location caller = Location::current()) {
  static_assert(dtypes::inexact.contains(dtype_of<T>),
                "average_gradients takes floating-point and complex tensors: use tfe::cast.");
  namespace own = detail::mpi;
  using Def = own::AllReduce<false>;
  using List = std::vector<TensorHandle<T, Device>>;
  const auto act = [&](const std::shared_ptr<own::Group>& group) -> Result<List> {
    if (options.bucket_bytes < 0) {
      return invalid_argument("bucket_bytes must be 0 or more, got {}", options.bucket_bytes);
    }
    List list = TFE_TRY(gradients);
    std::vector<TensorHandle<T, Cpu>> staged;
    staged.reserve(list.size());
    for (const auto& each : list) staged.push_back(TFE_TRY(own::to_host(each, caller)));
    detail::DeviceState* const host = list.empty() ? TFE_TRY(detail::state_of(default_device()))
                                                   : detail::device_state_of(staged[0]);
    const AnyTensor handle = TFE_TRY(own::handle_on(group, *host));
    const own::Settings settings = {group->size, 0, Reduction::Mean, options.bucket_bytes};
    staged = TFE_TRY(own::run_on_list<Def>({handle, settings}, staged, caller));
    for (std::size_t i = 0; i < list.size(); ++i) {
      list[i] = TFE_TRY(own::back_beside(list[i], std::move(staged[i]), caller));
    }
    return list;
  };
  return own::on_cluster(cluster, Def::name, caller, act);
}

/// The same for a plain list.
template <Element T, DeviceType Device>
auto average_gradients(const Cluster& cluster, std::vector<TensorHandle<T, Device>> gradients,
                       const AverageOptions& options = {}, Location caller = Location::current()) {
  return average_gradients(cluster, Result<decltype(gradients)>(std::move(gradients)), options,
                           caller);
}

}  // namespace tfe::mpi
