#pragma once

// The cases that op_cases/recorder.py wrote.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <tfe/graph/formats/read.hpp>
#include <tfe/graph/model_ops.hpp>
#include <tfe/graph/program.hpp>
#include <tfe/runtime/strings.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace op_cases {

using namespace test;
namespace detail = tfe::detail;

/// TFE_OP_CASES names one file, in place of all.
inline std::set<std::filesystem::path> case_files() {
  if (const char* chosen = std::getenv("TFE_OP_CASES")) return {chosen};
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(TESTS_FOLDER "/graph/op_cases")) {
    if (entry.path().extension() == ".pb") files.insert(entry.path());
  }
  return files;
}

/// The graph's nodes, by the name of their case.
inline detail::ByName<detail::Graph> split_cases(const detail::Graph& all) {
  detail::ByName<detail::Graph> cases;
  for (const detail::Node& node : all.nodes) {
    const auto [entry, is_new] = cases.try_emplace(node.name.substr(0, node.name.find('/')));
    if (is_new) entry->second.functions = all.functions;
    entry->second.nodes.push_back(node);
  }
  return cases;
}

struct Case {
  [[nodiscard]] bool has(const std::string& node) const {
    return std::ranges::count(graph->nodes, name + "/" + node, &detail::Node::name) > 0;
  }

  [[nodiscard]] std::vector<detail::Edge> numbered(const std::string& stem) const {
    std::vector<detail::Edge> edges;
    while (has(stem + std::to_string(edges.size()))) {
      edges.push_back({name + "/" + stem + std::to_string(edges.size())});
    }
    return edges;
  }

  [[nodiscard]] tfe::Result<std::vector<tfe::AnyTensor>> run(
      const detail::ProgramRequest& request) const {
    std::vector<tfe::AnyTensor> outputs;
    TFE_TRY(TFE_TRY(detail::compile_graph(environment, *graph, request))->run({}, outputs, {}));
    return outputs;
  }

  [[nodiscard]] tfe::Result<std::vector<tfe::AnyTensor>> actual() const {
    TFE_TRY(run({.targets = {name + "/init"}}));
    std::vector<tfe::AnyTensor> outputs = TFE_TRY(run({.fetches = numbered("actual_")}));
    // A GPU fails only now.
    for (tfe::AnyTensor& output : outputs) output = TFE_TRY(detail::on_host(output));
    return outputs;
  }

  std::string name;
  const detail::Graph* graph;
  std::shared_ptr<detail::Environment> environment;
};

inline void check_same(const tfe::AnyTensor& actual, const tfe::AnyTensor& expected,
                       double tolerance) {
  REQUIRE(actual.dtype() == expected.dtype());
  CHECK(actual.shape() == expected.shape());
  if (expected.dtype() == tfe::DType::String) {
    CHECK(tfe::unwrap(tfe::to_strings(actual)) == tfe::unwrap(tfe::to_strings(expected)));
  } else if (tfe::dtypes::inexact.contains(expected.dtype())) {
    CHECK_THAT(actual, AllClose(expected, {.rtol = tolerance, .atol = tolerance}));
  } else {
    CHECK_THAT(actual, AllEqual(expected));
  }
}

inline void check_case(const Case& each) {
  const auto actual = each.actual();
  INFO((actual ? "it ran" : actual.error().to_string()));
  const std::string problem = actual ? "" : actual.error().message();
#if !defined(TFE_WITH_RE2)
  if (problem.find("lacks") != std::string::npos && problem.find("Regex") != std::string::npos)
    return;
#endif
  if (each.has("fails")) {
    CHECK_FALSE(actual.has_value());
    CHECK(problem.find("op table lacks") == std::string::npos);
    return;
  }
  CHECK(actual.has_value());
  if (!actual) return;
  const auto expected = tfe::unwrap(each.run({.fetches = each.numbered("expected_")}));
  const auto tolerance = tfe::unwrap(
      detail::on_host(tfe::unwrap(each.run({.fetches = {{each.name + "/tolerance"}}}))[0]));
  REQUIRE(actual->size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    INFO("output " << i);
    check_same((*actual)[i], expected[i], tfe::View<const double>(tolerance)[0]);
  }
}

/// Calls `visit(name, graph)` for every case.
template <class Visit>
void for_each_case(const Visit& visit) {
  for (const std::filesystem::path& file : case_files()) {
    std::ostringstream bytes;
    bytes << std::ifstream(file, std::ios::binary).rdbuf();
    auto cases = split_cases(tfe::unwrap(detail::read_graph_def(bytes.str())));
    REQUIRE_FALSE(cases.empty());
    for (auto& [name, graph] : cases) {
      INFO(file.filename() << ", " << name);
      visit(name, graph);
    }
  }
}

inline std::shared_ptr<detail::Environment> environment_on(const tfe::GraphDevice& device,
                                                           const tfe::GraphPasses& passes) {
  auto environment = std::make_shared<detail::Environment>();
  tfe::unwrap(detail::load_on(*environment, device));
  environment->ops = tfe::model_ops();
  environment->passes = passes;
  return environment;
}

}  // namespace op_cases
