// Softmax, its logarithm and its losses.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "row_launches.cuh"
#include "tfe/cuda/calls/reduce.hpp"
#include "tfe/cuda/kernels/faults.cuh"

namespace tfe::detail::gpu {
namespace {

template <class Real>
constexpr Real masked_logit = -std::numeric_limits<Real>::infinity();

/// The sum of exp(x - shift). The shift is never -inf, so a part that is all masked adds zero. A
/// NaN reaches the sum, and from there the whole row.
template <class Real>
struct Exponentials {
  Real shift, total;

  static __device__ Exponentials nothing() { return {std::numeric_limits<Real>::lowest(), 0}; }
  static __device__ Exponentials merge(Exponentials a, Exponentials b) {
    const Real shift = std::fmax(a.shift, b.shift);
    return {shift, a.total * std::exp(a.shift - shift) + b.total * std::exp(b.shift - shift)};
  }
};

/// Measures the logits if need be, and replaces them by the terms of the sum; or else, with
/// `keeps_logits`, only shifts them.
template <class Held, class Real = typename Held::Real>
__device__ Exponentials<Real> exponentiate_row(const Held& held, typename Held::Values& x,
                                               bool keeps_logits) {
  auto measure = Exponentials<Real>::nothing();
  if (held.needs_measuring()) {
    Real top = measure.shift;
    held.each([&](int i, int k) { top = std::fmax(top, x[i][k]); });
    measure.shift = held.across(top, top, [](Real a, Real b) { return std::fmax(a, b); });
  } else {
    measure = held.template merged<Exponentials<Real>>();
  }
  Real total = 0;
  held.each([&](int i, int k) {
    const Real shifted = x[i][k] - measure.shift;
    const Real term = std::exp(shifted);
    total += term;
    x[i][k] = keeps_logits ? shifted : term;
  });
  if (held.needs_measuring()) measure.total = held.sum(total);
  return measure;
}

struct SoftmaxOperands {
  const void* x;
  void* y;
  bool takes_log;
  /// If it isn't null, `y` is the cross-entropy's slope.
  void* loss;
  Indices labels;
  FaultSink sink;
};

template <class T, int Packs>
__global__ void __launch_bounds__(row_threads_for(Packs))
    softmax_kernel(RowPlan plan, SoftmaxOperands op) {
  using Real = Computed<T>;
  for (std::int64_t job = blockIdx.x; job < plan.jobs; job += gridDim.x) {
    const HeldRow<T, Packs> held(plan, job);
    const bool has_label = op.loss != nullptr && held.exists();
    const std::int64_t label = has_label ? index_at(op.labels, held.row()) : -1;
    typename HeldRow<T, Packs>::Values x;
    held.load(x, {op.x}, masked_logit<Real>);
    const Exponentials<Real> measure = exponentiate_row(held, x, op.takes_log);
    if (held.defers(measure)) continue;

    const Real scale = op.takes_log ? 1 : 1 / measure.total;
    const Real log_total = op.takes_log || has_label ? std::log(measure.total) : 0;
    const Real offset = op.takes_log ? log_total : 0;
    held.each([&](int i, int k) { x[i][k] = x[i][k] * scale - offset; });
    if (const int right = held.distance_to(label); right >= 0) {
      held.each([&](int i, int k) { x[i][k] -= held.distance(i, k) == right ? Real{1} : Real{0}; });
    }
    held.store(op.y, x);

    if (!has_label || !held.leads_row()) continue;
    if (label < 0 || label >= plan.length) {
      report(op.sink, held.row(), label);
    } else {
      static_cast<T*>(op.loss)[held.row()] =
          narrow<T>(log_total - (widen(held.element(op.x, label)) - measure.shift));
    }
  }
}

struct CrossEntropyOperands {
  RowInput logits, labels;
  /// [rows, parts], not yet rounded if there are several.
  void* loss;
  void* backprop;
};

template <class T, int Packs>
__global__ void __launch_bounds__(row_threads_for(Packs))
    cross_entropy_kernel(RowPlan plan, CrossEntropyOperands op) {
  using Real = Computed<T>;
  for (std::int64_t job = blockIdx.x; job < plan.jobs; job += gridDim.x) {
    const HeldRow<T, Packs> held(plan, job);
    typename HeldRow<T, Packs>::Values x;
    held.load(x, op.logits, masked_logit<Real>);
    const Exponentials<Real> measure = exponentiate_row(held, x, true);
    if (held.defers(measure)) continue;

    typename HeldRow<T, Packs>::Values labels;
    held.load(labels, op.labels, 0);
    const Real scale = 1 / measure.total;
    const Real log_total = std::log(measure.total);
    Real loss = 0;
    held.each([&](int i, int k) {
      // A class with no weight adds nothing, even if it is masked.
      if (labels[i][k] != 0) loss += labels[i][k] * (log_total - x[i][k]);
      x[i][k] = std::exp(x[i][k]) * scale - labels[i][k];
    });
    held.store(op.backprop, x);
    loss = held.sum(loss);
    if (!held.leads_part()) continue;
    if (plan.parts > 1) {
      static_cast<Real*>(op.loss)[held.part_index()] = loss;
    } else {
      static_cast<T*>(op.loss)[held.row()] = narrow<T>(loss);
    }
  }
}

ErrorCode launch_softmax(Queue& queue, LayerRows rows, const SoftmaxOperands& operands) {
  return with_dtype<dtypes::floating>(rows.dtype, [&]<class T>(std::type_identity<T>) {
    constexpr int packs = 4;
    return RowLaunches(rows, packs)
        .run<Exponentials<Computed<T>>>(queue, softmax_kernel<T, 1>, softmax_kernel<T, packs>,
                                        operands);
  });
}

}  // namespace

ErrorCode softmax_rows(Queue& queue, LayerRows rows, bool takes_log, const void* x, void* y) {
  return launch_softmax(queue, rows, {x, y, takes_log, nullptr, {}, {}});
}

ErrorCode sparse_cross_entropy_rows(Queue& queue, LayerRows rows, const void* logits,
                                    Indices labels, FaultSink sink, void* loss, void* backprop) {
  return launch_softmax(queue, rows, {logits, backprop, false, loss, labels, sink});
}

ErrorCode cross_entropy_rows(Queue& queue, LayerRows rows, RowInput logits, RowInput labels,
                             void* loss, void* backprop) {
  return with_dtype<dtypes::floating>(rows.dtype, [&]<class T>(std::type_identity<T>) -> ErrorCode {
    using Real = Computed<T>;
    const RowLaunches launches(rows, paired_packs<T>);
    const std::int64_t parts = launches.whole.parts;
    void* const of_parts = parts == 1 ? loss : queue.scratch<Real>(rows.count * parts);
    if (of_parts == nullptr) return out_of_memory;
    TFE_DETAIL_LAUNCHED(launches.run<Exponentials<Real>>(
        queue, cross_entropy_kernel<T, 1>, cross_entropy_kernel<T, paired_packs<T>>,
        CrossEntropyOperands{logits, labels, of_parts, backprop}));
    if (parts == 1) return cudaSuccess;
    return reduce_lines(
        queue,
        {ReduceKind::Sum, {rows.count, parts, 1}, dtype_of<Real>, of_parts, rows.dtype, loss});
  });
}

}  // namespace tfe::detail::gpu
