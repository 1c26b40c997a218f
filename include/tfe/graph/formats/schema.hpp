#pragma once

// The numbers that TensorFlow's messages give their fields and dtypes, for readers and writers.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tfe/core/dtype.hpp"

namespace tfe::detail::schema {

// One struct per message, with the fields that tfe reads or writes.
// clang-format off
struct MapEntry { enum : std::uint32_t { key = 1, value = 2 }; };
struct Any { enum : std::uint32_t { value = 2 }; };

struct SavedModel { enum : std::uint32_t { saved_model_schema_version = 1, meta_graphs = 2 }; };
struct MetaGraphDef {
  enum : std::uint32_t { meta_info_def = 1, graph_def = 2, saver_def = 3, collection_def = 4,
                         signature_def = 5, asset_file_def = 6, object_graph_def = 7 };
};
struct MetaInfoDef { enum : std::uint32_t { tags = 4, tensorflow_version = 5 }; };
struct SaverDef {
  enum : std::uint32_t { filename_tensor_name = 1, save_tensor_name = 2, restore_op_name = 3,
                         version = 7 };
};
struct CollectionDef { enum : std::uint32_t { node_list = 1, bytes_list = 2, any_list = 5 }; };
/// Any of a collection's lists.
struct CollectionList { enum : std::uint32_t { value = 1 }; };
struct VariableDef { enum : std::uint32_t { variable_name = 1 }; };
struct AssetFileDef { enum : std::uint32_t { tensor_info = 1, filename = 2 }; };
struct SignatureDef {
  enum : std::uint32_t { inputs = 1, outputs = 2, method_name = 3, defaults = 4 };
};
struct TensorInfo {
  enum : std::uint32_t { name = 1, dtype = 2, tensor_shape = 3, coo_sparse = 4,
                         composite_tensor = 5 };
};
struct CooSparse {
  enum : std::uint32_t { values_tensor_name = 1, indices_tensor_name = 2,
                         dense_shape_tensor_name = 3 };
};
struct CompositeTensor { enum : std::uint32_t { type_spec = 1, components = 2 }; };
struct TypeSpecProto { enum : std::uint32_t { type_spec_class = 1 }; };
inline constexpr std::int64_t sparse_tensor_spec = 1;

struct SavedObjectGraph { enum : std::uint32_t { nodes = 1, concrete_functions = 2 }; };
struct SavedObject { enum : std::uint32_t { children = 1, user_object = 4, variable = 7 }; };
struct SavedVariable { enum : std::uint32_t { dtype = 1, shape = 2, trainable = 3, name = 6 }; };
struct SavedConcreteFunction { enum : std::uint32_t { bound_inputs = 2 }; };

struct GraphDef { enum : std::uint32_t { node = 1, library = 2, version = 3, versions = 4 }; };
struct VersionDef { enum : std::uint32_t { producer = 1, min_consumer = 2 }; };
struct NodeDef { enum : std::uint32_t { name = 1, op = 2, input = 3, device = 4, attr = 5 }; };
struct AttrValue {
  enum : std::uint32_t { list = 1, s = 2, i = 3, f = 4, b = 5, type = 6, shape = 7, tensor = 8,
                         placeholder = 9, func = 10 };
};
struct ListValue {
  enum : std::uint32_t { s = 2, i = 3, f = 4, b = 5, type = 6, shape = 7, tensor = 8, func = 9 };
};
struct NameAttrList { enum : std::uint32_t { name = 1 }; };
struct TensorShapeProto { enum : std::uint32_t { dim = 2, unknown_rank = 3 }; };
struct Dim { enum : std::uint32_t { size = 1 }; };
struct TensorProto {
  enum : std::uint32_t { dtype = 1, tensor_shape = 2, tensor_content = 4, float_val = 5,
                         double_val = 6, int_val = 7, string_val = 8, scomplex_val = 9,
                         int64_val = 10, bool_val = 11, dcomplex_val = 12, half_val = 13,
                         uint32_val = 16, uint64_val = 17 };
};
struct FunctionDefLibrary { enum : std::uint32_t { function = 1 }; };
struct FunctionDef {
  enum : std::uint32_t { signature = 1, node_def = 3, ret = 4, control_ret = 6, arg_attr = 7 };
};
struct OpDef {
  enum : std::uint32_t { name = 1, input_arg = 2, output_arg = 3, is_stateful = 17,
                         control_output = 20 };
};
struct ArgDef { enum : std::uint32_t { name = 1, type = 3 }; };

struct BundleHeaderProto { enum : std::uint32_t { num_shards = 1, endianness = 2, version = 3 }; };
struct BundleEntryProto {
  enum : std::uint32_t { dtype = 1, shape = 2, shard_id = 3, offset = 4, size = 5, crc32c = 6,
                         slices = 7 };
};
struct TensorSliceProto { enum : std::uint32_t { extent = 1 }; };
struct Extent { enum : std::uint32_t { start = 1, length = 2 }; };
// clang-format on

/// The last eight bytes of a checkpoint's index.
inline constexpr std::uint64_t table_magic = 0xdb4775248b80fb57;
inline constexpr std::size_t table_footer_size = 48;

struct DataType {
  /// As the text format spells it, after "DT_".
  std::string_view name;
  /// `Invalid` where tfe has none.
  DType dtype = DType::Invalid;
};

/// By number. Quantised bytes are plain ones here, since their range is in other tensors.
inline constexpr std::array<DataType, 31> data_types = {{
    {"INVALID"},
    {"FLOAT", DType::Float32},
    {"DOUBLE", DType::Float64},
    {"INT32", DType::Int32},
    {"UINT8", DType::UInt8},
    {"INT16", DType::Int16},
    {"INT8", DType::Int8},
    {"STRING", DType::String},
    {"COMPLEX64", DType::Complex64},
    {"INT64", DType::Int64},
    {"BOOL", DType::Bool},
    {"QINT8", DType::Int8},
    {"QUINT8", DType::UInt8},
    {"QINT32"},
    {"BFLOAT16", DType::BFloat16},
    {"QINT16"},
    {"QUINT16"},
    {"UINT16", DType::UInt16},
    {"COMPLEX128", DType::Complex128},
    {"HALF", DType::Float16},
    {"RESOURCE", DType::Resource},
    {"VARIANT", DType::Variant},
    {"UINT32", DType::UInt32},
    {"UINT64", DType::UInt64},
    {"FLOAT8_E5M2"},
    {"FLOAT8_E4M3FN"},
    {"FLOAT8_E4M3FNUZ"},
    {"FLOAT8_E4M3B11FNUZ"},
    {"FLOAT8_E5M2FNUZ"},
    {"INT4"},
    {"UINT4"},
}};

/// What TensorFlow 1's reference types add to a number.
inline constexpr std::int64_t reference_offset = 100;

/// What a number stands for, or refers to. An unknown one has no name.
constexpr DataType data_type_numbered(std::int64_t number) {
  const auto index =
      static_cast<std::uint64_t>(number > reference_offset ? number - reference_offset : number);
  return index < data_types.size() ? data_types[index] : DataType{};
}

constexpr std::uint32_t number_of(DType dtype) {
  for (std::uint32_t number = 0; number < data_types.size(); ++number) {
    if (data_types[number].dtype == dtype) return number;
  }
  return 0;
}

}  // namespace tfe::detail::schema
