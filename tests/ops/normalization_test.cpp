#include <cmath>
#include <cstdint>
#include <limits>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>
#include <tuple>

#include "support/catch.hpp"

namespace normalization_test {
namespace {

using namespace tfe::testing;
using Doubles = tfe::TensorHandle<double>;
constexpr auto invalid = tfe::Code::InvalidArgument;

Doubles draw(const tfe::Shape& shape, std::uint64_t seed) {
  return tfe::unwrap(uniform<double>(shape, {.seed = seed}));
}

tfe::Result<Doubles> standardized(const tfe::Result<Doubles>& x, const tfe::Axes& axes,
                                  double epsilon) {
  const auto centered = x - tfe::mean(x, {axes, true});
  return centered / tfe::sqrt(tfe::mean(centered * centered, {axes, true}) + epsilon);
}

TEST_CASE("layer_norm follows its formula at lengths around vectors and blocks") {
  const int length = GENERATE(1, 2, 7, 8, 9, 17, 67, 4097);
  const Doubles x = draw({2, 3, length}, 1);
  const Doubles gain = draw({length}, 2);
  const Doubles bias = draw({length}, 3);
  const auto plain = standardized(x, -1, 1e-5);
  CHECK_THAT(tfe::layer_norm(x), AllClose(plain));
  CHECK_THAT(tfe::layer_norm(x, gain, bias), AllClose(plain * gain + bias));
  CHECK_THAT(tfe::layer_norm(x + 0, 2, bias, {.epsilon = 0.5}),
             AllClose(standardized(x, -1, 0.5) * 2 + bias));

  const Doubles weights = draw(x.shape(), 4);
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  const auto fused = tfe::sum(tfe::layer_norm(x) * weights);
  const auto composed = tfe::sum(standardized(x, -1, 1e-5) * weights);
  CHECK_THAT(tape.gradient(fused, x), AllClose(tape.gradient(composed, x)));
}

TEST_CASE("layer_norm stays accurate beside a large mean") {
  const auto x = tfe::cast<float>(draw({3, GENERATE(5, 1000, 20000)}, 1) + 1e6);
  CHECK_THAT(tfe::layer_norm(x),
             AllClose(tfe::cast<float>(standardized(tfe::cast<double>(x), -1, 1e-5)),
                      {.rtol = 1e-5, .atol = 1e-6}));
  CHECK_THAT(tfe::layer_norm(tfe::full({2, 37}, 12345.678F)), AllEqual(tfe::zeros<float>({2, 37})));
}

TEST_CASE("layer_norm of 16-bit floats survives squares that they can't hold") {
  const auto x = tfe::cast<tfe::float16>(tfe::tensor<float>({1000, 3000}));
  CHECK_THAT(tfe::cast<float>(tfe::layer_norm(x)), AllEqual(tfe::tensor<float>({-1, 1})));
}

TEST_CASE("layer_norm has first and second derivatives") {
  const auto f = [](const Doubles& x, const Doubles& gain, const Doubles& bias) {
    return tfe::layer_norm(x, gain, bias, {.epsilon = 0.01});
  };
  CHECK_THAT(check_gradients(f, draw({2, 5}, 1), draw({5}, 2), draw({5}, 3)), IsOk());
  CHECK_THAT(check_gradients(f, draw({4}, 1), draw({}, 2), draw({}, 3)), IsOk());
}

TEST_CASE("layer_norm takes empty tensors and refuses what doesn't fit") {
  CHECK_THAT(tfe::layer_norm(draw({0, 3}, 1)), HasShape({0, 3}));
  CHECK_THAT(tfe::layer_norm(draw({3, 0}, 1)), HasShape({3, 0}));
  CHECK_THAT(tfe::layer_norm(draw({}, 1)), FailsWith(invalid, "at least one axis"));
  CHECK_THAT(tfe::layer_norm(draw({2, 3}, 1), draw({2}, 1), 0),
             FailsWith(invalid, "scalars or of shape [3], got [2] and []"));
  CHECK_THAT(tfe::layer_norm(draw({3}, 1), {.epsilon = -1}), FailsWith(invalid, "epsilon"));
}

TEST_CASE("batch_norm normalises each channel and moves the statistics") {
  const Doubles x = draw({4, 3, 2}, 1);
  const Doubles scale = draw({3}, 2);
  const Doubles offset = draw({3}, 3);
  const Doubles ones = tfe::unwrap(tfe::ones<double>({3}));
  const auto column = [](const Doubles& vector) { return tfe::reshape(vector, {3, 1}); };
  tfe::BatchNormOptions options = {.exponential_avg_factor = 0.25,
                                   .data_format = tfe::DataFormat::NCHW};
  const auto [y, mean, variance] =
      tfe::unwrap(tfe::batch_norm(x, scale, offset, ones, ones, options));
  CHECK_THAT(y, AllClose(standardized(x, {0, 2}, 1e-4) * column(scale) + column(offset)));
  const auto own_mean = tfe::mean(x, {.axes = {0, 2}});
  const auto squares = tfe::sum(x * x, {.axes = {0, 2}}) - 8 * own_mean * own_mean;
  CHECK_THAT(mean, AllClose(0.75 + 0.25 * own_mean));
  CHECK_THAT(variance, AllClose(0.75 + 0.25 * squares / 7));

  options.is_training = false;
  const auto [z, same_mean, same_variance] =
      tfe::unwrap(tfe::batch_norm(x, scale, offset, mean, variance, options));
  CHECK_THAT(z, AllClose((x - column(mean)) / tfe::sqrt(column(variance) + 1e-4) * column(scale) +
                         column(offset)));
  CHECK_THAT(same_mean, AllEqual(mean));
  CHECK_THAT(same_variance, AllEqual(variance));
}

TEST_CASE("batch_norm has first and second derivatives") {
  const bool training = GENERATE(true, false);
  const auto f = [=](const Doubles& x, const Doubles& scale, const Doubles& mean) {
    return tfe::batch_norm(x, scale, scale, mean, mean * mean + 1,
                           {.is_training = training, .exponential_avg_factor = 0.5});
  };
  CHECK_THAT(check_gradients(f, draw({4, 2}, 1), draw({2}, 2), draw({2}, 3)), IsOk());
}

TEST_CASE("FusedBatchNormGradV3 agrees with the tape in every mode and layout") {
  using Attrs = tfe::ops::FusedBatchNormV3::Attrs;
  using Layout = Attrs::Layout;
  const Attrs attrs = {
      .is_training = GENERATE(true, false),
      .data_format = GENERATE(Layout::NHWC, Layout::NCHW, Layout::NDHWC, Layout::NCDHW)};
  const bool images = attrs.data_format == Layout::NHWC || attrs.data_format == Layout::NCHW;
  const tfe::Shape shape = images ? tfe::Shape{2, 3, 2, 3} : tfe::Shape{2, 3, 2, 2, 3};
  const auto x = tfe::cast<float>(draw(shape, 1));
  const auto dy = tfe::cast<float>(draw(shape, 2));
  const auto scale = tfe::tensor<float>({1, -2, 3});
  const auto offset = tfe::tensor<float>({4, 5, 6});
  const auto given = tfe::tensor<float>({0.5, 1, 2});

  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  tape.watch(scale);
  tape.watch(offset);
  const auto forward =
      tfe::unwrap(tfe::call<tfe::ops::FusedBatchNormV3>(attrs, x, scale, offset, given, given));
  const auto loss = tfe::sum(std::get<0>(forward) * dy);
  const auto backward = tfe::unwrap(tfe::call<tfe::ops::FusedBatchNormGradV3>(
      {attrs}, dy, x, scale, std::get<3>(forward), std::get<4>(forward), std::get<5>(forward)));
  CHECK_THAT(std::get<0>(backward), AllClose(tape.gradient(loss, x)));
  CHECK_THAT(std::get<1>(backward), AllClose(tape.gradient(loss, scale)));
  CHECK_THAT(std::get<2>(backward), AllClose(tape.gradient(loss, offset)));
}

TEST_CASE("batch_norm needs one value per channel of whatever it reads") {
  const Doubles x = draw({4, 3}, 1);
  const Doubles three = draw({3}, 2);
  const Doubles none = draw({0}, 3);
  CHECK_THAT(tfe::batch_norm(x, three, three, none, none), IsOk());
  CHECK_THAT(tfe::batch_norm(x, three, three, none, none, {.is_training = false}),
             FailsWith(invalid, "the mean needs one value per entry of axis 1 of shape [4,3]"));
  CHECK_THAT(tfe::batch_norm(x, three, draw({1}, 1), none, none), FailsWith(invalid, "the offset"));
  CHECK_THAT(tfe::batch_norm(three, three, three, none, none),
             FailsWith(invalid, "a batch axis and a channel axis"));
  CHECK_THAT(std::get<0>(tfe::unwrap(tfe::batch_norm(draw({0, 3}, 1), three, three, none, none))),
             HasShape({0, 3}));
}

TEST_CASE("bias_add adds along the channel axis, and never broadcasts the bias") {
  const auto x = tfe::zeros<std::int32_t>({1, 2, 2});
  const auto bias = tfe::tensor<std::int32_t>({1, 2});
  CHECK_THAT(tfe::reshape(tfe::bias_add(x, bias), {4}),
             AllEqual(tfe::tensor<std::int32_t>({1, 2, 1, 2})));
  CHECK_THAT(tfe::reshape(tfe::bias_add(x, bias, {tfe::DataFormat::NCHW}), {4}),
             AllEqual(tfe::tensor<std::int32_t>({1, 1, 2, 2})));
  CHECK_THAT(tfe::bias_add(x, tfe::ones<std::int32_t>({1})), FailsWith(invalid, "got shape [1]"));
}

TEST_CASE("local_response_norm sums the squares of neighbouring channels") {
  const auto x = tfe::tensor<double>({1, 2, 3, 4}, {1, 1, 1, 4});
  CHECK_THAT(tfe::local_response_norm(x, {.depth_radius = 1, .bias = 2, .alpha = 0.5, .beta = 1}),
             AllClose(x / (2 + 0.5 * tfe::tensor<double>({5, 14, 29, 25}))));
  CHECK_THAT(
      tfe::local_response_norm(x, {.depth_radius = std::numeric_limits<std::int64_t>::max()}),
      AllClose(x / std::sqrt(31.0)));
  CHECK_THAT(tfe::local_response_norm(x, {.depth_radius = -1}), FailsWith(invalid, "depth_radius"));
  CHECK_THAT(tfe::local_response_norm(draw({1, 2, 2, 0}, 1)), HasShape({1, 2, 2, 0}));
  const auto f = [](const Doubles& a) { return tfe::local_response_norm(a, {.depth_radius = 1}); };
  CHECK_THAT(check_gradients(f, draw({1, 1, 2, 4}, 1)), IsOk());
}

TEST_CASE("l2_loss of 16-bit floats halves before it rounds") {
  const auto x = tfe::cast<tfe::float16>(tfe::tensor<float>({256, 128}));
  CHECK(tfe::unwrap(tfe::item(tfe::cast<float>(tfe::l2_loss(x)))) == 40960);
}

TEST_CASE("in_top_k counts ties in, and is false where it can't say") {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const auto scores =
      tfe::tensor<double>({{1, 2, 2}, {1, 2, 3}, {3, nan, 1}, {1, 2, 3}, {1, 2, 3}});
  const auto targets = tfe::tensor<std::int32_t>({2, 1, 0, 3, -1});
  CHECK_THAT(tfe::in_top_k(scores, targets, 1),
             AllEqual(tfe::tensor<bool>({true, false, false, false, false})));
  CHECK_THAT(tfe::in_top_k(scores, targets, 9),
             AllEqual(tfe::tensor<bool>({true, true, false, false, false})));
  CHECK_THAT(tfe::in_top_k(draw({2, 3}, 1), targets, 1), FailsWith(invalid, "one target per row"));
}

}  // namespace
}  // namespace normalization_test
