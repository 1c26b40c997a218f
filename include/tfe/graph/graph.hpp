#pragma once

// What a traced function, a GraphDef and a SavedModel all become. It mirrors TensorFlow's messages,
// and is only data: nothing here has been checked against an op table.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/runtime/call.hpp"
#include "tfe/runtime/fields.hpp"

namespace tfe::detail {

/// An output of a node, or a function's parameter, which has the parameter's name and index 0.
struct Edge {
  /// The index of TensorFlow's "node:port", which stands for every tensor of that port.
  static constexpr int whole_port = -1;

  std::string node;
  /// Among all of the node's outputs or, if there is a `port`, among that port's.
  int index = 0;
  /// The name of one of the op's results. Only functions from files use it.
  std::string port{};

  friend auto operator<=>(const Edge&, const Edge&) = default;

  /// "node:1" or "node:port:1".
  [[nodiscard]] std::string to_string() const {
    return port.empty() ? fmt::format("{}:{}", node, index)
                        : fmt::format("{}:{}:{}", node, port, index);
  }
};

/// A call that is already typed, so that it needs no op table. Its host inputs are in `attrs`.
struct TypedCall {
  const OpInfo* op = nullptr;
  std::shared_ptr<const void> attrs;
  /// Null lets the inputs decide.
  AnchorPtr device{};
  Location location{};
};

struct Node {
  std::string name;
  /// The name of an op, or of a function in the library.
  std::string op;
  std::vector<Edge> inputs{};
  /// The nodes that must run first.
  std::vector<std::string> controls{};
  /// A reference dtype is here as the dtype that it refers to. Tensors may be on no device.
  ByName<AttrValue> attrs{};
  std::string device{};
  /// Set on a traced node, in place of `attrs`.
  std::shared_ptr<const TypedCall> typed{};
  /// What tfe can't represent of it, such as "dtype qint32". That matters only if it has to run.
  std::string unsupported{};
};

/// A function's parameter or result.
struct Port {
  std::string name;
  DType dtype = DType::Invalid;
  Shape shape = Shape::unknown_rank();
};

struct FunctionBody {
  std::string name;
  std::vector<Port> parameters{};
  std::vector<Port> results{};
  /// In any order.
  std::vector<Node> nodes{};
  /// One per result.
  std::vector<Edge> returns{};
  /// The nodes that run even if no result needs them.
  std::vector<std::string> control_returns{};
};

using Library = ByName<std::shared_ptr<const FunctionBody>>;

struct Graph {
  /// In any order.
  std::vector<Node> nodes{};
  Library functions{};
  /// The GraphDef version of whatever wrote it.
  std::int32_t producer = 0;
};

/// Reads "node" or "node:2". Anything else after the colon is part of the name.
inline Edge edge_named(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  if (digits.empty() || digits.size() > 9 ||
      digits.find_first_not_of("0123456789") != std::string_view::npos) {
    return {std::string(text)};
  }
  return {std::string(text.substr(0, colon)), std::stoi(std::string(digits))};
}

/// The node in "node", "node:2" or "^node".
inline std::string node_of(std::string_view name) {
  return edge_named(name.substr(name.starts_with('^') ? 1 : 0)).node;
}

/// Sets `member` from an attribute, and leaves it as it is if there is none.
template <class Member>
Status read_attr(const ByName<AttrValue>& attrs, std::string_view name, Member& member) {
  const ByName<AnyTensor> no_inputs;
  FieldReader reader(attrs, no_inputs);
  reader.attribute(name, member);
  return reader.status();
}

template <class Member>
Result<Member> attr_or(const ByName<AttrValue>& attrs, std::string_view name, Member otherwise) {
  TFE_TRY(read_attr(attrs, name, otherwise));
  return otherwise;
}

template <class Member>
Result<Member> required_attr(const ByName<AttrValue>& attrs, std::string_view name) {
  if (!attrs.contains(name)) return invalid_argument("attribute {} is missing", name);
  return attr_or(attrs, name, Member{});
}

}  // namespace tfe::detail
