// The stand-in runs only the work that a wait depends on, so each missing event gives wrong values.

#include <cstddef>
#include <cstdint>
#include <stand_in.hpp>

#include "support/gpu.hpp"
#include "tfe/cuda_dlpack.hpp"

namespace gpu_hand_over {

using namespace test;

namespace {

constexpr std::size_t bytes = 4 * sizeof(float);

/// Another library, with a stream and four floats on a GPU.
struct Other {
  explicit Other(int ordinal = 0) {
    cudaSetDevice(ordinal);
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    REQUIRE(cudaMalloc(&memory, bytes) == cudaSuccess);
    cudaSetDevice(0);
    managed.dl_tensor = {memory, {kDLCUDA, ordinal}, 1, {kDLFloat, 32, 1}, &size, nullptr, 0};
    managed.manager_ctx = this;
    managed.deleter = [](DLManagedTensor* self) {
      static_cast<Other*>(self->manager_ctx)->reuse();
    };
  }
  Other(const Other&) = delete;
  Other& operator=(const Other&) = delete;
  ~Other() {
    cudaFree(memory);
    cudaStreamDestroy(stream);
  }

  void queue_write(const Floats& values) const {
    REQUIRE(cudaMemcpyAsync(memory, values.data(), bytes, cudaMemcpyHostToDevice, stream) ==
            cudaSuccess);
  }

  void queue_read(const void* from) {
    REQUIRE(cudaMemcpyAsync(seen.data(), from, bytes, cudaMemcpyDeviceToHost, stream) ==
            cudaSuccess);
  }

  [[nodiscard]] const Floats& finish() const {
    REQUIRE(cudaStreamSynchronize(stream) == cudaSuccess);
    return seen;
  }

  void reuse() {
    ++deletions;
    cudaMemsetAsync(memory, 0, bytes, stream);
    cudaStreamSynchronize(stream);
  }

  cudaStream_t stream = nullptr;
  void* memory = nullptr;
  std::int64_t size = 4;
  DLManagedTensor managed{};
  Floats seen = Floats(4);
  int deletions = 0;
};

auto doubled_on(int ordinal) {
  const auto x = tfe::tensor<float>({1, 2, 3, 4}, gpu_context().device<tfe::Cuda>(ordinal));
  return x + x;
}

}  // namespace

TEST_CASE("a consumer's stream waits for ours, and the host doesn't") {
  const int ordinal = GENERATE(0, 1);
  Other consumer(ordinal);
  const auto x = doubled_on(ordinal);
  const std::int64_t waits = stand_in::counts().waits;
  DLManagedTensorVersioned* lent = tfe::unwrap(tfe::cuda::to_dlpack(x, consumer.stream));
  CHECK(lent->dl_tensor.device.device_id == ordinal);
  consumer.queue_read(lent->dl_tensor.data);
  lent->deleter(lent);
  CHECK(stand_in::counts().waits == waits);
  CHECK(consumer.finish() == Floats{2, 4, 6, 8});
}

TEST_CASE("exported memory is reused only after the consumer's queued work") {
  Other consumer;
  auto x = doubled_on(0);
  DLManagedTensorVersioned* lent = tfe::unwrap(tfe::cuda::to_dlpack(x, consumer.stream));
  const void* address = lent->dl_tensor.data;
  consumer.queue_read(address);
  lent->deleter(lent);
  const auto negated = -std::move(x);
  REQUIRE(tfe::detail::gpu::address_of(*negated) == address);
  CHECK_THAT(negated, AllEqual({-2, -4, -6, -8}));
  CHECK(consumer.finish() == Floats{2, 4, 6, 8});
}

TEST_CASE("our stream waits for a producer's, and the host doesn't") {
  const int ordinal = GENERATE(0, 1);
  const auto device = gpu_context().device<tfe::Cuda>(ordinal);
  Other producer(ordinal);
  producer.queue_write({1, 2, 3, 4});
  const std::int64_t waits = stand_in::counts().waits;
  {
    const auto x = tfe::cuda::from_dlpack<float>(&producer.managed, producer.stream, device);
    const auto negated = -x;
    CHECK(stand_in::counts().waits == waits);
    CHECK_THAT(negated, AllEqual({-1, -2, -3, -4}));
    CHECK(producer.deletions == 0);
  }
  CHECK(producer.deletions == 1);
}

TEST_CASE("imported memory goes back only after our queued work") {
  Other producer;
  std::int64_t stride = GENERATE(1, 0);
  producer.managed.dl_tensor.strides = &stride;
  producer.queue_write({5, 5, 5, 5});
  const std::int64_t waits = stand_in::counts().waits;
  const auto negated = -tfe::cuda::from_dlpack<float>(&producer.managed, producer.stream, gpu());
  CHECK(stand_in::counts().waits == waits);
  CHECK(producer.deletions == 0);
  CHECK_THAT(negated, AllEqual(-5));
  CHECK(producer.deletions == 1);
}

TEST_CASE("imports return the memory of earlier ones, in a program that never reads") {
  Other first;
  Other second;
  REQUIRE(-tfe::cuda::from_dlpack<float>(&first.managed, first.stream, gpu()));
  REQUIRE(first.deletions == 0);
  REQUIRE(cudaStreamSynchronize(tfe::unwrap(tfe::cuda::stream(gpu()))) == cudaSuccess);
  REQUIRE(tfe::cuda::from_dlpack<float>(&second.managed, second.stream, gpu()));
  CHECK(first.deletions == 1);
  REQUIRE(tfe::cuda::synchronize(gpu_of(GpuContext())));
  CHECK(second.deletions == 1);
}

TEST_CASE("a hand-over refuses the stream of another GPU") {
  Other near;
  const Other far(1);
  check_invalid(tfe::cuda::to_dlpack(doubled_on(0), far.stream), "must be one of GPU 0");
  check_invalid(tfe::cuda::from_dlpack(&near.managed, far.stream, gpu()), "must be one of GPU 0");
  REQUIRE(tfe::cuda::synchronize(gpu_of(GpuContext())));
  CHECK(near.deletions == 0);
}

}  // namespace gpu_hand_over
