#pragma once

// Two shared libraries, each with its own hidden copy of tfe.

#include <tfe/tfe.hpp>

namespace two_libraries {

using Tensor = tfe::TensorHandle<float>;

/// Of the inner library: `x * weight + 1`, with a tensor that it makes for itself.
[[gnu::visibility("default")]] tfe::Result<Tensor> layer(const Tensor& x,
                                                         const tfe::Variable<float>& weight);

}  // namespace two_libraries
