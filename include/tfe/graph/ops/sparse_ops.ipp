#pragma once

#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/ops/ragged_convert.hpp"
#include "tfe/graph/ops/ragged_rows.hpp"
#include "tfe/graph/ops/ragged_variant.hpp"
#include "tfe/graph/ops/sparse_bags.hpp"
#include "tfe/graph/ops/sparse_layout.hpp"
#include "tfe/graph/ops/sparse_math.hpp"
#include "tfe/graph/ops/sparse_reduce.hpp"
#include "tfe/graph/ops/sparse_sets.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_sparse_ops(OpTable& table) {
  add_graph_family(table, SparseLayoutOps{});
  add_graph_family(table, SparseMathOps{});
  add_graph_family(table, SparseReduceOps{});
  add_graph_family(table, SparseBagOps{});
  add_graph_family(table, SparseSetOps{});
  add_graph_family(table, RaggedConvertOps{});
  add_graph_family(table, RaggedRowOps{});
  add_graph_family(table, RaggedVariantOps{});
}

}  // namespace tfe::detail
