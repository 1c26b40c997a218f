#pragma once

#include <tfe/all_ops.hpp>
#include <tfe/async.hpp>
#include <tfe/checks.hpp>
#include <tfe/custom_op.hpp>
#include <tfe/eigen.hpp>
#include <tfe/resources.hpp>
#include <tfe/tfe.hpp>
#include <tfe/transforms.hpp>

/// Defined in macros_last.cpp, and called from macros_first.cpp.
tfe::Result<tfe::TensorHandle<float>> product(const tfe::Result<tfe::TensorHandle<float>>& a,
                                              const tfe::Result<tfe::TensorHandle<float>>& b);
