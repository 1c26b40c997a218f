// The one file of the runner that depends on which CUDA it is linked with, and on gRPC.

#include "conformance/target.hpp"

#include <memory>

#if defined(TFE_WITH_CUDA)
#include <tfe/cuda/device.hpp>
#endif
#if defined(TFE_WITH_GRPC)
#include <tfe/remote.hpp>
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

#if defined(TFE_WITH_GRPC)
tfe::Result<Target> worker_on_loopback() {
  const auto worker = std::make_shared<tfe::remote::Worker>(TFE_TRY(tfe::remote::Worker::start()));
  const auto cluster = std::make_shared<tfe::remote::Cluster>(TFE_TRY(
      tfe::remote::Cluster::connect(tfe::default_context(), {{"worker", {worker->address()}}})));
  const tfe::DeviceRef<> device = TFE_TRY(tfe::default_context().device("/job:worker"));
  return Target{[worker, cluster, device](const tfe::AnyTensor& tensor) {
                  return static_cast<tfe::detail::DeviceState*>(device)->copy_from(tensor);
                },
                [device](tfe::DynamicOp& op) { op.set_device(device); }};
}
#else
tfe::Result<Target> worker_on_loopback() {
  return tfe::fail(tfe::Code::Unavailable, "this program was built without the feature grpc");
}
#endif

}  // namespace

tfe::Result<Targets> targets_for(std::string_view device) {
  if (device == "cuda") return Targets{TFE_TRY(first_gpu(false)), TFE_TRY(first_gpu(true))};
  if (device == "remote") return Targets{TFE_TRY(worker_on_loopback()), {}};
  if (device != "cpu")
    return tfe::invalid_argument("--device is cpu, cuda or remote, got \"{}\"", device);
  return Targets{{[](const tfe::AnyTensor& tensor) { return tensor; }, [](tfe::DynamicOp&) {}}, {}};
}

}  // namespace conformance
