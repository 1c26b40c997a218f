#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/ops/einsum_plan.hpp"
#include "tfe/ops/fill.hpp"
#include "tfe/ops/gather.hpp"
#include "tfe/ops/reduce.hpp"
#include "tfe/ops/reshape.hpp"

namespace tfe {
namespace detail {

/// A `Location` can't be defaulted after a pack, so the equation records it as it converts.
struct LocatedEquation {
  template <std::convertible_to<std::string_view> Text>
  LocatedEquation(const Text& equation, Location location = Location::current())
      : text(equation), caller(location) {}

  std::string_view text;
  Location caller;
};

[[gnu::noinline]] inline Result<std::vector<EinsumStep>> plan_einsum(
    std::string_view equation, const std::vector<AnyTensor>& operands) {
  std::vector<Shape> shapes;
  shapes.reserve(operands.size());
  for (const AnyTensor& operand : operands) shapes.push_back(TFE_TRY(full_shape(operand)));
  return EinsumPlanner::plan(TFE_TRY(EinsumEquation::parse(equation, shapes)), shapes);
}

/// A bool tensor of shape [size, size, 1] that is true on the diagonal.
template <class Device>
[[gnu::noinline]] Result<TensorHandle<bool, Device>> diagonal_mask(
    std::int64_t size, const DeviceRef<Device>& device) {
  const auto positions = tfe::range(size, device);
  return tfe::equal(tfe::reshape(positions, {size, 1, 1}), tfe::reshape(positions, {size, 1}));
}

}  // namespace detail

namespace ops {

struct Einsum {
  static constexpr std::string_view name = "Einsum";
  static constexpr std::string_view arguments = "inputs:N*T";
  static constexpr DTypeSet dtypes = dtypes::numeric;
  static constexpr bool composite = true;
  using Inputs = Args<arg::List>;
  using Outputs = Args<arg::Same>;
  struct Attrs {
    std::string equation{};
    void describe(auto& fields) { fields.required("equation", equation); }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& attrs, std::vector<Tensor> operands) {
    const std::vector<detail::EinsumStep> steps =
        TFE_TRY(detail::plan_einsum(attrs.equation, {operands.begin(), operands.end()}));
    for (const detail::EinsumStep& step : steps) {
      operands[step.target] = TFE_TRY(take(step, operands[step.target], operands[step.other]));
    }
    return std::move(operands[0]);
  }

 private:
  template <class Tensor>
  static Result<Tensor> take(const detail::EinsumStep& step, const Tensor& x, Tensor& other) {
    using Kind = detail::EinsumStep::Kind;
    const std::int64_t size = step.values.empty() ? 0 : step.values[0];
    switch (step.kind) {
      case Kind::Reshape: return tfe::reshape(x, step.values);
      case Kind::Transpose: return tfe::transpose(x, step.values);
      case Kind::Sum: return tfe::sum(x, {.axes = step.values});
      case Kind::TakeDiagonal:
        return tfe::gather(x, tfe::range(0, size * size, size + 1, tfe::device_of(x)));
      case Kind::MakeDiagonal:
        return tfe::where(detail::diagonal_mask(size, TFE_TRY(tfe::device_of(x))), x, 0);
      case Kind::Multiply: return tfe::multiply(x, std::exchange(other, {}));
      default: return tfe::matmul(x, std::exchange(other, {}), step.transposes);
    }
  }
};

}  // namespace ops

namespace detail {
struct EinsumOps : TypeList<ops::Einsum> {
  static PrecompiledTable precompiled();
};
template <MemberOf<EinsumOps> Def>
struct OpFamily<Def> : std::type_identity<EinsumOps> {};
}  // namespace detail

/// A sum of products in NumPy's notation, as in `einsum("ij,jk->ik", a, b)`. Letters name axes, and
/// those that the result lacks are summed over. Without "->" the result has the letters that appear
/// once, in ASCII order. "..." stands for any other axes, which broadcast; a letter must have one
/// size everywhere. A letter that is repeated reads an operand's diagonal, or fills the result's.
/// Operands are multiplied in pairs, picked greedily to keep the intermediate results small.
template <TensorLike First, TensorLike... Rest>
auto einsum(const detail::LocatedEquation& equation, const First& first, const Rest&... rest) {
  using T = detail::ElementOf<First>;
  using Device = detail::DeviceOf<First>;
  std::array<detail::Operand, 1 + sizeof...(Rest)> operands = {
      detail::make_operand<T, Device>(first, equation.caller),
      detail::make_operand<T, Device>(rest, equation.caller)...};
  return detail::run_op<ops::Einsum, T, Device>({std::string(equation.text)}, operands,
                                                {equation.caller});
}

/// The same for a range of operands.
template <detail::TensorRange Range>
auto einsum(std::string_view equation, const Range& operands,
            Location caller = Location::current()) {
  return detail::invoke_on_list<ops::Einsum>({std::string(equation)}, {caller}, operands);
}

}  // namespace tfe
