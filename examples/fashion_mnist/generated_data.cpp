#include "generated_data.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "sizes.hpp"

namespace fashion_mnist {
namespace {

Examples generate_examples(std::int64_t count, std::mt19937& random) {
  std::uniform_real_distribution<double> any_phase(0, 2 * std::numbers::pi);
  std::uniform_real_distribution<double> noise(-70, 70);

  Examples examples;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto label = static_cast<std::int32_t>(i % class_count);
    const double angle = std::numbers::pi * label / class_count;
    const double phase = any_phase(random);
    for (int row = 0; row < image_side; ++row) {
      for (int column = 0; column < image_side; ++column) {
        const double stripe = std::sin(row * std::sin(angle) + column * std::cos(angle) + phase);
        examples.pixels.push_back(static_cast<std::uint8_t>(128 + 50 * stripe + noise(random)));
      }
    }
    examples.labels.push_back(label);
  }
  return examples;
}

}  // namespace

Dataset generate_dataset(std::int64_t train_count) {
  std::mt19937 random;
  return {.train = generate_examples(train_count, random),
          .test = generate_examples(train_count / 5, random)};
}

}  // namespace fashion_mnist
