#pragma once

// Encodes saved_model.pb. Its graph holds the variables, a call of each signature's function, and
// the nodes that save and restore, which is all that loaders outside Python use.

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/export/control_flow.hpp"
#include "tfe/graph/export/object_graph.hpp"

namespace tfe::detail::exporting {

class MetaGraphWriter {
 public:
  MetaGraphWriter(ModelState& model, const std::vector<ExportedSignature>& signatures)
      : model_(&model), signatures_(&signatures), b_(model.findings, false) {}

  Result<std::string> encode(const ObjectGraph& objects) {
    for (const WrittenVariable& variable : model_->variables) add_handle(variable);
    for (const ExportedSignature& signature : *signatures_) add_call(signature);
    if (!handles_.empty()) add_saver();
    TFE_TRY(model_->verdict());
    const Graph graph = {b_.take_nodes(), model_->library};
    using Proto = schema::MetaGraphDef;
    out_.integer(schema::SavedModel::saved_model_schema_version, 1);
    out_.message(schema::SavedModel::meta_graphs, [&] {
      out_.message(Proto::meta_info_def, [&] { out_.bytes(schema::MetaInfoDef::tags, "serve"); });
      out_.message(Proto::graph_def, [&] { write_graph(out_, graph); });
      if (!handles_.empty()) out_.message(Proto::saver_def, [&] { write_saver(); });
      for (std::size_t i = 0; i < calls_.size(); ++i) {
        out_.entry(Proto::signature_def, (*signatures_)[i].name, [&] { write_signature(i); });
      }
      out_.message(Proto::object_graph_def, [&] { objects.write(out_); });
    });
    std::string bytes = out_.take();
    TFE_TRY(check_message_size(bytes.size()));
    return bytes;
  }

 private:
  struct SignatureCall {
    Values inputs{};
    Values outputs{};
  };

  Value add_placeholder(const std::string& name, DType dtype, const Shape& shape) {
    Node node = {b_.claim(name), "Placeholder"};
    node.attrs = {{"dtype", dtype}, {"shape", shape}};
    return b_.add(std::move(node), {dtype})[0];
  }

  void add_handle(const WrittenVariable& variable) {
    Node node = {b_.claim(variable.name), "VarHandleOp"};
    node.attrs = {{"dtype", variable.value.dtype()},
                  {"shape", variable.shape},
                  {"shared_name", variable.name}};
    handles_.push_back(b_.add(std::move(node), {DType::Resource})[0]);
  }

  void add_call(const ExportedSignature& signature) {
    SignatureCall& call = calls_.emplace_back();
    Node node = {{}, "StatefulPartitionedCall"};
    for (const Port& input : signature.named.inputs) {
      call.inputs.push_back(
          add_placeholder(signature.name + '_' + input.name, input.dtype, input.shape));
      node.inputs.push_back(call.inputs.back().edge);
    }
    for (const std::size_t number : signature.variables)
      node.inputs.push_back(handles_[number].edge);
    const std::vector<DType> outputs = dtypes_of_ports(signature.function->results);
    node.attrs = {{"Tin", dtypes_of_ports(signature.function->parameters)},
                  {"Tout", outputs},
                  {"f", FunctionName{signature.function->name}}};
    call.outputs = b_.add(std::move(node), outputs);
  }

  void add_saver() {
    std::vector<std::string> keys;
    std::vector<DType> dtypes;
    for (const WrittenVariable& variable : model_->variables) {
      keys.push_back(checkpoint_key(keys.size()));
      dtypes.push_back(variable.value.dtype());
    }
    const Shape count = {keys.size()};
    const std::vector<std::string> whole(keys.size());
    filename_ = add_placeholder("saver_filename", DType::String, {}).edge;
    const std::vector<Edge> where = {filename_,
                                     b_.constant(make_strings(keys, count, nullptr)).edge,
                                     b_.constant(make_strings(whole, count, nullptr)).edge};
    const Values restored = b_.add({{}, "RestoreV2", where, {}, {{"dtypes", dtypes}}}, dtypes);
    Node restore = {b_.claim("restore_all"), "NoOp"};
    Node save = {{}, "SaveV2", where, {}, {{"dtypes", dtypes}}};
    for (std::size_t i = 0; i < handles_.size(); ++i) {
      save.inputs.push_back(b_.op("ReadVariableOp", {handles_[i]}, {}, dtypes[i]).edge);
      b_.emit({"AssignVariableOp", {handles_[i], restored[i]}});
      restore.controls.push_back(b_.newest());
    }
    restore_op_ = restore.name;
    b_.add(std::move(restore));
    b_.add(std::move(save));
    saved_ =
        b_.emit({"Identity", {{filename_, DType::String}}, {}, {DType::String}, {b_.newest()}})[0]
            .edge;
  }

  void write_saver() {
    using Proto = schema::SaverDef;
    constexpr int bundle_format = 2;
    out_.bytes(Proto::filename_tensor_name, filename_.to_string());
    out_.bytes(Proto::save_tensor_name, saved_.to_string());
    out_.bytes(Proto::restore_op_name, restore_op_);
    out_.integer(Proto::version, bundle_format);
  }

  void write_tensors(std::uint32_t field, const std::vector<Port>& ports, const Values& values) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      out_.entry(field, ports[i].name, [&] {
        out_.bytes(schema::TensorInfo::name, values[i].edge.to_string());
        out_.dtype(schema::TensorInfo::dtype, ports[i].dtype);
        out_.shape(schema::TensorInfo::tensor_shape, ports[i].shape);
      });
    }
  }

  void write_signature(std::size_t index) {
    using Proto = schema::SignatureDef;
    const NamedTrace& named = (*signatures_)[index].named;
    write_tensors(Proto::inputs, named.inputs, calls_[index].inputs);
    write_tensors(Proto::outputs, named.outputs, calls_[index].outputs);
    out_.bytes(Proto::method_name, "tensorflow/serving/predict");
  }

  ModelState* model_;
  const std::vector<ExportedSignature>* signatures_;
  Builder b_;
  MessageWriter out_;
  Values handles_;
  std::vector<SignatureCall> calls_;
  Edge filename_;
  Edge saved_;
  std::string restore_op_;
};

}  // namespace tfe::detail::exporting
