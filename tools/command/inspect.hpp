#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <tfe/graph/model_variables.hpp>
#include <utility>
#include <vector>

#include "outline.hpp"
#include "picture.hpp"
#include "report.hpp"

namespace tfe_command {

struct Tally {
  void add(tfe::DType dtype, const tfe::Shape& shape) {
    const auto count = static_cast<double>(std::max<std::int64_t>(shape.num_elements(), 0));
    ++tensors;
    elements += count;
    bytes += count * static_cast<double>(tfe::size_of(dtype));
  }

  void print(std::string_view kind) const {
    if (tensors == 0) return;
    fmt::print("parameters: {:.0f} in {} {}, {:.2f} MB\n", elements, tensors, kind, bytes / 1e6);
  }

  std::int64_t tensors = 0;
  double elements = 0;
  double bytes = 0;
};

/// Counts the variables that the surveyed entries use, and the graph's floating-point constants.
inline void print_parameters(const detail::Graph& graph, const detail::Environment& environment) {
  const auto used = environment.resources.all();
  Tally variables;
  Tally constants;
  for (const detail::Node& node : graph.nodes) {
    const auto attr = [&](std::string_view name, const auto& otherwise) {
      return detail::attr_or(node.attrs, name, otherwise).value_or(otherwise);
    };
    const std::string key = detail::NodeResources::key_of(node.op, attr("container", std::string()),
                                                          detail::variable_name_of(node));
    if (detail::makes_variable(node) && used.contains(key)) {
      variables.add(attr("dtype", tfe::DType::Invalid), attr("shape", tfe::Shape()));
    } else if (const tfe::AnyTensor value = attr("value", tfe::AnyTensor());
               node.op == "Const" && tfe::dtypes::inexact.contains(value.dtype()) &&
               value.rank() > 0) {
      constants.add(value.dtype(), value.shape());
    }
  }
  variables.print("variables");
  constants.print("constants");
  if (variables.tensors + constants.tensors == 0) fmt::print("parameters: 0\n");
}

inline void print_tensors(std::string_view role, const std::vector<tfe::SignatureTensor>& tensors) {
  for (const tfe::SignatureTensor& each : tensors) {
    const std::string type =
        each.dtype == tfe::DType::Invalid ? "" : fmt::format(": {} {}", each.dtype, each.shape);
    fmt::print("  {:<6} {}{}{}\n", role, printable(each.name), type,
               each.has_default ? " (optional)" : "");
  }
}

inline void print_op_counts(const detail::ProgramSurvey& survey) {
  std::vector<std::pair<std::size_t, std::string>> counts;
  std::size_t total = 0;
  for (const auto& [op, use] : survey.ops) {
    if (use.nodes > 0) counts.emplace_back(use.nodes, op);
    total += use.nodes;
  }
  std::ranges::sort(counts, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : a.second < b.second;
  });
  fmt::print("  ops: {} of {} kinds\n", total, counts.size());
  for (const auto& [count, op] : counts) fmt::print("  {:>8}  {}\n", count, printable(op));
}

/// Whether there is any.
inline bool print_unsupported(const detail::ProgramSurvey& survey, std::string_view heading) {
  for (const std::string& each : survey.unsupported)
    fmt::print("{}: {}\n", heading, printable(each));
  const std::string all = fmt::format("{}", fmt::join(survey.unsupported, ", "));
  for (const std::string_view advice : advice_on(all)) fmt::print("  hint: {}\n", advice);
  return !survey.unsupported.empty();
}

inline void print_heading(const Outline& outline) {
  const detail::Graph& graph = outline.graph();
  const detail::StoredModel* const model = outline.saved_model();
  if (model == nullptr) {
    fmt::print("GraphDef of version {}", graph.producer);
  } else {
    const std::string& version = model->meta.tensorflow_version;
    fmt::print("SavedModel{}", version.empty() ? "" : " of TensorFlow " + printable(version));
  }
  fmt::print(", with {} nodes and {} functions\n", graph.nodes.size(), graph.functions.size());
  if (model == nullptr) return;
  for (const std::vector<std::string>& tags : model->tag_sets) {
    fmt::print("tags: {}\n", printable(fmt::format("{}", fmt::join(tags, ","))));
  }
  for (const detail::AssetData& asset : model->meta.assets)
    fmt::print("asset: {}\n", printable(asset.filename));
}

inline tfe::Status draw(const Outline& outline, const std::vector<Entry>& entries,
                        const std::string& path) {
  if (entries.empty()) return tfe::invalid_argument("the model has no signature to draw");
  const auto usual = std::ranges::find(entries, "serving_default", &Entry::name);
  const Entry& entry = usual != entries.end() ? *usual : entries.front();
  const auto nodes =
      TFE_TRY(detail::sketch_graph(TFE_TRY(outline.environment()), outline.graph(), entry.request));
  return write_text(path, Picture(entry, nodes).text());
}

inline Exit inspect(const Options& options) {
  const tfe::Result<Outline> outline = Outline::open(options);
  if (!outline) return complain(outline.error(), Exit::BadModel);
  const auto entries = outline->entries(options);
  if (!entries) return complain(entries.error(), Exit::BadInput);
  print_heading(*outline);
  if (entries->empty()) {
    fmt::print("\nno signatures, so nothing to run; export it again with `signatures=...`\n");
  }

  Exit verdict = Exit::Done;
  const auto environment = tfe::unwrap(outline->environment());
  for (const Entry& entry : *entries) {
    fmt::print("\n{}{}\n", outline->saved_model() != nullptr ? "signature " : "",
               printable(entry.name));
    print_tensors("input", entry.inputs);
    print_tensors("output", entry.outputs);
    const auto survey = detail::survey_graph(environment, outline->graph(), entry.request);
    if (!survey) {
      verdict = complain(survey.error(), Exit::BadModel);
      continue;
    }
    print_op_counts(*survey);
    if (print_unsupported(*survey, "  unsupported")) verdict = Exit::Unsupported;
  }
  fmt::print("\n");
  print_parameters(outline->graph(), *environment);
  for (const detail::ProgramRequest& request : outline->set_up_requests()) {
    const auto survey = detail::survey_graph(environment, outline->graph(), request);
    if (!survey) return complain(survey.error(), Exit::BadModel);
    if (print_unsupported(*survey, "unsupported, for loading")) verdict = Exit::Unsupported;
  }
  if (verdict == Exit::Done) fmt::print("unsupported: nothing\n");
  if (options.dot.empty()) return verdict;
  const tfe::Status drawn = draw(*outline, *entries, options.dot);
  return drawn ? verdict : complain(drawn.error(), Exit::RunFailed);
}

}  // namespace tfe_command
