#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "cases.hpp"
#include "digest.hpp"

namespace bench {

/// One way for a library to compute a case. All are checked, and the fastest counts.
struct Variant {
  /// `step()` is timed, with the release of what it returns. `read(step())` gives the `Outputs`.
  template <class Step, class Read>
  Variant(std::string variant_name, Step step, const Read& read) : name(std::move(variant_name)) {
    const auto shared = std::make_shared<Step>(std::move(step));
    evaluate = [shared, read] { return read((*shared)()); };
    time = [shared](benchmark::State& state) {
      Step& timed = *shared;
      for ([[maybe_unused]] auto iteration : state) {
        auto result = timed();
        benchmark::DoNotOptimize(result);
        benchmark::ClobberMemory();
      }
    };
  }

  std::string name;
  std::function<Outputs()> evaluate;
  std::function<void(benchmark::State&)> time;
};

/// Each library's program defines this. Inputs are converted here, outside the timed step.
std::vector<Variant> prepare(const Case& chosen, const std::vector<Array>& inputs);

}  // namespace bench
