#pragma once

// Compares forward mode with central differences and with the tape.

#include <cstddef>
#include <tfe/transforms.hpp>

#include "support/gradients.hpp"

namespace test {

inline Tensor scalar(double value) { return tfe::unwrap(tfe::tensor<double>(value)); }

inline Tensor vector_of(const Doubles& values) { return tfe::unwrap(tfe::tensor<double>(values)); }

/// Lends `value` as a scalar, and counts in `released` when its last user ends.
inline Tensor lent_scalar(const double& value, int& released) {
  return tfe::unwrap(tfe::wrap(&value, {}, [&released] { ++released; }));
}

inline Tensor tangent_along(const Function& f, const Inputs& x, const Inputs& direction) {
  return tfe::unwrap(tfe::jvp(f, x, direction)).tangent;
}

inline Inputs directions_for(const Inputs& inputs) {
  Inputs direction;
  for (const Tensor& input : inputs)
    direction.push_back(noise(input.shape(), 7 + direction.size()));
  return direction;
}

inline void check_first_tangent(const Function& f, const Inputs& inputs) {
  constexpr double step = 1e-6;
  const Inputs direction = directions_for(inputs);
  const auto value_at = [&](double shift) {
    Inputs moved;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      moved.push_back(tfe::unwrap(inputs[i] + direction[i] * shift));
    }
    return f(moved);
  };
  const Tensor expected = tfe::unwrap((value_at(step) - value_at(-step)) / (2 * step));
  const Tensor tangent = tangent_along(f, inputs, direction);
  CHECK(tangent.shape() == expected.shape());
  CHECK(distance(elements(tangent), elements(expected)) < 1e-6);
}

/// Checks the tangent of `f`, and the three second derivatives that involve forward mode.
inline void check_tangents(const Function& f, const Inputs& inputs,
                           tfe::Location caller = tfe::Location::current()) {
  INFO("the check at line " << caller.line());
  check_first_tangent(f, inputs);
  const Function squared = [&](const Inputs& x) { return tfe::square(f(x)); };
  const Function tangent = [&](const Inputs& x) {
    return tangent_along(squared, x, directions_for(x));
  };
  INFO("forward over forward");
  check_first_tangent(tangent, inputs);
  INFO("reverse over forward");
  CHECK_THAT(check_gradients({.order = 1, .forward = false}, tangent, inputs), IsOk());
  INFO("forward over reverse");
  check_first_tangent([&](const Inputs& x) { return tape_gradients(squared, x).back(); }, inputs);
}

}  // namespace test
