#pragma once

// Optimiser steps on some rows of a variable, such as an embedding's. They aren't atomic, as in
// TensorFlow without `use_locking`.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <utility>

#include "tfe/graph/ops/composer.hpp"

namespace tfe {
namespace detail::composed {

/// Some rows of a variable, and the same rows of its accumulator.
struct TrainedRows {
  Value values;
  Value accumulated;
};

/// Base of an op whose inputs are a variable, its accumulator, and scalars around the gradient and
/// its indices. `Def::step` gives the rows' new values.
template <class Def, std::size_t Gradient>
struct TrainsRows : Op<Def> {
  static constexpr std::string_view results{};
  static constexpr std::string_view uses =
      "AddV2 Div GatherV2 Mul ResourceGather ResourceScatterUpdate Sqrt Sub";
  static constexpr Effects effects = Effects::ChangesState;

  static Status compose(Composer& c) {
    const Ints rows = TFE_TRY(integers_of(c[Gradient + 1], "indices"));
    const Shape shape = TFE_TRY(shape_of(c[Gradient]));
    if (shape.rank() == 0 || std::cmp_not_equal(shape[0], rows.size())) {
      return invalid_argument("grad must have {} rows, got shape {}", rows.size(), shape);
    }
    for (std::size_t i = 2; i < c.call.inputs.size(); ++i) {
      if (i == Gradient || i == Gradient + 1) continue;
      TFE_TRY(with_rank(TFE_TRY(shape_of(c[i])), 0, "a rate"));
    }
    // A row that comes again takes another step, from where the last one left it.
    for (std::size_t next = 0; next < rows.size();) {
      TFE_TRY(c.call.check_stop());
      std::unordered_set<std::int64_t> seen;
      Ints places;
      for (; next < rows.size() && seen.insert(rows[next]).second; ++next) {
        places.push_back(static_cast<std::int64_t>(next));
      }
      TFE_TRY(step_distinct(c, c.integers(places)));
    }
    return {};
  }

 private:
  static Status step_distinct(const Composer& c, const Value& places) {
    const Value rows = c("GatherV2", {c[Gradient + 1], places, c.integer(0)});
    const AnyTensor gradient = TFE_TRY(c("GatherV2", {c[Gradient], places, c.integer(0)}));
    const auto read = [&](const AnyTensor& handle) -> Value {
      AnyTensor old = TFE_TRY(c("ResourceGather", {handle, rows}, {{"dtype", gradient.dtype()}}));
      const Shape shape = TFE_TRY(shape_of(old));
      if (shape == TFE_TRY(shape_of(gradient))) return old;
      return invalid_argument("grad must have shape {}, got {}", shape, gradient.shape());
    };
    const TrainedRows before = {read(c[0]), read(c[1])};
    const TrainedRows after = TFE_TRY(Def::step(c, before, gradient));
    TFE_TRY(after.values);
    const Uninterruptible whole_step;
    TFE_TRY(c.all("ResourceScatterUpdate", {c[1], rows, after.accumulated}));
    TFE_TRY(c.all("ResourceScatterUpdate", {c[0], rows, after.values}));
    return {};
  }
};

/// With `HasEpsilon`, that comes after the rate.
template <class Def, bool HasEpsilon>
struct TrainsRowsByAdagrad : TrainsRows<Def, HasEpsilon ? 4 : 3> {
  static Result<TrainedRows> step(const Composer& c, const TrainedRows& old, const Value& grad) {
    const bool accumulates = TFE_TRY(c.attr("update_slots", true));
    Value sum = old.accumulated;
    if (accumulates) sum = c("AddV2", {old.accumulated, c("Mul", {grad, grad})});
    const Value scale = HasEpsilon ? c("AddV2", {c("Sqrt", {sum}), c[3]}) : c("Sqrt", {sum});
    return TrainedRows{c("Sub", {old.values, c("Div", {c("Mul", {c[2], grad}), scale})}), sum};
  }
};

}  // namespace detail::composed

namespace ops {

struct ResourceSparseApplyAdagrad
    : detail::composed::TrainsRowsByAdagrad<ResourceSparseApplyAdagrad, false> {
  static constexpr std::string_view name = "ResourceSparseApplyAdagrad";
  static constexpr std::string_view arguments =
      "var:resource accum:resource lr:T grad:T indices:Tindices";
};

struct ResourceSparseApplyAdagradV2
    : detail::composed::TrainsRowsByAdagrad<ResourceSparseApplyAdagradV2, true> {
  static constexpr std::string_view name = "ResourceSparseApplyAdagradV2";
  static constexpr std::string_view arguments =
      "var:resource accum:resource lr:T epsilon:T grad:T indices:Tindices";
};

struct ResourceSparseApplyMomentum : detail::composed::TrainsRows<ResourceSparseApplyMomentum, 3> {
  static constexpr std::string_view name = "ResourceSparseApplyMomentum";
  static constexpr std::string_view arguments =
      "var:resource accum:resource lr:T grad:T indices:Tindices momentum:T";
  using Rows = detail::composed::TrainedRows;
  static Result<Rows> step(const Composer& c, const Rows& old, const Value& grad) {
    const bool looks_ahead = TFE_TRY(c.attr("use_nesterov", false));
    const auto pushed = [&](const Value& x) { return c("AddV2", {c("Mul", {x, c[5]}), grad}); };
    const Value velocity = pushed(old.accumulated);
    const Value move = c("Mul", {c[2], looks_ahead ? pushed(velocity) : velocity});
    return Rows{c("Sub", {old.values, move}), velocity};
  }
};

struct ResourceSparseApplyKerasMomentum
    : detail::composed::TrainsRows<ResourceSparseApplyKerasMomentum, 3> {
  static constexpr std::string_view name = "ResourceSparseApplyKerasMomentum";
  static constexpr std::string_view arguments =
      "var:resource accum:resource lr:T grad:T indices:Tindices momentum:T";
  using Rows = detail::composed::TrainedRows;
  static Result<Rows> step(const Composer& c, const Rows& old, const Value& grad) {
    const bool looks_ahead = TFE_TRY(c.attr("use_nesterov", false));
    const Value push = c("Mul", {c[2], grad});
    const auto pushed = [&](const Value& x) { return c("Sub", {c("Mul", {x, c[5]}), push}); };
    const Value velocity = pushed(old.accumulated);
    return Rows{c("AddV2", {old.values, looks_ahead ? pushed(velocity) : velocity}), velocity};
  }
};

}  // namespace ops

namespace detail {
using SparseTrainingOps =
    TypeList<ops::ResourceSparseApplyAdagrad, ops::ResourceSparseApplyAdagradV2,
             ops::ResourceSparseApplyMomentum, ops::ResourceSparseApplyKerasMomentum>;
}  // namespace detail
}  // namespace tfe
