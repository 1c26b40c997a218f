// Workers and clients in other processes, which die or can't be reached.

#include <future>
#include <optional>
#include <stop_token>
#include <tfe/async.hpp>

#include "remote/process.hpp"
#include "remote/site.hpp"
#include "remote/support.hpp"

namespace remote_test {

/// Long enough that a busy machine doesn't pass for a dead one.
constexpr auto patience = 3s;

ClusterOptions site_options(std::chrono::duration<double> timeout = 60s) {
  return {.timeout = timeout, .security = Site::security(false)};
}

WorkerOptions near_worker_options(std::chrono::duration<double> client_timeout) {
  return {.address = Site::near_host() + ":0",
          .client_timeout = client_timeout,
          .security = Site::security(true)};
}

class FarWorker {
 public:
  FarWorker() { start(); }

  /// At the same address as before.
  void start() {
    process_.emplace(Site::far_command({PEER_PROGRAM, "worker", address_, "60"}));
    address_ = process_->await_line("listening on ");
  }

  [[nodiscard]] const std::string& address() const { return address_; }
  Process& process() { return *process_; }  // NOLINT(bugprone-unchecked-optional-access)

 private:
  std::string address_ = Site::far_host() + ":0";
  std::optional<Process> process_;
};

/// While it lives nothing comes from a far process, not even a refusal. Across namespaces every
/// packet is dropped; on loopback the process is frozen.
class Partition {
 public:
  explicit Partition(const Process& far_side) : far_side_(&far_side) { set(true); }
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  ~Partition() { set(false); }

 private:
  void set(bool cut) const {
    if (Site::far_namespace().empty()) {
      cut ? far_side_->freeze() : far_side_->thaw();
      return;
    }
    Process command({"sh", "-c", Site::setting(cut ? "TFE_TEST_CUT" : "TFE_TEST_MEND")});
    CHECK(command.wait() == 0);
  }

  const Process* far_side_;
};

TEST_CASE("O4 processes share a variable, and each update is applied once", "[processes]") {
  FarWorker worker;
  Process first({PEER_PROGRAM, "add", worker.address(), "3000"});
  Process second({PEER_PROGRAM, "add", worker.address(), "4000"});
  REQUIRE(first.wait() == 0);
  REQUIRE(second.wait() == 0);
  const Client client(worker.address(), site_options());
  CHECK(only(tfe::named_variable<int>("count", client.device)) == 7000);
}

TEST_CASE("O5 a worker is killed in the middle of a step, and restarted", "[processes]") {
  FarWorker doomed;
  FarWorker survivor;
  tfe::Context<tfe::Cpu> context;
  Cluster cluster = unwrap(Cluster::connect(
      context, {{"worker", {doomed.address(), survivor.address()}}}, site_options(patience)));
  const auto device = unwrap(context.device(first_task));
  const auto kept =
      unwrap(tfe::variable(tfe::tensor<float>(5, context.device("/job:worker/task:1"))));
  const auto weight = unwrap(tfe::named_variable("weight", tfe::tensor<float>(1, device)));
  const Tensor before = unwrap(tfe::tensor<float>(2, device));

  const auto slow = tfe::Op<Spin>()(before * weight);
  REQUIRE(weight.assign_sub(slow));
  auto reading = std::async(std::launch::async, [&] { return tfe::item(slow); });
  {
    const Client observer(doomed.address(), site_options());
    REQUIRE(eventually([&] { return observer.spins() == 1; }));
  }
  doomed.process().kill();

  check_code(reading.get(), Code::Unavailable,
             "/job:worker/replica:0/task:0 at " + doomed.address());
  check_fails(tfe::exp(before), Code::Unavailable, "task:0");
  check_fails(cluster.check_alive(first_task), Code::Unavailable, "task:0");
  check_fails(cluster.wait(), Code::Unavailable, "task:0");
  check_fails(tfe::async_wait(context), Code::Unavailable, "task:0");
  check_fails(cluster.reconnect(first_task), Code::Unavailable, "task:0");
  REQUIRE(kept.assign_add(1));
  CHECK(only(kept) == 6);
  CHECK(cluster.wait("/job:worker/task:1"));

  doomed.start();
  REQUIRE(cluster.reconnect(first_task));
  // The new worker gives out the same ids.
  const auto fresh = unwrap(tfe::named_variable("weight", tfe::tensor<float>(7, device)));
  check_fails(tfe::item(before), Code::Aborted, "earlier connection");
  check_fails(tfe::exp(before), Code::Aborted, "earlier connection");
  check_fails(weight.assign_add(1), Code::Aborted, "earlier connection");
  CHECK(only(fresh) == 7);
  CHECK(only(kept) == 6);
  CHECK(cluster.wait());
}

TEST_CASE("O5 a partitioned worker is unavailable, and no update is applied twice", "[processes]") {
  FarWorker worker;
  Client client(worker.address(), site_options(patience));
  const auto open = [&] {
    return unwrap(tfe::named_variable("count", tfe::tensor<int>(0, client.device)));
  };
  const auto count = open();
  for (int i = 0; i < 100; ++i) REQUIRE(count.assign_add(1));
  REQUIRE(client.cluster.wait());
  {
    const Partition partition(worker.process());
    REQUIRE(count.assign_add(1000));
    SECTION("in a read") { check_code(tfe::item(count), Code::Unavailable, "task:0"); }
    SECTION("in a copy that fills every buffer") {
      const auto large = unwrap(tfe::ones<float>({16 << 20}, client.context.device()));
      check_code(tfe::copy_to(large, client.device), Code::Unavailable, "task:0");
    }
  }
  REQUIRE(eventually([&] { return client.cluster.reconnect(first_task).has_value(); }));
  check_fails(count.assign_add(1), Code::Aborted, "earlier connection");
  const int total = only(open());
  CHECK((total == 100 || total == 1100));
}

TEST_CASE("a dead client's tensors, steps and waits are freed", "[processes]") {
  const Worker worker = start_worker(near_worker_options(patience));
  Process hoarder(Site::far_command({PEER_PROGRAM, "hoard", worker.address()}));
  REQUIRE(hoarder.await_line("hoarding").empty());
  CHECK(worker.stats().bytes_in_use >= 12 << 20);
  CHECK(unwrap(tfe::live_step_rendezvous(worker.device())) == 1);

  std::optional<Partition> partition;
  const bool is_killed = GENERATE(true, false);
  CAPTURE(is_killed);
  if (is_killed) {
    hoarder.kill();
  } else {
    partition.emplace(hoarder);
  }
  REQUIRE(eventually([&] { return worker.stats().clients == 0; }));
  CHECK(worker.stats().handles == 0);
  CHECK(worker.stats().bytes_in_use == 0);
  CHECK(unwrap(tfe::live_step_rendezvous(worker.device())) == 0);

  // Its dequeue would have taken this.
  const auto queue = unwrap(tfe::fifo_queue<float>({.name = "jobs"}, worker.device()));
  REQUIRE(queue.enqueue(1.0F));
  CHECK(unwrap(queue.size()) == 1);
}

TEST_CASE("a stop reaches a kernel that runs in another process", "[processes]") {
  FarWorker worker;
  const Client client(worker.address(), site_options());
  const Client observer(worker.address(), site_options());
  std::stop_source source;
  tfe::Op<Spin> spin;
  spin.set_stop_token(source.get_token());
  const auto endless = spin(client.number(1));
  REQUIRE(eventually([&] { return observer.spins() == 1; }));
  CHECK(client.cluster.check_alive(first_task));

  source.request_stop();
  check_code(tfe::item(endless), Code::Cancelled, "Spin");
  CHECK(only(client.number(2) * 3) == 6);
}

TEST_CASE("a worker in another process refuses a wrong token", "[processes]") {
  const FarWorker worker;
  const tfe::remote::ClusterSpec spec = {{"worker", {worker.address()}}};
  tfe::Context<tfe::Cpu> context;
  ClusterOptions options = site_options();
  options.security.token = "wrong";
  check_fails(Cluster::connect(context, spec, options), Code::Unauthenticated, "token is wrong");
  options.security.token = "";
  check_fails(Cluster::connect(context, spec, options), Code::Unauthenticated, "token is missing");
  CHECK(context.devices().size() == 1);
  CHECK(Cluster::connect(context, spec, site_options()));
}

}  // namespace remote_test
