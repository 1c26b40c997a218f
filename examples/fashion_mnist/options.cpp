#include "options.hpp"

#include <CLI/CLI.hpp>
#include <cstdlib>

namespace fashion_mnist {

Options parse_options(int argc, char** argv) {
  Options options;
  CLI::App app("Trains a small convolutional network on Fashion-MNIST. Ctrl-C stops it.");
  CLI::Option* data = app.add_option_function<std::string>(
      "--data", [&](const std::string& folder) { options.data_folder = folder; },
      "Folder of the four IDX files, in place of Debian's dataset-fashion-mnist");
  data->type_name("DIR");
  app.add_flag("--generated", options.generated, "Train on generated images")->excludes(data);
  app.add_option("--device", options.device, "Train on the processor, or on the first NVIDIA GPU")
      ->check(CLI::IsMember({"cpu", "cuda"}))
      ->capture_default_str();
  app.add_option("--epochs", options.epochs, "Passes over the training images")
      ->check(CLI::Range(1, 1000))
      ->capture_default_str();
  app.add_option("--seed", options.seed, "Decides the first weights and the order of the images")
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--checkpoint", [&](const std::string& file) { options.checkpoint = file; },
         "Save the run there as it goes, and resume from it if it exists")
      ->type_name("FILE");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? EXIT_SUCCESS : 2);
  }
  return options;
}

}  // namespace fashion_mnist
