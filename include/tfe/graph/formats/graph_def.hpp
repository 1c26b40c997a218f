#pragma once

// A GraphDef's attributes, nodes and functions from their messages.

#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/tensor_proto.hpp"
#include "tfe/graph/graph.hpp"

namespace tfe::detail::formats {

inline double float_with_bits(std::uint64_t bits) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
}

inline DType read_dtype(std::uint64_t bits, std::string& unsupported) {
  const auto number = static_cast<std::int64_t>(bits);
  const DType dtype = schema::data_type_numbered(number).dtype;
  if (dtype == DType::Invalid && number != 0) unsupported = describe_dtype(number);
  return dtype;
}

inline FunctionName read_function_name(const Message& message) {
  return {std::string(message.bytes(schema::NameAttrList::name))};
}

inline std::optional<AttrValue> read_list(const Message& message, std::string& unsupported) {
  using Proto = schema::ListValue;
  std::vector<AttrValue::Item> items;
  const auto add = [&](AttrValue::Item item) {
    if (!items.empty() && items[0].index() != item.index()) {
      message.parse().refuse(data_loss("a list holds values of several kinds"));
    }
    append(message.parse(), items, std::move(item));
  };
  for (const Field& field : message) {
    switch (field.number()) {
      case Proto::s: add(std::string(field.bytes())); break;
      case Proto::shape: add(read_shape(field.message())); break;
      case Proto::func: add(read_function_name(field.message())); break;
      case Proto::i:
        field.for_each_number(WireType::Varint,
                              [&](std::uint64_t bits) { add(static_cast<std::int64_t>(bits)); });
        break;
      case Proto::f:
        field.for_each_number(WireType::Fixed32,
                              [&](std::uint64_t bits) { add(float_with_bits(bits)); });
        break;
      case Proto::b:
        field.for_each_number(WireType::Varint, [&](std::uint64_t bits) { add(bits != 0); });
        break;
      case Proto::type:
        field.for_each_number(WireType::Varint,
                              [&](std::uint64_t bits) { add(read_dtype(bits, unsupported)); });
        break;
      case Proto::tensor: {
        AnyTensor tensor = read_constant(field.message(), unsupported);
        if (tensor.is_null()) return std::nullopt;
        add(std::move(tensor));
        break;
      }
      default: break;
    }
  }
  return AttrValue::list_of(std::move(items));
}

/// Nothing if tfe can't represent it.
inline std::optional<AttrValue> read_attr_value(const Message& message, std::string& unsupported) {
  using Proto = schema::AttrValue;
  Field last(message.parse());
  for (const Field& field : message) {
    if (field.number() <= Proto::func) last = field;
  }
  message.parse().charge(sizeof(AttrValue::Item));
  switch (last.number()) {
    case Proto::list: return read_list(last.message(), unsupported);
    case Proto::s: return AttrValue(last.bytes());
    case Proto::i: return AttrValue(last.integer());
    case Proto::f: return AttrValue(float_with_bits(last.bits(WireType::Fixed32)));
    case Proto::b: return AttrValue(last.integer() != 0);
    case Proto::type: return AttrValue(read_dtype(last.bits(WireType::Varint), unsupported));
    case Proto::shape: return AttrValue(read_shape(last.message()));
    case Proto::func: return AttrValue(read_function_name(last.message()));
    case Proto::tensor: {
      AnyTensor tensor = read_constant(last.message(), unsupported);
      if (tensor.is_null()) return std::nullopt;
      return AttrValue(std::move(tensor));
    }
    case Proto::placeholder:
      unsupported = fmt::format("the attribute placeholder {}", in_quotes(last.bytes()));
      return std::nullopt;
    default: return AttrValue::list_of({});  // Old writers left an empty list out.
  }
}

inline void read_node_attr(const Message& entry, Node& node) {
  const std::string_view name = entry.key();
  if (name.starts_with('_') && name != "_class" && name != "_output_shapes" &&
      name != "_read_only_resource_inputs") {
    return;
  }
  if (std::optional<AttrValue> value = read_attr_value(entry.value(), node.unsupported)) {
    put(entry.parse(), node.attrs, name, std::move(*value));
  }
}

/// Reads "parameter", "node:port" or "node:port:1".
inline Edge edge_in_function(std::string_view text) {
  Edge edge = edge_named(text);
  const std::size_t colon = edge.node.find(':');
  if (colon == std::string::npos) return edge;
  if (edge.node.size() == text.size()) edge.index = Edge::whole_port;
  edge.port = edge.node.substr(colon + 1);
  edge.node.resize(colon);
  return edge;
}

inline Node read_node(const Message& message, Edge (*edge_of)(std::string_view)) {
  using Proto = schema::NodeDef;
  Parse& parse = message.parse();
  Node node;
  for (const Field& field : message) {
    switch (field.number()) {
      case Proto::name: node.name = field.bytes(); break;
      case Proto::op: node.op = field.bytes(); break;
      case Proto::device: node.device = field.bytes(); break;
      case Proto::attr: read_node_attr(field.message(), node); break;
      case Proto::input:
        if (field.bytes().starts_with('^')) {
          append(parse, node.controls, field.bytes().substr(1));
        } else {
          append(parse, node.inputs, edge_of(field.bytes()));
        }
        break;
      default: break;
    }
  }
  if (node.name.empty() || node.op.empty()) {
    parse.refuse(data_loss("a node must have a name and an op"));
  }
  if (parse.failed() && !node.name.empty()) parse.blame("node", node.name);
  return node;
}

inline void read_function_signature(const Message& message, FunctionBody& function) {
  using Proto = schema::OpDef;
  for (const Field& field : message) {
    if (field.number() == Proto::name) function.name = field.bytes();
    if (field.number() != Proto::input_arg && field.number() != Proto::output_arg) continue;
    const Message argument = field.message();
    append(message.parse(),
           field.number() == Proto::input_arg ? function.parameters : function.results,
           Port{std::string(argument.bytes(schema::ArgDef::name)),
                schema::data_type_numbered(argument.integer(schema::ArgDef::type)).dtype});
  }
}

inline FunctionBody read_function(const Message& message) {
  using Proto = schema::FunctionDef;
  Parse& parse = message.parse();
  FunctionBody function;
  ByName<std::string_view> returns;
  for (const Field& field : message) {
    switch (field.number()) {
      case Proto::signature: read_function_signature(field.message(), function); break;
      case Proto::node_def:
        append(parse, function.nodes, read_node(field.message(), edge_in_function));
        break;
      case Proto::ret:
        put(parse, returns, field.message().key(), field.message().bytes(schema::MapEntry::value));
        break;
      case Proto::control_ret:
        append(parse, function.control_returns, field.message().bytes(schema::MapEntry::value));
        break;
      default: break;
    }
  }
  for (const Port& result : function.results) {
    const auto found = returns.find(result.name);
    if (found == returns.end()) {
      parse.refuse(data_loss("nothing is returned for the result {}", in_quotes(result.name)));
    }
    if (parse.failed()) break;
    // Results that share a name would each copy its one edge.
    parse.charge(found->second.size());
    append(parse, function.returns, edge_in_function(found->second));
  }
  if (parse.failed() && !function.name.empty()) parse.blame("function", function.name);
  return function;
}

inline void read_library(const Message& message, Library& library) {
  for (const Field& field : message) {
    if (field.number() != schema::FunctionDefLibrary::function) continue;
    const auto function = std::make_shared<const FunctionBody>(read_function(field.message()));
    message.parse().charge(sizeof(FunctionBody));
    put(message.parse(), library, function->name, function);
  }
}

/// Adds to `graph`, as protobuf merges a message that comes in parts.
inline void read_graph(const Message& message, Graph& graph) {
  using Proto = schema::GraphDef;
  for (const Field& field : message) {
    switch (field.number()) {
      case Proto::node:
        append(message.parse(), graph.nodes, read_node(field.message(), edge_named));
        break;
      case Proto::library: read_library(field.message(), graph.functions); break;
      case Proto::versions:
        graph.producer = static_cast<std::int32_t>(
            field.message().integer(schema::VersionDef::producer, graph.producer));
        break;
      default: break;
    }
  }
}

}  // namespace tfe::detail::formats
