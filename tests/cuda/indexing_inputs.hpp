#pragma once

// Inputs for the tests of the ops that take or give indices.

#include <cstdint>
#include <tfe/all_ops.hpp>

#include "support/gpu.hpp"

namespace indexing_inputs {

/// Whole numbers in [low, high). Small ones add up exactly, in whatever order.
template <class T = std::int64_t>
tfe::TensorHandle<T> whole(const tfe::Shape& shape, std::int64_t low, std::int64_t high,
                           std::uint64_t seed = 1) {
  return tfe::unwrap(tfe::cast<T>(
      tfe::random_integers<std::int64_t>(shape, {.low = low, .high = high, .seed = seed})));
}

/// `x` as a view that starts one element into its buffer.
template <class X>
auto off_by_one(const X& x) {
  const auto padded = tfe::pad(test::flat(x), {1, 0});
  return tfe::unwrap(tfe::reshape(tfe::slice(padded, {1}, {x.size()}), x.shape()));
}

/// Checks that reading a GPU's result fails with the error that the CPU gives at once.
template <class Compute, class... X>
void check_fails_like_cpu(const Compute& compute, const X&... inputs) {
  const auto expected = compute(inputs...);
  REQUIRE_FALSE(expected);
  const auto read = tfe::to_vector(compute(test::on_gpu(inputs)...));
  REQUIRE_FALSE(read);
  CHECK(read.error().code() == expected.error().code());
  CHECK(read.error().op() == expected.error().op());
  CHECK(read.error().message() == expected.error().message());
  CHECK(read.error().location().line() == expected.error().location().line());
}

}  // namespace indexing_inputs
