#include <cstdint>
#include <stand_in.hpp>
#include <tfe/all_ops.hpp>
#include <vector>

#include "support/gpu.hpp"

namespace stand_in_movement_test {
namespace {

using namespace test;

/// The launches of an op, which must succeed without a wait or an upload.
template <class Run>
std::int64_t launches_of(const Run& run) {
  const stand_in::Counts before = stand_in::counts();
  CHECK(run().has_value());
  const stand_in::Counts after = stand_in::counts();
  CHECK(after.waits == before.waits);
  CHECK(after.uploads == before.uploads);
  return after.launches - before.launches;
}

TEST_CASE("moves that keep elements adjacent launch nothing", "[cuda]") {
  const auto x = on_gpu(counting({4, 1, 6}));
  CHECK(launches_of([&] { return tfe::slice(x, {1}, {2}); }) == 0);
  CHECK(launches_of([&] { return tfe::subscript(x, {2, 0, tfe::Slice{1, 4}}); }) == 0);
  CHECK(launches_of([&] { return tfe::transpose(x, {1, 0, 2}); }) == 0);
  CHECK(launches_of([&] { return tfe::broadcast_to(x, {1, 4, 1, 6}); }) == 0);
  CHECK(launches_of([&] { return tfe::tile(x, {1, 1, 1}); }) == 0);
  CHECK(launches_of([&] { return tfe::flip(x, {1}); }) == 0);
  CHECK(launches_of([&] { return tfe::unstack(x); }) == 0);
  CHECK(launches_of([&] { return tfe::split(x, 1, {2}); }) == 0);
  CHECK(launches_of([&] { return tfe::squeeze(x); }) == 0);
}

TEST_CASE("other moves are one launch, or one for 64 parts", "[cuda]") {
  const auto x = on_gpu(counting({20, 64}));
  CHECK(launches_of([&] { return tfe::transpose(x); }) == 1);
  CHECK(launches_of([&] { return tfe::slice(x, {1, 1}, {2, 2}); }) == 1);
  CHECK(launches_of([&] { return tfe::pad(x, {1, 2, 3, 4}); }) == 1);
  CHECK(launches_of([&] { return tfe::unstack(x, {1}); }) == 1);
  CHECK(launches_of([&] { return tfe::concat(std::vector(64, x), {1}); }) == 1);
  CHECK(launches_of([&] { return tfe::stack(std::vector(65, x)); }) == 2);
}

}  // namespace
}  // namespace stand_in_movement_test
