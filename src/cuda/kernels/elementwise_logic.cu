#include "formulas.cuh"

namespace tfe::detail::gpu {
namespace {

__global__ void set_flag_kernel(bool* flag, bool value) { *flag = value; }

}  // namespace

ErrorCode set_flag(Queue& queue, bool* flag, bool value) {
  return launch(queue, set_flag_kernel, 1, 1, flag, value);
}

template struct GroupKernels<group::Equalities>;
template struct GroupKernels<group::Orders>;
template struct GroupKernels<group::Classes>;
template struct GroupKernels<group::Connectives>;
template struct GroupKernels<group::Negation>;
template struct GroupKernels<group::Choice>;
template struct GroupKernels<group::Bits>;
template struct GroupKernels<group::Inversion>;

}  // namespace tfe::detail::gpu
