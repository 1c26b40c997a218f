#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/check_indices.hpp"
#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/prefetch.hpp"
#include "tfe/cpu/reduce_loop.hpp"
#include "tfe/cpu/rows.hpp"
#include "tfe/ops/softmax.hpp"

namespace tfe {
namespace detail {

/// The steps that the softmax family shares, over rows of one length.
template <class T>
class SoftmaxRows : public BlockedRows {
  using S = Simd<T>;
  using Pack = typename S::Pack;

 public:
  using BlockedRows::BlockedRows;

  [[nodiscard]] T largest(const T* x) const {
    T best = -std::numeric_limits<T>::infinity();
    in_blocks([&](std::int64_t begin, std::int64_t end) {
      // NaN needs no care here: it reaches the sum, and from there the whole row.
      best = std::max(best, Reducer<Larger, T>::run(x + begin, end - begin));
    });
    return best;
  }

  /// The sum of exp(x - shift), whose terms go to `y` unless that is null.
  [[gnu::flatten]] T exponentiate(const T* x, T shift, T* y) const {
    double total = 0;
    in_blocks([&](std::int64_t begin, std::int64_t end) {
      Pack sum(T{0});
      std::int64_t ahead = (begin + lookahead()) * std::int64_t{sizeof(T)};
      for_each_pack<T>(begin, end, [&](auto load, auto store) {
        // The other passes have no arithmetic to hide the next row's misses behind.
        prefetch_ahead(x, ahead);
        prefetch_ahead(y != nullptr ? y : x, ahead);
        ahead += std::int64_t{sizeof(Pack)};
        const Pack term = math::exp(load(x, -std::numeric_limits<T>::infinity()) - Pack(shift));
        if (y != nullptr) store(y, term);
        sum += term;
      });
      total += S::fold(sum, [](Pack a, Pack b) { return a + b; });
    });
    return static_cast<T>(total);
  }

  /// y = change(x).
  template <class Change>
  void transform(const T* x, T* y, Change change) const {
    in_blocks([&](std::int64_t begin, std::int64_t end) {
      for_each_pack<T>(begin, end, [&](auto load, auto store) { store(y, change(load(x))); });
    });
  }

  /// Writes softmax(x) to `y`, and returns the sum that it divided by.
  T normalize(const T* x, T shift, T* y) const {
    const T total = exponentiate(x, shift, y);
    transform(y, y, [scale = Pack(1 / total)](Pack term) { return term * scale; });
    return total;
  }

  /// Writes the softmax of every row of `x` to `y`, and then calls `finish(row, offset of the row,
  /// its largest element, the sum that it was divided by)`.
  template <class Finish>
  Status normalize_each(const T* x, T* y, const Finish& finish) const {
    return in_runs([&](std::int64_t begin, std::int64_t end) {
      T shifts[band];
      T totals[band];
      for (std::int64_t row = begin, count = 0; row < end; row += count) {
        const std::int64_t at = row * length();
        const bool in_band = length() <= longest_short_row;
        count = in_band ? std::min(end - row, band) : 1;
        if (in_band) {
          normalize_band(x + at, count, y + at, shifts, totals);
        } else {
          shifts[0] = largest(x + at);
          totals[0] = normalize(x + at, shifts[0], y + at);
        }
        for (std::int64_t i = 0; i < count; ++i) {
          finish(row + i, at + i * length(), shifts[i], totals[i]);
        }
      }
    });
  }

 private:
  static constexpr std::int64_t band = 32;
  static constexpr std::int64_t longest_short_row = 24;

  /// Up to `band` short rows, turned on their side so that each has a lane.
  [[gnu::flatten, gnu::noinline]] void normalize_band(const T* x, std::int64_t rows, T* y,
                                                      T* shifts, T* totals) const {
    const std::int64_t columns = length();
    const std::int64_t lanes = divide_up(rows, S::lanes) * S::lanes;
    alignas(64) std::array<T, longest_short_row * band> storage;
    T* const turned = storage.data();
    for (std::int64_t i = 0; i < lanes; ++i) {
      const T* const row = x + std::min(i, rows - 1) * columns;
#pragma GCC unroll 2
      for (std::int64_t j = 0; j < columns; ++j) turned[j * band + i] = row[j];
    }
    for (std::int64_t i = 0; i < lanes; i += S::lanes) {
      T* const first = turned + i;
      Pack shift(Larger::identity);
      for (std::int64_t j = 0; j < columns; ++j)
        shift = xsimd::max(shift, S::load(first + j * band));
      Pack total(T{0});
      for (std::int64_t j = 0; j < columns; ++j) {
        const Pack term = math::exp(S::load(first + j * band) - shift);
        S::store(first + j * band, term);
        total += term;
      }
      const Pack scale = Pack(T{1}) / total;
      for (std::int64_t j = 0; j < columns; ++j) {
        S::store(first + j * band, S::load(first + j * band) * scale);
      }
      S::store(shifts + i, shift);
      S::store(totals + i, total);
    }
    for (std::int64_t i = 0; i < rows; ++i) {
#pragma GCC unroll 2
      for (std::int64_t j = 0; j < columns; ++j) y[i * columns + j] = turned[j * band + i];
    }
  }

  struct Larger {
    static constexpr T identity = -std::numeric_limits<T>::infinity();
    static Pack apply(Pack a, Pack b) { return xsimd::max(a, b); }
  };
};

}  // namespace detail

template <class T>
struct Kernel<ops::Softmax, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    View<T> y) {
    using Real = detail::Computed<T>;
    if (y.size() == 0) return {};
    const detail::SoftmaxRows<Real> rows(context, y.shape());
    const auto compute = [&](const Real* x, Real* out) {
      return rows.normalize_each(x, out, [](auto... /*summary*/) {});
    };
    return detail::compute_in<Real>(context, compute, logits, y);
  }
};

template <class T>
struct Kernel<ops::LogSoftmax, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    View<T> y) {
    using Real = detail::Computed<T>;
    if (y.size() == 0) return {};
    const detail::SoftmaxRows<Real> rows(context, y.shape());
    const auto compute = [&](const Real* x, Real* out) {
      return rows.each([&](std::int64_t /*row*/, std::int64_t at) {
        const Real shift = rows.largest(x + at);
        const Real log_total = std::log(rows.exponentiate(x + at, shift, nullptr));
        rows.transform(x + at, out + at, [=](auto logit) { return logit - shift - log_total; });
      });
    };
    return detail::compute_in<Real>(context, compute, logits, y);
  }
};

template <class T>
struct Kernel<ops::SparseSoftmaxCrossEntropyWithLogits, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    IndexView labels, View<T> loss, View<T> backprop) {
    using Real = detail::Computed<T>;
    const detail::SoftmaxRows<Real> rows(context, logits.shape());
    TFE_TRY(detail::check_indices(context, labels, rows.length(), "label"));
    const auto compute = [&](const Real* x, Real* losses, Real* slopes) {
      return rows.normalize_each(x, slopes, [&](auto row, auto at, Real shift, Real total) {
        const std::int64_t right = at + labels[row];
        losses[row] = std::log(total) - (x[right] - shift);
        slopes[right] -= 1;
      });
    };
    return detail::compute_in<Real>(context, compute, logits, loss, backprop);
  }
};

template <class T>
struct Kernel<ops::SoftmaxCrossEntropyWithLogits, Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, View<const T> logits,
                    View<const T> labels, View<T> loss, View<T> backprop) {
    using Real = detail::Computed<T>;
    const detail::SoftmaxRows<Real> rows(context, backprop.shape());
    const auto compute = [&](const Real* x, const Real* targets, Real* losses, Real* slopes) {
      return rows.normalize_each(x, slopes, [&](auto row, auto at, Real shift, Real sum) {
        const Real log_total = std::log(sum);
        double total = 0;
        for (std::int64_t i = at; i < at + rows.length(); ++i) {
          // A class with no weight adds nothing, even if it is masked with -inf.
          if (targets[i] != 0) total += targets[i] * (log_total - (x[i] - shift));
          slopes[i] -= targets[i];
        }
        losses[row] = static_cast<Real>(total);
      });
    };
    const AnyTensor x = TFE_TRY(expanded(context, logits, backprop.shape()));
    const AnyTensor targets = TFE_TRY(expanded(context, labels, backprop.shape()));
    return detail::compute_in<Real>(context, compute, View<const T>(x), View<const T>(targets),
                                    loss, backprop);
  }

 private:
  static Result<AnyTensor> expanded(const KernelContext& context, View<const T> x,
                                    const Shape& shape) {
    if (x.shape() == shape) return x.tensor();
    AnyTensor copy = TFE_TRY(detail::allocate_on_host(dtype_of<T>, shape, nullptr));
    TFE_TRY(detail::gather_walk<sizeof(T)>(context, detail::broadcast_walk(x.shape(), shape),
                                           copy.size(), x.data(), View<T>(copy).data()));
    return copy;
  }
};

}  // namespace tfe
