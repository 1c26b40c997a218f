#pragma once

#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/ops/block_cells.hpp"
#include "tfe/graph/ops/counting.hpp"
#include "tfe/graph/ops/distinct.hpp"
#include "tfe/graph/ops/dynamic_slices.hpp"
#include "tfe/graph/ops/fake_quantize.hpp"
#include "tfe/graph/ops/fused_spellings.hpp"
#include "tfe/graph/ops/list_conversions.hpp"
#include "tfe/graph/ops/lists.hpp"
#include "tfe/graph/ops/older_arrays.hpp"
#include "tfe/graph/ops/older_diagonals.hpp"
#include "tfe/graph/ops/older_layers.hpp"
#include "tfe/graph/ops/optionals.hpp"
#include "tfe/graph/ops/parse_tensor.hpp"
#include "tfe/graph/ops/quantize.hpp"
#include "tfe/graph/ops/random_draws.hpp"
#include "tfe/graph/ops/rare_math.hpp"
#include "tfe/graph/ops/respelled.hpp"
#include "tfe/graph/ops/sparse_training.hpp"
#include "tfe/graph/ops/stateless_draws.hpp"
#include "tfe/graph/ops/statistical.hpp"
#include "tfe/graph/ops/tensor_arrays.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_list_ops(OpTable& table) {
  add_graph_family(table, BlockCellOps{});
  add_graph_family(table, CountingOps{});
  add_graph_family(table, DistinctOps{});
  add_graph_family(table, DynamicSliceOps{});
  add_graph_family(table, FakeQuantizeOps{});
  add_graph_family(table, FusedSpellingOps{});
  add_graph_family(table, ListConversionOps{});
  add_graph_family(table, ListItemOps{});
  add_graph_family(table, OlderArrayOps{});
  add_graph_family(table, OlderDiagonalOps{});
  add_graph_family(table, OlderLayerOps{});
  add_graph_family(table, OptionalOps{});
  add_graph_family(table, QuantizeOps{});
  add_graph_family(table, RandomDrawOps{});
  add_graph_family(table, RareMathOps{});
  add_graph_family(table, RespelledOps{});
  add_graph_family(table, SparseTrainingOps{});
  add_graph_family(table, StatelessDrawOps{});
  add_graph_family(table, StatisticalOps{});
  add_graph_family(table, TensorArrayOps{});
  table.add<ops::ParseTensor>();
}

}  // namespace tfe::detail
