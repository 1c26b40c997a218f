#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "tfe/devices/plugin/kernel_call.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

/// One of a plugin's devices in one context. It takes a call's definition as it comes, with its
/// shape and gradient rules, and puts the plugin's kernel of that name in place of the call's own.
class PluginDevice final : public DeviceState {
 public:
  /// `plugin` is never destroyed.
  PluginDevice(std::shared_ptr<ContextState> context, const PluginDefinition& plugin, int index)
      : DeviceState(std::move(context), Plugin::name, index, Kind::TakesCalls,
                    local_device_name(plugin.type(), index)),
        plugin_(&plugin) {}

  Result<AnyTensor> allocate(DType dtype, const Shape& shape) override {
    const std::int64_t count = shape.num_elements();
    if (!is_allocatable(shape, count)) return allocation_failure(dtype, shape);
    const std::size_t bytes = static_cast<std::size_t>(count) * size_of(dtype);
    if (bytes == 0) return make_header(dtype, shape, this, Storage::Allocated, nullptr);
    void* buffer = plugin_->device().allocate(index(), bytes);
    if (buffer == nullptr) {
      return fail(Code::ResourceExhausted, "{} has no room for {} bytes", name(), bytes);
    }
    return make_header(dtype, shape, this, Storage::Allocated,
                       std::make_unique<Buffer>(plugin_->device(), index(), buffer, bytes), buffer);
  }

  Result<AnyTensor> copy_from_host(const AnyTensor& source) override {
    return filled(TFE_TRY(allocate(source.dtype(), source.shape())), source,
                  plugin_->device().copy_in, "copying to ");
  }

  Result<AnyTensor> copy_to_host(const AnyTensor& source) override {
    const WorkingMemoryScope memory(context()->memory.get());
    return filled(TFE_TRY(allocate_on_host(source.dtype(), source.shape(), nullptr)), source,
                  plugin_->device().copy_out, "copying from ");
  }

  Result<AnyTensor> duplicate(const AnyTensor& source) override {
    return copy_from_host(TFE_TRY(copy_to_host(source)));
  }

  Status execute(Call& call, Tensors& outputs) override {
    bool has_resource = false;
    for (Operand& input : call.inputs) {
      if (data_of(input.tensor())->storage == Storage::Deferred)
        input.replace(TFE_TRY(resolve(input.tensor())));
      has_resource |= input.tensor().dtype() == DType::Resource;
    }
    if (only_passes_buffers(*call.op)) return run_kernel(call, outputs);
    if (has_resource) {
      return fail(Code::Unimplemented, "a variable on {} can only be read and assigned", name());
    }
    if (call.op->borrows_name) {
      return fail(Code::NotFound, "its derivative has no name, so {} has no kernel for it",
                  plugin_->type());
    }
    if (call.op->infer == nullptr || plugin_->kernel(call.op->name, call.op->dtype) == nullptr) {
      return fail(Code::NotFound, "there is no kernel for {} on {}", call.op->dtype,
                  plugin_->type());
    }
    OpInfo op = *call.op;
    op.kernel = &run_plugin_kernel;
    op.kernel_allocates = true;
    Call here = call;
    here.op = &op;
    return run_kernel(here, outputs);
  }

 private:
  class Buffer final : public Payload {
   public:
    Buffer(const TfeDeviceType& type, int device, void* buffer, std::size_t bytes)
        : type_(&type), device_(device), buffer_(buffer), bytes_(bytes) {}
    ~Buffer() override { type_->deallocate(device_, buffer_, bytes_); }

   private:
    const TfeDeviceType* type_;
    int device_;
    void* buffer_;
    std::size_t bytes_;
  };

  /// Whether tfe's own kernel will do, because it never looks inside a buffer.
  static bool only_passes_buffers(const OpInfo& op) {
    constexpr std::array<std::string_view, 11> names = {
        "AssignVariableOp", "DestroyResourceOp",      "EnsureShape",    "ExpandDims",
        "Identity",         "PlaceholderWithDefault", "ReadVariableOp", "Reshape",
        "Squeeze",          "StopGradient",           "VarHandleOp"};
    return op.transfers || std::ranges::find(names, op.name) != names.end();
  }

  static Status run_plugin_kernel(KernelContext& context, const Call& call, const OutputSpec* specs,
                                  Tensors& outputs) {
    const PluginDefinition& plugin = *static_cast<PluginDevice*>(call.site.device)->plugin_;
    return PluginCall(context, call, specs, outputs)
        .run(plugin.kernel(call.op->name, call.op->dtype));
  }

  Result<AnyTensor> filled(AnyTensor target, const AnyTensor& source,
                           decltype(TfeDeviceType::copy_in) copy, const char* action) const {
    const TensorData& from = *data_of(source);
    if (from.bytes() == 0) return target;
    TfeError error{};
    const TfeCode code = copy(index(), data_of(target)->data, from.data, from.bytes(), &error);
    if (code != TFE_OK) TFE_TRY(plugin_status(code, error, action + name()));
    return target;
  }

  const PluginDefinition* plugin_;
};

}  // namespace tfe::detail
