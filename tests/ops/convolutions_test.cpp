#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>
#include <vector>

#include "support/tensors.hpp"

namespace convolutions_test {

namespace {

using namespace tfe::testing;
using test::check_invalid;
using test::elements;
using test::noise;
using tfe::DataFormat;
using tfe::Padding;
using Tensor = tfe::TensorHandle<double>;
using Computed = tfe::Result<Tensor>;

constexpr std::int64_t huge = std::numeric_limits<std::int64_t>::max();

Computed channels_first(const Computed& x) {
  return tfe::transpose(x, x->rank() == 4 ? tfe::Ints{0, 3, 1, 2} : tfe::Ints{0, 4, 1, 2, 3});
}

/// The windows over NDHWC volumes, by TensorFlow's rule.
struct Windows {
  Windows(const tfe::Shape& volumes, const tfe::Shape& sizes, const tfe::Conv3DOptions& options)
      : input(volumes),
        output(volumes),
        window(sizes),
        strides{options.strides.depth, options.strides.height, options.strides.width},
        dilations{options.dilations.depth, options.dilations.height, options.dilations.width} {
    for (std::size_t i = 0; i < 3; ++i) {
      const std::int64_t size = input[i + 1];
      const std::int64_t span = (window[i] - 1) * dilations[i] + 1;
      output[i + 1] = (size - (options.padding == Padding::Same ? 1 : span)) / strides[i] + 1;
      before[i] = std::max<std::int64_t>((output[i + 1] - 1) * strides[i] + span - size, 0) / 2;
    }
  }

  /// Where each tap of output `at` finds `channel` in the input; -1 in the padding.
  [[nodiscard]] test::Int64s taps(const test::Int64s& at, std::int64_t channel) const {
    test::Int64s found;
    for (std::int64_t tap = 0; tap < window.num_elements(); ++tap) {
      const test::Int64s step = test::coordinates(tap, window);
      std::int64_t pixel = at[0];
      for (std::size_t i = 0; i < 3 && pixel >= 0; ++i) {
        const std::int64_t place = at[i + 1] * strides[i] + step[i] * dilations[i] - before[i];
        pixel = place < 0 || place >= input[i + 1] ? -1 : pixel * input[i + 1] + place;
      }
      found.push_back(pixel < 0 ? -1 : pixel * input[4] + channel);
    }
    return found;
  }

  tfe::Shape input, output, window;
  std::array<std::int64_t, 3> strides, dilations, before{};
};

Computed naive_conv3d(const Tensor& x, const Tensor& filter, const tfe::Conv3DOptions& options) {
  const tfe::Shape& f = filter.shape();
  Windows windows(x.shape(), {f[0], f[1], f[2]}, options);
  windows.output[4] = f[4];
  const auto xs = tfe::unwrap(tfe::values(x));
  const auto ws = tfe::unwrap(tfe::values(filter));
  test::Doubles y;
  for (std::int64_t i = 0; i < windows.output.num_elements(); ++i) {
    const test::Int64s at = test::coordinates(i, windows.output);
    const std::int64_t group = at[4] / (f[4] * f[3] / x.shape()[4]);
    double& sum = y.emplace_back();
    std::int64_t row = 0;
    for (const std::int64_t tap : windows.taps(at, group * f[3])) {
      for (std::int64_t c = 0; c < f[3]; ++c, ++row) {
        if (tap >= 0) sum += xs.data()[tap + c] * ws.data()[row * f[4] + at[4]];
      }
    }
  }
  return tfe::tensor<double>(y, windows.output);
}

Computed naive_pool3d(const Tensor& x, const tfe::Pool3DOptions& options, bool maximum) {
  const auto [depth, height, width] = options.window;
  const Windows windows(x.shape(), {depth, height, width}, {options.strides, options.padding});
  const test::Doubles xs = elements(x);
  test::Doubles y;
  for (std::int64_t i = 0; i < windows.output.num_elements(); ++i) {
    const test::Int64s at = test::coordinates(i, windows.output);
    test::Doubles inside;
    for (const std::int64_t tap : windows.taps(at, at[4])) {
      if (tap >= 0) inside.push_back(xs[static_cast<std::size_t>(tap)]);
    }
    y.push_back(maximum ? std::ranges::max(inside)
                        : std::reduce(inside.begin(), inside.end()) /
                              static_cast<double>(inside.size()));
  }
  return tfe::tensor<double>(y, windows.output);
}

/// For y = f(x, w) that is linear in each, <dy, y> = <dx, x> = <dw, w>.
void check_adjoints(const std::function<Computed(const Tensor&, const Tensor&)>& f, const Tensor& x,
                    const Tensor& w) {
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  tape.watch(w);
  const Tensor y = tfe::unwrap(f(x, w));
  const Computed total = tfe::sum(y * noise(y.shape(), 3));
  CHECK_THAT(tfe::sum(tape.gradient(total, x) * x), AllClose(total));
  CHECK_THAT(tfe::sum(tape.gradient(total, w) * w), AllClose(total));
}

}  // namespace

TEST_CASE("conv3d and its gradients agree with plain loops, in both layouts") {
  struct Case {
    tfe::Shape volumes, filter;
    tfe::Conv3DOptions options;
  };
  const std::vector<Case> cases = {
      {{2, 5, 3, 4, 3}, {2, 2, 3, 3, 9}, {}},
      {{5, 3, 2, 3, 2}, {3, 2, 1, 2, 3}, {.padding = Padding::Same}},
      {{1, 6, 5, 4, 2}, {3, 2, 2, 2, 2}, {{2, 1, 2}, Padding::Same, {2, 3, 1}}},
      {{2, 7, 4, 4, 2}, {2, 2, 2, 2, 1}, {.dilations = {3, 2, 1}}},
      // Strides that leave gaps between the windows.
      {{1, 9, 7, 5, 2}, {2, 1, 2, 2, 3}, {{4, 3, 3}, Padding::Same}},
      // Taps that never leave the padding.
      {{2, 1, 2, 2, 2}, {5, 1, 1, 2, 2}, {.padding = Padding::Same}},
      // Two groups, and one for each channel.
      {{1, 4, 3, 3, 4}, {2, 2, 2, 2, 6}, {{2, 1, 1}, Padding::Same}},
      {{2, 4, 3, 3, 9}, {2, 2, 2, 1, 9}, {.padding = Padding::Same}},
  };
  for (const Case& each : cases) {
    INFO(each.volumes << " with " << each.filter);
    const Tensor x = noise(each.volumes);
    const Tensor w = noise(each.filter, 2);
    const Computed expected = naive_conv3d(x, w, each.options);
    tfe::Conv3DOptions options = each.options;
    const auto convolve = [&](const Tensor& a, const Tensor& b) {
      return tfe::conv3d(a, b, options);
    };
    CHECK_THAT(convolve(x, w), AllClose(expected));
    check_adjoints(convolve, x, w);

    options.data_format = DataFormat::NCDHW;
    const Tensor turned = tfe::unwrap(channels_first(x));
    CHECK_THAT(convolve(turned, w), AllClose(channels_first(expected)));
    check_adjoints(convolve, turned, w);
  }
}

TEST_CASE("3-D pools agree with plain loops, in both layouts") {
  const Tensor x = noise({2, 5, 4, 7, 3});
  for (tfe::Pool3DOptions options : {tfe::Pool3DOptions{},
                                     {{3, 2, 4}, {2, 1, 3}, Padding::Same},
                                     {{2, 1, 2}, {4, 3, 3}, Padding::Same},
                                     {{5, 4, 7}}}) {
    const Computed maxima = naive_pool3d(x, options, true);
    const Computed means = naive_pool3d(x, options, false);
    CHECK_THAT(tfe::max_pool3d(x, options), AllEqual(maxima));
    CHECK_THAT(tfe::avg_pool3d(x, options), AllClose(means));
    options.data_format = DataFormat::NCDHW;
    CHECK_THAT(tfe::max_pool3d(channels_first(x), options), AllEqual(channels_first(maxima)));
    CHECK_THAT(tfe::avg_pool3d(channels_first(x), options), AllClose(channels_first(means)));
  }
}

TEST_CASE("max_pool3d sends the gradient to the first of equal maxima") {
  const auto x = tfe::tensor<double>(test::Doubles{0, 0, 0, 1, 1, 0, 1, 0}, {1, 2, 2, 2, 1});
  tfe::GradientTape tape;
  tape.watch(x);
  CHECK(elements(tape.gradient(tfe::max_pool3d(x), x)) == test::Doubles{0, 0, 0, 1, 0, 0, 0, 0});
}

TEST_CASE("depthwise_conv2d weighs each channel's patches on their own") {
  const Tensor x = noise({2, 6, 5, 3});
  const std::int64_t multiplier = GENERATE(1, 2);
  const Tensor w = noise({3, 2, 3, multiplier}, 2);
  tfe::Conv2DOptions options = {.strides = {2, 1}, .padding = Padding::Same, .dilations = {2, 3}};
  const Computed patches =
      tfe::extract_patches(x, {3, 2}, {options.strides, options.padding, options.dilations});
  const Computed terms = tfe::reshape(patches, {2, 3, 5, 3, 2, 3, 1}) * w;
  const Computed expected = tfe::reshape(tfe::sum(terms, {.axes = {3, 4}}), {2, 3, 5, -1});
  CHECK_THAT(tfe::depthwise_conv2d(x, w, options), AllClose(expected));
  options.data_format = DataFormat::NCHW;
  CHECK_THAT(tfe::depthwise_conv2d(channels_first(x), w, options),
             AllClose(channels_first(expected)));
}

TEST_CASE("extract_patches takes any dtype, and folds complex gradients") {
  const auto flags = tfe::cast<bool>(test::counting<float>({1, 1, 3, 1}));
  CHECK(elements(tfe::cast<float>(tfe::extract_patches(flags, {1, 2}, {1, Padding::Same}))) ==
        test::Floats{0, 1, 1, 1, 1, 0});

  const auto z = tfe::zeros<tfe::complex64>({1, 1, 3, 1});
  tfe::GradientTape tape;
  tape.watch(z);
  const auto dz = tape.gradient(tfe::sum(tfe::imag(tfe::extract_patches(z, {1, 2}))), z);
  CHECK(elements(dz) == std::vector<tfe::complex64>{{0, 1}, {0, 2}, {0, 1}});
}

TEST_CASE("conv2d_transpose is the adjoint of conv2d") {
  struct Case {
    tfe::Conv2DTransposeOptions options;
    tfe::Shape result;
  };
  const std::vector<Case> cases = {
      {{.strides = 2}, {2, 7, 8, 5}},
      {{.strides = 2, .output_size = {{8, 9}}}, {2, 8, 9, 5}},
      {{.strides = {2, 3}, .padding = Padding::Same}, {2, 6, 12, 5}},
      {{.dilations = 2, .groups = 2}, {2, 7, 6, 10}},
      {{2, Padding::Explicit, {1, 2, 0, 1}, 1, DataFormat::NCHW}, {2, 5, 4, 7}},
  };
  const Computed images = noise({2, 3, 4, 4});
  const Tensor w = noise({3, 2, 5, 4}, 2);
  for (const auto& [options, result] : cases) {
    const auto& [strides, padding, sides, dilations, format, groups, size] = options;
    const Computed y = format == DataFormat::NHWC ? images : channels_first(images);
    const Computed spread = tfe::conv2d_transpose(y, w, options);
    REQUIRE_THAT(spread, HasShape(result));
    const Tensor x = noise(result, 3);
    const Computed gathered = tfe::conv2d(x, w, {strides, padding, sides, dilations, format});
    CHECK_THAT(tfe::sum(spread * x), AllClose(tfe::sum(gathered * y)));
  }
}

TEST_CASE("the window ops have gradients in both modes and of second order") {
  const auto volume = [](const Tensor& x, const Tensor& w) {
    return tfe::conv3d(x, w, {{2, 1, 1}, Padding::Same, {1, 2, 1}, DataFormat::NCDHW});
  };
  CHECK_THAT(check_gradients(volume, noise({1, 2, 3, 3, 1}), noise({2, 2, 1, 1, 2}, 2)), IsOk());
  const auto depthwise = [](const Tensor& x, const Tensor& w) {
    return tfe::depthwise_conv2d(x, w, {.dilations = 2, .data_format = DataFormat::NCHW});
  };
  CHECK_THAT(check_gradients(depthwise, noise({1, 2, 3, 4}), noise({2, 2, 2, 2}, 2)), IsOk());
  const auto transposed = [](const Tensor& x, const Tensor& w) {
    return tfe::conv2d_transpose(x, w, {.strides = 2});
  };
  CHECK_THAT(check_gradients(transposed, noise({1, 2, 2, 2}), noise({3, 2, 1, 2}, 2)), IsOk());
  const auto pools = [](const Tensor& x) {
    const tfe::Pool3DOptions options = {2, {1, 3, 1}, Padding::Same, DataFormat::NCDHW};
    return tfe::max_pool3d(x, options) * tfe::avg_pool3d(x, options);
  };
  CHECK_THAT(check_gradients(pools, noise({1, 2, 2, 4, 2})), IsOk());
  const auto patches = [](const Tensor& x) {
    return tfe::square(tfe::extract_patches(x, {2, 3}, {{2, 1}, Padding::Same, {2, 1}}));
  };
  CHECK_THAT(check_gradients(patches, noise({2, 4, 3, 1})), IsOk());
}

TEST_CASE("the window ops take empty tensors") {
  const Tensor w = noise({2, 2, 2, 1, 3});
  CHECK_THAT(tfe::conv3d(noise({0, 3, 3, 3, 1}), w), HasShape({0, 2, 2, 2, 3}));
  CHECK_THAT(tfe::max_pool3d(noise({2, 0, 4, 4, 3}), {.padding = Padding::Same}),
             HasShape({2, 0, 2, 2, 3}));
  CHECK_THAT(tfe::avg_pool3d(noise({2, 0, 4, 4, 4}), {.data_format = DataFormat::NCDHW}),
             HasShape({2, 0, 2, 2, 2}));
  CHECK_THAT(tfe::depthwise_conv2d(noise({1, 3, 3, 2}), noise({2, 2, 2, 0})),
             HasShape({1, 2, 2, 0}));

  // A window that just fails to fit gives no outputs, and so gradients of zero.
  const Tensor x = noise({1, 1, 2, 2, 1});
  tfe::GradientTape tape({.persistent = true});
  tape.watch(x);
  tape.watch(w);
  CHECK_THAT(tape.gradient(tfe::conv3d(x, w), w), AllEqual(tfe::zeros_like(w)));
  CHECK_THAT(tape.gradient(tfe::extract_patches(tfe::reshape(x, {1, 2, 2, 1}), 3), x),
             AllEqual(tfe::zeros_like(x)));
}

TEST_CASE("the window ops say what is wrong") {
  const Tensor images = noise({1, 4, 4, 2});
  const Tensor volumes = noise({1, 4, 4, 4, 2});
  const Tensor w = noise({2, 2, 2, 2, 1});
  check_invalid(tfe::conv3d(images, w), "the volumes must have 5 axes, got shape [1,4,4,2]");
  check_invalid(tfe::conv3d(volumes, w, {.strides = {1, 0, 1}}), "strides must be from 1 to");
  check_invalid(tfe::conv3d(volumes, w, {.dilations = huge}), "dilations must be from 1 to");
  check_invalid(tfe::conv3d(volumes, w, {.padding = Padding::Explicit}), "use pad first");
  check_invalid(tfe::conv3d(volumes, noise({1, 1, 1, 3, 1})), "must divide the images' channels");
  check_invalid(tfe::max_pool3d(images), "MaxPool3D");
  check_invalid(tfe::avg_pool3d(volumes, {{9, 1, 1}, 1}), "spans 9 doesn't fit along axis 1");
  // As a grouped convolution, this filter would do.
  check_invalid(tfe::depthwise_conv2d(images, noise({1, 1, 1, 2})),
                "got images [1,4,4,2] and filter [1,1,1,2]");
  check_invalid(tfe::extract_patches(images, -1), "the window must be from 1 to");
  check_invalid(tfe::extract_patches(noise({1, 1, 1, 4}), (1LL << 31) - 1, {1, Padding::Same}),
                "overflows 64 bits");

  const Tensor filter = noise({2, 2, 3, 2});
  check_invalid(tfe::conv2d_transpose(images, noise({2, 2, 2, 3})), "the filter's last axis");
  check_invalid(tfe::conv2d_transpose(images, w), "the filter must have 4 axes");
  check_invalid(tfe::conv2d_transpose(images, filter, {.strides = huge}), "strides must be");
  check_invalid(tfe::conv2d_transpose(images, filter, {.groups = 0}), "and 0 groups");
  check_invalid(tfe::conv2d_transpose(images, filter, {.output_size = 9}),
                "a convolution takes images [1,9,9,3] to [1,8,8,2], not to [1,4,4,2]");
}

TEST_CASE("a depthwise gradient refuses input sizes of unknown rank") {
  const tfe::Op<tfe::ops::DepthwiseConv2dNativeBackpropInput> gradient(
      {.input_sizes = tfe::Shape::unknown_rank()});
  const auto one = tfe::ones<float>({1, 1, 1, 1});
  check_invalid(gradient(one, one), "got images [...]");
}

}  // namespace convolutions_test
