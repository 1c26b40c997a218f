#pragma once

// A TensorFlow 1 Hub module has a checkpoint and no saver. Its keys are its variables' names.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/model_variables.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail {

/// Adds the nodes that restore such a module.
class ImpliedSaver {
 public:
  static Status add_to(MetaGraph& meta, const ModelFiles& files) {
    if (!meta.restore_op.empty() || std::ranges::none_of(meta.graph.nodes, makes_variable))
      return {};
    const auto bundle = open_bundle(files, model_checkpoint);
    if (code_of(bundle) == Code::NotFound) return {};
    if (!bundle) return Failure(bundle.error());
    const ByName<BundleReader::Entry> entries = (*bundle)->entries();
    ImpliedSaver saver;
    ByName<std::map<int, const Node*>> partitioned;
    for (const Node& node : meta.graph.nodes) {
      if (!makes_variable(node) || !node.unsupported.empty()) continue;
      if (const auto whole = entries.find(node.name); whole != entries.end()) {
        saver.restore(node, whole->first, {}, whole->second.dtype);
      } else if (const std::optional<Edge> part = part_named(node.name)) {
        if (entries.contains(part->node)) partitioned[part->node].emplace(part->index, &node);
      }
    }
    for (const auto& [key, parts] : partitioned) {
      TFE_TRY(concerning(key, saver.restore_parts(key, entries.find(key)->second, parts)));
    }
    return saver.finish(meta);
  }

 private:
  static std::string own(std::string_view name) { return fmt::format("implied saver/{}", name); }

  /// "weights" and 2, from "weights/part_2".
  static std::optional<Edge> part_named(const std::string& name) {
    constexpr std::string_view marker = "/part_";
    const std::size_t at = name.rfind(marker);
    if (at == std::string::npos) return std::nullopt;
    Edge part = edge_named(name.substr(0, at) + ":" + name.substr(at + marker.size()));
    return part.node.size() == at ? std::optional(std::move(part)) : std::nullopt;
  }

  /// The parts lie in order along the axis that they divide.
  Status restore_parts(const std::string& key, const BundleReader::Entry& whole,
                       const std::map<int, const Node*>& parts) {
    std::int64_t offset = 0;
    for (const auto& [number, node] : parts) {
      const auto shape = TFE_TRY(required_attr<Shape>(node->attrs, "shape"));
      std::string sizes;
      std::string ranges;
      int divided = 0;
      for (int axis = 0; axis < whole.shape.rank() && shape.rank() == whole.shape.rank(); ++axis) {
        const bool is_cut = shape[axis] > 0 && shape[axis] < whole.shape[axis] &&
                            shape[axis] <= whole.shape[axis] - offset;
        sizes += fmt::format("{} ", whole.shape[axis]);
        ranges += fmt::format("{}{},{}", axis > 0 ? ":" : "", is_cut ? offset : 0, shape[axis]);
        if (is_cut) offset += shape[axis];
        if (shape[axis] != whole.shape[axis]) divided += is_cut ? 1 : 2;
      }
      if (sizes.empty() || divided > 1) {
        return data_loss("part {} of shape {} doesn't divide shape {} along one axis", number,
                         shape, whole.shape);
      }
      restore(*node, key, sizes + ranges, whole.dtype);
    }
    return {};
  }

  void restore(const Node& variable, std::string key, std::string slice, DType dtype) {
    const bool by_handle = variable.op == "VarHandleOp";
    const int output = static_cast<int>(keys_.size());
    nodes_.push_back({.name = own(std::to_string(output)),
                      .op = by_handle ? "AssignVariableOp" : "Assign",
                      .inputs = {Edge{variable.name}, Edge{own("read"), output}},
                      .attrs = {{by_handle ? "dtype" : "T", dtype}}});
    keys_.push_back(std::move(key));
    slices_.push_back(std::move(slice));
    dtypes_.push_back(dtype);
  }

  Status add_strings(std::string_view name, std::vector<std::string> strings) {
    const Shape shape = {strings.size()};
    const AnyTensor value = TFE_TRY(make_strings(std::move(strings), shape, nullptr));
    nodes_.push_back(
        {.name = own(name), .op = "Const", .attrs = {{"dtype", DType::String}, {"value", value}}});
    return {};
  }

  Status finish(MetaGraph& meta) {
    if (nodes_.empty()) return {};
    Node all = {.name = own("all"), .op = "NoOp"};
    for (const Node& assignment : nodes_) all.controls.push_back(assignment.name);
    nodes_.push_back(std::move(all));
    TFE_TRY(add_strings("keys", std::move(keys_)));
    TFE_TRY(add_strings("slices", std::move(slices_)));
    nodes_.push_back(
        {.name = own("prefix"), .op = "Placeholder", .attrs = {{"dtype", DType::String}}});
    nodes_.push_back({.name = own("read"),
                      .op = "RestoreV2",
                      .inputs = {Edge{own("prefix")}, Edge{own("keys")}, Edge{own("slices")}},
                      .attrs = {{"dtypes", dtypes_}}});
    meta.graph.nodes.insert(meta.graph.nodes.end(), nodes_.begin(), nodes_.end());
    meta.filename_tensor = own("prefix");
    meta.restore_op = own("all");
    return {};
  }

  std::vector<Node> nodes_;
  std::vector<std::string> keys_;
  std::vector<std::string> slices_;
  std::vector<DType> dtypes_;
};

}  // namespace tfe::detail
