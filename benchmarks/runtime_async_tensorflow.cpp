// The loops of runtime_async.cpp, in TensorFlow's C API.

#include <benchmark/benchmark.h>

#include <memory>

#include "runtime_async.hpp"
#include "with_tensorflow/eager.hpp"

namespace {

namespace tf = bench::tf;

template <bool Chained>
void async_add(benchmark::State& state) {
  const tf::Handle one = tf::constant<float>({1}, {1});
  const std::unique_ptr<TFE_Executor, tf::Deleter<TFE_DeleteExecutor>> executor(
      TFE_NewExecutor(/*is_async=*/true, /*enable_streaming_enqueue=*/true,
                      /*in_flight_nodes_limit=*/0));
  TFE_ContextSetExecutorForThread(tf::context(), executor.get());
  tf::Op add("AddV2");
  while (state.KeepRunningBatch(bench::ops_per_drain)) {
    tf::Handle sum = add(one, one);
    for (int op = 1; op < bench::ops_per_drain; ++op) sum = add(Chained ? sum : one, one);
    TFE_ExecutorWaitForAllPendingNodes(executor.get(), tf::status);
    tf::check();
    if (tf::elements_of(sum)[0] != bench::expected_sum(Chained)) state.SkipWithError("wrong sum");
  }
}

BENCHMARK(async_add<false>)->Name("async_add_1/independent/tensorflow")->UseRealTime();
BENCHMARK(async_add<true>)->Name("async_add_1/chained/tensorflow")->UseRealTime();

}  // namespace

BENCHMARK_MAIN();
