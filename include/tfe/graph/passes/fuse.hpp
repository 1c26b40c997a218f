#pragma once

#include "tfe/graph/plan.hpp"

namespace tfe::detail {

/// Joins neighbouring float nodes of one plan, but not of its bodies, into fused kernels. It runs
/// after constants are folded and host inputs fixed, in its bodies too, on a plan that stays on one
/// host device. It leaves what it made useless for `tidy_plan`.
TFE_DETAIL_LINKED void fuse_nodes(Plan& plan);

}  // namespace tfe::detail
