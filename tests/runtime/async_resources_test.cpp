// Queues and named variables over async ops.

#include <chrono>
#include <optional>
#include <tfe/resources.hpp>
#include <thread>

#include "support/async_ops.hpp"

using namespace test;

namespace async_resources_tests {

using namespace std::chrono_literals;
using tfe::Code;
using tfe::code_of;

TEST_CASE("a queued dequeue waits for a later enqueue, or for a stop request") {
  const auto queue = tfe::unwrap(tfe::fifo_queue<float>());
  tfe::Executor executor;
  tfe::CancellationManager manager;
  std::optional<tfe::ExecutorScope> scope(executor);
  const tfe::StopScope stop(manager.token());
  const auto served = queue.dequeue();
  const auto starved = queue.dequeue();
  scope.reset();
  REQUIRE(queue.enqueue(7));
  CHECK(only(served) == 7);
  manager.cancel();
  CHECK(code_of(tfe::item(starved)) == Code::Cancelled);
}

TEST_CASE("a named variable's queued opening and destruction come before later uses") {
  const auto first = tfe::unwrap(tfe::named_variable("queued", tfe::tensor<float>({1, 2})));
  KernelGate gate;
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  const auto again = tfe::unwrap(tfe::named_variable("queued", tfe::tensor<float>({0})));
  CHECK(elements(again) == Floats{1, 2});
  REQUIRE(gate.hold(tfe::tensor<float>({0})));
  REQUIRE(tfe::destroy(again));
  const std::jthread opener([&] {
    if (!executor.wait_for(2ms)) gate.open();
  });
  CHECK(!first.shape().has_rank());
}

}  // namespace async_resources_tests
