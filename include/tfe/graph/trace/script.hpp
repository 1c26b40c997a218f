#pragma once

// What a tracer records: typed calls in program order, on values that are numbered from 0.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/graph.hpp"
#include "tfe/graph/trace/structure.hpp"

namespace tfe::detail::tracing {

/// In rising order.
enum class Effect : std::uint8_t { None, ReadsState, ChangesState };

/// What a trace knows of a value.
struct ValueType {
  DType dtype = DType::Invalid;
  Shape shape{};
  AnchorPtr device{};

  static ValueType of(const AnyTensor& tensor) {
    return {tensor.dtype(), tensor.shape(), data_of(tensor)->device};
  }
};

using ValueTypes = std::vector<ValueType>;

inline ValueTypes types_of(std::span<const AnyTensor> tensors) {
  ValueTypes types;
  types.reserve(tensors.size());
  for (const AnyTensor& tensor : tensors) types.push_back(ValueType::of(tensor));
  return types;
}

/// Forgets whatever of `shape` doesn't hold for `other` too. Returns whether that was anything.
inline bool relax(Shape& shape, const Shape& other) {
  const Shape before = shape;
  if (shape.rank() != other.rank()) shape = Shape::unknown_rank();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != other[axis]) shape[axis] = Shape::unknown;
  }
  return shape != before;
}

struct Step {
  std::shared_ptr<const TypedCall> call;
  std::vector<std::size_t> inputs;
  std::size_t first_output;
  std::size_t outputs;
  Effect effect;
};

/// A value that comes from outside a script.
struct Captured {
  std::size_t value;
  /// Among the captures, which scripts may share.
  std::size_t position;
};

struct Script {
  /// They are the first values.
  ValueTypes parameters{};
  std::vector<Captured> captured{};
  std::vector<Step> steps{};
  std::vector<std::size_t> results{};
  ValueTypes result_types{};
  std::size_t values = 0;
  Effect effect = Effect::None;
};

/// A branch, a loop, or the gradient of one of these three, as one op. Everything that its scripts
/// use is among its inputs, variables too, so that a tape sees what it depends on.
struct Flow {
  enum class Kind : std::uint8_t {
    Branch,    ///< On a predicate, then captures. The scripts are for true and for false.
    Loop,      ///< On the state, then captures. The scripts are the condition and the body.
    Gradient,  ///< On the inputs of `forward`, then its log if it keeps one, then seeds.
  };
  static constexpr std::string_view op = "control flow";

  Kind kind;
  std::shared_ptr<const Script> first{};
  std::shared_ptr<const Script> second{};
  ValueTypes inputs{};
  ValueTypes outputs{};
  Effect effect = Effect::None;
  /// Whether a further output tells what its stateful calls gave, so that a gradient can run it
  /// again with the same variables' values and random numbers, and without its assignments.
  bool keeps_log = false;

  std::shared_ptr<const Flow> forward{};
  /// The outputs of `forward` that have seeds, and the inputs whose gradients are this one's
  /// outputs.
  std::vector<std::size_t> seeded{};
  std::vector<std::size_t> wanted{};
  std::optional<std::size_t> log_input{};

  /// How many inputs come before the captures.
  [[nodiscard]] std::size_t operands() const {
    return kind == Kind::Branch ? 1 : second->parameters.size();
  }
};

/// The attributes of a flow's op.
using FlowPtr = std::shared_ptr<const Flow>;

/// Null unless `op` is a flow's.
inline const Flow* flow_of(const OpInfo& op, const void* attrs) {
  return spans_devices(op) && op.name == Flow::op ? static_cast<const FlowPtr*>(attrs)->get()
                                                  : nullptr;
}

/// The description of an op whose inputs stay on their devices, and that makes its own outputs.
template <class Attrs>
constexpr OpInfo handing_op(std::string_view name) {
  return {.name = name,
          .device_type = {},
          .attrs = &attrs_type<Attrs>,
          .kernel_allocates = true,
          .transfers = true};
}

inline Result<TensorList> dispatch_on(const OpInfo& op, const void* attrs,
                                      std::span<const AnyTensor> inputs, const CallSite& site) {
  SmallVector<Operand, 4> operands;
  for (const AnyTensor& input : inputs) operands.emplace_back(input, false);
  Call call = {&op, attrs, {operands.data(), operands.size()}, site};
  Tensors outputs;
  TFE_TRY(dispatch(call, outputs));
  return TensorList(outputs.begin(), outputs.end());
}

inline TensorList inputs_of(const Call& call) {
  TensorList tensors;
  tensors.reserve(call.inputs.size());
  for (const Operand& input : call.inputs) tensors.push_back(input.tensor());
  return tensors;
}

inline Status give_outputs(Result<TensorList> made, Tensors& outputs) {
  if (!made) return Failure(made.error());
  for (AnyTensor& each : *made) outputs.push_back(std::move(each));
  return {};
}

/// Runs an op that only shares its input's buffer, and so suits any device, on a tensor of a
/// floating-point or complex dtype. Any other comes back as it is.
template <class Def>
Result<AnyTensor> pass_through(const AnyTensor& tensor, Location caller) {
  const OpInfo* op = nullptr;
  visit_dtype<dtypes::inexact>(
      tensor.dtype(), [&]<class T>(std::type_identity<T>) { op = op_info<Def, Cpu, T>(); });
  if (op == nullptr) return tensor;
  const NoAttrs none;
  return TFE_TRY(dispatch_on(*op, &none, {&tensor, 1}, {caller}))[0];
}

}  // namespace tfe::detail::tracing
