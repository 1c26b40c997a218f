// The one file of the runner that depends on which CUDA it is linked with, if any.

#include "conformance/target.hpp"

#if defined(TFE_WITH_CUDA)
#include <memory>
#include <tfe/cuda/device.hpp>
#endif

namespace conformance {
namespace {

#if defined(TFE_WITH_CUDA)
tfe::Result<Target> first_gpu(bool soft_placement) {
  const auto context = std::make_shared<tfe::Context<tfe::Cpu, tfe::Cuda>>(
      tfe::ContextOptions{.soft_placement = soft_placement});
  const tfe::DeviceRef<tfe::Cuda> gpu = TFE_TRY(context->device<tfe::Cuda>());
  return Target{[context, gpu](const tfe::AnyTensor& tensor) {
                  return static_cast<tfe::detail::DeviceState*>(gpu)->copy_from(tensor);
                },
                [gpu](tfe::DynamicOp& op) { op.set_device(gpu); }};
}
#else
tfe::Result<Target> first_gpu(bool /*soft_placement*/) {
  return tfe::fail(tfe::Code::Unavailable, "this program was built without the feature cuda");
}
#endif

}  // namespace

tfe::Result<Targets> targets_for(std::string_view device) {
  if (device == "cuda") return Targets{TFE_TRY(first_gpu(false)), TFE_TRY(first_gpu(true))};
  if (device != "cpu") return tfe::invalid_argument("--device is cpu or cuda, got \"{}\"", device);
  return Targets{{[](const tfe::AnyTensor& tensor) { return tensor; }, [](tfe::DynamicOp&) {}}, {}};
}

}  // namespace conformance
