#pragma once

// Two shared libraries that are built with hidden visibility, each with its own copy of tfe. With
// SHARE_TYPES they include it as the manual says, and so agree on the identity of ops too.

#ifdef SHARE_TYPES
#pragma GCC visibility push(default)
#include <tfe/tfe.hpp>
#pragma GCC visibility pop
#else
#include <tfe/tfe.hpp>
#endif

namespace two_libraries {

using Tensor = tfe::TensorHandle<float>;

using Weight = tfe::Variable<float>;

/// Of the inner library: `x * weight + 1`, with a tensor that it makes for itself.
[[gnu::visibility("default")]] tfe::Result<Tensor> layer(const Tensor& x, const Weight& weight);

/// What the inner library's tables of kernels know `Relu` by.
[[gnu::visibility("default")]] const void* identity_of_relu();

}  // namespace two_libraries
