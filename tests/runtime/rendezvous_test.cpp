#include <optional>
#include <tfe/transforms.hpp>

#include "support/resources.hpp"

using namespace test;

namespace rendezvous {

using tfe::Code;
namespace ops = tfe::ops;

struct Fixture {
  std::optional<tfe::Context<tfe::Cpu>> context{
      tfe::ContextOptions{.threads = 1, .cpu_devices = 2}};
  tfe::Result<tfe::DeviceRef<>> cpu = context->device();

  [[nodiscard]] tfe::Step begin(const tfe::StepOptions& options = {}) const {
    return tfe::unwrap(tfe::begin_step(options, cpu));
  }
  [[nodiscard]] auto number(float value) const { return tfe::tensor<float>(value, cpu); }
  [[nodiscard]] std::size_t live() const { return tfe::unwrap(tfe::live_step_rendezvous(cpu)); }

  void await_receivers(const tfe::Rendezvous& place, std::size_t count) const {
    auto& steps = tfe::detail::StepTable::of(*tfe::unwrap(tfe::detail::state_of(cpu)));
    spin_until([&] { return steps.receivers(place.id()) == count; });
  }
};

TEST_CASE_METHOD(Fixture, "C8: a step id selects the rendezvous, and -1 is the global one") {
  tfe::Op<ops::Send> send({.tensor_name = "x"});
  REQUIRE(send(number(1)));
  send.set_step_id(7);
  REQUIRE(send(number(2)));
  const tfe::Step step = begin();
  send.set_step_id(step.id());
  REQUIRE(send(number(3)));
  CHECK(only(step.receive<float>("x")) == 3);
  CHECK(only(tfe::Rendezvous(7, cpu).receive<float>("x")) == 2);
  CHECK(only(tfe::Rendezvous(-1, cpu).receive<float>("x")) == 1);
  check_invalid(tfe::begin_step({.id = -1}, cpu), "step id -1 is reserved");
  check_invalid(tfe::begin_step({.id = step.id()}, cpu), "is reserved");
}

TEST_CASE_METHOD(Fixture, "B7: live step rendezvous are counted, and repeating an op adds none") {
  REQUIRE(tfe::Rendezvous(-1, cpu).send("x", number(1)));
  CHECK(live() == 0);
  const tfe::Rendezvous unbegun(7, cpu);
  REQUIRE((unbegun.send("x", number(1)) && unbegun.send("x", number(2))));
  CHECK(live() == 1);
  {
    tfe::Step step = begin();
    REQUIRE(step.send("unclaimed", number(1)));
    CHECK(live() == 2);
    step = begin();
    const tfe::Step moved = std::move(step);
    CHECK(live() == 2);
  }
  CHECK(live() == 1);
  REQUIRE((unbegun.receive<float>("x") && unbegun.receive<float>("x")));
  CHECK(live() == 0);
}

TEST_CASE_METHOD(Fixture,
                 "O9: a sender doesn't wait, a receiver may come first, each key is FIFO") {
  const tfe::Step step = begin();
  Background first([&] { return step.receive<float>("a"); });
  await_receivers(step, 1);
  Background second([&] { return step.receive<float>("a"); });
  await_receivers(step, 2);
  REQUIRE((step.send("b", number(0)) && step.send("a", number(1)) && step.send("a", number(2))));
  CHECK(only(first.get()) == 1);
  CHECK(only(second.get()) == 2);
  check_invalid(step.receive<int>("b"), "\"b\" was sent as float32, not int32");
  CHECK(only(step.receive<float>("b")) == 0);
}

TEST_CASE_METHOD(Fixture, "O9: a cancelled receive is CANCELLED and harms no other") {
  const tfe::Rendezvous place(7, cpu);
  Background cancelled([&] { return place.receive<float>("x"); });
  await_receivers(place, 1);
  Background other([&] { return place.receive<float>("x"); });
  await_receivers(place, 2);
  cancelled.cancel();
  CHECK(cancelled.code() == Code::Cancelled);
  REQUIRE(place.send("x", number(1)));
  CHECK(only(other.get()) == 1);
  CHECK(live() == 0);
}

TEST_CASE_METHOD(Fixture, "O9: abort fails pending and later calls with its status") {
  const tfe::Step step = begin();
  const tfe::Step bystander = begin();
  Background pending([&] { return step.receive<float>("x"); });
  await_receivers(step, 1);
  step.abort({Code::Unavailable, "the worker left"});
  step.abort({Code::Internal, "an afterthought"});
  CHECK(pending.code() == Code::Unavailable);
  check_fails(step.send("y", number(1)), Code::Unavailable, "Send: the worker left");
  check_fails(step.receive<float>("y"), Code::Unavailable, "Recv: the worker left");
  CHECK(bystander.send("x", number(1)));
}

TEST_CASE_METHOD(Fixture, "ending a step wakes its receivers, and latecomers don't wait") {
  tfe::Step step = begin();
  const tfe::Rendezvous place = step.rendezvous();
  Background pending([&] { return place.receive<float>("x"); });
  await_receivers(place, 1);
  step.end();
  CHECK(pending.code() == Code::Aborted);
  check_fails(place.receive<float>("x"), Code::Aborted, "has ended");
  check_fails(place.send("x", number(1)), Code::Aborted, "has ended");
  CHECK(live() == 0);
}

TEST_CASE_METHOD(Fixture, "a step of a chosen id ends with its last opener, and starts afresh") {
  tfe::Step outer = begin({.id = 7});
  REQUIRE(begin({.id = 7}).send("x", number(1)));
  REQUIRE(outer.send("x", number(2)));
  CHECK(only(outer.receive<float>("x")) == 1);
  outer.end();
  const tfe::Step again = begin({.id = 7});
  REQUIRE(again.send("x", number(3)));
  CHECK(only(again.receive<float>("x")) == 3);
}

TEST_CASE_METHOD(Fixture, "by name, all parts of the key count, and a tensor changes devices") {
  for (const int incarnation : {1, 2}) {
    tfe::Op<ops::Send> send({"x", "/cpu:0", incarnation, "/cpu:1"});
    REQUIRE(send(number(static_cast<float>(incarnation))));
  }
  auto receive = op_by_name<ops::Recv>({{"tensor_name", "x"},
                                        {"send_device", "/cpu:0"},
                                        {"send_device_incarnation", 2},
                                        {"recv_device", "/cpu:1"}});
  receive.set_device(context->device(1));
  check_fails(receive.execute(), Code::NotFound, "attribute tensor_type");
  REQUIRE(receive.set_attr("tensor_type", tfe::DType::Float32));
  const Outputs received = receive.execute();
  CHECK(output_elements(received) == Floats{2});
  CHECK(tfe::unwrap(received).at(0).device_name() == context->device(1)->name());
}

TEST_CASE_METHOD(Fixture, "recomputing a function doesn't send again") {
  const tfe::Rendezvous place(7, cpu);
  const auto x = tfe::unwrap(number(3));
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::recompute([&](const auto& a) {
    tfe::unwrap(place.send("a", a));
    return a * a;
  })(x);
  CHECK(only(tape.gradient(y, x)) == 6);
  CHECK(only(place.receive<float>("a")) == 3);
  CHECK(live() == 0);
}

TEST_CASE_METHOD(Fixture, "B9: when a context ends, receivers return and unclaimed tensors go") {
  const tfe::Step step = begin();
  const auto unclaimed = tfe::unwrap(number(1));
  REQUIRE(tfe::Rendezvous(-1, cpu).send("unclaimed", unclaimed));
  Background pending([&] { return step.receive<float>("x"); });
  await_receivers(step, 1);
  context.reset();
  CHECK(pending.code() == Code::Cancelled);
  CHECK(tfe::detail::data_of(unclaimed)->has_one_owner());
  check_fails(step.send("x", unclaimed), Code::Cancelled, "the context has ended");
  check_fails(tfe::begin_step({}, cpu), Code::FailedPrecondition, "the context has ended");
}

}  // namespace rendezvous
