#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/autodiff/custom_gradient.hpp"
#include "tfe/autodiff/propagator.hpp"
#include "tfe/autodiff/recompute.hpp"
#include "tfe/graph/trace/script.hpp"
#include "tfe/graph/trace/static_values.hpp"
#include "tfe/graph/trace/symbol.hpp"
#include "tfe/graph/trace/variable_shapes.hpp"
#include "tfe/graph/trace/whole_program.hpp"

namespace tfe::detail::tracing {

/// The handles that some scripts took from outside: constants and variables, or an enclosing
/// trace's symbols.
class Captures {
 public:
  Result<std::size_t> position_of(const AnyTensor& tensor) {
    const std::uint64_t identity = identity_of(*data_of(tensor));
    if (const std::size_t known = slots_.find(identity); known != SlotMap::none) return known;
    tensors_.push_back(TFE_TRY(lasting(tensor)));
    // To a tape, a copy of lent memory is still the same tensor.
    data_of(tensors_.back())->identity.store(identity, std::memory_order_relaxed);
    return slots_.insert(identity);
  }

  [[nodiscard]] const TensorList& tensors() const { return tensors_; }

 private:
  SlotMap slots_;
  TensorList tensors_;
};

class Tracer;

// Each of these two runs tracers of its own, and is defined in the header of its name.
inline Status trace_composite(Tracer& tracer, Call& call, Tensors& outputs);
inline Status trace_custom_gradient(Tracer& tracer, Call& call, Tensors& outputs);

/// The op that takes an optimiser's step.
inline constexpr OpInfo postponed_step_op = [] {
  OpInfo op = handing_op<PostponedStep>("optimizer step");
  op.infer = [](const Call& /*call*/, OutputSpecs& /*specs*/) { return Status(); };
  op.kernel = [](KernelContext& /*context*/, const Call& call, const OutputSpec* /*specs*/,
                 Tensors& /*outputs*/) -> Status {
    const auto& step = *static_cast<const PostponedStep*>(call.attrs);
    if (*step.optimizer == nullptr) {
      return fail(Code::FailedPrecondition, "the optimiser must outlive the function that uses it");
    }
    const InterceptorsFrom nobody(nullptr);
    const TensorList inputs = inputs_of(call);
    return step.take(**step.optimizer, std::span(inputs).last(inputs.size() / 2),
                     call.site.location);
  };
  op.differentiable = false;
  op.only_effects = true;
  op.outside_state = true;
  return op;
}();

inline Effect effect_of(const Call& call) {
  constexpr std::array<std::string_view, 6> readers = {
      "ReadVariableOp",        "VarIsInitializedOp",     "VariableShape",
      "StatelessRandomNormal", "StatelessRandomUniform", "StatelessRandomUniformInt"};
  if (const Flow* flow = flow_of(*call.op, call.attrs)) return flow->effect;
  if (!is_stateful(call)) return call.op->outside_state ? Effect::ReadsState : Effect::None;
  return std::ranges::count(readers, call.op->name) > 0 ? Effect::ReadsState : Effect::ChangesState;
}

/// Records this thread's calls while it lives, in place of running them. Older interceptors see
/// none of them.
class Tracer final : public Interceptor, public GraphTraceHook {
 public:
  /// Null unless this thread is tracing.
  static Tracer* current() { return static_cast<Tracer*>(current_trace); }

  /// For a whole function, whose captures must have values.
  Tracer(Captures& captures, VariableShapes& variables)
      : captures_(&captures), variables_(&variables) {}

  /// For a part of `outer`'s, which may use its symbols.
  Tracer(Captures& captures, const Tracer& outer)
      : captures_(&captures), variables_(outer.variables_), depth_(outer.depth_ + 1) {}

  ~Tracer() {
    status_->ended.store(true);
    current_trace = interrupted_;
  }

  [[nodiscard]] VariableShapes& variables() const { return *variables_; }
  /// How many tracers of the same function enclose it.
  [[nodiscard]] int depth() const { return depth_; }
  /// Whether a tape or a transform that began inside the trace sees the calls first.
  [[nodiscard]] bool is_watched() const { return innermost_interceptor != this; }

  /// Runs `routine` on parameters of these types, and gives what it did. Call it once.
  Result<Script> trace(const Routine& routine, ValueTypes parameters, Location caller) {
    const TensorList symbols = TFE_TRY(new_symbols(parameters, "a parameter", caller));
    script_.parameters = std::move(parameters);
    for (const AnyTensor& result : TFE_TRY(routine(symbols))) {
      script_.results.push_back(TFE_TRY(value_of(result)));
      script_.result_types.push_back(ValueType::of(result));
    }
    return std::move(script_);
  }

  /// Adds a step whose outputs have these types.
  Status record(const Call& call, const ValueTypes& types, Tensors& outputs) {
    std::vector<std::size_t> inputs;
    inputs.reserve(call.inputs.size());
    for (const Operand& input : call.inputs) inputs.push_back(TFE_TRY(value_of(input.tensor())));
    const auto attrs = std::make_shared<const OwnedAttrs>(TFE_TRY(OwnedAttrs::copy_of(call)));
    const Call unplaced = {call.op, call.attrs, call.inputs, {}};
    // The inputs of an op on a GPU may come to lie on the host, where they can't speak for it.
    const bool follows_inputs =
        choose_device(unplaced) == call.site.device && !is_one_gpu(call.site.device);
    const TypedCall typed = {call.op, std::shared_ptr<const void>(attrs, attrs->get()),
                             follows_inputs ? AnchorPtr() : AnchorPtr(call.site.device),
                             BlamedLine::or_else(call.site.location)};
    script_.steps.push_back({std::make_shared<const TypedCall>(typed), std::move(inputs),
                             script_.values, types.size(), effect_of(call)});
    script_.effect = std::max(script_.effect, script_.steps.back().effect);
    return give_outputs(new_symbols(types, call.op->name, typed.location), outputs);
  }

  Status intercept(Call& call, Tensors& outputs) override {
    const OpInfo& op = *call.op;
    if (const Flow* flow = flow_of(op, call.attrs)) return record(call, flow->outputs, outputs);
    if (spans_devices(op) && op.name == custom_gradient_op.name) {
      return trace_custom_gradient(*this, call, outputs);
    }
    // The ops inside are recorded already, and have the same gradient.
    if (spans_devices(op) && op.name == recompute_op.name) {
      return give_outputs(std::move(EnclosedOp::of(call.attrs).results), outputs);
    }
    if (op.name == ops::AssignVariableOp::name) return assign(call, outputs);

    OutputSpecs specs;
    TFE_TRY(op.infer(call, specs));
    ValueTypes types;
    types.reserve(specs.size());
    for (const OutputSpec& spec : specs) {
      if (spec.dtype == DType::Resource && call.inputs.empty()) return find_resource(call, outputs);
      types.push_back({spec.dtype, spec.shape, AnchorPtr(call.site.device)});
    }
    if (op.name == ops::ReadVariableOp::name) types[0].shape = variables_->shape_of(call.input(0));
    std::optional<Tensors> known;
    if (effect_of(call) == Effect::None) known = static_outputs(call, types);
    if (!known) return record(call, types, outputs);
    outputs = std::move(*known);
    return {};
  }

  Status intercept_composite(Call& call, Tensors& outputs) override {
    return trace_composite(*this, call, outputs);
  }

  Result<AnyTensor> alias(const AnyTensor& tensor) override {
    return symbol_for(TFE_TRY(value_of(tensor)), ValueType::of(tensor), "an argument",
                      Location::current());
  }

  [[nodiscard]] Status check_enclosable(const Call& call) const override {
    if (WholeProgram::is(*call.op)) {
      return fail(Code::Unimplemented,
                  "in a trace, recompute and custom_gradient can't hold a graph that runs whole");
    }
    const Flow* flow = flow_of(*call.op, call.attrs);
    if (flow == nullptr || flow->effect == Effect::None) return {};
    return fail(Code::Unimplemented,
                "in a trace, recompute and custom_gradient can't hold a branch or loop that uses "
                "variables, random numbers or map; read variables before it");
  }

  Status postpone(const PostponedStep& step, std::span<const AnyTensor> inputs,
                  Location caller) override {
    TFE_TRY(dispatch_on(postponed_step_op, &step, inputs, {caller}));
    return {};
  }

  /// Records the graph's own ops if all of them can be traced, which a trial on the side tells.
  Result<TensorList> add_call(ProgramCall call, std::span<const AnyTensor> inputs,
                              Location caller) override {
    const auto op_by_op = [&](std::span<const AnyTensor> /*none*/) -> Result<TensorList> {
      TensorList feeds(inputs.begin(), inputs.end());
      TensorList outputs;
      TFE_TRY(call.run(feeds, outputs, {caller}));
      return outputs;
    };
    Captures captures;
    const Result<Script> trial = Tracer(captures, *this).trace(op_by_op, {}, caller);
    if (trial) return op_by_op({});
    const Code code = trial.error().code();
    if (code == Code::Cancelled || code == Code::DeadlineExceeded) return Failure(trial.error());

    TensorList operands(inputs.begin(), inputs.end());
    for (const auto& [key, handle] : call.environment->resources.all()) operands.push_back(handle);
    const CallSite site = {caller, &call.environment->home()};
    const WholeProgram::Attrs attrs =
        std::make_shared<const WholeProgram>(WholeProgram{std::move(call), inputs.size()});
    return dispatch_on(traced_program_op, &attrs, operands, site);
  }

 private:
  Status assign(const Call& call, Tensors& outputs) {
    auto attrs = *static_cast<const ops::AssignVariableOp::Attrs*>(call.attrs);
    const bool conditional = depth_ > 0 || attrs.only_initialize;
    if (TFE_TRY(variables_->assign(call.input(0), call.input(1).shape(), conditional))) {
      attrs.validate_shape = true;
    }
    return record({call.op, &attrs, call.inputs, call.site}, {}, outputs);
  }

  /// A named resource has one handle, which is looked up now and then captured.
  static Status find_resource(Call& call, Tensors& outputs) {
    TFE_TRY(execute(call, outputs));
    if (!TFE_TRY(slot_behind(outputs[0]))->path.empty()) return {};
    return fail(Code::FailedPrecondition,
                "a resource without a name can't be created while a function is traced; create it "
                "before, and capture it");
  }

  Result<std::size_t> value_of(const AnyTensor& tensor) {
    if (tensor.is_null()) return null_handle();
    const std::uint64_t identity = identity_of(*data_of(tensor));
    if (const std::size_t slot = slots_.find(identity); slot != SlotMap::none) return values_[slot];
    if (data_of(tensor)->storage == Storage::Deferred) TFE_TRY(check_capturable(tensor));
    script_.captured.push_back({script_.values, TFE_TRY(captures_->position_of(tensor))});
    slots_.insert(identity);
    return values_.emplace_back(script_.values++);
  }

  [[nodiscard]] Status check_capturable(const AnyTensor& deferred) const {
    // A flow's log holds handles that a gradient of the enclosing flow wouldn't follow.
    if (depth_ > 0 && deferred.dtype() == DType::Variant) {
      return fail(Code::Unimplemented,
                  "the gradient of a branch or loop that uses state can't be taken inside another");
    }
    if (depth_ == 0) TFE_TRY(resolve(deferred));
    return {};
  }

  Result<AnyTensor> symbol_for(std::size_t value, const ValueType& type, std::string_view origin,
                               Location location) {
    AnyTensor symbol = TFE_TRY(Symbol::make(type, status_, origin, location));
    slots_.insert(identity_of(*data_of(symbol)));
    values_.push_back(value);
    return symbol;
  }

  Result<TensorList> new_symbols(const ValueTypes& types, std::string_view origin,
                                 Location location) {
    TensorList symbols;
    symbols.reserve(types.size());
    for (const ValueType& type : types) {
      symbols.push_back(TFE_TRY(symbol_for(script_.values++, type, origin, location)));
    }
    return symbols;
  }

  Captures* captures_;
  VariableShapes* variables_;
  int depth_ = 0;
  TraceHook* interrupted_ = std::exchange(current_trace, opaque(this));
  std::shared_ptr<TracerStatus> status_ = std::make_shared<TracerStatus>();
  Script script_;
  /// From a handle's identity to its place in `values_`.
  SlotMap slots_;
  std::vector<std::size_t> values_;
};

}  // namespace tfe::detail::tracing
