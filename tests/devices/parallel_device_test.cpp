#include <array>
#include <latch>
#include <set>
#include <thread>

#include "devices/parallel_fixtures.hpp"

namespace parallel_device_test {

struct Slate {
  static constexpr std::string_view name = "SLATE";
};

}  // namespace parallel_device_test

template <>
struct tfe::Kernel<tfe::ops::AddV2, parallel_device_test::Slate, float> {
  static Status run(KernelContext&, const auto&, View<const float> x, View<const float> y,
                    View<float> z) {
    for (std::int64_t i = 0; i < z.size(); ++i) z[i] = x[i % x.size()] + y[i % y.size()];
    return {};
  }
};

namespace parallel_device_test {

using namespace parallel_fixtures;
using namespace test;
using tfe::Code;
using tfe::Shape;

TEST_CASE("G3: component i runs the op on part i of each input") {
  const Cpus cpus(3);
  const tfe::Result<Tensor> sum =
      cpus.packed({{1, 2}, {3, 4}, {5, 6}}) + cpus.packed({{10}, {20}, {30}});
  CHECK(parts_of(sum) == Parts{{11, 12}, {23, 24}, {35, 36}});
  CHECK(sum->device_name() == "/job:localhost/replica:0/task:0/device:PARALLEL:0");
  const auto parts = tfe::unwrap(tfe::unpack(sum));
  REQUIRE(cpus.parallel.size() == 3);
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK(parts[i].device_name() == cpus.parallel.components()[i].name());
  }
}

TEST_CASE("G3: each component keeps a thread of its own, and all get the attrs and step id") {
  const Cpus cpus(3);
  const Tensor ids = cpus.packed({{0}, {1}, {2}});
  std::array<std::set<std::thread::id>, 3> threads;
  std::array<std::int64_t, 3> steps{};
  for (const std::int64_t step : {7, 8}) {
    std::latch all_running(3);
    tfe::Op<Probe> probe({[&](tfe::KernelContext& context, float id) {
      all_running.arrive_and_wait();
      threads.at(static_cast<std::size_t>(id)).insert(std::this_thread::get_id());
      steps.at(static_cast<std::size_t>(id)) = context.step_id();
      return tfe::Status();
    }});
    probe.set_step_id(step);
    CHECK(probe(ids));
    CHECK(steps == std::array{step, step, step});
  }
  std::set<std::thread::id> all = {std::this_thread::get_id()};
  for (const auto& own : threads) all.insert(own.begin(), own.end());
  CHECK(all.size() == 4);
}

TEST_CASE("G4: start_execute returns at once with the expected shape, and join waits for all") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1, 2}, {3, 4}});
  std::latch gate(1);
  std::atomic<int> finished = 0;
  const tfe::Op<Probe> probe({[&](tfe::KernelContext&, float) {
    gate.wait();
    ++finished;
    return tfe::Status();
  }});
  tfe::Result<Tensor> early;
  const auto running = cpus.parallel.start_execute([&] { return early = probe(x); });
  CHECK(tfe::unwrap(tfe::shape(early)) == Shape{2});
  CHECK(finished == 0);
  gate.count_down();
  const tfe::Result<Tensor> y = running.join();
  CHECK(finished == 2);
  CHECK(parts_of(y + early) == Parts{{2, 4}, {6, 8}});
}

TEST_CASE("G4: a second start waits for the first op, which needn't be joined") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1}, {2}});
  std::latch gate(1);
  std::atomic<int> finished = 0;
  const tfe::Op<Probe> probe({[&](tfe::KernelContext&, float) {
    gate.wait();
    ++finished;
    return tfe::Status();
  }});
  const auto first = cpus.parallel.start_execute([&] { return probe(x); });
  const std::jthread opener([&] { gate.count_down(); });
  const auto second = cpus.parallel.start_execute([&] { return x + x; });
  CHECK(finished == 2);
  CHECK(parts_of(second.join()) == Parts{{2}, {4}});
  CHECK(parts_of(first.join()) == Parts{{1}, {2}});
}

TEST_CASE("a started op's shape error comes from join") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1, 2}, {3, 4}});
  const Tensor y = cpus.packed({{1, 2, 3}, {4, 5, 6}});
  check_invalid(cpus.parallel.start_execute([&] { return x + y; }).join(), "don't broadcast");
}

TEST_CASE("G6: parts of mixed dtypes are INVALID") {
  const Cpus cpus;
  const tfe::AnyTensor real = cpus.plain({1});
  const tfe::AnyTensor whole = tfe::unwrap(tfe::tensor<int>({1}));
  check_invalid(tfe::pack({real, whole}, cpus.parallel), "one dtype, got float32 and int32");
  check_invalid(tfe::pack({real, tfe::AnyTensor()}, cpus.parallel), "null");
  const auto parts = tfe::unwrap(tfe::unpack(tfe::pack({whole, whole}, cpus.parallel)));
  CHECK(parts.at(1).device_name().ends_with("CPU:1"));
  CHECK(only(tfe::as<int>(parts[1])) == 1);
}

TEST_CASE("G6: differing sizes read as unknown, and differing ranks are UNIMPLEMENTED") {
  const Cpus cpus;
  const Tensor uneven = cpus.packed({{1, 2, 3}, {4}});
  CHECK(tfe::unwrap(tfe::shape(uneven)) == Shape{Shape::unknown});
  CHECK(parts_of(uneven + 1) == Parts{{2, 3, 4}, {5}});
  CHECK(tfe::sum(uneven)->shape() == Shape{});

  const auto mixed = tfe::pack({tfe::tensor<float>(1), tfe::tensor<float>({2})}, cpus.parallel);
  check_fails(tfe::shape(mixed), Code::Unimplemented, "differ in rank");
  CHECK(parts_of(mixed + 1) == Parts{{2}, {3}});
}

TEST_CASE("G6: device ids are int32 0, 1 and so on") {
  const Cpus cpus(3);
  const std::vector<tfe::TensorHandle<std::int32_t>> ids =
      tfe::unwrap(tfe::unpack(cpus.parallel.device_ids()));
  CHECK(Int32s{only(ids.at(0)), only(ids.at(1)), only(ids.at(2))} == Int32s{0, 1, 2});
}

TEST_CASE("G7: a plain input is INVALID, whether or not the op was placed") {
  const Cpus cpus;
  const Tensor plain = cpus.plain({1});
  const Tensor x = cpus.packed({{1}, {2}});
  check_invalid(x + plain, "use pack or replicate");
  check_invalid(plain + x, "use pack or replicate");
  check_invalid(tfe::copy_to(plain, cpus.parallel), "use pack or replicate");
  tfe::Op<tfe::ops::AddV2> add;
  add.set_device(cpus.parallel);
  check_invalid(add(plain, plain), "must be parallel tensors");
  CHECK(parts_of(add(x, x)) == Parts{{2}, {4}});
}

TEST_CASE("G7: copying out is UNIMPLEMENTED") {
  const Cpus cpus;
  const Tensor x = cpus.packed({{1}, {2}});
  check_fails(tfe::item(x), Code::Unimplemented, "use unpack");
  check_fails(tfe::copy_to(x, cpus.context.device(0)), Code::Unimplemented, "use unpack");
  CHECK(parts_of(tfe::copy_to(x, cpus.parallel)) == Parts{{1}, {2}});
}

TEST_CASE("numbers, and tensors that are made on the device, go to every component") {
  const Cpus cpus;
  CHECK(parts_of(10 + cpus.packed({{1}, {2}})) == Parts{{11}, {12}});
  CHECK(parts_of(tfe::ones<float>({2}, cpus.parallel)) == Parts{{1, 1}, {1, 1}});
  CHECK(parts_of(tfe::tensor<float>({3, 4}, cpus.parallel) + 1) == Parts{{4, 5}, {4, 5}});
}

TEST_CASE("packing copies nothing between CPUs, and only parts that nobody holds are reused") {
  const Cpus cpus;
  const auto buffer_of = [](const auto& x) { return address(tfe::unwrap(tfe::unpack(x))[1]); };
  const Tensor source = cpus.plain({1, 2});
  CHECK(buffer_of(tfe::replicate(source, cpus.parallel)) == address(source));

  tfe::Result<Tensor> x = tfe::replicate(source, cpus.parallel) + 1;
  CHECK(elements(source) == Floats{1, 2});
  const void* before = buffer_of(x);
  x = std::move(x) + 1;
  CHECK(buffer_of(x) == before);
  const auto kept = tfe::unwrap(tfe::unpack(x));
  x = std::move(x) + 1;
  CHECK(parts_of(x) == Parts{{4, 5}, {4, 5}});
  CHECK(elements(kept[1]) == Floats{3, 4});
  Tensor twice = cpus.packed({{1}, {2}});
  const Tensor& same = twice;
  x = std::move(twice) + same;
  CHECK(parts_of(x) == Parts{{2}, {4}});
}

TEST_CASE("a component reuses the memory of a part that the caller dropped") {
  const Cpus cpus;
  const Tensor x = cpus.packed({Floats(1000, 1), Floats(1000, 2)});
  const auto buffer_of_sum = [&] {
    const tfe::Result<Tensor> sum = x + x;
    return address(tfe::unwrap(tfe::unpack(sum))[1]);
  };
  const void* first = buffer_of_sum();
  CHECK(buffer_of_sum() == first);
}

TEST_CASE("lent memory is given back as soon as the parallel tensor ends") {
  const Cpus cpus;
  const Floats memory = {1, 2};
  bool released = false;
  auto lent = tfe::wrap(memory, {2}, [&] { released = true; }, cpus.context.device(0));
  auto x = tfe::replicate(lent, cpus.parallel);
  lent = Tensor();
  CHECK(parts_of(x + 1) == Parts{{2, 3}, {2, 3}});
  CHECK(!released);
  x = Tensor();
  CHECK(released);
}

TEST_CASE("pack, replicate and unpack refuse what they can't do") {
  const Cpus cpus;
  const Tensor x = cpus.plain({1});
  check_invalid(tfe::pack({x, x, x}, cpus.parallel), "one part per component, got 3 for 2");
  check_invalid(tfe::pack({x, x}, cpus.context.device(0)), "needs a parallel or custom device");
  check_invalid(tfe::pack({x, Tensor()}, cpus.parallel), "null");
  check_invalid(tfe::replicate(x, cpus.context.device(0)), "needs a parallel device");
  check_invalid(tfe::unpack(x), "must be on a parallel device");
}

TEST_CASE("a parallel device needs components of its context, and a free full name") {
  Cpus cpus;
  auto& context = cpus.context;
  const std::array both = {context.device(0), context.device(1)};
  check_invalid(tfe::parallel_device(context, std::vector<tfe::DeviceRef<>>()), "at least one");
  check_invalid(tfe::parallel_device(context, {tfe::default_device()}), "another context");
  check_invalid(tfe::parallel_device(context, {context.device(5)}), "no CPU device matches");
  check_invalid(tfe::parallel_device(context, both, {.name = "/device:PAIR:0"}), "full name");
  check_fails(tfe::parallel_device(context, both, {.name = cpus.parallel.name()}),
              Code::AlreadyExists, "PARALLEL:0");
  const auto second = tfe::parallel_device(context, both);
  CHECK(second->name().ends_with("PARALLEL:1"));
  CHECK(context.device("PARALLEL:1")->name() == second->name());
  CHECK(context.devices().size() == 2);
}

TEST_CASE("it works over another kernel family") {
  tfe::Context<tfe::Cpu, Slate> context;
  const auto slates =
      tfe::parallel_device(context, {context.device<Slate>(), context.device<Slate>()});
  const auto first = tfe::tensor<float>({1, 2}, context.device<tfe::Cpu>());
  const auto second = tfe::tensor<float>({10, 20}, context.device<tfe::Cpu>());
  tfe::GradientTape tape;
  tape.watch(second);
  const tfe::Result<tfe::TensorHandle<float, Slate>> x = tfe::pack({first, second}, slates);
  const auto total = tfe::all_reduce_sum(x + x);
  CHECK(parts_of(total + 1) == Parts{{23, 45}, {23, 45}});
  const auto gradient = tape.gradient(total, second);
  CHECK(elements(gradient) == Floats{4, 4});
  CHECK(gradient->device_name() == second->device_name());
}

TEST_CASE("parallel devices nest") {
  tfe::Context<tfe::Cpu> context({.cpu_devices = 4});
  const auto left = tfe::parallel_device(context, {context.device(0), context.device(1)});
  const auto right = tfe::parallel_device(context, {context.device(2), context.device(3)});
  const auto both = tfe::parallel_device(context, {left, right});
  const auto number = [](float value) { return tfe::tensor<float>(value); };
  const auto v = tfe::variable(tfe::pack(
      {tfe::pack({number(1), number(2)}, left), tfe::pack({number(3), number(4)}, right)}, both));
  CHECK(v->assign_add(10));
  const auto halves = tfe::unwrap(tfe::unpack(v + 100));
  CHECK(parts_of(halves[0]) == Parts{{111}, {112}});
  CHECK(parts_of(halves[1]) == Parts{{113}, {114}});
}

TEST_CASE("several threads may use one parallel device") {
  const Cpus cpus;
  const auto counter = tfe::unwrap(tfe::variable(cpus.packed({{0}, {1000}})));
  const Tensor one = cpus.packed({{1}, {1}});
  std::atomic<int> faults = 0;
  const auto count = [&] {
    for (int i = 0; i < 50; ++i) {
      const auto running = cpus.parallel.start_execute([&] { return counter.assign_add(one); });
      const Parts seen = parts_of(counter);
      if (!running.join() || seen[1][0] != seen[0][0] + 1000) ++faults;
    }
  };
  {
    const std::array threads = {std::jthread(count), std::jthread(count), std::jthread(count)};
  }
  CHECK(faults == 0);
  CHECK(parts_of(counter) == Parts{{150}, {1150}});
}

}  // namespace parallel_device_test
