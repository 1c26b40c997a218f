#pragma once

#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/ops/audio.hpp"
#include "tfe/graph/ops/ctc.hpp"
#include "tfe/graph/ops/image_colors.hpp"
#include "tfe/graph/ops/image_filters.hpp"
#include "tfe/graph/ops/image_warps.hpp"
#include "tfe/graph/ops/image_windows.hpp"
#include "tfe/graph/ops/suppression.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void add_media_ops(OpTable& table) {
  add_graph_family(table, AudioOps{});
  add_graph_family(table, CtcOps{});
  add_graph_family(table, ImageColorOps{});
  add_graph_family(table, ImageFilterOps{});
  add_graph_family(table, ImageWarpOps{});
  add_graph_family(table, ImageWindowOps{});
  add_graph_family(table, SuppressionOps{});
}

}  // namespace tfe::detail
