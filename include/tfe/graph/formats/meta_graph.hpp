#pragma once

// A SavedModel's signatures, collections and assets from their messages.

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/graph_def.hpp"
#include "tfe/graph/formats/model_data.hpp"
#include "tfe/graph/formats/saved_variables.hpp"

namespace tfe::detail::formats {

inline void read_sparse_components(const Message& sparse, TensorInfo& info) {
  using Proto = schema::CooSparse;
  const std::int64_t rank = info.shape.rank();
  const auto add = [&](std::uint32_t number, DType dtype, const Shape& shape) {
    append(sparse.parse(), info.components,
           TensorInfo{std::string(sparse.bytes(number)), dtype, shape});
  };
  info.is_sparse = true;
  info.components.clear();
  add(Proto::indices_tensor_name, DType::Int64, {Shape::unknown, rank});
  add(Proto::values_tensor_name, info.dtype, {Shape::unknown});
  add(Proto::dense_shape_tensor_name, DType::Int64, {rank});
}

inline TensorInfo read_tensor_info(const Message& message, int depth = 0) {
  using Proto = schema::TensorInfo;
  if (depth > max_nesting) {
    message.parse().refuse(
        fail(Code::ResourceExhausted, "composite tensors nest more than {} deep", max_nesting));
  }
  TensorInfo info;
  info.name = message.bytes(Proto::name);
  info.dtype = schema::data_type_numbered(message.integer(Proto::dtype)).dtype;
  for (const Field& field : message) {
    if (field.number() == Proto::tensor_shape) info.shape = read_shape(field.message());
  }
  for (const Field& field : message) {
    if (field.number() == Proto::coo_sparse) read_sparse_components(field.message(), info);
    if (field.number() != Proto::composite_tensor) continue;
    info.components.clear();
    for (const Field& part : field.message()) {
      if (part.number() != schema::CompositeTensor::components) continue;
      append(message.parse(), info.components, read_tensor_info(part.message(), depth + 1));
    }
    const Message spec = field.message().message(schema::CompositeTensor::type_spec);
    info.is_sparse =
        info.components.size() == 3 &&
        spec.integer(schema::TypeSpecProto::type_spec_class) == schema::sparse_tensor_spec;
  }
  return info;
}

inline SignatureData read_signature(const Message& message) {
  using Proto = schema::SignatureDef;
  SignatureData signature;
  for (const Field& field : message) {
    if (field.number() == Proto::method_name) {
      signature.method = field.bytes();
    } else if (field.number() == Proto::inputs || field.number() == Proto::outputs) {
      put(message.parse(), field.number() == Proto::inputs ? signature.inputs : signature.outputs,
          field.message().key(), read_tensor_info(field.message().value()));
    } else if (field.number() == Proto::defaults) {
      // Without a default that tfe can hold, the input is simply required.
      std::string unsupported;
      const AnyTensor value = read_constant(field.message().value(), unsupported);
      if (!value.is_null()) put(message.parse(), signature.defaults, field.message().key(), value);
    }
  }
  return signature;
}

/// Reads one MetaGraphDef.
class MetaGraphReader {
 public:
  static MetaGraph read(const Message& message) {
    MetaGraphReader reader;
    for (const Field& field : message) reader.read_field(field);
    reader.variables_.read_object_graph(message.message(Proto::object_graph_def),
                                        reader.meta_.graph);
    reader.meta_.variables = reader.variables_.take();
    return std::move(reader.meta_);
  }

 private:
  using Proto = schema::MetaGraphDef;

  void read_field(const Field& field) {
    switch (field.number()) {
      case Proto::meta_info_def: read_meta_info(field.message()); break;
      case Proto::graph_def: read_graph(field.message(), meta_.graph); break;
      case Proto::saver_def:
        meta_.filename_tensor = field.message().bytes(schema::SaverDef::filename_tensor_name);
        meta_.restore_op = field.message().bytes(schema::SaverDef::restore_op_name);
        break;
      case Proto::collection_def:
        read_collection(field.message().key(), field.message().value());
        break;
      case Proto::signature_def:
        put(field.parse(), meta_.signatures, field.message().key(),
            read_signature(field.message().value()));
        break;
      case Proto::asset_file_def: read_asset(field.message()); break;
      default: break;
    }
  }

  void read_meta_info(const Message& message) {
    for (const Field& field : message) {
      if (field.number() == schema::MetaInfoDef::tags) {
        append(message.parse(), meta_.tags, field.bytes());
      } else if (field.number() == schema::MetaInfoDef::tensorflow_version) {
        meta_.tensorflow_version = field.bytes();
      }
    }
  }

  void read_collection(std::string_view name, const Message& collection) {
    using Kind = schema::CollectionDef;
    variables_.read_collection(name, collection.message(Kind::bytes_list));
    std::vector<std::string> nodes;
    for (const Field& field : collection.message(Kind::node_list)) {
      if (field.number() == schema::CollectionList::value) {
        append(collection.parse(), nodes, field.bytes());
      }
    }
    if (!nodes.empty()) put(collection.parse(), meta_.node_lists, name, std::move(nodes));
    if (name != "saved_model_assets") return;
    for (const Field& field : collection.message(Kind::any_list)) {
      if (field.number() == schema::CollectionList::value) {
        read_asset(field.message().message(schema::Any::value));
      }
    }
  }

  void read_asset(const Message& message) {
    const std::string_view tensor =
        message.message(schema::AssetFileDef::tensor_info).bytes(schema::TensorInfo::name);
    const std::string_view filename = message.bytes(schema::AssetFileDef::filename);
    // TensorFlow 2 lists each asset in both places.
    if (!asset_tensors_.insert(tensor).second) return;
    append(message.parse(), meta_.assets, AssetData{std::string(tensor), std::string(filename)});
  }

  MetaGraph meta_;
  SavedVariables variables_;
  std::set<std::string_view> asset_tensors_;
};

}  // namespace tfe::detail::formats
