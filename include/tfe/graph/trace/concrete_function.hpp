#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/graph.hpp"

namespace tfe {

/// What a tensor must be like. A size of -1 stands for any size.
struct TensorSpec {
  DType dtype = DType::Invalid;         ///< A tensor must have just this one.
  Shape shape = Shape::unknown_rank();  ///< It may be partial.
  /// Left empty, a parameter is "input_0", "input_1" and so on.
  std::string name{};

  /// Whether all members are equal.
  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

/// A `TensorSpec` that also gives a generic callable the type of its parameter.
template <Element T, DeviceType Device = Cpu>
struct TensorSpecOf : TensorSpec {
  using Handle = TensorHandle<T, Device>;  ///< The type of the argument that it stands for.
  /// `sizes` may be partial. `parameter` is the name that an export gives the input.
  explicit TensorSpecOf(Shape sizes = Shape::unknown_rank(), std::string parameter = {})
      : TensorSpec{dtype_of<T>, std::move(sizes), std::move(parameter)} {}
};

namespace detail {
struct Trace;
}  // namespace detail

/// One trace of a function, from `Function::trace`. Its parameters and results are the tensors
/// among the callable's, in order and laid out flat. Variables and numbers that were arguments are
/// bound to it, like those that it captured, and it keeps them alive. Copies share it, and any
/// number of threads may call it.
class ConcreteFunction {
 public:
  /// For tfe's own use. `Function::trace` makes one.
  explicit ConcreteFunction(std::shared_ptr<const detail::Trace> trace)
      : trace_(std::move(trace)) {}
  // No moves, so that there is no empty state.
  ConcreteFunction(const ConcreteFunction&) = default;
  ConcreteFunction& operator=(const ConcreteFunction&) = default;
  ~ConcreteFunction() = default;

  /// In the order of its arguments.
  [[nodiscard]] TFE_DETAIL_LINKED std::vector<TensorSpec> inputs() const;
  /// They are named "output_0", "output_1" and so on.
  [[nodiscard]] TFE_DETAIL_LINKED std::vector<TensorSpec> outputs() const;

  /// `InvalidArgument` unless the arguments are like `inputs()`, and `FailedPrecondition` if a
  /// variable that it reads has changed shape since the trace.
  TFE_DETAIL_LINKED Result<std::vector<AnyTensor>> operator()(
      std::span<const AnyTensor> arguments, Location caller = Location::current()) const;
  /// The same for a braced list.
  Result<std::vector<AnyTensor>> operator()(std::initializer_list<AnyTensor> arguments,
                                            Location caller = Location::current()) const {
    return (*this)(std::span(arguments.begin(), arguments.size()), caller);
  }

  /// For tfe's own use. The nodes are in program order, and each is one of:
  /// - a typed call, whose `op` is its `OpInfo`'s name;
  /// - "Const", with attributes `dtype` and `value`, which for a variable is its resource handle;
  /// - "If", with `then_branch`, `else_branch`, `Tin` and `Tout`, on a predicate and captures;
  /// - "While", with `cond`, `body` and `T`, on loop variables and then captures.
  /// Functions that it calls are inlined.
  [[nodiscard]] TFE_DETAIL_LINKED const detail::FunctionBody& body() const;
  /// For tfe's own use: the branches and loops that `body` names, and those that they name.
  [[nodiscard]] TFE_DETAIL_LINKED const detail::Library& library() const;
  /// For tfe's own use.
  [[nodiscard]] const std::shared_ptr<const detail::Trace>& shared_trace() const { return trace_; }

 private:
  std::shared_ptr<const detail::Trace> trace_;
};

}  // namespace tfe
