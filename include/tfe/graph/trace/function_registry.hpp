#pragma once

#include <memory>
#include <string_view>

#include "tfe/graph/trace/concrete_function.hpp"
#include "tfe/runtime/default_context.hpp"
#include "tfe/runtime/dynamic_op.hpp"

namespace tfe {

/// The functions that a context knows by name. All registries of one context are the same one, and
/// any thread may use it. It is emptied when the context ends.
class FunctionRegistry {
 public:
  /// The default context's.
  FunctionRegistry() : FunctionRegistry(default_context()) {}
  /// That of `context`.
  template <DeviceType... Devices>
  explicit FunctionRegistry(Context<Devices...>& context)
      : context_(static_cast<detail::DeviceSet&>(context).shared()) {}

  /// The same trace may be added again, and must then be removed as many times. Another trace under
  /// a name that is taken is `InvalidArgument`.
  TFE_DETAIL_LINKED Status add(std::string_view name, const Result<ConcreteFunction>& function,
                               Location caller = Location::current()) const;

  /// `InvalidArgument` for an unknown name. Ops and tables that have the function keep it.
  TFE_DETAIL_LINKED Status remove(std::string_view name,
                                  Location caller = Location::current()) const;

  /// Whether a function has that name.
  [[nodiscard]] TFE_DETAIL_LINKED bool contains(std::string_view name) const;

  /// `ops`, with the functions that are registered now in place of any ops of their names.
  [[nodiscard]] TFE_DETAIL_LINKED OpTable table(OpTable ops = {}) const;

  /// The op that runs a function, with one input per parameter; `NotFound` for an unknown name.
  [[nodiscard]] Result<DynamicOp> op(std::string_view name,
                                     Location caller = Location::current()) const {
    return DynamicOp::create(name, table(), caller);
  }

 private:
  /// Null if the context has bad options.
  std::shared_ptr<detail::ContextState> context_;
};

}  // namespace tfe
