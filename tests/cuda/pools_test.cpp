
#include "support/gpu_windows.hpp"

namespace cuda_pools_test {

using namespace test;
namespace ops = tfe::ops;
using tfe::DataFormat;
using tfe::Padding;

const tfe::testing::Tolerance exactly = {.ulps = 0};

/// Values from a few integers, so that windows have ties.
template <class T>
tfe::TensorHandle<T> few_values(const tfe::Shape& shape, std::uint64_t seed = 1) {
  return tfe::unwrap(tfe::cast<T>(tfe::floor(noise(shape, seed, -3, 3))));
}

template <class T>
void check_maxima(const tfe::TensorHandle<T>& x, const tfe::PoolOptions& options,
                  std::int64_t offset = 0) {
  const auto attrs = tfe::detail::Pooling::from(options);
  CAPTURE(x.shape(), attrs.ksize, attrs.strides, attrs.padding, attrs.explicit_paddings);
  const auto y = tfe::unwrap(tfe::max_pool(x, options));
  check_op_like_cpu<ops::MaxPool>(exactly, offset, attrs, x);
  check_op_like_cpu<ops::MaxPoolGrad>(exactly, offset, attrs, x, y, few_values<T>(y.shape(), 2));
  check_op_like_cpu<ops::MaxPoolGradGrad>(exactly, offset, attrs, x, y,
                                          few_values<T>(x.shape(), 3));
}

template <class T>
void check_means(const tfe::Shape& shape, const tfe::PoolOptions& options,
                 std::int64_t offset = 0) {
  const auto attrs = tfe::detail::Pooling::from(options);
  CAPTURE(shape, attrs.ksize, attrs.strides, attrs.padding, attrs.explicit_paddings);
  const auto dy = noise<T>(tfe::unwrap(ops::AvgPool::shape(attrs, shape)), 2);
  check_op_like_cpu<ops::AvgPool>({}, offset, attrs, noise<T>(shape));
  check_op_like_cpu<ops::AvgPoolGrad>({}, offset, {attrs, shape}, dy);
}

/// Apart, overlapping, with gaps, evenly and unevenly padded, and past 32-bit arithmetic.
std::vector<tfe::PoolOptions> all_windows() {
  return {{2},
          {2, 2, Padding::Same},
          {3, 1, Padding::Same},
          {3, 2, Padding::Same},
          {{3, 2}, {1, 2}},
          {2, 3},
          {1, 5},
          {{7, 6}},
          {20, 1, Padding::Same},
          {3, 3, Padding::Explicit, {2, 2, 1, 0}},
          {3, 2, Padding::Explicit, {0, 2, 2, 1}},
          {{3, 2}, {INT32_MAX, 1}},
          {INT32_MAX, 2, Padding::Same}};
}

TEST_CASE("pools on a GPU are like the CPU's for every kind of window") {
  const DataFormat format = GENERATE(DataFormat::NHWC, DataFormat::NCHW);
  const tfe::Shape shape = in_format({2, 7, 6, GENERATE(3, 8)}, format);
  for (tfe::PoolOptions options : all_windows()) {
    options.data_format = format;
    check_maxima(few_values<float>(shape), options);
    check_means<float>(shape, options);
  }
}

TEST_CASE("pools on a GPU stride over their grid, and take tensors that start anywhere") {
  const FewBlocks few(1);
  const std::int64_t offset = GENERATE(0, 1);
  const tfe::Shape shape = {3, 15, 14, 8};
  for (const std::int64_t window : {2, 3}) {
    check_maxima(few_values<float>(shape), {window, 2, Padding::Same}, offset);
    check_means<float>(shape, {window, 2, Padding::Same}, offset);
  }
}

TEST_CASE("pools on a GPU take the other dtypes") {
  const tfe::Shape shape = {2, 6, 5, GENERATE(3, 8)};
  const tfe::PoolOptions options =
      GENERATE(tfe::PoolOptions{}, tfe::PoolOptions{3, 2, Padding::Same});
  check_maxima(few_values<tfe::float16>(shape), options);
  check_maxima(few_values<double>(shape), options);
  check_maxima(few_values<std::int64_t>(shape), options);
  check_means<tfe::float16>(shape, options);
  check_means<tfe::bfloat16>(shape, options);
  check_means<double>(shape, options);
}

TEST_CASE("max pools on a GPU follow the first NaN, and keep infinities") {
  Floats values = elements(few_values<float>({144}));
  for (float& value : values) {
    if (value < 0) value = -infinity;
  }
  for (const std::size_t at : {0U, 5U, 9U, 70U, 74U, 143U}) values[at] = not_a_number;
  values[30] = infinity;
  for (const tfe::Shape& shape : {tfe::Shape{1, 6, 6, 4}, tfe::Shape{1, 12, 12, 1}}) {
    const auto x = tfe::unwrap(tfe::tensor<float>(values, shape));
    check_maxima(x, {2});
    check_maxima(x, {2, 1});
    check_maxima(tfe::unwrap(tfe::tensor<float>(Floats(144, -infinity), shape)), {2});
  }
}

TEST_CASE("pools on a GPU take empty tensors, and windows that are all padding") {
  const auto check = [](const tfe::Shape& shape, const tfe::PoolOptions& options) {
    check_maxima(few_values<float>(shape), options);
    check_means<float>(shape, options);
  };
  check({0, 4, 4, 4}, {});
  check({2, 4, 4, 0}, {});
  check({2, 1, 4, 4}, {});
  check({2, 0, 4, 4}, {2, 1, Padding::Explicit, {1, 1, 0, 0}});
}

TEST_CASE("an average pool that is too large for cuDNN still runs") {
  const CudnnElementLimit limit(10);
  check_means<float>({2, 4, 4, 4}, {});
}

}  // namespace cuda_pools_test
