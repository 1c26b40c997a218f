#pragma once

// What a SavedModel's saved_model.pb holds, as far as tfe reads and writes it.

#include <string>
#include <vector>

#include "tfe/graph/graph.hpp"

namespace tfe::detail {

struct TensorInfo {
  /// Such as "x:0". Empty for a sparse or composite tensor, which has `components`.
  std::string name{};
  /// `Invalid` for one that tfe lacks.
  DType dtype = DType::Invalid;
  Shape shape = Shape::unknown_rank();
  /// A sparse tensor's indices, values and dense shape, or a composite's parts.
  std::vector<TensorInfo> components{};
  bool is_sparse = false;
};

struct SignatureData {
  ByName<TensorInfo> inputs{};
  ByName<TensorInfo> outputs{};
  std::string method{};
  /// The values of the inputs that may be left out.
  ByName<AnyTensor> defaults{};
};

struct AssetData {
  std::string tensor;
  std::string filename;
};

/// What the object graph or TensorFlow 1's collections say of a variable.
struct VariableData {
  /// Its handle's shared name, or in TensorFlow 1 its node's name.
  std::string name;
  bool trainable = true;
};

struct MetaGraph {
  std::vector<std::string> tags{};
  std::string tensorflow_version{};
  Graph graph{};
  ByName<SignatureData> signatures{};
  /// From the saver; empty if there is none.
  std::string filename_tensor{};
  std::string restore_op{};
  /// The collections that are lists of nodes, such as "saved_model_main_op".
  ByName<std::vector<std::string>> node_lists{};
  /// From either place where TensorFlow keeps them.
  std::vector<AssetData> assets{};
  std::vector<VariableData> variables{};
};

}  // namespace tfe::detail
