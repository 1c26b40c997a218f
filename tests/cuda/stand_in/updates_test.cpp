// What fills, shapes and optimiser steps ask of a GPU.

#include <cstdint>
#include <stand_in.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace stand_in_updates_test {

using namespace test;

/// Checks that `work` makes this many launches, and never waits.
void check_launches(std::int64_t launches, const auto& work) {
  const stand_in::Counts before = stand_in::counts();
  work();
  const stand_in::Counts after = stand_in::counts();
  CHECK(after.launches - before.launches == launches);
  CHECK(after.waits == before.waits);
  CHECK(after.downloads == before.downloads);
}

TEST_CASE("making a tensor or asking for its shape never waits") {
  const auto x = on_gpu(counting({4, 5}));
  check_launches(0, [] { REQUIRE(tfe::ones<float>({}, gpu())); });
  check_launches(1, [] { REQUIRE(tfe::ones<float>({9}, gpu())); });
  check_launches(1, [] { REQUIRE(tfe::range(10, gpu())); });
  check_launches(1, [] { REQUIRE(tfe::random_normal<float>({9}, {}, gpu())); });
  check_launches(2, [&] { REQUIRE(tfe::dropout(x, 0.5)); });
  check_launches(0, [&] { REQUIRE(tfe::shape_tensor(x)); });
  check_launches(0, [&] { REQUIRE(tfe::size_tensor(x)); });
}

TEST_CASE("an optimiser's step is one launch, and copies nothing while its tape lives") {
  std::vector<tfe::Variable<float, tfe::Cuda>> variables;
  for (std::int64_t size = 2; size < 18; ++size) {
    variables.push_back(tfe::unwrap(tfe::variable(on_gpu(counting({size})))));
  }
  tfe::Adam optimizer(variables);
  const auto step = [&](const auto& around) {
    tfe::GradientTape tape;
    auto loss = tfe::zeros<float>({}, gpu());
    for (const auto& variable : variables) loss = loss + tfe::sum(variable * variable);
    const auto gradients = tape.gradient(loss, variables);
    around([&] { REQUIRE(optimizer.apply(gradients)); });
  };
  step([](const auto& apply) { apply(); });
  step([](const auto& apply) {
    const std::int64_t uploads = stand_in::counts().uploads;
    const auto allocations = tfe::unwrap(tfe::cuda::memory_stats(gpu())).allocations;
    check_launches(1, apply);
    CHECK(stand_in::counts().uploads == uploads);
    CHECK(tfe::unwrap(tfe::cuda::memory_stats(gpu())).allocations == allocations);
  });
}

}  // namespace stand_in_updates_test
