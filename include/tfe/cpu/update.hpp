#pragma once

// In-place updates of variables. Once begun, none heeds a stop request.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/math/functors.hpp"
#include "tfe/ops/optimizer_steps.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {
namespace detail {

/// Calls `step(input, variables&...)` on packs, and stores the variables back.
template <class T, class Step, class... Resources>
Status update_in_place(const Workers& workers, View<const T> input, Step step,
                       const Resources&... resources) {
  VariableUpdate<sizeof...(Resources)> update;
  TFE_TRY(update.lock({&resources...}));
  TFE_TRY(update.check_like(input.tensor()));
  TFE_TRY(update.make_writable());
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    const std::array<T*, sizeof...(I)> variables = {update.template data<T>(I)...};
    const auto update_chunk = [&](std::int64_t begin, std::int64_t end) {
      for_each_pack<T>(begin, end, [variables, step, from = input.data()](auto load, auto store) {
        std::array packs = {load(variables[I])...};
        step(load(from), packs[I]...);
        (store(variables[I], packs[I]), ...);
      });
    };
    return workers.uninterruptible().parallel_for(input.size(), light_grain / 2, update_chunk);
  }(std::index_sequence_for<Resources...>{});
}

template <class Combine, class T>
struct CompoundAssignKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, const AnyTensor& variable,
                    View<const T> delta) {
    using Pack = typename Simd<T>::Pack;
    const auto step = [](Pack by, Pack& value) {
      value = static_cast<Pack>(Combine::apply(value, by));
    };
    return update_in_place(context, delta, step, variable);
  }
};

template <class T>
auto splat(double value) {
  return typename Simd<T>::Pack(static_cast<Computed<T>>(value));
}

/// Zero for a subnormal number. The moments of a weight whose gradient stays zero decay into that
/// range, where x86 arithmetic is many times slower.
template <class T, class Pack>
Pack flushed(Pack moment) {
  return math::select(math::abs(moment) < Pack(std::numeric_limits<Computed<T>>::min()), 0, moment);
}

}  // namespace detail

template <class T>
struct Kernel<ops::AssignAddVariableOp, Cpu, T> : detail::CompoundAssignKernel<detail::fn::Add, T> {
};
template <class T>
struct Kernel<ops::AssignSubVariableOp, Cpu, T>
    : detail::CompoundAssignKernel<detail::fn::Subtract, T> {};

template <class T>
struct Kernel<ops::ResourceApplyGradientDescent, Cpu, T> {
  static Status run(KernelContext& context, const ops::ResourceApplyGradientDescent::Attrs& attrs,
                    const AnyTensor& variable, View<const T> gradient) {
    const auto step = [rate = detail::splat<T>(attrs.alpha)](auto slope, auto& value) {
      value -= rate * slope;
    };
    return detail::update_in_place(context, gradient, step, variable);
  }
};

template <class T>
struct Kernel<ops::ResourceApplyMomentum, Cpu, T> {
  static Status run(KernelContext& context, const ops::ResourceApplyMomentum::Attrs& attrs,
                    const AnyTensor& variable, const AnyTensor& accumulator,
                    View<const T> gradient) {
    const auto rate = detail::splat<T>(attrs.lr);
    const auto momentum = detail::splat<T>(attrs.momentum);
    const auto step = [=, nesterov = attrs.use_nesterov](auto slope, auto& value, auto& velocity) {
      velocity = detail::flushed<T>(momentum * velocity + slope);
      value -= rate * (nesterov ? momentum * velocity + slope : velocity);
    };
    return detail::update_in_place(context, gradient, step, variable, accumulator);
  }
};

template <class T>
struct Kernel<ops::ResourceApplyAdam, Cpu, T> {
  static Status run(KernelContext& context, const ops::ResourceApplyAdam::Attrs& attrs,
                    const AnyTensor& variable, const AnyTensor& first_moment,
                    const AnyTensor& second_moment, View<const T> gradient) {
    const auto rate =
        detail::splat<T>(attrs.lr * std::sqrt(1 - attrs.beta2_power) / (1 - attrs.beta1_power));
    const auto first_gain = detail::splat<T>(1 - attrs.beta1);
    const auto second_gain = detail::splat<T>(1 - attrs.beta2);
    const auto epsilon = detail::splat<T>(attrs.epsilon);
    const auto step = [=](auto slope, auto& value, auto& m, auto& v) {
      m = detail::flushed<T>(m + (slope - m) * first_gain);
      v = detail::flushed<T>(v + (slope * slope - v) * second_gain);
      value -= rate * m / (math::sqrt(v) + epsilon);
    };
    return detail::update_in_place(context, gradient, step, variable, first_moment, second_moment);
  }
};

}  // namespace tfe
