#pragma once

// A plan doesn't know its values' shapes or dtypes. So a fused op keeps the nodes that it replaced,
// and runs them for any inputs that its kernel doesn't expect, which gives their results or errors.

#include <cstddef>
#include <memory>
#include <string>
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

/// Lent memory may change after a plan is made.
inline bool holds_fixed_floats(const AnyTensor& tensor) {
  return holds_floats(tensor) && data_of(tensor)->holder().storage < Storage::Lent;
}

/// The nodes that were replaced. The last one's first output is the result.
struct Unfused {
  struct Input {
    /// If this is null, `source` counts the call's inputs and then the steps.
    AnyTensor constant{};
    std::size_t source = 0;
    std::size_t output = 0;
    /// Whether it is a step's output that nothing reads afterwards.
    bool is_last_use = false;
  };
  struct Step {
    BoundOp op;
    std::string name;
    std::string op_name;
    std::vector<Input> inputs{};
  };
  std::vector<Step> steps{};

  [[nodiscard]] Result<AnyTensor> run(const Call& call) const {
    const std::size_t given = call.inputs.size();
    std::vector<Tensors> results(steps.size());
    for (std::size_t i = 0; i < steps.size(); ++i) {
      Operands operands;
      for (const auto& [constant, source, output, is_last_use] : steps[i].inputs) {
        if (!constant.is_null()) {
          operands.emplace_back(constant, false);
        } else if (source < given) {
          operands.emplace_back(call.input(source), false);
        } else {
          operands.emplace_back(results[source - given][output], is_last_use);
        }
      }
      AttrsMemo memo;
      const Status status =
          steps[i].op.run({operands.data(), operands.size()}, results[i], call.site, memo);
      if (!status) return blame(steps[i], status.error());
    }
    return results.back()[0];
  }

 private:
  TFE_DETAIL_COLD static Failure blame(const Step& step, const Error& error) {
    if (step.op.is_traced()) return Failure(error);
    const std::string message = fmt::format("{}, in node {}", error.message(), step.name);
    return attribute(Error(error.code(), message), step.op_name, error.location());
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
