#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <span>
#include <tfe/tfe.hpp>
#include <utility>
#include <vector>

#include "dataset.hpp"
#include "sizes.hpp"

namespace fashion_mnist {

struct Batch {
  tfe::TensorHandle<float> images;
  tfe::TensorHandle<std::int32_t> labels;
};

/// Examples as tensors, dealt out in batches. Pixels stay bytes until their batch is drawn.
class Batches {
 public:
  static tfe::Result<Batches> of(const Examples& examples) {
    const std::int64_t count = examples.count();
    auto pixels =
        TFE_TRY(tfe::tensor<std::uint8_t>(examples.pixels, {count, image_side, image_side, 1}));
    auto labels = TFE_TRY(tfe::tensor<std::int32_t>(examples.labels, {count}));
    return Batches(pixels, labels, count);
  }

  [[nodiscard]] std::int64_t count() const {
    return (std::ssize(order_) + batch_size - 1) / batch_size;
  }

  void shuffle(std::mt19937& random) { std::ranges::shuffle(order_, random); }

  /// A batch with pixels from 0 to 1. The last one may be short.
  [[nodiscard]] tfe::Result<Batch> draw(std::int64_t index) const {
    const auto first = order_.begin() + index * batch_size;
    const std::int64_t size = std::min(batch_size, order_.end() - first);
    auto rows = tfe::tensor<std::int32_t>(std::span(first, first + size), {size});
    auto images = TFE_TRY(tfe::cast<float>(tfe::gather(pixels_, rows)) / 255.0f);
    auto labels = TFE_TRY(tfe::gather(labels_, rows));
    return Batch{images, labels};
  }

 private:
  Batches(tfe::TensorHandle<std::uint8_t> pixels, tfe::TensorHandle<std::int32_t> labels,
          std::int64_t count)
      : pixels_(std::move(pixels)),
        labels_(std::move(labels)),
        order_(static_cast<std::size_t>(count)) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  tfe::TensorHandle<std::uint8_t> pixels_;
  tfe::TensorHandle<std::int32_t> labels_;
  std::vector<std::int32_t> order_;
};

}  // namespace fashion_mnist
