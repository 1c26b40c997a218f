#include <future>
#include <latch>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <thread>

#include "support/tensors.hpp"

using namespace test;

namespace own_threads {

using Context = tfe::Context<tfe::Cpu>;
using Task = std::function<void()>;

struct Pool final : tfe::WorkerPool {
  explicit Pool(std::function<void(Task)> handler) : handle(std::move(handler)) {}
  void schedule(Task task) override {
    const std::lock_guard lock(mutex);
    ++tasks;
    handle(std::move(task));
  }
  std::function<void(Task)> handle;
  std::mutex mutex;
  int tasks = 0;
};

/// Calls `body` in each of two chunks.
struct InTwoChunks {
  static constexpr std::string_view name = "InTwoChunks";
  struct Attrs {
    std::function<void()> body;
  };
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape&) { return tfe::Shape{0}; }
};

}  // namespace own_threads

template <>
struct tfe::Kernel<own_threads::InTwoChunks, tfe::Cpu, float> {
  static Status run(KernelContext& context, const auto& attrs, View<const float>, View<float>) {
    return context.parallel_for(2, 1, [&](std::int64_t, std::int64_t) { attrs.body(); });
  }
};

namespace own_threads {

Floats large_sums(const Context& context) {
  const auto x = tfe::copy_to(noise<float>({300, 1000}), context.device());
  return elements(tfe::sum(x * x, {.axes = 0}) + tfe::sum(x));
}

TEST_CASE("results are the same bits whether a user's pool is prompt, inline, late or broken") {
  const Floats expected = large_sums(Context({.threads = 1}));
  std::vector<std::jthread> threads;
  std::vector<Task> postponed;
  const std::vector<std::function<void(Task)>> handlers = {
      [&](Task task) { threads.emplace_back(std::move(task)); }, [](const Task& task) { task(); },
      [&](Task task) { postponed.push_back(std::move(task)); }, [](const Task&) {},
      [](const Task&) { throw std::runtime_error("the queue is full"); }};
  for (const auto& handler : handlers) {
    const auto pool = std::make_shared<Pool>(handler);
    CHECK(large_sums(Context({.threads = 3, .thread_pool = pool})) == expected);
    CHECK(pool->tasks > 0);
  }
  REQUIRE(!postponed.empty());
  for (const Task& task : postponed) task();
}

TEST_CASE("a user's threads share a kernel, and what it throws there reaches the caller") {
  std::vector<std::jthread> threads;
  const auto pool =
      std::make_shared<Pool>([&](Task task) { threads.emplace_back(std::move(task)); });
  const Context context({.threads = 2, .thread_pool = pool});
  const auto x = tfe::tensor<float>(1, context.device());
  std::latch both(2);
  const auto throw_on_the_helper = [&] {
    both.arrive_and_wait();
    if (std::this_thread::get_id() == threads.at(0).get_id()) throw std::domain_error("chunk");
  };
  CHECK_THROWS_AS(tfe::call<InTwoChunks>({throw_on_the_helper}, x), std::domain_error);
  CHECK(pool->tasks == 1);
}

TEST_CASE("a context lets go of a user's pool when it ends, even with a kernel running") {
  const auto pool = std::make_shared<Pool>([](const Task&) {});
  std::optional<Context> context(std::in_place,
                                 tfe::ContextOptions{.threads = 2, .thread_pool = pool});
  const auto x = tfe::tensor<float>(1, context->device());
  std::latch running(1);
  std::latch ended(1);
  auto op = std::async(std::launch::async, [&] {
    const auto wait_for_the_end = [&] {
      if (!running.try_wait()) running.count_down();
      ended.wait();
    };
    return tfe::call<InTwoChunks>({wait_for_the_end}, x);
  });
  running.wait();
  context.reset();
  ended.count_down();
  CHECK(op.get());
  CHECK(pool.use_count() == 1);
  CHECK(tfe::call<InTwoChunks>({[] {}}, x));
  CHECK(pool->tasks == 1);
}

TEST_CASE("a kernel may ask about and clear the caches of the threads that it occupies") {
  const Context context({.threads = 2});
  std::atomic<std::size_t> left = 0;
  const auto clear = [&] {
    context.clear_caches();
    left += tfe::detail::block_pool.cached_bytes();
  };
  CHECK(tfe::call<InTwoChunks>({clear}, tfe::tensor<float>(1, context.device())));
  CHECK(left == 0);
}

}  // namespace own_threads
