#pragma once

// The CUDA kernels of the ops that update variables or ask about them. An update whose input
// depends on a failed check changes nothing.

#include <array>
#include <span>

#include "tfe/cuda/launch.hpp"
#include "tfe/cuda/shapes.hpp"
#include "tfe/ops/named_variable.hpp"
#include "tfe/ops/optimizer_steps.hpp"

namespace tfe {
namespace detail::gpu {

Status run_accumulation(KernelContext& context, bool subtracts, const AnyTensor& variable,
                        const AnyTensor& delta);

/// `inputs` are those of one `Step`, or of several in turn.
template <class Step>
Status run_steps(KernelContext& context, const typename Step::Attrs& attrs,
                 std::span<const AnyTensor> inputs);

Result<AnyTensor> run_is_initialized(KernelContext& context, const AnyTensor& variable);

template <class T, bool Subtracts>
struct AccumulationKernel : BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, const AnyTensor& variable,
                    View<const T> delta) {
    return run_accumulation(context, Subtracts, variable, delta.tensor());
  }
};

template <class Step, class T, class... Resources>
struct StepKernel : BuiltinKernel {
  static Status run(KernelContext& context, const typename Step::Attrs& attrs,
                    const Resources&... variables, View<const T> gradient) {
    return run_steps<Step>(context, attrs, std::array{variables..., gradient.tensor()});
  }
};

}  // namespace detail::gpu

template <class T>
struct Kernel<ops::AssignAddVariableOp, Cuda, T> : detail::gpu::AccumulationKernel<T, false> {};
template <class T>
struct Kernel<ops::AssignSubVariableOp, Cuda, T> : detail::gpu::AccumulationKernel<T, true> {};

template <class T>
struct Kernel<ops::ResourceApplyGradientDescent, Cuda, T>
    : detail::gpu::StepKernel<ops::ResourceApplyGradientDescent, T, AnyTensor> {};
template <class T>
struct Kernel<ops::ResourceApplyMomentum, Cuda, T>
    : detail::gpu::StepKernel<ops::ResourceApplyMomentum, T, AnyTensor, AnyTensor> {};
template <class T>
struct Kernel<ops::ResourceApplyAdam, Cuda, T>
    : detail::gpu::StepKernel<ops::ResourceApplyAdam, T, AnyTensor, AnyTensor, AnyTensor> {};

template <class Step, class T>
struct Kernel<detail::JointStep<Step>, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const typename Step::Attrs& attrs,
                    std::span<const AnyTensor> inputs) {
    return detail::gpu::run_steps<Step>(context, attrs, inputs);
  }
};

template <class T>
struct Kernel<ops::VarIsInitializedOp, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const NoAttrs& /*attrs*/, const AnyTensor& resource,
                    Output<bool> initialized) {
    return initialized.share(TFE_TRY(detail::gpu::run_is_initialized(context, resource)), Shape());
  }
};

template <class T>
struct Kernel<ops::VariableShape, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ops::VariableShape::Attrs& attrs,
                    const AnyTensor& resource, Output<void> sizes) {
    const Shape shape = TFE_TRY(detail::variable_value(resource, Code::NotFound)).shape();
    TFE_TRY(ops::ShapeOf::shape({attrs.out_type}, shape));
    return detail::gpu::give_vector(context, attrs.out_type, shape.sizes(), sizes);
  }
};

}  // namespace tfe
