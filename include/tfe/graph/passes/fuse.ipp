#pragma once

#include <cstdint>

#include "tfe/graph/passes/fuse.hpp"
#include "tfe/graph/passes/fusion/activations.hpp"
#include "tfe/graph/passes/fusion/formulas.hpp"
#include "tfe/graph/passes/fusion/layer_norms.hpp"
#include "tfe/graph/passes/fusion/layers.hpp"
#include "tfe/graph/passes/fusion/loops.hpp"
#include "tfe/graph/passes/fusion/rewriter.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED void fuse_nodes(Plan& plan) {
  fusion::WeightStore weights;
  for (PlanNode& node : plan.nodes) fusion::LoopMatcher::fuse(plan, node, weights);
  fusion::Rewriter rewriter(plan);
  const auto count = static_cast<std::uint32_t>(plan.nodes.size());
  for (std::uint32_t node = 0; node < count; ++node) fusion::fuse_layer_norm(rewriter, node);
  const fusion::Activations activations = fusion::find_activations(rewriter);
  fusion::LayerFuser layers(rewriter, activations);
  for (std::uint32_t node = 0; node < count; ++node) layers.fuse({node});
  for (const auto& [input, activation] : activations) fusion::fuse_alone(rewriter, activation);
  for (std::uint32_t node = count; node-- > 0;) fusion::FormulaMatcher::fuse(rewriter, {node});
}

}  // namespace tfe::detail
