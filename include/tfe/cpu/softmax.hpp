#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/check_indices.hpp"
#include "tfe/cpu/convert.hpp"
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
      for_each_pack<T>(begin, end, [&](auto load, auto store) {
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

 private:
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
      return rows.each([&](std::int64_t /*row*/, std::int64_t at) {
        rows.normalize(x + at, rows.largest(x + at), out + at);
      });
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
      return rows.each([&](std::int64_t row, std::int64_t at) {
        const Real shift = rows.largest(x + at);
        const std::int64_t right = at + labels[row];
        losses[row] = std::log(rows.normalize(x + at, shift, slopes + at)) - (x[right] - shift);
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
      return rows.each([&](std::int64_t row, std::int64_t at) {
        const Real shift = rows.largest(x + at);
        const Real log_total = std::log(rows.normalize(x + at, shift, slopes + at));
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
