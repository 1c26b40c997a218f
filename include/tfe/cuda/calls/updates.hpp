#pragma once

// Kernels that change variables in place, element by element.

#include <cstdint>
#include <span>

#include "tfe/cuda/calls/queue.hpp"
#include "tfe/math/update_rules.hpp"

namespace tfe::detail::gpu {

/// A variable and its moments, if it has any, with the tensor that changes them. No two of these
/// overlap, nor do those of two targets, unless both are inputs.
struct UpdateTarget {
  void* variables[3];
  const void* input;
  std::int64_t count;
};

/// The rule of `assign_add` and `assign_sub`.
struct Accumulation {
  static constexpr int variables = 1;

  template <class X>
  constexpr void operator()(X by, X& value) const {
    value = static_cast<X>(subtracts ? value - by : value + by);
  }

  bool subtracts;
};

/// For any numeric dtype.
ErrorCode launch_updates(Queue& queue, Accumulation rule, DType dtype,
                         std::span<const UpdateTarget> targets, Guard guard);

/// For the rules in tfe/math/update_rules.hpp, and any floating-point dtype.
template <template <class> class Rule>
ErrorCode launch_updates(Queue& queue, Rule<double> rule, DType dtype,
                         std::span<const UpdateTarget> targets, Guard guard);

}  // namespace tfe::detail::gpu
