#include <array>
#include <atomic>
#include <optional>
#include <stop_token>
#include <tfe/all_ops.hpp>
#include <thread>
#include <vector>

#include "support/gpu.hpp"

namespace cuda_device_test {

using namespace test;

tfe::MemoryStats gpu_memory() { return tfe::unwrap(tfe::cuda::memory_stats(gpu())); }

TEST_CASE("a context lists the machine's GPUs after its CPU") {
  CHECK(gpu().name() == "/job:localhost/replica:0/task:0/device:GPU:0");
  const std::vector<tfe::DeviceInfo> devices = gpu_context().devices();
  REQUIRE(devices.size() >= 2);
  CHECK(devices[1].name == gpu().name());
  CHECK(tfe::unwrap(gpu_context().device<tfe::Cuda>("/gpu:0")) == gpu());
  check_invalid(gpu_context().device<tfe::Cuda>(1000), "no GPU device matches");

  const tfe::cuda::Properties properties = tfe::unwrap(tfe::cuda::properties(gpu()));
  CHECK_FALSE(properties.name.empty());
  CHECK(properties.multiprocessors > 0);
  CHECK(properties.memory_bytes > 0);
}

TEST_CASE("copies to a GPU and back are whole, around the size of a pinned chunk") {
  constexpr std::int64_t chunk = (2 << 20) / 4;
  for (const std::int64_t count : Int64s{0, 1, 2, chunk - 1, chunk, chunk + 1, 3 * chunk + 5}) {
    const auto x = counting<std::int32_t>({count});
    CHECK((elements(on_gpu(x)) == elements(x)));
  }
}

TEST_CASE("an upload has read its source when it returns") {
  Floats source = {1, 2, 3};
  const auto copy = on_gpu(tfe::wrap(source.data(), {3}));
  source.assign(3, 0);
  CHECK(elements(copy) == Floats{1, 2, 3});
}

TEST_CASE("numbers that share a buffer on a GPU are never written over") {
  const auto x = on_gpu(tfe::tensor<float>(5));
  CHECK(only(on_gpu(tfe::tensor<float>(5)) + 1) == 6);
  auto variable = tfe::unwrap(tfe::variable(on_gpu(tfe::tensor<float>(5))));
  REQUIRE(variable.assign_add(x));
  CHECK(only(variable) == 10);
  CHECK(only(x) == 5);
  // More values than are kept.
  auto sum = x;
  for (int i = 0; i < 1000; ++i) sum = tfe::unwrap(sum + static_cast<float>(i));
  CHECK(only(sum) == 499505);
}

TEST_CASE("a GPU's memory is counted, and freed with its tensor") {
  const std::size_t before = gpu_memory().bytes_in_use;
  {
    const auto x = on_gpu(counting({1000}));
    const auto view = tfe::reshape(x, {10, 100});
    CHECK(gpu_memory().bytes_in_use == before + 4000);
  }
  CHECK(gpu_memory().bytes_in_use == before);
  const auto kept = on_gpu(counting({2}));
  CHECK(tfe::cuda::release_cached_memory(gpu()));
  CHECK(elements(kept) == Floats{0, 1});
}

TEST_CASE("a GPU's tensors outlive their context") {
  std::optional<GpuContext> context(std::in_place);
  const auto x = on_gpu(counting({3}), gpu_of(*context));
  context.reset();
  CHECK(elements(x * x) == Floats{0, 1, 4});
}

TEST_CASE("a bad index fails the reads that depend on it, and no others") {
  const auto table = on_gpu(counting({4}));
  const auto rows = tfe::gather(table, on_gpu(tfe::tensor<std::int32_t>({1, 7, -9})));
  const tfe::Location culprit = tfe::Location::current();
  const auto derived = tfe::sum(tfe::reshape(rows, {3, 1}) * 2);
  REQUIRE(derived);

  CHECK(elements(table + 1) == Floats{1, 2, 3, 4});
  constexpr auto invalid = tfe::Code::InvalidArgument;
  const std::string_view text = "GatherV2: index 7 at position 1 is not in [0, 4)";
  check_fails(tfe::item(derived), invalid, text, culprit);
  check_fails(tfe::to_vector(rows), invalid, text, culprit);
  check_fails(rows + 1, invalid, text, culprit);
  check_fails(tfe::copy_to(rows, gpu_context().device<tfe::Cpu>()), invalid, text, culprit);
  CHECK(tfe::cuda::synchronize(gpu()));
}

TEST_CASE("synchronize returns, once, a failure that no read did") {
  const GpuContext context;
  const GpuContext bystander;
  const auto device = gpu_of(context);
  REQUIRE(tfe::gather(on_gpu(counting({4}), device),
                      on_gpu(tfe::tensor<std::int64_t>({INT64_MIN, 0}), device)));
  CHECK(tfe::cuda::synchronize(gpu_of(bystander)));
  CHECK_THAT(tfe::cuda::synchronize(device),
             FailsWith(tfe::Code::InvalidArgument, "index -9223372036854775808 at position 0"));
  CHECK(tfe::cuda::synchronize(device));
}

TEST_CASE("a variable misses the update that a bad index led to, and a read says so") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto table = on_gpu(counting({4}), device);
  const auto rows = [&](std::int32_t last) {
    return tfe::gather(table, on_gpu(tfe::tensor<std::int32_t>({1, last}), device));
  };
  auto variable = tfe::unwrap(tfe::variable(tfe::zeros<float>({2}, device)));
  REQUIRE(variable.assign_add(rows(2) + rows(3)));
  REQUIRE(variable.assign_add(rows(2) + rows(4)));
  REQUIRE(variable.assign_add(rows(0)));
  CHECK_THAT(tfe::to_vector(variable), FailsWith(tfe::Code::InvalidArgument, "index 4"));
  CHECK(elements(variable) == Floats{3, 5});
}

TEST_CASE("a variable keeps its value if a bad index led to the one assigned") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const FewBlocks few;
  const std::int64_t count = GENERATE(as<std::int64_t>{}, 1, 4, 4099);
  const std::int64_t offset = GENERATE(as<std::int64_t>{}, 0, 1);
  const auto table = on_gpu(counting({2, count + 1}), device);
  const auto part_of_row = [&](std::int32_t row) {
    const auto whole = tfe::gather(table, tfe::tensor<std::int32_t>(row, device));
    return tfe::slice(whole, {offset}, {count});
  };
  const auto variable = tfe::unwrap(tfe::variable(tfe::zeros<float>({count}, device)));
  REQUIRE(variable.assign(part_of_row(1)));
  REQUIRE(variable.assign(part_of_row(2)));
  CHECK_THAT(tfe::to_vector(variable), FailsWith(tfe::Code::InvalidArgument, "index 2"));
  CHECK(elements(variable) == elements(part_of_row(1)));
}

TEST_CASE("a long run of checks without a read loses no failure") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto table = on_gpu(counting({4}), device);
  const auto good = on_gpu(tfe::tensor<std::int32_t>({3, 2}), device);
  const auto bad = on_gpu(tfe::tensor<std::int32_t>({3, 5}), device);
  const bool fails = GENERATE(false, true);
  auto total = tfe::zeros<float>({2}, device);
  for (int i = 0; i < 700; ++i) total = total + tfe::gather(table, fails && i == 300 ? bad : good);
  if (fails) {
    CHECK_THAT(tfe::to_vector(total), FailsWith(tfe::Code::InvalidArgument, "index 5"));
  } else {
    CHECK(elements(total) == Floats{2100, 1400});
  }
}

TEST_CASE("what an op finds in a failed op's output is no second failure") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto table = on_gpu(tfe::tensor<std::int32_t>({9, 9}), device);
  const auto ids = tfe::gather(table, on_gpu(tfe::tensor<std::int32_t>({0, 2}), device));
  CHECK_THAT(tfe::to_vector(tfe::gather(table, ids)),
             FailsWith(tfe::Code::InvalidArgument, "index 2 at position 1"));
  CHECK(tfe::cuda::synchronize(device));
}

TEST_CASE("threads that update one variable miss only the updates that their bad indices led to") {
  const GpuContext context;
  const auto device = gpu_of(context);
  const auto table = tfe::ones<float>({4}, device);
  const auto good = on_gpu(tfe::tensor<std::int32_t>({3, 2}), device);
  const auto bad = on_gpu(tfe::tensor<std::int32_t>({3, 5}), device);
  const auto total = tfe::unwrap(tfe::variable(tfe::zeros<float>({2}, device)));
  const auto work = [&] {
    for (int i = 0; i < 100; ++i) {
      const auto rows = tfe::gather(table, i % 10 == 0 ? bad : good) + tfe::gather(table, good);
      // It may fail at once, if another thread's wait has decided the check.
      static_cast<void>(total.assign_add(rows));
      if (i % 7 == 0) static_cast<void>(tfe::cuda::synchronize(device));
    }
  };
  {
    const std::array<std::jthread, 3> threads = {std::jthread(work), std::jthread(work),
                                                 std::jthread(work)};
  }
  static_cast<void>(tfe::cuda::synchronize(device));
  CHECK(elements(total) == Floats{540, 540});
}

TEST_CASE("an op without a CUDA kernel runs on the CPU only under soft placement") {
  const auto invert = [](const GpuContext& context) {
    auto op = tfe::unwrap(tfe::DynamicOp::create("MatrixInverse", tfe::all_ops()));
    op.add_input(on_gpu(tfe::tensor<float>({{2, 0}, {0, 4}}), gpu_of(context)));
    return op.execute();
  };
  CHECK_THAT(invert(gpu_context()), FailsWith(tfe::Code::NotFound, "soft_placement"));
  const GpuContext soft({.soft_placement = true});
  const tfe::AnyTensor inverse = tfe::unwrap(invert(soft))[0];
  CHECK(inverse.device_name() == gpu().name());
  CHECK(elements(tfe::as<float, tfe::Cuda>(inverse)) == Floats{0.5, 0, 0, 0.25});
}

TEST_CASE("a stop request refuses further ops on a GPU") {
  const auto x = on_gpu(counting({3}));
  std::stop_source source;
  {
    const tfe::StopScope scope(source.get_token());
    CHECK(elements(x + x) == Floats{0, 2, 4});
    source.request_stop();
    check_fails(x + x, tfe::Code::Cancelled, "AddV2");
  }
  CHECK(elements(x + x) == Floats{0, 2, 4});
}

TEST_CASE("threads share a GPU, and each hears only of its own bad index") {
  const auto table = on_gpu(counting({100}));
  std::atomic<int> wrong = 0;
  const auto work = [&](std::int32_t thread) {
    for (std::int32_t i = 0; i < 60; ++i) {
      const bool is_bad = (i + thread) % 7 == 0;
      const auto indices = on_gpu(tfe::tensor<std::int32_t>({thread, is_bad ? -1 - thread : i}));
      const auto total = tfe::item(tfe::sum(tfe::gather(table, indices) * 2));
      const std::string complaint = fmt::format("index {} ", -1 - thread);
      const bool is_right =
          is_bad ? !total && total.error().to_string().find(complaint) != std::string::npos
                 : total && *total == static_cast<float>(2 * (thread + i));
      wrong += is_right ? 0 : 1;
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::int32_t thread = 0; thread < 4; ++thread) threads.emplace_back(work, thread);
  }
  CHECK(wrong == 0);
}

}  // namespace cuda_device_test
