#include <array>
#include <thread>

#include "support/gpu_windows.hpp"

namespace cuda_convolutions_test {

using namespace test;
using tfe::DataFormat;
using tfe::Padding;

const tfe::testing::Tolerance for_doubles = {.rtol = 1e-12, .atol = 1e-12};
const tfe::testing::Tolerance for_floats = {.rtol = 1e-5, .atol = 2e-5};

TEST_CASE("convolutions on a GPU pad, stride and dilate like the CPU's") {
  const DataFormat format = GENERATE(DataFormat::NHWC, DataFormat::NCHW);
  const auto check = [&](const tfe::Shape& filter, tfe::Conv2DOptions options) {
    CAPTURE(options.strides.height, options.dilations.height, options.explicit_paddings);
    options.data_format = format;
    check_conv2d<float>(for_floats, {2, 8, 7, 3}, filter, options);
  };
  for (const Padding padding : {Padding::Valid, Padding::Same}) {
    check({3, 3, 3, 4}, {.padding = padding});
    check({2, 4, 3, 1}, {.padding = padding});
    check({3, 3, 3, 2}, {.strides = 2, .padding = padding});
    check({1, 1, 3, 5}, {.strides = {3, 2}, .padding = padding, .dilations = 1000});
    check({3, 2, 3, 2}, {.strides = {1, 2}, .padding = padding, .dilations = {2, 3}});
    check({2, 2, 3, 2}, {.strides = INT32_MAX, .padding = padding});
  }
  check({11, 10, 3, 2}, {.padding = Padding::Same});
  for (const auto& sides : std::vector<std::array<std::int64_t, 4>>{
           {1, 1, 1, 1}, {2, 0, 0, 2}, {1, 0, 2, 1}, {5, 5, 4, 7}}) {
    for (const std::int64_t stride : {1, 2, 3}) {
      check({3, 2, 3, 2}, {stride, Padding::Explicit, sides});
    }
  }
}

TEST_CASE("convolutions on a GPU take groups, and axes of size one") {
  const tfe::Conv2DOptions options = {.strides = GENERATE(1, 2),
                                      .padding = Padding::Same,
                                      .data_format = GENERATE(DataFormat::NHWC, DataFormat::NCHW)};
  check_conv2d<double>(for_doubles, {2, 6, 5, 6}, {3, 3, 2, 9}, options);
  check_conv2d<double>(for_doubles, {2, 6, 5, 4}, {2, 3, 1, 8}, options);
  check_conv2d<double>(for_doubles, {1, 6, 1, 1}, {3, 1, 1, 1}, options);
  check_conv2d<double>(for_doubles, {3, 1, 1, 4}, {2, 2, 4, 3}, options);
  check_like_cpu(
      for_doubles, [&](auto x, auto w) { return tfe::depthwise_conv2d(x, w, options); },
      noise(in_format({2, 5, 6, 3}, options.data_format)), noise({3, 3, 3, 2}, 2));
}

TEST_CASE("16-bit convolutions on a GPU accumulate in float") {
  const tfe::Conv2DOptions options = {.strides = {2, 1},
                                      .padding = Padding::Same,
                                      .data_format = GENERATE(DataFormat::NHWC, DataFormat::NCHW)};
  check_conv2d<tfe::float16>({.atol = 1e-4, .ulps = 1}, {4, 8, 8, 16}, {3, 3, 16, 8}, options);
  check_conv2d<tfe::bfloat16>({.atol = 1e-4, .ulps = 1}, {4, 8, 8, 16}, {3, 3, 16, 8}, options);
}

TEST_CASE("convolutions on a GPU take tensors that start anywhere") {
  const DataFormat format = GENERATE(DataFormat::NHWC, DataFormat::NCHW);
  check_conv2d<float>(for_floats, {2, 5, 5, 4}, {3, 3, 4, 4}, {.data_format = format}, 1);
  check_conv2d<float>(for_floats, {2, 5, 5, 4}, {1, 1, 4, 1}, {.data_format = format}, 2);
}

TEST_CASE("convolutions that are large enough to be timed are right, the first time and later") {
  for (int pass = 0; pass < 2; ++pass) {
    // The algorithm may be a transform, and the filter's gradient sums 512 terms.
    check_conv2d<float>({.rtol = 1e-4, .atol = 2e-3}, {2, 16, 16, 16}, {3, 3, 16, 16},
                        {.padding = Padding::Same});
  }
}

TEST_CASE("convolutions on a GPU of empty tensors are empty or zeros") {
  check_conv2d<float>({}, {0, 4, 4, 2}, {2, 2, 2, 3}, {});
  check_conv2d<float>({}, {2, 4, 4, 2}, {2, 2, 2, 0}, {});
  check_conv2d<float>({}, {2, 2, 4, 2}, {3, 2, 2, 3}, {});
  check_conv2d<float>({}, {2, 0, 4, 2}, {2, 2, 2, 3}, {1, Padding::Explicit, {2, 1, 0, 0}});
}

TEST_CASE("a batch that is too large for cuDNN is split") {
  const DataFormat format = GENERATE(DataFormat::NHWC, DataFormat::NCHW);
  const CudnnElementLimit limit(GENERATE(108, 216, 400));
  check_conv2d<double>(for_doubles, {5, 5, 5, 3}, {2, 2, 3, 3},
                       {.padding = Padding::Same, .data_format = format});
}

TEST_CASE("a batch that is split may be timed") {
  const CudnnElementLimit limit(8192);
  check_conv2d<double>({.rtol = 1e-10, .atol = 1e-10}, {3, 16, 16, 16}, {5, 5, 16, 16},
                       {.padding = Padding::Same});
}

TEST_CASE("an image or a filter that is too large for cuDNN is refused") {
  const auto x = on_gpu(noise<float>({1, 4, 4, 2}));
  const auto w = on_gpu(noise<float>({2, 2, 2, 1}));
  const tfe::Conv2DOptions vast = {INT32_MAX, Padding::Explicit, {INT32_MAX, 0, 0, 0}};
  check_fails(tfe::conv2d(x, w, vast), tfe::Code::Unimplemented, "entries along an axis");
  const tfe::Conv2DOptions wide = {100000, Padding::Explicit, {100000, 0, 100000, 0}};
  check_fails(tfe::conv2d(x, w, wide), tfe::Code::Unimplemented, "in each padded image");
  const auto large = on_gpu(noise<float>({4, 4, 2, 2}));
  const CudnnElementLimit limit(63);
  check_fails(tfe::conv2d(x, large), tfe::Code::Unimplemented, "at most 63 elements in a filter");
}

TEST_CASE("3-D convolutions on a GPU are like the CPU's") {
  namespace ops = tfe::ops;
  const DataFormat format = GENERATE(DataFormat::NDHWC, DataFormat::NCDHW);
  const ops::Conv3D::Attrs attrs = {tfe::detail::per_volume_axis({2, 1, 3}, format),
                                    GENERATE(Padding::Valid, Padding::Same), format,
                                    tfe::detail::per_volume_axis({1, 2, 1}, format)};
  const auto x = noise<float>(in_format({2, 6, 5, 7, 4}, format));
  const auto w = noise<float>({3, 2, 3, GENERATE(4, 2), 6}, 2);
  const auto dy = noise<float>(tfe::unwrap(ops::Conv3D::shape(attrs, x.shape(), w.shape())), 3);
  check_op_like_cpu<ops::Conv3D>(for_floats, 0, attrs, x, w);
  check_op_like_cpu<ops::Conv3DBackpropInputV2>(for_floats, 0, {attrs, x.shape()}, w, dy);
  check_op_like_cpu<ops::Conv3DBackpropFilterV2>(for_floats, 0, {attrs, w.shape()}, x, dy);
}

TEST_CASE("threads may convolve on one GPU at once") {
  const auto x = noise<float>({2, 9, 9, 3});
  const auto w = noise<float>({3, 3, 3, 4}, 2);
  const auto gpu_x = on_gpu(x);
  const auto gpu_w = on_gpu(w);
  std::array<tfe::Result<tfe::TensorHandle<float, tfe::Cuda>>, 4> results;
  const auto options = [](std::size_t i) {
    return tfe::Conv2DOptions{.strides = static_cast<std::int64_t>(i % 2 + 1)};
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int pass = 0; pass < 10; ++pass) results[i] = tfe::conv2d(gpu_x, gpu_w, options(i));
      });
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    CHECK_THAT(results[i], AllClose(tfe::conv2d(x, w, options(i)), for_floats));
  }
}

}  // namespace cuda_convolutions_test
