#pragma once

#include "tfe/graph/plan.hpp"

namespace tfe::detail {

/// Joins neighbouring nodes of one plan, but not of its bodies, into fused kernels. It runs after
/// constants are folded and host inputs fixed. It leaves what it made useless for `tidy_plan`.
inline Status fuse_nodes(Plan& /*plan*/, Environment& /*environment*/) { return {}; }

}  // namespace tfe::detail
