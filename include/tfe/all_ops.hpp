#pragma once

// `tfe.hpp`, `resources.hpp`, the rarer ops, and calling ops by name.

#include "tfe/core/hide_macros.inc"

#include "tfe/ops/builtin_table.hpp"
#include "tfe/resources.hpp"
#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/cpu/borders.hpp"
#include "tfe/cpu/local_response.hpp"
#include "tfe/cpu/reinterpret.hpp"
#include "tfe/cpu/resize.hpp"
#include "tfe/cpu/reverse_sequence.hpp"
#include "tfe/cpu/scatter.hpp"
#include "tfe/cpu/scores.hpp"
#include "tfe/cpu/search.hpp"
#include "tfe/cpu/shape_arithmetic.hpp"
#include "tfe/cpu/shape_query.hpp"
#endif

#include "tfe/core/restore_macros.inc"
