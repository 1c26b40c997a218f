#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <tfe/monitoring.hpp>
#include <type_traits>
#include <variant>
#include <vector>

#include "runner.hpp"

namespace tfe_command {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// Floats are uniform in [0, 1). Other numbers are 1, which suits an index, a mask or a count.
inline tfe::Result<tfe::AnyTensor> made_up(const tfe::SignatureTensor& input,
                                           std::int64_t unknown_size) {
  const bool is_string = input.dtype == tfe::DType::String;
  if (!input.shape.has_rank() || !(is_string || tfe::dtypes::all.contains(input.dtype))) {
    return tfe::invalid_argument("input \"{}\" can't be made up, so give it with --input",
                                 input.name);
  }
  tfe::Shape shape;
  for (const std::int64_t size : input.shape) shape.push_back(size < 0 ? unknown_size : size);
  detail::DeviceState& device = *TFE_TRY(detail::state_of(tfe::default_device()));
  tfe::AnyTensor tensor =
      TFE_TRY(device.allocate(is_string ? tfe::DType::Int64 : input.dtype, shape));
  if (is_string)
    return tfe::string_tensor({static_cast<std::size_t>(tensor.size()), "text"}, shape);
  std::minstd_rand engine;
  std::uniform_real_distribution<float> uniform;
  detail::visit_dtype(input.dtype, [&]<class T>(std::type_identity<T>) {
    for (T& element : tfe::View<T>(tensor)) {
      element = static_cast<T>(tfe::dtypes::inexact.contains(input.dtype) ? uniform(engine) : 1.0F);
    }
  });
  return tensor;
}

inline tfe::Result<tfe::NamedTensors> bench_inputs(const Options& options, const Entry& entry) {
  tfe::NamedTensors inputs = TFE_TRY(read_inputs(options));
  for (const tfe::SignatureTensor& input : entry.inputs) {
    if (inputs.contains(input.name) || input.has_default) continue;
    const tfe::AnyTensor tensor = TFE_TRY(made_up(input, options.unknown_size));
    fmt::print("made-up input {}: {} {}\n", printable(input.name), tensor.dtype(), tensor.shape());
    inputs.add(input.name, tensor);
  }
  return inputs;
}

/// The times of calls for about `seconds`, in rising order. There is at least one.
inline tfe::Result<std::vector<double>> time_calls(const Runner& runner,
                                                   const tfe::NamedTensors& inputs,
                                                   double seconds) {
  constexpr std::size_t most_calls = 2'000'000;
  std::vector<double> times;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point before = start; times.size() < most_calls;) {
    TFE_TRY(runner(inputs));
    const Clock::time_point after = Clock::now();
    times.push_back(Milliseconds(after - before).count());
    if (Milliseconds(after - start).count() >= 1000 * seconds) break;
    before = after;
  }
  std::ranges::sort(times);
  return times;
}

inline void print_profile(const std::vector<tfe::monitoring::ProfileRow>& rows, std::size_t calls) {
  struct Total {
    std::string op;
    double milliseconds = 0;
    std::int64_t count = 0;
  };
  std::vector<Total> totals;
  double all = 0;
  const bool shows_devices = detail::has_other_devices(rows);
  for (const tfe::monitoring::ProfileRow& row : rows) {
    const std::string op = shows_devices ? fmt::format("{} on {}", row.op, row.device) : row.op;
    auto total = std::ranges::find(totals, op, &Total::op);
    if (total == totals.end()) total = totals.insert(total, {op});
    total->milliseconds += Milliseconds(row.time).count();
    total->count += row.calls;
    all += Milliseconds(row.time).count();
  }
  std::ranges::sort(totals, std::greater<>(), &Total::milliseconds);
  fmt::print("\n{:>12} {:>6} {:>10}  op\n", "ms per call", "share", "per call");
  const auto per_call = [&](auto sum) {
    return static_cast<double>(sum) / static_cast<double>(calls);
  };
  for (const Total& total : totals) {
    fmt::print("{:>12.4f} {:>5.1f}% {:>10.4g}  {}\n", per_call(total.milliseconds),
               100 * total.milliseconds / std::max(all, 1e-9), per_call(total.count),
               printable(total.op));
  }
}

inline Exit bench(const Options& options) {
  const Clock::time_point start = Clock::now();
  const std::variant<Runner, Exit> loaded = Runner::load(options);
  const Milliseconds loading = Clock::now() - start;
  if (const Exit* code = std::get_if<Exit>(&loaded)) return *code;
  const auto& runner = std::get<Runner>(loaded);
  const auto inputs = bench_inputs(options, runner.entry());
  if (!inputs) return complain(inputs.error(), Exit::BadInput);

  const auto first = time_calls(runner, *inputs, 0);
  const auto times = first ? time_calls(runner, *inputs, options.seconds) : first;
  if (!times) return runner.explain(times.error());
  fmt::print("threads: {}\nload: {:.4g} ms\nfirst call: {:.4g} ms\n",
             tfe::default_context().threads(), loading.count(), first->front());
  const auto at = [&](std::size_t percent) { return (*times)[times->size() * percent / 100]; };
  fmt::print(
      "latency of {} calls: least {:.4g} ms, median {:.4g} ms, 90% {:.4g} ms, 99% {:.4g} ms\n",
      times->size(), at(0), at(50), at(90), at(99));

  // Apart from the latency, since timing every op slows small ones.
  tfe::monitoring::Profiler profiler;
  const auto profiled = time_calls(runner, *inputs, options.seconds / 4);
  profiler.stop();
  if (!profiled) return runner.explain(profiled.error());
  print_profile(profiler.rows(), profiled->size());
  if (options.gpu) {
    fmt::print(
        "\nA GPU's ops show the time to launch them, unless TFE_CUDA_SYNCHRONOUS=1 is set.\n");
  }
  const tfe::Status saved =
      options.trace.empty() ? tfe::Status() : profiler.save_trace(options.trace);
  return saved ? Exit::Done : complain(saved.error(), Exit::RunFailed);
}

}  // namespace tfe_command
