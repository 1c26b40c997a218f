#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/ops/elementwise.hpp"
#include "tfe/testing/op_sweep.hpp"

namespace tfe {
namespace testing {

/// The options of `check_op`.
template <class Attrs>
struct OpCheckOptions {
  Attrs attrs{};  ///< For every call.
  /// The range of the inputs. It must lie within the op's domain, for its gradient's sake.
  double low = -2;
  double high = 2;  ///< The other end of that range.
  /// `arg::Index` inputs are drawn from 0 to below this.
  std::int64_t index_limit = 1;
  std::uint64_t seed = 1;  ///< For the inputs.
  /// One shape per input, for a size from 0 to 70,001 that the sweep picks. Left out, vectors,
  /// matrices, broadcasts and images of that size are tried.
  std::function<std::vector<Shape>(std::int64_t size)> shapes{};
  /// The right outputs, computed some other way. It isn't given non-finite inputs.
  std::function<Result<std::vector<AnyTensor>>(const std::vector<AnyTensor>&)> reference{};
  /// For the reference, scalars and other devices. Every other run must give equal values.
  Tolerance tolerance{};
  /// The highest order of derivatives to check: 0, 1 or 2.
  int gradient_order = 2;
};

}  // namespace testing

namespace detail::kit {

/// Shapes that ops commonly take, for `count` inputs of which the first has an axis of `size`.
inline std::vector<std::vector<Shape>> common_shapes(std::size_t count, std::int64_t size,
                                                     bool elementwise) {
  std::vector<std::vector<Shape>> all;
  const auto add = [&](const Shape& first, const Shape& rest) {
    if (count == 1 && first != rest) return;
    all.emplace_back(count, rest).front() = first;
  };
  const bool is_large = size > 1000;
  if (size == 1) add({}, {});
  add({size}, {size});
  if (elementwise && is_large) return all;
  add({2, size}, {2, size});
  add({2, size}, {size});
  if (is_large) return all;
  add({size}, {});
  add({3, 1}, {1, size});
  if (elementwise) return all;
  add({size, 3}, {size, 3});
  add({size, 3}, {3});
  if (size <= 33) add({size, size}, {size, size});
  if (size <= 33) add({2, 3, size, 2}, {2, 3, size, 2});
  return all;
}

/// The position in `input` that broadcasts to this position in `shape`.
inline std::int64_t broadcast_source(std::int64_t position, const Shape& shape,
                                     const Shape& input) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (int back = 1; back <= input.rank(); ++back) {
    const std::int64_t size = input[input.rank() - back];
    source += position % shape[shape.rank() - back] % size * stride;
    position /= shape[shape.rank() - back];
    stride *= size;
  }
  return source;
}

template <class Def, class T, class Inputs = typename OpTraits<Def, T>::Inputs,
          class = std::make_index_sequence<Inputs::size>>
struct SweptTypes;

template <class Def, class T, class... In, std::size_t... I>
struct SweptTypes<Def, T, Args<In...>, std::index_sequence<I...>> {
  static_assert(sizeof...(In) > 0 && !(std::is_same_v<In, ResourceArg> || ...) &&
                    !(std::is_same_v<In, arg::AnyList> || ...),
                "check_op needs an op whose inputs are tensors of known dtypes.");

  static std::vector<SweptInput> inputs() {
    std::vector<SweptInput> all = {input<In>()...};
    if constexpr ((std::is_same_v<In, arg::List> || ...)) all.resize(3, all.front());
    return all;
  }

  static Result<AnyTensor> with_scalars(const void* attrs, const AnyTensors& inputs,
                                        const Shape& shape, DeviceState& device) {
    using Out = decltype(output_type(typename OpTraits<Def, T>::Outputs{}));
    return tensor_of_numbers(dtype_of<Out>, shape, device, [&](std::int64_t position) {
      return widened(promote<Computed<Out>>(evaluate<Def>(
          *static_cast<const typename Def::Attrs*>(attrs),
          static_cast<Computed<ElementOfKind<In, T>>>(View<const ElementOfKind<In, T>>(
              inputs[I])[broadcast_source(position, shape, inputs[I].shape())])...)));
    });
  }

 private:
  template <class Kind>
  static SweptInput input() {
    constexpr bool is_index = std::is_same_v<Kind, arg::Index>;
    using Elements = std::conditional_t<is_index, std::int64_t, ElementOfKind<Kind, T>>;
    return {dtype_of<Elements>, is_index, &accumulate_seed<TensorHandle<Elements>>};
  }

  template <class Kind>
  static ElementOfKind<Kind, T> output_type(Args<Kind> /*outputs*/);
};

template <class Def, class T>
concept RunsOnCpu =
    dtypes_of<Def>().contains(dtype_of<T>) && (Precompiled<Def, Cpu> || HasKernel<Def, Cpu, T>);

template <class Def, class T, class Choice>
Status add_family(SweptOp& op, const DeviceSet& devices) {
  if constexpr (DeviceType<Choice>) {
    static_assert(HasKernel<Def, Choice, T> || Precompiled<Def, Choice>,
                  "This op has no kernel for one of these devices and dtypes.");
    DeviceState* device = TFE_TRY(devices.find(Choice::name, 0));
    op.other_families.push_back({op_info<Def, Choice, T>(), device});
  }
  return {};
}

template <class Choice>
DeviceFamily chosen_family() {
  if constexpr (DeviceType<Choice>) {
    return family_of<Choice>();
  } else {
    static_assert(Element<Choice>, "After the op, check_op takes dtypes and device types.");
    return family_of<Cpu>();
  }
}

template <class Def, class T, class... Choices>
Status sweep_dtype(const testing::OpCheckOptions<typename Def::Attrs>& options, Location caller) {
  static_assert(RunsOnCpu<Def, T>, "This op has no CPU kernel for this dtype.");
  constexpr bool elementwise = std::derived_from<Def, Elementwise>;
  const DeviceSet one_thread({.threads = 1}, {Cpu::name, chosen_family<Choices>()...}, caller);
  const DeviceSet three_threads({.threads = 3}, {Cpu::name}, caller);
  SweptOp op{};
  op.attrs = &options.attrs;
  op.inputs = SweptTypes<Def, T>::inputs();
  op.alone = {op_info<Def, Cpu, T>(), TFE_TRY(one_thread.find(Cpu::name, 0))};
  op.threaded = {op.alone.op, TFE_TRY(three_threads.find(Cpu::name, 0))};
  for (const Status& added : {Status(), add_family<Def, T, Choices>(op, one_thread)...}) {
    TFE_TRY(added);
  }
  if constexpr (elementwise && !Composite<Def>) op.with_scalars = &SweptTypes<Def, T>::with_scalars;
  op.reference = options.reference;
  op.draw = {options.low, options.high, options.seed};
  op.index_limit = options.index_limit;
  op.tolerance = options.tolerance;
  op.gradient_order = options.gradient_order;
  op.caller = caller;
  return sweep(op, [&](std::int64_t size) {
    if (options.shapes) return std::vector<std::vector<Shape>>{options.shapes(size)};
    return common_shapes(op.inputs.size(), size, elementwise);
  });
}

}  // namespace detail::kit

namespace testing {

/// Runs an op on sizes around the vector widths, from empty to large, and on non-finite values. It
/// checks that the op
/// - writes all of its outputs and nothing else, and reads nothing beyond its inputs;
/// - gives equal values on one thread and several, and when it may write over an input;
/// - agrees with its own `apply` on scalars if it is elementwise, and with any `reference`;
/// - agrees with the CPU on each device type among `Choices`;
/// - passes `check_gradients`, if it has a gradient rule.
///
/// The element types among `Choices` are the dtypes to try; without any, float and double as the op
/// allows. Sizes rise, so the failure that it reports is the smallest, with its seed.
template <OpDefinition Def, class... Choices>
[[nodiscard]] Status check_op(const OpCheckOptions<typename Def::Attrs>& options = {},
                              Location caller = Location::current()) {
  Status status;
  const auto sweep = [&]<class T>(std::type_identity<T>) {
    if constexpr (Element<T>) {
      if (status) status = detail::kit::sweep_dtype<Def, T, Choices...>(options, caller);
    }
  };
  if constexpr ((Element<Choices> || ...)) {
    (sweep(std::type_identity<Choices>{}), ...);
  } else {
    static_assert(detail::kit::RunsOnCpu<Def, float> || detail::kit::RunsOnCpu<Def, double>,
                  "This op has no CPU kernel for float or double: name a dtype, as in "
                  "check_op<MyOp, int>().");
    if constexpr (detail::kit::RunsOnCpu<Def, float>) sweep(std::type_identity<float>{});
    if constexpr (detail::kit::RunsOnCpu<Def, double>) sweep(std::type_identity<double>{});
  }
  return detail::kit::verdict(status, "check_op", caller);
}

}  // namespace testing
}  // namespace tfe
