#pragma once

#include <cstddef>
#include <span>

#include "tfe/autodiff/recording.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

/// The interceptor behind a tape. It records each call that has a watched input.
class Recorder final : public Interceptor {
 public:
  TFE_DETAIL_LINKED explicit Recorder(bool watches_variables);
  TFE_DETAIL_LINKED ~Recorder();

  TFE_DETAIL_LINKED void watch(const AnyTensor& tensor);

  [[nodiscard]] Recording& recording() { return recording_; }
  [[nodiscard]] bool finished() const { return finished_; }

  /// Hands over what was recorded, and records no more.
  TFE_DETAIL_LINKED Recording finish();

  TFE_DETAIL_LINKED void restart();

  TFE_DETAIL_LINKED Status intercept(Call& call, Tensors& outputs) override;

 private:
  /// Replaces the saved inputs by the op's partial derivatives there.
  TFE_DETAIL_LINKED Status linearize(const Call& call, const std::size_t* slots,
                                     std::span<SavedTensor> inputs);

  TFE_DETAIL_LINKED Status record(const Call& call, const std::size_t* slots, SavedTensor* inputs,
                                  const Tensors& outputs);

  Recording recording_;
  bool watches_variables_;
  bool finished_ = false;
};

}  // namespace tfe::detail

#if !defined(TFE_PRECOMPILED)
#include "tfe/autodiff/recorder.ipp"
#endif
