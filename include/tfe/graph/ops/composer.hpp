#pragma once

// Graph ops that are written in the table's ops, so that gradients flow through them.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/core/view.hpp"
#include "tfe/graph/graph_op.hpp"

namespace tfe::detail::composed {

/// A tensor, or the failure that an op given it passes on.
using Value = Result<AnyTensor>;

/// Whether the elements are numbers that can be read where they lie.
inline bool is_host_array(const AnyTensor& tensor) {
  if (!dtypes::all.contains(tensor.dtype()) || data_of(tensor)->storage >= Storage::Resource) {
    return false;
  }
  const DeviceState* const device = device_state_of(tensor);
  return device == nullptr || device->in_host_memory();
}

/// It waits for a pending tensor only if it must.
inline Result<Shape> shape_of(const AnyTensor& tensor) {
  if (tensor.shape().is_known()) return tensor.shape();
  const AnyTensor value = TFE_TRY(resolve(tensor));
  if (!value.shape().is_known())
    return invalid_argument("it doesn't take {} tensors", value.dtype());
  return value.shape();
}

/// `tensor` in host memory, if its dtype is among `allowed`.
inline Value host_input(const AnyTensor& tensor, DTypeSet allowed, std::string_view what) {
  if (allowed.contains(tensor.dtype())) return on_host(tensor);
  return invalid_argument("{} can't have dtype {}", what, tensor.dtype());
}

[[gnu::noinline]] inline Result<std::int64_t> fetch_integer(const AnyTensor& tensor,
                                                            std::string_view what) {
  const AnyTensor value = TFE_TRY(host_input(tensor, dtypes::integer, what));
  if (value.size() == 1) return IndexView(value)[0];
  return invalid_argument("{} must be one integer, got shape {}", what, value.shape());
}

inline Result<std::int64_t> integer_of(const AnyTensor& tensor, std::string_view what) {
  if (tensor.dtype() == DType::Int32 && tensor.size() == 1 && is_host_array(tensor)) [[likely]]
    return View<const std::int32_t>(tensor)[0];
  return fetch_integer(tensor, what);
}

/// The elements of a vector.
inline Result<Ints> integers_of(const AnyTensor& tensor, std::string_view what) {
  const AnyTensor value = TFE_TRY(host_input(tensor, dtypes::integer, what));
  if (value.rank() != 1) {
    return invalid_argument("{} must be a vector, got shape {}", what, value.shape());
  }
  Ints integers;
  for (std::int64_t i = 0; i < value.size(); ++i) integers.push_back(IndexView(value)[i]);
  return integers;
}

/// Element `index` of a host tensor of real numbers.
inline double real_at(const AnyTensor& tensor, std::int64_t index) {
  double value = 0;
  visit_dtype<dtypes::real>(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    value = static_cast<double>(View<const T>(tensor)[index]);
  });
  return value;
}

/// `value` must be in the range of the tensor's dtype.
inline void set_number(const AnyTensor& tensor, std::int64_t index, double value) {
  visit_dtype(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    View<T>{tensor}[index] = static_cast<T>(static_cast<Computed<RealOf<T>>>(value));
  });
}

inline Value make_number(const NodeCall& call, double value, DType dtype) {
  AnyTensor scalar = TFE_TRY(call.allocate(dtype, {}));
  set_number(scalar, 0, value);
  return scalar;
}

inline Status check_index_type(DType dtype) {
  if (dtype == DType::Int32 || dtype == DType::Int64) return {};
  return invalid_argument("indices are int32 or int64, got {}", dtype);
}

/// For a tensor of int32 or int64.
inline void set_integer(const AnyTensor& tensor, std::int64_t index, std::int64_t value) {
  if (tensor.dtype() == DType::Int64) {
    View<std::int64_t>{tensor}[index] = value;
  } else {
    View<std::int32_t>{tensor}[index] = static_cast<std::int32_t>(value);
  }
}

/// `shape` has as many elements as `values`.
inline Value make_integers(const NodeCall& call, const Ints& values, DType dtype,
                           const Shape& shape) {
  TFE_TRY(check_index_type(dtype));
  AnyTensor tensor = TFE_TRY(call.allocate(dtype, shape));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (dtype == DType::Int32 && !std::in_range<std::int32_t>(values[i])) {
      return invalid_argument("{} doesn't fit in int32", values[i]);
    }
    set_integer(tensor, static_cast<std::int64_t>(i), values[i]);
  }
  return tensor;
}

inline Value make_integers(const NodeCall& call, const Ints& values, DType dtype = DType::Int64) {
  return make_integers(call, values, dtype, {values.size()});
}

inline Value make_integer(const NodeCall& call, std::int64_t value, DType dtype = DType::Int32) {
  return make_integers(call, {value}, dtype, {});
}

inline Status give(NodeCall& call, Value output) {
  call.outputs.push_back(TFE_TRY(std::move(output)));
  return {};
}

/// Runs one of the table's ops, unless an operand has failed.
inline Result<Tensors> run_on_values(const NodeCall& call, std::string_view op,
                                     std::initializer_list<Value> operands,
                                     ByName<AttrValue> attrs) {
  Tensors tensors;
  for (const Value& operand : operands) tensors.push_back(TFE_TRY(operand));
  return call.run(op, {tensors.data(), tensors.size()}, std::move(attrs));
}

/// A kernel that hands the node's inputs to one of the table's ops.
inline Result<NodeKernel> forward_to(std::string_view op, const NodeBinding& binding,
                                     ByName<AttrValue> attrs) {
  const BoundOp bound =
      TFE_TRY(BoundOp::bind(binding.environment, op, std::move(attrs), binding.node.inputs.size()));
  return NodeKernel([bound](NodeCall& call) -> Status {
    call.outputs = TFE_TRY(bound(call.inputs, call.site));
    return {};
  });
}

/// One run of a node, with its attributes.
class Composer {
 public:
  Composer(NodeCall& run, const ByName<AttrValue>& node_attrs) : call(run), attrs(node_attrs) {}

  const AnyTensor& operator[](std::size_t input) const { return call.inputs[input]; }

  template <class Member>
  [[nodiscard]] Result<Member> attr(std::string_view name) const {
    return required_attr<Member>(attrs, name);
  }
  template <class Member>
  [[nodiscard]] Result<Member> attr(std::string_view name, Member otherwise) const {
    return attr_or(attrs, name, std::move(otherwise));
  }

  [[nodiscard]] Result<Tensors> all(std::string_view op, std::initializer_list<Value> operands,
                                    ByName<AttrValue> with = {}) const {
    return run_on_values(call, op, operands, std::move(with));
  }

  /// An op's first output.
  Value operator()(std::string_view op, std::initializer_list<Value> operands,
                   ByName<AttrValue> with = {}) const {
    return TFE_TRY(all(op, operands, std::move(with)))[0];
  }

  [[nodiscard]] Value integer(std::int64_t value) const { return make_integer(call, value); }
  [[nodiscard]] Value integers(const Ints& values) const { return make_integers(call, values); }
  /// A scalar with the first input's dtype.
  [[nodiscard]] Value number(double value) const {
    return make_number(call, value, call.inputs[0].dtype());
  }
  /// Needs Reshape.
  [[nodiscard]] Value reshape(const Value& x, const Shape& shape) const {
    return (*this)("Reshape", {x, integers(shape.sizes())});
  }

  Status give(Value output) { return composed::give(call, std::move(output)); }
  Status give_all(Result<Tensors> outputs) {
    call.outputs = TFE_TRY(std::move(outputs));
    return {};
  }

  NodeCall& call;
  const ByName<AttrValue>& attrs;
};

inline NodeKernel kernel_of(const NodeBinding& binding, Status (*compose)(Composer&)) {
  return [attrs = binding.node.attrs, compose](NodeCall& call) {
    Composer composer(call, attrs);
    return compose(composer);
  };
}

/// Base of an op that has `static Status compose(Composer&)`.
template <class Def>
struct Op : GraphOpBase {
  using Composer = composed::Composer;
  using Value = composed::Value;

  static constexpr bool passes_tensors_on = true;
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    return kernel_of(binding, &Def::compose);
  }
};

}  // namespace tfe::detail::composed
