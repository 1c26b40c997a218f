#pragma once

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/ops/list_conversions.hpp"
#include "tfe/graph/ops/lists.hpp"
#include "tfe/graph/ops/optionals.hpp"
#include "tfe/graph/ops/tensor_arrays.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_list_ops(OpTable& table) {
  add_graph_family(table, ListItemOps{});
  add_graph_family(table, ListConversionOps{});
  add_graph_family(table, OptionalOps{});
  add_graph_family(table, TensorArrayOps{});
}

}  // namespace tfe::detail
