// The kernels that `TFE_CUDA_ELEMENTWISE` adds, as a program or one of its libraries starts.

#include <map>
#include <mutex>
#include <utility>

#include "broadcast_map.hpp"
#include "kernel_table.hpp"

namespace tfe::detail::gpu {
namespace {

class CustomKernelList {
 public:
  static CustomKernelList& all() {
    static auto* const list = new CustomKernelList;
    return *list;
  }

  void add(const void* definition, DType dtype, const MapKernel& kernel) {
    const std::lock_guard lock(mutex_);
    kernels_[{definition, dtype}] = &kernel;
  }

  const MapKernel* find(const OpInfo& op) {
    const std::lock_guard lock(mutex_);
    const auto found = kernels_.find({op.definition, op.dtype});
    return found != kernels_.end() ? found->second : nullptr;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<const void*, DType>, const MapKernel*> kernels_;
};

Status run_custom_map(KernelContext& context, const Call& call, const OutputSpec* /*specs*/,
                      Tensors& outputs) {
  return run_map(context, *CustomKernelList::all().find(*call.op), call, outputs[0]);
}

}  // namespace

void add_custom_kernel(const void* definition, DType dtype, const MapKernel& kernel) {
  CustomKernelList::all().add(definition, dtype, kernel);
}

const KernelTable::Entry* KernelTable::find_custom(const OpInfo& op) {
  static constexpr Entry entry = {&run_custom_map};
  return CustomKernelList::all().find(op) != nullptr ? &entry : nullptr;
}

}  // namespace tfe::detail::gpu
