#pragma once

// `tfe.hpp`, and linear algebra over batches of matrices: solvers, decompositions and diagonals.

#include "tfe/core/hide_macros.inc"

#include "tfe/ops/adjoint.hpp"
#include "tfe/ops/band_part.hpp"
#include "tfe/ops/cross.hpp"
#include "tfe/ops/determinant.hpp"
#include "tfe/ops/diagonals.hpp"
#include "tfe/ops/eigh.hpp"
#include "tfe/ops/least_squares.hpp"
#include "tfe/ops/qr.hpp"
#include "tfe/ops/solve.hpp"
#include "tfe/ops/svd.hpp"
#include "tfe/ops/triangular.hpp"
#include "tfe/tfe.hpp"

#if !defined(TFE_PRECOMPILED)
#include "tfe/cpu/diagonals.hpp"
#include "tfe/cpu/linalg/eigh.hpp"
#include "tfe/cpu/linalg/least_squares.hpp"
#include "tfe/cpu/linalg/lu.hpp"
#include "tfe/cpu/linalg/qr.hpp"
#include "tfe/cpu/linalg/svd.hpp"
#include "tfe/cpu/linalg/triangular.hpp"
#endif

#include "tfe/core/restore_macros.inc"
