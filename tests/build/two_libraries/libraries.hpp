#pragma once

// Two shared libraries that are built with hidden visibility, each with its own copy of tfe. With
// SHARE_VARIABLES they include it as the manual says, and the weight they pass is a variable.

#ifdef SHARE_VARIABLES
#pragma GCC visibility push(default)
#include <tfe/tfe.hpp>
#pragma GCC visibility pop
#else
#include <tfe/tfe.hpp>
#endif

namespace two_libraries {

using Tensor = tfe::TensorHandle<float>;

#ifdef SHARE_VARIABLES
using Weight = tfe::Variable<float>;
#else
using Weight = Tensor;
#endif

/// Of the inner library: `x * weight + 1`, with a tensor that it makes for itself.
[[gnu::visibility("default")]] tfe::Result<Tensor> layer(const Tensor& x, const Weight& weight);

}  // namespace two_libraries
