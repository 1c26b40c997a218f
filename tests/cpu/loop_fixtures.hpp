#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <random>
#include <stop_token>
#include <type_traits>
#include <vector>

#include "support/catch.hpp"
#include "tfe/cpu/gemm/instruction_set.hpp"
#include "tfe/runtime/workers.hpp"

namespace loop_fixtures {

using tfe::detail::InstructionSet;
using tfe::detail::Workers;

inline std::vector<InstructionSet> supported_sets() {
  std::vector sets{InstructionSet::Portable, InstructionSet::Neon, InstructionSet::Avx2,
                   InstructionSet::Avx512};
  std::erase_if(sets, [](InstructionSet set) { return !is_supported(set); });
  return sets;
}

/// A pool of threads with its own stop token.
struct Threads {
  explicit Threads(int count) : pool(count) {}

  std::stop_source stop;
  std::stop_token token = stop.get_token();
  tfe::detail::ThreadPool pool;
  Workers workers{pool, tfe::detail::StopSignal::current(&token)};
};

/// Seeded test data.
class Random {
 public:
  /// An integer in [low, high].
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }

  /// Small whole numbers, whose sums are exact in any order. Unsigned types wrap.
  template <class T>
  std::vector<T> whole_numbers(std::int64_t count) {
    std::vector<T> values(static_cast<std::size_t>(count));
    for (T& value : values) {
      if constexpr (std::is_arithmetic_v<T>) {
        value = static_cast<T>(between(-4, 4));
      } else {
        using Real = typename T::value_type;
        value = {static_cast<Real>(between(-4, 4)), static_cast<Real>(between(-4, 4))};
      }
    }
    return values;
  }

  /// Numbers whose sums round differently in another order.
  std::vector<float> fractions(std::int64_t count) {
    std::vector<float> values(static_cast<std::size_t>(count));
    for (float& value : values) value = static_cast<float>(between(-9999, 9999)) / 7919;
    return values;
  }

 private:
  std::minstd_rand engine_{2024};
};

/// Returns what `compute(T* output)` writes, having checked that it succeeds and stays in bounds.
template <class T, class Compute>
std::vector<T> guarded_output(std::int64_t count, const Compute& compute) {
  constexpr std::int64_t margin = 67;
  const auto guard = static_cast<T>(101);
  std::vector<T> buffer(static_cast<std::size_t>(count + 2 * margin), guard);
  REQUIRE(compute(buffer.data() + margin).has_value());
  REQUIRE(std::count(buffer.begin(), buffer.begin() + margin, guard) +
              std::count(buffer.end() - margin, buffer.end(), guard) ==
          2 * margin);
  return {buffer.begin() + margin, buffer.end() - margin};
}

/// Equality in which NaN matches NaN.
template <class T>
bool same_values(const std::vector<T>& left, const std::vector<T>& right) {
  const auto same = [](T a, T b) {
    return a == b || (a != a && b != b);  // NOLINT(misc-redundant-expression)
  };
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), same);
}

/// Checks that `compute(workers, float* output)` gives the same bits on several thread counts, and
/// that a stop request cancels it.
template <class Compute>
void check_threading(std::int64_t count, const Compute& compute) {
  std::vector<float> first;
  for (const int thread_count : {1, 2, 5}) {
    CAPTURE(thread_count);
    Threads threads(thread_count);
    auto result =
        guarded_output<float>(count, [&](float* out) { return compute(threads.workers, out); });
    if (first.empty()) first = result;
    CHECK(std::memcmp(first.data(), result.data(), first.size() * sizeof(float)) == 0);
    threads.stop.request_stop();
    CHECK(tfe::code_of(compute(threads.workers, result.data())) == tfe::Code::Cancelled);
  }
}

}  // namespace loop_fixtures
