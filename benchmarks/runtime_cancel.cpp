// The time from a stop request to the return of `Cancelled`, for requests spread over a kernel's
// run. The thread's pool takes the output back, so returning memory to the system isn't counted.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stop_token>
#include <tfe/tfe.hpp>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int requests = 16;

template <class Compute>
void time_cancellation(benchmark::State& state, const Compute& compute) {
  const Clock::time_point start = Clock::now();
  tfe::unwrap(compute());
  const Seconds whole_run = Clock::now() - start;

  Seconds worst{};
  int request = 0;
  for ([[maybe_unused]] auto iteration : state) {
    // Denser near the start, where operands are first packed.
    Seconds delay = whole_run * 0.9 * std::pow(static_cast<double>(++request) / requests, 3);
    for (bool cancelled = false; !cancelled; delay /= 2) {
      std::stop_source stop;
      const tfe::StopScope scope(stop.get_token());
      Clock::time_point requested;
      std::jthread stopper([&] {
        std::this_thread::sleep_for(delay);
        requested = Clock::now();
        stop.request_stop();
      });
      const auto result = compute();
      const Clock::time_point returned = Clock::now();
      stopper.join();
      cancelled = tfe::code_of(result) == tfe::Code::Cancelled;
      if (!cancelled) continue;
      state.SetIterationTime(Seconds(returned - requested).count());
      worst = std::max<Seconds>(worst, returned - requested);
    }
  }
  state.counters["worst_seconds"] = worst.count();
}

void cancel_matmul(benchmark::State& state) {
  const tfe::Context<tfe::Cpu> context({.threads = static_cast<int>(state.range(0))});
  const auto x = tfe::random_uniform<float>({4096, 4096}, {.seed = 1}, context.device());
  time_cancellation(state, [&] { return tfe::matmul(x, x); });
}

void cancel_conv(benchmark::State& state) {
  const tfe::Context<tfe::Cpu> context({.threads = static_cast<int>(state.range(0))});
  const auto images = tfe::random_uniform<float>({16, 64, 64, 256}, {.seed = 1}, context.device());
  const auto filter = tfe::random_uniform<float>({3, 3, 256, 256}, {.seed = 2}, context.device());
  time_cancellation(state,
                    [&] { return tfe::conv2d(images, filter, {.padding = tfe::Padding::Same}); });
}

void on_one_and_two_threads(benchmark::internal::Benchmark* cases) {
  cases->ArgName("threads")->Arg(1)->Arg(2)->Iterations(requests)->UseManualTime();
}

BENCHMARK(cancel_matmul)->Name("cancel_matmul_4096")->Apply(on_one_and_two_threads);
BENCHMARK(cancel_conv)->Name("cancel_conv3x3_16x64x64x256")->Apply(on_one_and_two_threads);

}  // namespace

BENCHMARK_MAIN();
