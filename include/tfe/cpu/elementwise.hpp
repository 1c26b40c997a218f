#pragma once

// The CPU kernel of every elementwise op, built in or the user's.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/broadcast_loop.hpp"
#include "tfe/cpu/prefetch.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe {
namespace detail {

/// Asking for a cache line more than once costs a loop more than the prefetch gains.
template <std::size_t BytesPerStep>
inline constexpr bool prefetches = BytesPerStep >= 64;

/// Steps through a run's input `Width` elements at a time. One that repeats steps by nothing over
/// copies of its value, so a single loop serves every pattern of broadcasting.
template <class T, std::size_t Width>
class RunCursor {
 public:
  RunCursor(RunInput input, std::array<T, Width>& copies)
      : at_(static_cast<const T*>(input.data)), step_(input.repeats ? 0 : Width) {
    if (!input.repeats) return;
    copies.fill(*at_);
    at_ = copies.data();
  }

  const T* next() {
    if constexpr (prefetches<sizeof(T) * Width>) prefetch_ahead(at_);
    return std::exchange(at_, at_ + step_);
  }

 private:
  const T* at_;
  std::size_t step_;
};

template <class Def, class Out, class Inputs, class = std::make_index_sequence<Inputs::size>>
struct RunLoops;

/// `Out` and `In` are the types that `apply` computes in.
template <class Def, class Out, class... In, std::size_t... I>
struct RunLoops<Def, Out, TypeList<In...>, std::index_sequence<I...>> {
  using Attrs = typename Def::Attrs;

  static constexpr RunLoop best() {
    if constexpr (std::is_floating_point_v<Out> && (std::is_same_v<In, Out> && ...)) {
      if constexpr (AppliesTo<Def, xsimd::batch<In>...>) {
        return &with_batches;
      } else {
        return &with_scalars;
      }
    } else {
      return &with_scalars;
    }
  }

  [[gnu::flatten, gnu::noinline]] static bool with_batches(const void* erased,
                                                           const RunInput* inputs, void* output,
                                                           std::int64_t count) {
    using S = Simd<Out>;
    using Pack = typename S::Pack;
    const Attrs& attrs = *static_cast<const Attrs*>(erased);
    std::array<std::array<Out, Pack::size>, sizeof...(In)> copies;
    std::array cursors = {RunCursor<Out, Pack::size>(inputs[I], copies[I])...};
    auto* out = static_cast<Out*>(output);
    const auto step = [&] {
      if constexpr (prefetches<sizeof(Pack)>) prefetch_ahead(out);
      S::store(out, promote<Pack>(evaluate<Def>(attrs, S::load(cursors[I].next())...)));
      out += S::lanes;
    };
    if constexpr (requires { Def::is_light; }) {
      for (; count >= 4 * S::lanes; count -= 4 * S::lanes) {
#pragma GCC unroll 4
        for (int turn = 0; turn < 4; ++turn) step();
      }
    }
    for (; count >= S::lanes; count -= S::lanes) step();
    if (count > 0) {
      // The tail is a padded batch, so that it gives the same bits.
      const auto tail = [count](const Out* at) { return S::load_first(at, count, Pack(*at)); };
      S::store_first(out, count, promote<Pack>(evaluate<Def>(attrs, tail(cursors[I].next())...)));
    }
    return true;
  }

  [[gnu::noinline]] static bool with_scalars(const void* erased, const RunInput* inputs,
                                             void* output, std::int64_t count) {
    const Attrs& attrs = *static_cast<const Attrs*>(erased);
    std::tuple<std::array<In, width>...> copies;
    std::tuple cursors = {RunCursor<In, width>(inputs[I], std::get<I>(copies))...};
    auto* out = static_cast<Out*>(output);
    constexpr auto step = static_cast<std::int64_t>(width);
    for (; count >= step; count -= step, out += step) {
      // A fixed length and a private result let the compiler vectorise it.
      std::array<Out, width> results;
      if (!some_scalars(attrs, results.data(), step, std::get<I>(cursors).next()...)) return false;
      std::memcpy(out, results.data(), sizeof results);
    }
    return some_scalars(attrs, out, count, std::get<I>(cursors).next()...);
  }

 private:
  static constexpr std::size_t width = 16;

  [[gnu::always_inline]] static bool some_scalars(const Attrs& attrs, Out* out, std::int64_t count,
                                                  const In*... in) {
    for (std::int64_t i = 0; i < count; ++i) {
      if constexpr (is_integer<Out> && requires { Def::integer_rule; }) {
        if (!Def::accepts(in[i]...)) return false;
      }
      out[i] = promote<Out>(evaluate<Def>(attrs, in[i]...));
    }
    return true;
  }
};

template <class T, bool IsInput>
constexpr LoopElement loop_element() {
  LoopElement element = {IsInput ? &copy_walk<sizeof(T), false> : nullptr, nullptr};
  if constexpr (is_short_float<T>) {
    element.convert = IsInput ? &convert_run<T, float> : &convert_run<float, T>;
  }
  return element;
}

template <class... In>
inline constexpr std::array<LoopElement, sizeof...(In)> loop_inputs = {loop_element<In, true>()...};

template <class Def, class Out, class... In>
inline constexpr LoopPlan loop_plan = {
    RunLoops<Def, Computed<Out>, TypeList<Computed<In>...>>::best(), loop_inputs<In...>,
    loop_element<Out, false>(), (int{is_short_float<In>} + ... + int{is_short_float<Out>}) > 0,
    integer_rule_of<Def>()};

template <class Def, class T, class Inputs = typename OpTraits<Def, T>::Inputs,
          class Outputs = typename OpTraits<Def, T>::Outputs>
struct ElementwiseKernel;

template <class Def, class T, class... In, class Out>
struct ElementwiseKernel<Def, T, Args<In...>, Args<Out>> {
  /// Null if the op converts or checks anything.
  static constexpr RunLoop sole_loop() {
    constexpr const LoopPlan& plan = loop_plan<Def, ElementOfKind<Out, T>, ElementOfKind<In, T>...>;
    constexpr bool checks = !plan.integer_rule.empty() || requires { &Def::check_output; };
    return plan.converts || checks ? nullptr : plan.loop;
  }

  static Status run(KernelContext& context, const typename Def::Attrs& attrs,
                    View<const ElementOfKind<In, T>>... inputs,
                    View<ElementOfKind<Out, T>> output) {
    if constexpr (requires { &Def::check_output; }) {
      TFE_TRY(Def::check_output(attrs, dtype_of<ElementOfKind<Out, T>>));
    }
    constexpr const LoopPlan& plan = loop_plan<Def, ElementOfKind<Out, T>, ElementOfKind<In, T>...>;
    if constexpr (!plan.converts && plan.integer_rule.empty()) {
      // Small operands of one size, where setting up any loop would cost more than the arithmetic.
      const std::int64_t count = output.size();
      if (is_small_op(count) && ((inputs.size() == count) && ...)) {
        const RunInput runs[] = {{inputs.data(), false}...};
        plan.loop(&attrs, runs, output.data(), count);
        return {};
      }
    }
    const TensorData* const tensors[] = {data_of(inputs.tensor())..., data_of(output.tensor())};
    return run_elementwise(context, plan, &attrs, tensors);
  }
};

}  // namespace detail

template <std::derived_from<Elementwise> Def, class T>
struct Kernel<Def, Cpu, T> : detail::ElementwiseKernel<Def, T> {};

template <std::derived_from<Elementwise> Def, class T>
  requires requires { Def::for_incompatible; }
struct Kernel<Def, Cpu, T> {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    View<const T> y, View<bool> z) {
    if (z.rank() > 0 || (x.rank() == 0 && y.rank() == 0)) {
      return detail::ElementwiseKernel<Def, T>::run(context, attrs, x, y, z);
    }
    z[0] = Def::for_incompatible;
    return {};
  }
};

}  // namespace tfe
