#pragma once

// Bases of the definitions of ops on resources.

#include "tfe/runtime/definition.hpp"

namespace tfe::detail {

/// An op on one resource, with no dtype of its own and no gradient.
template <class R, class... Out>
struct ResourceQuery {
  static constexpr bool typeless = true;
  static constexpr bool differentiable = false;
  using Attrs = NoAttrs;
  using Inputs = Args<arg::Resource<R>>;
  using Outputs = Args<Out...>;
  static Result<Shape> shape(const auto& /*attrs*/, const Shape& /*handle*/) { return Shape(); }
};

/// An op that makes a handle.
struct ResourceSource {
  static constexpr bool typeless = true;
  static constexpr bool differentiable = false;
  using Inputs = Args<>;
  using Outputs = Args<arg::Resource<>>;
};

}  // namespace tfe::detail
