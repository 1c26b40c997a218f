#pragma once

// Collects the nodes of one graph or function, in the form that TensorFlow demands.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/graph/export/graph_writer.hpp"
#include "tfe/graph/export/tensorflow_ops.hpp"

namespace tfe::detail::exporting {

/// A tensor of the graph. Those that the trace has too come with their shapes.
struct Value {
  Edge edge{};
  DType dtype = DType::Invalid;
  Shape shape = Shape::unknown_rank();
};
using Values = std::vector<Value>;

/// A call of one of TensorFlow's ops, less the attributes that its tensors' dtypes imply.
struct OpCall {
  std::string_view op;
  Values inputs;
  ByName<AttrValue> attrs{};
  std::vector<DType> outputs{};
  std::vector<std::string> controls{};
};

/// What the builders of one file have met. They carry on after a failure, so that it is all told.
struct Findings {
  std::set<std::string> unsupported{};
  std::uint64_t constant_bytes = 0;
  Status status{};
};

inline bool is_list(const Argument& argument) { return !argument.length.empty(); }

class Builder {
 public:
  /// In a function, edges name an op's results; in a graph, they count its outputs.
  Builder(Findings& findings, bool in_function) : findings_(&findings), in_function_(in_function) {}

  void refuse(std::string what) { findings_->unsupported.insert(std::move(what)); }

  /// A node name that is not taken: `wanted` itself, or else that with a number.
  std::string claim(std::string_view wanted) {
    std::string name(wanted);
    while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++serial_);
    return name;
  }

  /// Adds a node as it is, and names it after its op if it has no name.
  Values add(Node node, const std::vector<DType>& outputs = {},
             const std::vector<Argument>& results = TensorFlowOp().results) {
    if (node.name.empty()) node.name = claim(node.op);
    Values values;
    values.reserve(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const std::size_t result = in_function_ ? std::min(i, results.size() - 1) : 0;
      const std::string port = in_function_ ? results[result].name : "";
      values.push_back({{node.name, static_cast<int>(i - result), port}, outputs[i]});
    }
    nodes_.push_back(std::move(node));
    return values;
  }

  /// Adds a call, with casts around it where TensorFlow lacks a kernel for its dtypes.
  Values emit(OpCall call) {
    const TensorFlowOp& op = *TensorFlowOps::find(call.op);
    const std::vector<const Argument*> arguments = argument_of_each_input(op, call.inputs.size());
    const std::vector<DType> wanted = call.outputs;
    ByName<DType> types = choose_types(op, arguments, call);
    Node node = {.name = {}, .op = std::string(call.op), .controls = std::move(call.controls)};
    node.attrs = std::move(call.attrs);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = *arguments[i];
      const DType fixed = dtype_named(argument.type);
      const DType dtype = fixed != DType::Invalid ? fixed : types[argument.type];
      node.inputs.push_back(cast(call.inputs[i], dtype).edge);
      if (!is_list(argument)) continue;
      node.attrs.emplace(argument.length, std::ranges::count(arguments, &argument));
    }
    for (std::size_t i = 0; i < std::min(op.results.size(), call.outputs.size()); ++i) {
      if (!op.results[i].type.empty()) types.emplace(op.results[i].type, call.outputs[i]);
    }
    for (const auto& [name, dtype] : types) node.attrs.emplace(name, dtype);
    Values values = add(std::move(node), call.outputs, op.results);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = cast(values[i], wanted[i]);
    return values;
  }

  /// A call with one output, whose dtype is the first input's unless it is given.
  Value op(std::string_view name, Values inputs, ByName<AttrValue> attrs = {},
           DType output = DType::Invalid) {
    if (output == DType::Invalid) output = inputs[0].dtype;
    return emit({name, std::move(inputs), std::move(attrs), {output}})[0];
  }

  Value cast(const Value& x, DType dtype) {
    if (x.dtype == dtype) return x;
    Value converted = op("Cast", {x}, {}, dtype);
    converted.shape = x.shape;
    return converted;
  }

  /// `made` is in host memory. Equal small constants are written once, and so is one large buffer.
  Value constant(const Result<AnyTensor>& made) {
    constexpr std::size_t small = 256;
    if (!made) {
      if (findings_->status) findings_->status = Failure(made.error());
      return {};
    }
    const TensorData& data = *data_of(*made);
    std::string key = fmt::format("{} {} ", data.dtype, data.shape);
    const bool by_content = data.dtype != DType::String && data.bytes() <= small;
    key += by_content ? std::string(element_chars(*made)) : fmt::format("{}", data.data);
    const auto [known, is_new] = constants_.try_emplace(std::move(key));
    if (!is_new) return known->second;
    findings_->constant_bytes += data.bytes();
    Node node = {.name = {}, .op = "Const", .attrs = {{"dtype", data.dtype}, {"value", *made}}};
    known->second = add(std::move(node), {data.dtype})[0];
    known->second.shape = data.shape;
    return known->second;
  }

  /// A constant whose element at each position is `element(position)`, converted.
  template <class Element>
  Value tabulate(DType dtype, const Shape& shape, const Element& element) {
    const Result<AnyTensor> made = allocate_on_host(dtype, shape, nullptr);
    if (!made) return constant(made);
    visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      const View<T> elements(*made);
      for (std::int64_t i = 0; i < elements.size(); ++i) {
        elements[i] = T(static_cast<Computed<RealOf<T>>>(element(i)));
      }
    });
    return constant(made);
  }

  Value number(double value, DType dtype) {
    return tabulate(dtype, {}, [=](std::int64_t /*position*/) { return value; });
  }

  /// Without a dtype they are int32 if they fit, since some ops take no other.
  Value integers(const Ints& values, const Shape& shape, DType dtype = DType::Invalid) {
    if (dtype == DType::Invalid) {
      const bool fit = std::ranges::all_of(values, fits_in<std::int32_t, std::int64_t>);
      dtype = fit ? DType::Int32 : DType::Int64;
    }
    return tabulate(dtype, shape, [&](std::int64_t position) { return values[position]; });
  }

  Value list(const Ints& values) { return integers(values, {values.size()}); }
  Value pairs(const Ints& values) { return integers(values, {values.size() / 2, 2}); }
  Value integer(std::int64_t value, DType dtype = DType::Invalid) {
    return integers({value}, {}, dtype);
  }

  /// The name of the node that was added last.
  [[nodiscard]] const std::string& newest() const { return nodes_.back().name; }

  [[nodiscard]] std::vector<Node> take_nodes() { return std::move(nodes_); }

 private:
  static std::vector<const Argument*> argument_of_each_input(const TensorFlowOp& op,
                                                             std::size_t inputs) {
    const auto lists = static_cast<std::size_t>(std::ranges::count_if(op.arguments, is_list));
    std::vector<const Argument*> arguments;
    for (const Argument& argument : op.arguments) {
      const std::size_t count =
          is_list(argument) ? (inputs + lists - op.arguments.size()) / lists : 1;
      arguments.insert(arguments.end(), count, &argument);
    }
    return arguments;
  }

  /// The value of each type attribute. If the data must be widened, so are the call's outputs.
  ByName<DType> choose_types(const TensorFlowOp& op, const std::vector<const Argument*>& arguments,
                             OpCall& call) {
    ByName<DType> types;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (dtype_named(arguments[i]->type) != DType::Invalid) continue;
      DType& type = types.emplace(arguments[i]->type, call.inputs[i].dtype).first->second;
      if (type != call.inputs[i].dtype) type = DType::Int64;
    }
    for (auto& [name, type] : types) {
      if (name == "T" || call.op == "Range") {
        const DType narrow = std::exchange(type, with_kernel(op, call.op, type));
        std::ranges::replace(call.outputs, narrow, type);
      } else if (name != "dtype" && name != "SrcT" && name != "Tparams" && type != DType::Int32 &&
                 dtypes::integer.contains(type)) {
        type = DType::Int64;
      }
    }
    return types;
  }

  DType with_kernel(const TensorFlowOp& op, std::string_view name, DType dtype) {
    if (op.kernels.contains(dtype) || !dtypes::all.contains(dtype)) return dtype;
    const DType wide = dtypes::floating.contains(dtype) ? DType::Float32 : DType::Int64;
    if (size_of(dtype) == sizeof(std::int64_t) || !op.kernels.contains(wide)) {
      refuse(fmt::format("{} of {}", name, dtype));
    }
    return wide;
  }

  Findings* findings_;
  bool in_function_;
  std::vector<Node> nodes_;
  std::set<std::string> taken_;
  std::size_t serial_ = 0;
  ByName<Value> constants_;
};

}  // namespace tfe::detail::exporting
