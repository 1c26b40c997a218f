#include <array>
#include <atomic>
#include <latch>
#include <memory>
#include <optional>
#include <stdexcept>

#include "support/resources.hpp"

using namespace test;

namespace resource_manager {

using tfe::Code;

struct Counter {
  static constexpr std::string_view name = "counter";
  int count = 0;
};

/// Another type that calls itself the same.
struct Namesake {
  static constexpr std::string_view name = "counter";
  tfe::AnyTensor held;
};

std::shared_ptr<Counter> counter(int count = 0) {
  return std::make_shared<Counter>(Counter{count});
}

struct Increment {
  static constexpr std::string_view name = "Increment";
  static constexpr bool typeless = true;
  using Attrs = tfe::NoAttrs;
  using Inputs = tfe::Args<tfe::arg::Resource<Counter>>;
  using Outputs = tfe::Args<std::int32_t>;
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape&) { return tfe::Shape(); }
};

/// Makes the handle of a counter that lasts for the step.
struct StepCounter {
  static constexpr std::string_view name = "StepCounter";
  static constexpr bool typeless = true;
  using Attrs = tfe::NoAttrs;
  using Outputs = tfe::Args<tfe::arg::Resource<Counter>>;
  static tfe::Result<tfe::Shape> shape(const Attrs&) { return tfe::Shape::unknown_rank(); }
};

}  // namespace resource_manager

template <class T>
struct tfe::Kernel<resource_manager::Increment, tfe::Cpu, T> {
  static Status run(KernelContext&, const NoAttrs&, resource_manager::Counter& counter,
                    View<std::int32_t> count) {
    count[0] = ++counter.count;
    return {};
  }
};

template <class T>
struct tfe::Kernel<resource_manager::StepCounter, tfe::Cpu, T> {
  static Status run(KernelContext& context, const NoAttrs&, Output<void> handle) {
    const auto made = TFE_TRY(ResourceManager(context).lookup_or_create<resource_manager::Counter>(
        {"calls", step_container}, [] { return resource_manager::counter(); }));
    return handle.set_resource(made.resource());
  }
};

namespace resource_manager {

struct Fixture {
  tfe::Context<tfe::Cpu> context{{.threads = 1, .cpu_devices = 2}};
  tfe::ResourceManager manager{context.device(0)};
  tfe::ResourceManager neighbour{context.device(1)};
};

TEST_CASE_METHOD(Fixture, "J1: resources are keyed by device, container, type and name") {
  REQUIRE(manager.create("a", counter(1)));
  REQUIRE(manager.create("b", counter(2)));
  REQUIRE(manager.create({"a", "other"}, counter(3)));
  REQUIRE(neighbour.create("a", counter(4)));
  REQUIRE(manager.create("a", std::make_shared<Namesake>()));
  CHECK(tfe::unwrap(manager.lookup<Counter>({"a", "localhost"}))->count == 1);
  CHECK(tfe::unwrap(manager.lookup<Counter>("b"))->count == 2);
  CHECK(tfe::unwrap(manager.lookup<Counter>({"a", "other"}))->count == 3);
  CHECK(tfe::unwrap(neighbour.lookup<Counter>("a"))->count == 4);
  check_fails(manager.lookup<Namesake>("b"), Code::NotFound, "\"localhost/b\"");
}

TEST_CASE_METHOD(Fixture, "J1: creating twice is ALREADY_EXISTS, and what is absent NOT_FOUND") {
  REQUIRE(manager.create("a", counter(1)));
  check_fails(manager.create("a", counter(2)), Code::AlreadyExists, "counter \"localhost/a\"");
  CHECK(tfe::unwrap(manager.lookup<Counter>("a"))->count == 1);
  CHECK(manager.remove<Counter>("a"));
  check_fails(manager.remove<Counter>("a"), Code::NotFound, "remove");
  check_fails(manager.lookup<Counter>("a"), Code::NotFound, "lookup");
  CHECK(manager.create("a", counter(2)));
  check_invalid(manager.create("b", std::shared_ptr<Counter>()), "null pointer");
  check_invalid(tfe::ResourceManager(context.device(5)).lookup<Counter>("a"), "index 5");
}

TEST_CASE_METHOD(Fixture, "J1: cleaning empties one container of one device, and may find none") {
  CHECK(manager.cleanup("absent"));
  REQUIRE((manager.create({"a", "x"}, counter()) && manager.create({"a", "xy"}, counter()) &&
           neighbour.create({"a", "x"}, counter())));
  CHECK(manager.cleanup("x"));
  CHECK_FALSE(manager.lookup<Counter>({"a", "x"}));
  CHECK(manager.lookup<Counter>({"a", "xy"}));
  CHECK(neighbour.lookup<Counter>({"a", "x"}));
}

TEST_CASE_METHOD(Fixture, "failed lookups, whose names are swept, disturb no resource or handle") {
  REQUIRE(manager.create("kept", counter(7)));
  const auto emptied = tfe::unwrap(manager.create("emptied", counter()));
  REQUIRE(manager.remove<Counter>("emptied"));
  for (int i = 0; i < 100; ++i) REQUIRE_FALSE(manager.lookup<Counter>(std::to_string(i)));
  CHECK(tfe::unwrap(manager.lookup<Counter>("kept"))->count == 7);
  REQUIRE(manager.create("emptied", counter(10)));
  CHECK(only(tfe::call<Increment>(emptied)) == 11);
}

TEST_CASE_METHOD(Fixture, "J2: lookup_or_create creates once under races") {
  std::atomic<int> creations = 0;
  std::array<const Counter*, 4> found{};
  std::latch arrived(found.size());
  const auto create = [&] {
    arrived.wait();
    return counter(++creations);
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(found.size());
    for (const Counter*& result : found) {
      threads.emplace_back([&] {
        arrived.count_down();
        result = &*tfe::unwrap(manager.lookup_or_create<Counter>("a", create));
      });
    }
  }
  CHECK(creations == 1);
  for (const Counter* each : found) CHECK(each == &*tfe::unwrap(manager.lookup<Counter>("a")));
}

TEST_CASE_METHOD(Fixture, "a creator that fails or throws leaves the name free") {
  const auto fails = []() -> tfe::Result<std::shared_ptr<Counter>> {
    return tfe::fail(Code::DataLoss, "no luck");
  };
  const auto throws = []() -> std::shared_ptr<Counter> { throw std::runtime_error("no luck"); };
  check_fails(manager.lookup_or_create<Counter>("a", fails), Code::DataLoss, "no luck");
  CHECK_THROWS_AS(manager.lookup_or_create<Counter>("a", throws), std::runtime_error);
  check_invalid(manager.lookup_or_create<Counter>("a", [] { return nullptr; }), "returned null");
  CHECK(manager.lookup_or_create<Counter>("a", [] { return std::make_unique<Counter>(); }));
}

TEST_CASE_METHOD(Fixture, "waiting for another thread's creator can be cancelled") {
  std::latch started(1);
  std::latch release(1);
  Background slow([&] {
    return manager.lookup_or_create<Counter>("a", [&] {
      started.count_down();
      release.wait();
      return counter(1);
    });
  });
  started.wait();
  Background waiting(
      [&] { return manager.lookup_or_create<Counter>("a", [] { return counter(); }); });
  waiting.cancel();
  CHECK(waiting.code() == Code::Cancelled);
  release.count_down();
  CHECK(tfe::unwrap(slow.get())->count == 1);
}

TEST_CASE_METHOD(Fixture, "J4: a creator may call the manager, but can't wait for itself") {
  const auto needing = [&](std::string_view other, std::latch* both) {
    return [this, other, both]() -> tfe::Result<std::shared_ptr<Counter>> {
      if (both != nullptr) both->arrive_and_wait();
      TFE_TRY(manager.lookup_or_create<Counter>(other, [] { return counter(); }));
      return counter();
    };
  };
  CHECK(manager.lookup_or_create<Counter>("outer", needing("inner", nullptr)));
  CHECK(manager.lookup<Counter>("inner"));
  check_fails(manager.lookup_or_create<Counter>("self", needing("self", nullptr)),
              Code::FailedPrecondition, "needs that same resource");

  std::latch both(2);
  Background x([&] { return manager.lookup_or_create<Counter>("x", needing("y", &both)); });
  Background y([&] { return manager.lookup_or_create<Counter>("y", needing("x", &both)); });
  CHECK_THAT((std::vector{x.code(), y.code()}),
             Catch::Matchers::UnorderedEquals(std::vector{Code::Ok, Code::FailedPrecondition}));
}

TEST_CASE_METHOD(Fixture, "J2: a held resource survives deletion") {
  const auto held = tfe::unwrap(manager.create("a", counter(5)));
  REQUIRE(manager.remove<Counter>("a"));
  CHECK(held->count == 5);
  check_fails(tfe::call<Increment>(held), Code::NotFound, "was destroyed");
}

TEST_CASE_METHOD(Fixture,
                 "J2: a deleter runs once, even if create fails, and may call the manager") {
  Counter foreign;
  int deletions = 0;
  const auto deleter = [&](Counter*) { deletions += manager.cleanup("elsewhere") ? 1 : 100; };
  CHECK(manager.create("a", std::shared_ptr<Counter>(&foreign, deleter)));
  CHECK(deletions == 0);
  CHECK_FALSE(manager.create("a", std::shared_ptr<Counter>(&foreign, deleter)));
  CHECK(deletions == 1);
  CHECK(manager.cleanup(tfe::default_container));
  CHECK(deletions == 2);
}

TEST_CASE_METHOD(Fixture, "J2: step resources go when the last open step ends") {
  auto first = tfe::unwrap(tfe::begin_step({}, context.device(0)));
  auto second = tfe::unwrap(tfe::begin_step({}, context.device(0)));
  tfe::Op<StepCounter> open;
  open.set_device(context.device(1));
  CHECK(only(tfe::call<Increment>(tfe::unwrap(open.create<bool>()))) == 1);
  REQUIRE(neighbour.create("lasting", counter()));
  first.end();
  CHECK(only(tfe::call<Increment>(tfe::unwrap(open.create<bool>()))) == 2);
  second.end();
  CHECK_FALSE(neighbour.lookup<Counter>({"calls", tfe::step_container}));
  CHECK(neighbour.lookup<Counter>("lasting"));
}

TEST_CASE_METHOD(Fixture, "a custom op takes its own type of resource, and no other") {
  const auto mine = neighbour.create("", counter());
  CHECK(only(tfe::call<Increment>(mine)) == 1);
  CHECK_THAT(std::string(tfe::call<Increment>(mine)->device_name()),
             Catch::Matchers::EndsWith("CPU:1"));
  auto by_name = op_by_name<Increment>();
  CHECK(output_elements<int>(by_name.add_input(mine->resource()).execute()) == Int32s{3});

  const auto x = tfe::unwrap(tfe::tensor<float>(1));
  check_invalid(tfe::call<Increment>(tfe::variable(x)), "a counter, got that of a variable");
  check_invalid(tfe::call<Increment>(x.erased()), "got a float32 tensor");
  check_invalid(tfe::call<Increment>(manager.create("", std::make_shared<Namesake>())), "handle");
  check_fails(tfe::call<Increment>(manager.lookup<Counter>("")), Code::NotFound, "lookup");
}

TEST_CASE("B9: a context's end frees the resources that nobody holds, and spares the rest") {
  std::optional<Fixture> fixture(std::in_place);
  const tfe::ResourceManager manager = fixture->manager;
  auto object = std::make_shared<Namesake>();
  object->held = tfe::unwrap(tfe::tensor<float>(1, fixture->context.device())).erased();
  const std::weak_ptr<Namesake> watched = object;
  REQUIRE(manager.create("a", object));
  object.reset();
  const auto held = manager.create("b", counter());
  CHECK_FALSE(watched.expired());
  fixture.reset();
  CHECK(watched.expired());
  CHECK(only(tfe::call<Increment>(held)) == 1);
  check_fails(manager.create("c", counter()), Code::FailedPrecondition, "the context has ended");
}

}  // namespace resource_manager
