#pragma once

// A run of a session or a signature as one op, for a graph whose own ops can't be traced.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "tfe/autodiff/propagator.hpp"
#include "tfe/graph/program_call.hpp"
#include "tfe/graph/trace/script.hpp"

namespace tfe::detail::tracing {

/// An op on a graph's feeds and then its resources, so that tapes and passes see what it may use.
struct WholeProgram {
  using Attrs = std::shared_ptr<const WholeProgram>;
  static constexpr std::string_view name = "loaded graph";

  ProgramCall program;
  std::size_t feeds = 0;

  static bool is(const OpInfo& op) { return spans_devices(op) && op.name == name; }
  static const WholeProgram& of(const Call& call) {
    return **static_cast<const Attrs*>(call.attrs);
  }

  static Status infer(const Call& call, OutputSpecs& specs) {
    for (const Port& output : of(call).program.outputs) {
      if (output.dtype == DType::Invalid || output.dtype == DType::Resource) {
        return fail(Code::Unimplemented, "a trace can't take \"{}\", whose dtype is {}",
                    output.name, output.dtype == DType::Invalid ? "unknown" : "resource");
      }
      specs.emplace_back(output.dtype, Shape(output.shape));
    }
    return {};
  }

  static Status run(const Call& call, Interceptor* first, Tensors& outputs) {
    const InterceptorsFrom visible(first);
    const WholeProgram& whole = of(call);
    TensorList inputs = inputs_of(call);
    inputs.resize(whole.feeds);
    TensorList made;
    TFE_TRY(whole.program.run(inputs, made, call.site));
    outputs.resize(made.size());
    for (std::size_t i = 0; i < made.size(); ++i) {
      // The ops that were traced after it count on these.
      const Port& declared = whole.program.outputs[i];
      if (made[i].dtype() != declared.dtype || !may_equal(made[i].shape(), declared.shape)) {
        return invalid_argument("the graph declares \"{}\" as {} {}, but gave {} {}", declared.name,
                                declared.dtype, declared.shape, made[i].dtype(), made[i].shape());
      }
      outputs[i] = std::move(made[i]);
    }
    return {};
  }

  static Status refuse_gradient(BackwardCall& call) {
    if (std::ranges::all_of(call.dx, [](const AnyTensor* sum) { return sum == nullptr; }))
      return {};
    return fail(Code::Unimplemented,
                "inside a trace, there is no derivative of a graph that has branches, loops or "
                "state, or that needs values; put the tape around the traced function");
  }

  static constexpr OpInfo info() {
    OpInfo op = handing_op<Attrs>(name);
    // Whatever its inputs, it may draw numbers or change something.
    op.only_effects = true;
    op.outside_state = true;
    return op;
  }
};

/// As scripts hold it, and as the tapes inside a trace see it.
inline constexpr OpInfo traced_program_op = [] {
  OpInfo op = WholeProgram::info();
  op.infer = &WholeProgram::infer;
  op.kernel = [](KernelContext& /*context*/, const Call& call, const OutputSpec* /*specs*/,
                 Tensors& outputs) { return WholeProgram::run(call, nullptr, outputs); };
  op.gradient = &WholeProgram::refuse_gradient;
  return op;
}();

/// As a compiled trace runs it, so that the tapes around that see the graph's own ops.
inline constexpr OpInfo evaluated_program_op = [] {
  OpInfo op = WholeProgram::info();
  op.compose = [](const Call& call, Tensors& outputs) {
    return WholeProgram::run(call, call.next, outputs);
  };
  return op;
}();

}  // namespace tfe::detail::tracing
