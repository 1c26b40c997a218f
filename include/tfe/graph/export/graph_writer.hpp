#pragma once

// Encodes a graph of untyped nodes, whose tensors are in host memory, as a GraphDef.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

#include "tfe/core/element_bytes.hpp"
#include "tfe/graph/export/message_writer.hpp"
#include "tfe/graph/graph.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail::exporting {

/// That of TensorFlow 2.19, whose ops these graphs follow.
inline constexpr std::int32_t graph_version = 2129;

inline void write_tensor(MessageWriter& out, const AnyTensor& tensor) {
  using Proto = schema::TensorProto;
  out.dtype(Proto::dtype, tensor.dtype());
  out.shape(Proto::tensor_shape, tensor.shape());
  if (tensor.dtype() != DType::String) {
    if (tensor.size() > 0) out.bytes(Proto::tensor_content, element_chars(tensor));
  } else if (const auto strings = strings_of(tensor)) {
    for (const std::string& each : *strings) out.bytes(Proto::string_val, each);
  }
}

/// `Proto` is the schema of an AttrValue, or of its list.
template <class Proto>
void write_item(MessageWriter& out, const AttrValue::Item& item) {
  if (const auto* flag = std::get_if<bool>(&item)) out.integer(Proto::b, *flag);
  if (const auto* number = std::get_if<std::int64_t>(&item)) out.integer(Proto::i, *number);
  if (const auto* real = std::get_if<double>(&item)) out.real(Proto::f, static_cast<float>(*real));
  if (const auto* text = std::get_if<std::string>(&item)) out.bytes(Proto::s, *text);
  if (const auto* dtype = std::get_if<DType>(&item)) out.dtype(Proto::type, *dtype);
  if (const auto* shape = std::get_if<Shape>(&item)) out.shape(Proto::shape, *shape);
  if (const auto* tensor = std::get_if<AnyTensor>(&item)) {
    out.message(Proto::tensor, [&] { write_tensor(out, *tensor); });
  }
  if (const auto* function = std::get_if<FunctionName>(&item)) {
    out.message(Proto::func, [&] { out.bytes(schema::NameAttrList::name, function->name); });
  }
}

inline void write_attr(MessageWriter& out, std::uint32_t field, std::string_view name,
                       const AttrValue& value) {
  out.entry(field, name, [&] {
    if (!value.is_list()) {
      write_item<schema::AttrValue>(out, value.items()[0]);
      return;
    }
    out.message(schema::AttrValue::list, [&] {
      for (const AttrValue::Item& item : value.items()) write_item<schema::ListValue>(out, item);
    });
  });
}

inline std::string input_name(const Edge& edge) {
  return edge.port.empty() && edge.index == 0 ? edge.node : edge.to_string();
}

inline void write_node(MessageWriter& out, std::uint32_t field, const Node& node) {
  using Proto = schema::NodeDef;
  out.message(field, [&] {
    out.bytes(Proto::name, node.name);
    out.bytes(Proto::op, node.op);
    for (const Edge& input : node.inputs) out.bytes(Proto::input, input_name(input));
    for (const std::string& control : node.controls) out.bytes(Proto::input, "^" + control);
    for (const auto& [name, value] : node.attrs) write_attr(out, Proto::attr, name, value);
  });
}

inline void write_function_signature(MessageWriter& out, const FunctionBody& function) {
  using Proto = schema::OpDef;
  const auto write_port = [&](std::uint32_t field, const Port& port) {
    out.message(field, [&] {
      out.bytes(schema::ArgDef::name, port.name);
      out.dtype(schema::ArgDef::type, port.dtype);
    });
  };
  out.bytes(Proto::name, function.name);
  for (const Port& port : function.parameters) write_port(Proto::input_arg, port);
  for (const Port& port : function.results) write_port(Proto::output_arg, port);
  out.integer(Proto::is_stateful, true);
  for (const std::string& node : function.control_returns) out.bytes(Proto::control_output, node);
}

inline void write_function(MessageWriter& out, const FunctionBody& function) {
  using Proto = schema::FunctionDef;
  constexpr std::uint32_t attr_of_argument = 1;
  out.message(Proto::signature, [&] { write_function_signature(out, function); });
  for (const Node& node : function.nodes) write_node(out, Proto::node_def, node);
  for (std::size_t i = 0; i < function.results.size(); ++i) {
    out.text_entry(Proto::ret, function.results[i].name, input_name(function.returns[i]));
  }
  for (const std::string& node : function.control_returns) {
    out.text_entry(Proto::control_ret, node, node);
  }
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    out.message(Proto::arg_attr, [&] {
      out.integer(schema::MapEntry::key, i);
      out.message(schema::MapEntry::value, [&] {
        write_attr(out, attr_of_argument, "_output_shapes",
                   AttrValue::list_of({function.parameters[i].shape}));
      });
    });
  }
}

inline void write_graph(MessageWriter& out, const Graph& graph) {
  using Proto = schema::GraphDef;
  for (const Node& node : graph.nodes) write_node(out, Proto::node, node);
  out.message(Proto::library, [&] {
    for (const auto& entry : graph.functions) {
      out.message(schema::FunctionDefLibrary::function,
                  [&] { write_function(out, *entry.second); });
    }
  });
  out.message(Proto::versions, [&] { out.integer(schema::VersionDef::producer, graph_version); });
}

}  // namespace tfe::detail::exporting
