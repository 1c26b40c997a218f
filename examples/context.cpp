// A context with a memory limit, and one that uses the program's own allocator and threads.

#include <atomic>
#include <memory>
#include <mutex>
#include <new>
#include <tfe/tfe.hpp>
#include <thread>
#include <vector>

struct CountingAllocator : tfe::Allocator {
  void* allocate(std::size_t bytes) override {
    ++blocks;
    return ::operator new(bytes, std::align_val_t{alignment}, std::nothrow);
  }
  void deallocate(void* block, std::size_t /*bytes*/) noexcept override {
    ::operator delete(block, std::align_val_t{alignment});
  }
  std::atomic<int> blocks = 0;
};

struct ThreadPerTask : tfe::WorkerPool {
  void schedule(std::function<void()> task) override {
    const std::lock_guard lock(mutex);
    threads.emplace_back(std::move(task));
  }
  std::mutex mutex;
  std::vector<std::jthread> threads;
};

tfe::Result<bool> stay_within_a_limit() {
  tfe::Context<tfe::Cpu> context({.memory_limit = 1 << 20});
  auto x = tfe::ones<float>({400, 400}, context.device());  // 640,000 bytes
  auto doubled = x + x;                                     // ResourceExhausted
  tfe::MemoryStats stats = TFE_TRY(context.memory_stats());
  fmt::print("{} bytes in use, {} at most\n", stats.bytes_in_use, stats.peak_bytes);

  auto second = context.add_device();  // CPU:1
  auto moved = tfe::copy_to(x, second);

  context.clear_caches();
  return tfe::code_of(doubled) == tfe::Code::ResourceExhausted && stats.bytes_in_use == 640'000 &&
         moved && context.cache_stats().pooled_bytes == 0;
}

tfe::Result<bool> use_the_programs_own() {
  auto allocator = std::make_shared<CountingAllocator>();
  tfe::Context<tfe::Cpu> context(
      {.threads = 4, .allocator = allocator, .thread_pool = std::make_shared<ThreadPerTask>()});

  const float total = TFE_TRY(tfe::item(tfe::sum(tfe::ones<float>({1 << 20}, context.device()))));
  return total == 1 << 20 && allocator->blocks > 0;
}

int main() {
  return tfe::unwrap(stay_within_a_limit()) && tfe::unwrap(use_the_programs_own()) ? 0 : 1;
}
