#pragma once

// The kernels of the ops on a cluster. Only the fold of a reduction depends on the dtype.

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "tfe/distributed/mpi/all_reduce.hpp"
#include "tfe/distributed/mpi/exchanges.hpp"
#include "tfe/distributed/mpi/ops.hpp"
#include "tfe/distributed/mpi/point_to_point.hpp"

namespace tfe::detail::mpi {

/// A call of an op from one tensor to one.
struct KernelCall {
  /// Takes a turn, in which `fill(turn, x, y)` gets a lasting `x` and a new `y`.
  template <class Fill>
  Result<AnyTensor> collective(Description call, const Fill& fill) const {
    AnyTensor y;
    TFE_TRY(Turn::take(group, context, call.add(x), [&](const Turn& turn) -> Status {
      y = TFE_TRY(turn.allocate(x.dtype(), output_shape));
      return fill(turn, TFE_TRY(lasting(x)), y);
    }));
    return y;
  }

  [[nodiscard]] Status check_divisible() const {
    if (x.rank() > 0 && x.shape()[0] % group.size == 0) return {};
    return invalid_argument("the first axis must be a multiple of the {} ranks, got shape {}",
                            group.size, x.shape());
  }

  [[nodiscard]] StopSignal stop() const { return StopSignal::current(context.site().stop_token); }

  Group& group;
  const KernelContext& context;
  const Settings& settings;
  const AnyTensor& x;
  const Shape& output_shape;
};

template <class Def>
Description call_of() {
  return Description().add("op", Def::name);
}

inline Result<AnyTensor> compute(AllGather /*op*/, const KernelCall& call) {
  return call.collective(call_of<AllGather>(), [](const Turn& turn, const auto& x, const auto& y) {
    return Exchange(turn, x, y).all_gather();
  });
}

inline Result<AnyTensor> compute(AllToAll /*op*/, const KernelCall& call) {
  const auto fill = [&](const Turn& turn, const AnyTensor& x, const AnyTensor& y) -> Status {
    TFE_TRY(call.check_divisible());
    return Exchange(turn, x, y).all_to_all();
  };
  return call.collective(call_of<AllToAll>(), fill);
}

inline Result<AnyTensor> compute(Broadcast /*op*/, const KernelCall& call) {
  const int root = call.settings.peer;
  const auto fill = [&](const Turn& turn, const AnyTensor& x, AnyTensor& y) -> Status {
    TFE_TRY(call.group.check_rank("the root", root));
    if (call.group.rank == root) y = x;
    return Exchange(turn, x, y).broadcast(root);
  };
  return call.collective(call_of<Broadcast>().add("root", root), fill);
}

inline Result<AnyTensor> reduce_scatter(const KernelCall& call, const Result<Fold>& fold) {
  const auto fill = [&](const Turn& turn, const AnyTensor& x, const AnyTensor& y) -> Status {
    TFE_TRY(call.check_divisible());
    return Exchange(turn, x, y).reduce_scatter(TFE_TRY(fold));
  };
  return call.collective(
      call_of<ReduceScatter<false>>().add("reduction", label_of(call.settings.reduction)), fill);
}

inline Result<AnyTensor> sum_to_root(const KernelCall& call, Fold sum) {
  const auto fill = [&](const Turn& turn, const AnyTensor& x, const AnyTensor& y) -> Status {
    ReductionPipeline pipeline(turn, sum);
    TFE_TRY(pipeline.add(x, y));
    TFE_TRY(pipeline.drain());
    if (call.group.rank != call.settings.peer) {
      std::fill_n(first_byte(y), size_in_bytes(y), std::byte{0});
    }
    return {};
  };
  return call.collective(call_of<SumToRoot>().add("root", call.settings.peer), fill);
}

inline Result<AnyTensor> compute(Send /*op*/, const KernelCall& call) {
  TFE_TRY(send_tensor(call.group, call.stop(), call.x, call.settings.peer));
  return seed_tensor(call.x.dtype(), {}, false, *call.context.site().device);
}

inline Result<AnyTensor> compute(Receive /*op*/, const KernelCall& call) {
  AnyTensor y = TFE_TRY(call.context.site().device->allocate(call.x.dtype(), call.x.shape()));
  TFE_TRY(receive_tensor(call.group, call.stop(), y, call.settings.peer));
  return y;
}

inline Result<std::vector<AnyTensor>> reduce_list(Group& group, const KernelContext& context,
                                                  const Settings& settings,
                                                  std::span<const AnyTensor> tensors,
                                                  const Result<Fold>& fold) {
  Description call = call_of<AllReduce<false>>();
  call.add("reduction", label_of(settings.reduction)).add("number of tensors", tensors.size());
  if (tensors.size() == 1) {
    call.add(tensors[0]);
  } else if (tensors.size() > 1) {
    call.add("dtype", tensors[0].dtype()).add("bucket_bytes", settings.bucket_bytes);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      call.add(fmt::format("shape of tensor {}", i), tensors[i].shape());
    }
  }
  std::vector<AnyTensor> results;
  TFE_TRY(Turn::take(group, context, call, [&](const Turn& turn) -> Status {
    results = TFE_TRY(all_reduce(turn, TFE_TRY(fold), tensors, settings.bucket_bytes));
    return {};
  }));
  return results;
}

template <class T, class Def>
Result<AnyTensor> compute_as(Def op, const KernelCall& call) {
  return compute(op, call);
}

template <class T, bool Picks>
Result<AnyTensor> compute_as(ReduceScatter<Picks> /*op*/, const KernelCall& call) {
  return reduce_scatter(call, fold_for<T>(call.settings.reduction));
}

template <class T>
Result<AnyTensor> compute_as(SumToRoot /*op*/, const KernelCall& call) {
  return sum_to_root(call, &fold<Reduction::Sum, T>);
}

}  // namespace tfe::detail::mpi

namespace tfe {

template <class Def, class T>
  requires std::is_base_of_v<detail::mpi::ClusterOp, Def> &&
           std::is_same_v<typename Def::Outputs, Args<arg::Same>>
struct Kernel<Def, Cpu, T> {
  static Status run(KernelContext& context, const detail::mpi::Settings& settings,
                    detail::mpi::Group& group, View<const T> x, Output<T> output) {
    const detail::mpi::KernelCall call = {group, context, settings, x.tensor(), output.shape()};
    const AnyTensor y = TFE_TRY(group.noting(detail::mpi::compute_as<T>(Def(), call)));
    return output.share(y, y.shape());
  }
};

template <bool Picks, class T>
struct Kernel<detail::mpi::AllReduce<Picks>, Cpu, T> {
  static Status run(KernelContext& context, const detail::mpi::Settings& settings,
                    detail::mpi::Group& group, std::span<const AnyTensor> tensors,
                    std::span<const Output<T>> outputs) {
    const std::vector<AnyTensor> results = TFE_TRY(detail::mpi::reduce_list(
        group, context, settings, tensors, detail::mpi::fold_for<T>(settings.reduction)));
    for (std::size_t i = 0; i < results.size(); ++i) {
      TFE_TRY(outputs[i].share(results[i], results[i].shape()));
    }
    return {};
  }
};

template <>
struct Kernel<detail::mpi::Barrier, Cpu, bool> {
  /// The agreement that begins every collective is a barrier already.
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, detail::mpi::Group& group) {
    return detail::mpi::Turn::take(group, context, detail::mpi::call_of<detail::mpi::Barrier>(),
                                   [](const detail::mpi::Turn& /*turn*/) { return Status(); });
  }
};

}  // namespace tfe
