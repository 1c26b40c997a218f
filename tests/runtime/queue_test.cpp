#include <algorithm>
#include <numeric>
#include <optional>

#include "support/resources.hpp"

using namespace test;

namespace queues {

using tfe::Code;
using tfe::DType;
using Queue = tfe::FifoQueue<float>;
namespace ops = tfe::ops;

Queue scalars(std::int64_t capacity, const Floats& contents = {}) {
  const Queue queue = tfe::unwrap(tfe::fifo_queue<float>({capacity, {tfe::Shape()}}));
  tfe::unwrap(queue.enqueue_many(tfe::tensor(contents)));
  return queue;
}

/// Returns once this many calls are waiting on each side.
void await_blocked(const Queue& queue, std::size_t producers, std::size_t consumers) {
  using tfe::detail::TupleQueue;
  const auto state = std::static_pointer_cast<TupleQueue>(tfe::unwrap(
      tfe::detail::object_behind(queue.resource(), tfe::detail::resource_kind<TupleQueue>)));
  spin_until([&] {
    const auto now = state->elements.snapshot();
    return now.producers == producers && now.consumers == consumers;
  });
}

Floats drain(const Queue& queue) { return elements(queue.dequeue_many(tfe::unwrap(queue.size()))); }

TEST_CASE("J5: a queue holds tuples in order, and is unbounded by default") {
  const auto queue = tfe::unwrap(tfe::fifo_queue<float, int>());
  for (int i = 0; i < 100; ++i) REQUIRE(queue.enqueue(tfe::zeros<float>({i}), i));
  CHECK(queue.size() == 100);
  for (int i = 0; i < 100; ++i) {
    const auto [features, label] = tfe::unwrap(queue.dequeue());
    REQUIRE((features.size() == i && only(label) == i));
  }
}

TEST_CASE("batches are split and stacked along their first axis") {
  const auto queue = tfe::unwrap(tfe::fifo_queue<float, int, float>({.shapes = {{2}, {}, {0}}}));
  REQUIRE(queue.enqueue_many(tfe::tensor<float>({{0, 1}, {2, 3}, {4, 5}}),
                             tfe::tensor<int>({7, 8, 9}), tfe::zeros<float>({3, 0})));
  CHECK(elements(std::get<0>(tfe::unwrap(queue.dequeue()))) == Floats{0, 1});
  const auto [features, labels, empty] = tfe::unwrap(queue.dequeue_many(2));
  CHECK(features.shape() == tfe::Shape{2, 2});
  CHECK(elements(features) == Floats{2, 3, 4, 5});
  CHECK(elements(labels) == Int32s{8, 9});
  CHECK(empty.shape() == tfe::Shape{2, 0});
  CHECK(std::get<0>(tfe::unwrap(queue.dequeue_many(0))).shape() == tfe::Shape{0, 2});
}

TEST_CASE("J5: enqueue blocks when full, and producers are served in order") {
  const Queue queue = scalars(1, {0});
  Background first([&] { return queue.enqueue_many(tfe::tensor<float>({1, 2})); });
  await_blocked(queue, 1, 0);
  Background second([&] { return queue.enqueue(3); });
  await_blocked(queue, 2, 0);
  CHECK(queue.size() == 1);
  for (const float next : {0.0f, 1.0f, 2.0f, 3.0f}) CHECK(only(queue.dequeue()) == next);
  CHECK(first.get());
  CHECK(second.get());
}

TEST_CASE("J5: dequeue blocks when empty, in order, and a batch may exceed the capacity") {
  const Queue queue = scalars(GENERATE(0, 2));
  Background batch([&] { return queue.dequeue_many(3); });
  await_blocked(queue, 0, 1);
  Background single([&] { return queue.dequeue(); });
  await_blocked(queue, 0, 2);
  for (int i = 0; i < 4; ++i) REQUIRE(queue.enqueue(i));
  CHECK(elements(batch.get()) == Floats{0, 1, 2});
  CHECK(only(single.get()) == 3);
}

TEST_CASE("J5: a cancelled dequeue takes nothing, and the next in line goes on") {
  const Queue queue = scalars(-1, {1, 2});
  Background greedy([&] { return queue.dequeue_many(3); });
  await_blocked(queue, 0, 1);
  Background next([&] { return queue.dequeue(); });
  await_blocked(queue, 0, 2);
  greedy.cancel();
  CHECK(greedy.code() == Code::Cancelled);
  CHECK(only(next.get()) == 1);
  CHECK(drain(queue) == Floats{2});
}

TEST_CASE("J5: a cancelled enqueue says how much of it entered") {
  const Queue queue = scalars(2, {0});
  Background batch([&] { return queue.enqueue_many(tfe::tensor<float>({1, 2, 3})); });
  await_blocked(queue, 1, 0);
  Background single([&] { return queue.enqueue(4); });
  await_blocked(queue, 2, 0);
  single.cancel();
  CHECK(single.code() == Code::Cancelled);
  batch.cancel();
  CHECK(batch.get().error() ==
        tfe::Error(Code::Cancelled, "a stop was requested, after 1 of 3 elements had entered"));
  CHECK(drain(queue) == Floats{0, 1});
}

TEST_CASE("an op's own stop token ends its wait, and a stopped thread can still close") {
  const Queue queue = scalars(1);
  std::stop_source stop;
  tfe::Op<ops::QueueDequeueV2> dequeue({.component_types = {DType::Float32}});
  dequeue.set_stop_token(stop.get_token());
  Background blocked([&] { return dequeue(queue); });
  await_blocked(queue, 0, 1);
  stop.request_stop();
  CHECK(blocked.code() == Code::Cancelled);
  const tfe::StopScope scope(stop.get_token());
  CHECK(queue.close());
  CHECK(queue.is_closed() == true);
}

TEST_CASE("J6: wrong dtypes, shapes and counts are INVALID, and lose nothing") {
  const Queue queue = scalars(-1, {1});
  const auto x = tfe::unwrap(tfe::tensor<float>({1, 2}));
  check_invalid(queue.enqueue(x), "holds (float32 []), got float32 [2] for component 0");
  check_invalid(queue.enqueue_many(1), "first axis");
  check_invalid(queue.dequeue_many(-1), "n must not be negative");
  auto enqueue = op_by_name<ops::QueueEnqueueV2>();
  check_invalid(enqueue.add_input(queue.resource()).add_input_list({tfe::tensor<int>(1)}).execute(),
                "got int32 []");
  check_invalid(enqueue.add_input(queue.resource()).add_input_list({x, x}).execute(),
                "got 2 components");
  check_invalid(enqueue.add_input(queue.resource()).add_input_list({queue.resource()}).execute(),
                "got resource");
  check_invalid(tfe::call<ops::QueueDequeueV2>({.component_types = {DType::Int32}}, queue),
                "component_types is (int32)");
  CHECK(drain(queue) == Floats{1});

  const auto pairs = tfe::unwrap(tfe::fifo_queue<float, float>());
  check_invalid(pairs.enqueue_many(x, tfe::zeros<float>({3})), "shapes [2] and [3]");
  check_invalid(pairs.dequeue_many(1), "made with shapes");
  check_invalid(tfe::fifo_queue<float>({.shapes = {{1}, {1}}}), "got 2 for 1");
  check_invalid(tfe::fifo_queue<float>({.shapes = {tfe::Shape{-1}}}), "negative");
  check_invalid(tfe::call<ops::QueueSizeV2>(tfe::variable(x)), "got that of a variable");
  check_invalid(Queue().dequeue(), "is null");
}

TEST_CASE("J4, J6: a name shares a queue, which can't be reopened as another") {
  const tfe::Context<tfe::Cpu> context({.threads = 1});
  const auto cpu = context.device();
  const auto queue = tfe::unwrap(tfe::fifo_queue<float>({.capacity = 2, .name = "q"}, cpu));
  REQUIRE(queue.enqueue(1));
  CHECK(tfe::fifo_queue<float>({.capacity = 2, .name = "q"}, cpu)->size() == 1);
  check_invalid(tfe::fifo_queue<float>({.capacity = 3, .name = "q"}, cpu), "capacity 2, not");
  check_invalid(tfe::fifo_queue<int>({.capacity = 2, .name = "q"}, cpu), "not (int32)");
  REQUIRE(tfe::destroy(queue));
  check_fails(queue.size(), Code::NotFound, "FIFO queue \"localhost/q\"");

  const auto nameless = tfe::unwrap(tfe::fifo_queue<float>({}, cpu));
  REQUIRE(nameless.enqueue(1));
  CHECK(tfe::fifo_queue<float>({}, cpu)->size() == 0);
}

TEST_CASE("J7: a closed queue refuses enqueues and closes, and gives what remains") {
  const Queue queue = scalars(-1, {1, 2, 3});
  CHECK(queue.is_closed() == false);
  REQUIRE(queue.close());
  check_fails(queue.enqueue(4), Code::Cancelled, "the queue is closed");
  check_fails(queue.close(), Code::Cancelled, "already closed");
  check_fails(queue.dequeue_many(4), Code::OutOfRange, "3 elements left");
  CHECK(elements(queue.dequeue_up_to(2)) == Floats{1, 2});
  CHECK(elements(queue.dequeue_up_to(2)) == Floats{3});
  check_fails(queue.dequeue_up_to(2), Code::OutOfRange, "QueueDequeueUpToV2");
  check_fails(queue.dequeue(), Code::OutOfRange, "QueueDequeueV2");
}

TEST_CASE("J7: closing wakes the consumers that can't be satisfied") {
  const Queue queue = scalars(-1, {1});
  Background many([&] { return queue.dequeue_many(2); });
  await_blocked(queue, 0, 1);
  Background up_to([&] { return queue.dequeue_up_to(2); });
  await_blocked(queue, 0, 2);
  REQUIRE(queue.close());
  CHECK(many.code() == Code::OutOfRange);
  CHECK(elements(up_to.get()) == Floats{1});
}

TEST_CASE("J8: blocked enqueues survive close, unless they are to be cancelled") {
  const Queue queue = scalars(1, {0});
  Background blocked([&] { return queue.enqueue_many(tfe::tensor<float>({1, 2})); });
  await_blocked(queue, 1, 0);
  REQUIRE(queue.close());
  SECTION("survive") {
    CHECK(elements(queue.dequeue_up_to(5)) == Floats{0, 1, 2});
    CHECK(blocked.get());
  }
  SECTION("cancelled") {
    CHECK(queue.close({.cancel_pending_enqueues = true}));
    CHECK(blocked.code() == Code::Cancelled);
    CHECK(elements(queue.dequeue_up_to(5)) == Floats{0});
  }
}

TEST_CASE("J6: queues work by name with TensorFlow's attributes, but for timeout_ms") {
  const tfe::AttrValue types = {DType::Float32, DType::Int32};
  auto open = op_by_name<ops::FIFOQueueV2>(
      {{"component_types", types}, {"shapes", std::vector<tfe::Shape>(2)}, {"capacity", 5}});
  const tfe::AnyTensor queue = tfe::unwrap(open.execute()).at(0);
  std::vector<tfe::AnyTensor> batch = {tfe::tensor<float>({1, 2})->erased(),
                                       tfe::tensor<int>({3, 4})->erased()};
  auto enqueue = op_by_name<ops::QueueEnqueueManyV2>({{"Tcomponents", types}});
  REQUIRE(enqueue.add_input(queue).add_input_list(batch).execute());
  std::ranges::reverse(batch);
  check_invalid(enqueue.add_input(queue).add_input_list(batch).execute(), "Tcomponents");
  CHECK(output_elements<int>(op_by_name<ops::QueueSizeV2>().add_input(queue).execute()) ==
        Int32s{2});

  auto dequeue = op_by_name<ops::QueueDequeueManyV2>({{"component_types", types}});
  const Outputs taken = dequeue.add_input(queue).add_input(tfe::tensor<int>(2)).execute();
  CHECK(output_elements(taken, 0) == Floats{1, 2});
  CHECK(output_elements<int>(taken, 1) == Int32s{3, 4});
  REQUIRE(dequeue.set_attr("timeout_ms", 10));
  check_invalid(dequeue.add_input(queue).add_input(tfe::tensor<int>(1)).execute(), "timeout_ms");
  REQUIRE(open.set_attr("component_types", {DType::Resource, DType::Int32}));
  check_invalid(open.execute(), "can't hold resource");
}

TEST_CASE("a queue doesn't follow lent memory or carry gradients") {
  const auto queue = tfe::unwrap(tfe::fifo_queue<float>());
  Floats memory = {1};
  REQUIRE(queue.enqueue(tfe::wrap(memory, {1})));
  memory[0] = 2;
  const auto x = queue.dequeue();
  CHECK(only(x) == 1);
  tfe::GradientTape tape;
  tape.watch(x);
  REQUIRE(queue.enqueue(x));
  check_invalid(tape.gradient(queue.dequeue(), x), "not connected");
}

TEST_CASE("B9: when a context ends, blocked calls return and the elements stay readable") {
  std::optional<tfe::Context<tfe::Cpu>> context(tfe::ContextOptions{.threads = 1});
  const auto empty = tfe::unwrap(tfe::fifo_queue<float>({}, context->device()));
  const auto full =
      tfe::unwrap(tfe::fifo_queue<float>({.capacity = 1, .name = "q"}, context->device()));
  REQUIRE(full.enqueue(1));
  Background consumer([&] { return empty.dequeue(); });
  Background producer([&] { return full.enqueue(2); });
  await_blocked(empty, 0, 1);
  await_blocked(full, 1, 0);
  context.reset();
  CHECK(consumer.code() == Code::Cancelled);
  CHECK(producer.code() == Code::Cancelled);
  CHECK(only(full.dequeue()) == 1);
  check_fails(full.dequeue(), Code::Cancelled, "the context has ended");
}

TEST_CASE("every element arrives once, though consumers are cancelled as they go") {
  constexpr int per_producer = 150;
  const Queue queue = scalars(2);
  const auto produce = [&](int first) -> tfe::Status {
    for (int i = first; i < first + per_producer; ++i) TFE_TRY(queue.enqueue(i));
    return {};
  };
  Background low([&] { return produce(0); });
  Background high([&] { return produce(per_producer); });
  Background closer([&] { return low.get() && high.get() ? queue.close() : queue.close({true}); });

  Floats seen;
  for (bool ended = false; !ended;) {
    Background doomed([&] { return queue.dequeue_up_to(3); });
    const auto mine = queue.dequeue_up_to(2);
    doomed.cancel();
    ended = !mine;
    for (const auto& batch : {mine, doomed.get()}) {
      if (batch) std::ranges::copy(elements(batch), std::back_inserter(seen));
    }
  }
  Floats all(2 * per_producer);
  std::iota(all.begin(), all.end(), 0.0f);
  std::ranges::sort(seen);
  CHECK(seen == all);
}

}  // namespace queues
