#include "tfe/cpu/linalg/svd.hpp"
#include "precompile.hpp"
#include "tfe/cpu/linalg/least_squares.hpp"
#include "tfe/cpu/linalg/qr.hpp"
#include "triangular.hpp"

namespace tfe::detail {

PrecompiledTable LeastSquaresOps::precompiled() { return table_of(LeastSquaresOps{}); }
PrecompiledTable QrOps::precompiled() { return table_of(QrOps{}); }
PrecompiledTable SvdOps::precompiled() { return table_of(SvdOps{}); }

}  // namespace tfe::detail
