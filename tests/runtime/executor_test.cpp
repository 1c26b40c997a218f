#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <tfe/all_ops.hpp>
#include <tfe/custom_op.hpp>
#include <thread>

#include "support/async_ops.hpp"

using namespace test;

namespace executor_tests {

using namespace std::chrono_literals;
using tfe::Code;
using tfe::code_of;
using tfe::Executor;
using tfe::ExecutorScope;
using tfe::KernelContext;
using tfe::Status;

FloatResult one() { return tfe::tensor<float>({1}); }

/// Whether an op on `x`, called here, runs on another thread.
bool runs_elsewhere(const FloatResult& x) {
  std::thread::id runner;
  elements(scripted(x, [&](KernelContext&) {
    runner = std::this_thread::get_id();
    return Status();
  }));
  return runner != std::this_thread::get_id();
}

TEST_CASE("E1: an executor runs its ops in order") {
  std::vector<int> order;
  Executor executor;
  const ExecutorScope scope(executor);
  for (int i = 0; i < 100; ++i) {
    REQUIRE(scripted(one(), [&order, i](KernelContext&) {
      order.push_back(i);
      return Status();
    }));
  }
  REQUIRE(executor.wait());
  CHECK(order.size() == 100);
  CHECK(std::is_sorted(order.begin(), order.end()));
}

TEST_CASE("E1: two executors overlap, and one waits for the other's handles") {
  KernelGate gate;
  Executor first;
  Executor second;
  const ExecutorScope outer(first);
  const auto held = gate.hold(one());
  const ExecutorScope inner(second);
  CHECK(only(one() + 1) == 2);
  const auto sum = held + 2;
  CHECK(code_of(second.wait_for(1ms)) == Code::DeadlineExceeded);
  gate.open();
  CHECK(only(sum) == 3);
}

TEST_CASE("E1: a scope affects only its thread, and scopes end in any order") {
  Executor async;
  Executor sync({.async = false});
  CHECK((async.is_async() && !sync.is_async()));
  std::optional<ExecutorScope> outer(async);
  CHECK(runs_elsewhere(one()));
  bool on_another_thread = true;
  std::jthread([&] { on_another_thread = runs_elsewhere(one()); }).join();
  CHECK(!on_another_thread);
  std::optional<ExecutorScope> inner(sync);
  CHECK(!runs_elsewhere(one()));
  outer.reset();
  inner.reset();
  CHECK(!runs_elsewhere(one()));
}

TEST_CASE("a context's executor serves its threads that have none, while it lives") {
  tfe::Context<tfe::Cpu> context({.threads = 1});
  const auto x = tfe::tensor<float>({1}, context.device());
  std::optional<Executor> executor(std::in_place);
  REQUIRE(tfe::set_executor(context, *executor));
  bool on_another_thread = false;
  std::jthread([&] { on_another_thread = runs_elsewhere(x); }).join();
  CHECK(on_another_thread);
  CHECK(!runs_elsewhere(one()));
  {
    Executor sync({.async = false});
    const ExecutorScope scope(sync);
    CHECK(!runs_elsewhere(x));
  }
  CHECK(runs_elsewhere(x));
  executor.reset();
  CHECK(!runs_elsewhere(x));

  tfe::Context<tfe::Cpu> broken({.threads = -1});
  CHECK(code_of(tfe::set_executor(broken, executor.emplace())) == Code::InvalidArgument);
  CHECK(code_of(tfe::async_wait(broken)) == Code::InvalidArgument);
}

TEST_CASE("E2: a sync op waits for pending inputs, and its error leaves the next op alone") {
  KernelGate gate;
  Executor async;
  Executor sync({.async = false});
  const ExecutorScope outer(async);
  const auto held = gate.hold(one());
  const ExecutorScope inner(sync);
  const std::jthread opener([&] { gate.open(); });
  CHECK(only(held + 1) == 2);
  check_fails(failing(held), Code::DataLoss, "Scripted: it broke");
  CHECK(only(held + 2) == 3);
  CHECK(sync.wait());
}

TEST_CASE("E3: ops return pending handles; dtype and shape errors come at once") {
  tfe::OpTable table;
  table.add<Scripted>();
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  const auto held = gate.hold(tfe::tensor<float>({1, 2, 3}));
  const auto doubled = held * 2;
  CHECK(tfe::unwrap(tfe::shape(doubled)) == tfe::Shape{3});
  check_invalid(doubled + tfe::tensor<float>({1, 2}), "don't broadcast");
  auto by_name = tfe::unwrap(tfe::DynamicOp::create("Scripted", table));
  check_fails(by_name.add_input(tfe::tensor<int>({1})).execute(), Code::NotFound, "no kernel");
  CHECK(executor.in_flight() == 2);
  gate.open();
  CHECK(elements(doubled) == Floats{2, 4, 6});
  CHECK(executor.wait());
  CHECK(executor.in_flight() == 0);
}

TEST_CASE("E3, C8: a kernel's error comes on a read or a wait, with the line of its op") {
  Executor executor;
  const ExecutorScope scope(executor);
  const auto [broken, line] = std::pair(failing(one()), tfe::Location::current().line());
  REQUIRE(broken);
  for (const tfe::Error& error : {tfe::item(broken).error(), executor.wait().error()}) {
    CHECK(error.code() == Code::DataLoss);
    CHECK(error.op() == "Scripted");
    CHECK(error.location().line() == line);
  }
}

TEST_CASE("E4: a failure poisons every queued op, and new ops and waits return it") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  const auto earlier = gate.hold(one());
  const auto related = failing(earlier) + 1;
  bool ran = false;
  const auto unrelated = scripted(one(), [&](KernelContext&) {
    ran = true;
    return Status();
  });
  gate.open();
  CHECK(code_of(tfe::item(related)) == Code::DataLoss);
  CHECK(code_of(tfe::item(unrelated)) == Code::DataLoss);
  CHECK(!ran);
  CHECK(only(earlier) == 1);
  CHECK(code_of(one() + 1) == Code::DataLoss);
  CHECK(code_of(executor.wait()) == Code::DataLoss);
  CHECK(code_of(executor.wait_for(1h)) == Code::DataLoss);
  CHECK(code_of(executor.status()) == Code::DataLoss);
}

TEST_CASE("E5: after clear_error new ops run, and a poisoned handle poisons again") {
  Executor executor;
  const ExecutorScope scope(executor);
  const auto poisoned = failing(one());
  REQUIRE(!tfe::item(poisoned));
  executor.clear_error();
  CHECK(only(one() + 1) == 2);
  CHECK(executor.wait());
  CHECK(code_of(tfe::item(poisoned)) == Code::DataLoss);
  CHECK(poisoned + 1);
  CHECK(executor.wait().error().op() == "Scripted");
}

TEST_CASE("E6: at the limit a call waits for room; zero is no limit") {
  KernelGate gate;
  SECTION("limited") {
    Executor executor({.max_in_flight = 2});
    const ExecutorScope scope(executor);
    std::atomic<bool> opened = false;
    const auto second = gate.hold(one()) + 1;
    const std::jthread opener([&] {
      opened = code_of(executor.wait_for(2ms)) == Code::DeadlineExceeded;
      gate.open();
    });
    const auto third = second + 1;
    CHECK(opened);
    CHECK(only(third) == 3);
  }
  SECTION("unlimited") {
    Executor executor({.max_in_flight = 0});
    const ExecutorScope scope(executor);
    auto sum = gate.hold(one());
    for (int i = 0; i < 30'000; ++i) sum = sum + 1;
    CHECK(executor.in_flight() == 30'001);
    gate.open();
    CHECK(only(sum) == 30'001);
  }
}

TEST_CASE("E7: destroying an executor finishes its queue, and the thread goes back") {
  KernelGate gate;
  std::optional<Executor> executor(std::in_place);
  const ExecutorScope scope(*executor);
  const auto sum = gate.hold(one()) + 1;
  const std::jthread opener([&] { gate.open(); });
  executor.reset();
  CHECK(!runs_elsewhere(one()));
  CHECK(only(sum) == 2);
}

TEST_CASE("B8: async_wait drains all the context's executors, and clears their error") {
  tfe::Context<tfe::Cpu> context({.threads = 1});
  const auto x = tfe::tensor<float>({1}, context.device());
  KernelGate gate;
  Executor slow;
  Executor broken;
  Executor stranger;
  std::jthread([&] {
    const ExecutorScope scope(broken);
    CHECK(failing(x));
    const ExecutorScope other(stranger);
    CHECK(failing(one()));
  }).join();
  const ExecutorScope scope(slow);
  REQUIRE(gate.hold(x));
  const std::jthread opener([&] { gate.open(); });
  CHECK(code_of(tfe::async_wait(context)) == Code::DataLoss);
  CHECK(slow.in_flight() == 0);
  CHECK(broken.status());
  CHECK(tfe::async_wait(context));
  CHECK(!stranger.wait());
}

TEST_CASE("C7, C8, C9: a prepared op picks its executor on each run, and keeps its step id") {
  std::vector<std::pair<std::thread::id, std::int64_t>> runs;
  tfe::Op<Scripted> op({[&](KernelContext& context) {
    runs.emplace_back(std::this_thread::get_id(), context.step_id());
    return Status();
  }});
  op.set_step_id(7);
  Executor executor;
  {
    const ExecutorScope scope(executor);
    elements(op(one()));
  }
  elements(op(one()));
  CHECK(runs.at(0).first != std::this_thread::get_id());
  CHECK(runs.at(0).second == 7);
  CHECK(runs.at(1).first == std::this_thread::get_id());
}

TEST_CASE("a wait with a deadline leaves the ops running") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  const auto held = gate.hold(one());
  check_fails(executor.wait_for(-1s), Code::DeadlineExceeded, "1 op(s) unfinished");
  gate.open();
  CHECK(executor.wait_for(std::chrono::hours::max()));
  CHECK(only(held) == 1);
}

TEST_CASE("the caller's placement policy applies at the call") {
  const tfe::Context<tfe::Cpu> context(
      {.threads = 1, .cpu_devices = 2, .placement = tfe::PlacementPolicy::Explicit});
  Executor executor;
  const ExecutorScope scope(executor);
  const auto x = tfe::tensor<float>({1}, context.device(0)) + 1;
  const auto y = tfe::tensor<float>({1}, context.device(1)) + 1;
  check_invalid(x + y, "use copy_to");
  const tfe::PlacementScope silent(tfe::PlacementPolicy::Silent);
  CHECK(only(x + y) == 4);
}

TEST_CASE("an op on what the caller may change next has ended when it returns") {
  Executor executor;
  const ExecutorScope scope(executor);
  std::array<float, 2> memory = {1, 2};
  const auto doubled = tfe::reshape(tfe::wrap(memory, {2}), {1, 2}) * 2;
  float factor = 3;
  const auto tripled = tfe::map([&](float e) { return e * factor; }, doubled * 1);
  memory = {};
  factor = 0;
  CHECK(executor.in_flight() == 0);
  CHECK(elements(tripled) == Floats{6, 12});
}

TEST_CASE("memory lent with a deleter is kept until its ops have run, and is never written") {
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  std::array<float, 2> memory = {1, 2};
  bool returned = false;
  REQUIRE(gate.hold(one()));
  const auto doubled = tfe::wrap(memory, {2}, [&] { returned = true; }) * 2;
  CHECK(!returned);
  gate.open();
  CHECK(elements(doubled) == Floats{2, 4});
  CHECK(returned);
  CHECK(memory == std::array<float, 2>{1, 2});
}

TEST_CASE("ops write over rvalues, pending or not, and never over a value that is held") {
  auto x = tfe::tensor<float>({1, 2});
  const void* buffer = address(x);
  Executor executor;
  std::optional<ExecutorScope> scope(executor);
  auto y = (std::move(x) + 1) * 2 + 1;
  CHECK(address(y) == buffer);
  CHECK(elements(FloatResult(y) + 1) == Floats{6, 8});
  auto twice = y + 0;
  REQUIRE(executor.wait());
  scope.reset();
  auto z = std::move(y) + 1;
  CHECK(address(z) == buffer);
  CHECK(elements(z) == Floats{6, 8});
  const auto& same = twice;
  const auto square = std::move(twice) * same;
  CHECK(elements(square) == Floats{25, 49});
}

TEST_CASE("memory stays level while one thread frees what another allocates") {
  const auto x = tfe::tensor<float>(Floats(16'384, 1));
  tfe::release_cached_memory();
  Executor executor({.max_in_flight = 8});
  const ExecutorScope scope(executor);
  for (int i = 0; i < 200; ++i) tfe::unwrap(tfe::values(x + tfe::tensor<float>(1)));
  CHECK(tfe::detail::block_pool.cached_bytes() < 2 * tfe::detail::pool_budget_for_strays);
}

TEST_CASE("a kernel may call ops, also from its chunks, but can't wait for its own executor") {
  tfe::Context<tfe::Cpu> context({.threads = 2});
  const auto x = tfe::tensor<float>({1}, context.device());
  Executor executor;
  REQUIRE(tfe::set_executor(context, executor));
  std::atomic<int> right = 0;
  Code waited = Code::Ok;
  elements(scripted(x, [&](KernelContext& kernel) {
    waited = code_of(executor.wait());
    right += only(x + 1) == 2;
    return kernel.parallel_for(64, 1,
                               [&](std::int64_t, std::int64_t) { right += only(x + 1) == 2; });
  }));
  CHECK(right == 65);
  CHECK(waited == Code::FailedPrecondition);
}

TEST_CASE("what a queued kernel throws becomes its error") {
  Executor executor;
  const ExecutorScope scope(executor);
  const auto action = [](KernelContext&) -> Status { throw std::runtime_error("oops"); };
  check_fails(tfe::item(scripted(one(), action)), Code::Unknown, "the kernel threw: oops");
}

TEST_CASE("a context may end with work in flight") {
  KernelGate gate;
  Executor executor;
  std::optional<tfe::Context<tfe::Cpu>> context(tfe::ContextOptions{.threads = 2});
  REQUIRE(tfe::set_executor(*context, executor));
  const auto sum = gate.hold(tfe::tensor<float>(Floats(1 << 17, 1), context->device())) + 1;
  context.reset();
  gate.open();
  CHECK(elements(sum + 1).back() == 3);
}

TEST_CASE("an executor's own op may destroy it") {
  KernelGate gate;
  auto executor = std::make_unique<Executor>();
  const ExecutorScope scope(*executor);
  const auto last = scripted(gate.hold(one()),
                             [&](KernelContext&) {
                               executor.reset();
                               return Status();
                             }) +
                    1;
  gate.open();
  CHECK(only(last) == 2);
  CHECK(executor == nullptr);
}

TEST_CASE("threads may share an executor") {
  Executor executor({.max_in_flight = 3});
  std::array<float, 3> sums{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(sums.size());
    for (float& result : sums) {
      threads.emplace_back([&] {
        const ExecutorScope scope(executor);
        auto sum = one();
        for (int i = 0; i < 200; ++i) sum = sum + 1;
        result = only(sum);
      });
    }
  }
  CHECK(sums == std::array<float, 3>{201, 201, 201});
}

TEST_CASE("a forked child runs ops itself, and what was queued is Aborted there") {
  KernelGate gate;
  std::optional<Executor> executor(std::in_place);
  const ExecutorScope scope(*executor);
  const auto done = one() + 1;
  const auto held = gate.hold(done);
  gate.await_arrival();
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    const bool right = only(done + 1) == 3 && code_of(tfe::item(held)) == Code::Aborted &&
                       code_of(executor->wait()) == Code::Aborted;
    executor.reset();
    _exit(right ? 0 : 1);
  }
  gate.open();
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(only(held) == 2);
}

}  // namespace executor_tests
