#pragma once

// The one path that every op takes: check operands, pass the interceptors and the executor, apply
// the shape rule, allocate, run the kernel.

#include <cstddef>
#include <optional>
#include <utility>

#include "tfe/runtime/call.hpp"
#include "tfe/runtime/default_context.hpp"
#include "tfe/runtime/kernel.hpp"
#include "tfe/runtime/op_observer.hpp"
#include "tfe/runtime/placement.hpp"

namespace tfe::detail {

TFE_DETAIL_PROCESS_WIDE inline constinit thread_local Interceptor* innermost_interceptor = nullptr;

inline Status proceed(Call& call, Tensors& outputs);

/// Sees every call on its thread while it lives, newest interceptor first. It must be destroyed on
/// that thread.
class Interceptor {
 public:
  Interceptor() : outer_(std::exchange(innermost_interceptor, opaque(this))) {}
  Interceptor(const Interceptor&) = delete;
  Interceptor& operator=(const Interceptor&) = delete;

  /// Fills `outputs`, with `proceed` or by itself. `proceed` may replace or empty the call's
  /// inputs, so copy first those that are needed afterwards.
  virtual Status intercept(Call& call, Tensors& outputs) = 0;

  /// The newest interceptor alone is offered a composite, before that is taken apart.
  inline virtual Status intercept_composite(Call& call, Tensors& outputs);

  /// Whether it runs ops of its own on a call's outputs, which only the interceptors behind it see.
  [[nodiscard]] virtual bool computes_tangents() const { return false; }

  /// Moves the newest interceptor behind those right after it that compute tangents.
  static void put_newest_behind_tangents() {
    Interceptor* const newest = std::exchange(innermost_interceptor, innermost_interceptor->outer_);
    Interceptor** link = &innermost_interceptor;
    while (*link != nullptr && (*link)->computes_tangents()) link = &(*link)->outer_;
    newest->outer_ = std::exchange(*link, newest);
  }

  /// Lets calls pass an interceptor by while it lives.
  class Pause {
   public:
    explicit Pause(Interceptor& paused) : paused_(&paused) { ++paused_->pauses_; }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { --paused_->pauses_; }

   private:
    Interceptor* paused_;
  };

 protected:
  ~Interceptor() {
    Interceptor** link = &innermost_interceptor;
    while (*link != nullptr && *link != this) link = &(*link)->outer_;
    if (*link == this) *link = outer_;
  }

 private:
  friend Status proceed(Call& call, Tensors& outputs);

  Interceptor* outer_;
  int pauses_ = 0;
};

/// While it lives, this thread's calls start at `first` and pass the newer interceptors by.
class InterceptorsFrom {
 public:
  explicit InterceptorsFrom(Interceptor* first)
      : hidden_(std::exchange(innermost_interceptor, first)) {}
  InterceptorsFrom(const InterceptorsFrom&) = delete;
  InterceptorsFrom& operator=(const InterceptorsFrom&) = delete;
  ~InterceptorsFrom() { innermost_interceptor = hidden_; }

 private:
  Interceptor* hidden_;
};

/// An rvalue input that nobody else holds, and that has this dtype and shape.
inline Operand* find_donor(const Call& call, DType dtype, const Shape& shape) {
  for (Operand& input : call.inputs) {
    if (input.may_be_overwritten() && input.tensor().dtype() == dtype &&
        input.tensor().shape() == shape) {
      return &input;
    }
  }
  return nullptr;
}

[[gnu::always_inline]] inline bool have_same_shape(const TensorData& a, const TensorData& b) {
  const Ints& sizes = a.shape.sizes();
  return &a == &b || (a.count == b.count && sizes.size() == b.shape.sizes().size() &&
                      (sizes.size() < 2 || sizes == b.shape.sizes()));
}

/// Whether `op` may write over an input that has its output's shape.
[[gnu::always_inline]] inline bool may_become_output(const OpInfo& op, const Operand& input) {
  return input.is_donated() && op.in_place && data_of(input.tensor())->dtype == op.dtype &&
         data_of(input.tensor())->is_exclusive();
}

/// Whether broadcasting would give the first input's shape, in the ways that are quick to see. If
/// so, `donor` becomes what `find_donor` would give.
[[gnu::always_inline]] inline bool first_shape_prevails(const Call& call, Operand*& donor) {
  const TensorData& first = *data_of(call.input(0));
  for (Operand& input : call.inputs) {
    const TensorData& other = *data_of(input.tensor());
    const bool same = have_same_shape(other, first);
    if (!same && !other.shape.sizes().empty()) return false;
    if (same && donor == nullptr && may_become_output(*call.op, input)) donor = &input;
  }
  return true;
}

inline AnyTensor take_over(const Operand& donor) {
  data_of(donor.tensor())->identity.store(0, std::memory_order_relaxed);
  return donor.tensor();
}

inline Status check_made_outputs(const OutputSpecs& specs, const Tensors& outputs) {
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (outputs[i].is_null()) return fail(Code::Internal, "the kernel didn't make output {}", i);
    if (!may_equal(outputs[i].shape(), specs[i].shape)) {
      return fail(Code::Internal, "the kernel gave output {} shape {}, but the shape rule gave {}",
                  i, outputs[i].shape(), specs[i].shape);
    }
  }
  return {};
}

[[gnu::always_inline]] inline Status run_allocated(KernelContext& context, const Call& call,
                                                   Operand* donor, Tensors& outputs) {
  if (donor == nullptr) return call.op->kernel(context, call, nullptr, outputs);
  Status status = call.op->kernel(context, call, nullptr, outputs);
  donor->consume();
  return status;
}

[[gnu::noinline]] inline Status infer_and_run(KernelContext& context, const Call& call,
                                              Tensors& outputs) {
  const OpInfo& op = *call.op;
  OutputSpecs specs;
  TFE_TRY(op.infer(call, specs));
  const WorkingMemoryScope memory(call.site.device->context()->memory.get());
  if (op.kernel_allocates) {
    outputs.resize(specs.size());
    TFE_TRY(op.kernel(context, call, specs.data(), outputs));
    return check_made_outputs(specs, outputs);
  }
  Operand* donor = op.in_place ? find_donor(call, specs[0].dtype, specs[0].shape) : nullptr;
  for (const OutputSpec& spec : specs) {
    if (donor != nullptr && outputs.empty()) {
      outputs.push_back(take_over(*donor));
    } else {
      outputs.push_back(TFE_TRY(call.site.device->allocate(spec.dtype, spec.shape)));
    }
  }
  return run_allocated(context, call, donor, outputs);
}

[[gnu::always_inline]] inline Status run_kernel_here(Call& call, Tensors& outputs) {
  const OpInfo& op = *call.op;
  DeviceState& device = *call.site.device;
  const StopSignal stop = StopSignal::current(call.site.stop_token);
  if (stop.requested()) [[unlikely]]
    return cancelled();
  if (op.kernel == nullptr) [[unlikely]] {
    return fail(Code::NotFound, "there is no kernel for {} on {}", op.dtype, op.device_type);
  }
  KernelContext context(Workers(device.context()->pool, stop), call.site);
  Operand* donor = nullptr;
  if (!op.broadcasts || device.kind() != DeviceState::Kind::Host ||
      !first_shape_prevails(call, donor)) {
    return infer_and_run(context, call, outputs);
  }
  const TensorData& first = *data_of(call.input(0));
  outputs.emplace_back(donor != nullptr
                           ? take_over(*donor)
                           : allocate_counted(op.dtype, first.shape, first.count, &device));
  if (outputs[0].is_null()) [[unlikely]]
    return allocation_failure(op.dtype, first.shape);
  return run_allocated(context, call, donor, outputs);
}

[[gnu::noinline]] inline Status run_kernel_unobserved(Call& call, Tensors& outputs) {
  return run_kernel_here(call, outputs);
}

/// Runs the kernel on inputs that are resolved and on the call's device.
[[gnu::always_inline]] inline Status run_kernel(Call& call, Tensors& outputs) {
  return run_observed(run_kernel_unobserved, call, outputs);
}

inline Status hand_to_device(Call& call, Tensors& outputs) {
  return call.site.device->execute(call, outputs);
}

/// Whether `input` is an rvalue, the only handle to its tensor, and no other operand as well.
inline bool is_last_use(const Call& call, const Operand& input) {
  for (const Operand& other : call.inputs) {
    if (&other != &input && &other.tensor() == &input.tensor()) return false;
  }
  return input.is_donated() && data_of(input.tensor())->has_one_owner();
}

/// Waits for the queued ops that make a deferred input, or that use a variable before this call.
[[gnu::noinline]] inline Status await_input(const Call& call, Operand& input) {
  Payload& payload = *data_of(input.tensor())->payload;
  const StopScope scope(call.site.token());
  if (data_of(input.tensor())->storage == Storage::Resource) {
    const UseOrder* order = payload.use_order();
    return order != nullptr ? order->await_turn(*call.op) : Status();
  }
  auto& source = static_cast<Deferred&>(payload);
  TFE_TRY(source.await_producer());
  if (!call.op->in_place || !is_last_use(call, input)) return {};
  if (std::optional<AnyTensor> value = source.surrender()) {
    if (value->is_null()) return null_handle();
    input.replace(std::move(*value));
  }
  return {};
}

/// Brings each input to the call's device, with its value unless the device takes whole calls.
[[gnu::always_inline]] inline Status fetch_inputs(Call& call) {
  for (Operand& input : call.inputs) {
    if (data_of(input.tensor())->storage >= Storage::Resource) TFE_TRY(await_input(call, input));
    const TensorData& tensor = *data_of(input.tensor());
    if (tensor.device.get() != call.site.device || tensor.storage == Storage::Deferred)
        [[unlikely]] {
      TFE_TRY(make_available(call, input));
    }
  }
  return {};
}

/// Runs a call on its device now, past any interceptors and executors.
[[gnu::noinline]] inline Status execute(Call& call, Tensors& outputs) {
  if (StopSignal::current(call.site.stop_token).requested()) return cancelled();
  DeviceState& device = *call.site.device;
  if (device.kind() == DeviceState::Kind::OwnKernels) [[unlikely]]
    return device.execute(call, outputs);
  TFE_TRY(fetch_inputs(call));
  if (device.kind() == DeviceState::Kind::TakesCalls)
    return run_observed(hand_to_device, call, outputs);
  return run_kernel(call, outputs);
}

/// The thread's scheduler, else the context's. Null if calls on `device` run at once, as they do on
/// one that takes whole calls and so orders them for itself.
[[gnu::always_inline]] inline Scheduler* scheduler_for(const DeviceState& device) {
  Scheduler* scheduler = thread_scheduler;
  if (scheduler == nullptr) scheduler = device.context()->scheduler.load(std::memory_order_acquire);
  if (scheduler == nullptr) [[likely]]
    return nullptr;
  return within_op || device.kind() == DeviceState::Kind::TakesCalls ? nullptr : scheduler;
}

/// Hands a call to the next interceptor or, after the last, to its executor or device.
inline Status proceed(Call& call, Tensors& outputs) {
  while (Interceptor* interceptor = call.next) {
    call.next = interceptor->outer_;
    if (interceptor->pauses_ == 0) return interceptor->intercept(call, outputs);
  }
  Scheduler* scheduler = scheduler_for(*call.site.device);
  return scheduler != nullptr ? scheduler->schedule(call, outputs) : execute(call, outputs);
}

/// Passes a composite's device, step id and source line on to its ops.
class InheritedSite final : public Interceptor {
 public:
  explicit InheritedSite(const CallSite& site) : site_(&site) {}

  Status intercept(Call& call, Tensors& outputs) override {
    if (!call.op->transfers && site_->device->serves(call.op->device_type))
      call.site.device = site_->device;
    call.site.step_id = site_->step_id;
    call.site.location = site_->location;
    return proceed(call, outputs);
  }

 private:
  const CallSite* site_;
};

/// The ops of a composite each take the dispatch path, so interceptors see them and not it.
[[gnu::noinline]] inline Status run_composite(Call& call, Tensors& outputs) {
  const StopScope scope(call.site.token());
  if (StopSignal::current().requested()) return cancelled();
  InheritedSite inherited(call.site);
  const BlamedLine blamed(call.site.location);
  const Status status = call.op->compose(call, outputs);
  if (status) return {};
  return attribute(status.error(), call.op->name, call.site.location);
}

inline Status Interceptor::intercept_composite(Call& call, Tensors& outputs) {
  return run_composite(call, outputs);
}

[[gnu::noinline]] inline Status place_and_proceed(Call& call, Tensors& outputs) {
  for (const Operand& input : call.inputs) {
    if (input.tensor().is_null()) [[unlikely]]
      return null_handle();
  }
  call.site.device = choose_device(call);
  if (call.site.device == nullptr) [[unlikely]] {
    call.site.device = TFE_TRY(state_of(default_device(call.site.location)));
  }
  // Operands' types vouch for the kernel family only where one of them chose the device.
  if (call.inputs.empty() || device_state_of(call.input(0)) != call.site.device) {
    TFE_TRY(check_family(call));
  }
  for (Operand& input : call.inputs) {
    if (device_state_of(input.tensor()) != call.site.device) TFE_TRY(admit_stranger(call, input));
  }
  call.next = innermost_interceptor;
  if (call.op->compose != nullptr) [[unlikely]] {
    return call.next != nullptr ? call.next->intercept_composite(call, outputs)
                                : run_composite(call, outputs);
  }
  return proceed(call, outputs);
}

/// A failed operand's error comes back as it is, and so does one that already names an op, as a
/// poisoned input's does. Any other gets this op's name and its caller's line.
TFE_DETAIL_COLD inline Status attribute_failure(const Call& call, const Error& error) {
  for (const Operand& input : call.inputs) {
    if (input.failure()) return Failure(*input.failure());
  }
  if (OpObserver* observer = op_observer.load(); observer != nullptr && error.op().empty()) {
    observer->note_failure(call, error);
  }
  return error.op().empty() ? attribute(error, call.op->name, call.site.location) : Failure(error);
}

/// Runs one call.
template <class = void>
[[gnu::noinline]] Status dispatch(Call& call, Tensors& outputs) {
  // Most calls have nothing to place, wait for, intercept, queue or observe, and go straight to the
  // last stage.
  DeviceState* home = innermost_interceptor == nullptr ? shared_host_device(call) : nullptr;
  if (home != nullptr) call.site.device = home;
  const bool plain = home != nullptr && call.op->compose == nullptr &&
                     scheduler_for(*home) == nullptr &&
                     op_observer.load(std::memory_order_relaxed) == nullptr;
  const Status status = plain ? run_kernel_here(call, outputs) : place_and_proceed(call, outputs);
  if (status) [[likely]]
    return {};
  return attribute_failure(call, status.error());
}
TFE_DETAIL_COMPILE_ONCE(Status dispatch(Call&, Tensors&));

}  // namespace tfe::detail
