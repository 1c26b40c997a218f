// What callers pay for sharing a context, and the tensors, variables and traces in it. The time is
// that of one call on one of the threads.

#include <benchmark/benchmark.h>

#include <chrono>
#include <tfe/function.hpp>
#include <tfe/tfe.hpp>

namespace sharing {

using Tensor = tfe::TensorHandle<float>;

struct Shared {
  Tensor x = tfe::unwrap(tfe::ones<float>({1, 32}));
  tfe::Variable<float> weights = tfe::unwrap(tfe::variable(tfe::zeros<float>({32, 32})));

  [[nodiscard]] tfe::Result<Tensor> layer(const Tensor& input) const {
    return tfe::relu(tfe::matmul(input, weights));
  }
};

const Shared& shared() {
  static const Shared made;
  return made;
}

void time_calls(benchmark::State& state, const auto& call) {
  constexpr int batch = 256;
  while (state.KeepRunningBatch(batch)) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < batch; ++i) benchmark::DoNotOptimize(call());
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    // Google Benchmark divides by the threads.
    state.SetIterationTime(taken.count() * state.threads());
  }
}

void shared_add(benchmark::State& state) {
  time_calls(state, [&x = shared().x] { return x + x; });
}
BENCHMARK(shared_add)->UseManualTime()->ThreadRange(1, 2);

void shared_variable(benchmark::State& state) {
  time_calls(state, [&model = shared()] { return model.layer(model.x); });
}
BENCHMARK(shared_variable)->UseManualTime()->ThreadRange(1, 2);

void shared_function(benchmark::State& state) {
  static const auto traced = tfe::function([](const Tensor& x) { return shared().layer(x); });
  time_calls(state, [x = tfe::unwrap(shared().x + 1)] { return traced(x); });
}
BENCHMARK(shared_function)->UseManualTime()->ThreadRange(1, 2);

}  // namespace sharing

BENCHMARK_MAIN();
