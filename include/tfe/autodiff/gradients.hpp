#pragma once

#include <vector>

#include "tfe/autodiff/gradient_request.hpp"
#include "tfe/autodiff/recorder.hpp"

namespace tfe::detail {

/// One gradient per source. A request that is refused as it stands doesn't use the tape up.
TFE_DETAIL_LINKED Result<std::vector<AnyTensor>> compute_gradients(Recorder& recorder,
                                                                   bool persistent,
                                                                   GradientRequest& request);

}  // namespace tfe::detail

#if !defined(TFE_PRECOMPILED)
#include "tfe/autodiff/gradients.ipp"
#endif
