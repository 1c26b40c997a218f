// Metrics for Prometheus, and a profile. Usage: monitoring [TRACE.json]

#include <tfe/monitoring.hpp>
#include <tfe/tfe.hpp>

namespace monitoring = tfe::monitoring;

tfe::Status train_step() {
  const auto x = tfe::ones<float>({256, 256});
  tfe::GradientTape tape;
  tape.watch(x);
  const auto y = tfe::matmul(x, x);
  TFE_TRY(tape.gradient(y * y, x));
  return {};
}

tfe::Status show_metrics() {
  auto built_in = TFE_TRY(monitoring::op_metrics());  // on for as long as it lives

  auto steps = TFE_TRY(monitoring::counter("steps_total", "Steps taken.", {"phase"}));
  auto training_steps = TFE_TRY(steps.cell({"train"}));  // keep the cell for hot code
  TFE_TRY(train_step());
  training_steps.increment();

  auto rate = TFE_TRY(monitoring::gauge<double>("learning_rate", "The current rate."));
  TFE_TRY(rate.cell()).set(1e-3);

  auto losses = TFE_TRY(monitoring::sampler("loss", "Loss per batch.", {0.1, 1, 10}));
  auto loss = TFE_TRY(losses.cell());
  TFE_TRY(loss.add(0.25));

  fmt::print("{}", monitoring::prometheus_text());
  return {};
}

tfe::Status show_profile(const char* trace_path) {
  monitoring::Profiler profiler;
  for (int step = 0; step < 3; ++step) {
    monitoring::TraceSpan span("step");
    TFE_TRY(train_step());
  }
  fmt::print("{}", profiler.table());
  if (trace_path != nullptr) TFE_TRY(profiler.save_trace(trace_path));
  return {};
}

int main(int argc, char** argv) {
  tfe::unwrap(show_metrics());
  tfe::unwrap(show_profile(argc > 1 ? argv[1] : nullptr));
  return 0;
}
