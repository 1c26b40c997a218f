// Trains a classifier of clothing images with tfe. model.hpp has the network, and training.hpp the
// loop that trains it.

#include <fmt/format.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <tfe/tfe.hpp>

#if defined(TFE_WITH_CUDA)
#include <tfe/cuda.hpp>
#endif

#include "dataset.hpp"
#include "generated_data.hpp"
#include "interrupt.hpp"
#include "model.hpp"
#include "options.hpp"
#include "training.hpp"

namespace fashion_mnist {
namespace {

constexpr const char* debian_folder = "/usr/share/datasets/fashion-mnist";

/// Generated data stands in only for data that nobody asked for by name.
tfe::Result<Dataset> choose_dataset(const Options& options) {
  if (options.data_folder) return load_dataset(*options.data_folder);
  if (!options.generated) {
    if (std::error_code ignored; std::filesystem::exists(debian_folder, ignored)) {
      return load_dataset(debian_folder);
    }
    fmt::print("Fashion-MNIST is not in {}; use --data DIR if it is elsewhere.\n", debian_folder);
  }
  fmt::print("Using generated data: the accuracy below is not Fashion-MNIST's.\n");
  return generate_dataset(10'000);
}

template <class Device>
tfe::Status run_on(const tfe::DeviceRef<Device>& device, const Options& options) {
  const Dataset data = TFE_TRY(choose_dataset(options));
  fmt::print("Training on {} images and testing on {}. Ctrl-C stops.\n", data.train.count(),
             data.test.count());
  std::fflush(stdout);

  const auto model = TFE_TRY(Model<Device>::random(options.seed, device));
  TFE_TRY(train(model, data.train, options.epochs, options.seed, stdout));
  fmt::print("test accuracy: {:.3f}\n", TFE_TRY(accuracy(model, data.test)));
  return {};
}

tfe::Status run(const Options& options) {
  if (options.device == "cpu") return run_on(TFE_TRY(tfe::default_device()), options);
#if defined(TFE_WITH_CUDA)
  const tfe::Context<tfe::Cpu, tfe::Cuda> context;
  const auto gpu = TFE_TRY(context.device<tfe::Cuda>());
  fmt::print("Using {}.\n", TFE_TRY(tfe::cuda::properties(gpu)).name);
  return run_on(gpu, options);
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

  const tfe::Status status = fashion_mnist::run(options);
  if (status) return EXIT_SUCCESS;
  if (status.error().code() == tfe::Code::Cancelled) {
    fmt::print(stderr, "Interrupted: training was cancelled and stopped cleanly.\n");
    return 128 + SIGINT;
  }
  fmt::print(stderr, "error: {}\n", status.error().message());
  return EXIT_FAILURE;
}
