#pragma once

// The ops on a cluster. Every rank calls a collective, in the same order and with the same dtype,
// shape and options, or else all get an error that names the difference. A result is on its input's
// device. A gradient is that of the sum of all ranks' targets, so all ranks must ask for it.

#include <memory>

#include "tfe/distributed/mpi/staging.hpp"

namespace tfe::mpi {

/// The ranks' tensors combined element by element, with the same bits on every rank. Ranks that tie
/// for a minimum or maximum share its gradient evenly.
template <TensorLike X>
Result<detail::HandleOf<X>> all_reduce(const Cluster& cluster, const X& x,
                                       Reduction reduction = Reduction::Sum,
                                       Location caller = Location::current()) {
  return detail::mpi::reduce_staged<detail::mpi::AllReduce>(cluster, reduction, x, caller);
}

/// The ranks' tensors joined along the first axis, in the order of the ranks. Scalars give a
/// vector.
template <TensorLike X>
Result<detail::HandleOf<X>> all_gather(const Cluster& cluster, const X& x,
                                       Location caller = Location::current()) {
  return detail::mpi::run_staged<detail::mpi::AllGather>(cluster, {}, x, caller);
}

/// This rank's block of what `all_reduce` would give, cut into equal blocks along the first axis.
template <TensorLike X>
Result<detail::HandleOf<X>> reduce_scatter(const Cluster& cluster, const X& x,
                                           Reduction reduction = Reduction::Sum,
                                           Location caller = Location::current()) {
  return detail::mpi::reduce_staged<detail::mpi::ReduceScatter>(cluster, reduction, x, caller);
}

/// The root's `x`. That of another rank gives only the dtype and shape, and its gradient is zero.
template <TensorLike X>
Result<detail::HandleOf<X>> broadcast(const Cluster& cluster, const X& x, int root = 0,
                                      Location caller = Location::current()) {
  return detail::mpi::run_staged<detail::mpi::Broadcast>(cluster, {.peer = root}, x, caller);
}

/// Cuts the first axis into one equal block per rank. Block i of rank j's result is block j of rank
/// i's `x`.
template <TensorLike X>
Result<detail::HandleOf<X>> all_to_all(const Cluster& cluster, const X& x,
                                       Location caller = Location::current()) {
  return detail::mpi::run_staged<detail::mpi::AllToAll>(cluster, {}, x, caller);
}

/// Sends `x` to the rank `to`, and waits for no receiver unless 1,024 sends are unfinished. Tensors
/// between two ranks keep their order. The result is a scalar zero: add it to a tape's target, and
/// the backward pass receives the gradient of `x` from the matching `receive`.
template <TensorLike X>
Result<detail::HandleOf<X>> send(const Cluster& cluster, const X& x, int to,
                                 Location caller = Location::current()) {
  return detail::mpi::run_staged<detail::mpi::Send>(cluster, {.peer = to}, x, caller);
}

/// The next tensor that the rank `from` sent here, which must have the dtype and shape of `like`.
/// A backward pass that reaches `like`, whose own gradient is zero, sends the result's back.
template <TensorLike X>
Result<detail::HandleOf<X>> receive(const Cluster& cluster, const X& like, int from,
                                    Location caller = Location::current()) {
  return detail::mpi::run_staged<detail::mpi::Receive>(cluster, {.peer = from}, like, caller);
}

/// Ends once every rank has begun it. It is an op on `device`, so an executor only queues it.
inline Status barrier(const Cluster& cluster,
                      const Result<DeviceRef<Cpu>>& device = default_device(),
                      Location caller = Location::current()) {
  using detail::mpi::Barrier;
  const auto act = [&](const std::shared_ptr<detail::mpi::Group>& group) -> Status {
    detail::DeviceState& state = *TFE_TRY(detail::state_of(device));
    const AnyTensor handle = TFE_TRY(detail::mpi::handle_on(group, state));
    return detail::invoke_as<Barrier, bool, Cpu>({}, {caller}, handle);
  };
  return detail::mpi::on_cluster(cluster, Barrier::name, caller, act);
}

}  // namespace tfe::mpi
