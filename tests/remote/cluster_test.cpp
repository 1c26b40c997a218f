// Workers that join and leave, and the ends of clusters, contexts and workers.

#include <future>
#include <optional>

#include "remote/support.hpp"

namespace remote_test {

using Names = std::vector<std::string>;

Names remote_devices(const tfe::Context<tfe::Cpu>& context) {
  Names names;
  for (const tfe::DeviceInfo& device : context.devices()) {
    if (!device.name.starts_with("/job:localhost")) names.push_back(device.name);
  }
  return names;
}

/// Nothing listens there for now.
std::string vacant_address() { return start_worker().address(); }

TEST_CASE("O1 connecting lists the workers' devices, and a second cluster replaces the first") {
  const Worker first = start_worker({.cpu_devices = 2});
  const Worker second = start_worker();
  tfe::Context<tfe::Cpu> context;
  Cluster old = unwrap(Cluster::connect(context, {{"worker", {"", first.address()}}}));
  CHECK(remote_devices(context) == Names{"/job:worker/replica:0/task:1/device:CPU:0",
                                         "/job:worker/replica:0/task:1/device:CPU:1"});
  CHECK(unwrap(context.device()).name().starts_with("/job:localhost"));
  const auto x = unwrap(tfe::tensor<float>(1, context.device("/job:worker/task:1/device:CPU:1")));
  CHECK(old.check_alive(x.device_name()));
  check_invalid(old.check_alive("/job:worker/task:0"), "has no /job:worker/replica:0/task:0");
  check_invalid(old.check_alive("/job:worker"), "as in /job:worker/task:0");

  const Cluster fresh = unwrap(Cluster::connect(context, {{"ps", {second.address()}}}));
  CHECK(remote_devices(context) == Names{"/job:ps/replica:0/task:0/device:CPU:0"});
  check_invalid(context.device("/job:worker"), "no CPU device matches");
  check_fails(tfe::item(x), Code::Aborted, "no longer in the cluster");
  check_fails(old.wait(), Code::Aborted, "replaced");
  CHECK(old.disconnect());
  CHECK(fresh.check_alive("/job:ps/task:0"));
}

TEST_CASE("O3 an update adds, drops and replaces workers, and keeps the survivors' state") {
  Pair pair;
  Client& client = pair.client;
  const Worker joiner = start_worker();
  const Worker substitute = start_worker();
  const Tensor kept = client.number(5);

  REQUIRE(client.cluster.update({{"worker", {pair.worker.address(), joiner.address()}}}));
  const auto second = unwrap(client.context.device("/job:worker/task:1"));
  const auto there = unwrap(tfe::copy_to(kept, second) + 1);
  CHECK(only(there) == 6);

  REQUIRE(client.cluster.update({{"worker", {pair.worker.address(), substitute.address()}}}));
  check_fails(tfe::item(there), Code::Aborted, "earlier connection");
  CHECK(only(tfe::copy_to(kept, second) + 2) == 7);
  CHECK(eventually([&] { return joiner.stats().clients == 0; }));

  REQUIRE(client.cluster.update({{"worker", {pair.worker.address()}}}));
  CHECK(remote_devices(client.context).size() == 1);
  CHECK(only(kept) == 5);
}

TEST_CASE("O3 naming a dead worker changes nothing, and a later update works") {
  const Worker worker = start_worker();
  const Worker joiner = start_worker();
  const std::string dead = vacant_address();
  Client client(worker.address(), {.timeout = 2s});
  const Tensor kept = client.number(5);
  check_fails(client.cluster.update({{"worker", {"", joiner.address(), dead}}}), Code::Unavailable,
              dead);
  CHECK(remote_devices(client.context) == Names{client.device.name()});
  CHECK(only(kept) == 5);
  REQUIRE(client.cluster.update({{"worker", {worker.address(), joiner.address()}}}));
  CHECK(remote_devices(client.context).size() == 2);
}

TEST_CASE("a worker may come up after its client, and a stop ends the wait for it") {
  const std::string address = vacant_address();
  tfe::Context<tfe::Cpu> context;
  std::stop_source source;
  auto connecting = std::async(std::launch::async, [&] {
    const tfe::StopScope scope(source.get_token());
    return Cluster::connect(context, {{"worker", {address}}}, {.timeout = 1h});
  });
  std::this_thread::sleep_for(50ms);
  SECTION("it comes") {
    const Worker late = start_worker({.address = address});
    CHECK(unwrap(connecting.get()).check_alive(first_task));
  }
  SECTION("it doesn't") {
    source.request_stop();
    check_code(connecting.get(), Code::Cancelled);
  }
}

TEST_CASE("a busy worker and an idle client both count as alive") {
  const Worker worker = start_worker({.client_timeout = 2s});
  const Client client(worker.address(), {.timeout = 2s});
  CHECK(only(tfe::Op<Spin>({.seconds = 3})(client.number(1))) == 1);
}

TEST_CASE("O2 a context may end with calls in flight, before its cluster and tensors") {
  const Worker worker = start_worker();
  std::optional<tfe::Context<tfe::Cpu>> context(std::in_place);
  const Cluster cluster = unwrap(Cluster::connect(*context, {{"worker", {worker.address()}}}));
  const auto device = unwrap(context->device(first_task));
  const auto x = unwrap(tfe::tensor<float>(1, device));
  const auto queue = unwrap(tfe::fifo_queue<float>({.name = "q"}, device));
  auto waiting = std::async(std::launch::async, [&] { return queue.dequeue(); });
  std::this_thread::sleep_for(20ms);
  context.reset();
  check_code(waiting.get(), Code::Aborted);
  check_fails(tfe::item(x), Code::Aborted, "no longer in the cluster");
  check_fails(cluster.wait(), Code::Aborted, "context has ended");
  CHECK(eventually([&] { return worker.stats().clients == 0; }));
}

TEST_CASE("a worker stops cleanly, with kernels running and ops waiting") {
  Pair pair;
  const auto queue = unwrap(tfe::fifo_queue<float>({}, pair.client.device));
  auto waiting = std::async(std::launch::async, [&] { return queue.dequeue(); });
  std::this_thread::sleep_for(20ms);
  const auto endless = tfe::Op<Spin>()(pair.client.number(1));
  pair.worker.stop();
  check_code(waiting.get(), Code::Unavailable);
  check_code(tfe::item(endless), Code::Unavailable);
  CHECK(pair.worker.stats().clients == 0);
  check_fails(pair.worker.device(), Code::FailedPrecondition, "has stopped");
  CHECK(pair.client.cluster.update({}));
}

TEST_CASE("bad specs and options are refused") {
  const Worker worker = start_worker();
  const std::string& address = worker.address();
  tfe::Context<tfe::Cpu> context;
  for (const char* job : {"", "localhost", "a/b", "*", "1st"}) {
    check_invalid(Cluster::connect(context, {{job, {address}}}), "a job's name");
  }
  for (const char* text :
       {"127.0.0.1", ":1", "127.0.0.1:65536", "127.0.0.1:-1", "::1:5", "unix:1"}) {
    check_invalid(Cluster::connect(context, {{"worker", {text}}}), "HOST:PORT");
  }
  check_invalid(Cluster::connect(context, {{"a", {address}}, {"b", {address}}}), "twice");
  check_invalid(Cluster::connect(context, {}, {.timeout = 0s}), "timeout must be");
  check_invalid(Cluster::connect(context, {}, {.wait_limit = -1s}), "wait_limit must be");
  check_invalid(Worker::start({.client_timeout = 0s}), "client_timeout must be");
  check_invalid(Worker::start({.cpu_devices = 0}), "cpu_devices");
  check_fails(Worker::start({.address = address}), Code::Unavailable, "the port is taken");
}

}  // namespace remote_test
