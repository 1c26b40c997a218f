#pragma once

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/model_ops.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_media_ops(OpTable& table) { add_graph_family(table, TypeList<>{}); }

}  // namespace tfe::detail
