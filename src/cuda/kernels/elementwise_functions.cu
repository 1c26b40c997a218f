#include "formulas.cuh"

namespace tfe::detail::gpu {

template struct GroupKernels<group::Exponentials>;
template struct GroupKernels<group::Trigonometry>;
template struct GroupKernels<group::Bearing>;
template struct GroupKernels<group::Special>;

}  // namespace tfe::detail::gpu
