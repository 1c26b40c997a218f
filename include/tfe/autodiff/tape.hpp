#pragma once

#include <cstddef>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/autodiff/gradients.hpp"
#include "tfe/ops/arithmetic.hpp"

namespace tfe {

/// The options of a `GradientTape`.
struct TapeOptions {
  /// Lets the tape answer any number of times. A plain one frees what it saved as it answers.
  bool persistent = false;
  /// Watches every variable that is read. Without it, only those passed to `watch`.
  bool watch_variables = true;
};

/// A target's starting gradient. It converts from any tensor, or a `Result` of one.
class Seed {
 public:
  /// A failure comes back from `GradientTape::gradient`.
  template <detail::AnyTensorLike X>
  Seed(const X& x, Location caller = Location::current())
      : tensor_(detail::erased_of(x, detail::gradient_op, caller)) {}

 private:
  friend class GradientTape;
  Result<AnyTensor> tensor_;
};

/// The options of `GradientTape::gradient`.
struct GradientOptions {
  /// One per target, of its dtype and shape. Left out, they are ones.
  std::vector<Seed> seeds{};
  Unconnected unconnected = Unconnected::Fail;  ///< For sources that no target depends on.
};

namespace detail {

template <class X>
inline constexpr bool is_variable = false;
template <class T, class Device>
inline constexpr bool is_variable<Variable<T, Device>> = true;
template <class X>
inline constexpr bool is_variable<Result<X>> = is_variable<X>;

/// What a tape knows a source by: the tensor, or the variable's resource.
template <AnyTensorLike X>
Result<AnyTensor> watched_as(const X& x, Location caller) {
  if constexpr (is_variable<X>) {
    return tensor_of(resource_operand(x), gradient_op, caller);
  } else {
    return erased_of(x, gradient_op, caller);
  }
}

/// The same for a source whose derivative is at stake, so a variable must be readable.
template <AnyTensorLike X>
Result<AnyTensor> source_of(const X& x, Location caller) {
  AnyTensor source = TFE_TRY(watched_as(x, caller));
  if constexpr (is_variable<X>) {
    TFE_TRY(checked_shape(Variable<ElementOf<X>, DeviceOf<X>>(Unchecked{}, source), caller));
  }
  return source;
}

template <class X>
concept AnyTensorRange = AnyTensorLike<ItemOf<X>>;

/// A tensor, or a range or tuple of them.
template <class X>
concept TensorGroup =
    AnyTensorLike<X> || AnyTensorRange<X> || requires { std::tuple_size<X>::value; };

/// Calls `visit` on each tensor of a group, until one fails.
template <class Group, class Visit>
Status for_each_tensor(const Group& group, const Visit& visit) {
  if constexpr (AnyTensorLike<Group>) {
    return visit(group);
  } else if constexpr (AnyTensorRange<Group>) {
    for (const auto& tensor : group) TFE_TRY(visit(tensor));
    return {};
  } else {
    Status status;
    std::apply(
        [&](const auto&... each) {
          static_cast<void>(((status = for_each_tensor(each, visit)) && ...));
        },
        group);
    return status;
  }
}

/// Takes tensors from `next` on, typed and grouped like `group`.
template <class Group>
auto regroup(const Group& group, AnyTensor*& next) {
  if constexpr (TensorLike<Group>) {
    return HandleOf<Group>(Unchecked{}, std::move(*next++));
  } else if constexpr (AnyTensorLike<Group>) {
    return std::move(*next++);
  } else if constexpr (AnyTensorRange<Group>) {
    std::vector<decltype(regroup(*std::begin(group), next))> list;
    if constexpr (requires { std::size(group); }) list.reserve(std::size(group));
    for (const auto& tensor : group) list.push_back(regroup(tensor, next));
    return list;
  } else {
    // Braces evaluate in order.
    return std::apply(
        [&](const auto&... each) {
          return std::tuple<decltype(regroup(each, next))...>{regroup(each, next)...};
        },
        group);
  }
}

template <class Group>
using GradientsOf = decltype(regroup(std::declval<const Group&>(), std::declval<AnyTensor*&>()));

/// Adds a seed for a target of type `X` to another. Untyped targets are added on the CPU.
template <class X>
Status accumulate_seed(AnyTensor& sum, AnyTensor seed) {
  Status status;
  const auto add_as = [&]<class Tensor>(std::type_identity<Tensor>) {
    status = accumulate(sum, Tensor(Unchecked{}, std::move(seed)));
  };
  if constexpr (!TensorLike<X>) {
    visit_dtype<dtypes::inexact>(seed.dtype(), [&]<class T>(std::type_identity<T>) {
      add_as(std::type_identity<RuleTensor<T, Cpu>>{});
    });
  } else if constexpr (dtypes::inexact.contains(dtype_of<ElementOf<X>>)) {
    add_as(std::type_identity<RuleTensor<ElementOf<X>, DeviceOf<X>>>{});
  }
  return status;
}

}  // namespace detail

/// Records the ops that run on this thread while it lives, for reverse-mode gradients. An op is
/// recorded if an input is watched, and then its outputs are watched too. Only floating-point and
/// complex tensors can be. Tapes nest: an outer one records an inner one's backward pass, which
/// gives higher orders. Use and destroy a tape on the thread that made it.
class GradientTape {
 public:
  /// Starts recording on this thread.
  explicit GradientTape(const TapeOptions& options = {})
      : recorder_(options.watch_variables), persistent_(options.persistent) {
    detail::Interceptor::put_newest_behind_tangents();
  }

  /// Watches a tensor or variable, or a range or tuple of them, from now on. A failed `Result` is
  /// passed over here, and reported when its gradient is asked for.
  template <detail::TensorGroup Sources>
  void watch(const Sources& sources) {
    static_cast<void>(detail::for_each_tensor(sources, [&](const auto& source) {
      if (const Result<AnyTensor> found = detail::watched_as(source, {})) recorder_.watch(*found);
      return Status();
    }));
  }

  /// The same for a braced list of one type.
  template <detail::AnyTensorLike Source>
  void watch(std::initializer_list<Source> sources) {
    watch<std::initializer_list<Source>>(sources);
  }

  /// The gradient of the sum of the `targets`' elements with respect to `sources`. Each of the two
  /// is a tensor or variable, or a range or tuple of them; the `Result` holds a handle, a vector
  /// or a tuple to match the sources. A plain tape answers once, and then records no more.
  template <detail::TensorGroup Targets, detail::TensorGroup Sources>
  Result<detail::GradientsOf<Sources>> gradient(const Targets& targets, const Sources& sources,
                                                const GradientOptions& options = {},
                                                Location caller = Location::current()) {
    detail::GradientRequest request{{}, {}, {}, options.unconnected};
    TFE_TRY(detail::for_each_tensor(targets, [&]<class X>(const X& target) -> Status {
      request.targets.push_back({TFE_TRY(detail::erased_of(target, detail::gradient_op, caller)),
                                 &detail::accumulate_seed<X>});
      return {};
    }));
    TFE_TRY(detail::for_each_tensor(sources, [&](const auto& source) -> Status {
      request.sources.push_back(TFE_TRY(detail::source_of(source, caller)));
      return {};
    }));
    std::vector<AnyTensor> gradients = TFE_TRY(answer(request, options, caller));
    AnyTensor* next = gradients.data();
    return detail::regroup(sources, next);
  }

  /// The same for a braced list of sources of one type: `tape.gradient(loss, {w, b})`.
  template <detail::TensorGroup Targets, detail::AnyTensorLike Source>
  auto gradient(const Targets& targets, std::initializer_list<Source> sources,
                const GradientOptions& options = {}, Location caller = Location::current()) {
    return gradient<Targets, std::initializer_list<Source>>(targets, sources, options, caller);
  }

  /// Suspends recording until the returned guard ends.
  [[nodiscard]] auto pause() { return detail::Interceptor::Pause(recorder_); }

  /// Forgets all that was watched and recorded, so that the tape is as new.
  void reset() { recorder_.restart(); }

 private:
  Result<std::vector<AnyTensor>> answer(detail::GradientRequest& request,
                                        const GradientOptions& options, Location caller) {
    for (const Seed& seed : options.seeds) request.seeds.push_back(TFE_TRY(seed.tensor_));
    return detail::attributed_if_unnamed(detail::compute_gradients(recorder_, persistent_, request),
                                         detail::gradient_op, caller);
  }

  detail::Recorder recorder_;
  bool persistent_;
};

}  // namespace tfe
