#pragma once

// Answers a request for gradients, with the types erased.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/autodiff/recorder.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {

/// What to do about a source that the targets don't depend on, as far as the tape saw.
enum class Unconnected : std::uint8_t {
  Fail,  ///< An error that says which source it is.
  Zero,  ///< A gradient of zeros.
};

namespace detail {

inline constexpr std::string_view gradient_op = "gradient";

struct GradientTarget {
  AnyTensor tensor;
  /// Adds to a sum of the target's dtype.
  Status (*accumulate)(AnyTensor& sum, AnyTensor gradient);
};

struct GradientRequest {
  std::vector<GradientTarget> targets;
  /// Tensors, or variables' resources.
  std::vector<AnyTensor> sources;
  /// One per target, or none for ones.
  std::vector<AnyTensor> seeds;
  Unconnected unconnected;
};

/// A rule may hand a derivative on as it is, which would leave it where its type says it is not.
inline Status check_same_side(std::string_view what, const AnyTensor& derivative,
                              const AnyTensor& tensor) {
  const auto is_on_gpu = [](const AnyTensor& x) {
    return !x.is_null() && device_state_of(x) != nullptr && device_state_of(x)->is_gpu();
  };
  if (is_on_gpu(derivative) == is_on_gpu(tensor)) return {};
  return invalid_argument("{} is on {}, but its tensor is on {}; use copy_to", what,
                          derivative.device_name(), tensor.device_name());
}

/// Checks the seeds that were given, or makes them.
inline Status settle_seeds(GradientRequest& request) {
  const bool given = !request.seeds.empty();
  if (given && request.seeds.size() != request.targets.size()) {
    return invalid_argument("there must be one seed per target, got {} for {}",
                            request.seeds.size(), request.targets.size());
  }
  for (std::size_t i = 0; i < request.targets.size(); ++i) {
    const AnyTensor& target = request.targets[i].tensor;
    const Shape shape = TFE_TRY(full_shape(target));
    if (!given) {
      request.seeds.push_back(
          TFE_TRY(seed_tensor(target.dtype(), shape, true, *device_state_of(target))));
    } else if (const AnyTensor& seed = request.seeds[i];
               seed.dtype() != target.dtype() || TFE_TRY(full_shape(seed)) != shape) {
      return invalid_argument("seed {} must be {} {} like its target, got {} {}", i, target.dtype(),
                              shape, seed.dtype(), seed.shape());
    }
    TFE_TRY(check_same_side("a seed", request.seeds[i], target));
  }
  return {};
}

/// A variable that was destroyed and made anew may have another dtype than its derivative.
inline Status check_derivative_of(const AnyTensor& source, const AnyTensor& derivative) {
  if (data_of(source)->storage != Storage::Resource ||
      device_state_of(source)->kind() == DeviceState::Kind::TakesCalls) {
    return {};
  }
  return check_variable_dtype(TFE_TRY(value_behind(source)).dtype(), derivative.dtype());
}

TFE_DETAIL_COLD inline Result<AnyTensor> unconnected_gradient(const GradientRequest& request,
                                                              std::size_t index, bool watched) {
  const AnyTensor source = TFE_TRY(value_behind(request.sources[index]));
  if (request.unconnected == Unconnected::Zero) {
    return seed_tensor(source.dtype(), TFE_TRY(full_shape(source)), false,
                       *device_state_of(source));
  }
  const char* reason = "the tape never watched it";
  if (watched) reason = "the target doesn't depend on it through differentiable ops";
  if (!dtypes::inexact.contains(source.dtype())) reason = "that dtype has no gradients";
  return invalid_argument(
      "source {} ({} {}) is not connected to the target: {}; Unconnected::Zero would give zeros",
      index, source.dtype(), source.shape(), reason);
}

inline Result<std::vector<AnyTensor>> run_backward(Recording& recording, bool consumes,
                                                   GradientRequest& request) {
  BackwardPass pass(recording, request.sources, consumes);
  for (std::size_t i = 0; i < request.targets.size(); ++i) {
    if (AnyTensor* sum = pass.gradient_of(request.targets[i].tensor)) {
      TFE_TRY(request.targets[i].accumulate(*sum, std::move(request.seeds[i])));
    }
  }
  TFE_TRY(pass.run());
  std::vector<AnyTensor> gradients;
  gradients.reserve(request.sources.size());
  for (const AnyTensor& source : request.sources) {
    const AnyTensor* sum = pass.gradient_of(source);
    if (sum != nullptr && !sum->is_null()) {
      TFE_TRY(check_derivative_of(source, *sum));
      gradients.push_back(*sum);
    } else {
      gradients.push_back(TFE_TRY(unconnected_gradient(request, gradients.size(), sum != nullptr)));
    }
  }
  return gradients;
}

/// One gradient per source. A request that is refused as it stands doesn't use the tape up.
template <class = void>
[[gnu::noinline]] Result<std::vector<AnyTensor>> compute_gradients(Recorder& recorder,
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
TFE_DETAIL_COMPILE_ONCE(Result<std::vector<AnyTensor>> compute_gradients(Recorder&, bool,
                                                                         GradientRequest&));

}  // namespace detail
}  // namespace tfe
