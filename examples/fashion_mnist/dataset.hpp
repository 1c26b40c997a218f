#pragma once

#include <cstdint>
#include <filesystem>
#include <tfe/core/result.hpp>
#include <vector>

namespace fashion_mnist {

/// Square grey images, one byte a pixel, and the class of each.
struct Examples {
  std::vector<std::uint8_t> pixels;
  std::vector<std::int32_t> labels;

  [[nodiscard]] std::int64_t count() const { return std::ssize(labels); }
};

struct Dataset {
  Examples train;
  Examples test;
};

/// Reads the four IDX files of Fashion-MNIST, or of MNIST, from `folder`. They may be gzipped, and
/// spelled like `train-images-idx3-ubyte` or like `train-images.idx3-ubyte`.
tfe::Result<Dataset> load_dataset(const std::filesystem::path& folder);

}  // namespace fashion_mnist
