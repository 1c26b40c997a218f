// The `main` of every library's program. With no arguments it lists the cases. Given their names,
// it prints a line for each variant, with tabs between these fields: the case, the variant, the
// least seconds a step took, and a digest of each output. The environment sets the thread count.

#include "harness.hpp"

#include <algorithm>
#include <exception>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string_view>

namespace bench {
namespace {

// On a busy machine, the least of many short runs is steadier than the mean of a long one.
constexpr double seconds_per_run = 0.01;
constexpr int runs = 8;

class FastestRun final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }

  void ReportRuns(const std::vector<Run>& reports) override {
    for (const Run& run : reports) {
      if (run.run_type != Run::RT_Iteration) continue;
      seconds = std::min(seconds, run.real_accumulated_time / static_cast<double>(run.iterations));
    }
  }

  double seconds = std::numeric_limits<double>::infinity();
};

double measure(const Variant& variant) {
  benchmark::RegisterBenchmark(variant.name.c_str(), variant.time)
      ->UseRealTime()
      ->MinTime(seconds_per_run)
      ->Repetitions(runs);
  FastestRun fastest;
  benchmark::RunSpecifiedBenchmarks(&fastest);
  benchmark::ClearRegisteredBenchmarks();
  return fastest.seconds;
}

void run_case(const Case& chosen) {
  const std::vector<Variant> variants = prepare(chosen, generate_inputs(chosen));
  if (variants.empty()) throw std::logic_error("this program can't compute " + chosen.name);
  for (const Variant& variant : variants) {
    // The second evaluation is the one checked, since it depends on any state the first one left.
    variant.evaluate();
    const Outputs outputs = variant.evaluate();
    std::cout << chosen.name << '\t' << variant.name << '\t' << measure(variant);
    for (const std::vector<float>& output : outputs) print_digest(output);
    std::cout << '\n';
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string_view> names(argv + 1, argv + argc);
  int no_flags = 1;
  benchmark::Initialize(&no_flags, argv);
  std::cout.precision(std::numeric_limits<float>::max_digits10);

  const std::vector<bench::Case> cases = bench::all_cases();
  if (names.empty()) {
    for (const bench::Case& listed : cases) std::cout << listed.name << '\n';
  }
  for (const std::string_view name : names) {
    const auto chosen = std::ranges::find(cases, name, &bench::Case::name);
    if (chosen == cases.end()) {
      std::cerr << "there is no case called " << name << '\n';
      return 1;
    }
    bench::run_case(*chosen);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
