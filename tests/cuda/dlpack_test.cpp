#include "tfe/cuda_dlpack.hpp"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tfe/async.hpp>
#include <tfe/devices.hpp>
#include <utility>

#include "support/gpu.hpp"

namespace gpu_dlpack {

using namespace test;
using tfe::Code;

namespace {

constexpr tfe::cuda::Stream default_stream = nullptr;

struct CallDeleter {
  void operator()(auto* managed) const { managed->deleter(managed); }
};
using Exported = std::unique_ptr<DLManagedTensorVersioned, CallDeleter>;

Exported exported(const auto& x) {
  return Exported(tfe::unwrap(tfe::cuda::to_dlpack(x, default_stream)));
}

/// Floats 0 to 7 in a GPU's memory, offered in any layout.
struct Offer {
  explicit Offer(Int64s shape, Int64s steps = {}, std::uint64_t byte_offset = 0)
      : sizes(std::move(shape)), strides(std::move(steps)) {
    managed.dl_tensor = memory->dl_tensor;
    managed.dl_tensor.ndim = static_cast<int>(sizes.size());
    managed.dl_tensor.shape = sizes.data();
    managed.dl_tensor.strides = strides.empty() ? nullptr : strides.data();
    managed.dl_tensor.byte_offset = byte_offset;
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) {
      ++static_cast<Offer*>(self->manager_ctx)->deletions;
    };
  }
  Offer(const Offer&) = delete;
  Offer& operator=(const Offer&) = delete;
  ~Offer() { CHECK(deletions_when_idle() <= 1); }

  auto take(tfe::Location caller = tfe::Location::current()) {
    return tfe::cuda::from_dlpack<float>(&managed, default_stream, gpu(), caller);
  }

  [[nodiscard]] int deletions_when_idle() const {
    // A new context has no failures of other tests to report.
    CHECK(tfe::cuda::synchronize(gpu_of(GpuContext())));
    return deletions;
  }

  Exported memory = exported(on_gpu(counting({8})));
  Int64s sizes;
  Int64s strides;
  DLManagedTensor managed{};
  int deletions = 0;
};

}  // namespace

TEST_CASE("a GPU tensor goes out and comes back through DLPack without a copy") {
  const auto x = on_gpu(counting({2, 3}));
  Exported first = exported(x);
  const DLTensor seen = first->dl_tensor;
  CHECK(first->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
  CHECK(seen.device.device_type == kDLCUDA);
  CHECK(seen.device.device_id == 0);
  CHECK(Int64s(seen.shape, seen.shape + seen.ndim) == Int64s{2, 3});
  CHECK(Int64s(seen.strides, seen.strides + seen.ndim) == Int64s{3, 1});
  CHECK(exported(x)->dl_tensor.data == seen.data);

  auto back = tfe::cuda::from_dlpack<float>(first.release(), default_stream, gpu());
  CHECK(exported(back)->dl_tensor.data == seen.data);
  CHECK_THAT(std::move(back) + 1, AllEqual({{1, 2, 3}, {4, 5, 6}}));
  CHECK_THAT(x, AllEqual(counting({2, 3})));

  const tfe::cuda::Stream ours = tfe::unwrap(tfe::cuda::stream(gpu()));
  DLManagedTensor* legacy = tfe::unwrap(tfe::cuda::to_dlpack_legacy(x.erased(), ours));
  CHECK_THAT(tfe::cuda::from_dlpack(legacy, ours, gpu()), AllEqual(x));
}

TEST_CASE("an exported GPU variable keeps its value through updates") {
  const auto variable = tfe::unwrap(tfe::variable(on_gpu(counting({3}))));
  Exported before = exported(variable);
  REQUIRE(variable.assign_add(variable));
  CHECK_THAT(tfe::cuda::from_dlpack(before.release(), default_stream, gpu()), AllEqual({0, 1, 2}));
}

TEST_CASE("an exported number has a buffer of its own") {
  const auto seven = tfe::tensor<float>(7, gpu());
  Exported first = exported(seven);
  CHECK(first->dl_tensor.data != exported(seven)->dl_tensor.data);
  CHECK_THAT(tfe::cuda::from_dlpack(first.release(), default_stream, gpu()), AllEqual(7));
}

TEST_CASE("an export from a GPU waits for an executor, and fails with its tensor") {
  const auto x = on_gpu(counting({3}));
  {
    tfe::Executor executor;
    const tfe::ExecutorScope scope(executor);
    CHECK_THAT(tfe::cuda::from_dlpack(exported(x + x).release(), default_stream, gpu()),
               AllEqual({0, 2, 4}));
  }
  const auto bad = tfe::gather(x, tfe::tensor<int>({0, 5}, gpu())) + 1;
  REQUIRE(bad);
  CHECK_THAT(tfe::cuda::to_dlpack(bad, default_stream),
             FailsWith(Code::InvalidArgument, "5 at position 1 is not in [0, 3)"));
}

TEST_CASE("a GPU import shares an offset, and copies other layouts") {
  Offer offset({2, 1, 2}, {2, 99, 1}, 4);
  {
    const auto x = offset.take();
    CHECK_THAT(x, AllEqual({{{1, 2}}, {{3, 4}}}));
    CHECK(exported(x)->dl_tensor.data == static_cast<float*>(offset.memory->dl_tensor.data) + 1);
    CHECK(offset.deletions_when_idle() == 0);
  }
  CHECK(offset.deletions_when_idle() == 1);

  Offer transposed({3, 2}, {1, 3});
  const auto copy = transposed.take();
  CHECK(transposed.deletions_when_idle() == 1);
  CHECK_THAT(copy, AllEqual({{0, 3}, {1, 4}, {2, 5}}));
  CHECK_THAT(Offer({2, 3}, {0, -2}, 28).take(), AllEqual({{7, 5, 3}, {7, 5, 3}}));

  Offer empty({0, 3});
  CHECK_THAT(empty.take(), HasShape({0, 3}));
  CHECK(empty.deletions == 1);
}

TEST_CASE("a GPU import copies misaligned elements") {
  Offer offer({2}, {}, 2);
  offer.managed.dl_tensor.dtype = {kDLUInt, 32, 1};
  // The halves of 0.0f, 1.0f and 2.0f, paired anew.
  CHECK_THAT(tfe::cuda::from_dlpack(&offer.managed, default_stream, gpu()), AllEqual({0, 0x3f80}));
}

TEST_CASE("DLPack refuses a tensor on the wrong side, which stays the caller's") {
  Offer offer({8});
  check_invalid(tfe::from_dlpack(&offer.managed), "tfe::cuda::from_dlpack takes a GPU's");
  check_invalid(tfe::from_dlpack(&offer.managed, gpu()), "must be in host memory");
  check_invalid(tfe::cuda::from_dlpack<int>(&offer.managed, default_stream, gpu()), "got float32");
  offer.managed.dl_tensor.device.device_id = 5;
  check_invalid(offer.take(), "the tensor is on GPU 5");
  offer.managed.dl_tensor.device = {kDLCPU, 0};
  check_invalid(offer.take(), "tfe::from_dlpack takes host memory");
  CHECK(offer.deletions_when_idle() == 0);

  const auto x = on_gpu(counting({3}));
  check_invalid(tfe::to_dlpack(x), "tfe::cuda::to_dlpack");
  check_invalid(tfe::cuda::to_dlpack(counting({3}), default_stream), "must be on one GPU");
  const auto variable = tfe::unwrap(tfe::variable(x));
  check_invalid(tfe::cuda::to_dlpack(variable.resource(), default_stream), "can't be shared");
  GpuContext context;
  const auto both = tfe::replicate(x, tfe::parallel_device(context, {gpu_of(context)}));
  check_invalid(tfe::cuda::to_dlpack(both, default_stream), "must be on one GPU");
}

TEST_CASE("host memory from DLPack is copied to a GPU") {
  CHECK_THAT(tfe::from_dlpack<float>(tfe::unwrap(tfe::to_dlpack(counting({3}))), gpu()) + 1,
             AllEqual({1, 2, 3}));
}

}  // namespace gpu_dlpack
