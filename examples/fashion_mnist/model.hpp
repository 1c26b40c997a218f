#pragma once

#include <cmath>
#include <cstdint>
#include <tfe/tfe.hpp>
#include <vector>

#include "sizes.hpp"

namespace fashion_mnist {

using Floats = tfe::TensorHandle<float>;

struct Layer {
  tfe::Variable<float> weights;
  tfe::Variable<float> bias;

  /// Weights whose last axis is the outputs, scaled to keep activations level through ReLU (He et
  /// al., 2015), and a bias of zero.
  static tfe::Result<Layer> random(const tfe::Shape& shape, std::uint64_t seed) {
    const std::int64_t outputs = shape[shape.rank() - 1];
    const std::int64_t inputs = shape.num_elements() / outputs;
    const double stddev = std::sqrt(2.0 / static_cast<double>(inputs));
    auto weights =
        TFE_TRY(tfe::variable(tfe::random_normal<float>(shape, {.stddev = stddev, .seed = seed})));
    auto bias = TFE_TRY(tfe::variable(tfe::zeros<float>({outputs})));
    return Layer{weights, bias};
  }
};

/// Convolves, halves the height and width, and activates. Bias and ReLU commute with the maximum,
/// so they come after pooling, where there is a quarter as much to do.
inline tfe::Result<Floats> conv_block(const tfe::Result<Floats>& x, const Layer& layer) {
  auto convolved = tfe::conv2d(x, layer.weights, {.padding = tfe::Padding::Same});
  return tfe::relu(tfe::max_pool(convolved, {.window = {2, 2}}) + layer.bias);
}

inline tfe::Result<Floats> dense(const tfe::Result<Floats>& x, const Layer& layer) {
  return tfe::matmul(x, layer.weights) + layer.bias;
}

/// Two convolutions and two dense layers. Copies share their variables.
struct Model {
  Layer conv1;
  Layer conv2;
  Layer hidden;
  Layer output;

  static tfe::Result<Model> random(std::uint64_t seed) {
    auto conv1 = TFE_TRY(Layer::random({3, 3, 1, conv1_channels}, 4 * seed + 1));
    auto conv2 = TFE_TRY(Layer::random({3, 3, conv1_channels, conv2_channels}, 4 * seed + 2));
    auto hidden = TFE_TRY(Layer::random({feature_count, hidden_units}, 4 * seed + 3));
    auto output = TFE_TRY(Layer::random({hidden_units, class_count}, 4 * seed + 4));
    return Model{conv1, conv2, hidden, output};
  }

  /// Scores each class: [batch, 28, 28, 1] to [batch, 10]. An op that fails passes its error down
  /// the chain, so no step needs a check of its own.
  [[nodiscard]] tfe::Result<Floats> logits(const tfe::Result<Floats>& images) const {
    auto x = conv_block(images, conv1);        // [batch, 14, 14, 16]
    x = conv_block(x, conv2);                  // [batch, 7, 7, 32]
    x = tfe::reshape(x, {-1, feature_count});  // [batch, 1568]
    x = tfe::relu(dense(x, hidden));           // [batch, 128]
    return dense(x, output);
  }

  [[nodiscard]] std::vector<tfe::Variable<float>> variables() const {
    return {conv1.weights,  conv1.bias,  conv2.weights,  conv2.bias,
            hidden.weights, hidden.bias, output.weights, output.bias};
  }
};

}  // namespace fashion_mnist
