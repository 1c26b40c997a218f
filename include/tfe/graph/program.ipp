#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include "tfe/graph/lower/lower.hpp"
#include "tfe/graph/lower/survey.hpp"
#include "tfe/graph/placer.ipp"
#include "tfe/graph/program.hpp"
#include "tfe/graph/run/planned_program.hpp"

namespace tfe::detail {

inline Result<std::shared_ptr<const Program>> program_of(
    const std::shared_ptr<Environment>& environment, Plan plan) {
  TFE_TRY(lower::PlanSurvey(plan).status());
  return std::make_shared<const run::PlannedProgram>(environment, std::move(plan));
}

TFE_DETAIL_LINKED Status load_on(Environment& environment, const GraphDevice& device) {
  environment.device = TFE_TRY(device.site().anchor);
  if (device.site().placer_for != nullptr)
    environment.placer = device.site().placer_for(environment.home());
  return {};
}

TFE_DETAIL_LINKED Result<std::shared_ptr<const Program>> compile_graph(
    const std::shared_ptr<Environment>& environment, const Graph& graph,
    const ProgramRequest& request) {
  lower::Job job(*environment, graph.functions);
  return program_of(environment, TFE_TRY(lower::lower_graph(job, graph, request)));
}

TFE_DETAIL_LINKED Result<std::shared_ptr<const Program>> compile_function(
    const std::shared_ptr<Environment>& environment, const Library& library,
    const FunctionBody& function) {
  lower::Job job(*environment, library);
  const lower::KnownArguments none(function.parameters.size());
  return program_of(environment, TFE_TRY(lower::lower_function(job, function, none)));
}

TFE_DETAIL_LINKED Result<ProgramSurvey> survey_graph(
    const std::shared_ptr<Environment>& environment, const Graph& graph,
    const ProgramRequest& request) {
  lower::Job job(*environment, graph.functions);
  const lower::PlanSurvey survey(TFE_TRY(lower::lower_graph(job, graph, request)));
  if (survey.found.unsupported.empty()) TFE_TRY(survey.fault);
  return survey.found;
}

TFE_DETAIL_LINKED Result<std::vector<SketchNode>> sketch_graph(
    const std::shared_ptr<Environment>& environment, const Graph& graph,
    const ProgramRequest& request) {
  lower::Job job(*environment, graph.functions);
  std::vector<SketchNode> sketch;
  lower::add_to_sketch(TFE_TRY(lower::lower_graph(job, graph, request)), std::nullopt, sketch);
  return sketch;
}

TFE_DETAIL_LINKED bool is_structural_op(std::string_view op) {
  return lower::structure_of(op).has_value();
}

}  // namespace tfe::detail
