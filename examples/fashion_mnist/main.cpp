// Trains a classifier of clothing images with tfe. model.hpp has the network, training.hpp the
// loop that trains it, and team.hpp what changes under mpirun.

#include <fmt/format.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>
#include <tfe/tfe.hpp>
#include <utility>

#if defined(TFE_WITH_CUDA)
#include <tfe/cuda.hpp>
#endif

#include "dataset.hpp"
#include "generated_data.hpp"
#include "interrupt.hpp"
#include "model.hpp"
#include "options.hpp"
#include "saved_run.hpp"
#include "team.hpp"
#include "training.hpp"

namespace fashion_mnist {
namespace {

constexpr const char* debian_folder = "/usr/share/datasets/fashion-mnist";
constexpr std::int64_t steps_per_save = 100;

/// Of several ranks, only the first speaks.
void report(const Team& team, const std::string& line) {
  if (!team.leads()) return;
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

/// Generated data stands in only for data that nobody asked for by name.
tfe::Result<Dataset> choose_dataset(const Team& team, const Options& options) {
  if (options.data_folder) return load_dataset(*options.data_folder);
  if (!options.generated) {
    if (std::error_code ignored; std::filesystem::exists(debian_folder, ignored)) {
      return load_dataset(debian_folder);
    }
    report(team, fmt::format("Fashion-MNIST is not in {}; use --data DIR if it is elsewhere.",
                             debian_folder));
  }
  report(team, "Using generated data: the accuracy below is not Fashion-MNIST's.");
  return generate_dataset(10'000);
}

template <class Device>
tfe::Status run_on(const tfe::DeviceRef<Device>& device, const Team& team, const Options& options) {
  const Dataset data = TFE_TRY(choose_dataset(team, options));
  report(team, fmt::format("Training on {} images and testing on {}. Ctrl-C stops.",
                           data.train.count(), data.test.count()));
  if (team.size() > 1) report(team, fmt::format("{} ranks share each batch.", team.size()));

  const auto model = TFE_TRY(Model<Device>::random(options.seed, device));
  auto batches = TFE_TRY(Batches<Device>::of(data.train, device));
  const std::int64_t last_step = options.epochs * batches.count();
  tfe::Adam optimizer(model.variables());

  SavedRun saved(options, data.train.count(), optimizer);
  if (TFE_TRY(saved.restore())) {
    report(team, fmt::format("Resuming after step {} of {}.", optimizer.steps(), last_step));
  }
  TFE_TRY(team.start_alike(optimizer, data.train.count(), options));

  const auto step = [&](const Batch<Device>& batch) -> tfe::Result<Floats<Device>> {
    auto loss = TFE_TRY(team.step(model, optimizer, batch));
    const bool is_due = optimizer.steps() % steps_per_save == 0 || optimizer.steps() == last_step;
    if (is_due && team.leads()) TFE_TRY(saved.save());
    return loss;
  };
  TFE_TRY(run_epochs(optimizer, std::move(batches), options.epochs, options.seed,
                     team.leads() ? stdout : nullptr, step));
  if (team.leads()) fmt::print("test accuracy: {:.3f}\n", TFE_TRY(accuracy(model, data.test)));
  return {};
}

tfe::Status run(const Team& team, const Options& options) {
  if (options.device == "cpu") return run_on(TFE_TRY(tfe::default_device()), team, options);
#if defined(TFE_WITH_CUDA)
  const tfe::Context<tfe::Cpu, tfe::Cuda> context;
  const auto gpu = TFE_TRY(context.device<tfe::Cuda>());
  report(team, fmt::format("Using {}.", TFE_TRY(tfe::cuda::properties(gpu)).name));
  return run_on(gpu, team, options);
#else
  return tfe::fail(tfe::Code::Unavailable,
                   "this program was built without CUDA; use tools/demo.sh --device cuda");
#endif
}

}  // namespace
}  // namespace fashion_mnist

int main(int argc, char** argv) {
  const fashion_mnist::Options options = fashion_mnist::parse_options(argc, argv);

  // After Ctrl-C every op in this scope fails with `Cancelled`, even one that is already running.
  const fashion_mnist::InterruptWatcher interrupt;
  const tfe::StopScope stop_scope(interrupt.token());

  // The team outlasts the message: once a rank leaves, the others fail and mpirun kills them all.
  const auto team = fashion_mnist::Team::join();
  const tfe::Status status = team ? fashion_mnist::run(*team, options) : tfe::Failure(team.error());
  if (status) return EXIT_SUCCESS;
  if (status.error().code() == tfe::Code::Cancelled) {
    fmt::print(stderr, "Interrupted: training was cancelled and stopped cleanly.\n");
    return 128 + SIGINT;
  }
  fmt::print(stderr, "error: {}\n", status.error().message());
  return EXIT_FAILURE;
}
