// An op on a parallel device of two components, against waking and joining two bare threads.

#include <benchmark/benchmark.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <tfe/devices.hpp>
#include <thread>
#include <vector>

namespace runtime_parallel {

/// Threads that do nothing but wake up and report back.
class BareThreads {
 public:
  explicit BareThreads(int count) {
    for (int i = 0; i < count; ++i) threads_.emplace_back([this] { serve(); });
  }
  BareThreads(const BareThreads&) = delete;
  BareThreads& operator=(const BareThreads&) = delete;
  ~BareThreads() {
    {
      const std::lock_guard lock(mutex_);
      dismissed_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void wake_and_join() {
    std::unique_lock lock(mutex_);
    ++round_;
    running_ = threads_.size();
    lock.unlock();
    wake_.notify_all();
    lock.lock();
    done_.wait(lock, [this] { return running_ == 0; });
  }

 private:
  void serve() {
    for (std::uint64_t served = 0;; ++served) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return round_ != served || dismissed_; });
      if (dismissed_) return;
      const bool last = --running_ == 0;
      lock.unlock();
      if (last) done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable done_;
  std::uint64_t round_ = 0;
  std::size_t running_ = 0;
  bool dismissed_ = false;
  std::vector<std::thread> threads_;
};

void two_bare_threads(benchmark::State& state) {
  BareThreads threads(2);
  for ([[maybe_unused]] auto iteration : state) threads.wake_and_join();
}
BENCHMARK(two_bare_threads)->UseRealTime();

void parallel_add_on_two_components(benchmark::State& state) {
  tfe::Context<tfe::Cpu> context({.cpu_devices = 2});
  const auto parallel = tfe::parallel_device(context, {context.device(0), context.device(1)});
  const auto x = tfe::unwrap(tfe::tensor<float>({1}, parallel));
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(tfe::unwrap(x + x));
}
BENCHMARK(parallel_add_on_two_components)->UseRealTime();

// Outputs are allocated on the components' threads and dropped on the caller's.
void parallel_add_of_1m_elements(benchmark::State& state) {
  tfe::Context<tfe::Cpu> context({.threads = 1, .cpu_devices = 2});
  const auto parallel = tfe::parallel_device(context, {context.device(0), context.device(1)});
  const auto x = tfe::unwrap(tfe::tensor(std::vector<float>(1 << 20, 1), parallel));
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(tfe::unwrap(x + x));
}
BENCHMARK(parallel_add_of_1m_elements)->UseRealTime();

}  // namespace runtime_parallel

BENCHMARK_MAIN();
