#include "precompile.hpp"
#include "tfe/cpu/dropout.hpp"
#include "tfe/cpu/layer_norm.hpp"
#include "tfe/cpu/local_response.hpp"
#include "tfe/cpu/scores.hpp"
#include "tfe/ops/batch_norm.hpp"
#include "tfe/ops/bias.hpp"

namespace tfe::detail {

PrecompiledTable BatchNormOps::precompiled() { return table_of(BatchNormOps{}); }
PrecompiledTable BiasOps::precompiled() { return table_of(BiasOps{}); }
PrecompiledTable DropoutOps::precompiled() { return table_of(DropoutOps{}); }
PrecompiledTable LayerNormOps::precompiled() { return table_of(LayerNormOps{}); }
PrecompiledTable LocalResponseOps::precompiled() { return table_of(LocalResponseOps{}); }
PrecompiledTable ScoreOps::precompiled() { return table_of(ScoreOps{}); }

}  // namespace tfe::detail
