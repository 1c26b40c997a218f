#pragma once

// What the graph ops on variables share.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/ops/composer.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe::detail::state {

using composed::forward_to;

/// Base of an op whose first input is a variable's handle, which it changes.
struct ChangesVariable : GraphOpBase {
  static constexpr std::string_view results{};
  static constexpr Effects effects = Effects::ChangesState;
  static constexpr bool takes_gpu_tensors = true;
};

/// TensorFlow 1's form of the op `Def`, whose first `Count` inputs are references.
template <class Def, std::size_t Count = 1>
struct ByReference : Def {
  static constexpr std::string_view results = "output_ref:T";
  static constexpr std::size_t ref_inputs = Count;
  static constexpr bool ref_output = true;

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    return NodeKernel([change = TFE_TRY(Def::bind(binding))](NodeCall& call) -> Status {
      const AnyTensor handle = call.inputs[0];
      Status changed = change(call);
      // TensorFlow 1 has one code for a variable without a value.
      if (code_of(changed) == Code::NotFound) {
        return fail(Code::FailedPrecondition, "{}", changed.error().message());
      }
      call.outputs.push_back(handle);
      return changed;
    });
  }
};

/// `Def::uses` names the one ordinary op that does all the work.
template <class Def, class Base = ChangesVariable>
struct Forwarding : Base {
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    return forward_to(Def::uses, binding, binding.node.attrs);
  }
};

/// Strings and lists have no kernels, and need none.
inline Result<AnyTensor> read_directly(const AnyTensor& handle, DType dtype) {
  if (handle.dtype() != DType::Resource) {
    return invalid_argument("expected the handle of a variable, got a {} tensor", handle.dtype());
  }
  AnyTensor value = TFE_TRY(value_behind(handle));
  TFE_TRY(check_variable_dtype(value.dtype(), dtype));
  return value;
}

/// Computes with the table's ops. A failed operand passes its error on.
class Steps {
 public:
  using Value = composed::Value;

  explicit Steps(const NodeCall& call) : call_(&call) {}

  Value operator()(std::string_view op, std::initializer_list<Value> operands,
                   ByName<AttrValue> attrs = {}) const {
    return TFE_TRY(run(op, operands, std::move(attrs)))[0];
  }

  [[nodiscard]] Result<Tensors> run(std::string_view op, std::initializer_list<Value> operands,
                                    ByName<AttrValue> attrs = {}) const {
    return composed::run_on_values(*call_, op, operands, std::move(attrs));
  }

  [[nodiscard]] Value read(const AnyTensor& handle, DType dtype) const {
    if (!dtypes::all.contains(dtype)) return read_directly(handle, dtype);
    return (*this)("ReadVariableOp", {handle}, {{"dtype", dtype}});
  }

  /// The variable keeps its shape.
  [[nodiscard]] Status write(const AnyTensor& handle, const Value& value) const {
    if (value && !dtypes::all.contains(value->dtype())) {
      return assign_variable({.validate_shape = true}, TFE_TRY(resolve(handle)), *value);
    }
    TFE_TRY(run("AssignVariableOp", {handle, value}, {{"validate_shape", true}}));
    return {};
  }

  [[nodiscard]] Value integers(const Ints& values, const Shape& shape) const {
    return composed::make_integers(*call_, values, DType::Int64, shape);
  }

 private:
  const NodeCall* call_;
};

}  // namespace tfe::detail::state
