#pragma once

// The network. `Device` is `tfe::Cpu` or `tfe::Cuda`, and nothing else differs between the two.

#include <cmath>
#include <cstdint>
#include <tfe/tfe.hpp>
#include <vector>

#include "sizes.hpp"

namespace fashion_mnist {

template <class Device>
using Floats = tfe::TensorHandle<float, Device>;

template <class Device>
struct Layer {
  using Activations = tfe::Result<Floats<Device>>;

  tfe::Variable<float, Device> weights;
  tfe::Variable<float, Device> bias;

  /// Weights whose last axis is the outputs, scaled to keep activations level through ReLU (He et
  /// al., 2015), and a bias of zero.
  static tfe::Result<Layer> random(const tfe::Shape& shape, std::uint64_t seed,
                                   const tfe::DeviceRef<Device>& device) {
    const std::int64_t outputs = shape[shape.rank() - 1];
    const std::int64_t inputs = shape.num_elements() / outputs;
    const double stddev = std::sqrt(2.0 / static_cast<double>(inputs));
    auto weights = TFE_TRY(
        tfe::variable(tfe::random_normal<float>(shape, {.stddev = stddev, .seed = seed}, device)));
    auto bias = TFE_TRY(tfe::variable(tfe::zeros<float>({outputs}, device)));
    return Layer{weights, bias};
  }

  /// Convolves, halves the height and width, and activates. Bias and ReLU commute with the maximum,
  /// so they come after pooling, where there is a quarter as much to do.
  [[nodiscard]] Activations conv_block(const Activations& x) const {
    auto convolved = tfe::conv2d(x, weights, {.padding = tfe::Padding::Same});
    return tfe::relu(tfe::max_pool(convolved, {.window = {2, 2}}) + bias);
  }

  [[nodiscard]] Activations dense(const Activations& x) const {
    return tfe::matmul(x, weights) + bias;
  }
};

/// Two convolutions and two dense layers. Copies share their variables.
template <class Device>
struct Model {
  Layer<Device> conv1;
  Layer<Device> conv2;
  Layer<Device> hidden;
  Layer<Device> output;

  static tfe::Result<Model> random(std::uint64_t seed, const tfe::DeviceRef<Device>& device) {
    const auto layer = [&](std::uint64_t number, const tfe::Shape& shape) {
      return Layer<Device>::random(shape, 4 * seed + number, device);
    };
    auto conv1 = TFE_TRY(layer(1, {3, 3, 1, conv1_channels}));
    auto conv2 = TFE_TRY(layer(2, {3, 3, conv1_channels, conv2_channels}));
    auto hidden = TFE_TRY(layer(3, {feature_count, hidden_units}));
    auto output = TFE_TRY(layer(4, {hidden_units, class_count}));
    return Model{conv1, conv2, hidden, output};
  }

  /// Scores each class: [batch, 28, 28, 1] to [batch, 10]. An op that fails passes its error down
  /// the chain, so no step needs a check of its own.
  [[nodiscard]] tfe::Result<Floats<Device>> logits(
      const tfe::Result<Floats<Device>>& images) const {
    auto x = conv1.conv_block(images);         // [batch, 14, 14, 16]
    x = conv2.conv_block(x);                   // [batch, 7, 7, 32]
    x = tfe::reshape(x, {-1, feature_count});  // [batch, 1568]
    x = tfe::relu(hidden.dense(x));            // [batch, 128]
    return output.dense(x);
  }

  [[nodiscard]] std::vector<tfe::Variable<float, Device>> variables() const {
    return {conv1.weights,  conv1.bias,  conv2.weights,  conv2.bias,
            hidden.weights, hidden.bias, output.weights, output.bias};
  }

  [[nodiscard]] tfe::Result<tfe::DeviceRef<Device>> device() const {
    return tfe::device_of(TFE_TRY(output.bias.read()));
  }
};

}  // namespace fashion_mnist
