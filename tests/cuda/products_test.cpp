#include <array>
#include <utility>

#include "support/gpu.hpp"

namespace cuda_products_test {

using namespace test;

/// The last two axes swapped, if `flipped`.
tfe::Shape stored(tfe::Shape batch, std::int64_t rows, std::int64_t columns, bool flipped) {
  batch.push_back(flipped ? columns : rows);
  batch.push_back(flipped ? rows : columns);
  return batch;
}

TEST_CASE("products on a GPU broadcast their batches, however the factors are flipped") {
  const bool flip_a = GENERATE(false, true);
  const bool flip_b = GENERATE(false, true);
  const std::vector<std::pair<tfe::Shape, tfe::Shape>> batches = {
      {{}, {}},      {{4}, {}},     {{}, {4}},  {{2, 3}, {2, 3}},         {{2, 1}, {1, 3}},
      {{5, 1}, {2}}, {{1, 1}, {1}}, {{0}, {1}}, {{2, 1, 3, 2}, {4, 1, 2}}};
  for (const auto& [left, right] : batches) {
    for (const auto& [m, k, n] : std::vector<std::array<std::int64_t, 3>>{
             {3, 5, 7}, {1, 1, 1}, {1, 9, 2}, {4, 0, 3}, {0, 2, 3}}) {
      CAPTURE(flip_a, flip_b, left, right, m, k, n);
      check_like_cpu(
          {.rtol = 1e-12, .atol = 1e-12},
          [&](auto a, auto b) { return tfe::matmul(a, b, {flip_a, flip_b}); },
          noise(stored(left, m, k, flip_a)), noise(stored(right, k, n, flip_b), 2));
    }
  }
}

TEMPLATE_TEST_CASE("16-bit products on a GPU are summed in float", "", tfe::float16,
                   tfe::bfloat16) {
  // A 16-bit sum of ones stops growing at 2048 or sooner.
  const auto ones = on_gpu(tfe::ones<TestType>({2, 8192}));
  CHECK_THAT(tfe::matmul(ones, ones, {.transpose_b = true}),
             AllEqual(tfe::full<TestType>({2, 2}, 8192)));
}

TEST_CASE("TF32 is off unless it is asked for") {
  // This needs 13 bits of mantissa, and 256 of them add up exactly.
  constexpr float fine = 1 + 1.0F / 8192;
  const auto first_of_product = [&](const tfe::DeviceRef<tfe::Cuda>& device) {
    return elements(tfe::matmul(on_gpu(tfe::full<float>({256, 256}, fine), device),
                                on_gpu(tfe::ones<float>({256, 256}), device)))[0];
  };
  const GpuContext rounding({.cuda = {.allow_tf32 = true}});
  const bool has_tf32 = tfe::unwrap(tfe::cuda::properties(gpu())).capability >= 80;
  CHECK(first_of_product(gpu_of(rounding)) == (has_tf32 ? 256 : 256 * fine));
  CHECK(first_of_product(gpu()) == 256 * fine);
}

}  // namespace cuda_products_test
