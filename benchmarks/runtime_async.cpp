// The cost of an async op, draining included. runtime_async_tensorflow.cpp times the same loops.

#include <benchmark/benchmark.h>

#include <tfe/async.hpp>

#include "runtime_async.hpp"

namespace {

template <bool Chained>
void async_add(benchmark::State& state) {
  const auto one = tfe::unwrap(tfe::tensor<float>({1}));
  tfe::Executor executor;
  const tfe::ExecutorScope scope(executor);
  while (state.KeepRunningBatch(bench::ops_per_drain)) {
    auto sum = one;
    for (int op = 0; op < bench::ops_per_drain; ++op)
      sum = tfe::unwrap((Chained ? sum : one) + one);
    tfe::unwrap(executor.wait());
    if (tfe::unwrap(tfe::item(sum)) != bench::expected_sum(Chained))
      state.SkipWithError("wrong sum");
  }
}

BENCHMARK(async_add<false>)->Name("async_add_1/independent/tfe")->UseRealTime();
BENCHMARK(async_add<true>)->Name("async_add_1/chained/tfe")->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
