// The same programs on a worker as on a local CPU.

#include <complex>
#include <future>
#include <tfe/async.hpp>
#include <tfe/devices.hpp>
#include <tfe/function.hpp>
#include <tfe/graph/placer.hpp>
#include <tfe/io.hpp>
#include <tfe/transforms.hpp>

#include "remote/support.hpp"
#include "support/temporary_folder.hpp"

namespace remote_test {

/// No worker has it.
struct Halved : tfe::Elementwise {
  static constexpr std::string_view name = "Halved";
  static constexpr auto apply(auto x) { return x / 2; }
};

TEST_CASE("O2 ops run on a worker, and their tensors stay there until read") {
  const Pair pair({.cpu_devices = 2});
  const Client& client = pair.client;
  const auto x = client.put({1, 2, 3});
  const auto y = unwrap(tfe::tensor<float>({10, 20, 30}, client.context.device()) + x * x);
  CHECK(y.device_name() == "/job:worker/replica:0/task:0/device:CPU:0");
  CHECK(y.shape() == tfe::Shape{3});
  CHECK(client.stats().handles == 2);
  CHECK(client.stats().bytes_in_use == 24);
  CHECK(elements(y) == Floats{11, 24, 39});
  CHECK(fmt::format("{}", y).find("39") != std::string::npos);

  const auto moved = unwrap(tfe::copy_to(y, client.context.device("/job:worker/cpu:1")));
  CHECK(moved.device_name() == "/job:worker/replica:0/task:0/device:CPU:1");
  CHECK(elements(moved - x) == Floats{10, 22, 36});
  CHECK(unwrap(tfe::copy_to(moved, client.context.device())).device_name() ==
        "/job:localhost/replica:0/task:0/device:CPU:0");

  const tfe::PlacementScope strict(tfe::PlacementPolicy::Explicit);
  check_invalid(x + tfe::tensor<float>(1, client.context.device()), "use copy_to");
}

TEST_CASE("an output whose shape depends on the data has it on return") {
  const Pair pair;
  const auto found = unwrap(tfe::argwhere(tfe::greater(pair.client.put({3, 0, 5}), 1)));
  CHECK(found.shape() == tfe::Shape{2, 1});
  CHECK(elements(found) == Int64s{0, 2});
}

TEST_CASE("tensors of any dtype and size come back as they went") {
  const Pair pair;
  const auto round_trip = [&](const auto& local) {
    CHECK_THAT(tfe::copy_to(tfe::copy_to(local, pair.client.device), tfe::default_device()),
               AllEqual(local));
  };
  for (const std::int64_t size : {0, 1, 65536, 65537, 1 << 20, (5 << 20) + 3}) {
    round_trip(unwrap(tfe::cast<std::uint8_t>(noise<float>({size}, 1, 0, 255))));
  }
  const auto x = noise<float>({300, 400}, 2, -100, 100);
  round_trip(unwrap(tfe::greater(x, 0)));
  round_trip(unwrap(tfe::cast<tfe::bfloat16>(x)));
  round_trip(unwrap(tfe::cast<std::int64_t>(x)));
  round_trip(unwrap(tfe::cast<std::complex<double>>(x)));
}

TEST_CASE("a tensor past 2 GB goes and comes back", "[.huge]") {
  constexpr std::int64_t rows = 2100;
  constexpr std::int64_t columns = 1'048'573;
  const Pair pair({.memory_limit = std::size_t{3} << 30});
  const auto row = tfe::cast<std::uint8_t>(noise<float>({columns}, 1, 0, 255));
  const auto remote =
      unwrap(tfe::copy_to(counting<std::uint8_t>({rows, 1}) + row, pair.client.device));
  const auto back = unwrap(tfe::values(remote));
  const auto first = unwrap(tfe::values(row));
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = i; j < columns; j += 4001) {
      wrong += back[i * columns + j] == static_cast<std::uint8_t>(first[j] + i) ? 0 : 1;
    }
  }
  CHECK(back.size() > (std::size_t{1} << 31));
  CHECK(wrong == 0);
}

TEST_CASE("lent memory may change as soon as its copy has returned") {
  const Pair pair;
  Floats memory(3 << 20, 1.0F);
  const auto held_up = tfe::Op<Spin>({.seconds = 0.2})(pair.client.number(0));
  const auto remote = unwrap(
      tfe::copy_to(tfe::wrap(std::span<const float>(memory), {memory.size()}), pair.client.device));
  std::ranges::fill(memory, 0.0F);
  CHECK(only(tfe::min(remote)) == 1);
}

TEST_CASE("a long stream of ops keeps its order and leaves nothing behind") {
  const Pair pair;
  {
    Tensor x = pair.client.number(0);
    const Tensor one = pair.client.number(1);
    const Tensor first = x;
    for (int i = 0; i < 40'000; ++i) x = unwrap(std::move(x) + one);
    CHECK(only(x) == 40'000);
    CHECK(only(first) == 0);
  }
  CHECK(pair.client.stats().handles == 0);
  CHECK(pair.client.stats().bytes_in_use == 0);
}

TEST_CASE("threads share a remote device") {
  const Pair pair;
  const auto total = unwrap(tfe::variable(pair.client.number(0)));
  std::vector<std::future<tfe::Status>> threads(40);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&]() -> tfe::Status {
      for (int i = 0; i < 50; ++i) TFE_TRY(total.assign_add(tfe::sign(total + 1)));
      return {};
    });
  }
  for (auto& thread : threads) CHECK(thread.get());
  CHECK(only(total) == 2000);
}

Floats train_small_network(const tfe::DeviceRef<>& device, bool traced) {
  const auto put = [&](const Tensor& local) { return unwrap(tfe::copy_to(local, device)); };
  const Tensor images = put(noise<float>({4, 6, 6, 1}));
  const auto labels = unwrap(tfe::tensor<int>({0, 1, 2, 1}, device));
  const auto filter = unwrap(tfe::variable(put(noise<float>({3, 3, 1, 2}, 2))));
  const auto weights = unwrap(tfe::variable(put(noise<float>({8, 3}, 3))));
  tfe::Adam optimizer({filter, weights}, {.learning_rate = 0.05});
  const auto loss_of = [&](const Tensor& x) {
    const auto features = tfe::max_pool(tfe::gelu(tfe::conv2d(x, filter)), {.window = {2, 2}});
    const auto kept = tfe::dropout(tfe::reshape(features, {4, 8}), 0.25, {.seed = 7});
    return tfe::mean(tfe::cross_entropy(tfe::matmul(tfe::tanh(kept), weights), labels));
  };
  auto compiled = tfe::function(loss_of);
  for (int step = 0; step < 5; ++step) {
    tfe::GradientTape tape;
    const auto loss = traced ? compiled(images) : loss_of(images);
    unwrap(optimizer.apply(tape.gradient(loss, optimizer.variables())));
  }
  CHECK(unwrap(weights.read()).device_name() == device.name());
  return elements(weights);
}

TEST_CASE("training on a worker gives what it does here") {
  const Pair pair;
  const auto local = unwrap(pair.client.context.device());
  const Floats expected = train_small_network(local, false);
  CHECK(expected != elements(noise<float>({8, 3}, 3)));
  CHECK(train_small_network(pair.client.device, false) == expected);
  CHECK(distance(train_small_network(pair.client.device, true), expected) < 1e-5);
}

TEST_CASE("O2 a traced function with control flow runs on a worker") {
  const Pair pair;
  auto root = tfe::function([](const Tensor& x) {
    const auto newton = [&] {
      return tfe::while_loop([&](const Tensor& y) { return tfe::greater(y * y - x, 1e-4F); },
                             [&](const Tensor& y) { return (y + x / y) / 2; }, x + 1);
    };
    return tfe::cond(tfe::greater(x, 0), newton, [&] { return x * 0; });
  });
  const Tensor x = pair.client.number(4);
  tfe::GradientTape tape;
  tape.watch(x);
  const Tensor y = unwrap(root(x));
  CHECK(y.device_name() == pair.client.device.name());
  CHECK(std::abs(only(y) - 2) < 1e-3);
  CHECK(std::abs(only(tape.gradient(y, x)) - 0.25) < 1e-3);
}

TEST_CASE("gradients flow between a client and two workers") {
  const Worker first = start_worker();
  const Worker second = start_worker();
  tfe::Context<tfe::Cpu> context;
  const Cluster cluster =
      unwrap(Cluster::connect(context, {{"a", {first.address()}}, {"b", {second.address()}}}));
  const Tensor x = unwrap(tfe::tensor<float>(3, context.device()));
  tfe::GradientTape tape;
  tape.watch(x);
  const auto squared = tfe::square(tfe::copy_to(x, context.device("/job:a")));
  const auto y = unwrap(tfe::tensor<float>(5, context.device("/job:b")) * squared);
  CHECK(y.device_name().starts_with("/job:b"));
  CHECK(only(tape.gradient(y, x)) == 30);
}

TEST_CASE("a worker runs a user's ops, and their derivatives") {
  const Pair pair;
  const Tensor x = pair.client.number(2);
  tfe::GradientTape outer;
  tfe::GradientTape inner;
  outer.watch(x);
  inner.watch(x);
  const auto slope = inner.gradient(tfe::Op<Cubed>()(x), x);
  CHECK(only(slope) == 12);
  CHECK(only(outer.gradient(slope, x)) == 12);
  const auto [y, tangent] =
      unwrap(tfe::jvp([](const Tensor& t) { return tfe::Op<Cubed>()(t); }, x, x));
  CHECK(only(tangent) == 24);
}

TEST_CASE("an op that a worker can't run is refused, or runs here under soft placement") {
  const Worker worker = start_worker();
  const auto doubled = [](auto x) { return 2 * x; };
  const Client strict(worker.address());
  check_fails(tfe::Op<Halved>()(strict.number(4)), Code::NotFound, "no such op");
  check_fails(tfe::map(doubled, strict.number(4)), Code::Unimplemented, "code of this process");

  const Client soft(worker.address(), {}, {.soft_placement = true});
  const auto y = unwrap(tfe::map(doubled, tfe::Op<Halved>()(soft.number(5))));
  CHECK(y.device_name() == soft.device.name());
  CHECK(only(y) == 5);
}

TEST_CASE("models and sessions refuse a remote device") {
  const Pair pair;
  check_code(tfe::GraphDevice(pair.client.device).site().anchor, Code::Unimplemented, "is remote");
}

TEST_CASE("a streamed op's failure comes once, with its line, and holds back what followed") {
  const Pair pair;
  const Client& client = pair.client;
  const auto count = unwrap(tfe::variable(client.number(0)));
  const auto one = unwrap(tfe::tensor<int>(1, client.device));
  const auto zero = unwrap(tfe::tensor<int>(0, client.device));
  const Tensor step = client.number(1);
  check_invalid(step + client.put({1, 2}) + client.put({1, 2, 3}), "[3]");

  const auto held_up = tfe::Op<Spin>({.seconds = 0.05})(step);
  const tfe::Location line = tfe::Location::current();
  const auto quotient = unwrap(one / zero);
  tfe::Status told = count.assign_add(step);
  const std::string source = GENERATE("a wait", "a later op", "its read");
  CAPTURE(source);
  if (source == "a wait" && told) told = client.cluster.wait();
  while (source == "a later op" && told) told = count.assign_add(step);
  if (source == "its read") {
    const auto read = tfe::item(quotient);
    told = tfe::Failure(read.error());
  }
  check_fails(told, Code::InvalidArgument, "Div", line);
  CHECK(client.cluster.wait());
  CHECK(only(count) == 0);
  check_fails(tfe::item(quotient), Code::InvalidArgument, "Div", line);
  check_fails(tfe::item(quotient + one), Code::InvalidArgument, "Div", line);
  CHECK(only(one + one) == 2);
}

TEST_CASE("one thread's failure doesn't hold back another's ops") {
  const Pair pair;
  const auto one = unwrap(tfe::tensor<int>(1, pair.client.device));
  std::async(std::launch::async, [&] { return (one / (one - one)).has_value(); }).wait();
  CHECK(only(one + one) == 2);
  check_code(pair.client.cluster.wait(), Code::InvalidArgument, "Div");
  CHECK(pair.client.cluster.wait());
}

TEST_CASE("a thread hears of its failure even if another has") {
  const Pair pair;
  const auto one = unwrap(tfe::tensor<int>(1, pair.client.device));
  const auto count = unwrap(tfe::variable(one));
  const auto quotient = one / (one - one);
  std::async(std::launch::async, [&] {
    check_code(pair.client.cluster.wait(), Code::InvalidArgument, "Div");
    CHECK(pair.client.cluster.wait());
  }).wait();
  check_code(count.assign_add(one), Code::InvalidArgument, "Div");
  REQUIRE(count.assign_add(one));
  CHECK(only(count) == 2);
}

TEST_CASE("the replicas of a parallel device stay alike after one has failed") {
  const Worker first = start_worker();
  const Worker second = start_worker();
  tfe::Context<tfe::Cpu> context;
  const Cluster cluster =
      unwrap(Cluster::connect(context, {{"a", {first.address()}}, {"b", {second.address()}}}));
  const auto both =
      unwrap(tfe::parallel_device(context, {context.device("/job:a"), context.device("/job:b")}));
  const auto ones = unwrap(tfe::ones<float>({3}, both));
  const auto total = unwrap(tfe::variable(ones));
  const auto indices = tfe::pack(tfe::split(tfe::tensor<int>({0, 9}, context.device()), 2), both);
  check_code(tfe::values(unwrap(tfe::unpack(tfe::gather(ones, indices)))[1]), Code::InvalidArgument,
             "GatherV2");
  REQUIRE(total.assign_add(ones));
  for (const Tensor& replica : unwrap(tfe::unpack(total.read()))) {
    CHECK(elements(replica) == Floats{2, 2, 2});
  }
}

TEST_CASE("a worker outlives a kernel that throws") {
  const Pair pair;
  check_code(tfe::item(tfe::Op<Spin>({.throws = true})(pair.client.number(1))), Code::Internal,
             "as asked");
  CHECK(only(pair.client.number(1) + 1) == 2);
}

TEST_CASE("a worker keeps to its memory limit") {
  const Pair pair({.memory_limit = 1 << 20});
  const Client& client = pair.client;
  check_code(tfe::item(tfe::sum(tfe::ones<float>({1 << 19}, client.device))),
             Code::ResourceExhausted, "memory limit");
  const auto large = unwrap(tfe::ones<float>({1 << 23}, client.context.device()));
  check_code(tfe::values(tfe::copy_to(large, client.device)), Code::ResourceExhausted,
             "memory limit");

  std::vector<tfe::Result<Tensor>> empties;
  empties.reserve(5000);
  while (empties.size() < 5000 && (empties.empty() || empties.back())) {
    empties.push_back(tfe::zeros<float>({0}, client.device));
  }
  check_code(empties.back() ? client.cluster.wait() : tfe::Failure(empties.back().error()),
             Code::ResourceExhausted, "4096 handles");
  empties.clear();
  CHECK(only(tfe::sum(tfe::ones<float>({1 << 17}, client.device))) == 1 << 17);
}

TEST_CASE("a value that a worker had no room for says so") {
  const Pair pair({.memory_limit = 1024});
  const std::vector<Tensor> held = {pair.client.put({}), pair.client.put({}), pair.client.put({}),
                                    pair.client.put({})};
  check_code(tfe::values(held[0] + held[1]), Code::ResourceExhausted, "4 handles");
  CHECK(pair.client.cluster.wait());
}

TEST_CASE("a worker bounds what can pile up without elements") {
  const Pair pair({.memory_limit = 1 << 20});
  const Client& client = pair.client;
  const auto queue = unwrap(tfe::fifo_queue<float>({.shapes = {{0}}}, client.device));
  const auto enqueue = [&](std::int64_t rows) {
    return queue.enqueue_many(tfe::zeros<float>({rows, 0}, client.device));
  };
  const auto fill_with = [&](const auto& add) {
    tfe::Status outcome;
    for (int i = 0; i < 5000 && outcome; ++i) outcome = add(i);
    check_code(outcome ? client.cluster.wait() : outcome, Code::ResourceExhausted, "4096 handles");
  };
  SECTION("in a queue") {
    check_code(enqueue(1'000'000'000), Code::ResourceExhausted, "4096 handles");
    REQUIRE(enqueue(3000));
    check_code(enqueue(3000), Code::ResourceExhausted, "4096 handles");
    REQUIRE(queue.dequeue_many(3000));
    CHECK(enqueue(3000));
  }
  SECTION("in steps") {
    const Tensor empty = client.put({});
    fill_with([&](int step) { return tfe::Rendezvous(step, client.device).send("x", empty); });
  }
  SECTION("in names") {
    const Tensor empty = client.put({});
    fill_with([&](int i) -> tfe::Status {
      TFE_TRY(tfe::named_variable(std::string(10'000, 'x') + std::to_string(i), empty));
      return {};
    });
  }
}

TEST_CASE("a remote variable behaves as a local one does") {
  const Pair pair;
  const Client& client = pair.client;
  const auto variable = unwrap(tfe::variable(client.put({1, 2})));
  const auto before = variable.read();
  REQUIRE(variable.assign_add(client.put({1, 1})));
  check_invalid(variable.assign_add(client.put({1, 1, 1})), "[3]");
  check_invalid(variable.assign(1), "full_like");
  REQUIRE(variable.assign(tfe::concat({unwrap(variable.read()), client.put({9})})));
  CHECK(variable.shape() == tfe::Shape{3});
  REQUIRE(tfe::assign_at(variable, tfe::tensor<int>({0}, client.device), 7.0F));
  CHECK(elements(variable) == Floats{7, 3, 9});
  CHECK(elements(before) == Floats{1, 2});

  REQUIRE(tfe::destroy(variable));
  CHECK(!only(tfe::is_initialized(variable)));
  check_fails(variable.read(), Code::FailedPrecondition, "doesn't exist");
  check_code(tfe::ResourceManager(client.device).cleanup("any"), Code::Unimplemented, "worker's");
}

TEST_CASE("a checkpoint saves and restores remote variables") {
  const Pair pair;
  const TemporaryFolder folder;
  const auto variable = unwrap(tfe::variable(pair.client.put({1, 2})));
  tfe::Checkpoint checkpoint;
  checkpoint.add("v", variable);
  REQUIRE(checkpoint.save(folder.path() / "saved"));
  REQUIRE(variable.assign(pair.client.put({0, 0})));
  REQUIRE(checkpoint.restore(folder.path() / "saved"));
  CHECK(elements(variable) == Floats{1, 2});
  CHECK(unwrap(variable.read()).device_name() == pair.client.device.name());
}

TEST_CASE("remote ops mix with those of an executor") {
  Pair pair;
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  const auto pending = tfe::tensor<float>({1, 2}, pair.client.context.device()) * 2;
  const auto back =
      tfe::copy_to(pair.client.put({1, 1}) + pending, pair.client.context.device()) * 10;
  REQUIRE(tfe::async_wait(pair.client.context));
  CHECK(elements(back) == Floats{30, 50});
}

}  // namespace remote_test
