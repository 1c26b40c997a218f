// What only a pretend machine shows: every wait and launch, a second GPU, and scarce memory.

#include <array>
#include <cmath>
#include <stand_in.hpp>
#include <stop_token>
#include <thread>

#include "support/gpu.hpp"

namespace stand_in_device_test {

using namespace test;

TEST_CASE("the host waits only when it reads") {
  REQUIRE(tfe::cuda::synchronize(gpu()));
  const stand_in::Counts before = stand_in::counts();
  const auto x = on_gpu(counting({8, 8}));
  const auto rows = tfe::gather(x, on_gpu(tfe::tensor<std::int32_t>({1, 2})));
  const auto total = tfe::sum(tfe::matmul(rows, tfe::ones<float>({8, 2}, gpu())) / 2);
  CHECK(stand_in::counts().waits == before.waits);
  CHECK(stand_in::counts().downloads == before.downloads);
  CHECK(only(total) == 248);
  CHECK(stand_in::counts().waits == before.waits + 1);
}

TEST_CASE("a small op that has run before costs one launch and nothing else") {
  const auto x = on_gpu(counting({1024}));
  REQUIRE(x * 2.5F);
  const stand_in::Counts before = stand_in::counts();
  for (int i = 0; i < 10; ++i) REQUIRE(x * 2.5F);
  const stand_in::Counts after = stand_in::counts();
  CHECK(after.launches == before.launches + 10);
  CHECK(after.allocations == before.allocations);
  CHECK(after.uploads == before.uploads);
}

TEST_CASE("the numbers of a loop are uploaded once") {
  const auto x = on_gpu(counting({2}));
  const auto scale_by_each = [&] {
    for (int i = 0; i < 60; ++i) REQUIRE(x * std::sqrt(static_cast<float>(i)));
    return stand_in::counts().uploads;
  };
  const std::int64_t uploads = scale_by_each();
  CHECK(scale_by_each() == uploads);
}

TEST_CASE("large blocks that fill the cache make room for a small one") {
  REQUIRE(tfe::cuda::release_cached_memory(gpu()));
  const auto x = on_gpu(counting({1024}));
  {
    auto* device = static_cast<tfe::detail::DeviceState*>(gpu());
    std::array<tfe::AnyTensor, 16> large;
    for (auto& each : large) each = tfe::unwrap(device->allocate(tfe::DType::UInt8, {16 << 20}));
  }
  REQUIRE(x + x);
  const std::int64_t allocations = stand_in::counts().allocations;
  REQUIRE(x + x);
  CHECK(stand_in::counts().allocations == allocations);
  REQUIRE(tfe::cuda::release_cached_memory(gpu()));
}

TEST_CASE("an update is guarded however many checks are undecided before it") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto table = on_gpu(counting({4}), device);
  const auto good = on_gpu(tfe::tensor<std::int32_t>({3, 2}), device);
  const auto bad = on_gpu(tfe::tensor<std::int32_t>({3, 5}), device);
  const auto often = tfe::unwrap(tfe::variable(tfe::zeros<float>({2}, device)));
  const auto once = tfe::unwrap(tfe::variable(tfe::zeros<float>({2}, device)));
  const bool fails = GENERATE(false, true);
  auto total = tfe::zeros<float>({2}, device);
  stand_in::set_stalled(true);
  for (int i = 0; i < 3000; ++i) {
    const auto rows = tfe::gather(table, fails && i == 1500 ? bad : good);
    total = (total + rows) - (rows - rows);
    if (i % 1000 == 0) CHECK(often.assign_add(total));
  }
  CHECK(once.assign_add(total));
  stand_in::set_stalled(false);
  CHECK(tfe::cuda::synchronize(device).has_value() == !fails);
  CHECK(elements(often) == (fails ? Floats{3006, 2004} : Floats{9009, 6006}));
  CHECK(elements(once) == (fails ? Floats{0, 0} : Floats{9000, 6000}));
}

TEST_CASE("a training step may run out of memory anywhere, and then runs in full") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto ids = on_gpu(tfe::tensor<std::int32_t>({3, 1}), device);
  const auto table = tfe::unwrap(tfe::variable(tfe::ones<float>({4, 4}, device)));
  const auto step = [&] {
    tfe::GradientTape tape;
    const auto rows = tfe::gather(table, ids);
    const auto loss = tfe::sum(tfe::matmul(rows, table) + tfe::gather(table, ids));
    return table.assign_sub(tape.gradient(loss, table));
  };
  REQUIRE(step());
  REQUIRE(table.assign(tfe::ones<float>({4, 4}, device)));
  const std::size_t held = tfe::unwrap(tfe::cuda::memory_stats(device)).bytes_in_use;
  int refusals = 0;
  for (std::size_t room = 0;; room += 512, ++refusals) {
    REQUIRE(tfe::cuda::release_cached_memory(device));
    std::size_t free = 0;
    std::size_t total = 0;
    cudaMemGetInfo(&free, &total);
    const std::size_t capacity = stand_in::set_capacity(total - free + room);
    const tfe::Status status = step();
    stand_in::set_capacity(capacity);
    CHECK(cudaGetLastError() == cudaSuccess);
    CHECK(tfe::unwrap(tfe::cuda::memory_stats(device)).bytes_in_use == held);
    if (status) break;
    REQUIRE(tfe::code_of(status) == tfe::Code::ResourceExhausted);
  }
  CHECK(refusals > 3);
  CHECK(only(tfe::sum(table)) == -56);
}

TEST_CASE("a stopped op launches nothing, and a stop request ends a wait") {
  const auto x = on_gpu(counting({3}));
  const auto y = x + x;
  const std::int64_t launches = stand_in::counts().launches;
  std::stop_source source;
  {
    const tfe::StopScope scope(source.get_token());
    stand_in::set_stalled(true);
    const std::int64_t downloads = stand_in::counts().downloads;
    const std::jthread stopper([&] {
      while (stand_in::counts().downloads == downloads) std::this_thread::yield();
      source.request_stop();
    });
    CHECK(tfe::code_of(tfe::to_vector(y)) == tfe::Code::Cancelled);
    CHECK(tfe::code_of(tfe::cuda::synchronize(gpu())) == tfe::Code::Cancelled);
    CHECK(tfe::code_of(y + y) == tfe::Code::Cancelled);
    stand_in::set_stalled(false);
  }
  CHECK(stand_in::counts().launches == launches);
  CHECK(elements(y) == Floats{0, 2, 4});
}

TEST_CASE("memory that is kept for reuse is given up before an allocation fails") {
  REQUIRE(tfe::cuda::release_cached_memory(gpu()));
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  const std::size_t capacity = stand_in::set_capacity(total - free + (std::size_t{3} << 20));
  CHECK(tfe::zeros<std::uint8_t>({2 << 20}, gpu()));
  const auto held = tfe::zeros<std::uint8_t>({5 << 19}, gpu());
  CHECK(held);
  check_fails(tfe::zeros<std::uint8_t>({1 << 20}, gpu()), tfe::Code::ResourceExhausted,
              "can't allocate 1048576 bytes");
  stand_in::set_capacity(capacity);
}

TEST_CASE("tensors cross between GPUs without a wait, and the user's device stays current") {
  const auto second = tfe::unwrap(gpu_context().device<tfe::Cuda>(1));
  CHECK(tfe::unwrap(tfe::cuda::stream(second)) != tfe::unwrap(tfe::cuda::stream(gpu())));
  const auto x = on_gpu(counting({300}));
  const std::int64_t waits = stand_in::counts().waits;
  const auto there = tfe::unwrap(tfe::copy_to(x + 1, second));
  // This takes the block that was just freed, so it must follow the copy.
  const auto other = x * 100;
  const auto mixed = there * x;
  CHECK(stand_in::counts().waits == waits);
  CHECK(mixed->device_name() == second.name());
  CHECK(elements(other)[2] == 200);
  CHECK_THAT(mixed, AllEqual((counting({300}) + 1) * counting({300})));
  int current = -1;
  cudaGetDevice(&current);
  CHECK(current == 0);
}

TEST_CASE("a bad index is not lost on the way to another GPU") {
  const auto rows = tfe::gather(on_gpu(counting({4})), on_gpu(tfe::tensor<std::int32_t>({4, 0})));
  CHECK_THAT(tfe::copy_to(rows, gpu_context().device<tfe::Cuda>(1)),
             FailsWith(tfe::Code::InvalidArgument, "index 4 at position 0"));
}

TEST_CASE("the reason that there is no GPU is given when one is asked for") {
  const auto reason = [](cudaError_t error) {
    stand_in::set_driver_error(error);
    const GpuContext context;
    stand_in::set_driver_error(cudaSuccess);
    CHECK(context.device<tfe::Cpu>());
    return context.device<tfe::Cuda>();
  };
  constexpr auto unavailable = tfe::Code::Unavailable;
  CHECK_THAT(reason(cudaErrorInsufficientDriver), FailsWith(unavailable, "driver is missing"));
  CHECK_THAT(reason(cudaErrorNoDevice), FailsWith(unavailable, "the driver found none"));
}

}  // namespace stand_in_device_test
