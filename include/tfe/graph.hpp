#pragma once

// `all_ops.hpp`, `io.hpp` and `function.hpp`, with sessions, SavedModels and export. It needs the
// libraries of `io.hpp`.

#include "tfe/core/hide_macros.inc"

#include "tfe/all_ops.hpp"
#include "tfe/function.hpp"
#include "tfe/graph/export.hpp"
#include "tfe/graph/graph_def.hpp"
#include "tfe/graph/model_ops.hpp"
#include "tfe/graph/saved_model.hpp"
#include "tfe/graph/session.hpp"
#include "tfe/io.hpp"
#include "tfe/runtime/strings.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/graph/export.ipp"
#include "tfe/graph/formats/read.ipp"
#include "tfe/graph/graph_def.ipp"
#include "tfe/graph/ops/list_ops.ipp"
#include "tfe/graph/ops/media_ops.ipp"
#include "tfe/graph/ops/sparse_ops.ipp"
#include "tfe/graph/ops/state_ops.ipp"
#include "tfe/graph/ops/text_ops.ipp"
#include "tfe/graph/saved_model.ipp"
#include "tfe/graph/session.ipp"
#include "tfe/graph/stored_model.ipp"
#endif

#include "tfe/core/restore_macros.inc"
