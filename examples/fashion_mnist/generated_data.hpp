#pragma once

#include <cstdint>

#include "dataset.hpp"

namespace fashion_mnist {

/// A stand-in for the real data: noisy stripes, whose direction gives the class. There is one test
/// image for every five training images.
Dataset generate_dataset(std::int64_t train_count);

}  // namespace fashion_mnist
