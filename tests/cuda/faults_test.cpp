// A fault ends a process's use of its GPU, so those cases are hidden and run one to a process.

#include <cstdint>
#include <string_view>

#include "cuda/faulty_kernel.hpp"
#include "support/gpu.hpp"

namespace cuda_faults_test {

struct StoreOne {
  static constexpr std::string_view name = "StoreOne";
  struct Attrs {
    bool astray = false;
    unsigned threads = 1;
    std::int64_t scratch = 1;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs& /*attrs*/, const tfe::Shape& /*x*/) {
    return tfe::Shape{};
  }
};

}  // namespace cuda_faults_test

template <>
struct tfe::Kernel<cuda_faults_test::StoreOne, tfe::Cuda, float> {
  static Status run(KernelContext& context, const cuda_faults_test::StoreOne::Attrs& attrs,
                    View<const float> /*x*/, View<float> y) {
    TFE_TRY(cuda::scratch<double>(context, attrs.scratch));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): no process maps its first page.
    float* place = attrs.astray ? reinterpret_cast<float*>(std::uintptr_t{256}) : y.data();
    return cuda::check(context, test::store_one(place, attrs.threads, cuda::stream(context)));
  }
};

namespace cuda_faults_test {

using namespace test;

TEST_CASE("a refused launch is its op's error, and the GPU goes on") {
  const auto x = on_gpu(counting({3}));
  check_fails(tfe::call<StoreOne>({.threads = 4096}, x), tfe::Code::Internal, "cudaErrorInvalid");
  CHECK(only(tfe::call<StoreOne>(x)) == 1);
}

TEST_CASE("running out of GPU memory is an error, and the GPU goes on") {
  const auto x = on_gpu(counting({3}));
  constexpr auto exhausted = tfe::Code::ResourceExhausted;
  check_fails(tfe::zeros<float>({1 << 20, 1 << 20}, gpu()), exhausted,
              "GPU 0 can't allocate 4398046511104 bytes");
  check_fails(tfe::call<StoreOne>({.scratch = std::int64_t{1} << 40}, x), exhausted,
              "can't allocate 8796093022208 bytes");
  check_fails(tfe::call<StoreOne>({.scratch = INT64_MAX}, x), exhausted, "as working memory");
  CHECK(elements(x + x) == Floats{0, 2, 4});
}

TEST_CASE("a fault is blamed on the custom op before it", "[.late_fault]") {
  const auto x = on_gpu(counting({3}));
  const auto stored = tfe::call<StoreOne>({.astray = true}, x + 1);
  const tfe::Location culprit = tfe::Location::current();
  REQUIRE(stored);

  const auto read = tfe::to_vector(stored * 2);
  check_fails(read, tfe::Code::Internal, "StoreOne: a kernel faulted on GPU 0", culprit);
  CHECK(read.error().location().line() == culprit.line() - 1);
  CHECK_THAT(x + x, FailsWith(tfe::Code::Internal, "cudaErrorIllegalAddress"));
  CHECK_FALSE(tfe::cuda::synchronize(gpu()));
  CHECK(only(tfe::sum(counting({3}))) == 3);
}

TEST_CASE("a synchronous context returns a fault from its op", "[.prompt_fault]") {
  const GpuContext context({.cuda = {.synchronous = true}});
  const auto x = on_gpu(counting({3}), gpu_of(context));
  check_fails(tfe::call<StoreOne>({.astray = true}, x), tfe::Code::Internal,
              "StoreOne: a kernel faulted on GPU 0 with cudaErrorIllegalAddress");
}

// It is run with the machine's GPUs hidden, if it has any.
TEST_CASE("without a GPU or its driver the CPU works, and a GPU is refused", "[.no_gpu]") {
  const GpuContext context;
  CHECK(context.status());
  CHECK(context.devices().size() == 1);
  CHECK(only(tfe::sum(tfe::ones<float>({4}, context.device<tfe::Cpu>()))) == 4);
  check_fails(context.device<tfe::Cuda>(), tfe::Code::Unavailable, "there is no GPU to use");
  CHECK_THAT(tfe::zeros<float>({2}, context.device<tfe::Cuda>()),
             FailsWith(tfe::Code::Unavailable, "there is no GPU to use"));
}

}  // namespace cuda_faults_test
