#pragma once

// A request for gradients, with the types erased.

#include <cstdint>
#include <string_view>
#include <vector>

#include "tfe/runtime/backward.hpp"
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

/// A variable that was destroyed and made anew may have another dtype than its derivative.
inline Status check_derivative_of(const AnyTensor& source, const AnyTensor& derivative) {
  if (data_of(source)->storage != Storage::Resource ||
      device_state_of(source)->kind() == DeviceState::Kind::TakesCalls) {
    return {};
  }
  return check_variable_dtype(TFE_TRY(value_behind(source)).dtype(), derivative.dtype());
}

}  // namespace detail
}  // namespace tfe
