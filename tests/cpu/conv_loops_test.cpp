#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "cpu/loop_fixtures.hpp"
#include "support/catch.hpp"
#include "tfe/cpu/conv/conv2d.hpp"
#include "tfe/cpu/conv/pool.hpp"

namespace {

using namespace loop_fixtures;
using tfe::detail::ConvGeometry;
using tfe::detail::ConvSizes;
using tfe::detail::WindowAxis;
using tfe::detail::WindowGeometry;

constexpr WindowAxis same_axis(std::int64_t input, std::int64_t window, std::int64_t stride = 1) {
  return {input, (input + stride - 1) / stride, window, stride, 1, (window - 1) / 2};
}

/// A short axis, at times empty, whose padding may exceed its window.
WindowAxis random_axis(Random& random) {
  WindowAxis axis{.input = random.between(0, 9),
                  .output = 0,
                  .window = random.between(1, 4),
                  .stride = random.between(1, 4),
                  .dilation = random.between(1, 3),
                  .pad_before = random.between(0, 5)};
  const std::int64_t room =
      axis.pad_before + axis.input + random.between(0, 5) - (axis.window - 1) * axis.dilation;
  axis.output = room <= 0 ? 0 : (room - 1) / axis.stride + 1;
  return axis;
}

std::int64_t input_size(const WindowGeometry& window) {
  return window.batch * window.rows.input * window.columns.input * window.channels;
}

std::int64_t output_pixels(const WindowGeometry& window) {
  return window.batch * window.rows.output * window.columns.output;
}

struct Tap {
  std::int64_t index, input_pixel;
};

/// The taps of an output pixel's window that lie inside the input.
std::vector<Tap> taps_of(const WindowGeometry& window, std::int64_t pixel) {
  const auto& [batch, rows, columns, channels] = window;
  std::vector<Tap> taps;
  for (std::int64_t index = 0; index < rows.window * columns.window; ++index) {
    const std::int64_t image = pixel / columns.output / rows.output;
    const std::int64_t y = pixel / columns.output % rows.output * rows.stride +
                           index / columns.window * rows.dilation - rows.pad_before;
    const std::int64_t x = pixel % columns.output * columns.stride +
                           index % columns.window * columns.dilation - columns.pad_before;
    if (y < 0 || y >= rows.input || x < 0 || x >= columns.input) continue;
    taps.push_back({index, (image * rows.input + y) * columns.input + x});
  }
  return taps;
}

template <class Values>
auto& at(Values& values, std::int64_t index) {
  return values[static_cast<std::size_t>(index)];
}

/// One value for each element of a convolution's tensors, or of their gradients.
template <class T>
struct ConvTensors {
  std::vector<T> input, filter, output;
};

template <class T>
ConvTensors<T> whole_tensors(Random& random, const ConvGeometry& conv) {
  const ConvSizes sizes(conv);
  return {random.whole_numbers<T>(sizes.input), random.whole_numbers<T>(sizes.filter),
          random.whole_numbers<T>(sizes.output)};
}

/// The three convolutions: each tensor as computed from the other two.
template <class T>
ConvTensors<T> naive_convolutions(const ConvGeometry& conv, const ConvTensors<T>& given) {
  const ConvSizes sizes(conv);
  ConvTensors<T> result{std::vector<T>(given.input.size()), std::vector<T>(given.filter.size()),
                        std::vector<T>(given.output.size())};
  for (std::int64_t pixel = 0; pixel < output_pixels(conv.window); ++pixel) {
    for (const Tap tap : taps_of(conv.window, pixel)) {
      for (std::int64_t out = 0; out < conv.out_channels; ++out) {
        for (std::int64_t in = 0; in < sizes.group_inputs; ++in) {
          const std::int64_t x = tap.input_pixel * conv.window.channels +
                                 out / sizes.group_outputs * sizes.group_inputs + in;
          const std::int64_t w = (tap.index * sizes.group_inputs + in) * conv.out_channels + out;
          const std::int64_t y = pixel * conv.out_channels + out;
          at(result.output, y) += at(given.input, x) * at(given.filter, w);
          at(result.input, x) += at(given.output, y) * at(given.filter, w);
          at(result.filter, w) += at(given.output, y) * at(given.input, x);
        }
      }
    }
  }
  return result;
}

template <class T, class Compute>
bool computes(const std::vector<T>& expected, const Compute& compute) {
  return same_values(guarded_output<T>(std::ssize(expected), compute), expected);
}

template <class T>
void check_convolutions(const ConvGeometry& conv, const ConvTensors<T>& given) {
  const Threads threads(1);
  const Workers& workers = threads.workers;
  const ConvTensors<T> expected = naive_convolutions(conv, given);
  const T* const x = given.input.data();
  const T* const w = given.filter.data();
  const T* const dy = given.output.data();
  for (const InstructionSet set : supported_sets()) {
    CAPTURE(set, conv.window.channels, conv.out_channels, conv.groups);
    REQUIRE(computes(expected.output, [&](T* y) { return conv2d(workers, conv, x, w, y, set); }));
    REQUIRE(computes(expected.input,
                     [&](T* dx) { return conv2d_backprop_input(workers, conv, w, dy, dx, set); }));
    REQUIRE(computes(expected.filter,
                     [&](T* dw) { return conv2d_backprop_filter(workers, conv, x, dy, dw, set); }));
  }
}

template <class T>
struct PoolResults {
  std::vector<T> max, max_gradient, max_picks, mean, mean_gradient;
};

template <class T>
PoolResults<T> naive_pools(const WindowGeometry& pool, const std::vector<T>& input,
                           const std::vector<T>& d_output, const std::vector<T>& dd_input) {
  const std::vector<T> per_input(input.size());
  const std::vector<T> per_output(d_output.size());
  PoolResults<T> result{per_output, per_input, per_output, per_output, per_input};
  for (std::int64_t out = 0; out < std::ssize(d_output); ++out) {
    const std::vector<Tap> taps = taps_of(pool, out / pool.channels);
    const auto count = static_cast<T>(taps.size());
    std::int64_t best = -1;
    for (const Tap tap : taps) {
      const std::int64_t in = tap.input_pixel * pool.channels + out % pool.channels;
      if (best < 0 || (!std::isnan(at(input, best)) && !(at(input, in) <= at(input, best)))) {
        best = in;
      }
      at(result.mean, out) += at(input, in);
      at(result.mean_gradient, in) += at(d_output, out) / count;
    }
    at(result.max, out) = best < 0 ? std::numeric_limits<T>::lowest() : at(input, best);
    if (best < 0) continue;
    at(result.mean, out) /= count;
    at(result.max_gradient, best) += at(d_output, out);
    at(result.max_picks, out) = at(dd_input, best);
  }
  return result;
}

template <class T>
void check_pools(Random& random, const WindowGeometry& pool) {
  const Threads threads(1);
  const Workers& workers = threads.workers;
  auto input = random.whole_numbers<T>(input_size(pool));
  for (T& value : input) {
    const std::int64_t draw = random.between(0, 40);
    if (draw == 0) value = std::numeric_limits<T>::quiet_NaN();
    if (draw > 35) value = -std::numeric_limits<T>::infinity();
  }
  const auto d_output = random.whole_numbers<T>(output_pixels(pool) * pool.channels);
  const auto dd_input = random.whole_numbers<T>(input_size(pool));
  const PoolResults<T> expected = naive_pools(pool, input, d_output, dd_input);
  const T* const x = input.data();
  const T* const dy = d_output.data();
  REQUIRE(computes(expected.max, [&](T* y) { return max_pool(workers, pool, x, y); }));
  REQUIRE(computes(expected.max_gradient,
                   [&](T* dx) { return max_pool_backprop(workers, pool, x, dy, dx); }));
  REQUIRE(computes(expected.max_picks, [&](T* ddy) {
    return max_pool_backprop_backprop(workers, pool, x, dd_input.data(), ddy);
  }));
  REQUIRE(computes(expected.mean, [&](T* y) { return avg_pool(workers, pool, x, y); }));
  REQUIRE(computes(expected.mean_gradient,
                   [&](T* dx) { return avg_pool_backprop(workers, pool, dy, dx); }));
}

}  // namespace

TEMPLATE_TEST_CASE("convolutions match the naive loop for any window", "[conv]", float, double,
                   std::uint32_t) {
  Random random;
  for (int trial = 0; trial < 400; ++trial) {
    CAPTURE(trial);
    const std::int64_t groups = random.between(1, 3);
    const ConvGeometry conv{{trial % 50 == 0 ? 0 : random.between(1, 2), random_axis(random),
                             random_axis(random), groups * random.between(0, 5)},
                            groups * random.between(0, 5),
                            groups};
    check_convolutions(conv, whole_tensors<TestType>(random, conv));
  }
}

TEMPLATE_TEST_CASE("convolutions match the naive loop around vector, tile and block sizes",
                   "[conv]", float, double) {
  Random random;
  const auto check = [&](const ConvGeometry& conv) {
    check_convolutions(conv, whole_tensors<TestType>(random, conv));
  };
  for (const std::int64_t channels : {1, 7, 8, 9, 15, 16, 17, 32, 48, 63, 64, 65, 81}) {
    check({{2, same_axis(5, 3), same_axis(6, 3), channels}, 3, 1});
    check({{2, same_axis(5, 3), same_axis(6, 3), 1}, channels, 1});
    check({{2, same_axis(5, 3, 2), same_axis(6, 3), 3}, channels, 1});
    check({{2, same_axis(5, 3), same_axis(13, 3, 2), channels}, channels, channels});
  }
  check({{1, same_axis(9, 3), same_axis(8, 3), 75}, 80, 1});
  check({{2, same_axis(5, 3), same_axis(4, 3), 8}, 70, 1});
  check({{1, same_axis(4, 3), same_axis(5, 3), 1}, 471, 1});
  check({{3, same_axis(42, 3), same_axis(40, 3), 2}, 4, 2});
  check({{3, same_axis(42, 3), same_axis(40, 3), 5}, 5, 5});
}

TEST_CASE("Winograd's method matches the naive loop at any padding and channels", "[conv]") {
  Random random;
  const auto padded_axis = [&](std::int64_t least) {
    const std::int64_t input = random.between(least, least + 3);
    const std::int64_t before = random.between(0, 2);
    return WindowAxis{input, input + before + random.between(0, 2) - 2, 3, 1, 1, before};
  };
  const auto check = [&](const ConvGeometry& conv) {
    REQUIRE(tfe::detail::winograd::pays_off(conv));
    check_convolutions(conv, whole_tensors<float>(random, conv));
  };
  for (int trial = 0; trial < 12; ++trial) {
    CAPTURE(trial);
    const std::int64_t channels = random.between(16, 70);
    check({{2, padded_axis(6), padded_axis(8), channels},
           1024 / channels + random.between(2, 40),
           1});
  }
  // Several blocks of tiles, slices of them, groups of channels, and a filter transformed in parts.
  check({{2, same_axis(57, 3), same_axis(56, 3), 32}, 33, 1});
  check({{1, same_axis(7, 3), same_axis(5, 3), 270}, 139, 1});
}

TEST_CASE("Winograd's method spreads NaN and infinity no further than the direct form", "[conv]") {
  Random random;
  const ConvGeometry conv{{1, same_axis(7, 3), same_axis(8, 3), 32}, 32, 1};
  REQUIRE(tfe::detail::winograd::pays_off(conv));
  using Limits = std::numeric_limits<float>;
  for (const float value : {Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()}) {
    for (const auto tensor :
         {&ConvTensors<float>::input, &ConvTensors<float>::filter, &ConvTensors<float>::output}) {
      auto given = whole_tensors<float>(random, conv);
      at(given.*tensor, random.between(0, std::ssize(given.*tensor) - 1)) = value;
      check_convolutions(conv, given);
    }
  }
}

TEST_CASE("Winograd's method is as accurate as a direct sum, also beside an outlier", "[conv]") {
  Random random;
  const Threads threads(1);
  const ConvGeometry conv{{1, same_axis(8, 3), same_axis(8, 3), 64}, 32, 1};
  const ConvSizes sizes(conv);
  auto x = random.fractions(sizes.input);
  const auto w = random.fractions(sizes.filter);
  at(x, GENERATE(27, 28, 35, 36) * conv.window.channels) = 1e20F;
  const auto exact = naive_convolutions<double>(
      conv,
      {{x.begin(), x.end()}, {w.begin(), w.end()}, random.whole_numbers<double>(sizes.output)});
  const auto y = guarded_output<float>(sizes.output, [&](float* output) {
    return conv2d(threads.workers, conv, x.data(), w.data(), output);
  });
  double worst = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    // The sums are about 12 in size, unless they hold the outlier.
    const double size = std::abs(exact.output[i]) < 1e6 ? 12 : 1e20;
    worst = std::max(worst, std::abs(y[i] - exact.output[i]) / size);
  }
  CHECK(worst < 2e-6);
}

TEST_CASE("the input's gradient is right for a few channels under a wide window", "[conv]") {
  Random random;
  for (const ConvGeometry& conv :
       {ConvGeometry{{3, same_axis(23, 7, 2), same_axis(20, 7, 2), 3}, 9, 1},
        ConvGeometry{{3, same_axis(150, 3), same_axis(140, 5), 1}, 3, 1}}) {
    REQUIRE(tfe::detail::has_thin_input(conv));
    check_convolutions(conv, whole_tensors<float>(random, conv));
  }
}

TEST_CASE("a thin input whose rows are mostly skipped gets no wide buffer", "[conv]") {
  CHECK_FALSE(tfe::detail::has_thin_input(
      {{1, same_axis(2048, 1, 2048), same_axis(2048, 512), 1}, 256, 1}));
}

TEST_CASE("windows may have strides and padding far beyond the input", "[conv][pool]") {
  constexpr std::int64_t vast = std::int64_t{1} << 60;
  Random random;
  for (const WindowAxis axis : {WindowAxis{4, 3, 2, vast, 1, vast}, {4, 4, 3, 1, vast, vast}}) {
    const ConvGeometry conv{{2, axis, axis, 16}, 16, GENERATE(1, 16)};
    check_convolutions(conv, whole_tensors<float>(random, conv));
    check_pools<float>(random, conv.window);
  }
}

TEST_CASE("padding never turns an infinity in a convolution into NaN", "[conv]") {
  Random random;
  const ConvGeometry conv{{1, same_axis(5, 3), same_axis(7, 3, 2), 3}, 3, GENERATE(1, 3)};
  for (const auto tensor :
       {&ConvTensors<float>::input, &ConvTensors<float>::filter, &ConvTensors<float>::output}) {
    auto given = whole_tensors<float>(random, conv);
    (given.*tensor).front() = std::numeric_limits<float>::infinity();
    (given.*tensor).back() = std::numeric_limits<float>::quiet_NaN();
    check_convolutions(conv, given);
  }
}

TEST_CASE("a filter's gradient stays accurate over millions of pixels", "[conv]") {
  const Threads threads(2);
  const std::int64_t groups = GENERATE(1, 2, 4);
  const ConvGeometry conv{{2, same_axis(1000, 1), same_axis(1000, 1), groups}, groups, groups};
  const std::vector<float> tenths(static_cast<std::size_t>(input_size(conv.window)), 0.1F);
  const auto gradient = guarded_output<float>(groups, [&](float* dw) {
    return conv2d_backprop_filter(threads.workers, conv, tenths.data(), tenths.data(), dw);
  });
  CHECK(std::abs(gradient[0] / 20'000 - 1) < 2e-5F);
}

TEST_CASE("convolutions give the same bits on any threads, and can be cancelled", "[conv]") {
  Random random;
  const auto images = [](std::int64_t channels) {
    return WindowGeometry{8, same_axis(30, 3), same_axis(29, 3), channels};
  };
  const ConvGeometry conv =
      GENERATE_COPY(ConvGeometry{images(20), 20, 1}, ConvGeometry{images(20), 20, 2},
                    ConvGeometry{images(20), 20, 20}, ConvGeometry{images(3), 20, 1},
                    ConvGeometry{images(37), 40, 1},
                    ConvGeometry{{1, same_axis(9, 3), same_axis(8, 3), 90}, 150, 1});
  const ConvSizes sizes(conv);
  const auto x = random.fractions(sizes.input);
  const auto w = random.fractions(sizes.filter);
  const auto dy = random.fractions(sizes.output);
  check_threading(sizes.output, [&](const Workers& workers, float* y) {
    return conv2d(workers, conv, x.data(), w.data(), y);
  });
  check_threading(sizes.input, [&](const Workers& workers, float* dx) {
    return conv2d_backprop_input(workers, conv, w.data(), dy.data(), dx);
  });
  check_threading(sizes.filter, [&](const Workers& workers, float* dw) {
    return conv2d_backprop_filter(workers, conv, x.data(), dy.data(), dw);
  });
}

TEMPLATE_TEST_CASE("pools match the naive loop for any window, with ties and NaN", "[pool]", float,
                   double) {
  Random random;
  for (int trial = 0; trial < 300; ++trial) {
    CAPTURE(trial);
    check_pools<TestType>(random, {trial % 50 == 0 ? 0 : 2, random_axis(random),
                                   random_axis(random), random.between(0, 18)});
  }
  check_pools<TestType>(random, {2, same_axis(70, 3, 2), same_axis(60, 3, 2), 17});
}

TEMPLATE_TEST_CASE("max_pool of integers never chooses padding", "[pool]", std::int8_t,
                   std::uint16_t, std::int64_t) {
  const Threads threads(1);
  const WindowGeometry pool{1, same_axis(2, 3), same_axis(2, 3), 33};
  Random random;
  auto expected = random.whole_numbers<TestType>(pool.channels);
  std::vector input(4 * expected.size(), std::numeric_limits<TestType>::lowest());
  std::copy(expected.begin(), expected.end(), input.begin() + pool.channels);
  for (std::int64_t i = 0; i < 3 * pool.channels; ++i) expected.push_back(at(expected, i));
  CHECK(computes(expected,
                 [&](TestType* y) { return max_pool(threads.workers, pool, input.data(), y); }));
}

TEST_CASE("pools give the same bits on any threads, and can be cancelled", "[pool]") {
  Random random;
  const WindowGeometry pool{3, same_axis(50, 3), same_axis(45, 3), 19};
  const std::int64_t size = input_size(pool);
  const auto x = random.fractions(size);
  const auto dy = random.fractions(size);
  check_threading(
      size, [&](const Workers& workers, float* y) { return avg_pool(workers, pool, x.data(), y); });
  check_threading(size, [&](const Workers& workers, float* dx) {
    return max_pool_backprop(workers, pool, x.data(), dy.data(), dx);
  });
  check_threading(size, [&](const Workers& workers, float* dx) {
    return avg_pool_backprop(workers, pool, dy.data(), dx);
  });
}
