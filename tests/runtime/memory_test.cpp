#include <atomic>
#include <future>
#include <latch>
#include <memory>
#include <new>
#include <optional>

#include "support/tensors.hpp"

using namespace test;

namespace context_memory {

using tfe::Code;
using Context = tfe::Context<tfe::Cpu>;

tfe::MemoryStats stats_of(const Context& context) { return tfe::unwrap(context.memory_stats()); }

/// Refuses the request with a given number, and keeps count of what is out.
struct Rationed : tfe::Allocator {
  void* allocate(std::size_t bytes) override {
    if (requests++ == refused) return nullptr;
    held += bytes;
    return ::operator new(bytes, std::align_val_t{alignment});
  }
  void deallocate(void* block, std::size_t bytes) noexcept override {
    held -= bytes;
    ::operator delete(block, std::align_val_t{alignment});
  }
  std::atomic<int> requests = 0;
  std::atomic<int> refused = -1;
  std::atomic<std::size_t> held = 0;
};

/// Each of two threads takes 1,000 bytes of scratch and a temporary tensor of 24, both at once.
struct Hoard {
  static constexpr std::string_view name = "Hoard";
  struct Attrs {};
  static tfe::Result<tfe::Shape> shape(const Attrs&, const tfe::Shape&) { return tfe::Shape{0}; }
};

}  // namespace context_memory

template <>
struct tfe::Kernel<context_memory::Hoard, tfe::Cpu, float> {
  static Status run(KernelContext& context, const auto&, View<const float>, View<float>) {
    std::latch both(2);
    return context.parallel_for(2, 1, [&](std::int64_t, std::int64_t) -> Status {
      const auto scratch = detail::Scratch<char>::allocate(1000);
      const auto temporary = detail::allocate_on_host(DType::Int8, {24}, nullptr);
      both.arrive_and_wait();
      if (!scratch) return Failure(scratch.error());
      TFE_TRY(temporary);
      return {};
    });
  }
};

namespace context_memory {

TEST_CASE("a context counts its memory only when asked to") {
  check_fails(Context().memory_stats(), Code::FailedPrecondition, "{.track_memory = true}");
  check_fails(Context().reset_peak_memory(), Code::FailedPrecondition, "doesn't count");
  CHECK(tfe::code_of(Context({.threads = -1}).memory_stats()) == Code::InvalidArgument);
}

TEST_CASE("memory statistics follow tensors, and count a shared or reused buffer once") {
  const Context context({.cpu_devices = 2, .track_memory = true});
  auto x = tfe::tensor<float>({1, 2, 3}, context.device());
  auto y = x + x;
  const void* buffer = address(y);
  y = tfe::edit(-std::move(y), [](auto view) { view[0] = 0; });
  CHECK(address(y) == buffer);
  auto view = tfe::copy_to(tfe::reshape(x, {3, 1}), context.device(1));
  CHECK(tfe::tensor<float>(Floats{}, context.device()));
  CHECK(stats_of(context).allocations == 2);
  x = {};
  CHECK(stats_of(context).bytes_in_use == 24);
  view = {};
  CHECK(stats_of(context).bytes_in_use == 12);
  CHECK(stats_of(context).peak_bytes == 24);
  CHECK(context.reset_peak_memory());
  CHECK(stats_of(context).peak_bytes == 12);
}

TEST_CASE("a memory limit covers outputs, created tensors and copies, and harms no later op") {
  Context context({.memory_limit = 100});
  const auto device = context.add_device();
  auto x = tfe::tensor<float>(Floats(20, 1), device);
  check_fails(x + x, Code::ResourceExhausted,
              "AddV2: 80 more bytes would pass the context's memory limit of 100, of which 80");
  check_fails(tfe::tensor<float>(Floats(6), device), Code::ResourceExhausted, "24 more bytes");
  check_fails(tfe::copy_to(tfe::ones<float>({6}), device), Code::ResourceExhausted, "24 more");
  check_fails(tfe::edit(x, [](auto) {}), Code::ResourceExhausted, "80 more bytes");
  CHECK(stats_of(context).refusals == 4);
  CHECK(tfe::tensor<float>(Floats(5), device));
  CHECK(stats_of(context).peak_bytes == 100);
  x = {};
  CHECK(elements(tfe::ones<float>({2}, device) * 3) == Floats{3, 3});
  CHECK(tfe::code_of(tfe::zeros<float>({INT64_MAX / 2}, device)) == Code::ResourceExhausted);
}

TEST_CASE("memory that the user lent is neither copied nor counted") {
  const Context context({.memory_limit = 0});
  const Floats mine = {1, 2};
  CHECK(address(tfe::wrap(mine, {2}, context.device())) == mine.data());
}

TEST_CASE("a kernel's working memory counts, on every thread") {
  const Context roomy({.threads = 2, .memory_limit = 2048});
  CHECK(tfe::call<Hoard>(tfe::tensor<float>(Floats{}, roomy.device())));
  CHECK(stats_of(roomy).peak_bytes == 2048);
  CHECK(stats_of(roomy).bytes_in_use == 0);
  const Context tight({.threads = 2, .memory_limit = 2047});
  check_fails(tfe::call<Hoard>(tfe::tensor<float>(Floats{}, tight.device())),
              Code::ResourceExhausted, "memory limit of 2047");
}

TEST_CASE("threads that race for memory never pass the limit together") {
  const Context context({.memory_limit = 1000});
  const auto take_all = [&] {
    std::vector<tfe::TensorHandle<float>> held;
    while (const auto more = tfe::tensor<float>(1, context.device())) held.push_back(*more);
    return held;
  };
  auto rival = std::async(std::launch::async, take_all);
  const auto mine = take_all();
  CHECK(mine.size() + rival.get().size() == 250);
}

TEST_CASE("whichever allocation of a training step fails, it is an error and nothing leaks") {
  const auto allocator = std::make_shared<Rationed>();
  const Context context({.threads = 2, .allocator = allocator});
  const auto step = [&](const auto& device) -> tfe::Result<Floats> {
    const auto x = tfe::tensor<float>(Floats(96 * 96, 0.5), {96, 96}, device);
    const auto w = TFE_TRY(tfe::variable(tfe::ones<float>({96, 96}, device)));
    const auto earlier = w.read();
    tfe::GradientTape tape;
    const auto y = tfe::matmul(x, w, {.transpose_b = true}) * 2;
    TFE_TRY(w.assign_sub(tape.gradient(tfe::sum(y * y), w)));
    return tfe::to_vector(w);
  };
  const Floats expected = tfe::unwrap(step(tfe::default_device()));
  int failures = 0;
  for (;; ++failures) {
    allocator->requests = 0;
    allocator->refused = failures;
    const tfe::Result<Floats> result = step(context.device());
    REQUIRE(allocator->held == 0);
    if (allocator->requests <= failures) {
      CHECK(tfe::unwrap(result) == expected);
      break;
    }
    REQUIRE(tfe::code_of(result) == Code::ResourceExhausted);
  }
  CHECK(failures > 10);
  CHECK(stats_of(context).refusals == failures);
}

TEST_CASE("an allocator that throws or misaligns gives an error") {
  struct Throwing : Rationed {
    void* allocate(std::size_t) override { throw std::bad_alloc(); }
  };
  const Context throwing({.allocator = std::make_shared<Throwing>()});
  check_fails(tfe::tensor<float>(1, throwing.device()), Code::ResourceExhausted,
              "the context's allocator has no block of 4 bytes");

  struct Crooked : Rationed {
    void* allocate(std::size_t bytes) override {
      return static_cast<char*>(Rationed::allocate(bytes + 8)) + 8;
    }
    void deallocate(void* block, std::size_t bytes) noexcept override {
      Rationed::deallocate(static_cast<char*>(block) - 8, bytes + 8);
    }
  };
  const auto allocator = std::make_shared<Crooked>();
  const Context crooked({.allocator = allocator});
  check_fails(tfe::tensor<float>(1, crooked.device()), Code::Internal, "align blocks to 64 bytes");
  CHECK(allocator->held == 0);
}

TEST_CASE("an allocator ends with its context, unless tensors still need it") {
  auto allocator = std::make_shared<Rationed>();
  const std::weak_ptr<Rationed> watched = allocator;
  std::optional<Context> context(std::in_place,
                                 tfe::ContextOptions{.allocator = std::move(allocator)});
  const auto x = tfe::tensor<float>({1, 2}, context->device());
  context.reset();
  CHECK(elements(x + x) == Floats{2, 4});
  CHECK(watched.lock()->held == 8);

  allocator = std::make_shared<Rationed>();
  context.emplace(tfe::ContextOptions{.allocator = allocator});
  CHECK(tfe::tensor<float>(1, context->device()));
  context.reset();
  CHECK(allocator.use_count() == 1);
}

TEST_CASE("B7: pooled memory is the cache; repeating an op adds none, and clearing empties it") {
  const Context context({.threads = 2});
  const auto x = tfe::tensor<float>(Floats{}, context.device());
  context.clear_caches();
  CHECK(context.cache_stats().pooled_bytes == 0);
  CHECK(tfe::call<Hoard>(x));
  const std::size_t pooled = context.cache_stats().pooled_bytes;
  CHECK(pooled >= tfe::detail::block_pool.cached_bytes() + 1000);
  CHECK(tfe::call<Hoard>(x));
  CHECK(context.cache_stats().pooled_bytes == pooled);
  context.clear_caches();
  CHECK(context.cache_stats().pooled_bytes == 0);
}

TEST_CASE("B7: a seeded random op keeps no state, so it repeats with or without clearing") {
  const Floats first = elements(noise<float>({4}));
  CHECK(elements(noise<float>({4})) == first);
  tfe::default_context().clear_caches();
  CHECK(elements(noise<float>({4})) == first);
}

}  // namespace context_memory
