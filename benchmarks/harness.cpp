// The `main` of every library's program. The environment sets its thread count. It answers each
// line of its input with one line, so that the libraries can take short turns:
//
//   list      the names of the cases
//   NAME      prepares that case; for each variant, its name and a digest of each output, with tabs
//             between those and semicolons between the variants
//   time N    the least seconds that a step of variant N took in a short spell

#include "harness.hpp"

#include <algorithm>
#include <exception>
#include <iostream>
#include <limits>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

constexpr double seconds_per_run = 0.004;
constexpr int runs = 2;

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

std::vector<Variant> prepare_and_describe(const std::string& name) {
  const std::vector<Case> cases = all_cases();
  const auto chosen = std::ranges::find(cases, name, &Case::name);
  if (chosen == cases.end()) throw std::invalid_argument("there is no case called " + name);
  std::vector<Variant> variants = prepare(*chosen, generate_inputs(*chosen));
  if (variants.empty()) throw std::logic_error("this program can't compute " + name);
  for (const Variant& variant : variants) {
    // The second evaluation is the one checked, since it depends on any state the first one left.
    variant.evaluate();
    std::cout << (&variant == variants.data() ? "" : ";") << variant.name;
    for (const std::vector<float>& output : variant.evaluate()) print_digest(output);
  }
  return variants;
}

void serve() {
  std::vector<Variant> variants;
  for (std::string request; std::cin >> request; std::cout << '\n' << std::flush) {
    if (std::size_t index = 0; request == "time" && std::cin >> index) {
      std::cout << measure(variants.at(index));
    } else if (request == "list") {
      for (const Case& listed : all_cases()) std::cout << listed.name << ' ';
    } else {
      variants.clear();
      variants = prepare_and_describe(request);
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  std::cout.precision(std::numeric_limits<float>::max_digits10);
  bench::serve();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
