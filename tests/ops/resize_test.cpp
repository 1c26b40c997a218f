#include <cstdint>
#include <limits>
#include <tfe/all_ops.hpp>
#include <tfe/testing.hpp>

#include "support/catch.hpp"

namespace resize_test {
namespace {

using namespace tfe::testing;
using Floats = tfe::TensorHandle<float>;
using tfe::PixelGrid;
constexpr auto invalid = tfe::Code::InvalidArgument;

Floats draw(const tfe::Shape& shape, std::uint64_t seed) {
  return tfe::unwrap(uniform<float>(shape, {.seed = seed}));
}

tfe::Result<Floats> as_row(const tfe::Result<Floats>& values) {
  return tfe::reshape(values, {1, 1, -1, 1});
}

tfe::Result<Floats> crop(const tfe::Result<Floats>& image, const tfe::Result<Floats>& box,
                         tfe::HeightWidth size, const tfe::CropOptions& options = {}) {
  return tfe::crop_and_resize(image, tfe::reshape(box, {1, 4}), tfe::zeros<std::int64_t>({1}), size,
                              options);
}

TEST_CASE("each pixel grid puts its samples where it says") {
  const auto x = tfe::tensor<std::uint8_t>({0, 12}, {1, 1, 2, 1});
  CHECK_THAT(tfe::resize_bilinear(x, {1, 4}), AllClose(as_row(tfe::tensor<float>({0, 3, 9, 12}))));
  CHECK_THAT(tfe::resize_bilinear(x, {1, 4}, {PixelGrid::AlignCorners}),
             AllClose(as_row(tfe::tensor<float>({0, 4, 8, 12}))));
  CHECK_THAT(tfe::resize_bilinear(x, {1, 4}, {PixelGrid::TopLeft}),
             AllClose(as_row(tfe::tensor<float>({0, 6, 12, 12}))));
  CHECK_THAT(tfe::resize_nearest(x, {1, 3}),
             AllEqual(tfe::tensor<std::uint8_t>({0, 12, 12}, {1, 1, 3, 1})));
  CHECK_THAT(tfe::resize_nearest(x, {1, 3}, {PixelGrid::TopLeft}),
             AllEqual(tfe::tensor<std::uint8_t>({0, 0, 12}, {1, 1, 3, 1})));
}

TEST_CASE("resizing to the same size changes nothing, even beside an infinity") {
  const tfe::ResizeOptions options = {
      GENERATE(PixelGrid::HalfPixelCenters, PixelGrid::AlignCorners, PixelGrid::TopLeft)};
  const auto x =
      tfe::tensor<float>({1, std::numeric_limits<float>::infinity(), 3, 4, 5, 6}, {1, 2, 3, 1});
  CHECK_THAT(tfe::resize_bilinear(x, {2, 3}, options), AllEqual(x));
  CHECK_THAT(tfe::resize_bicubic(x, {2, 3}, options), AllEqual(x));
  CHECK_THAT(tfe::resize_nearest(x, {2, 3}, options), AllEqual(x));
}

TEST_CASE("resizing treats channels as it does separate images") {
  const int channels = GENERATE(3, 8, 17, 65);
  const tfe::HeightWidth size = GENERATE(tfe::HeightWidth(40, 31), tfe::HeightWidth(3, 11));
  const Floats x = draw({1, 9, 7, channels}, 1);
  const auto swapped = [](const tfe::Result<Floats>& a) { return tfe::transpose(a, {3, 1, 2, 0}); };
  CHECK_THAT(tfe::resize_bicubic(x, size),
             AllClose(swapped(tfe::resize_bicubic(swapped(x), size))));
  CHECK_THAT(tfe::resize_nearest(x, size),
             AllEqual(swapped(tfe::resize_nearest(swapped(x), size))));
}

TEST_CASE("resizing has first and second derivatives") {
  const tfe::ResizeOptions options = {
      GENERATE(PixelGrid::HalfPixelCenters, PixelGrid::AlignCorners, PixelGrid::TopLeft)};
  const auto f = [&](const Floats& x) {
    return tfe::resize_bilinear(x, {2, 5}, options) * tfe::resize_bicubic(x, {2, 5}, options) +
           tfe::resize_nearest(x, {2, 5}, options);
  };
  CHECK_THAT(check_gradients(f, draw({1, 5, 3, 2}, 1)), IsOk());
}

TEST_CASE("ResizeNearestNeighborGrad's integer sums wrap") {
  CHECK_THAT(tfe::call<tfe::ops::ResizeNearestNeighborGrad>(
                 {.size = {1, 1}}, tfe::full<std::uint8_t>({1, 1, 3, 1}, 100)),
             AllEqual(tfe::full<std::uint8_t>({1, 1, 1, 1}, 44)));
}

TEST_CASE("resizing takes an empty batch, and refuses sizes that make no image") {
  constexpr std::int64_t longest = std::numeric_limits<std::int32_t>::max();
  const Floats x = draw({1, 2, 2, 8}, 1);
  CHECK_THAT(tfe::resize_bilinear(draw({0, 2, 2, 1}, 1), longest),
             HasShape({0, longest, longest, 1}));
  CHECK_THAT(tfe::resize_nearest(draw({1, 2, 2, 0}, 1), 3), HasShape({1, 3, 3, 0}));
  CHECK_THAT(tfe::resize_bilinear(x, {2, 0}), FailsWith(invalid, "got [2,0]"));
  CHECK_THAT(tfe::resize_nearest(x, -1), FailsWith(invalid, "got [-1,-1]"));
  CHECK_THAT(tfe::resize_bicubic(x, longest), FailsWith(invalid, "overflows"));
  CHECK_THAT(tfe::resize_bicubic(draw({1, 0, 2, 1}, 1), 2),
             FailsWith(invalid, "got shape [1,0,2,1]"));
  CHECK_THAT(tfe::call<tfe::ops::ResizeBilinearGrad>(draw({1, 4, 4, 3}, 1), x),
             FailsWith(invalid, "grads must have shape"));
}

TEST_CASE("a crop of the whole image is a resize with aligned corners") {
  const Floats x = draw({1, 4, 8, 2}, 1);
  for (int side = 2; side < 30; ++side) {
    const auto resized = tfe::resize_bilinear(x, side, {PixelGrid::AlignCorners});
    CHECK_THAT(crop(x, tfe::tensor<float>({0, 0, 1, 1}), side), AllClose(resized));
    CHECK_THAT(crop(x, tfe::tensor<float>({1, 0, 0, 1}), side), AllClose(tfe::flip(resized, {1})));
  }
}

TEST_CASE("a crop fills in what lies outside the image, or nowhere") {
  const auto x = as_row(tfe::tensor<float>({10, 20, 30}));
  const tfe::CropOptions options = {.extrapolation_value = -1};
  CHECK_THAT(crop(x, tfe::tensor<float>({0, -0.5, 0, 1.75}), {1, 4}, options),
             AllClose(as_row(tfe::tensor<float>({-1, 15, 30, -1}))));
  CHECK_THAT(crop(x, tfe::tensor<float>({0, 0, 0, 0.6F}), 1, {tfe::CropMethod::Nearest}),
             AllEqual(as_row(tfe::tensor<float>(20))));
  for (const float corner : {std::numeric_limits<float>::quiet_NaN(), 1e38F}) {
    CHECK_THAT(crop(x, tfe::full({4}, corner), 2, options),
               AllEqual(tfe::full({1, 2, 2, 1}, -1.F)));
  }
}

TEST_CASE("a crop has first and second derivatives in the image and the box") {
  const auto f = [](const Floats& x, const Floats& box) { return crop(x, box, {2, 3}); };
  CHECK_THAT(
      check_gradients(f, draw({1, 3, 4, 2}, 1), tfe::tensor<float>({0.25F, 0.85F, 0.75F, 0.15F})),
      IsOk());
}

TEST_CASE("crop_and_resize checks its boxes and their indices") {
  const Floats x = draw({2, 3, 3, 1}, 1);
  CHECK_THAT(tfe::crop_and_resize(x, draw({0, 4}, 1), tfe::zeros<std::int32_t>({0}), 2),
             HasShape({0, 2, 2, 1}));
  CHECK_THAT(tfe::crop_and_resize(x, draw({1, 4}, 1), tfe::full<std::int32_t>({1}, 2), 2),
             FailsWith(invalid, "2 at position 0 is not in [0, 2)"));
  CHECK_THAT(tfe::crop_and_resize(x, draw({2, 4}, 1), tfe::zeros<std::int32_t>({1}), 2),
             FailsWith(invalid, "got shapes [2,4] and [1]"));
  CHECK_THAT(crop(x, draw({4}, 1), {0, 2}), FailsWith(invalid, "got [0,2]"));
}

}  // namespace
}  // namespace resize_test
