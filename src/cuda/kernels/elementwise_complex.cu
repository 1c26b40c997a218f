#include "formulas.cuh"

namespace tfe::detail::gpu {

template struct GroupKernels<group::ComplexSigns>;
template struct GroupKernels<group::ComplexArithmetic>;
template struct GroupKernels<group::ComplexEqualities>;
template struct GroupKernels<group::ComplexParts>;
template struct GroupKernels<group::ComplexPairs>;

}  // namespace tfe::detail::gpu
