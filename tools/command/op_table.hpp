#pragma once

// Prints the op table that one model needs, as C++.

#include <array>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <tfe/graph/graph_op.hpp>
#include <vector>

#include "outline.hpp"
#include "report.hpp"

namespace tfe_command {

/// The C++ name of an ordinary op's definition.
inline std::string definition_of(const detail::OpEntry& entry) {
  const std::string_view name = entry.devices[0][0]->name;
  return fmt::format("tfe::ops::{}", name == tfe::ops::ShapeOf::name ? "ShapeOf" : name);
}

inline std::string definition_of(const detail::GraphOp& op) {
  std::string_view text = op.definition;
  text.remove_prefix(text.find("Def = ") + 6);
  return std::string(text.substr(0, text.find_first_of(";]")));
}

inline std::string set_of(const std::set<tfe::DType>& needed, const detail::OpEntry& entry) {
  constexpr std::array<std::string_view, detail::ElementTypes::size> names = {
      "Bool",   "Int8",    "Int16",    "Int32",   "Int64",   "UInt8",     "UInt16",    "UInt32",
      "UInt64", "Float16", "BFloat16", "Float32", "Float64", "Complex64", "Complex128"};
  std::vector<std::string_view> chosen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto dtype = static_cast<tfe::DType>(i);
    // Strings are moved as their numbers.
    const bool carries_strings = dtype == tfe::DType::Int64 && needed.contains(tfe::DType::String);
    if (entry.dtypes.contains(dtype) && (needed.contains(dtype) || carries_strings))
      chosen.push_back(names[i]);
  }
  if (chosen.empty() || entry.dtype_attribute.empty()) return "";
  return fmt::format("tfe::DTypeSet{{{}}}", fmt::join(chosen, ", "));
}

inline std::string adding(std::string_view op, std::string_view own_name,
                          const std::string& definition, const std::string& dtypes = "") {
  const std::string alias = op == own_name ? "" : fmt::format("\"{}\"", op);
  if (dtypes.empty()) return fmt::format("  table.add<{}>({});\n", definition, alias);
  return fmt::format("  table.add_for<{}, {}>({});\n", definition, dtypes, alias);
}

inline void merge_into(detail::ProgramSurvey& all, const detail::ProgramSurvey& part) {
  all.unsupported.insert(part.unsupported.begin(), part.unsupported.end());
  for (const auto& [op, use] : part.ops) {
    detail::ProgramSurvey::Use& merged = all.ops[op];
    merged.dtypes.insert(use.dtypes.begin(), use.dtypes.end());
    merged.as_graph_op |= use.as_graph_op;
    merged.as_ordinary_op |= use.as_ordinary_op;
    merged.by_graph_op |= use.by_graph_op;
  }
}

inline std::string table_text(const detail::ProgramSurvey& survey, const std::string& function) {
  // A graph op may call another on indices, or on any of the model's tensors.
  std::set<tfe::DType> anywhere = {tfe::DType::Bool, tfe::DType::Int32, tfe::DType::Int64,
                                   tfe::DType::Float32};
  for (const auto& [op, use] : survey.ops) {
    if (use.as_graph_op) anywhere.insert(use.dtypes.begin(), use.dtypes.end());
  }
  std::string lines;
  for (const auto& [op, use] : survey.ops) {
    if (use.as_graph_op) {
      const detail::GraphOp& graph_op = *detail::OpLookup::graph_op(tfe::model_ops(), op);
      lines += adding(op, graph_op.name, definition_of(graph_op));
    }
    if (!use.as_ordinary_op) continue;
    const auto entry = detail::OpLookup::entry(tfe::model_ops(), op);
    std::set<tfe::DType> needed = use.dtypes;
    if (use.by_graph_op) needed.insert(anywhere.begin(), anywhere.end());
    // Some graph ops compute in doubles, whatever the model's dtypes.
    if (use.by_graph_op && (op == "Cast" || op == "RFFT")) needed.insert(tfe::DType::Float64);
    lines += adding(op, entry->devices[0][0]->name, definition_of(*entry), set_of(needed, *entry));
  }
  return fmt::format(
      "// Written by `tfe ops`: the ops and dtypes that one model needs.\n\n"
      "#pragma once\n\n#include <tfe/graph.hpp>\n#include <tfe/graph_ops.hpp>\n\n"
      "inline tfe::OpTable {}() {{\n  using enum tfe::DType;\n  tfe::OpTable table;\n{}  return "
      "table;\n}}\n",
      function, lines);
}

inline Exit print_op_table(const Options& options) {
  const tfe::Result<Outline> outline = Outline::open(options);
  if (!outline) return complain(outline.error(), Exit::BadModel);
  const auto entries = outline->entries(options);
  if (!entries) return complain(entries.error(), Exit::BadInput);
  std::vector<detail::ProgramRequest> requests = outline->set_up_requests();
  for (const Entry& entry : *entries) requests.push_back(entry.request);

  detail::ProgramSurvey all;
  for (const detail::ProgramRequest& request : requests) {
    const auto part =
        detail::survey_graph(tfe::unwrap(outline->environment()), outline->graph(), request);
    if (!part) return complain(part.error(), Exit::BadModel);
    merge_into(all, *part);
  }
  fmt::print("{}", table_text(all, options.function_name));
  for (const std::string& each : all.unsupported) {
    fmt::print(stderr, "tfe: the table still lacks {}\n", printable(each));
  }
  return all.unsupported.empty() ? Exit::Done : Exit::Unsupported;
}

}  // namespace tfe_command
