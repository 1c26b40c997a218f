#pragma once

#include <memory>
#include <utility>

#include "gpu.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe::detail::gpu {

/// A GPU as one context has it.
class CudaDevice final : public DeviceState {
 public:
  CudaDevice(std::shared_ptr<ContextState> context, AnchorPtr host, int ordinal);

  /// Null unless `device`, which may be null, is one GPU.
  static CudaDevice* of(DeviceState* device) {
    const bool is_one = device != nullptr && device->is_gpu() && device->kind() == Kind::OwnKernels;
    return is_one ? static_cast<CudaDevice*>(device) : nullptr;
  }

  [[nodiscard]] Gpu& gpu() const { return *gpu_; }
  [[nodiscard]] const std::shared_ptr<Inbox>& inbox() const { return inbox_; }
  [[nodiscard]] bool is_synchronous() const { return synchronous_; }

  /// Fails if an op that a resolved tensor here depends on did. It waits only if one may have.
  Status settle(const AnyTensor& tensor);

  Result<AnyTensor> allocate(DType dtype, const Shape& shape) override;
  Result<AnyTensor> copy_from_host(const AnyTensor& source) override;
  Result<AnyTensor> copy_from(const AnyTensor& source) override;
  Result<AnyTensor> copy_to_host(const AnyTensor& source) override;
  Result<AnyTensor> duplicate(const AnyTensor& source) override;
  Status execute(Call& call, Tensors& outputs) override;
  [[nodiscard]] bool has_kernel(const OpInfo& op) const override;
  [[nodiscard]] DeviceState& host() override { return static_cast<DeviceState&>(*host_.get()); }

 private:
  Result<AnyTensor> copy_from_peer(CudaDevice& peer, const AnyTensor& source);
  Status run_on_host(Call& call, Tensors& outputs);

  AnchorPtr host_;
  Gpu* gpu_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  bool synchronous_;
};

/// Runs a call whose inputs are at hand on its device, which is a GPU with a kernel for it.
Status launch_call(Call& call, Tensors& outputs);

}  // namespace tfe::detail::gpu
