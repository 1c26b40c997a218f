#include <functional>
#include <latch>
#include <memory>
#include <mutex>
#include <thread>

#include "devices/parallel_fixtures.hpp"

namespace custom_device_test {

using namespace test;
using parallel_fixtures::Parts;
using parallel_fixtures::parts_of;
using parallel_fixtures::Tensor;
using tfe::AnyTensor;
using tfe::Code;
using tfe::CustomCall;
using tfe::CustomTensor;
using tfe::Result;
using Outputs = Result<std::vector<CustomTensor>>;

const std::string custom_0 = "/job:localhost/replica:0/task:0/device:CUSTOM:0";
const std::string custom_1 = "/job:localhost/replica:0/task:0/device:CUSTOM:1";

/// What a `Relay` has seen, and what it does in place of passing a call on.
struct Journal {
  std::vector<std::string> events;
  std::function<Outputs(const CustomCall&)> execute;
  std::atomic<int> deleted = 0;
};

class Relay : public tfe::CustomDevice {
 public:
  Relay(Journal& journal, const tfe::DeviceRef<>& behind) : journal_(&journal), behind_(behind) {}
  ~Relay() override { ++journal_->deleted; }

  Result<CustomTensor> copy_in(const AnyTensor& tensor) override {
    journal_->events.emplace_back("in");
    return tensor;
  }
  Result<AnyTensor> copy_out(const CustomTensor& tensor) override {
    journal_->events.emplace_back("out");
    return tensor.parts[0];
  }
  Outputs execute(const CustomCall& call) override {
    journal_->events.emplace_back(call.op_name());
    return journal_->execute ? journal_->execute(call) : call.run_on(behind_, call.inputs());
  }

 private:
  Journal* journal_;
  tfe::DeviceRef<> behind_;
};

/// Keeps a float tensor as terms, which it adds up only when the tensor is read.
class Terms : public tfe::CustomDevice {
 public:
  Result<CustomTensor> copy_in(const AnyTensor& tensor) override { return tensor; }
  Result<AnyTensor> copy_out(const CustomTensor& tensor) override {
    Result<Tensor> total = tfe::as<float>(tensor.parts[0]);
    for (std::size_t i = 1; i < tensor.parts.size(); ++i) {
      total = total + tfe::as<float>(tensor.parts[i]);
    }
    return TFE_TRY(total).erased();
  }
  Outputs execute(const CustomCall& call) override {
    return tfe::fail(Code::Unimplemented, "it can't do {}", call.op_name());
  }
  Result<CustomTensor> pack(const std::vector<AnyTensor>& parts) override {
    return CustomTensor(parts[0].dtype(), parts[0].shape(), parts);
  }
};

Result<tfe::DeviceRef<>> add_relay(tfe::Context<tfe::Cpu>& context, std::string_view name,
                                   Journal& journal,
                                   tfe::Location caller = tfe::Location::current()) {
  auto relay = std::make_unique<Relay>(journal, tfe::unwrap(context.device()));
  return tfe::add_custom_device(context, name, std::move(relay), caller);
}

TEST_CASE("G1: a custom device supplies copy in, execute and copy out") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  const auto x = tfe::copy_to(tfe::tensor<float>({1, 2}), add_relay(context, custom_0, journal));
  const Result<Tensor> y = x * x + 1;
  CHECK(y->device_name() == custom_0);
  CHECK(elements(y) == Floats{2, 5});
  CHECK(journal.events == std::vector<std::string>{"in", "Mul", "in", "AddV2", "out"});
}

TEST_CASE("G1: pack is optional") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  const auto x = tfe::tensor<float>({1, 2});
  const auto terms = tfe::add_custom_device(context, custom_0, std::make_unique<Terms>());
  CHECK(elements(tfe::pack({x, x, x}, terms)) == Floats{3, 6});
  check_invalid(tfe::pack(std::vector<Tensor>(), terms), "at least one part");
  check_fails(tfe::pack({x, x}, add_relay(context, custom_1, journal)), Code::Unimplemented,
              "doesn't pack");
}

TEST_CASE("G1: a partial name is INVALID, a taken one ALREADY_EXISTS, and both delete the device") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  REQUIRE(add_relay(context, custom_0, journal));
  check_invalid(add_relay(context, "/device:CUSTOM:1", journal), "needs a full name");
  CHECK(journal.deleted == 1);
  check_fails(add_relay(context, "/device:CUSTOM:0/task:0/replica:0/job:localhost", journal),
              Code::AlreadyExists, custom_0);
  check_fails(add_relay(context, context.device()->name(), journal), Code::AlreadyExists, "CPU:0");
  CHECK(journal.deleted == 3);
  check_invalid(tfe::add_custom_device(context, custom_1, nullptr), "must not be null");
}

TEST_CASE("G1: the device is deleted once with the context, though its tensors live on") {
  Journal journal;
  auto context = std::make_unique<tfe::Context<tfe::Cpu>>();
  const auto x = tfe::tensor<float>({1}, add_relay(*context, custom_0, journal));
  CHECK(journal.deleted == 0);
  context.reset();
  CHECK(journal.deleted == 1);
  check_fails(x + x, Code::FailedPrecondition, "has ended with its context");
  check_fails(tfe::item(x), Code::FailedPrecondition, "has ended with its context");
}

TEST_CASE("a device outlives its context until the call inside it returns") {
  Journal journal;
  auto context = std::make_unique<tfe::Context<tfe::Cpu>>();
  std::latch inside(1);
  std::latch gate(1);
  journal.execute = [&](const CustomCall& call) -> Outputs {
    inside.count_down();
    gate.wait();
    return std::vector{call.inputs()[0]};
  };
  const auto x = tfe::tensor<float>({1}, add_relay(*context, custom_0, journal));
  Result<Tensor> y = tfe::invalid_argument("not run");
  std::jthread caller([&] { y = x + x; });
  inside.wait();
  context.reset();
  CHECK(journal.deleted == 0);
  gate.count_down();
  caller.join();
  CHECK(y);
  CHECK(journal.deleted == 1);
}

TEST_CASE("G1: the listing omits it, and only its name finds it") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  REQUIRE(add_relay(context, custom_0, journal));
  CHECK(context.devices().size() == 1);
  CHECK(context.device("CUSTOM:0")->name() == custom_0);
  CHECK(!context.device(1));
}

TEST_CASE("G2: an unplaced op with a custom input goes to that device, which may refuse") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  const auto plain = tfe::tensor<float>({1}, context.device());
  const auto relayed = tfe::tensor<float>({2}, add_relay(context, custom_0, journal));
  CHECK((plain + relayed)->device_name() == custom_0);
  const auto terms = tfe::add_custom_device(context, custom_1, std::make_unique<Terms>());
  check_fails(plain + tfe::copy_to(plain, terms), Code::Unimplemented, "it can't do AddV2");
  const tfe::PlacementScope strict(tfe::PlacementPolicy::Explicit);
  check_invalid(plain + relayed, "use copy_to");
}

TEST_CASE("G2: inputs from two custom devices fail, naming both") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  const auto x = tfe::tensor<float>({1}, add_relay(context, custom_0, journal));
  const auto y = tfe::tensor<float>({2}, add_relay(context, custom_1, journal));
  check_invalid(x + y, fmt::format("both {} and {}", custom_0, custom_1));
  CHECK(only(x + tfe::copy_to(y, tfe::device_of(*x))) == 3);
}

TEST_CASE("a call shows its line and step id, and runs on other tensors and devices") {
  Journal journal;
  tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  const auto x = tfe::tensor<float>({3}, add_relay(context, custom_0, journal));
  const Tensor ten = tfe::unwrap(tfe::tensor<float>({10}, context.device(0)));
  tfe::Location seen;
  journal.execute = [&](const CustomCall& call) {
    seen = call.location();
    CHECK(call.step_id() == 42);
    Outputs outputs = call.run_on(context.device(1), {call.inputs()[0], ten});
    CHECK(outputs->at(0).parts.at(0).device_name().ends_with("CPU:1"));
    return outputs;
  };
  tfe::Op<tfe::ops::Mul> multiply;
  multiply.set_step_id(42);
  CHECK(only(multiply(x, x)) == 30);
  CHECK(seen.line() == __LINE__ - 1);
}

TEST_CASE("a device's mistakes are errors") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  const auto relay = add_relay(context, custom_0, journal);
  Tensor x = tfe::unwrap(tfe::tensor<float>({3}, relay));
  const auto whole = tfe::unwrap(tfe::tensor<int>({3}, context.device()));
  const auto giving = [&](const std::vector<CustomTensor>& outputs) {
    journal.execute = [outputs](const CustomCall&) { return outputs; };
    return x;
  };
  check_fails(giving({}) + x, Code::Internal, "must give 1 outputs, got 0");
  check_fails(giving({whole}) + x, Code::Internal, "must give float32 [1], got int32 [1]");
  check_fails(giving({AnyTensor()}) + x, Code::Internal, "a null handle");
  check_fails(giving({x}) + x, Code::Internal, "one of its own");
  const CustomTensor disguised(tfe::DType::Float32, {1}, {whole});
  check_fails(tfe::item(giving({disguised}) + x), Code::Internal, "got int32 [1]");

  const auto running = [&](const auto& device, const std::vector<CustomTensor>& operands) {
    journal.execute = [=](const CustomCall& call) { return call.run_on(device, operands); };
    return x;
  };
  check_invalid(running(context.device(), {x}) + x, "needs 2 operands, got 1");
  check_invalid(running(context.device(), {whole, whole}) + x, "needs float32 as operand 0");
  check_invalid(running(relay, {x, x}) + x, "needs another device");
  journal.execute = nullptr;
}

TEST_CASE("variables, tapes and optimisers work on a custom device") {
  Journal journal;
  tfe::Context<tfe::Cpu> context;
  const auto w =
      tfe::unwrap(tfe::variable(tfe::tensor<float>({3}, add_relay(context, custom_0, journal))));
  tfe::Sgd optimizer({w}, {.learning_rate = 0.25});
  tfe::GradientTape tape;
  CHECK(optimizer.apply(tape.gradient(w * w, {w})));
  CHECK(journal.events.back() == "ResourceApplyGradientDescent");
  CHECK(only(w) == 1.5F);
}

TEST_CASE("custom devices can be the components of a parallel one") {
  Journal left;
  Journal right;
  tfe::Context<tfe::Cpu> context;
  const auto both = tfe::parallel_device(
      context, {add_relay(context, custom_0, left), add_relay(context, custom_1, right)});
  const auto x = tfe::pack({tfe::tensor<float>({2}), tfe::tensor<float>({3})}, both);
  CHECK(parts_of(x * x) == Parts{{4}, {9}});
  CHECK(right.events == std::vector<std::string>{"in", "Mul", "out"});
}

}  // namespace custom_device_test
