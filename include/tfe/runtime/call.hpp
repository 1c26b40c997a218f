#pragma once

// A call with its types erased, as the dispatch path, interceptors and devices see it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>
#include <utility>

#include "tfe/runtime/definition.hpp"
#include "tfe/runtime/device.hpp"

namespace tfe {

class KernelContext;

namespace detail {

class AttrExchange;
class AttrSink;
class Interceptor;
struct BackwardCall;

/// One input of a call: a tensor, or a null one with the failure that came in its place.
class Operand {
 public:
  /// Borrows a handle. A `donated` one is an rvalue, which the op may overwrite and empty.
  Operand(const AnyTensor& tensor, bool donated) : borrowed_(&tensor), donated_(donated) {}
  explicit Operand(const Error& failure) : failure_(failure) {}
  explicit Operand(Result<AnyTensor> made) {
    if (made) {
      owned_ = std::move(*made);
    } else {
      failure_ = std::move(made.error());
    }
  }

  [[nodiscard]] const AnyTensor& tensor() const {
    return borrowed_ != nullptr ? *borrowed_ : owned_;
  }
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

  void replace(AnyTensor tensor) {
    owned_ = std::move(tensor);
    borrowed_ = nullptr;
    donated_ = true;
  }

  [[nodiscard]] bool may_be_overwritten() const {
    return donated_ && data_of(tensor())->is_exclusive();
  }

  [[nodiscard]] bool is_donated() const { return donated_; }

  /// Empties a donated handle whose buffer has become an output.
  void consume() { const_cast<AnyTensor&>(tensor()) = AnyTensor(); }

 private:
  const AnyTensor* borrowed_ = nullptr;
  AnyTensor owned_;
  std::optional<Error> failure_;
  bool donated_ = true;
};

struct OutputSpec {
  OutputSpec(DType element_type, Shape&& sizes) : dtype(element_type), shape(std::move(sizes)) {}
  DType dtype;
  Shape shape;
};
using OutputSpecs = SmallVector<OutputSpec, 2>;

/// How to copy, destroy and list an op's attributes.
struct AttrsType {
  std::size_t size;
  void (*copy)(void* to, const void* from);
  void (*destroy)(void* attrs);
  /// Null if they have no names. It runs their `describe`, which may write to them.
  void (*show)(void* attrs, AttrSink& sink) = nullptr;
  /// Makes the default ones. Null if there are none.
  void (*make)(void* to) = nullptr;
  void (*exchange)(void* attrs, AttrExchange& peer) = nullptr;
};

/// How TensorFlow spells a call of an op. Each member is empty unless the definition states it.
struct OpSpelling {
  std::string_view arguments{};
  std::string_view results{};
  std::string_view dtype_attribute{};
};

/// An elementwise op's input, over a run of its output.
struct RunInput {
  const void* data;
  /// Whether `data` is one element that stands for the whole run.
  bool repeats;
};

/// Returns false if it met integers that the op refuses.
using RunLoop = bool (*)(const void* attrs, const RunInput* inputs, void* output,
                         std::int64_t count);

/// One op for one dtype and kernel family.
struct OpInfo {
  std::string_view name;
  DType dtype = DType::Invalid;
  std::string_view device_type;
  /// The same for every dtype and family of one definition, and different for any other.
  const void* definition = nullptr;
  const AttrsType* attrs = nullptr;
  /// Null for an op that states no `arguments`, and so is not one of TensorFlow's.
  const OpSpelling* spelling = nullptr;
  Status (*infer)(const Call& call, OutputSpecs& specs) = nullptr;
  /// Null if the family has no kernel. It finds `outputs` allocated or, if `kernel_allocates`, null
  /// and described by `specs`.
  Status (*kernel)(KernelContext& context, const Call& call, const OutputSpec* specs,
                   Tensors& outputs) = nullptr;
  /// Set if the op `broadcasts`, and this loop, which then can't fail, is all that its kernel runs.
  RunLoop run_loop = nullptr;
  /// Set for an op that is written in other ops, which then has no other function.
  Status (*compose)(const Call& call, Tensors& outputs) = nullptr;
  /// Null if the op has no rule.
  Status (*gradient)(BackwardCall& call) = nullptr;
  /// Set if the rule wants the op's partial derivatives saved in place of its inputs.
  Status (*linearize)(BackwardCall& call) = nullptr;
  /// For an elementwise op on the CPU that has no rule of its own: the op that its gradient calls.
  const OpInfo* (*derivative)() = nullptr;
  /// How many `derivative`s lead to it from the op whose name it has.
  std::uint8_t derivative_order = 0;
  Saves saves = Saves::Inputs;
  /// It is tfe's, and not a user's op of the same name.
  bool builtin = false;
  bool differentiable = true;
  /// It has no outputs, so it is run for what it changes.
  bool only_effects = false;
  bool kernel_allocates = false;
  bool in_place = false;
  /// Its purpose is to bring its input to another device, so the placement policy doesn't apply.
  bool transfers = false;
  /// Its shape rule is plain broadcasting, to one preallocated output of its own dtype.
  bool broadcasts = false;
  /// Its name is another op's, for messages, and doesn't say what it computes.
  bool borrows_name = false;
  /// Its attributes refer to state that may change or end after the call, so it can't be queued.
  bool outside_state = false;
  /// Other threads may wait for it, so an executor runs it even after a failure. It has no outputs.
  bool releases_waiters = false;
};

/// Where a call comes from, and its settings besides attributes.
struct CallSite {
  Location location;
  /// Null lets the inputs decide. It is never null once the call reaches an interceptor.
  DeviceState* device = nullptr;
  const std::stop_token* stop_token = nullptr;
  std::int64_t step_id = -1;
  /// While ops are observed: the op, called at `location`, that this one helps to differentiate.
  const OpInfo* derivative_of = nullptr;

  /// A copy of the stop token, or one that can never be stopped.
  [[nodiscard]] std::stop_token token() const {
    return stop_token != nullptr ? *stop_token : std::stop_token();
  }
};

/// It borrows everything, so whoever keeps a call past its return copies the parts.
struct Call {
  const OpInfo* op;
  const void* attrs;
  std::span<Operand> inputs;
  CallSite site;
  /// The interceptor that `proceed` hands it to.
  Interceptor* next = nullptr;
  /// Whether an `OpObserver` has seen it run.
  bool observed = false;

  [[nodiscard]] const AnyTensor& input(std::size_t index) const { return inputs[index].tensor(); }
};

/// A copy of a call's attributes.
class OwnedAttrs {
 public:
  static Result<OwnedAttrs> copy_of(const Call& call) {
    const AttrsType& type = *call.op->attrs;
    void* block = block_pool.allocate(type.size);
    if (block == nullptr) return fail(Code::ResourceExhausted, "no memory to keep the attributes");
    type.copy(block, call.attrs);
    return OwnedAttrs(type, block);
  }

  static Result<OwnedAttrs> defaults_of(const AttrsType& type) {
    if (type.make == nullptr) return fail(Code::Unimplemented, "its attributes have no defaults");
    void* block = block_pool.allocate(type.size);
    if (block == nullptr) return fail(Code::ResourceExhausted, "no memory for the attributes");
    type.make(block);
    return OwnedAttrs(type, block);
  }

  OwnedAttrs(OwnedAttrs&& other) noexcept
      : type_(other.type_), attrs_(std::exchange(other.attrs_, nullptr)) {}
  OwnedAttrs& operator=(OwnedAttrs&&) = delete;
  ~OwnedAttrs() {
    if (attrs_ == nullptr) return;
    type_->destroy(attrs_);
    block_pool.release(attrs_, type_->size);
  }

  [[nodiscard]] const void* get() const { return attrs_; }

  void show(AttrSink& sink) {
    if (type_->show != nullptr) type_->show(attrs_, sink);
  }

  void exchange(AttrExchange& peer) { type_->exchange(attrs_, peer); }

 private:
  OwnedAttrs(const AttrsType& type, void* attrs) : type_(&type), attrs_(attrs) {}

  const AttrsType* type_;
  void* attrs_;
};

}  // namespace detail
}  // namespace tfe
