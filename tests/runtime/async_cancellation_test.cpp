// Stop requests that reach queued, waiting and running ops.

#include <array>
#include <chrono>
#include <optional>
#include <thread>

#include "support/async_ops.hpp"

using namespace test;

namespace async_cancellation_tests {

using namespace std::chrono_literals;
using tfe::CancellationManager;
using tfe::Code;
using tfe::code_of;
using tfe::Executor;
using tfe::ExecutorScope;
using tfe::StopScope;

FloatResult one() { return tfe::tensor<float>({1}); }

TEST_CASE("F7: under a cancelled manager a plain op is Cancelled without running") {
  Executor executor({.async = GENERATE(false, true)});
  const ExecutorScope scope(executor);
  CancellationManager manager;
  const StopScope stop(manager.token());
  const auto before = one() + 1;
  REQUIRE(executor.wait());
  manager.cancel();
  check_fails(failing(one()), Code::Cancelled, "Scripted");
  CHECK(executor.wait());
  CHECK(only(before) == 2);
}

TEST_CASE("F7: a blocked op ends Cancelled") {
  KernelGate gate;
  Executor executor({.async = GENERATE(false, true)});
  const ExecutorScope scope(executor);
  CancellationManager manager;
  const StopScope stop(manager.token());
  const std::jthread canceller([&] {
    gate.await_arrival();
    manager.cancel();
  });
  check_fails(tfe::item(gate.hold(one())), Code::Cancelled, "Scripted");
}

TEST_CASE("a queued op keeps the tokens of scopes and ops that have ended") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  std::array<CancellationManager, 3> managers;
  const auto held = gate.hold(one());
  FloatResult queued;
  {
    const StopScope outer(managers[0].token());
    const StopScope inner(managers[1].token());
    tfe::Op<tfe::ops::AddV2> add;
    add.set_stop_token(managers[2].token());
    queued = add(held, 1);
  }
  managers.at(GENERATE(0U, 1U, 2U)).cancel();
  gate.open();
  CHECK(code_of(executor.wait()) == Code::Cancelled);
  CHECK(tfe::item(queued).error().op() == "AddV2");
  CHECK(only(held) == 1);
}

TEST_CASE("a queued op's reader learns of its cancellation before its turn comes") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  REQUIRE(gate.hold(one()));
  CancellationManager manager;
  std::optional<StopScope> stop(manager.token());
  const auto queued = one() + 1;
  stop.reset();
  REQUIRE(manager.cancel_after(1ms));
  CHECK(code_of(tfe::item(queued)) == Code::Cancelled);
  gate.open();
  executor.clear_error();
  CHECK(only(one() + 2) == 3);
}

TEST_CASE("a stop request reaches a call that waits for room, and poisons nothing") {
  const auto variable = tfe::unwrap(tfe::variable(one()));
  KernelGate gate;
  Executor executor({.max_in_flight = 1});
  const ExecutorScope scope(executor);
  REQUIRE(gate.hold(one()));
  CancellationManager manager;
  const StopScope stop(manager.token());
  REQUIRE(manager.cancel_after(2ms));
  SECTION("with tensors") { check_fails(one() + 1, Code::Cancelled, "AddV2"); }
  SECTION("with a variable") { check_fails(variable + 1, Code::Cancelled, "AddV2"); }
  gate.open();
  CHECK(executor.wait());
}

TEST_CASE("a stop request reaches an op that waits for another executor's handle") {
  KernelGate gate;
  Executor producer;
  Executor consumer({.async = GENERATE(false, true)});
  const ExecutorScope outer(producer);
  const auto held = gate.hold(one());
  const ExecutorScope inner(consumer);
  CancellationManager manager;
  tfe::Op<tfe::ops::AddV2> add;
  add.set_stop_token(manager.token());
  REQUIRE(manager.cancel_after(2ms));
  check_fails(tfe::item(add(held, 1)), Code::Cancelled, "AddV2");
  CHECK(code_of(consumer.wait_for(1h)) != Code::DeadlineExceeded);
  gate.open();
  CHECK(only(held) == 1);
}

TEST_CASE("a stop request ends a queued kernel that is running") {
  const tfe::Context<tfe::Cpu> context({.threads = 1});
  Executor executor;
  const ExecutorScope scope(executor);
  CancellationManager manager;
  const StopScope stop(manager.token());
  int chunks = 0;
  const auto y =
      scripted(tfe::tensor<float>({1}, context.device()), [&](tfe::KernelContext& kernel) {
        return kernel.parallel_for(100, 1, [&](std::int64_t, std::int64_t) {
          if (++chunks == 3) manager.cancel();
        });
      });
  CHECK(code_of(tfe::item(y)) == Code::Cancelled);
  CHECK(chunks == 3);
}

TEST_CASE("a cancelled update leaves its variable untouched or wholly updated") {
  const auto ones = tfe::tensor<float>(Floats(1 << 16, 1));
  const auto total = tfe::unwrap(tfe::variable(ones));
  Executor executor;
  const ExecutorScope scope(executor);
  CancellationManager manager;
  const StopScope stop(manager.token());
  REQUIRE(manager.cancel_after(3ms));
  while (total.assign_add(ones)) {
  }
  CHECK(code_of(executor.wait_for(1h)) != Code::DeadlineExceeded);
  executor.clear_error();
  const Floats values = elements(total);
  CHECK(values == Floats(values.size(), values[0]));
}

}  // namespace async_cancellation_tests
