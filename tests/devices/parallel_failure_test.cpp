#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <memory>
#include <stdexcept>
#include <thread>

#include "devices/parallel_fixtures.hpp"

namespace parallel_failure_test {

using namespace parallel_fixtures;
using namespace test;
using tfe::Code;
using tfe::KernelContext;
using tfe::Status;

/// Fails on the component whose input is `culprit`, once all are running. The others block.
tfe::Op<Probe> fails_on(float culprit, int components) {
  const auto running = std::make_shared<std::latch>(components);
  return tfe::Op<Probe>({[=](KernelContext& context, float id) -> Status {
    running->arrive_and_wait();
    if (id == culprit) return tfe::fail(Code::DataLoss, "a bad sector");
    return block_until_stopped(context);
  }});
}

/// Counts each component in, and blocks there.
tfe::Op<Probe> blocks(std::latch& running) {
  return tfe::Op<Probe>({[&running](KernelContext& context, float) {
    running.count_down();
    return block_until_stopped(context);
  }});
}

TEST_CASE("G5: one failure cancels blocked siblings and wins, and the device stays usable") {
  const Cpus cpus(3);
  const Tensor ids = cpus.packed({{0}, {1}, {2}});
  const int culprit = GENERATE(0, 1, 2);
  check_fails(fails_on(static_cast<float>(culprit), 3)(ids), Code::DataLoss,
              fmt::format("Probe: a bad sector, on component {}", culprit));
  CHECK(parts_of(ids + 1) == Parts{{1}, {2}, {3}});
}

TEST_CASE("G5: a failure stops a sibling's long kernel, and beats an earlier cancellation") {
  const Cpus cpus;
  std::latch running(2);
  const tfe::Op<Probe> endless({[&](KernelContext& context, float id) -> Status {
    running.arrive_and_wait();
    if (id == 0) return tfe::fail(Code::Cancelled, "gave up");
    const Status loop = context.parallel_for(INT64_MAX, 1, [](std::int64_t, std::int64_t) {});
    return tfe::fail(Code::Aborted, "the loop ended with {}", tfe::code_of(loop));
  }});
  check_fails(endless(cpus.packed({{0}, {1}})), Code::Aborted, "the loop ended with CANCELLED");
}

TEST_CASE("G5: join and a started op's outputs report its failure, with its line") {
  const Cpus cpus;
  const Tensor ids = cpus.packed({{0}, {1}});
  tfe::Result<Tensor> output;
  const auto running = cpus.parallel.start_execute([&] { return output = fails_on(1, 2)(ids); });
  check_fails(running.join(), Code::DataLoss, "Probe: a bad sector");
  check_fails(tfe::unpack(output + 1), Code::DataLoss, "Probe: a bad sector");
  CHECK(cpus.parallel.async_wait());
}

TEST_CASE("G5: async_wait prefers a failure to a cancellation, and clears both") {
  const Cpus cpus;
  const Tensor ids = cpus.packed({{0}, {1}});
  std::stop_source stop;
  std::latch running(2);
  tfe::Op<Probe> blocked = blocks(running);
  blocked.set_stop_token(stop.get_token());
  cpus.parallel.start_execute([&] { return blocked(ids); });
  running.wait();
  stop.request_stop();
  cpus.parallel.start_execute([&] { return fails_on(0, 2)(ids); });
  check_fails(cpus.parallel.async_wait(), Code::DataLoss, "a bad sector");
  CHECK(cpus.parallel.async_wait());
}

TEST_CASE("the caller's stop scopes reach the components") {
  const Cpus cpus;
  const Tensor ids = cpus.packed({{0}, {1}});
  std::stop_source stop;
  std::latch running(2);
  const std::jthread stopper([&] {
    running.wait();
    stop.request_stop();
  });
  const tfe::StopScope scope(stop.get_token());
  check_fails(blocks(running)(ids), Code::Cancelled, "Probe");
  check_fails(ids + 1, Code::Cancelled, "AddV2");
}

TEST_CASE("a stop ends the wait for a busy device, and leaves its op alone") {
  const Cpus cpus;
  const Tensor ids = cpus.packed({{0}, {1}});
  std::latch gate(1);
  const tfe::Op<Probe> held({[&](KernelContext& context, float) {
    gate.wait();
    return context.check_stop();
  }});
  const auto running = cpus.parallel.start_execute([&] { return held(ids); });
  {
    std::stop_source stop;
    const tfe::StopScope scope(stop.get_token());
    const std::jthread stopper([&] { stop.request_stop(); });
    check_fails(ids + 1, Code::Cancelled, "AddV2");
  }
  gate.count_down();
  CHECK(running.join());
}

TEST_CASE("a stop updates a variable on every component or on none") {
  const Cpus cpus(3);
  const auto v = tfe::unwrap(tfe::variable(cpus.packed({{0}, {0}, {0}})));
  const Tensor one = cpus.packed({{1}, {1}, {1}});
  for (int round = 0; round < 50; ++round) {
    std::stop_source stop;
    const tfe::StopScope scope(stop.get_token());
    cpus.parallel.start_execute([&] { return v.assign_add(one); });
    stop.request_stop();
    check_fails(v.assign_add(one), Code::Cancelled, "AssignAddVariableOp");
  }
  CHECK(cpus.parallel.async_wait());
  CHECK(parts_of(v) == Parts{{50}, {50}, {50}});
}

TEST_CASE("a kernel that throws on a component is a failure") {
  const Cpus cpus;
  const tfe::Op<Probe> throws({[](KernelContext& context, float id) {
    if (id == 1) throw std::runtime_error("out of cheese");
    return block_until_stopped(context);
  }});
  check_fails(throws(cpus.packed({{0}, {1}})), Code::Unknown, "out of cheese");
}

TEST_CASE("a failure that a kernel unwraps on a component keeps its code") {
  const Cpus cpus;
  const tfe::Op<Probe> unwraps({[](KernelContext& context, float id) {
    if (id == 1) tfe::unwrap(Status(tfe::fail(Code::DataLoss, "gone")));
    return block_until_stopped(context);
  }});
  check_fails(unwraps(cpus.packed({{0}, {1}})), Code::DataLoss, "gone, on component 1");
}

TEST_CASE("a component that uses its own parallel device fails and doesn't hang") {
  const Cpus cpus;
  const Tensor ids = cpus.packed({{0}, {1}});
  const tfe::Op<Probe> recursive({[&](KernelContext&, float) -> Status {
    TFE_TRY(ids + ids);
    return {};
  }});
  check_fails(recursive(ids), Code::FailedPrecondition, "its own parallel device");
}

TEST_CASE("a context may end with an op in flight, and its tensors stay usable") {
  auto cpus = std::make_unique<Cpus>();
  const Tensor ids = cpus->packed({{0}, {1}});
  const auto v = tfe::unwrap(tfe::variable(ids));
  std::latch running(2);
  const auto blocked = cpus->parallel.start_execute([&] { return blocks(running)(ids); });
  tfe::Result<Tensor> queued;
  std::jthread other([&] { queued = ids + ids; });
  running.wait();
  cpus.reset();
  other.join();
  CHECK(tfe::code_of(blocked.join()) == Code::Cancelled);
  CHECK(v.assign_add(queued));
  CHECK(parts_of(v) == Parts{{0}, {3}});
}

TEST_CASE("a forked child can use and end a parallel device") {
  auto cpus = std::make_unique<Cpus>();
  const tfe::Result<Tensor> x = cpus->packed({{0}, {1}}) + 1;
  const pid_t child = fork();
  if (child == 0) {
    const bool right = parts_of(x + x) == Parts{{2}, {4}};
    cpus.reset();
    _exit(right ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

}  // namespace parallel_failure_test
