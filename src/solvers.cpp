#include "precompile.hpp"
#include "tfe/cpu/linalg/lu.hpp"
#include "triangular.hpp"

namespace tfe::detail {
namespace linalg {

template bool cholesky_in_place(Dense<double>&);
template bool cholesky_in_place(Dense<complex128>&);
template void substitute_in_place(const Dense<double>&, bool, Dense<double>&);
template void substitute_in_place(const Dense<complex128>&, bool, Dense<complex128>&);

}  // namespace linalg

PrecompiledTable DeterminantOps::precompiled() { return table_of(DeterminantOps{}); }
PrecompiledTable SolveOps::precompiled() { return table_of(SolveOps{}); }
PrecompiledTable TriangularOps::precompiled() { return table_of(TriangularOps{}); }

}  // namespace tfe::detail
