#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iostream>
#include <vector>

namespace bench {

/// The elements of each output, in the row-major order of TensorFlow's layout.
using Outputs = std::vector<std::vector<float>>;

/// The size, the mean magnitude, and evenly spread elements that include the first and the last.
inline void print_digest(const std::vector<float>& values) {
  constexpr std::size_t max_samples = 500;
  double magnitude = 0;
  for (const float value : values) magnitude += std::abs(value);
  std::cout << '\t' << values.size() << ' ' << magnitude / static_cast<double>(values.size());

  const std::size_t samples = std::min(values.size(), max_samples);
  for (std::size_t i = 0; i < samples; ++i) {
    std::cout << ' ' << values[i == 0 ? 0 : i * (values.size() - 1) / (samples - 1)];
  }
}

}  // namespace bench
