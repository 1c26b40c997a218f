#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "row_launches.cuh"

namespace tfe::detail::gpu {
namespace {

/// How many predictions exceed the target's; negative if any is NaN or infinite.
struct Rivals {
  std::int64_t count;

  static __device__ Rivals nothing() { return {0}; }
  static __device__ Rivals merge(Rivals a, Rivals b) {
    return {a.count < 0 || b.count < 0 ? -1 : a.count + b.count};
  }
};

struct InTopKOperands {
  const void* predictions;
  Indices targets;
  std::int64_t k;
  bool* y;
};

template <class Held, class Real>
__device__ Rivals count_rivals(const Held& held, const void* predictions, Real own) {
  constexpr Real largest = std::numeric_limits<Real>::max();
  typename Held::Values x;
  held.load(x, {predictions}, own);
  int better = 0;
  bool is_finite = true;
  held.each([&](int i, int k) {
    better += x[i][k] > own ? 1 : 0;
    is_finite = is_finite && std::fabs(x[i][k]) <= largest;
  });
  return held.across(Rivals{is_finite ? better : -1}, Rivals::nothing(),
                     [](Rivals a, Rivals b) { return Rivals::merge(a, b); });
}

template <class T, int Packs>
__global__ void __launch_bounds__(row_threads_for(Packs))
    in_top_k_kernel(RowPlan plan, InTopKOperands op) {
  for (std::int64_t job = blockIdx.x; job < plan.jobs; job += gridDim.x) {
    const HeldRow<T, Packs> held(plan, job);
    const std::int64_t target = held.exists() ? index_at(op.targets, held.row()) : -1;
    const bool is_named = target >= 0 && target < plan.length;
    const Computed<T> own = is_named ? widen(held.element(op.predictions, target)) : 0;
    const Rivals rivals = held.needs_measuring() ? count_rivals(held, op.predictions, own)
                                                 : held.template merged<Rivals>();
    if (held.defers(rivals) || !held.leads_row()) continue;
    op.y[held.row()] = is_named && rivals.count >= 0 && rivals.count < op.k;
  }
}

}  // namespace

ErrorCode in_top_k_rows(Queue& queue, LayerRows rows, const void* predictions, Indices targets,
                        std::int64_t k, bool* y) {
  return with_dtype<dtypes::floating>(rows.dtype, [&]<class T>(std::type_identity<T>) {
    return RowLaunches(rows, paired_packs<T>)
        .run<Rivals>(queue, in_top_k_kernel<T, 1>, in_top_k_kernel<T, paired_packs<T>>,
                     InTopKOperands{predictions, targets, k, y});
  });
}

}  // namespace tfe::detail::gpu
