#pragma once

// Sharing a GPU's memory with another library, which works on a stream of its own.

#include <memory>

#include "tfe/cuda/calls/queue.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe::detail::gpu {

/// The elements of `tensor` under a new header, which `theirs` may read from now on. When that
/// header ends, our stream waits for what is then on `theirs`.
Result<AnyTensor> lend(const AnyTensor& tensor, cuda::Stream theirs);

/// Elements in another library's memory. Strides count elements.
struct ForeignArray {
  DType dtype;
  Shape shape;
  const void* first;
  Ints strides;
  bool compact;
  int ordinal;
};

/// A tensor of the elements as the work now on `theirs` leaves them. It holds `loan` until no
/// kernel of ours can read them any more.
Result<AnyTensor> receive(DeviceState& target, const ForeignArray& array, cuda::Stream theirs,
                          std::shared_ptr<Payload> loan, Location caller);

}  // namespace tfe::detail::gpu
