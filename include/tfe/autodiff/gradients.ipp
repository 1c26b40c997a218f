#pragma once

#include <vector>

#include "tfe/autodiff/backward_pass.hpp"
#include "tfe/autodiff/gradients.hpp"

namespace tfe::detail {

TFE_DETAIL_LINKED Result<std::vector<AnyTensor>> compute_gradients(Recorder& recorder,
                                                                   bool persistent,
                                                                   GradientRequest& request) {
  if (recorder.finished()) {
    return fail(Code::FailedPrecondition,
                "this tape has already answered; make it with {{.persistent = true}} to ask again");
  }
  TFE_TRY(settle_seeds(request));
  const Interceptor::Pause pause(recorder);
  if (persistent) return run_backward(recorder.recording(), false, request);
  Recording recording = recorder.finish();
  return run_backward(recording, true, request);
}

}  // namespace tfe::detail
