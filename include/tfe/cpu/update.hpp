#pragma once

// In-place updates of variables. Once begun, none heeds a stop request.

#include <array>
#include <cstddef>
#include <cstdint>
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

template <class T, class Attrs, class... Resources>
Status optimize(const Workers& workers, const Attrs& attrs, View<const T> gradient,
                const Resources&... variables) {
  const auto rule = update_rule(attrs).template rounded<Computed<T>>();
  return update_in_place(workers, gradient, rule, variables...);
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
    return detail::optimize(context, attrs, gradient, variable);
  }
};

template <class T>
struct Kernel<ops::ResourceApplyMomentum, Cpu, T> {
  static Status run(KernelContext& context, const ops::ResourceApplyMomentum::Attrs& attrs,
                    const AnyTensor& variable, const AnyTensor& accumulator,
                    View<const T> gradient) {
    return detail::optimize(context, attrs, gradient, variable, accumulator);
  }
};

template <class T>
struct Kernel<ops::ResourceApplyAdam, Cpu, T> {
  static Status run(KernelContext& context, const ops::ResourceApplyAdam::Attrs& attrs,
                    const AnyTensor& variable, const AnyTensor& first_moment,
                    const AnyTensor& second_moment, View<const T> gradient) {
    return detail::optimize(context, attrs, gradient, variable, first_moment, second_moment);
  }
};

}  // namespace tfe
