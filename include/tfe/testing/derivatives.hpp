#pragma once

// Derivatives of a function whose tensors' types are erased, and those tensors as real numbers.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "tfe/autodiff/propagator.hpp"
#include "tfe/autodiff/tape.hpp"
#include "tfe/testing/differences.hpp"
#include "tfe/testing/numbers.hpp"

namespace tfe::detail::kit {

/// Tensors, each with the addition of its own dtype and kernel family.
using Point = std::vector<GradientTarget>;
using PointFunction = std::function<Result<Point>(const Point&)>;

inline bool is_inexact(const GradientTarget& x) {
  return dtypes::inexact.contains(x.tensor.dtype());
}

inline std::size_t parts_per_element(const AnyTensor& tensor) {
  return dtypes::complex.contains(tensor.dtype()) ? 2 : 1;
}

inline Status append_parts(Parts& parts, const AnyTensor& source) {
  const AnyTensor tensor = TFE_TRY(on_host(source));
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const Number number = number_at(tensor, i);
    parts.push_back(static_cast<double>(number.real()));
    if (parts_per_element(tensor) == 2) parts.push_back(static_cast<double>(number.imag()));
  }
  return {};
}

inline Result<Parts> parts_of(std::span<const GradientTarget> tensors) {
  Parts parts;
  for (const GradientTarget& each : tensors) TFE_TRY(append_parts(parts, each.tensor));
  return parts;
}

/// A tensor with the dtype, shape and device of `model`, made of the first of `parts`.
inline Result<GradientTarget> tensor_like(const GradientTarget& model,
                                          std::span<const double> parts) {
  const AnyTensor& tensor = model.tensor;
  const std::size_t width = parts_per_element(tensor);
  AnyTensor made = TFE_TRY(tensor_of_numbers(
      tensor.dtype(), TFE_TRY(full_shape(tensor)), *device_state_of(tensor), [&](std::int64_t i) {
        const std::size_t first = static_cast<std::size_t>(i) * width;
        return Number(parts[first], width == 2 ? parts[first + 1] : 0);
      }));
  return GradientTarget{std::move(made), model.accumulate};
}

/// The gradient of each inexact input, given one cotangent per output.
inline Result<Point> pull_back(const PointFunction& function, const Point& inputs,
                               std::span<const GradientTarget> cotangents) {
  Recorder recorder(false);
  Interceptor::put_newest_behind_tangents();
  GradientRequest request{{}, {}, {}, Unconnected::Zero};
  Point gradients;
  for (const GradientTarget& input : inputs) {
    if (!is_inexact(input)) continue;
    recorder.watch(input.tensor);
    request.sources.push_back(input.tensor);
    gradients.push_back(input);
  }
  request.targets = TFE_TRY(function(inputs));
  for (const GradientTarget& cotangent : cotangents) request.seeds.push_back(cotangent.tensor);
  std::vector<AnyTensor> found = TFE_TRY(compute_gradients(recorder, false, request));
  for (std::size_t i = 0; i < found.size(); ++i) gradients[i].tensor = std::move(found[i]);
  return gradients;
}

/// The tangent of each output, given that of one input.
inline Result<Point> push_tangent(const PointFunction& function, const Point& inputs,
                                  std::size_t input, const AnyTensor& tangent) {
  Propagator propagator;
  TFE_TRY(propagator.watch(inputs[input], tangent));
  Point outputs = TFE_TRY(function(inputs));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].tensor = TFE_TRY(propagator.tangent_of(outputs[i].tensor, i, Unconnected::Zero));
  }
  return outputs;
}

}  // namespace tfe::detail::kit
