#include <future>
#include <stop_token>
#include <tfe/async.hpp>

#include "remote/support.hpp"

namespace remote_test {

TEST_CASE("a deadline ends a read, and the kernel behind it") {
  const Pair pair;
  const Tensor x = pair.client.number(1);
  {
    tfe::CancellationManager manager;
    const tfe::StopScope scope(manager.token());
    const auto endless = tfe::Op<Spin>()(x);
    REQUIRE(manager.cancel_after(30ms));
    check_code(tfe::item(endless + 1), Code::Cancelled);
    check_fails(tfe::exp(x), Code::Cancelled, "stop");
  }
  CHECK(only(x + 1) == 2);
  CHECK(pair.client.cluster.wait());
}

TEST_CASE("a stop ends any wait behind a kernel that it doesn't reach") {
  const Pair pair;
  const Tensor x = pair.client.number(1);
  const auto shared = unwrap(tfe::named_variable("w", x));
  const auto queue = unwrap(tfe::fifo_queue<float>({}, pair.client.device));
  std::stop_source busy;
  tfe::Op<Spin> spin;
  spin.set_stop_token(busy.get_token());
  const auto endless = spin(x);
  const auto check_is_cancelled = [&](const auto& wait) {
    // A request that came before the wait would be ignored, so it is given time to begin.
    auto waiting = std::async(std::launch::async, [&] {
      tfe::CancellationManager manager;
      const tfe::StopScope scope(manager.token());
      unwrap(manager.cancel_after(500ms));
      return tfe::code_of(wait());
    });
    if (waiting.wait_for(60s) != std::future_status::ready) busy.request_stop();
    CHECK(waiting.get() == Code::Cancelled);
  };
  check_is_cancelled([&] { return tfe::item(x); });
  check_is_cancelled([&] { return shared.read(); });
  check_is_cancelled([&] { return queue.size(); });
  check_is_cancelled([&] { return tfe::begin_step({}, pair.client.device); });
  busy.request_stop();
  CHECK(unwrap(tfe::live_step_rendezvous(pair.client.device)) == 0);
}

TEST_CASE("tensors of any size can be read after a stop") {
  const Pair pair;
  const auto large = unwrap(tfe::named_variable("w", pair.client.put(Floats(1 << 20, 3))));
  std::stop_source source;
  const tfe::StopScope scope(source.get_token());
  source.request_stop();
  CHECK(elements(large) == Floats(1 << 20, 3));
}

TEST_CASE("a stop reaches ops that haven't begun, and spares the ops that follow it") {
  const Pair pair;
  const Tensor x = pair.client.number(1);
  for (int round = 0; round < 50; ++round) {
    std::stop_source source;
    tfe::Op<Spin> spin;
    spin.set_stop_token(source.get_token());
    const auto endless = spin(spin(x));
    source.request_stop();
    REQUIRE(only(x + 1) == 2);
    check_code(tfe::item(endless), Code::Cancelled, "Spin");
  }
}

TEST_CASE("a cancellation that cost an update is reported") {
  const Pair pair;
  const Tensor x = pair.client.number(1);
  const auto count = unwrap(tfe::variable(x));
  std::stop_source source;
  tfe::Op<Spin> spin;
  spin.set_stop_token(source.get_token());
  const auto endless = spin(x);
  REQUIRE(count.assign_add(x));
  source.request_stop();
  check_code(x + x, Code::Cancelled, "Spin");
  CHECK(only(count) == 1);
}

TEST_CASE("an optimiser's step is whole or absent after a stop") {
  const Pair pair;
  const Tensor x = pair.client.number(1);
  const auto first = unwrap(tfe::variable(x));
  const auto second = unwrap(tfe::variable(x));
  tfe::Sgd optimizer({first, second}, {.learning_rate = 1});
  {
    std::stop_source source;
    const tfe::StopScope scope(source.get_token());
    const std::vector<Tensor> gradients = {x, unwrap(tfe::Op<Spin>()(x))};
    REQUIRE(optimizer.apply(gradients));
    source.request_stop();
    CHECK(first.read());
  }
  check_code(pair.client.cluster.wait(), Code::Cancelled, "Spin");
  CHECK(only(first) == 1);
  CHECK(only(second) == 1);
}

TEST_CASE("each op may have a token of its own") {
  const Pair pair;
  Tensor x = pair.client.number(0);
  std::vector<std::stop_source> sources(3000);
  for (std::stop_source& source : sources) {
    const tfe::StopScope scope(source.get_token());
    x = unwrap(x + 1);
  }
  REQUIRE(pair.client.cluster.wait());
  for (std::stop_source& source : sources) source.request_stop();
  CHECK(only(x + 1) == 3001);
}

TEST_CASE("O9 a wait that is given up on takes nothing") {
  const Worker worker = start_worker();
  const Client patient(worker.address());
  const auto queue = unwrap(tfe::fifo_queue<float>({.name = "q"}, patient.device));
  SECTION("by a stop") {
    tfe::CancellationManager manager;
    REQUIRE(manager.cancel_after(30ms));
    const tfe::StopScope scope(manager.token());
    check_fails(queue.dequeue(), Code::Cancelled, "stop");
  }
  SECTION("at the wait limit") {
    const Client hasty(worker.address(), {.wait_limit = 1s});
    const auto same = unwrap(tfe::fifo_queue<float>({.name = "q"}, hasty.device));
    check_fails(same.dequeue(), Code::DeadlineExceeded, "wait limit of 1 s");
  }
  REQUIRE(queue.enqueue(4.0F));
  CHECK(only(queue.dequeue()) == 4);
}

TEST_CASE("a stop ends a wait for room behind a busy worker") {
  const Pair pair;
  const auto large = unwrap(tfe::ones<float>({16 << 20}, pair.client.context.device()));
  std::stop_source busy;
  tfe::Op<Spin> spin;
  spin.set_stop_token(busy.get_token());
  const auto endless = spin(pair.client.number(1));
  {
    tfe::CancellationManager manager;
    REQUIRE(manager.cancel_after(100ms));
    const tfe::StopScope scope(manager.token());
    check_code(tfe::copy_to(large, pair.client.device), Code::Cancelled);
  }
  busy.request_stop();
  CHECK(only(pair.client.number(1) + 1) == 2);
  CHECK(pair.client.stats().bytes_in_use < 100);
}

}  // namespace remote_test
