// The `main` of each library's program for whole models: `time|repeat FOLDER THREADS SIZE...`.
//
// Both modes print a line as soon as there is a result, with tabs between the peak memory in bytes
// and a digest of each output. Then `time` prints the least seconds that a run took and the peak
// again, and `repeat` prints a line of calls and resident bytes now and then.

#include "model_harness.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <fstream>
#include <iostream>
#include <limits>
#include <random>
#include <span>

namespace bench {
namespace {

// The peak that getrusage gives starts at that of the parent process.
std::int64_t status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

ModelInput generate_input(std::span<const std::string> sizes) {
  ModelInput input;
  std::int64_t count = 1;
  for (const std::string& size : sizes) count *= input.shape.emplace_back(std::stoll(size));
  std::minstd_rand engine(1);
  for (; count > 0; --count) {
    const auto token = static_cast<std::int32_t>(1 + engine() % 2000);
    input.tokens.push_back(token);
    input.numbers.push_back(static_cast<float>(token - 1000) / 1000);
  }
  return input;
}

double seconds_of(Model& model, int runs) {
  const auto start = std::chrono::steady_clock::now();
  for (int run = 0; run < runs; ++run) model.run();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The least of the means of short spells.
void time_runs(Model& model) {
  int runs = 1;
  seconds_of(model, 1);
  while (seconds_of(model, runs) < 0.002) runs *= 2;
  double least = std::numeric_limits<double>::infinity();
  double total = 0;
  for (int spell = 0; total < 0.5 || spell < (total < 2 ? 10 : 3); ++spell) {
    const double seconds = seconds_of(model, runs);
    least = std::min(least, seconds / runs);
    total += seconds;
  }
  std::cout << least << '\t' << status_bytes("VmHWM:") << '\n';
}

void repeat_runs(Model& model) {
  int calls = 0;
  for (const int next : {100, 1'000, 10'000, 50'000}) {
    for (; calls < next; ++calls) model.run();
    std::cout << calls << '\t' << status_bytes("VmRSS:") << '\n';
  }
}

void run(std::span<const std::string> arguments) {
  const std::unique_ptr<Model> model =
      load_model(arguments[1], generate_input(arguments.subspan(3)), std::stoi(arguments[2]));
  const Outputs outputs = model->evaluate();
  std::cout.precision(std::numeric_limits<float>::max_digits10);
  std::cout << status_bytes("VmHWM:");
  for (const std::vector<float>& output : outputs) print_digest(output);
  std::cout << '\n' << std::flush;
  if (arguments[0] == "time") time_runs(*model);
  if (arguments[0] == "repeat") repeat_runs(*model);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 3) {
    std::cerr << "usage: " << argv[0] << " time|repeat FOLDER THREADS SIZE...\n";
    return 2;
  }
  bench::run(arguments);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
