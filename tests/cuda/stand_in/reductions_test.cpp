#include <cstdint>

#include "stand_in.hpp"
#include "support/gpu.hpp"

namespace stand_in_reductions_test {
namespace {

using namespace test;

TEST_CASE("a small reduction or layer is one launch, with no upload and no wait", "[cuda]") {
  const auto x = on_gpu(noise<float>({128, 10}));
  const auto row = on_gpu(noise<float>({10}));
  const auto labels = on_gpu(tfe::zeros<std::int32_t>({128}));
  const auto check = [](const auto& compute) {
    const stand_in::Counts before = stand_in::counts();
    CHECK(compute().has_value());
    const stand_in::Counts after = stand_in::counts();
    CHECK(after.launches == before.launches + 1);
    CHECK(after.uploads == before.uploads);
    CHECK(after.waits == before.waits);
  };
  check([&] { return tfe::mean(x); });
  check([&] { return tfe::sum(x, {0}); });
  check([&] { return tfe::argmax(x, {1}); });
  check([&] { return tfe::cumsum(x, {0}); });
  check([&] { return tfe::softmax(x); });
  check([&] { return tfe::cross_entropy(x, labels); });
  check([&] { return tfe::layer_norm(x, row, row); });
}

}  // namespace
}  // namespace stand_in_reductions_test
