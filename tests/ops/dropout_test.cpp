#include <cmath>
#include <limits>
#include <tfe/testing.hpp>
#include <tfe/tfe.hpp>
#include <tfe/transforms.hpp>

#include "support/catch.hpp"

namespace dropout_test {
namespace {

using namespace tfe::testing;
using Doubles = tfe::TensorHandle<double>;

double share_of(const tfe::Result<tfe::TensorHandle<bool>>& truths) {
  return tfe::unwrap(tfe::item(tfe::mean(tfe::cast<double>(truths))));
}

TEST_CASE("dropout zeroes its share of the elements and scales up the rest") {
  const double rate = GENERATE(0.1, 0.5, 0.99);
  const auto x = tfe::range<double>(1, 40002);
  const auto y = tfe::dropout(x, rate, {.seed = 1});
  const auto dropped = tfe::equal(y, 0);
  CHECK(std::abs(share_of(dropped) - rate) < 4 * std::sqrt(rate * (1 - rate) / 40001));
  CHECK_THAT(y, AllClose(tfe::where(dropped, 0, x / (1 - rate))));
}

TEST_CASE("a seed fixes the dropped positions for any dtype and thread count") {
  tfe::Context<tfe::Cpu> serial({.threads = 1});
  tfe::Context<tfe::Cpu> threaded({.threads = 3});
  const auto x = tfe::ones<float>({20001}, serial.device<tfe::Cpu>());
  const auto halves = tfe::ones<tfe::float16>({20001}, threaded.device<tfe::Cpu>());
  const auto y = tfe::dropout(x, 0.5, {.seed = 7});
  CHECK_THAT(tfe::cast<float>(tfe::dropout(halves, 0.5, {.seed = 7})), AllEqual(y));
  CHECK(share_of(tfe::equal(y, tfe::dropout(x, 0.5, {.seed = 8}))) < 0.55);
  CHECK(share_of(tfe::equal(tfe::dropout(x, 0.5), tfe::dropout(x, 0.5))) < 0.55);
}

TEST_CASE("a dropped infinity becomes zero") {
  const auto x = tfe::full({64}, std::numeric_limits<double>::infinity());
  CHECK_THAT(tfe::equal(tfe::dropout(x, 0.5, {.seed = 1}), 0),
             AllEqual(tfe::equal(tfe::dropout(tfe::ones_like(x), 0.5, {.seed = 1}), 0)));
}

TEST_CASE("dropout's derivatives use the mask of the forward pass") {
  const auto seeded = [](const Doubles& x) { return tfe::dropout(x * x, 0.4, {.seed = 3}); };
  CHECK_THAT(check_gradients(seeded, uniform<double>({9}, {.seed = 1})), IsOk());

  const auto unseeded = [](const Doubles& x) { return tfe::dropout(x, 0.5); };
  const Doubles x = tfe::unwrap(tfe::ones<double>({203}));
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  for (const auto& y : {unseeded(x), tfe::recompute(unseeded)(x)}) {
    CHECK_THAT(tape.gradient(tfe::sum(y), x), AllEqual(y));
  }
}

TEST_CASE("dropout's rate is from 0 up to but not including 1") {
  const auto x = tfe::tensor<double>({1, 2, 3});
  CHECK_THAT(tfe::dropout(x, 0), AllEqual(x));
  CHECK_THAT(tfe::dropout(x, std::nextafter(1.0, 0.0), {.seed = 1}), AllEqual(tfe::zeros_like(x)));
  CHECK_THAT(tfe::dropout(tfe::ones<double>({0, 2}), 0.5), HasShape({0, 2}));
  for (const double rate : {1.0, -0.1, std::numeric_limits<double>::quiet_NaN()}) {
    CHECK_THAT(tfe::dropout(x, rate), FailsWith(tfe::Code::InvalidArgument, "must be in [0, 1)"));
  }
}

}  // namespace
}  // namespace dropout_test
