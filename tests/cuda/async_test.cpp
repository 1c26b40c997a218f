// Executors, rendezvous and queues, with GPU tensors.

#include <tfe/all_ops.hpp>
#include <tfe/async.hpp>
#include <tfe/resources.hpp>
#include <thread>

#include "support/gpu.hpp"

namespace gpu_async {

using namespace test;
using tfe::Code;

TEST_CASE("an executor queues a GPU's ops, copies, gradients and updates") {
  GpuContext context;
  tfe::Executor executor;
  REQUIRE(tfe::set_executor(context, executor));
  const auto weights = tfe::unwrap(tfe::variable(tfe::copy_to(counting({3}), gpu_of(context))));
  tfe::Sgd optimizer({weights}, {.learning_rate = 0.25});
  for (int step = 0; step < 3; ++step) {
    tfe::GradientTape tape;
    const auto loss = tfe::sum(tfe::copy_to(weights * weights, context.device()));
    REQUIRE(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  }
  CHECK_THAT(tfe::copy_to(weights, other_gpu_of(context)) * 8, AllEqual({0, 1, 2}));
  CHECK(tfe::async_wait(context));
}

TEST_CASE("two executors keep the order of a GPU variable's uses") {
  const auto total = tfe::unwrap(tfe::variable(tfe::tensor<float>(0, gpu())));
  tfe::Executor adding;
  tfe::Executor doubling;
  for (int round = 0; round < 10; ++round) {
    {
      const tfe::ExecutorScope scope(adding);
      REQUIRE(total.assign_add(1));
    }
    const tfe::ExecutorScope scope(doubling);
    REQUIRE(total.assign(total * 2));
  }
  CHECK(only(total) == 2046);
}

TEST_CASE("bad data on a GPU fails the read, and not the executor") {
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  const auto quotient = tfe::tensor<int>({1, 2}, gpu()) / 0;
  CHECK(executor.wait());
  CHECK_THAT(tfe::to_vector(quotient), FailsWith(Code::InvalidArgument, "Div"));
}

TEST_CASE("a rendezvous passes tensors between GPUs and the CPU") {
  GpuContext context;
  const tfe::Step step = tfe::unwrap(tfe::begin_step({}, context.device()));
  const tfe::Rendezvous first(step.id(), gpu_of(context));
  const tfe::Rendezvous last(step.id(), other_gpu_of(context));
  const auto x = on_gpu(counting({3}), gpu_of(context));

  std::jthread relay(
      [&] { tfe::unwrap(last.send("back", -last.receive<float, tfe::Cuda>("out"))); });
  CHECK(first.send("out", x + 1));
  CHECK_THAT(step.receive<float>("back"), AllEqual({-1, -2, -3}));

  REQUIRE(first.send("same", x));
  const auto same = tfe::unwrap(first.receive<float, tfe::Cuda>("same"));
  CHECK(tfe::detail::gpu::address_of(same) == tfe::detail::gpu::address_of(x));
  REQUIRE(step.send("up", tfe::tensor<float>({4, 5}, context.device())));
  CHECK_THAT((first.receive<float, tfe::Cuda>("up") + 1), AllEqual({5, 6}));

  check_invalid(step.send("astray", x), "a kernel for GPU can't run on");
  check_invalid(first.receive<float>("astray"), "a kernel for CPU can't run on");
}

TEST_CASE("a tensor that a GPU computed from bad data stays bad through a rendezvous") {
  const tfe::Rendezvous place(-1, gpu());
  REQUIRE(place.send("bad", tfe::tensor<int>({1, 2}, gpu()) / 0));
  const auto received = place.receive<int, tfe::Cuda>("bad");
  CHECK_THAT(received, FailsWith(Code::InvalidArgument, "Div"));
}

TEST_CASE("a queue stays on the host, and is given copies of GPU tensors") {
  GpuContext context;
  const auto queue = tfe::unwrap(tfe::fifo_queue<float>({.shapes = {{3}}}, context.device()));
  const auto x = on_gpu(counting({3}), gpu_of(context));
  REQUIRE(queue.enqueue(tfe::copy_to(x, context.device())));
  auto enqueue = tfe::unwrap(tfe::DynamicOp::create("QueueEnqueueV2", tfe::all_ops()));
  REQUIRE(enqueue.add_input(queue.resource()).add_input_list({-x}).execute());
  CHECK_THAT(queue.dequeue_many(2), AllEqual({{0, 1, 2}, {0, -1, -2}}));
}

}  // namespace gpu_async
