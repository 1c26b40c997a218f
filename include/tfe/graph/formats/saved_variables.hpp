#pragma once

// Which of a SavedModel's variables are trainable.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/graph/formats/model_data.hpp"
#include "tfe/graph/formats/wire.hpp"

namespace tfe::detail::formats {

/// Adds to `ids` the numbers of the objects that a SavedConcreteFunction captured.
inline void read_captures(const Message& function, std::vector<std::uint64_t>& ids) {
  for (const Field& field : function) {
    if (field.number() != schema::SavedConcreteFunction::bound_inputs) continue;
    field.for_each_number(WireType::Varint,
                          [&](std::uint64_t id) { append(function.parse(), ids, id); });
  }
}

/// Gathers variables from wherever a meta graph lists them, and names each once.
class SavedVariables {
 public:
  /// One of TensorFlow 1's lists of VariableDefs; it passes over other collections.
  void read_collection(std::string_view name, const Message& list) {
    const bool trainable = name == "trainable_variables";
    if (!trainable && name != "variables" && name != "local_variables") return;
    for (const Field& field : list) {
      if (field.number() != schema::CollectionList::value) continue;
      const Edge handle = edge_named(field.message().bytes(schema::VariableDef::variable_name));
      add(list.parse(), handle.node, trainable).trainable |= trainable;
    }
  }

  void read_object_graph(const Message& message, const Graph& graph) {
    Objects objects;
    ByName<Message> functions;
    std::uint64_t id = 0;
    for (const Field& field : message) {
      if (field.number() == schema::SavedObjectGraph::nodes) {
        read_object(field.message(), id++, objects);
      } else if (field.number() == schema::SavedObjectGraph::concrete_functions) {
        put(message.parse(), functions, field.message().key(), field.message().value());
      }
    }
    name_by_captures(objects, functions, graph);
    // A name that the graph confirms wins over the same name on another object.
    for (const bool confirmed : {true, false}) {
      for (const auto& [number, object] : objects) {
        if (object.confirmed == confirmed) add(message.parse(), object.name, object.trainable);
      }
    }
  }

  std::vector<VariableData> take() { return std::move(variables_); }

 private:
  struct Object {
    std::string_view name;
    bool trainable = false;
    bool confirmed = false;
  };
  using Objects = std::map<std::uint64_t, Object>;

  VariableData& add(Parse& parse, std::string_view name, bool trainable) {
    parse.charge(2 * name.size());
    if (parse.failed()) name = {};
    if (const auto found = positions_.find(name); found != positions_.end()) {
      return variables_[found->second];
    }
    put(parse, positions_, name, variables_.size());
    append(parse, variables_, VariableData{std::string(name), trainable});
    return variables_.back();
  }

  static void read_object(const Message& message, std::uint64_t id, Objects& objects) {
    for (const Field& field : message) {
      if (field.number() != schema::SavedObject::variable) continue;
      message.parse().charge(2 * sizeof(Objects::value_type));
      objects[id] = {field.message().bytes(schema::SavedVariable::name),
                     field.message().integer(schema::SavedVariable::trainable) != 0};
    }
  }

  template <class Item>
  static const Item* attr_of(const Node& node, std::string_view name) {
    const auto found = node.attrs.find(name);
    if (found == node.attrs.end() || found->second.is_list()) return nullptr;
    return std::get_if<Item>(found->second.items().data());
  }

  /// Objects may share a name, which the export then numbers for their handles. A signature's call
  /// tells which is which: its last inputs are the objects that its function captured.
  static void name_by_captures(Objects& objects, ByName<Message>& functions, const Graph& graph) {
    std::map<std::string_view, std::string_view> shared_names;
    for (const Node& node : graph.nodes) {
      if (node.op != "VarHandleOp") continue;
      const auto* name = attr_of<std::string>(node, "shared_name");
      shared_names[node.name] = name != nullptr && !name->empty() ? *name : node.name;
    }
    for (const Node& call : graph.nodes) {
      const auto* callee = attr_of<FunctionName>(call, "f");
      const auto function = callee != nullptr ? functions.find(callee->name) : functions.end();
      if (function == functions.end()) continue;
      std::vector<std::uint64_t> captured;
      read_captures(function->second, captured);
      functions.erase(function);
      if (captured.size() > call.inputs.size()) continue;
      std::size_t input = call.inputs.size() - captured.size();
      for (const std::uint64_t id : captured) {
        const auto handle = shared_names.find(call.inputs[input++].node);
        const auto object = objects.find(id);
        if (handle == shared_names.end() || object == objects.end()) continue;
        object->second.name = handle->second;
        object->second.confirmed = true;
      }
    }
  }

  std::vector<VariableData> variables_;
  ByName<std::size_t> positions_;
};

}  // namespace tfe::detail::formats
