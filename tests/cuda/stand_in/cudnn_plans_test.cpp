#include <set>
#include <utility>

#include "cudnn_watch.hpp"
#include "stand_in.hpp"
#include "support/gpu_windows.hpp"

// Plans outlive a test, so each test has shapes of its own.

namespace cuda_cudnn_plans_test {

using namespace test;
using stand_in::CudnnCall;
using stand_in::CudnnWatch;
using tfe::DataFormat;
using tfe::Padding;

using Way = std::pair<cudnnTensorFormat_t, int>;

const tfe::testing::Tolerance for_floats = {.rtol = 1e-5, .atol = 1e-4};

template <class Run>
std::vector<CudnnCall> calls_of(const Run& run) {
  std::vector<CudnnCall> calls;
  const CudnnWatch watch([&](const CudnnCall& call) {
    calls.push_back(call);
    return CUDNN_STATUS_SUCCESS;
  });
  // A matcher would wait for the result.
  CHECK(run().has_value());
  return calls;
}

std::set<Way> ways_of(const std::vector<CudnnCall>& calls) {
  std::set<Way> ways;
  for (const CudnnCall& call : calls) ways.emplace(call.format, call.algorithm);
  return ways;
}

TEST_CASE("a large convolution is timed once, in both formats, and then waits for nothing") {
  const auto x = on_gpu(noise<float>({2, 20, 20, 16}));
  const auto w = on_gpu(noise<float>({3, 3, 16, 16}));
  const auto convolve = [&] { return tfe::conv2d(x, w); };
  const std::set<Way> timed = ways_of(calls_of(convolve));
  CHECK(timed.contains({CUDNN_TENSOR_NHWC, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM}));
  CHECK(timed.contains({CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED}));
  const std::int64_t waits = stand_in::counts().waits;
  CHECK(calls_of(convolve).size() == 1);
  CHECK(stand_in::counts().waits == waits);
}

/// The way that a new plan takes if each call takes `usual` milliseconds, but `quick`'s take less.
template <class Run>
Way way_chosen(const Run& run, double usual, Way quick, double less) {
  {
    const CudnnWatch watch([&](const CudnnCall& call) {
      stand_in::take_longer(Way(call.format, call.algorithm) == quick ? less : usual);
      return CUDNN_STATUS_SUCCESS;
    });
    CHECK(run().has_value());
  }
  const std::vector<CudnnCall> calls = calls_of(run);
  REQUIRE(calls.size() == 1);
  return {calls[0].format, calls[0].algorithm};
}

TEST_CASE("the quickest candidate wins, counting its copies, and a near tie goes to an exact one") {
  const auto w = on_gpu(noise<float>({3, 3, 16, 16}));
  std::int64_t width = 21;
  const auto chosen = [&](double usual, Way quick, double less) {
    const auto x = on_gpu(noise<float>({1, 28, width++, 16}));
    return way_chosen([&] { return tfe::conv2d(x, w); }, usual, quick, less);
  };
  const Way favourite = {CUDNN_TENSOR_NHWC, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM};
  const Way plain = {CUDNN_TENSOR_NHWC, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM};
  const Way permuted = {CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_FWD_ALGO_GEMM};
  const Way winograd = {CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED};
  for (const Way& quick : {plain, permuted, winograd}) CHECK(chosen(3, quick, 2.5) == quick);
  CHECK(chosen(0.01, permuted, 0.009) == favourite);
  CHECK(chosen(3, winograd, 2.95) == favourite);
  CHECK(chosen(0.01, winograd, 0.006) == favourite);
}

TEST_CASE("the filter's gradient is never left to the algorithm that is known to be faulty") {
  namespace ops = tfe::ops;
  const auto x = on_gpu(noise<float>({2, 16, 20, 20}));
  const auto dy = on_gpu(noise<float>({2, 16, 18, 18}));
  const ops::Conv2DBackpropFilter::Attrs attrs = {
      tfe::detail::conv_attrs({.data_format = DataFormat::NCHW}), {3, 3, 16, 16}};
  const std::set<Way> timed = ways_of(
      calls_of([&] { return tfe::detail::invoke<ops::Conv2DBackpropFilter>(attrs, {}, x, dy); }));
  CHECK(timed.contains({CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT}));
  CHECK(!timed.contains({CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING}));
}

TEST_CASE("candidates that fail while they are timed are passed over") {
  const auto x = on_gpu(noise<float>({2, 21, 20, 16}));
  const auto w = on_gpu(noise<float>({3, 3, 16, 16}));
  const auto convolve = [&] { return tfe::conv2d(x, w); };
  const Way working = {CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_FWD_ALGO_GEMM};
  std::multiset<Way> failed;
  const CudnnWatch watch([&](const CudnnCall& call) {
    if (Way(call.format, call.algorithm) == working) return CUDNN_STATUS_SUCCESS;
    failed.emplace(call.format, call.algorithm);
    return CUDNN_STATUS_EXECUTION_FAILED;
  });
  CHECK_THAT(convolve(), IsOk());
  CHECK_THAT(convolve(), IsOk());
  REQUIRE(failed.size() > 2);
  for (const Way& way : failed) CHECK(failed.count(way) == 1);
}

TEST_CASE("the plans that were used longest ago make room for others") {
  const auto x = on_gpu(noise<float>({2, 22, 20, 16}));
  const auto w = on_gpu(noise<float>({3, 3, 16, 16}));
  const auto convolve = [&] { return tfe::conv2d(x, w); };
  const auto pixel = on_gpu(noise<float>({1, 1, 1, 1}));
  const auto meet_others = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      tfe::unwrap(tfe::conv2d(pixel, pixel, {10000, Padding::Explicit, {i % 64, 0, i / 64, 0}}));
    }
  };
  CHECK(calls_of(convolve).size() > 1);
  meet_others(0, 100);
  CHECK(calls_of(convolve).size() == 1);
  meet_others(100, 2200);
  CHECK(calls_of(convolve).size() > 1);
}

TEST_CASE("a small convolution is not timed, and takes an algorithm that is exact and repeats") {
  const auto w = on_gpu(noise<float>({3, 3, 2, 7}));
  const auto dy = on_gpu(noise<float>({1, 7, 4, 4}));
  const std::int64_t waits = stand_in::counts().waits;
  const auto calls =
      calls_of([&] { return tfe::conv2d_transpose(dy, w, {.data_format = DataFormat::NCHW}); });
  CHECK(calls.size() == 1);
  CHECK(ways_of(calls) == std::set<Way>{{CUDNN_TENSOR_NCHW, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1}});
  CHECK(stand_in::counts().waits == waits);
}

TEST_CASE("images that suit cuDNN are not copied") {
  const auto x = on_gpu(noise<float>({2, 8, 8, 5}));
  const auto w = on_gpu(noise<float>({3, 3, 5, 4}));
  const std::int64_t launches = stand_in::counts().launches;
  CHECK_THAT(tfe::conv2d(x, w, {2, Padding::Explicit, {1, 1, 1, 1}}), IsOk());
  // The filter's copy and the convolution.
  CHECK(stand_in::counts().launches - launches == 2);
}

TEST_CASE("a convolution falls back on the other format, whose copies pad and permute") {
  const DataFormat format = GENERATE(DataFormat::NHWC, DataFormat::NCHW);
  const auto own = format == DataFormat::NHWC ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  const CudnnWatch watch([&](const CudnnCall& call) {
    return call.format == own ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
  });
  check_conv2d<float>(for_floats, {3, 6, 9, 4}, {3, 2, 2, 6},
                      {{1, 2}, Padding::Explicit, {3, 1, 0, 2}, 1, format});
  check_conv2d<float>(for_floats, {3, 6, 9, 4}, {3, 3, 4, 5}, {.data_format = format});
}

TEST_CASE("a convolution falls back on less workspace when memory is short") {
  const auto images = noise<float>({4, 7, 30, 30});
  const auto filter = noise<float>({3, 3, 7, 2}, 2);
  const auto x = on_gpu(images);
  const auto w = on_gpu(filter);
  const tfe::Conv2DOptions options = {.data_format = DataFormat::NCHW};
  const auto convolve = [&] { return tfe::conv2d(x, w, options); };
  const std::size_t roomy = calls_of(convolve).at(0).workspace;
  REQUIRE(roomy > 1000000);

  REQUIRE_THAT(tfe::cuda::release_cached_memory(gpu()), IsOk());
  std::size_t free = 0;
  std::size_t total = 0;
  REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
  stand_in::set_capacity(total - free + roomy / 2);
  CHECK(calls_of(convolve).at(0).workspace < roomy / 2);
  CHECK_THAT(convolve(), AllClose(tfe::conv2d(images, filter, options), for_floats));
  stand_in::set_capacity(total);
}

TEST_CASE("a failure of cuDNN is an error, after which the GPU works") {
  const auto [status, code] = GENERATE(table<cudnnStatus_t, tfe::Code>(
      {{CUDNN_STATUS_NOT_SUPPORTED, tfe::Code::Unimplemented},
       {CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, tfe::Code::ResourceExhausted},
       {CUDNN_STATUS_EXECUTION_FAILED, tfe::Code::Internal}}));
  const auto x = on_gpu(noise<float>({1, 5, 11, 2}));
  const auto w = on_gpu(noise<float>({2, 2, 2, 2}));
  {
    const CudnnWatch watch([answer = status](const CudnnCall&) { return answer; });
    const std::string text = fmt::format("cuDNN failed on GPU 0 with {}: a test refused the call",
                                         cudnnGetErrorString(status));
    check_fails(tfe::conv2d(x, w), code, text);
  }
  CHECK_THAT(tfe::to_vector(tfe::conv2d(x, w)), IsOk());
}

TEST_CASE("an error that the user left in CUDA isn't taken for cuDNN's") {
  const auto x = on_gpu(noise<float>({1, 5, 13, 2}));
  const auto w = on_gpu(noise<float>({2, 2, 2, 2}));
  const CudnnWatch watch([](const CudnnCall&) { return CUDNN_STATUS_NOT_SUPPORTED; });
  REQUIRE(cudaSetDevice(1000) != cudaSuccess);
  check_fails(tfe::conv2d(x, w), tfe::Code::Unimplemented, "cuDNN failed on GPU 0");
  cudaGetLastError();
}

TEST_CASE("a depthwise convolution reaches cuDNN as a grouped one") {
  const auto x = on_gpu(noise<float>({1, 5, 5, 6}));
  const auto w = on_gpu(noise<float>({3, 3, 6, 2}));
  CHECK(calls_of([&] { return tfe::depthwise_conv2d(x, w); }).at(0).groups == 6);
}

TEST_CASE("convolutions use TF32 only in a context that allows it") {
  const GpuContext lax({.cuda = {.allow_tf32 = true}});
  const float fine = 1 + 0x1p-15F;
  const auto x = tfe::unwrap(tfe::tensor<float>(Floats{fine}, {1, 1, 1, 1}));
  const auto w = tfe::unwrap(tfe::tensor<float>(Floats{1}, {1, 1, 1, 1}));
  CHECK(only(tfe::conv2d(on_gpu(x, gpu_of(lax)), on_gpu(w, gpu_of(lax)))) == 1);
  CHECK(only(tfe::conv2d(on_gpu(x), on_gpu(w))) == fine);
}

TEST_CASE("each GPU has its own cuDNN handle and plans") {
  const auto second = tfe::unwrap(gpu_context().device<tfe::Cuda>(1));
  const auto x = noise<float>({1, 6, 4, 3});
  const auto w = noise<float>({2, 2, 3, 3}, 2);
  for (const auto& device : {gpu(), second}) {
    CHECK_THAT(tfe::conv2d(on_gpu(x, device), on_gpu(w, device)),
               AllClose(tfe::conv2d(x, w), for_floats));
  }
}

TEST_CASE("an average pool goes to cuDNN if that pads alike and takes it") {
  const auto images = noise<float>({2, 6, 6, 4});
  const auto x = on_gpu(images);
  CHECK(calls_of([&] { return tfe::avg_pool(x, {3, 1, Padding::Same}); }).size() == 1);
  CHECK(calls_of([&] { return tfe::avg_pool(x, {3, 2, Padding::Same}); }).empty());
  for (const cudnnStatus_t refusal :
       {CUDNN_STATUS_NOT_SUPPORTED, CUDNN_STATUS_BAD_PARAM, CUDNN_STATUS_EXECUTION_FAILED}) {
    const CudnnWatch watch([refusal](const CudnnCall&) { return refusal; });
    CHECK_THAT(tfe::avg_pool(x), AllClose(tfe::avg_pool(images)));
  }
}

}  // namespace cuda_cudnn_plans_test
