// What this machine can do at best: `machine_peaks THREADS CASE`. If the case has a bound, it
// prints "FMA" or "memory", and the seconds that a bare loop takes for the case's
// multiply-adds or for its traffic, whichever is longer. The traffic is as large as the case's own,
// so that it meets the same level of the cache.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <limits>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <benchmark/benchmark.h>
#include <sys/mman.h>

#include "cases.hpp"

namespace bench {
namespace {

#if defined(__AVX512F__)
constexpr std::size_t register_bytes = 64;
#elif defined(__AVX__)
constexpr std::size_t register_bytes = 32;
#else
constexpr std::size_t register_bytes = 16;
#endif
using Register [[gnu::vector_size(register_bytes)]] = float;

/// The least seconds that a call of `make_loop()`'s result takes on the slowest of `threads`.
double least_seconds(int threads, const auto& make_loop) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> least(static_cast<std::size_t>(threads), std::numeric_limits<double>::max());
  std::atomic<int> ready = 0;
  const auto time = [&](double& best) {
    const auto loop = make_loop();
    ++ready;
    while (ready < threads) std::this_thread::yield();
    const auto end = Clock::now() + std::chrono::milliseconds(25);
    for (int calls = 1, spells = 0; spells < 3 || Clock::now() < end; ++spells) {
      const auto start = Clock::now();
      for (int call = 0; call < calls; ++call) loop();
      const std::chrono::duration<double> took = Clock::now() - start;
      best = std::min(best, took.count() / calls);
      if (took.count() < 0.002) calls *= 2;
    }
  };
  {
    std::vector<std::jthread> running;
    running.reserve(least.size());
    for (double& best : least) running.emplace_back([&] { time(best); });
  }
  return std::ranges::max(least);
}

double multiply_adds_per_second(int threads) {
  constexpr int steps = 100'000;
  constexpr std::size_t chains = 12;
  const auto loop = [] {
    Register factor = Register{} + 0.5F;
    std::array<Register, chains> sums{};
    benchmark::DoNotOptimize(factor);
    benchmark::DoNotOptimize(sums);
    const Register held = factor;
    std::array<Register, chains> in_registers = sums;
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 12
      for (Register& sum : in_registers) sum = sum * held + held;
    }
    sums = in_registers;
    benchmark::DoNotOptimize(sums);
  };
  constexpr std::size_t per_call = steps * chains * (register_bytes / sizeof(float));
  return threads * double{per_call} / least_seconds(threads, [&] { return loop; });
}

/// Zeros on huge pages, as the libraries' large blocks are.
std::shared_ptr<Register> make_buffer(std::size_t registers) {
  constexpr std::size_t page = std::size_t{2} << 20;
  const std::size_t bytes = (registers * register_bytes / page + 1) * page;
  void* const memory = std::aligned_alloc(page, bytes);
  if (memory == nullptr) std::abort();
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 0, bytes);
  return {static_cast<Register*>(memory), std::free};
}

/// Reads `Streams` runs side by side, and writes their sums if there is a `to`.
template <std::size_t Streams>
void stream(const Register* from, Register* to, std::size_t length) {
  std::array<Register, Streams> totals{};
  for (std::size_t i = 0; i < length; ++i) {
    Register sum{};
#pragma GCC unroll 8
    for (std::size_t s = 0; s < Streams; ++s)
      (to != nullptr ? sum : totals[s]) += from[s * length + i];
    if (to != nullptr) to[i] = sum;
  }
  const std::array<Register, Streams> kept = totals;
  benchmark::DoNotOptimize(kept);
}

/// Up to three reads go with each write. What is left is only read, or only written.
void move_data(const Register* from, std::size_t read, Register* to, std::size_t written) {
  const std::size_t paired = std::min(read, written);
  const std::size_t streams = paired == 0 ? 1 : std::min<std::size_t>(read / paired, 3);
  if (streams == 1) stream<1>(from, to, paired);
  if (streams == 2) stream<2>(from, to, paired);
  if (streams == 3) stream<3>(from, to, paired);
  stream<4>(from + streams * paired, nullptr, (read - streams * paired) / 4);
  std::memset(to + paired, 0, (written - paired) * register_bytes);
  benchmark::ClobberMemory();
}

double traffic_seconds(int threads, const Work& work, std::size_t element_bytes) {
  const auto registers_each = [&](std::int64_t elements) {
    return static_cast<std::size_t>(elements / threads) * element_bytes / register_bytes;
  };
  const std::size_t read = registers_each(work.elements_read);
  const std::size_t written = registers_each(work.elements_written);
  return least_seconds(threads, [=] {
    return [=, from = make_buffer(read), to = make_buffer(written)] {
      move_data(from.get(), read, to.get(), written);
    };
  });
}

void print_bound(int threads, const Case& chosen) {
  const Work& work = chosen.work;
  if (work.multiply_adds == 0 && work.elements_read == 0) return;
  const std::size_t words = chosen.options.doubles ? 2 : 1;
  const double multiply_adds = work.multiply_adds * static_cast<double>(words);
  const double arithmetic =
      multiply_adds > 0 ? multiply_adds / multiply_adds_per_second(threads) : 0;
  const double traffic = traffic_seconds(threads, work, words * sizeof(float));
  std::cout << (arithmetic > traffic ? "FMA " : "memory ") << std::max(arithmetic, traffic) << '\n';
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  const std::vector<bench::Case> cases = bench::all_cases();
  const int threads = argc == 3 ? std::atoi(argv[1]) : 0;
  const auto chosen = std::ranges::find(cases, argv[argc - 1], &bench::Case::name);
  if (threads < 1 || chosen == cases.end()) {
    std::cerr << "usage: " << argv[0] << " THREADS CASE\n";
    return 2;
  }
  bench::print_bound(threads, *chosen);
  return 0;
}
