#pragma once

// Ops that only graphs run: those on strings, lists and tables, and TensorFlow's older spellings.
// They aren't templates on a dtype, and have no shape or gradient rule. Gradients still flow
// through one that computes by calling the table's ops.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "tfe/graph/bound_op.hpp"

namespace tfe::detail {

enum class Effects : std::uint8_t {
  None,           ///< Equal inputs give equal outputs, so it may be folded, shared or dropped.
  ReadsState,     ///< It stays in order, and runs each time, but is dropped if nothing uses it.
  ChangesState,   ///< It stays in order, and runs even if nothing in its function uses it.
  MakesResource,  ///< It has no inputs, and runs once per environment and shared or node name.
};

/// One run of a node.
struct NodeCall {
  /// An input that nothing else will use is the only handle to its tensor, and may be moved from.
  /// They are in host memory, unless the op `passes_tensors_on` or `takes_gpu_tensors`.
  std::span<AnyTensor> inputs;
  /// Empty at first. Lists are laid out flat.
  Tensors& outputs;
  Environment& environment;
  const CallSite& site;

  /// `Code::Cancelled` if a stop was requested, for `TFE_TRY` inside a long loop.
  [[nodiscard]] Status check_stop() const {
    if (StopSignal::current(site.stop_token).requested()) return cancelled();
    return {};
  }

  /// An uninitialised tensor in host memory.
  [[nodiscard]] Result<AnyTensor> allocate(DType dtype, const Shape& shape) const {
    if (!dtypes::all.contains(dtype)) return invalid_argument("it doesn't take {} tensors", dtype);
    return environment.host().allocate(dtype, shape);
  }

  /// Calls an op that `uses` lists. On a hot path, keep a `BoundOp` from `bind`.
  [[nodiscard]] Result<Tensors> run(std::string_view op, std::span<const AnyTensor> operands,
                                    ByName<AttrValue> attrs = {}) const {
    return TFE_TRY(BoundOp::bind(environment, op, std::move(attrs), operands.size()))(operands,
                                                                                      site);
  }

  /// The same, for an op's first output.
  [[nodiscard]] Result<AnyTensor> compute(std::string_view op,
                                          std::initializer_list<AnyTensor> operands,
                                          ByName<AttrValue> attrs = {}) const {
    return TFE_TRY(run(op, {operands.begin(), operands.size()}, std::move(attrs)))[0];
  }
};

/// Several threads may call one at once.
using NodeKernel = std::function<Status(NodeCall&)>;

/// What `bind` may look at. The node doesn't outlive the call; the environment outlives the kernel.
struct NodeBinding {
  const Node& node;
  Environment& environment;

  template <class Member>
  [[nodiscard]] Result<Member> attr(std::string_view name) const {
    return required_attr<Member>(node.attrs, name);
  }
  template <class Member>
  [[nodiscard]] Result<Member> attr(std::string_view name, Member otherwise) const {
    return attr_or(node.attrs, name, std::move(otherwise));
  }
};

struct GraphOp {
  std::string_view name;
  std::string_view arguments{};
  std::string_view results{};
  std::string_view uses{};
  Effects effects = Effects::None;
  std::size_t ref_inputs = 0;
  bool ref_output = false;
  bool passes_tensors_on = false;
  bool takes_gpu_tensors = false;
  Result<NodeKernel> (*bind)(const NodeBinding& binding) = nullptr;
  /// How profilers see it.
  OpInfo info;
  /// Text that has "Def = " and then the definition's C++ name, for `tfe ops`.
  const char* definition = nullptr;
};

template <class Def>
Result<NodeKernel> bind_definition([[maybe_unused]] const NodeBinding& binding) {
  if constexpr (requires { Def::bind(binding); }) {
    return Def::bind(binding);
  } else {
    return NodeKernel(&Def::run);
  }
}

/// Base of a graph op's definition. That has:
/// - `name`;
/// - `arguments` and `results`, in the form of an op's `arguments`. Before the kernel runs, inputs
///   are counted, and those before any list are checked against a dtype that is named there;
/// - `static Result<NodeKernel> bind(const NodeBinding&)`, which reads the attributes and has no
///   effect, or just `static Status run(NodeCall&)`.
///
/// Where a table has an ordinary op of the same name, this one serves the nodes that have a type
/// attribute of string or variant, or whose own dtype the other refuses.
struct GraphOpBase {
  /// The ordinary ops that its kernel calls, separated by spaces.
  static constexpr std::string_view uses{};
  static constexpr Effects effects = Effects::None;
  /// In TensorFlow 1, how many leading inputs are references to a variable, and whether the first
  /// output is one. A reference is a variable's handle, which is read for any other consumer.
  static constexpr std::size_t ref_inputs = 0;
  static constexpr bool ref_output = false;
  /// Whether it takes inputs that may be pending or on a device, and calls `on_host` for itself.
  static constexpr bool passes_tensors_on = false;
  /// Whether its inputs, though never pending, may be on a GPU, since only ordinary ops read them.
  static constexpr bool takes_gpu_tensors = false;

  template <class Def>
  static const GraphOp* graph_op() {
    static constexpr GraphOp op = {Def::name,
                                   Def::arguments,
                                   Def::results,
                                   Def::uses,
                                   Def::effects,
                                   Def::ref_inputs,
                                   Def::ref_output,
                                   Def::passes_tensors_on,
                                   Def::passes_tensors_on || Def::takes_gpu_tensors,
                                   &bind_definition<Def>,
                                   {.name = Def::name, .device_type = Cpu::name},
                                   __PRETTY_FUNCTION__};
    return &op;
  }
};

/// Adds a family of ops of either kind, each under its name and any `aliases`.
template <class... Defs>
void add_graph_family(OpTable& table, TypeList<Defs...> /*family*/) {
  const auto add = [&]<class Def>(std::type_identity<Def>) {
    table.add<Def>();
    if constexpr (requires { Def::aliases; }) {
      for (const std::string_view alias : Def::aliases) table.add<Def>(alias);
    }
  };
  (add(std::type_identity<Defs>{}), ...);
}

}  // namespace tfe::detail
