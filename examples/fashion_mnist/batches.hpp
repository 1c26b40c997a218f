#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <tfe/tfe.hpp>
#include <utility>
#include <vector>

#include "dataset.hpp"
#include "sizes.hpp"

namespace fashion_mnist {

template <class Device>
struct Batch {
  tfe::TensorHandle<float, Device> images;
  tfe::TensorHandle<std::int32_t, Device> labels;
};

/// Examples as tensors, dealt out in batches. They all stay on the device, so a batch costs no copy
/// from the host. Pixels stay bytes until their batch is drawn.
template <class Device>
class Batches {
 public:
  static tfe::Result<Batches> of(const Examples& examples, const tfe::DeviceRef<Device>& device) {
    const std::int64_t count = examples.count();
    auto pixels = TFE_TRY(
        tfe::tensor<std::uint8_t>(examples.pixels, {count, image_side, image_side, 1}, device));
    auto labels = TFE_TRY(tfe::tensor<std::int32_t>(examples.labels, {count}, device));
    return Batches(pixels, labels);
  }

  [[nodiscard]] std::int64_t image_count() const { return labels_.size(); }
  [[nodiscard]] std::int64_t count() const { return (image_count() + batch_size - 1) / batch_size; }
  [[nodiscard]] tfe::Result<tfe::DeviceRef<Device>> device() const {
    return tfe::device_of(labels_);
  }

  tfe::Status shuffle(std::mt19937& random) {
    std::vector<std::int32_t> order(static_cast<std::size_t>(labels_.size()));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    auto rows = tfe::tensor<std::int32_t>(order, device());
    auto pixels = TFE_TRY(tfe::gather(pixels_, rows));
    labels_ = TFE_TRY(tfe::gather(labels_, rows));
    pixels_ = pixels;
    return {};
  }

  /// A batch with pixels from 0 to 1. The last one may be short.
  [[nodiscard]] tfe::Result<Batch<Device>> draw(std::int64_t index) const {
    const std::int64_t first = index * batch_size;
    const std::int64_t size = std::min(batch_size, labels_.size() - first);
    auto pixels = tfe::slice(pixels_, {first, 0, 0, 0}, {size, image_side, image_side, 1});
    auto images = TFE_TRY(tfe::cast<float>(pixels) / 255.0f);
    auto labels = TFE_TRY(tfe::slice(labels_, {first}, {size}));
    return Batch<Device>{images, labels};
  }

 private:
  Batches(tfe::TensorHandle<std::uint8_t, Device> pixels,
          tfe::TensorHandle<std::int32_t, Device> labels)
      : pixels_(std::move(pixels)), labels_(std::move(labels)) {}

  tfe::TensorHandle<std::uint8_t, Device> pixels_;
  tfe::TensorHandle<std::int32_t, Device> labels_;
};

}  // namespace fashion_mnist
