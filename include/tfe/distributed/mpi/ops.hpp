#pragma once

// The definitions of the ops on a cluster. Each takes it as a resource, which is what keeps a trace
// from merging, dropping or reordering them. Their shape rules refuse nothing: a rank checks its
// input only after all have agreed on it, so that all give the same error.
//
// An op's gradient is its `adjoint` over the whole cluster, and so another of these ops. run.hpp
// shows it to tapes.

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "tfe/distributed/mpi/run.hpp"
#include "tfe/ops/cast.hpp"
#include "tfe/ops/compare.hpp"
#include "tfe/ops/division.hpp"
#include "tfe/ops/operators.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe::detail::mpi {

/// An op from one tensor to one, by default of the same shape.
struct ClusterOp {
  static constexpr bool differentiable = false;
  static constexpr Saves saves = Saves::Shapes;
  using Attrs = Settings;
  using Inputs = Args<arg::Resource<Group>, arg::Same>;
  using Outputs = Args<arg::Same>;
  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& /*cluster*/, const Shape& x) {
    return x;
  }
};

/// Only an op that `Picks` an extreme needs its values for its gradient.
template <bool Picks>
struct ReductionOp : ClusterOp {
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr Saves saves = Picks ? Saves::InputsAndOutputs : Saves::Shapes;
};

template <bool Picks>
struct AllReduce;

/// `dy` where `x` is the extreme, split evenly among the ranks that tie.
template <class Tensor>
Result<Tensor> to_extremes(const Route& route, Backward<Tensor>& op, const Result<Tensor>& extreme,
                           const Result<Tensor>& dy) {
  using T = typename Tensor::value_type;
  if constexpr (is_complex<T>) {
    return invalid_argument("complex numbers have no extremes");
  } else {
    const auto chosen = cast<T>(equal(op.input(0), extreme));
    return dy * chosen / run<AllReduce<false>>(route.linear(), chosen);
  }
}

template <bool Picks>
struct AllReduce : ReductionOp<Picks> {
  static constexpr std::string_view name = "MpiAllReduce";
  using Inputs = Args<arg::Resource<Group>, arg::AnyList>;
  using Outputs = Args<arg::List>;

  static Result<std::vector<Shape>> shape(const Settings& /*attrs*/, const Shape& /*cluster*/,
                                          std::span<const Shape> tensors) {
    return std::vector<Shape>(tensors.begin(), tensors.end());
  }

  template <class Tensor>
  static Result<std::vector<Tensor>> adjoint(const Route& route, Backward<Tensor>& op) {
    std::vector<Tensor> all;
    all.reserve(static_cast<std::size_t>(op.num_outputs()));
    for (int output = 0; output < op.num_outputs(); ++output) all.push_back(TFE_TRY(op.dy(output)));
    all = TFE_TRY(run_on_list<AllReduce<false>>(route.linear(), all));
    if constexpr (Picks) all[0] = TFE_TRY(to_extremes<Tensor>(route, op, op.output(), all[0]));
    return all;
  }
};

template <bool Picks>
struct ReduceScatter;

struct AllGather : ClusterOp {
  static constexpr std::string_view name = "MpiAllGather";

  static Result<Shape> shape(const Attrs& attrs, const Shape& /*cluster*/, Shape x) {
    if (x.rank() == 0) return Shape{attrs.ranks};
    if (x.rank() > 0 && x[0] > 0 && __builtin_mul_overflow(x[0], attrs.ranks, &x[0])) {
      return invalid_argument("the gathered rows would overflow 64 bits");
    }
    return x;
  }

  template <class Tensor>
  static Result<Tensor> adjoint(const Route& route, Backward<Tensor>& op) {
    return reshape(run<ReduceScatter<false>>(route, op.dy()), op.shape());
  }
};

template <bool Picks>
struct ReduceScatter : ReductionOp<Picks> {
  static constexpr std::string_view name = "MpiReduceScatter";

  static Result<Shape> shape(const Settings& attrs, const Shape& /*cluster*/, Shape x) {
    if (x.rank() > 0 && x[0] > 0) x[0] /= attrs.ranks;
    return x;
  }

  template <class Tensor>
  static Result<Tensor> adjoint(const Route& route, Backward<Tensor>& op) {
    const Route gathering = {route.cluster, {.ranks = route.settings.ranks}};
    const Result<Tensor> dy = run<AllGather>(gathering, op.dy());
    if constexpr (Picks) {
      return to_extremes<Tensor>(route, op, run<AllGather>(gathering, op.output()), dy);
    } else {
      return route.settings.reduction == Reduction::Mean ? dy / route.settings.ranks : dy;
    }
  }
};

/// An op whose gradient is `Adjoint` with the same settings.
template <class Adjoint>
struct AdjointIs : ClusterOp {
  template <class Tensor>
  static Result<Tensor> adjoint(const Route& route, Backward<Tensor>& op) {
    return run<Adjoint>(route, op.dy());
  }
};

struct AllToAll : AdjointIs<AllToAll> {
  static constexpr std::string_view name = "MpiAllToAll";
};

struct SumToRoot;

struct Broadcast : AdjointIs<SumToRoot> {
  static constexpr std::string_view name = "MpiBroadcast";
};

/// The sum on the root, and zeros on the other ranks.
struct SumToRoot : AdjointIs<Broadcast> {
  static constexpr std::string_view name = "MpiSumToRoot";
  static constexpr DTypeSet dtypes = dtypes::inexact;
};

struct Receive;

/// Its output is a zero, through which a tape reaches it.
struct Send : ClusterOp {
  static constexpr std::string_view name = "MpiSend";

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& /*cluster*/, const Shape& /*x*/) {
    return Shape();
  }

  template <class Tensor>
  static Result<Tensor> adjoint(const Route& route, Backward<Tensor>& op) {
    return run<Receive>(route, broadcast_to(op.dy(), op.shape()));
  }
};

/// Its input gives the dtype and shape, and puts it on a tape.
struct Receive : ClusterOp {
  static constexpr std::string_view name = "MpiReceive";

  template <class Tensor>
  static Result<Tensor> adjoint(const Route& route, Backward<Tensor>& op) {
    return broadcast_to(run<Send>(route, op.dy()), op.shape());
  }
};

struct Barrier {
  static constexpr std::string_view name = "MpiBarrier";
  static constexpr bool typeless = true;
  static constexpr bool differentiable = false;
  using Attrs = NoAttrs;
  using Inputs = Args<arg::Resource<Group>>;
  using Outputs = Args<>;
  static Status shape(const Attrs& /*attrs*/, const Shape& /*cluster*/) { return {}; }
};

}  // namespace tfe::detail::mpi
