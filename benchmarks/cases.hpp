#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

/// What a case computes from its inputs. To add one, add its cases to cases.cpp, and teach it to
/// each library's `prepare`.
enum class Workload {
  Add,
  Exp,
  Tanh,
  Gelu,
  MappedChain,  ///< `relu(a * b + c) * a - b`, which tfe runs through `map`.
  TracedChain,  ///< The same, as a traced function.
  Sum,          ///< Over `axes`, as the next two are.
  Max,
  ArgMax,
  Softmax,
  LayerNorm,  ///< Of an input, a gain and a bias.
  Transpose,  ///< By `axes`.
  Gather,     ///< Along the first of `axes`. The second input holds the indices.
  Concat,     ///< Along the first of `axes`.
  TopK,       ///< The `count` largest values of each row.
  Sort,       ///< Each row, descending.
  MatMul,
  /// The convolutions take NHWC images, an HWIO filter and the output's gradient. At a stride of 1
  /// they pad to keep the size, and at any other they don't pad.
  Conv,
  ConvInputGradient,
  ConvFilterGradient,
  MaxPool,    ///< Over 3×3 windows, at a stride of 2.
  Attention,  ///< Of queries, keys and values that are [batch, heads, length, width].
  /// The steps take a batch, its labels, and then the parameters. They minimise the mean
  /// cross-entropy. Their outputs are the loss and then the updated parameters.
  MlpStep,   ///< Dense, ReLU, dense and SGD. Each layer has weights and a bias.
  DemoStep,  ///< The network of examples/fashion_mnist, and Adam.
  CnnStep,   ///< Such a network with any number and size of convolutions, and SGD.
  /// Blocks of `BlockParameter`s, a dense layer and SGD. The batch has a row for each token, and
  /// `axes` is [sequences, length, heads, width of a head].
  TransformerStep,
};

/// A transformer's block adds the attention of a layer norm to its input, and then a GELU network
/// of another.
enum BlockParameter : std::uint8_t {
  AttentionGain,
  AttentionOffset,
  QueryWeights,
  KeyWeights,
  ValueWeights,
  MixWeights,
  MixBias,
  NetworkGain,
  NetworkOffset,
  UpWeights,
  UpBias,
  DownWeights,
  DownBias,
  BlockParameterCount,
};

inline constexpr float sgd_learning_rate = 0.05F;
inline constexpr float layer_norm_epsilon = 1e-5F;

/// Adam as TensorFlow defines it, where epsilon is added before the bias correction.
inline constexpr float adam_learning_rate = 1e-3F;
inline constexpr float adam_beta1 = 0.9F;
inline constexpr float adam_beta2 = 0.999F;
inline constexpr float adam_epsilon = 1e-7F;

using Sizes = std::vector<std::int64_t>;

std::int64_t element_count(const Sizes& shape);

/// An input of values uniform from `low` to `high`. Labels and indices are such values, truncated.
struct Input {
  Sizes shape;
  float low = -1;
  float high = 1;
};

struct Options {
  Sizes axes{};
  std::int64_t count = 0;
  std::int64_t stride = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  /// The filter is [height, width, channels, 1].
  bool depthwise = false;
  /// Computes in double, and not in float.
  bool doubles = false;
};

/// The least that a case must do, counting a convolution in its direct form. All zero where no such
/// bound is of use.
struct Work {
  double multiply_adds = 0;
  std::int64_t elements_read = 0;
  std::int64_t elements_written = 0;
};

struct Case {
  std::string name;
  Workload workload;
  std::vector<Input> inputs;
  Options options{};
  Work work{};
};

std::vector<Case> all_cases();

/// Row-major values on the host.
struct Array {
  Sizes shape;
  std::vector<float> values;
};

/// The same values in every program, made where no library's optimiser can see them.
std::vector<Array> generate_inputs(const Case& benchmark_case);

}  // namespace bench
