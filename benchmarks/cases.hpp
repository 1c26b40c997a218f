#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bench {

/// What a case computes from its inputs. To add one, add its cases to cases.cpp and follow the
/// compiler's warnings to each library's `prepare`.
enum class Workload {
  Add,
  Exp,
  Tanh,
  SumRows,
  SumColumns,
  Softmax,
  Transpose,
  MatMul,
  Conv2d,  ///< NHWC images and an HWIO filter, padded to keep their size.
  /// The steps take a batch, its labels, and then each layer's weights and bias. Their outputs are
  /// the loss and then the updated weights and biases.
  MlpStep,   ///< Dense, ReLU, dense, mean cross-entropy and SGD.
  DemoStep,  ///< The network of examples/fashion_mnist, and Adam.
};

inline constexpr float sgd_learning_rate = 0.05F;

/// Adam as TensorFlow defines it, where epsilon is added before the bias correction.
inline constexpr float adam_learning_rate = 1e-3F;
inline constexpr float adam_beta1 = 0.9F;
inline constexpr float adam_beta2 = 0.999F;
inline constexpr float adam_epsilon = 1e-7F;

using Sizes = std::vector<std::int64_t>;

/// An input of values uniform from `low` to `high`. Labels are such values, truncated.
struct Input {
  Sizes shape;
  float low = -1;
  float high = 1;
};

struct Case {
  std::string name;
  Workload workload;
  std::vector<Input> inputs;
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
