#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>

#include "tfe/graph/placer.hpp"
#include "tfe/runtime/trace_hook.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail {

/// The GPU's copies of host constants, each made when an op there first needs it.
class UploadedConstants {
 public:
  std::shared_ptr<const void> keep(const AnyTensor& constant) {
    const std::lock_guard lock(mutex_);
    if (pairs_.size() >= next_sweep_) {
      std::erase_if(pairs_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_ = 2 * pairs_.size() + 64;
    }
    std::weak_ptr<Pair>& slot = pairs_[key_of(constant)];
    std::shared_ptr<Pair> pair = slot.lock();
    if (!pair) slot = pair = std::make_shared<Pair>(Pair{constant});
    return pair;
  }

  /// A null tensor unless `tensor` has the elements of a constant that is kept.
  Result<AnyTensor> on(DeviceState& gpu, const AnyTensor& tensor) const {
    const std::lock_guard lock(mutex_);
    const auto found = pairs_.find(key_of(tensor));
    const std::shared_ptr<Pair> pair = found != pairs_.end() ? found->second.lock() : nullptr;
    if (!pair || pair->original.dtype() != tensor.dtype()) return AnyTensor();
    if (pair->copy.is_null()) pair->copy = TFE_TRY(gpu.copy_from_host(pair->original));
    if (pair->copy.shape() == tensor.shape()) return pair->copy;
    return share_buffer(pair->copy, tensor.shape(), &gpu);
  }

 private:
  struct Pair {
    /// Holding it keeps its address from being reused.
    AnyTensor original;
    AnyTensor copy{};
  };
  using Key = std::pair<std::uintptr_t, std::int64_t>;

  static Key key_of(const AnyTensor& tensor) {
    return {reinterpret_cast<std::uintptr_t>(data_of(tensor)->data), tensor.size()};
  }

  mutable std::mutex mutex_;
  std::map<Key, std::weak_ptr<Pair>> pairs_;
  std::size_t next_sweep_ = 0;
};

class GpuPlacer final : public Placer {
 public:
  /// Its environment keeps the GPU alive.
  GpuPlacer(DeviceState& gpu, Mode mode, CopyOps copies)
      : gpu_(&gpu), host_(&gpu.host()), mode_(mode), copies_(copies) {}

  [[nodiscard]] Mode mode() const override { return mode_; }

  Status run(Call& call, const OpInfo* host_op, Tensors& outputs) const override {
    if (needs_only_shape(call)) {
      call.site.device = host_;
      return run_kernel(call, outputs);
    }
    DeviceState& device = choose(call, host_op != nullptr);
    if (&device == host_ && host_op != nullptr) call.op = host_op;
    if (mode_ == Mode::Traced) return run_traced(call, device, outputs);
    TFE_TRY(send(call, device));
    if (&device != gpu_ || call.op->compose == nullptr) return dispatch(call, outputs);
    SoftParts parts(*this);
    return dispatch(call, outputs);
  }

  [[nodiscard]] Result<AnyTensor> bring(const AnyTensor& tensor, DeviceState& device,
                                        const CallSite& site) const override {
    const DeviceState* const home = device_state_of(tensor);
    if (home == &device || home == nullptr || !dtypes::all.contains(tensor.dtype())) return tensor;
    if (&device == gpu_ && home == host_ && data_of(tensor)->storage != Storage::Deferred) {
      AnyTensor uploaded = TFE_TRY(constants_.on(device, tensor));
      if (!uploaded.is_null()) return uploaded;
    }
    const NoAttrs none;
    Operand source(tensor, false);
    Call copy = {copies_(tensor.dtype()), &none, {&source, 1}, site};
    copy.site.device = &device;
    Tensors outputs;
    TFE_TRY(dispatch(copy, outputs));
    return std::move(outputs[0]);
  }

  [[nodiscard]] std::shared_ptr<const void> keep(const AnyTensor& constant) override {
    return constants_.keep(constant);
  }

 private:
  /// Sends the parts of a composite that have no kernel on the GPU to the host.
  class SoftParts final : public Interceptor {
   public:
    explicit SoftParts(const GpuPlacer& placer) : placer_(&placer) {}

    Status intercept(Call& call, Tensors& outputs) override {
      DeviceState& gpu = *placer_->gpu_;
      if (call.site.device == &gpu && !call.op->transfers) {
        const bool stays = gpu.has_kernel(*call.op) || call.op->device_type != Cpu::name ||
                           resource_home(call) != nullptr;
        TFE_TRY(placer_->send(call, stays ? gpu : *placer_->host_));
      }
      return proceed(call, outputs);
    }

   private:
    const GpuPlacer* placer_;
  };

  static DeviceState* resource_home(const Call& call) {
    for (const Operand& input : call.inputs) {
      if (input.tensor().dtype() == DType::Resource) return device_state_of(input.tensor());
    }
    return nullptr;
  }

  /// Whether the host's kernel can answer a call now, without reading its input.
  static bool needs_only_shape(const Call& call) {
    const OpInfo& op = *call.op;
    if (call.inputs.size() != 1 || op.spelling == nullptr || op.device_type != Cpu::name ||
        op.kernel == nullptr) {
      return false;
    }
    const AnyTensor& input = call.input(0);
    if (op.name == "VariableShape") {
      return current_trace == nullptr && data_of(input)->storage == Storage::Resource &&
             value_behind(input).has_value();
    }
    return (op.name == "Shape" || op.name == "Size" || op.name == "Rank") &&
           input.shape().is_known() &&
           (current_trace != nullptr || data_of(input)->storage != Storage::Deferred);
  }

  [[nodiscard]] DeviceState& choose(const Call& call, bool has_host_op) const {
    if (DeviceState* home = resource_home(call)) return *home;
    if (!has_host_op) return *gpu_;
    if (mode_ == Mode::Loaded && !gpu_->has_kernel(*call.op)) return *host_;
    return suits_host(call) ? *host_ : *gpu_;
  }

  [[nodiscard]] bool is_slight(DType dtype, std::int64_t count) const {
    return mode_ == Mode::Loaded ? is_small(dtype, count) : is_small_integer(dtype, count);
  }

  /// Whether the operands are on the host, and the work is too little to move them for. In a loaded
  /// graph so is any work on numbers other than reals that doesn't multiply them, as text has.
  [[nodiscard]] bool suits_host(const Call& call) const {
    const bool is_light = mode_ == Mode::Loaded && !dtypes::floating.contains(call.op->dtype);
    std::int64_t elements = 0;
    for (const Operand& input : call.inputs) {
      const AnyTensor& tensor = input.tensor();
      const DeviceState* const home = device_state_of(tensor);
      if (home != nullptr && home != host_) return false;
      if (!is_light && !is_slight(tensor.dtype(), tensor.size())) return false;
      elements += std::max<std::int64_t>(tensor.size(), 0);
    }
    if (call.op->infer == nullptr) return mode_ == Mode::Loaded;
    OutputSpecs specs;
    if (call.op->kernel == nullptr || !call.op->infer(call, specs)) return false;
    return std::ranges::all_of(specs, [&](const OutputSpec& spec) {
      if (spec.dtype == DType::Resource) return false;
      // The GPU would have to be waited for to learn a size that depends on the data.
      if (!spec.shape.is_known()) return mode_ == Mode::Loaded || is_slight(spec.dtype, 0);
      const std::int64_t count = spec.shape.num_elements();
      return is_slight(spec.dtype, count) || (is_light && count <= elements);
    });
  }

  /// Any other operand is where the user put it, so the placement policy has its say.
  Status run_traced(Call& call, DeviceState& device, Tensors& outputs) const {
    call.site.device = &device;
    for (Operand& input : call.inputs) {
      const AnyTensor& tensor = input.tensor();
      if (device_state_of(tensor) != host_ || &device == host_ || !is_slight(tensor.dtype(), 0))
        continue;
      input.replace(TFE_TRY(bring(tensor, device, call.site)));
    }
    return dispatch(call, outputs);
  }

  DeviceState* gpu_;
  DeviceState* host_;
  Mode mode_;
  CopyOps copies_;
  UploadedConstants constants_;
};

TFE_DETAIL_LINKED std::shared_ptr<Placer> make_placer(DeviceState& device, Placer::Mode mode,
                                                      CopyOps copies) {
  if (!is_one_gpu(&device)) return nullptr;
  return std::make_shared<GpuPlacer>(device, mode, copies);
}

}  // namespace tfe::detail
