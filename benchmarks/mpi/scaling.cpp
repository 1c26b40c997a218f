// Times an all-reduce beside MPI's own, and the demo's training on all ranks beside one. The two
// sides of each comparison take turns, so that a busy machine slows both. tools/bench-mpi.sh runs
// it.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <tfe/mpi.hpp>
#include <vector>

#include "fashion_mnist/shared_step.hpp"
#include "fashion_mnist/training.hpp"

namespace scaling {
namespace {

using Work = std::function<tfe::Status()>;

/// Median seconds.
struct Comparison {
  double baseline;
  double subject;
};

/// From when all ranks have begun until all have ended.
tfe::Result<double> seconds_for(const tfe::mpi::Cluster& cluster, const Work& work) {
  TFE_TRY(tfe::mpi::barrier(cluster));
  const auto start = std::chrono::steady_clock::now();
  TFE_TRY(work());
  TFE_TRY(tfe::mpi::barrier(cluster));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

tfe::Result<Comparison> compare(const tfe::mpi::Cluster& cluster, int rounds, const Work& baseline,
                                const Work& subject) {
  TFE_TRY(baseline());
  TFE_TRY(subject());
  std::vector<double> baseline_times;
  std::vector<double> subject_times;
  for (int round = 0; round < rounds; ++round) {
    baseline_times.push_back(TFE_TRY(seconds_for(cluster, baseline)));
    subject_times.push_back(TFE_TRY(seconds_for(cluster, subject)));
  }
  return Comparison{median(baseline_times), median(subject_times)};
}

/// Seconds per call. MPI writes into a buffer that exists, while tfe also makes its result.
tfe::Result<Comparison> compare_all_reduce(const tfe::mpi::Cluster& cluster, int count, int calls) {
  const auto x = TFE_TRY(tfe::full<float>({count}, cluster.rank() + 1));
  const std::vector<float> input = TFE_TRY(tfe::to_vector(x));
  std::vector<float> output(input.size());
  const auto bare = [&]() -> tfe::Status {
    for (int call = 0; call < calls; ++call) {
      MPI_Allreduce(input.data(), output.data(), count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
    return {};
  };
  const auto ours = [&]() -> tfe::Status {
    for (int call = 0; call < calls; ++call) TFE_TRY(tfe::mpi::all_reduce(cluster, x));
    return {};
  };
  const Comparison times = TFE_TRY(compare(cluster, 21, bare, ours));
  if (TFE_TRY(tfe::to_vector(tfe::mpi::all_reduce(cluster, x))) != output) {
    return tfe::fail(tfe::Code::Internal, "the sums of tfe and MPI differ");
  }
  return Comparison{times.baseline / calls, times.subject / calls};
}

/// Seconds per step of the demo, on batches of its own size: rank 0 alone, and then all together.
tfe::Result<Comparison> compare_training(const tfe::mpi::Cluster& cluster) {
  using fashion_mnist::batch_size;
  using fashion_mnist::image_side;
  constexpr std::int64_t steps = 50;
  const tfe::Context<tfe::Cpu> context({.threads = 1});
  const auto device = TFE_TRY(context.device());

  fashion_mnist::Examples examples;
  const tfe::Shape shape = {steps * batch_size * image_side * image_side};
  examples.pixels = TFE_TRY(tfe::to_vector(
      tfe::cast<std::uint8_t>(tfe::random_uniform<float>(shape, {.high = 256, .seed = 1}))));
  for (int image = 0; image < steps * batch_size; ++image) examples.labels.push_back(image % 10);
  const auto batches = TFE_TRY(fashion_mnist::Batches<tfe::Cpu>::of(examples, device));

  const auto lone_model = TFE_TRY(fashion_mnist::Model<tfe::Cpu>::random(1, device));
  const auto shared_model = TFE_TRY(fashion_mnist::Model<tfe::Cpu>::random(1, device));
  tfe::Adam lone_optimizer(lone_model.variables());
  tfe::Adam shared_optimizer(shared_model.variables());
  const auto alone = [&]() -> tfe::Status {
    for (std::int64_t i = 0; cluster.rank() == 0 && i < steps; ++i) {
      TFE_TRY(train_step(lone_model, lone_optimizer, TFE_TRY(batches.draw(i))));
    }
    return {};
  };
  const auto together = [&]() -> tfe::Status {
    for (std::int64_t i = 0; i < steps; ++i) {
      TFE_TRY(shared_step(cluster, shared_model, shared_optimizer, TFE_TRY(batches.draw(i))));
    }
    return {};
  };
  const Comparison times = TFE_TRY(compare(cluster, 21, alone, together));
  return Comparison{times.baseline / steps, times.subject / steps};
}

tfe::Status run() {
  const auto cluster = TFE_TRY(tfe::mpi::Cluster::start());
  std::string tables =
      fmt::format("| All-reduce on {} ranks | `MPI_Allreduce` | tfe | Ratio |\n|---|---|---|---|\n",
                  cluster.size());
  struct Size {
    const char* label;
    int floats;
    int calls;
  };
  for (const Size& size :
       {Size{"4 bytes", 1, 1000}, {"1 MB", 1 << 18, 20}, {"64 MB", 1 << 24, 1}}) {
    const Comparison times = TFE_TRY(compare_all_reduce(cluster, size.floats, size.calls));
    tables +=
        fmt::format("| {} | {:.1f} µs | {:.1f} µs | {:.2f} |\n", size.label, 1e6 * times.baseline,
                    1e6 * times.subject, times.subject / times.baseline);
  }
  const Comparison times = TFE_TRY(compare_training(cluster));
  tables += fmt::format(
      "\n| The demo, one thread a rank | 1 rank | {} ranks | Speed-up |\n|---|---|---|---|\n"
      "| a step of {} images | {:.2f} ms | {:.2f} ms | {:.2f} |\n",
      cluster.size(), fashion_mnist::batch_size, 1e3 * times.baseline, 1e3 * times.subject,
      times.baseline / times.subject);
  if (cluster.rank() == 0) fmt::print("{}", tables);
  return {};
}

}  // namespace
}  // namespace scaling

int main() {
  tfe::unwrap(scaling::run());
  return 0;
}
