#include "formulas.cuh"

namespace tfe::detail::gpu {

template struct GroupKernels<group::Signs>;
template struct GroupKernels<group::Arithmetic>;
template struct GroupKernels<group::Quotients>;
template struct GroupKernels<group::NanFree>;
template struct GroupKernels<group::Roundings>;

}  // namespace tfe::detail::gpu
