// The other process of a test.
//
//   remote_peer worker ADDRESS CLIENT_TIMEOUT   serves the tests' ops
//   remote_peer add ADDRESS COUNT               adds one to the variable "count", so many times
//   remote_peer hoard ADDRESS                   holds memory, a step and a dequeue until killed

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

#include "remote/ops.hpp"
#include "remote/site.hpp"

namespace remote_peer {

using tfe::unwrap;

void say(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

void hoard(const tfe::DeviceRef<>& device, const tfe::remote::Cluster& cluster) {
  const auto large = unwrap(tfe::ones<float>({1 << 20}, device));
  const auto own = unwrap(tfe::variable(large + 1));
  const auto step = unwrap(tfe::begin_step({}, device));
  unwrap(step.send("unclaimed", large + 2));
  const auto queue = unwrap(tfe::fifo_queue<float>({.name = "jobs"}, device));
  unwrap(cluster.wait());
  say("hoarding");
  say(queue.dequeue() ? "dequeued" : "dropped");
}

int run(const std::vector<std::string>& words) {
  if (words.at(1) == "worker") {
    const auto worker = unwrap(tfe::remote::Worker::start(
        remote_test::table_for_tests(),
        {.address = words.at(2),
         .client_timeout = std::chrono::duration<double>(std::stod(words.at(3))),
         .security = remote_test::Site::security(true)}));
    say("listening on " + worker.address());
    for (;;) pause();
  }
  auto cluster = unwrap(tfe::remote::Cluster::connect(
      tfe::default_context(), {{"worker", {words.at(2)}}},
      {.timeout = std::chrono::minutes(2), .security = remote_test::Site::security(false)}));
  const auto device = unwrap(tfe::default_context().device("/job:worker"));
  if (words.at(1) == "hoard") {
    hoard(device, cluster);
    return 0;
  }
  const auto count = unwrap(tfe::named_variable("count", tfe::tensor<int>(0, device)));
  for (int left = std::stoi(words.at(3)); left > 0; --left) unwrap(count.assign_add(1));
  return cluster.disconnect() ? 0 : 1;
}

}  // namespace remote_peer

int main(int argc, char** argv) {
  // A test that crashes leaves nothing behind.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  return remote_peer::run({argv, argv + argc});
}
