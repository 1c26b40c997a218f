#pragma once

// A program in Graphviz's language.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "outline.hpp"
#include "report.hpp"

namespace tfe_command {

/// Text for the inside of a quoted label, where it can't be taken for markup.
inline std::string label_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return escaped;
}

/// A plan's name for a node starts with the node's own, in quotes.
inline std::string_view own_name(std::string_view described) {
  if (described.empty()) return described;
  return described.substr(1, described.rfind('"') - 1);
}

class Picture {
 public:
  Picture(const Entry& entry, const std::vector<detail::SketchNode>& nodes)
      : entry_(&entry), nodes_(&nodes) {
    for (std::size_t i = 0; i < nodes.size(); ++i) members_[nodes[i].owner].push_back(i);
  }

  [[nodiscard]] std::string text() const {
    std::string all = "digraph model {\n  node [shape=box, fontname=Helvetica, fontsize=10];\n";
    add_members(std::nullopt, all);
    for (std::size_t i = 0; i < nodes_->size(); ++i) {
      for (const std::size_t input : (*nodes_)[i].inputs)
        all += fmt::format("  n{} -> n{};\n", input, i);
    }
    return all + "}\n";
  }

 private:
  [[nodiscard]] std::string attributes_of(std::size_t index) const {
    const detail::SketchNode& node = (*nodes_)[index];
    if (!node.op.empty()) {
      return fmt::format(R"(label="{}\n{}"{})", label_text(node.op),
                         label_text(own_name(node.name)),
                         node.is_supported ? "" : ", style=filled, fillcolor=salmon");
    }
    if (index >= entry_->inputs.size()) return "label=asset, shape=note";
    const tfe::SignatureTensor& input = entry_->inputs[index];
    return fmt::format(R"(label="{}\n{} {}", shape=ellipse)", label_text(input.name), input.dtype,
                       input.shape);
  }

  void add_members(std::optional<std::size_t> owner, std::string& all) const {
    const auto found = members_.find(owner);
    if (found == members_.end()) return;
    for (const std::size_t index : found->second) {
      const bool has_body = members_.contains(index);
      if (has_body) all += fmt::format("  subgraph cluster{} {{\n", index);
      all += fmt::format("  n{} [{}];\n", index, attributes_of(index));
      add_members(index, all);
      if (has_body) all += "  }\n";
    }
  }

  const Entry* entry_;
  const std::vector<detail::SketchNode>* nodes_;
  std::map<std::optional<std::size_t>, std::vector<std::size_t>> members_;
};

}  // namespace tfe_command
