#pragma once

// The tree of objects from which Python rebuilds a model. The SavedModel and its checkpoint each
// hold a copy, and children of the same name are paired.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/names.hpp"

namespace tfe::detail::exporting {

struct ExportedSignature {
  std::string name;
  NamedTrace named;
  /// Its last parameters are the handles of `variables`.
  std::shared_ptr<const FunctionBody> function;
  std::vector<std::size_t> variables;
};

inline constexpr std::string_view object_graph_key = "_CHECKPOINTABLE_OBJECT_GRAPH";

/// The fields of that graph which give an object's key.
inline constexpr std::uint32_t trackable_attributes = 2;
struct SerializedTensor {
  enum : std::uint32_t { name = 1, full_name = 2, key = 3 };
};

inline std::string checkpoint_key(std::size_t variable) {
  return fmt::format("variables/{}/.ATTRIBUTES/VARIABLE_VALUE", variable);
}

class ObjectGraph {
 public:
  ObjectGraph(const std::vector<WrittenVariable>& variables,
              const std::vector<ExportedSignature>& signatures)
      : variables_(&variables), signatures_(&signatures) {
    containers_ = {
        {"_generic_user_object", {{"variables", 1}, {"trainable_variables", 2}, {"signatures", 3}}},
        {"trackable_list_wrapper", {}},
        {"trackable_list_wrapper", {}},
        {"signature_map", {}}};
    const auto append = [](Container& list, std::size_t id) {
      list.children.emplace_back(std::to_string(list.children.size()), id);
    };
    for (std::size_t i = 0; i < variables.size(); ++i) {
      append(containers_[1], id_of_variable(i));
      if (variables[i].trainable) append(containers_[2], id_of_variable(i));
    }
    for (std::size_t i = 0; i < signatures.size(); ++i) {
      containers_[3].children.emplace_back(signatures[i].name,
                                           id_of_variable(variables.size()) + i);
    }
  }

  /// A SavedObjectGraph.
  void write(MessageWriter& out) const {
    using Proto = schema::SavedObjectGraph;
    for (const Container& container : containers_) {
      out.message(Proto::nodes, [&] {
        write_children(out, container);
        out.message(schema::SavedObject::user_object, [&] { write_kind(out, container.kind); });
      });
    }
    for (const WrittenVariable& variable : *variables_) {
      out.message(Proto::nodes, [&] {
        out.message(schema::SavedObject::variable, [&] { write_variable(out, variable); });
      });
    }
    for (const ExportedSignature& signature : *signatures_) {
      out.message(Proto::nodes, [&] {
        out.message(bare_concrete_function, [&] { write_reference(out, signature); });
      });
      out.entry(Proto::concrete_functions, signature.function->name,
                [&] { write_structure(out, signature); });
    }
  }

  /// A TrackableObjectGraph, which says where each variable's value is.
  [[nodiscard]] std::string for_checkpoint() const {
    constexpr std::uint32_t nodes = schema::SavedObjectGraph::nodes;
    MessageWriter out;
    for (const Container& container : containers_) {
      out.message(nodes, [&] { write_children(out, container); });
    }
    for (std::size_t i = 0; i < variables_->size(); ++i) {
      out.message(nodes, [&] {
        out.message(trackable_attributes, [&] {
          out.bytes(SerializedTensor::name, "VARIABLE_VALUE");
          out.bytes(SerializedTensor::full_name, (*variables_)[i].name);
          out.bytes(SerializedTensor::key, checkpoint_key(i));
        });
      });
    }
    for (std::size_t i = 0; i < signatures_->size(); ++i) out.bytes(nodes, "");
    return out.take();
  }

 private:
  // The fields that only this writer uses.
  // clang-format off
  static constexpr std::uint32_t bare_concrete_function = 8;
  /// The one field of a tuple or a dict.
  static constexpr std::uint32_t items = 1;
  struct ObjectReference { enum : std::uint32_t { node_id = 1, local_name = 2 }; };
  struct UserObject { enum : std::uint32_t { identifier = 1, version = 2 }; };
  struct BareFunction { enum : std::uint32_t { name = 1, keywords = 2, positional = 3 }; };
  struct Concrete { enum : std::uint32_t { input_signature = 3, output_signature = 4 }; };
  struct StructuredValue { enum : std::uint32_t { tensor_spec = 33, tuple = 52, dict = 53 }; };
  struct TensorSpecProto { enum : std::uint32_t { name = 1, shape = 2, dtype = 3 }; };
  // clang-format on

  struct Container {
    std::string_view kind;
    std::vector<std::pair<std::string, std::size_t>> children;
  };

  /// The containers come first, then the variables, then the signatures.
  [[nodiscard]] std::size_t id_of_variable(std::size_t number) const {
    return containers_.size() + number;
  }

  static void write_children(MessageWriter& out, const Container& container) {
    for (const auto& child : container.children) {
      out.message(schema::SavedObject::children, [&] {
        out.integer(ObjectReference::node_id, child.second);
        out.bytes(ObjectReference::local_name, child.first);
      });
    }
  }

  static void write_kind(MessageWriter& out, std::string_view kind) {
    out.bytes(UserObject::identifier, kind);
    out.message(UserObject::version, [&] {
      out.integer(schema::VersionDef::producer, 1);
      out.integer(schema::VersionDef::min_consumer, 1);
    });
  }

  static void write_variable(MessageWriter& out, const WrittenVariable& variable) {
    using Proto = schema::SavedVariable;
    out.dtype(Proto::dtype, variable.value.dtype());
    out.shape(Proto::shape, variable.shape);
    out.integer(Proto::trainable, variable.trainable);
    out.bytes(Proto::name, variable.name);
  }

  static void write_reference(MessageWriter& out, const ExportedSignature& signature) {
    out.bytes(BareFunction::name, signature.function->name);
    for (const Port& input : signature.named.inputs) out.bytes(BareFunction::keywords, input.name);
    out.integer(BareFunction::positional, signature.named.inputs.size() == 1);
  }

  static void write_dict(MessageWriter& out, const std::vector<Port>& ports) {
    out.message(StructuredValue::dict, [&] {
      for (const Port& port : ports) {
        out.entry(items, port.name, [&] {
          out.message(StructuredValue::tensor_spec, [&] {
            out.bytes(TensorSpecProto::name, port.name);
            out.shape(TensorSpecProto::shape, port.shape);
            out.dtype(TensorSpecProto::dtype, port.dtype);
          });
        });
      }
    });
  }

  /// It takes keywords and no positional arguments, and returns a dict.
  void write_structure(MessageWriter& out, const ExportedSignature& signature) const {
    for (const std::size_t number : signature.variables) {
      out.integer(schema::SavedConcreteFunction::bound_inputs, id_of_variable(number));
    }
    out.message(Concrete::input_signature, [&] {
      out.message(StructuredValue::tuple, [&] {
        out.message(items, [&] { out.bytes(StructuredValue::tuple, ""); });
        out.message(items, [&] { write_dict(out, signature.named.inputs); });
      });
    });
    out.message(Concrete::output_signature, [&] { write_dict(out, signature.named.outputs); });
  }

  const std::vector<WrittenVariable>* variables_;
  const std::vector<ExportedSignature>* signatures_;
  std::vector<Container> containers_;
};

}  // namespace tfe::detail::exporting
