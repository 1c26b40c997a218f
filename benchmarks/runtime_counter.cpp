// What monitoring costs: a metric's update, and a 1-element add with each kind of listener.

#include <benchmark/benchmark.h>

#include <tfe/monitoring.hpp>
#include <tfe/tfe.hpp>

namespace {

namespace monitoring = tfe::monitoring;

void counter_increment(benchmark::State& state) {
  const auto counter = tfe::unwrap(monitoring::counter("events_total", "Events.", {"kind"}));
  const auto cell = tfe::unwrap(counter.cell({"plain"}));
  for ([[maybe_unused]] auto _ : state) cell.increment();
}
BENCHMARK(counter_increment);

void sampler_add(benchmark::State& state) {
  const auto buckets = monitoring::Buckets::exponential(1, 2, 16);
  const auto cell = tfe::unwrap(tfe::unwrap(monitoring::sampler("size", "Sizes.", buckets)).cell());
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(cell.add(100));
}
BENCHMARK(sampler_add);

void add_unwatched(benchmark::State& state) {
  const auto x = tfe::unwrap(tfe::tensor<float>({1}));
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(x + x);
}
BENCHMARK(add_unwatched);

void add_with_op_metrics(benchmark::State& state) {
  const auto metrics = tfe::unwrap(monitoring::op_metrics());
  add_unwatched(state);
}
BENCHMARK(add_with_op_metrics);

void add_with_profiler(benchmark::State& state) {
  const monitoring::Profiler profiler;
  add_unwatched(state);
}
BENCHMARK(add_with_profiler);

}  // namespace

BENCHMARK_MAIN();
