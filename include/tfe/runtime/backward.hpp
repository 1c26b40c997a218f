#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tfe/core/view.hpp"
#include "tfe/runtime/call.hpp"
#include "tfe/runtime/operand.hpp"

namespace tfe {
namespace detail {

/// What a tape kept of one input or output. `value` is null unless the rule needs it, or it is the
/// only way to learn the whole shape.
struct SavedTensor {
  SavedTensor(const AnyTensor& tensor, bool keep) : shape(tensor.shape()), dtype(tensor.dtype()) {
    if (keep || !dtypes::inexact.contains(dtype) || tensor.size() < 0) value = tensor;
  }

  AnyTensor value;
  Shape shape;
  DType dtype;
};

/// A request for one call's gradients.
struct BackwardCall {
  const void* attrs;
  DeviceState* device;
  std::span<const SavedTensor> inputs;
  std::span<const SavedTensor> outputs;
  /// Per output; null means zero. The rule may empty them.
  std::span<AnyTensor> dy;
  /// Per input: the sum to add its gradient to, or null where none is wanted.
  std::span<AnyTensor* const> dx;
};

/// A tensor of zeros or ones that needs no kernel, so that any device can seed a gradient.
[[gnu::noinline]] inline Result<AnyTensor> seed_tensor(DType dtype, const Shape& shape, bool ones,
                                                       DeviceState& device) {
  AnyTensor seed = TFE_TRY(allocate_fresh(dtype, shape, device));
  const TensorData& tensor = *data_of(seed);
  std::memset(tensor.data, 0, tensor.bytes());
  if (ones) {
    visit_dtype<dtypes::inexact>(dtype, [&]<class T>(std::type_identity<T>) {
      for (T& element : View<T>(seed)) element = T(1);
    });
  }
  return place_fresh(std::move(seed), device);
}

}  // namespace detail

/// What a gradient rule knows of the forward call. The rule is called once for each input whose
/// gradient is needed, and returns that gradient, or a null handle for none. A rule that returns a
/// `std::vector` of every input's gradient is called just once. A value that the op's `saves`
/// leaves out is a null handle.
template <class Tensor>
class Backward {
  using Device = typename Tensor::device_type;

 public:
  /// For tfe's own use.
  Backward(detail::BackwardCall& call, int wrt, bool last) : call_(&call), wrt_(wrt), last_(last) {}

  /// The input whose gradient is wanted.
  [[nodiscard]] int wrt() const { return wrt_; }
  /// Whether this input's gradient is needed at all.
  [[nodiscard]] bool wants(int input) const { return call_->dx[at(input)] != nullptr; }
  /// Of the forward call, with lists laid out flat.
  [[nodiscard]] int num_inputs() const { return static_cast<int>(call_->inputs.size()); }
  /// Of the forward call, with lists laid out flat.
  [[nodiscard]] int num_outputs() const { return static_cast<int>(call_->outputs.size()); }
  /// Where the forward call ran.
  [[nodiscard]] DeviceRef<Device> device() const { return DeviceRef<Device>(*call_->device); }

  /// Whether any gradient reached this output.
  [[nodiscard]] bool has_dy(int output) const { return !call_->dy[at(output)].is_null(); }

  /// An output's gradient; zeros if none reached it. `T` is that output's dtype.
  template <Element T = typename Tensor::value_type>
  [[nodiscard]] Result<TensorHandle<T, Device>> dy(int output = 0) const {
    return detail::assume<T, Device>(any_dy(output));
  }

  /// The same, for an output whose dtype is chosen at run time.
  [[nodiscard]] Result<AnyTensor> any_dy(int output = 0) const {
    if (has_dy(output)) return call_->dy[at(output)];
    const detail::SavedTensor& saved = call_->outputs[at(output)];
    return detail::seed_tensor(saved.dtype, saved.shape, false, *call_->device);
  }

  /// `dy` for a rule that uses it just once, so that the next op may write over it.
  [[nodiscard]] Result<Tensor> take_dy(int output = 0) {
    if (!last_ || !has_dy(output)) return dy(output);
    return Tensor(detail::Unchecked{}, std::move(call_->dy[at(output)]));
  }

  /// An input of the op's dtype, or of `T` where `Inputs` lists that.
  template <Element T = typename Tensor::value_type>
  [[nodiscard]] TensorHandle<T, Device> input(int index) const {
    return {detail::Unchecked{}, any_input(index)};
  }
  /// An input of any kind, such as `arg::Index`.
  [[nodiscard]] const AnyTensor& any_input(int index) const {
    return call_->inputs[at(index)].value;
  }
  /// An output of the op's dtype, or of `T` where `Outputs` lists that.
  template <Element T = typename Tensor::value_type>
  [[nodiscard]] TensorHandle<T, Device> output(int index = 0) const {
    return {detail::Unchecked{}, call_->outputs[at(index)].value};
  }

  /// It is there whatever the op `saves`.
  [[nodiscard]] const Shape& input_shape(int index) const { return call_->inputs[at(index)].shape; }
  /// It is there whatever the op `saves`.
  [[nodiscard]] const Shape& output_shape(int index = 0) const {
    return call_->outputs[at(index)].shape;
  }
  /// The shape that the returned gradient must have.
  [[nodiscard]] const Shape& shape() const { return input_shape(wrt_); }

  /// Sums `gradient` over the axes along which the wanted input was broadcast.
  [[nodiscard, gnu::noinline]] Result<Tensor> unbroadcast(Result<Tensor> gradient) const {
    if (!gradient || gradient->shape() == shape()) return gradient;
    const int rank = TFE_TRY(detail::ranked_shape(*gradient)).rank();
    const int extra_axes = rank - shape().rank();
    Ints axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (axis < extra_axes || shape()[axis - extra_axes] == 1) axes.push_back(axis);
    }
    gradient = sum(std::move(gradient), {.axes = axes, .keep_dims = extra_axes == 0});
    if (!gradient || gradient->shape() == shape()) return gradient;
    return reshape(std::move(gradient), shape());
  }

 private:
  static std::size_t at(int index) { return static_cast<std::size_t>(index); }

  detail::BackwardCall* call_;
  int wrt_;
  bool last_;
};

namespace detail {

template <class T, class Device>
using RuleTensor = TensorHandle<T, InRule<Device>>;

/// Adds `gradient` to `sum`, which may be null.
template <class Tensor>
[[gnu::noinline]] Status accumulate(AnyTensor& sum, Tensor gradient) {
  if (!sum.is_null()) {
    // Only a variable that was destroyed and made anew can have gradients of two dtypes.
    if (sum.dtype() != Tensor::dtype()) {
      return invalid_argument("a variable was used as both {} and {}", sum.dtype(),
                              Tensor::dtype());
    }
    gradient = TFE_TRY(add(Tensor(Unchecked{}, std::move(sum)), std::move(gradient)));
  }
  sum = std::move(gradient).erased();
  return {};
}

template <class Tensor>
[[gnu::noinline]] Status deliver(BackwardCall& call, std::size_t input, Tensor gradient) {
  if (call.dx[input] == nullptr || gradient.is_null()) return {};
  if (!may_equal(gradient.shape(), call.inputs[input].shape)) {
    return invalid_argument("the gradient rule gave shape {} for input {}, whose shape is {}",
                            gradient.shape(), input, call.inputs[input].shape);
  }
  return accumulate(*call.dx[input], std::move(gradient));
}

template <class Returned>
struct ReturnsResult {
  static_assert(is_result<Returned>, "A gradient rule returns a tfe::Result of its gradients.");
  static constexpr bool value = true;
};

template <class Rule, class Attrs, class Tensor>
concept HasRulePerInput =
    requires(const Attrs& attrs, Backward<Tensor>& backward) { Rule::gradient(attrs, backward); };

template <class Rule, class Attrs, class Tensor>
Status run_rule_per_input(BackwardCall& call) {
  std::size_t end = call.dx.size();
  while (end > 0 && call.dx[end - 1] == nullptr) --end;
  for (std::size_t input = 0; input < end; ++input) {
    if (call.dx[input] == nullptr) continue;
    Backward<Tensor> backward(call, static_cast<int>(input), input + 1 == end);
    const Attrs& attrs = *static_cast<const Attrs*>(call.attrs);
    static_assert(ReturnsResult<decltype(Rule::gradient(attrs, backward))>::value);
    auto made = TFE_TRY(Rule::gradient(attrs, backward));
    if constexpr (std::is_same_v<decltype(made), Tensor>) {
      TFE_TRY(deliver(call, input, std::move(made)));
    } else {
      if (made.size() != call.dx.size()) {
        return invalid_argument("the gradient rule gave {} gradients for {} inputs", made.size(),
                                call.dx.size());
      }
      for (; input < end; ++input) TFE_TRY(deliver(call, input, std::move(made[input])));
    }
  }
  return {};
}

template <class Rule, class Attrs, class Tensor>
Status run_linearize(BackwardCall& call) {
  for (std::size_t input = 0; input < call.dx.size(); ++input) {
    if (call.dx[input] == nullptr) continue;
    Backward<Tensor> backward(call, static_cast<int>(input), false);
    *call.dx[input] =
        TFE_TRY(Rule::partial(*static_cast<const Attrs*>(call.attrs), backward)).erased();
  }
  return {};
}

/// How a rule's parameter of this kind is typed.
template <class Kind, class Tensor>
auto rule_argument(AnyTensor tensor) {
  if constexpr (std::is_same_v<Kind, arg::Same>) {
    return Tensor(Unchecked{}, std::move(tensor));
  } else if constexpr (Element<Kind>) {
    return TensorHandle<Kind, typename Tensor::device_type>(Unchecked{}, std::move(tensor));
  } else {
    return tensor;
  }
}

template <class Kind, class Tensor>
using RuleArgument = decltype(rule_argument<Kind, Tensor>(AnyTensor()));

/// Calls a rule of the form `gradient(attrs, dy..., inputs...)`.
template <class Rule, class Attrs, class Tensor, class Inputs, class Outputs>
struct WholeRule;

template <class Rule, class Attrs, class Tensor, class... In, class... Out>
struct WholeRule<Rule, Attrs, Tensor, Args<In...>, Args<Out...>> {
  static constexpr bool exists = requires(const Attrs& attrs) {
    Rule::gradient(attrs, std::declval<RuleArgument<Out, Tensor>>()...,
                   std::declval<RuleArgument<In, Tensor>>()...);
  };

  static Status run(BackwardCall& call) {
    const Backward<Tensor> backward(call, 0, false);
    for (int output = 0; output < backward.num_outputs(); ++output) {
      call.dy[static_cast<std::size_t>(output)] = TFE_TRY(backward.any_dy(output));
    }
    auto returned =
        evaluate(call, std::index_sequence_for<In...>{}, std::index_sequence_for<Out...>{});
    static_assert(ReturnsResult<decltype(returned)>::value);
    auto gradients = TFE_TRY(std::move(returned));
    if constexpr (std::is_convertible_v<decltype(gradients), Tensor>) {
      return deliver_all(call, std::move(gradients));
    } else {
      return std::apply([&](auto&... each) { return deliver_all(call, std::move(each)...); },
                        gradients);
    }
  }

 private:
  template <std::size_t... I, std::size_t... O>
  static auto evaluate(BackwardCall& call, std::index_sequence<I...> /*inputs*/,
                       std::index_sequence<O...> /*outputs*/) {
    return Rule::gradient(*static_cast<const Attrs*>(call.attrs),
                          rule_argument<Out, Tensor>(std::move(call.dy[O]))...,
                          rule_argument<In, Tensor>(call.inputs[I].value)...);
  }

  template <class... Gradients>
  static Status deliver_all(BackwardCall& call, Gradients... each) {
    static_assert(sizeof...(Gradients) == (std::size_t{std::is_same_v<In, arg::Same>} + ...),
                  "A gradient rule returns one gradient for each input of the op's dtype.");
    std::array<Tensor, sizeof...(Gradients)> gradients = {Tensor(std::move(each))...};
    constexpr std::array<bool, sizeof...(In)> has_gradient = {std::is_same_v<In, arg::Same>...};
    for (std::size_t input = 0, next = 0; input < has_gradient.size(); ++input) {
      if (has_gradient[input]) TFE_TRY(deliver(call, input, std::move(gradients[next++])));
    }
    return {};
  }
};

}  // namespace detail
}  // namespace tfe
