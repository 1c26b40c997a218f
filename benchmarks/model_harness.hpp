#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "digest.hpp"

namespace bench {

/// The one input of a model, as numbers from -1 to 1 and as token ids. Its dtype picks one.
struct ModelInput {
  std::vector<std::int64_t> shape;
  std::vector<float> numbers{};
  std::vector<std::int32_t> tokens{};
};

/// The default signature of a SavedModel, with its input at hand. Any failure throws.
class Model {
 public:
  virtual ~Model() = default;

  /// Runs it, and releases the outputs.
  virtual void run() = 0;
  /// Runs it, and gives the outputs in the order of their names.
  virtual Outputs evaluate() = 0;
};

/// Each library's program defines this.
std::unique_ptr<Model> load_model(const std::string& folder, const ModelInput& input, int threads);

}  // namespace bench
