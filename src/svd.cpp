#include "tfe/cpu/linalg/svd.hpp"
#include "precompile.hpp"
#include "tfe/cpu/linalg/least_squares.hpp"
#include "tfe/cpu/linalg/qr.hpp"

namespace tfe::detail {
namespace linalg {

// From solvers.cpp.
extern template bool cholesky_in_place(Dense<double>&);
extern template bool cholesky_in_place(Dense<complex128>&);
extern template void substitute_in_place(const Dense<double>&, bool, Dense<double>&);
extern template void substitute_in_place(const Dense<complex128>&, bool, Dense<complex128>&);

}  // namespace linalg

PrecompiledTable LeastSquaresOps::precompiled() { return table_of(LeastSquaresOps{}); }
PrecompiledTable QrOps::precompiled() { return table_of(QrOps{}); }
PrecompiledTable SvdOps::precompiled() { return table_of(SvdOps{}); }

}  // namespace tfe::detail
