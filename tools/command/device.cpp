// The only part of the command that knows whether it was built with CUDA.

#include "device.hpp"

#if defined(TFE_WITH_CUDA)
#include <memory>
#include <tfe/cuda/device.hpp>
#endif

namespace tfe_command {

#if defined(TFE_WITH_CUDA)

tfe::Result<Device> open_gpu(int index, int threads) {
  using Context = tfe::Context<tfe::Cpu, tfe::Cuda>;
  const auto context = std::make_shared<Context>(tfe::ContextOptions{.threads = threads});
  const tfe::DeviceRef<tfe::Cuda> gpu = TFE_TRY(context->device<tfe::Cuda>(index));
  // Holding the context keeps its threads.
  return Device{gpu, [context, gpu] { return tfe::cuda::synchronize(gpu); }};
}

#else

tfe::Result<Device> open_gpu(int /*index*/, int /*threads*/) {
  return tfe::fail(tfe::Code::Unavailable,
                   "this command was built without CUDA; configure it with -Dcuda=enabled");
}

#endif

}  // namespace tfe_command
