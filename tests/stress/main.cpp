// Usage: stress [SECONDS [FIRST_SEED]]
//
// Mixes threads, async ops, cancellation at random moments, failing kernels and allocations, and
// contexts that end with work in flight. It is meant to run under sanitizers. A seed fixes a
// round's actions, though not how its threads interleave. It runs 40 rounds, and then more until
// SECONDS.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <future>
#include <memory>
#include <random>
#include <string>
#include <tfe/monitoring.hpp>
#include <thread>
#include <vector>

#include "stress/worker.hpp"

namespace stress {
namespace {

constexpr int workers = 3;
constexpr int actions_each = 30;

tfe::Status check_counter(const Shared& shared) {
  const Tensor counts = shared.counter.read();
  const auto updates = static_cast<int>(TFE_TRY(tfe::values(counts))[0]);
  TFE_TRY(expect_all(counts, static_cast<float>(updates)));
  if (updates >= shared.updates_done && updates <= shared.updates_tried) return {};
  return tfe::fail(tfe::Code::Internal, "{} updates happened, of {} done and {} tried", updates,
                   shared.updates_done.load(), shared.updates_tried.load());
}

tfe::Status play(std::uint64_t seed, const std::shared_ptr<FlakyAllocator>& allocator,
                 Tally& tally) {
  std::mt19937_64 random(seed);
  tfe::ContextOptions options = {.threads = 2, .cpu_devices = 2};
  if (random() % 3 != 0) options.allocator = allocator;
  auto context = std::make_unique<tfe::Context<tfe::Cpu>>(options);
  tfe::Executor executor({.max_in_flight = random() % 9});
  tfe::CancellationManager everything;
  std::optional<tfe::monitoring::Profiler> profiler;
  if (random() % 4 == 0) profiler.emplace();

  const auto first = TFE_TRY(context->device(0));
  const auto second = TFE_TRY(context->device(1));
  const auto parallel = TFE_TRY(tfe::parallel_device(*context, {first, second}));
  // Now and then it is long enough for an update to take several chunks.
  const auto counter =
      TFE_TRY(tfe::variable(tfe::zeros<float>({seed % 4 == 0 ? 70000 : 99}, first)));
  const auto queue = TFE_TRY(tfe::fifo_queue<float>({.capacity = 2}, first));
  Shared shared{first, second, parallel, counter, queue, executor, everything};
  if (random() % 2 == 0) TFE_TRY(tfe::set_executor(*context, executor));
  allocator->period = static_cast<unsigned>(10 + random() % 100);

  std::vector<std::future<tfe::Status>> outcomes;
  outcomes.reserve(workers);
  for (int i = 0; i < workers; ++i) {
    outcomes.push_back(std::async(std::launch::async, [&, own_seed = random()] {
      const tfe::Status outcome = Worker(shared, own_seed).run(actions_each, tally);
      if (!outcome) shared.actions += actions_each;
      return outcome;
    }));
  }
  const auto moment = static_cast<int>(random() % (workers * actions_each));
  while (shared.actions < moment) std::this_thread::sleep_for(std::chrono::microseconds(50));
  if (random() % 5 == 0) everything.cancel();
  if (random() % 2 == 0) {
    shared.context_is_ending = true;
    context.reset();
  }
  for (std::future<tfe::Status>& outcome : outcomes) outcome.wait();
  for (std::future<tfe::Status>& outcome : outcomes) TFE_TRY(outcome.get());

  allocator->period = 0;
  [[maybe_unused]] const tfe::Status injected_or_cancelled = executor.wait();
  executor.clear_error();
  return check_counter(shared);
}

tfe::Status play_and_check_memory(std::uint64_t seed, Tally& tally) {
  const auto allocator = std::make_shared<FlakyAllocator>();
  TFE_TRY(play(seed, allocator, tally));
  if (allocator->held == 0) return {};
  return tfe::fail(tfe::Code::Internal, "{} bytes were never freed", allocator->held.load());
}

}  // namespace
}  // namespace stress

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::seconds(argc > 1 ? std::stoi(argv[1]) : 0);
  const std::uint64_t first_seed = argc > 2 ? std::stoull(argv[2]) : 1;

  stress::Tally tally{};
  std::uint64_t seed = first_seed;
  for (; seed - first_seed < 40 || Clock::now() < end; ++seed) {
    auto round =
        std::async(std::launch::async, stress::play_and_check_memory, seed, std::ref(tally));
    const bool hangs = round.wait_for(std::chrono::minutes(2)) == std::future_status::timeout;
    const tfe::Status outcome = hangs ? tfe::fail(tfe::Code::Internal, "it hangs") : round.get();
    if (outcome) continue;
    fmt::print(stderr, "seed {}: {}\n", seed, outcome.error());
    std::_Exit(1);
  }

  // A run in which one of these never happened has tested too little.
  bool thorough = true;
  fmt::print("{} rounds", seed - first_seed);
  for (const tfe::Code code :
       {tfe::Code::Ok, tfe::Code::Cancelled, tfe::Code::ResourceExhausted, stress::injected}) {
    const std::int64_t count = tally.at(static_cast<std::size_t>(code));
    fmt::print(", {} {}", count, code);
    thorough &= count > 0;
  }
  fmt::print("\n");
  return thorough ? 0 : 1;
}
