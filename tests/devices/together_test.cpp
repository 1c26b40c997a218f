// Features that are tested apart elsewhere, used together.

#include <array>
#include <chrono>
#include <optional>
#include <tfe/custom_op.hpp>
#include <tfe/monitoring.hpp>

#include "devices/parallel_fixtures.hpp"
#include "support/async_ops.hpp"
#include "support/resources.hpp"

namespace together_test {

using namespace test;
using parallel_fixtures::Cpus;
using parallel_fixtures::Parts;
using parallel_fixtures::parts_of;
using tfe::Code;
using tfe::Executor;
using tfe::ExecutorScope;
using tfe::unwrap;
using Queue = tfe::FifoQueue<float>;

void await_waiters(const Queue& queue, std::size_t count) {
  using tfe::detail::TupleQueue;
  const auto state = std::static_pointer_cast<TupleQueue>(
      unwrap(tfe::detail::object_behind(queue.resource(), tfe::detail::resource_kind<TupleQueue>)));
  spin_until([&] {
    const auto now = state->elements.snapshot();
    return now.producers + now.consumers == count;
  });
}

/// How `call` ends under a short deadline, which is `Cancelled` if it waits for a closed gate.
template <class Call>
Code outcome_soon(const Call& call) {
  tfe::CancellationManager manager;
  unwrap(manager.cancel_after(std::chrono::milliseconds(10)));
  const tfe::StopScope scope(manager.token());
  return tfe::code_of(call());
}

TEST_CASE_METHOD(Cpus, "B7: cache stats count live step rendezvous, which clearing leaves") {
  CHECK(context.cache_stats().step_rendezvous == 0);
  tfe::Step step = unwrap(tfe::begin_step({}, context.device()));
  context.clear_caches();
  CHECK(context.cache_stats().step_rendezvous == 1);
  step.end();
  CHECK(context.cache_stats().step_rendezvous == 0);
}

TEST_CASE_METHOD(Cpus, "destroying or cleaning up a queue ends the calls that wait on it") {
  const tfe::QueueOptions options = {.capacity = 1, .name = {"q", "input"}};
  const Queue empty = unwrap(tfe::fifo_queue<float>(options, context.device()));
  Background consumer([&] { return empty.dequeue(); });
  await_waiters(empty, 1);
  REQUIRE(tfe::destroy(empty));
  CHECK_THAT(consumer.get(), FailsWith(Code::Cancelled, "the queue was destroyed"));

  const Queue full = unwrap(tfe::fifo_queue<float>(options, context.device()));
  REQUIRE(full.enqueue(1));
  Background producer([&] { return full.enqueue(2); });
  await_waiters(full, 1);
  REQUIRE(tfe::ResourceManager(context.device()).cleanup("input"));
  CHECK_THAT(producer.get(), FailsWith(Code::Cancelled, "the queue was destroyed"));
}

TEST_CASE("a producer whose executor fails still releases its consumers") {
  const bool closes_first = GENERATE(true, false);
  const Queue queue = unwrap(tfe::fifo_queue<float>());
  KernelGate gate;
  Executor executor;
  {
    const ExecutorScope scope(executor);
    REQUIRE(queue.enqueue(1));
    const auto broken = failing(gate.hold(tfe::tensor<float>(2)));
    REQUIRE(queue.enqueue(broken));
    if (closes_first) CHECK(queue.close());
    gate.open();
    CHECK(tfe::code_of(executor.wait()) == Code::DataLoss);
    if (!closes_first) CHECK(queue.close());
    CHECK(queue.close());  // This one fails when it runs, which must not hide the first failure.
  }
  CHECK(tfe::code_of(executor.wait()) == Code::DataLoss);
  REQUIRE(queue.is_closed() == true);
  CHECK(only(queue.dequeue()) == 1);
  CHECK(tfe::code_of(queue.dequeue()) == Code::OutOfRange);
}

TEST_CASE("the end of a context ends a queued dequeue") {
  Executor executor;
  std::optional<tfe::Context<tfe::Cpu>> context(std::in_place);
  REQUIRE(tfe::set_executor(*context, executor));
  const Queue queue = unwrap(tfe::fifo_queue<float>({}, context->device()));
  const auto pending = queue.dequeue();
  await_waiters(queue, 1);
  context.reset();
  CHECK_THAT(tfe::item(pending), FailsWith(Code::Cancelled, "the context has ended"));
}

TEST_CASE_METHOD(Cpus, "J4: on a parallel device too, a name is one variable to a tape") {
  const auto first = unwrap(tfe::named_variable("w", packed({{1}, {2}})));
  const auto second = unwrap(tfe::named_variable<float>("w", parallel));
  tfe::GradientTape tape;
  CHECK(parts_of(tape.gradient(first * second, first)) == Parts{{2}, {4}});
  CHECK(elements(tfe::named_variable<float>("w", context.device(1))) == Floats{2});
}

TEST_CASE_METHOD(Cpus, "a named parallel variable has the shape of its value, if it has one") {
  REQUIRE(tfe::named_variable("w", packed({{1}, {2}})));
  const auto same = unwrap(tfe::named_variable("w", packed({{0, 0}, {0, 0}})));
  CHECK(same.shape() == tfe::Shape{1});
  REQUIRE(tfe::destroy(same));
  CHECK_FALSE(same.shape().has_rank());
  REQUIRE(same.assign(3));
  CHECK(parts_of(same) == Parts{{3}, {3}});
}

TEST_CASE_METHOD(Cpus, "a parallel op waits for what is queued on its components' variables") {
  const auto whole = unwrap(tfe::named_variable("w", packed({{1}, {2}})));
  const auto whole_step = packed({{100}, {100}});
  const auto part = unwrap(tfe::named_variable<float>("w", context.device(0)));
  KernelGate gate;
  Executor executor;
  const ExecutorScope scope(executor);
  REQUIRE(part.assign_add(gate.hold(plain({10}))));
  CHECK(outcome_soon([&] { return whole.assign_add(whole_step); }) == Code::Cancelled);
  gate.open();
  CHECK(parts_of(whole) == Parts{{11}, {2}});
}

TEST_CASE_METHOD(Cpus, "a started op that borrows from its caller has ended when it returns") {
  const auto x = packed({{1}, {2}});
  float scale = 2;
  const auto mapped =
      parallel.start_execute([&] { return tfe::map([&](auto v) { return v * scale; }, x); });
  scale = 0;
  CHECK(parts_of(mapped.join()) == Parts{{2}, {4}});

  std::array<float, 1> memory = {3};
  const auto lent = tfe::replicate(tfe::wrap(memory, {1}, context.device()), parallel);
  const auto product = parallel.start_execute([&] { return lent * x; });
  memory[0] = 0;
  CHECK(parts_of(product.join()) == Parts{{3}, {6}});
}

TEST_CASE_METHOD(Cpus, "a stop ends the wait for a started op's output, and leaves that op alone") {
  KernelGate gate;
  FloatResult pending;
  const auto running =
      parallel.start_execute([&] { return pending = gate.hold(packed({{1}, {2}})); });
  CHECK(outcome_soon([&] { return pending * pending; }) == Code::Cancelled);
  gate.open();
  CHECK(parts_of(running.join()) == Parts{{1}, {2}});
}

TEST_CASE_METHOD(Cpus, "a rendezvous refuses a parallel device, whose parts it would mix up") {
  const tfe::Rendezvous meeting(7, parallel);
  check_fails(meeting.send("x", packed({{1}, {2}})), Code::Unimplemented, "use unpack");
  check_fails(meeting.receive<float>("x"), Code::Unimplemented, "use unpack");
}

TEST_CASE_METHOD(Cpus, "dropout and its gradient agree on each component, over pending parts") {
  Executor executor;
  const ExecutorScope scope(executor);
  const auto x = tfe::replicate(plain(Floats(200, 1)) * 1, parallel);
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::dropout(x, 0.5);
  const Parts dropped = parts_of(y);
  CHECK(parts_of(tape.gradient(y, x)) == dropped);
  CHECK(dropped[0] != dropped[1]);
}

TEST_CASE("a memory limit fails queued and parallel ops, which give everything back") {
  tfe::ContextOptions options = {.cpu_devices = 2};
  options.memory_limit = 1000;
  tfe::Context<tfe::Cpu> context(options);
  const auto parallel = Cpus::over_all(context, 2);
  const auto x = tfe::tensor(Floats(100, 1), context.device());
  const auto both = tfe::replicate(x, parallel);
  CHECK_THAT(both * both, FailsWith(Code::ResourceExhausted, "on component"));
  Executor executor;
  {
    const ExecutorScope scope(executor);
    const auto fits = x * x;
    CHECK_THAT(tfe::values(fits * x), FailsWith(Code::ResourceExhausted, "memory limit"));
  }
  CHECK(tfe::code_of(tfe::async_wait(context)) == Code::ResourceExhausted);
  CHECK(unwrap(context.memory_stats()).bytes_in_use == 400);
}

TEST_CASE_METHOD(Cpus, "a profiler counts the bytes of uneven parts where they are made") {
  const auto x = packed({{1}, {2, 3}});
  const tfe::monitoring::Profiler profiler;
  REQUIRE(x * x);
  Int64s bytes;
  for (const auto& row : profiler.rows()) bytes.push_back(row.output_bytes);
  std::ranges::sort(bytes);
  // The parallel device's row, and one for each part's device.
  CHECK(bytes == Int64s{0, 4, 8});
}

}  // namespace together_test
