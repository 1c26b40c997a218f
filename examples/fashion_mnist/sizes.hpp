#pragma once

#include <cstdint>

namespace fashion_mnist {

inline constexpr std::int64_t image_side = 28;
inline constexpr std::int64_t class_count = 10;

inline constexpr std::int64_t conv1_channels = 16;
inline constexpr std::int64_t conv2_channels = 32;
/// What is left of an image after two 2x2 poolings.
inline constexpr std::int64_t feature_count = (image_side / 4) * (image_side / 4) * conv2_channels;
inline constexpr std::int64_t hidden_units = 128;

inline constexpr std::int64_t batch_size = 64;

}  // namespace fashion_mnist
