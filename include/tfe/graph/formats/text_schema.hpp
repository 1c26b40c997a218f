#pragma once

// The names and types of the fields that the readers use, for the text format.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tfe/graph/formats/schema.hpp"

namespace tfe::detail::formats {

/// A base, so that the schema can name these bare; `using enum` there crashes GCC 12.
struct TextTypes {
  enum Type : std::uint8_t {
    Bytes,
    Int32,
    Int64,
    UInt32,
    UInt64,
    Bool,
    Float,
    Double,
    DataType,
    TypeSpecClass,
    Message,
  };
};
using TextType = TextTypes::Type;

struct TextField;
/// A function, so that messages can hold each other.
using TextMessage = std::span<const TextField> (*)();

struct TextField {
  constexpr TextField(std::string_view called, std::uint32_t numbered, TextType scalar)
      : name(called), number(numbered), type(scalar) {}
  constexpr TextField(std::string_view called, std::uint32_t numbered, TextMessage fields)
      : name(called), number(numbered), message(fields) {}

  std::string_view name;
  std::uint32_t number;
  TextType type = TextType::Message;
  TextMessage message = nullptr;
};

/// The fields of each message.
struct TextSchema : TextTypes {
  using Fields = std::span<const TextField>;

#define TFE_DETAIL_FIELD(name, type) TextField(#name, Proto::name, type)
#define TFE_DETAIL_MESSAGE(function, proto, ...)         \
  static Fields function() {                             \
    using Proto = schema::proto;                         \
    static constexpr TextField fields[] = {__VA_ARGS__}; \
    return fields;                                       \
  }

  template <auto Value>
  TFE_DETAIL_MESSAGE(map_of, MapEntry, TFE_DETAIL_FIELD(key, Bytes), TFE_DETAIL_FIELD(value, Value))
  template <auto Value>
  TFE_DETAIL_MESSAGE(list_of, CollectionList, TFE_DETAIL_FIELD(value, Value))

  // clang-format off
  TFE_DETAIL_MESSAGE(dim, Dim, TFE_DETAIL_FIELD(size, Int64))
  TFE_DETAIL_MESSAGE(tensor_shape, TensorShapeProto,
      TFE_DETAIL_FIELD(dim, dim), TFE_DETAIL_FIELD(unknown_rank, Bool))
  TFE_DETAIL_MESSAGE(tensor, TensorProto,
      TFE_DETAIL_FIELD(dtype, DataType), TFE_DETAIL_FIELD(tensor_shape, tensor_shape),
      TFE_DETAIL_FIELD(tensor_content, Bytes), TFE_DETAIL_FIELD(string_val, Bytes),
      TFE_DETAIL_FIELD(float_val, Float), TFE_DETAIL_FIELD(double_val, Double),
      TFE_DETAIL_FIELD(scomplex_val, Float), TFE_DETAIL_FIELD(dcomplex_val, Double),
      TFE_DETAIL_FIELD(int_val, Int32), TFE_DETAIL_FIELD(int64_val, Int64),
      TFE_DETAIL_FIELD(uint32_val, UInt32), TFE_DETAIL_FIELD(uint64_val, UInt64),
      TFE_DETAIL_FIELD(bool_val, Bool), TFE_DETAIL_FIELD(half_val, Int32))
  TFE_DETAIL_MESSAGE(function_name, NameAttrList, TFE_DETAIL_FIELD(name, Bytes))
  TFE_DETAIL_MESSAGE(list_value, ListValue,
      TFE_DETAIL_FIELD(s, Bytes), TFE_DETAIL_FIELD(i, Int64), TFE_DETAIL_FIELD(f, Float),
      TFE_DETAIL_FIELD(b, Bool), TFE_DETAIL_FIELD(type, DataType),
      TFE_DETAIL_FIELD(shape, tensor_shape), TFE_DETAIL_FIELD(tensor, tensor),
      TFE_DETAIL_FIELD(func, function_name))
  TFE_DETAIL_MESSAGE(attr_value, AttrValue,
      TFE_DETAIL_FIELD(s, Bytes), TFE_DETAIL_FIELD(i, Int64), TFE_DETAIL_FIELD(f, Float),
      TFE_DETAIL_FIELD(b, Bool), TFE_DETAIL_FIELD(type, DataType),
      TFE_DETAIL_FIELD(shape, tensor_shape), TFE_DETAIL_FIELD(tensor, tensor),
      TFE_DETAIL_FIELD(func, function_name), TFE_DETAIL_FIELD(list, list_value),
      TFE_DETAIL_FIELD(placeholder, Bytes))
  TFE_DETAIL_MESSAGE(node, NodeDef,
      TFE_DETAIL_FIELD(name, Bytes), TFE_DETAIL_FIELD(op, Bytes), TFE_DETAIL_FIELD(input, Bytes),
      TFE_DETAIL_FIELD(device, Bytes), TFE_DETAIL_FIELD(attr, map_of<attr_value>))
  TFE_DETAIL_MESSAGE(argument, ArgDef,
      TFE_DETAIL_FIELD(name, Bytes), TFE_DETAIL_FIELD(type, DataType))
  TFE_DETAIL_MESSAGE(op, OpDef,
      TFE_DETAIL_FIELD(name, Bytes), TFE_DETAIL_FIELD(input_arg, argument),
      TFE_DETAIL_FIELD(output_arg, argument))
  TFE_DETAIL_MESSAGE(function, FunctionDef,
      TFE_DETAIL_FIELD(signature, op), TFE_DETAIL_FIELD(node_def, node),
      TFE_DETAIL_FIELD(ret, map_of<Bytes>), TFE_DETAIL_FIELD(control_ret, map_of<Bytes>))
  TFE_DETAIL_MESSAGE(library, FunctionDefLibrary, TFE_DETAIL_FIELD(function, function))
  TFE_DETAIL_MESSAGE(versions, VersionDef, TFE_DETAIL_FIELD(producer, Int32))
  TFE_DETAIL_MESSAGE(graph, GraphDef,
      TFE_DETAIL_FIELD(node, node), TFE_DETAIL_FIELD(library, library),
      TFE_DETAIL_FIELD(versions, versions), TFE_DETAIL_FIELD(version, Int32))

  TFE_DETAIL_MESSAGE(sparse, CooSparse,
      TFE_DETAIL_FIELD(values_tensor_name, Bytes), TFE_DETAIL_FIELD(indices_tensor_name, Bytes),
      TFE_DETAIL_FIELD(dense_shape_tensor_name, Bytes))
  TFE_DETAIL_MESSAGE(type_spec, TypeSpecProto, TFE_DETAIL_FIELD(type_spec_class, TypeSpecClass))
  TFE_DETAIL_MESSAGE(composite, CompositeTensor,
      TFE_DETAIL_FIELD(type_spec, type_spec), TFE_DETAIL_FIELD(components, tensor_info))
  TFE_DETAIL_MESSAGE(tensor_info, TensorInfo,
      TFE_DETAIL_FIELD(name, Bytes), TFE_DETAIL_FIELD(dtype, DataType),
      TFE_DETAIL_FIELD(tensor_shape, tensor_shape), TFE_DETAIL_FIELD(coo_sparse, sparse),
      TFE_DETAIL_FIELD(composite_tensor, composite))
  TFE_DETAIL_MESSAGE(signature, SignatureDef,
      TFE_DETAIL_FIELD(inputs, map_of<tensor_info>), TFE_DETAIL_FIELD(outputs, map_of<tensor_info>),
      TFE_DETAIL_FIELD(method_name, Bytes), TFE_DETAIL_FIELD(defaults, map_of<tensor>))
  TFE_DETAIL_MESSAGE(asset, AssetFileDef,
      TFE_DETAIL_FIELD(tensor_info, tensor_info), TFE_DETAIL_FIELD(filename, Bytes))
  // Writers that know what an Any holds spell it out, under the name of its type in brackets.
  TFE_DETAIL_MESSAGE(any, Any,
      TFE_DETAIL_FIELD(value, Bytes), TextField("tensorflow.AssetFileDef", Proto::value, asset))
  TFE_DETAIL_MESSAGE(collection, CollectionDef,
      TFE_DETAIL_FIELD(node_list, list_of<Bytes>), TFE_DETAIL_FIELD(bytes_list, list_of<Bytes>),
      TFE_DETAIL_FIELD(any_list, list_of<any>))
  TFE_DETAIL_MESSAGE(saver, SaverDef,
      TFE_DETAIL_FIELD(filename_tensor_name, Bytes), TFE_DETAIL_FIELD(restore_op_name, Bytes))
  TFE_DETAIL_MESSAGE(meta_info, MetaInfoDef,
      TFE_DETAIL_FIELD(tags, Bytes), TFE_DETAIL_FIELD(tensorflow_version, Bytes))
  TFE_DETAIL_MESSAGE(variable, SavedVariable,
      TFE_DETAIL_FIELD(name, Bytes), TFE_DETAIL_FIELD(trainable, Bool))
  TFE_DETAIL_MESSAGE(object, SavedObject, TFE_DETAIL_FIELD(variable, variable))
  TFE_DETAIL_MESSAGE(concrete_function, SavedConcreteFunction,
      TFE_DETAIL_FIELD(bound_inputs, Int32))
  TFE_DETAIL_MESSAGE(object_graph, SavedObjectGraph,
      TFE_DETAIL_FIELD(nodes, object),
      TFE_DETAIL_FIELD(concrete_functions, map_of<concrete_function>))
  TFE_DETAIL_MESSAGE(meta_graph, MetaGraphDef,
      TFE_DETAIL_FIELD(meta_info_def, meta_info), TFE_DETAIL_FIELD(graph_def, graph),
      TFE_DETAIL_FIELD(saver_def, saver), TFE_DETAIL_FIELD(collection_def, map_of<collection>),
      TFE_DETAIL_FIELD(signature_def, map_of<signature>), TFE_DETAIL_FIELD(asset_file_def, asset),
      TFE_DETAIL_FIELD(object_graph_def, object_graph))
  TFE_DETAIL_MESSAGE(saved_model, SavedModel,
      TFE_DETAIL_FIELD(saved_model_schema_version, Int64),
      TFE_DETAIL_FIELD(meta_graphs, meta_graph))
  // clang-format on

#undef TFE_DETAIL_MESSAGE
#undef TFE_DETAIL_FIELD
};

/// The number of a name such as "DT_FLOAT" or "DT_FLOAT_REF".
inline std::optional<std::int64_t> data_type_named(std::string_view name) {
  if (!name.starts_with("DT_")) return std::nullopt;
  name.remove_prefix(3);
  std::int64_t number = 0;
  if (name.ends_with("_REF")) {
    name.remove_suffix(4);
    number = schema::reference_offset;
  }
  for (const schema::DataType& type : schema::data_types) {
    if (type.name == name) return number;
    ++number;
  }
  return std::nullopt;
}

}  // namespace tfe::detail::formats
