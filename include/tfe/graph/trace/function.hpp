#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/graph/options.hpp"
#include "tfe/graph/trace/concrete_function.hpp"
#include "tfe/graph/trace/structure.hpp"
#include "tfe/runtime/trace_hook.hpp"

namespace tfe {

/// The options of `function`.
struct FunctionOptions {
  /// For messages and exported models.
  std::string name = "function";
  /// Unless it is empty, what the tensors among the arguments must be like, in order. One trace
  /// then serves all the shapes that it allows, unless the callable needs their sizes.
  std::vector<TensorSpec> signature{};
  /// The most traces that are kept. The one that was used longest ago goes first.
  std::size_t max_traces = 32;
  GraphPasses passes{};  ///< The optimisations that its traces get.
};

namespace detail::tracing {

/// One trace of a `Function`, with the `Form` of what the callable returned.
struct Specialization {
  std::shared_ptr<const Trace> trace;
  std::shared_ptr<const void> form;
};

/// Runs the callable on these tensors in place of those among its arguments, and sets the form.
using Recipe =
    std::function<Result<TensorList>(std::span<const AnyTensor>, std::shared_ptr<const void>&)>;

class TraceCache;

TFE_DETAIL_LINKED std::shared_ptr<TraceCache> make_trace_cache(FunctionOptions options,
                                                               Location made_at);
TFE_DETAIL_LINKED std::size_t traces_made(const TraceCache& cache);
/// Blames the function for a failure that names no op.
TFE_DETAIL_LINKED Failure blame(const TraceCache& cache, const Error& error);

/// Finds or makes the trace for `arguments`, and runs it unless `outputs` is null.
TFE_DETAIL_LINKED Result<std::shared_ptr<const Specialization>> use_trace(TraceCache& cache,
                                                                          Flattened& arguments,
                                                                          const Recipe& recipe,
                                                                          TensorList* outputs);

/// Runs `body` as a part of the trace in progress.
TFE_DETAIL_LINKED Status trace_inline(const TraceCache& cache, const Flattened& arguments,
                                      const std::function<Status()>& body);

/// A handle that has no value, and stands for `spec` among the arguments of `use_trace`. The dtype
/// must be `wanted`, unless that is `Invalid`.
TFE_DETAIL_LINKED Result<AnyTensor> placeholder(const TensorSpec& spec, DType wanted);

/// Its address tells lists of argument types apart. Not constant, so that no linker folds two.
template <class Arguments>
inline constinit char type_tag = 0;

template <std::size_t Index, class Returned, class... Parameters>
  requires(Index < sizeof...(Parameters))
auto parameter_type(const std::function<Returned(Parameters...)>&)
    -> Received<std::remove_cvref_t<std::tuple_element_t<Index, std::tuple<Parameters...>>>>;

/// The handle that a plain `TensorSpec` becomes as a callable's parameter.
template <class Callable, std::size_t Index>
auto handle_for_spec() {
  if constexpr (requires(Callable* each) {
                  parameter_type<Index>(std::function(std::move(*each)));
                }) {
    return decltype(parameter_type<Index>(std::function(std::declval<Callable>())))();
  } else {
    return TensorHandle<float>();
  }
}

template <class Handle>
Result<Handle> typed_placeholder(const TensorSpec& spec) {
  static_assert(AnyTensorLike<Handle> && !is_variable<Handle>,
                "A TensorSpec stands for a parameter that is one tensor.");
  if constexpr (std::is_same_v<Handle, AnyTensor>) {
    return placeholder(spec, DType::Invalid);
  } else {
    return Handle(Unchecked{}, TFE_TRY(placeholder(spec, Handle::dtype())));
  }
}

template <class Callable, std::size_t Index, class X>
decltype(auto) example_of(const X& x) {
  if constexpr (std::is_same_v<X, TensorSpec>) {
    return typed_placeholder<decltype(handle_for_spec<Callable, Index>())>(x);
  } else if constexpr (std::derived_from<X, TensorSpec>) {
    return typed_placeholder<typename X::Handle>(x);
  } else {
    return x;
  }
}

}  // namespace detail::tracing

/// A callable that runs as a graph; see `tfe::function`. Copies share the callable and its traces,
/// and any number of threads may call it.
template <class Callable>
class Function {
  template <class... X>
  using Returned = std::invoke_result_t<Callable&, const detail::tracing::Received<X>&...>;

 public:
  /// As `function` does. Nothing is traced until the first call.
  explicit Function(Callable callable, FunctionOptions options = {},
                    Location caller = Location::current())
      : callable_(std::make_shared<Callable>(std::move(callable))),
        cache_(detail::tracing::make_trace_cache(std::move(options), caller)),
        made_at_(caller) {}
  // No moves, so that there is no empty state.
  Function(const Function&) = default;
  Function& operator=(const Function&) = default;
  ~Function() = default;

  /// A `Result` of what the callable returns, without the `Result`s inside that. A failed argument
  /// is passed on. Within another trace, the callable runs as a part of that.
  template <class... X>
  auto operator()(const X&... x) const -> detail::tracing::Outcome<Returned<X...>> {
    namespace tracing = detail::tracing;
    using Plain = tracing::Values<Returned<X...>>;
    if (detail::current_trace != nullptr) [[unlikely]]
      return tracing::outcome_of(TFE_TRY(call_inline<Plain>(x...)));
    tracing::TensorList outputs;
    const auto used = TFE_TRY(use_trace(&outputs, x...));
    const auto& form = *static_cast<const tracing::Form<Plain>*>(used->form.get());
    return tracing::outcome_of(form.assemble(std::move(outputs)));
  }

  /// The trace that serves these arguments, without running it. A `TensorSpec` may stand for a
  /// tensor on the default device. It arrives as the parameter's own type or, if the callable is
  /// generic, as a `TensorHandle<float>`; `TensorSpecOf<T>` names another.
  template <class... X>
  [[nodiscard]] Result<ConcreteFunction> trace(const X&... x) const {
    return trace_examples(std::index_sequence_for<X...>{}, x...);
  }

  /// How many traces it has made, those that it has dropped again too.
  [[nodiscard]] std::size_t trace_count() const { return detail::tracing::traces_made(*cache_); }

 private:
  template <std::size_t... I, class... X>
  Result<ConcreteFunction> trace_examples(std::index_sequence<I...> /*positions*/,
                                          const X&... x) const {
    const auto used = TFE_TRY(use_trace(nullptr, detail::tracing::example_of<Callable, I>(x)...));
    return ConcreteFunction(used->trace);
  }

  template <class... X>
  Status flatten(detail::tracing::Flattened& flat, const X&... x) const {
    const Status status = detail::tracing::flatten(std::tie(x...), flat);
    return status ? status : detail::tracing::blame(*cache_, status.error());
  }

  template <class... X>
  auto received(const X&... x) const {
    return detail::tracing::Simplifier<false>{made_at_}(std::tie(x...));
  }

  template <class... X>
  Result<std::shared_ptr<const detail::tracing::Specialization>> use_trace(
      detail::tracing::TensorList* outputs, const X&... x) const {
    namespace tracing = detail::tracing;
    tracing::Flattened flat;
    flat.key.push_back(
        reinterpret_cast<std::uintptr_t>(&tracing::type_tag<decltype(received(x...))>));
    TFE_TRY(flatten(flat, x...));
    const auto recipe = [&](std::span<const AnyTensor> symbols,
                            std::shared_ptr<const void>& form) -> Result<tracing::TensorList> {
      const auto arguments = tracing::refilled(received(x...), {symbols.begin(), symbols.end()});
      auto returned = TFE_TRY(tracing::apply_for_values(*callable_, arguments, made_at_));
      const auto made = std::make_shared<tracing::Form<decltype(returned)>>();
      form = made;
      return made->take_apart(std::move(returned));
    };
    return tracing::use_trace(*cache_, flat, std::cref(recipe), outputs);
  }

  template <class Plain, class... X>
  Result<Plain> call_inline(const X&... x) const {
    detail::tracing::Flattened flat;
    TFE_TRY(flatten(flat, x...));
    Plain plain{};
    TFE_TRY(detail::tracing::trace_inline(*cache_, flat, [&]() -> Status {
      plain = TFE_TRY(detail::tracing::apply_for_values(*callable_, received(x...), made_at_));
      return {};
    }));
    return plain;
  }

  std::shared_ptr<Callable> callable_;
  std::shared_ptr<detail::tracing::TraceCache> cache_;
  Location made_at_;
};

/// Makes `callable` run as an optimised graph. The first call with each signature runs it on
/// tensors that have no values and records its ops; later calls run only the record. A signature is
/// the dtypes, shapes and devices of the tensors among the arguments, the variables themselves, the
/// values of numbers and text, and the lengths of ranges.
///
/// Whatever else `callable` does or reads happens only while it is traced. Tensors that it captures
/// become constants, and variables are read and assigned in each call.
template <class Callable>
Function<Callable> function(Callable callable, FunctionOptions options = {},
                            Location caller = Location::current()) {
  return Function<Callable>(std::move(callable), std::move(options), caller);
}

}  // namespace tfe
