#include <cstdint>
#include <limits>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>

#include "support/catch.hpp"

namespace scan_test {

using namespace tfe::testing;
using tfe::Shape;

namespace {

/// The running sum or product along the middle axis of three.
tfe::Result<tfe::TensorHandle<double>> naive_scan(const tfe::Result<tfe::TensorHandle<double>>& x,
                                                  const tfe::ScanOptions& options,
                                                  bool multiplies) {
  return tfe::edit(x, [&](tfe::View<double> y) {
    const std::int64_t length = y.shape()[1];
    const std::int64_t inner = y.shape()[2];
    for (std::int64_t line = 0; line < y.shape()[0] * inner; ++line) {
      double total = multiplies ? 1 : 0;
      for (std::int64_t step = 0; step < length; ++step) {
        const std::int64_t row = options.reverse ? length - 1 - step : step;
        double& element = y[(line / inner * length + row) * inner + line % inner];
        const double before = total;
        total = multiplies ? total * element : total + element;
        element = options.exclusive ? before : total;
      }
    }
  });
}

}  // namespace

TEST_CASE("scans match a naive loop around the widths of blocks and strips") {
  const Shape shape = GENERATE(Shape{2, 5, 1}, Shape{1, 4, 7}, Shape{3, 1, 8}, Shape{2, 3, 17},
                               Shape{2, 3, 257}, Shape{1, 4097, 2}, Shape{2, 0, 3});
  const auto x = uniform<double>(shape, {.low = 0.9, .high = 1.1});
  for (const bool exclusive : {false, true}) {
    for (const bool reverse : {false, true}) {
      CAPTURE(shape, exclusive, reverse);
      const tfe::ScanOptions options = {.axis = -2, .exclusive = exclusive, .reverse = reverse};
      CHECK_THAT(tfe::cumsum(x, options), AllClose(naive_scan(x, options, false)));
      CHECK_THAT(tfe::cumprod(x, options), AllClose(naive_scan(x, options, true)));
    }
  }
}

TEST_CASE("a scan without an axis flattens, and integers wrap") {
  CHECK_THAT(tfe::cumsum(tfe::tensor<int>({{1, 2}, {3, 4}})), AllEqual({1, 3, 6, 10}));
  CHECK_THAT(tfe::cumprod(tfe::tensor<std::int8_t>({-16, 8, 2})), AllEqual({-16, -128, 0}));
  CHECK_THAT(tfe::cumsum(tfe::ones<float>({2}), {.axis = 1}),
             FailsWith(tfe::Code::InvalidArgument, "axis 1 is out of range for shape [2]"));
}

TEST_CASE("a long float cumsum doesn't drift") {
  constexpr std::int64_t length = 1 << 19;
  const std::int64_t columns = GENERATE(1, 2);
  const auto sums = tfe::cumsum(tfe::full<float>({length, columns}, 0.1F), {.axis = 0});
  CHECK_THAT(tfe::gather(sums, length - 1), AllEqual(tfe::full<float>({columns}, 0.1F * length)));
}

TEST_CASE("scan gradients match finite differences, at zeros too") {
  const bool exclusive = GENERATE(false, true);
  const bool reverse = GENERATE(false, true);
  const std::int64_t axis = GENERATE(0, -1);
  CAPTURE(exclusive, reverse, axis);
  const tfe::ScanOptions options = {.axis = axis, .exclusive = exclusive, .reverse = reverse};
  const auto scans = [&](const auto& x) {
    return tfe::cumprod(x, options) + tfe::cumsum(x, options);
  };
  CHECK_THAT(check_gradients(scans, tfe::tensor<double>({{2, 0, 3, -1}, {0, 0.5, 0, 4}})), IsOk());
  CHECK_THAT(check_gradients(scans, uniform<double>({1, 2})), IsOk());
  CHECK_THAT(check_gradients(scans, uniform<tfe::complex128>({2, 3})), IsOk());
}

TEST_CASE("the gradient of cumprod survives products that underflow or don't matter") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const auto x = tfe::tensor<float>({1e-30F, 1e-30F, 1, infinity});
  tfe::GradientTape tape;
  tape.watch(x);
  CHECK_THAT(tape.gradient(tfe::gather(tfe::cumprod(x), 2), x),
             AllEqual(tfe::tensor<float>({1e-30F, 1e-30F, 0, 0})));
}

}  // namespace scan_test
