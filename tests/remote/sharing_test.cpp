// What clients of one worker share: variables and queues by name, and rendezvous by step.

#include <future>
#include <tfe/function.hpp>

#include "remote/support.hpp"

namespace remote_test {

TEST_CASE("O4 clients and the worker's own program share variables by name") {
  const Pair pair;
  const Client other(pair.worker.address());
  const auto mine = unwrap(tfe::named_variable({"w", "model"}, pair.client.put({1, 2})));
  const auto theirs = unwrap(tfe::named_variable({"w", "model"}, other.put({5, 5, 5})));
  CHECK(theirs.shape() == tfe::Shape{2});
  REQUIRE(mine.assign_add(pair.client.put({10, 10})));
  REQUIRE(pair.client.cluster.wait());
  CHECK(elements(theirs) == Floats{11, 12});
  CHECK(elements(tfe::named_variable<float>({"w", "model"}, pair.worker.device())) ==
        Floats{11, 12});

  REQUIRE(theirs.assign(other.put({1, 2, 3})));
  CHECK(elements(mine * 2) == Floats{2, 4, 6});
  check_fails(tfe::item(tfe::named_variable<float>("w", other.device)), Code::FailedPrecondition,
              "doesn't exist");
  check_invalid(tfe::item(tfe::named_variable<int>({"w", "model"}, other.device)), "float32");
}

TEST_CASE("two handles to one name are one source to a tape") {
  const Pair pair;
  const auto first = unwrap(tfe::named_variable("w", pair.client.number(3)));
  const auto second = unwrap(tfe::named_variable<float>("w", pair.client.device));
  tfe::GradientTape tape;
  CHECK(only(tape.gradient(first * second, first)) == 6);
}

TEST_CASE("a traced function follows a variable that another client reshapes") {
  const Pair pair;
  const Client other(pair.worker.address());
  const auto mine = unwrap(tfe::named_variable("w", pair.client.put({5, 5})));
  const auto theirs = unwrap(tfe::named_variable<float>("w", other.device));
  auto count = tfe::function([&](const Tensor& x) { return x * tfe::sum(tfe::ones_like(mine)); });
  for (std::size_t size = 3; size < 6; ++size) {
    REQUIRE(theirs.assign(other.put(Floats(size))));
    CHECK(only(count(pair.client.number(1))) == static_cast<float>(size));
  }
}

TEST_CASE("a named variable outlives its client, and a private one doesn't") {
  const Worker worker = start_worker();
  {
    const Client client(worker.address());
    const auto named = unwrap(tfe::named_variable("w", client.number(1)));
    const auto own = unwrap(tfe::variable(client.put({1, 2, 3})));
    const auto held_up = tfe::Op<Spin>({.seconds = 0.05})(client.number(1));
    REQUIRE(named.assign_add(held_up));
  }
  REQUIRE(eventually([&] { return worker.stats().clients == 0; }));
  CHECK(worker.stats().bytes_in_use == sizeof(float) + sizeof(int));
  CHECK(only(tfe::named_variable<float>("w", worker.device())) == 2);
}

TEST_CASE("a queue on a worker joins two clients") {
  const Pair pair;
  const Client other(pair.worker.address());
  const tfe::QueueOptions options = {.capacity = 2, .shapes = {{2}, {}}, .name = "jobs"};
  const auto in = unwrap(tfe::fifo_queue<float, int>(options, pair.client.device));
  const auto out = unwrap(tfe::fifo_queue<float, int>(options, other.device));
  auto producer = std::async(std::launch::async, [&]() -> tfe::Status {
    for (int i = 0; i < 20; ++i) TFE_TRY(in.enqueue(tfe::ones<float>({2}, pair.client.device), i));
    return in.close();
  });
  Int32s labels;
  while (const auto batch = out.dequeue_up_to(3)) {
    for (const int label : elements(std::get<1>(*batch))) labels.push_back(label);
  }
  CHECK(producer.get());
  CHECK(labels == elements(tfe::range(20)));
  check_fails(out.dequeue(), Code::OutOfRange, "closed");
}

TEST_CASE("a client's other ops go on while one waits") {
  const Pair pair;
  const auto queue = unwrap(tfe::fifo_queue<float>({}, pair.client.device));
  auto consumer = std::async(std::launch::async, [&] { return tfe::item(queue.dequeue()); });
  std::this_thread::sleep_for(20ms);
  REQUIRE(queue.enqueue(pair.client.number(2) * 21));
  CHECK(unwrap(consumer.get()) == 42);
}

TEST_CASE("O9 clients meet in a rendezvous by step id") {
  const Pair pair;
  const Client other(pair.worker.address());
  auto step = unwrap(tfe::begin_step({}, pair.client.device));
  const tfe::Rendezvous same(step.id(), other.device);
  auto received =
      std::async(std::launch::async, [&] { return tfe::item(same.receive<float>("x")); });
  REQUIRE(tfe::Rendezvous(7, pair.client.device).send("x", pair.client.number(1)));
  REQUIRE(step.send("x", pair.client.number(2)));
  CHECK(unwrap(received.get()) == 2);
  CHECK(unwrap(tfe::live_step_rendezvous(other.device)) == 2);
  CHECK(only(tfe::Rendezvous(7, other.device).receive<float>("x")) == 1);

  auto waiting = std::async(std::launch::async, [&] { return same.receive<float>("never"); });
  SECTION("until it is aborted") {
    step.abort({Code::DataLoss, "a part failed"});
    check_code(waiting.get(), Code::DataLoss, "a part failed");
  }
  SECTION("until it ends") {
    step.end();
    check_code(waiting.get(), Code::Aborted, "has ended");
    CHECK(unwrap(tfe::live_step_rendezvous(other.device)) == 0);
  }
}

}  // namespace remote_test
