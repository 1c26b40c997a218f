#pragma once

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/ops/diagnostics.hpp"
#include "tfe/graph/ops/file_reading.hpp"
#include "tfe/graph/ops/older_queues.hpp"
#include "tfe/graph/ops/training.hpp"
#include "tfe/graph/ops/variable_parts.hpp"
#include "tfe/graph/ops/variables.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_state_ops(OpTable& table) {
  add_graph_family(table, DiagnosticOps{});
  add_graph_family(table, FileReadingOps{});
  add_graph_family(table, GraphVariableOps{});
  add_graph_family(table, OlderQueueOps{});
  add_graph_family(table, TrainingOps{});
  add_graph_family(table, VariablePartOps{});
}

}  // namespace tfe::detail
