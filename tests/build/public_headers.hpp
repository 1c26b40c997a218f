#pragma once

#include <tfe/all_ops.hpp>
#include <tfe/async.hpp>
#include <tfe/checks.hpp>
#include <tfe/cuda.hpp>
#include <tfe/cuda_dlpack.hpp>
#include <tfe/custom_op.hpp>
#include <tfe/devices.hpp>
#include <tfe/eigen.hpp>
#include <tfe/function.hpp>
#include <tfe/graph.hpp>
#include <tfe/graph_ops.hpp>
#include <tfe/http.hpp>
#include <tfe/io.hpp>
#include <tfe/linalg.hpp>
#include <tfe/monitoring.hpp>
#include <tfe/mpi.hpp>
#include <tfe/plugin.hpp>
#include <tfe/remote.hpp>
#include <tfe/resources.hpp>
#include <tfe/signal.hpp>
#include <tfe/tfe.hpp>
#include <tfe/transforms.hpp>

/// Defined in macros_last.cpp, and called from macros_first.cpp.
tfe::Result<tfe::TensorHandle<float>> product(const tfe::Result<tfe::TensorHandle<float>>& a,
                                              const tfe::Result<tfe::TensorHandle<float>>& b);
