#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/prefetch.hpp"
#include "tfe/cpu/reduce_loop.hpp"
#include "tfe/cpu/rows.hpp"
#include "tfe/ops/layer_norm.hpp"

namespace tfe {
namespace detail {

template <class T>
class NormalizedRows : BlockedRows {
  using Pack = typename Simd<T>::Pack;

 public:
  NormalizedRows(const KernelContext& context, const Shape& shape, double epsilon)
      : BlockedRows(context, shape), epsilon_(epsilon), share_(1 / static_cast<double>(length())) {}

  Status forward(const T* x, const T* gain, const T* bias, T* y) const {
    return each(
        [&](std::int64_t /*row*/, std::int64_t at) { forward_row(x + at, gain, bias, y + at); });
  }

  Status backward(const T* dy, const T* x, T* dx) const {
    return each(
        [&](std::int64_t /*row*/, std::int64_t at) { backward_row(dy + at, x + at, dx + at); });
  }

 private:
  /// The mean is `pivot + residue`. One `T` would round a large mean by much of the spread.
  struct Normalizer {
    T pivot, residue, scale;
    Pack operator()(Pack x) const { return (x - Pack(pivot) - Pack(residue)) * Pack(scale); }
  };

  [[gnu::flatten]] void forward_row(const T* x, const T* gain, const T* bias, T* y) const {
    const Normalizer normalize = measure(x);
    in_blocks([&](std::int64_t begin, std::int64_t end) {
      std::int64_t ahead = (begin + lookahead()) * std::int64_t{sizeof(T)};
      for_each_pack<T>(begin, end, [=, &ahead](auto load, auto store) {
        prefetch_ahead(x, ahead);
        ahead += std::int64_t{sizeof(Pack)};
        store(y, normalize(load(x)) * load(gain) + load(bias));
      });
    });
  }

  [[gnu::flatten]] void backward_row(const T* dy, const T* x, T* dx) const {
    const Normalizer normalize = measure(x);
    const std::array<double, 2> means = two_means([&](auto load, Pack& plain, Pack& weighted) {
      const Pack slope = load(dy, T{0});
      plain += slope;
      weighted += slope * normalize(load(x));
    });
    const Pack shift(static_cast<T>(means[0]));
    const Pack stretch(static_cast<T>(means[1]));
    in_blocks([&](std::int64_t begin, std::int64_t end) {
      for_each_pack<T>(begin, end, [=](auto load, auto store) {
        store(dx, (load(dy) - shift - normalize(load(x)) * stretch) * Pack(normalize.scale));
      });
    });
  }

  /// One pass serves if the mean of the first few elements is near enough to the whole row's.
  [[nodiscard]] Normalizer measure(const T* x) const {
    const std::int64_t few = std::min<std::int64_t>(length(), 16);
    T pivot = Reducer<fn::Add, T>::run(x, few) / static_cast<T>(few);
    for (bool last = false;; last = true) {
      const auto [residue, squares] = two_means([&](auto load, Pack& plain, Pack& squared) {
        const Pack deviation = load(x, pivot) - Pack(pivot);
        plain += deviation;
        squared += deviation * deviation;
      });
      const double variance = std::max(squares - residue * residue, 0.0);
      if (last || (std::isfinite(squares) && residue * residue <= variance / 2)) {
        return {pivot, static_cast<T>(residue), static_cast<T>(1 / std::sqrt(variance + epsilon_))};
      }
      pivot = static_cast<T>(pivot + residue);
    }
  }

  /// The means over a row of what `add_terms(load, first, second)` adds to two sums.
  template <class AddTerms>
  [[nodiscard]] std::array<double, 2> two_means(AddTerms add_terms) const {
    using S = Simd<T>;
    const auto plus = [](Pack a, Pack b) { return a + b; };
    std::array<double, 2> totals{};
    in_blocks([&](std::int64_t begin, std::int64_t end) {
      // Several chains of additions, since each has to wait for its last.
      constexpr std::int64_t chains = 4;
      Pack firsts[chains];
      Pack seconds[chains];
#pragma GCC unroll 4
      for (std::int64_t c = 0; c < chains; ++c) firsts[c] = seconds[c] = Pack(T{0});
      for (; begin + chains * S::lanes <= end; begin += chains * S::lanes) {
#pragma GCC unroll 4
        for (std::int64_t c = 0; c < chains; ++c) {
          const std::int64_t at = begin + c * S::lanes;
          add_terms([at](const T* data, auto... /*rest*/) { return S::load(data + at); }, firsts[c],
                    seconds[c]);
        }
      }
      Pack first = (firsts[0] + firsts[1]) + (firsts[2] + firsts[3]);
      Pack second = (seconds[0] + seconds[1]) + (seconds[2] + seconds[3]);
      for_each_pack<T>(begin, end,
                       [&](auto load, auto /*store*/) { add_terms(load, first, second); });
      totals[0] += S::fold(first, plus);
      totals[1] += S::fold(second, plus);
    });
    return {totals[0] * share_, totals[1] * share_};
  }

  double epsilon_;
  double share_;
};

/// `values` if it has `length` elements, and else its only one repeated in `storage`.
template <class T>
Result<const T*> as_row(const Workers& workers, const T* values, std::int64_t count,
                        std::int64_t length, Scratch<T>& storage) {
  if (count == length) return values;
  storage = TFE_TRY(Scratch<T>::allocate(length));
  TFE_TRY(fill_elements(workers, storage.data(), length, *values));
  return storage.data();
}

}  // namespace detail

template <class T>
struct Kernel<ops::LayerNorm, Cpu, T> {
  static Status run(KernelContext& context, const LayerNormOptions& attrs, View<const T> x,
                    View<const T> gain, View<const T> bias, View<T> y) {
    using Real = detail::Computed<T>;
    if (y.size() == 0) return {};
    const std::int64_t length = y.shape()[y.rank() - 1];
    const auto compute = [&](const Real* in, const Real* gains, const Real* biases,
                             Real* out) -> Status {
      detail::Scratch<Real> repeated_gain;
      detail::Scratch<Real> repeated_bias;
      gains = TFE_TRY(detail::as_row(context, gains, gain.size(), length, repeated_gain));
      biases = TFE_TRY(detail::as_row(context, biases, bias.size(), length, repeated_bias));
      return detail::NormalizedRows<Real>(context, y.shape(), attrs.epsilon)
          .forward(in, gains, biases, out);
    };
    return detail::compute_in<Real>(context, compute, x, gain, bias, y);
  }
};

template <class T>
struct Kernel<detail::LayerNormGrad, Cpu, T> {
  static Status run(KernelContext& context, const LayerNormOptions& attrs, View<const T> dy,
                    View<const T> x, View<T> dx) {
    using Real = detail::Computed<T>;
    if (dx.size() == 0) return {};
    const detail::NormalizedRows<Real> rows(context, dx.shape(), attrs.epsilon);
    const auto compute = [&](const Real* slopes, const Real* in, Real* out) {
      return rows.backward(slopes, in, out);
    };
    return detail::compute_in<Real>(context, compute, dy, x, dx);
  }
};

}  // namespace tfe
