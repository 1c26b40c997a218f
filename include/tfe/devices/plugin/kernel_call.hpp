#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>

#include "tfe/devices/plugin/attributes.hpp"
#include "tfe/devices/plugin/definition.hpp"
#include "tfe/runtime/kernel.hpp"

namespace tfe::detail {

/// One run of a plugin's kernel: the `TfeCall` that it gets, and the functions behind that.
class PluginCall {
 public:
  PluginCall(const KernelContext& context, const Call& call, const OutputSpec* specs,
             Tensors& outputs)
      : context_(&context), call_(&call), specs_(specs), outputs_(&outputs), attributes_(call) {}

  Status run(PluginDefinition::KernelFunction kernel) {
    SmallVector<TfeTensor, 4> inputs;
    for (const Operand& input : call_->inputs) inputs.push_back(view_of(input.tensor()));
    for (std::size_t i = 0; i < outputs_->size(); ++i) {
      views_.push_back(view_of(specs_[i].dtype, specs_[i].shape, nullptr));
      if (specs_[i].shape.is_known()) TFE_TRY(allocate(i, specs_[i].shape));
    }
    TfeCall call = {.device = call_->site.device->index(),
                    .input_count = static_cast<std::int32_t>(inputs.size()),
                    .output_count = static_cast<std::int32_t>(views_.size()),
                    .inputs = inputs.data(),
                    .outputs = views_.data(),
                    .error = &error_,
                    .allocate_output = &allocate_output,
                    .integer_attr = &integer_attr,
                    .integers_attr = &integers_attr,
                    .real_attr = &real_attr,
                    .text_attr = &text_attr,
                    .stop_requested = &stop_requested,
                    .host = this};
    const TfeCode code = kernel(&call);
    if (code == TFE_OK) return {};
    if (code == TFE_CANCELLED && context_->stop_requested()) return cancelled();
    return plugin_status(code, error_, "the kernel on " + call_->site.device->name());
  }

 private:
  static TfeTensor view_of(DType dtype, const Shape& shape, void* buffer) {
    return {static_cast<TfeDType>(dtype), shape.rank(), shape.begin(), shape.num_elements(),
            buffer};
  }
  static TfeTensor view_of(const AnyTensor& tensor) {
    return view_of(tensor.dtype(), tensor.shape(), data_of(tensor)->data);
  }

  Status allocate(std::size_t index, const Shape& shape) {
    AnyTensor& output = (*outputs_)[index];
    output = TFE_TRY(call_->site.device->allocate(specs_[index].dtype, shape));
    views_[index] = view_of(output);
    return {};
  }

  /// Runs one of the kernel's requests, and reports its failure in C's way.
  template <class Request>
  static TfeCode answer(TfeCall* call, const Request& request) {
    PluginCall& self = *static_cast<PluginCall*>(call->host);
    const Status status = request(self);
    if (status) return TFE_OK;
    return tfe_fail(&self.error_, static_cast<TfeCode>(status.error().code()),
                    status.error().message().c_str());
  }

  static TfeCode allocate_output(TfeCall* call, std::int32_t index, std::int32_t rank,
                                 const std::int64_t* sizes) {
    return answer(call, [&](PluginCall& self) -> Status {
      const auto at = static_cast<std::size_t>(index);
      if (at >= self.outputs_->size() || !(*self.outputs_)[at].is_null()) {
        return invalid_argument("output {} doesn't exist, or is already allocated", index);
      }
      if (rank < 0 || rank > Shape::max_rank || (rank > 0 && sizes == nullptr)) {
        return invalid_argument("an output needs a rank from 0 to {} and that many sizes, got {}",
                                Shape::max_rank, rank);
      }
      return self.allocate(at, std::span(sizes, static_cast<std::size_t>(rank)));
    });
  }

  static TfeCode integer_attr(TfeCall* call, const char* name, std::int64_t* value) {
    return answer(call, [&](PluginCall& self) -> Status {
      *value = *TFE_TRY(self.attributes_.find<std::int64_t>(name, "an integer"));
      return {};
    });
  }

  static TfeCode integers_attr(TfeCall* call, const char* name, const std::int64_t** values,
                               std::size_t* count) {
    return answer(call, [&](PluginCall& self) -> Status {
      const Ints* list = TFE_TRY(self.attributes_.find<Ints>(name, "a list of integers"));
      *values = list->data();
      *count = list->size();
      return {};
    });
  }

  static TfeCode real_attr(TfeCall* call, const char* name, double* value) {
    return answer(call, [&](PluginCall& self) -> Status {
      *value = *TFE_TRY(self.attributes_.find<double>(name, "a real number"));
      return {};
    });
  }

  static TfeCode text_attr(TfeCall* call, const char* name, const char** value) {
    return answer(call, [&](PluginCall& self) -> Status {
      *value = TFE_TRY(self.attributes_.find<std::string>(name, "text"))->c_str();
      return {};
    });
  }

  static int stop_requested(const TfeCall* call) {
    return static_cast<const PluginCall*>(call->host)->context_->stop_requested() ? 1 : 0;
  }

  const KernelContext* context_;
  const Call* call_;
  const OutputSpec* specs_;
  Tensors* outputs_;
  SmallVector<TfeTensor, 2> views_;
  PluginAttributes attributes_;
  TfeError error_{};
};

}  // namespace tfe::detail
