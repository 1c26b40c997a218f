#pragma once

// The parts of Eigen that both solvers.cpp and svd.cpp need. Only the first compiles them.

#include "tfe/cpu/linalg/triangular.hpp"

namespace tfe::detail::linalg {

extern template bool cholesky_in_place(Dense<double>&);
extern template bool cholesky_in_place(Dense<complex128>&);
extern template void substitute_in_place(const Dense<double>&, bool, Dense<double>&);
extern template void substitute_in_place(const Dense<complex128>&, bool, Dense<complex128>&);

}  // namespace tfe::detail::linalg
