#include "cuda_device.hpp"

#include <algorithm>

#include "kernel_table.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail::gpu {

CudaDevice::CudaDevice(std::shared_ptr<ContextState> context, AnchorPtr host, int ordinal)
    : DeviceState(std::move(context), Cuda::name, ordinal, Kind::OwnKernels),
      host_(std::move(host)),
      gpu_(&Gpu::at(ordinal)),
      synchronous_(this->context()->options.cuda.synchronous ||
                   environment_says("TFE_CUDA_SYNCHRONOUS", "1")) {}

Result<AnyTensor> CudaDevice::allocate(DType dtype, const Shape& shape) {
  TFE_TRY(gpu_->ready());
  return gpu_->allocate(dtype, shape, this);
}

Result<AnyTensor> CudaDevice::copy_from_host(const AnyTensor& source) {
  TFE_TRY(gpu_->ready());
  const Current current(index());
  return gpu_->upload(source, this);
}

Result<AnyTensor> CudaDevice::copy_to_host(const AnyTensor& source) {
  if (!dtypes::all.contains(source.dtype())) return source;
  TFE_TRY(gpu_->ready());
  AnyTensor copy = TFE_TRY(allocate_fresh(source.dtype(), source.shape(), host()));
  const Current current(index());
  TFE_TRY(gpu_->download(address_of(copy), address_of(source), data_of(source)->bytes()));
  TFE_TRY(first_failure(doubts_of(source)));
  TFE_TRY(inbox_->take_missed_update());
  return copy;
}

Result<AnyTensor> CudaDevice::duplicate(const AnyTensor& source) {
  AnyTensor copy = TFE_TRY(allocate(source.dtype(), source.shape()));
  Buffer::behind(copy)->doubts = doubts_of(source);
  if (source.size() == 0) return copy;
  const Current current(index());
  TFE_TRY(gpu_->stream.check(cudaMemcpyAsync(address_of(copy), address_of(source),
                                             data_of(source)->bytes(), cudaMemcpyDeviceToDevice,
                                             gpu_->stream.get())));
  return copy;
}

Status CudaDevice::settle(const AnyTensor& tensor) {
  TFE_TRY(gpu_->ready());
  const Doubts doubts = doubts_of(tensor);
  if (is_cleared(doubts)) return {};
  TFE_TRY(first_failure(doubts));
  const Current current(index());
  TFE_TRY(gpu_->wait());
  return first_failure(doubts);
}

Result<AnyTensor> CudaDevice::copy_from(const AnyTensor& source) {
  const AnyTensor value = TFE_TRY(resolve(source));
  CudaDevice* peer = of(device_state_of(value));
  if (peer == nullptr) return DeviceState::copy_from(value);
  if (peer->gpu_ == gpu_) return share_buffer(value, value.shape(), this);
  return copy_from_peer(*peer, value);
}

Result<AnyTensor> CudaDevice::copy_from_peer(CudaDevice& peer, const AnyTensor& source) {
  // A kernel here can't see the other GPU's checks.
  TFE_TRY(peer.settle(source));
  AnyTensor copy = TFE_TRY(allocate(source.dtype(), source.shape()));
  if (source.size() == 0) return copy;
  OpStream& ours = gpu_->stream;
  OpStream& theirs = peer.gpu_->stream;
  {
    const Current current(peer.index());
    TFE_TRY(theirs.order(theirs.get(), ours.get()));
  }
  const Current current(index());
  TFE_TRY(ours.check(cudaMemcpyPeerAsync(address_of(copy), index(), address_of(source),
                                         peer.index(), data_of(source)->bytes(), ours.get())));
  // Or the source's memory could be reused while it is being read.
  TFE_TRY(ours.order(ours.get(), theirs.get()));
  return copy;
}

bool CudaDevice::has_kernel(const OpInfo& op) const {
  if (op.compose != nullptr || spans_devices(op)) return true;
  if (op.device_type == Cuda::name) return op.kernel != nullptr;
  return KernelTable::builtin().find(op) != nullptr;
}

Status CudaDevice::execute(Call& call, Tensors& outputs) {
  if (!has_kernel(*call.op)) [[unlikely]]
    return run_on_host(call, outputs);
  TFE_TRY(fetch_inputs(call));
  if (spans_devices(*call.op)) return run_kernel(call, outputs);
  return run_observed(launch_call, call, outputs);
}

Status CudaDevice::run_on_host(Call& call, Tensors& outputs) {
  const OpInfo& op = *call.op;
  const bool is_tied_here = std::ranges::any_of(
      call.inputs, [](const Operand& input) { return input.tensor().dtype() == DType::Resource; });
  if (op.kernel == nullptr || op.device_type != Cpu::name || is_tied_here) {
    return fail(Code::NotFound, "there is no kernel for {} on {}", op.dtype, Cuda::name);
  }
  if (!context()->options.soft_placement) {
    const bool may_be_custom = op.in_place && op.spelling == nullptr && !op.outside_state;
    return fail(Code::NotFound,
                "there is no kernel for {} on {}; a context with {{.soft_placement = true}} runs "
                "it on the CPU{}",
                op.dtype, Cuda::name,
                may_be_custom ? ", and TFE_CUDA_ELEMENTWISE in a .cu file gives an elementwise op "
                                "of your own a kernel"
                              : "");
  }
  const PlacementScope copies(PlacementPolicy::Silent);
  Call moved = call;
  moved.site.device = &host();
  Status status = detail::execute(moved, outputs);
  call.observed = moved.observed;
  TFE_TRY(std::move(status));
  for (AnyTensor& output : outputs) {
    if (dtypes::all.contains(output.dtype())) output = TFE_TRY(copy_from(output));
  }
  return {};
}

}  // namespace tfe::detail::gpu
