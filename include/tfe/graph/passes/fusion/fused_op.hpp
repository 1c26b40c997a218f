#pragma once

// A plan doesn't know its values' shapes or dtypes. So a fused op keeps the nodes that it replaced,
// and runs them for any inputs that its kernel doesn't expect, which gives their results or errors.

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/bound_op.hpp"
#include "tfe/runtime/context.hpp"
#include "tfe/runtime/op_info.hpp"

namespace tfe::detail::fusion {

inline const float* floats_of(const AnyTensor& tensor) { return View<const float>(tensor).data(); }

inline bool holds_floats(const AnyTensor& tensor) {
  return tensor.dtype() == DType::Float32 && tensor.size() > 0;
}

/// The nodes that were replaced. The last one's first output is the result.
struct Unfused {
  struct Input {
    /// If this is null, `slot` counts the call's inputs and then the steps.
    AnyTensor constant{};
    std::size_t slot = 0;
  };
  struct Step {
    BoundOp op;
    std::vector<Input> inputs{};
  };
  std::vector<Step> steps{};

  [[nodiscard]] Result<AnyTensor> run(const Call& call) const {
    std::vector<AnyTensor> slots;
    slots.reserve(call.inputs.size() + steps.size());
    for (const Operand& input : call.inputs) slots.push_back(input.tensor());
    for (const Step& step : steps) {
      std::vector<AnyTensor> inputs;
      inputs.reserve(step.inputs.size());
      for (const auto& [constant, slot] : step.inputs) {
        inputs.push_back(constant.is_null() ? slots[slot] : constant);
      }
      slots.push_back(TFE_TRY(step.op(inputs, call.site))[0]);
    }
    return slots.back();
  }
};

class FusedKernel {
 public:
  virtual ~FusedKernel() = default;

  /// A null tensor if the inputs aren't what it expects. The first holds floats, and isn't empty.
  [[nodiscard]] virtual Result<AnyTensor> run(const KernelContext& context,
                                              const Call& call) const = 0;
};

struct FusedAttrs {
  std::shared_ptr<const FusedKernel> kernel;
  Unfused unfused;
};

/// An op whose attributes are `FusedAttrs`.
constexpr OpInfo fused_op(std::string_view name) {
  return {.name = name,
          .dtype = DType::Float32,
          .device_type = Cpu::name,
          .attrs = &attrs_type<FusedAttrs>,
          .infer = [](const Call& /*call*/, OutputSpecs& specs) -> Status {
            specs.emplace_back(DType::Float32, Shape::unknown_rank());
            return {};
          },
          .kernel = [](KernelContext& context, const Call& call, const OutputSpec* /*specs*/,
                       Tensors& outputs) -> Status {
            const auto& [kernel, unfused] = *static_cast<const FusedAttrs*>(call.attrs);
            if (holds_floats(call.input(0))) outputs[0] = TFE_TRY(kernel->run(context, call));
            if (outputs[0].is_null()) outputs[0] = TFE_TRY(unfused.run(call));
            return {};
          },
          .differentiable = false,
          .kernel_allocates = true};
}

}  // namespace tfe::detail::fusion
