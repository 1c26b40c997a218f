#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace fashion_mnist {

struct Options {
  std::optional<std::string> data_folder;
  bool generated = false;
  /// "cpu" or "cuda".
  std::string device = "cpu";
  int epochs = 3;
  std::uint32_t seed = 1;
  std::optional<std::string> checkpoint;
};

/// Reads the command line. After `--help` or a mistake, it prints what to type and exits.
Options parse_options(int argc, char** argv);

}  // namespace fashion_mnist
