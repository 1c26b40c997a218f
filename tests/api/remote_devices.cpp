// The public API of tfe/remote.hpp.

#include <chrono>
#include <tfe/remote.hpp>

#include "expect.hpp"

namespace {

tfe::Status use_workers() {
  namespace remote = tfe::remote;
  const std::chrono::seconds minute(60);
  const remote::Security security = {.certificate_file = "",
                                     .key_file = "",
                                     .authority_file = "",
                                     .token = "secret",
                                     .insecure = false};
  const remote::WorkerOptions options = {.address = "127.0.0.1:0",
                                         .threads = 1,
                                         .cpu_devices = 2,
                                         .memory_limit = 1 << 24,
                                         .client_timeout = minute,
                                         .security = security};
  remote::Worker first = TFE_TRY(remote::Worker::start(options));
  const remote::Worker second = TFE_TRY(remote::Worker::start(tfe::all_ops(), options));

  tfe::Context<tfe::Cpu> context;
  remote::ClusterSpec spec = {{"worker", {first.address()}}};
  expect(tfe::code_of(remote::Cluster::connect(context, spec)) == tfe::Code::Unauthenticated);
  remote::Cluster cluster = TFE_TRY(remote::Cluster::connect(
      context, spec,
      remote::ClusterOptions{.timeout = minute, .wait_limit = minute, .security = security}));
  expect(context.devices().size() == 3);

  const auto device = TFE_TRY(context.device("/job:worker/task:0/device:CPU:1"));
  const auto shared = TFE_TRY(tfe::named_variable("w", tfe::tensor<int>({1, 2}, device)));
  TFE_TRY(shared.assign_add(shared * 2));
  TFE_TRY(cluster.wait());
  expect_text(TFE_TRY(tfe::named_variable<int>("w", first.device(1))).read(), "[3 6]");

  const remote::WorkerStats stats = TFE_TRY(cluster.stats("/job:worker/task:0"));
  expect(stats.clients == 1 && stats.handles > 0 && stats.bytes_in_use >= 8);
  expect(stats.memory_limit == first.stats().memory_limit);

  spec["worker"].push_back(second.address());
  TFE_TRY(cluster.update(spec));
  TFE_TRY(cluster.reconnect("/job:worker/task:1"));
  expect_text(tfe::copy_to(shared, context.device("/job:worker/task:1")) + 1, "[4 7]");
  TFE_TRY(cluster.wait("/job:worker/task:1"));

  first.stop();
  expect(tfe::code_of(cluster.check_alive("/job:worker/task:0")) == tfe::Code::Unavailable);
  expect(tfe::code_of(cluster.disconnect()) == tfe::Code::Unavailable);
  expect(context.devices().size() == 1);
  return {};
}

}  // namespace

int main() {
  tfe::unwrap(use_workers());
  return verdict();
}
