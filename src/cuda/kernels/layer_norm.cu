// Layer normalisation and its gradient.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "row_launches.cuh"

namespace tfe::detail::gpu {
namespace {

/// The sums of some values, and of each times its element's deviation.
template <class Real>
struct DeviationSums {
  Real plain, weighted;

  friend __device__ DeviationSums operator+(DeviationSums a, DeviationSums b) {
    return {a.plain + b.plain, a.weighted + b.weighted};
  }
};

/// Deviations are from a pivot near the mean, and their own mean is the rest of it. One `Real`
/// would round a large mean by much of the spread.
template <class Real>
struct RowMoments {
  Real count, pivot;
  DeviationSums<Real> deviations;
  /// Only for the gradient.
  DeviationSums<Real> slopes;

  static __device__ RowMoments nothing() { return {}; }
  static __device__ RowMoments merge(RowMoments a, RowMoments b) {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    const Real count = a.count + b.count;
    const Real pivot = a.pivot + (b.pivot - a.pivot) * (b.count / count);
    a.move_pivot(pivot);
    b.move_pivot(pivot);
    return {count, pivot, a.deviations + b.deviations, a.slopes + b.slopes};
  }

  __device__ void move_pivot(Real to) {
    const Real gain = pivot - to;
    deviations.weighted += gain * (2 * deviations.plain + count * gain);
    deviations.plain += count * gain;
    slopes.weighted += gain * slopes.plain;
    pivot = to;
  }

  [[nodiscard]] __device__ Real residue() const { return deviations.plain / count; }

  [[nodiscard]] __device__ Real scale(Real epsilon) const {
    const Real variance = deviations.weighted / count - residue() * residue();
    return 1 / std::sqrt((variance < 0 ? 0 : variance) + epsilon);
  }
};

template <class Held, class Values, class Real = typename Held::Real>
__device__ DeviationSums<Real> sum_with_deviations(const Held& held, const Values& values,
                                                   const Values& deviations) {
  DeviationSums<Real> sums{};
  held.each([&](int i, int k) {
    sums.plain += values[i][k];
    sums.weighted += values[i][k] * deviations[i][k];
  });
  return held.sum(sums);
}

/// Measures the elements if need be, and replaces them by their deviations. Padding stays zero.
template <class Held, class Real = typename Held::Real>
__device__ RowMoments<Real> center_row(const Held& held, typename Held::Values& x) {
  RowMoments<Real> moments{};
  if (held.needs_measuring()) {
    Real total = 0;
    held.each([&](int i, int k) { total += x[i][k]; });
    moments.count = static_cast<Real>(held.part_length());
    moments.pivot = held.sum(total) / moments.count;
  } else {
    moments = held.template merged<RowMoments<Real>>();
  }
  held.each([&](int i, int k) { x[i][k] = held.is_padding(i, k) ? 0 : x[i][k] - moments.pivot; });
  if (held.needs_measuring()) moments.deviations = sum_with_deviations(held, x, x);
  return moments;
}

template <class Real>
struct LayerNormOperands {
  const void* x;
  RowInput gain, bias;
  void* y;
  Real epsilon;
};

template <class T, int Packs>
__global__ void __launch_bounds__(row_threads_for(Packs))
    layer_norm_kernel(RowPlan plan, LayerNormOperands<Computed<T>> op) {
  using Real = Computed<T>;
  for (std::int64_t job = blockIdx.x; job < plan.jobs; job += gridDim.x) {
    const HeldRow<T, Packs> held(plan, job);
    typename HeldRow<T, Packs>::Values x;
    held.load(x, {op.x}, 0);
    const RowMoments<Real> moments = center_row(held, x);
    if (held.defers(moments)) continue;

    const Real residue = moments.residue();
    const Real scale = moments.scale(op.epsilon);
    typename HeldRow<T, Packs>::Values weights;
    held.load(weights, op.gain, 0);
    held.each([&](int i, int k) { x[i][k] = (x[i][k] - residue) * scale * weights[i][k]; });
    held.load(weights, op.bias, 0);
    held.each([&](int i, int k) { x[i][k] += weights[i][k]; });
    held.store(op.y, x);
  }
}

template <class Real>
struct LayerNormGradientOperands {
  const void* dy;
  const void* x;
  void* dx;
  Real epsilon;
};

template <class T, int Packs>
__global__ void __launch_bounds__(row_threads_for(Packs))
    layer_norm_gradient_kernel(RowPlan plan, LayerNormGradientOperands<Computed<T>> op) {
  using Real = Computed<T>;
  for (std::int64_t job = blockIdx.x; job < plan.jobs; job += gridDim.x) {
    const HeldRow<T, Packs> held(plan, job);
    typename HeldRow<T, Packs>::Values x;
    typename HeldRow<T, Packs>::Values dy;
    held.load(x, {op.x}, 0);
    held.load(dy, {op.dy}, 0);
    RowMoments<Real> moments = center_row(held, x);
    if (held.needs_measuring()) moments.slopes = sum_with_deviations(held, dy, x);
    if (held.defers(moments)) continue;

    const Real residue = moments.residue();
    const Real scale = moments.scale(op.epsilon);
    const Real shift = moments.slopes.plain / moments.count;
    const Real stretch = (moments.slopes.weighted / moments.count - residue * shift) * scale;
    held.each([&](int i, int k) {
      x[i][k] = (dy[i][k] - shift - (x[i][k] - residue) * scale * stretch) * scale;
    });
    held.store(op.dx, x);
  }
}

/// One that is positive stays so, and keeps a constant row from becoming NaN.
template <class Real>
Real epsilon_in(double epsilon) {
  using Limits = std::numeric_limits<Real>;
  if (epsilon == 0) return 0;
  return static_cast<Real>(std::clamp<double>(epsilon, Limits::denorm_min(), Limits::max()));
}

}  // namespace

ErrorCode layer_norm_rows(Queue& queue, LayerRows rows, double epsilon, const void* x,
                          RowInput gain, RowInput bias, void* y) {
  return with_dtype<dtypes::floating>(rows.dtype, [&]<class T>(std::type_identity<T>) {
    using Real = Computed<T>;
    const LayerNormOperands<Real> operands = {x, gain, bias, y, epsilon_in<Real>(epsilon)};
    return RowLaunches(rows, paired_packs<T>)
        .run<RowMoments<Real>>(queue, layer_norm_kernel<T, 1>,
                               layer_norm_kernel<T, paired_packs<T>>, operands);
  });
}

ErrorCode layer_norm_gradient_rows(Queue& queue, LayerRows rows, double epsilon, const void* dy,
                                   const void* x, void* dx) {
  return with_dtype<dtypes::floating>(rows.dtype, [&]<class T>(std::type_identity<T>) {
    using Real = Computed<T>;
    const LayerNormGradientOperands<Real> operands = {dy, x, dx, epsilon_in<Real>(epsilon)};
    return RowLaunches(rows, paired_packs<T>)
        .run<RowMoments<Real>>(queue, layer_norm_gradient_kernel<T, 1>,
                               layer_norm_gradient_kernel<T, paired_packs<T>>, operands);
  });
}

}  // namespace tfe::detail::gpu
