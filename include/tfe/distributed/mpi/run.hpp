#pragma once

// How an op on a cluster is called, and how tapes come to differentiate it.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/distributed/mpi/fold.hpp"
#include "tfe/distributed/mpi/group.hpp"
#include "tfe/runtime/invoke.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe::detail::mpi {

struct Settings {
  int ranks = 1;
  /// The root, receiver or sender.
  int peer = 0;
  Reduction reduction = Reduction::Sum;
  std::int64_t bucket_bytes = 0;
};

/// A cluster's resource handle, and an op's attributes.
struct Route {
  AnyTensor cluster;
  Settings settings;

  /// For the sums in a gradient: a mean's are means, and any other's plain sums.
  [[nodiscard]] Route linear() const {
    Route route = *this;
    if (settings.reduction != Reduction::Mean) route.settings.reduction = Reduction::Sum;
    return route;
  }

  /// Passes `result` through, and makes a failure the cluster's. The other ranks would otherwise
  /// pair the op that this one missed with its next.
  template <class T>
  Result<T> noting(Result<T> result) const {
    if (result) return result;
    const auto group = object_behind(cluster, resource_kind<Group>);
    return group ? static_cast<Group*>(group->get())->noting(std::move(result)) : result;
  }
};

template <class Tensor>
std::vector<Tensor> as_list(Tensor one) {
  return {std::move(one)};
}

template <class Tensor>
std::vector<Tensor> as_list(std::vector<Tensor> list) {
  return list;
}

/// Takes the inputs of `Def` and then its results, and gives the results with `Def::adjoint` as
/// their gradient. `recompute` and traced branches and loops answer an op on a resource from a log
/// when they run again under a tape, so the rule must belong to an op without one.
template <class Def, bool Traced>
struct Differentiated {
  static constexpr std::string_view name = Def::name;
  static constexpr bool borrows_name = true;
  /// It keeps a trace's calls, and so those of the backward pass, in the program's order.
  static constexpr bool outside_state = Traced;
  static constexpr Saves saves = Def::saves;
  using Attrs = Route;

  static Result<std::vector<Shape>> shape(const Attrs& /*route*/, std::span<const Shape> all) {
    const std::span results = all.last(all.size() / 2);
    return std::vector<Shape>(results.begin(), results.end());
  }

  template <class Tensor>
  static Result<std::vector<Tensor>> gradient(const Attrs& route, Backward<Tensor>& op) {
    auto gradients = TFE_TRY(Def::adjoint(route, op));
    std::vector<Tensor> all = as_list(std::move(gradients));
    all.resize(static_cast<std::size_t>(op.num_inputs()));
    return all;
  }
};

/// Runs `Def` on tensors in host memory, and gives a result for each.
template <class Def, class T, class Device>
Result<std::vector<TensorHandle<T, Device>>> run_on_list(
    const Route& route, const std::vector<TensorHandle<T, Device>>& tensors,
    Location caller = Location::current()) {
  std::vector<Operand> operands = {Operand(route.cluster, false)};
  operands.reserve(1 + tensors.size());
  for (const auto& tensor : tensors) operands.emplace_back(tensor.erased(), false);
  auto made = TFE_TRY(route.noting(run_op<Def, T, Device>(route.settings, operands, {caller})));
  auto results = as_list(std::move(made));
  if constexpr (dtypes::inexact.contains(dtype_of<T>)) {
    if (innermost_interceptor != nullptr && !results.empty()) {
      auto all = tensors;
      all.insert(all.end(), results.begin(), results.end());
      return route.noting(current_trace != nullptr
                              ? invoke_on_list<Differentiated<Def, true>>(route, {caller}, all)
                              : invoke_on_list<Differentiated<Def, false>>(route, {caller}, all));
    }
  }
  return results;
}

/// The same for one tensor.
template <class Def, class X>
Result<HandleOf<X>> run(const Route& route, const X& x, Location caller = Location::current()) {
  HandleOf<X> input = TFE_TRY(route.noting(handle_of(x, Def::name, caller)));
  return std::move(TFE_TRY(run_on_list<Def>(route, as_list(std::move(input)), caller))[0]);
}

}  // namespace tfe::detail::mpi

template <class Def, bool Traced, class T>
struct tfe::Kernel<tfe::detail::mpi::Differentiated<Def, Traced>, tfe::Cpu, T> {
  static Status run(KernelContext& /*context*/, const detail::mpi::Route& /*route*/,
                    std::span<const View<const T>> all, std::span<const Output<T>> outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const View<const T>& result = all[outputs.size() + i];
      TFE_TRY(outputs[i].share(result.tensor(), result.shape()));
    }
    return {};
  }
};
