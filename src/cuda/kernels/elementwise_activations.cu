#include "formulas.cuh"

namespace tfe::detail::gpu {

template struct GroupKernels<group::Rectifiers>;
template struct GroupKernels<group::RectifierSlopes>;
template struct GroupKernels<group::Activations>;
template struct GroupKernels<group::ActivationSlopes>;

}  // namespace tfe::detail::gpu
