#pragma once

// Older spellings of ops that move elements, and a few relatives.

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "tfe/graph/ops/list_items.hpp"

namespace tfe {
namespace detail::composed {

inline Status move_blocks(Composer& c, std::string_view op) {
  const std::int64_t size = TFE_TRY(c.attr<std::int64_t>("block_size"));
  TFE_TRY(with_rank(c[0].shape(), 4, "input"));
  return c.give(c(op, {c[0], c.integers({size, size}), c[1]}));
}

/// `reduce` settles the updates of one place, and `combine` meets the tensor's own elements.
inline Status scatter_extreme(Composer& c, std::string_view reduce, std::string_view combine) {
  const AnyTensor old = TFE_TRY(c("GatherNd", {c[0], c[1]}));
  const Shape wanted = TFE_TRY(shape_of(old));
  if (wanted != TFE_TRY(shape_of(c[2]))) {
    return invalid_argument("updates must have shape {}, got {}", wanted, c[2].shape());
  }
  if (wanted.num_elements() == 0) return c.give(c[0]);
  // GatherNd has checked them.
  const AnyTensor indices = TFE_TRY(on_host(c[1]));
  const Shape shape = TFE_TRY(shape_of(c[0]));
  const Shape outer = axes_of(indices.shape(), 0, indices.rank() - 1);
  const auto depth = static_cast<int>(indices.shape()[outer.rank()]);
  const AnyTensor places = TFE_TRY(c.call.allocate(DType::Int64, outer));
  for (std::int64_t i = 0; i < places.size(); ++i) {
    std::int64_t place = 0;
    for (int axis = 0; axis < depth; ++axis) {
      place = place * shape[axis] + IndexView(indices)[i * depth + axis];
    }
    View<std::int64_t>{places}[i] = place;
  }
  const Value count = make_integer(c.call, shape.num_elements(0, depth), DType::Int64);
  const Value settled = c("GatherV2", {c(reduce, {c[2], places, count}), places, c.integer(0)});
  return c.give(c("TensorScatterUpdate", {c[0], c[1], c(combine, {old, settled})}));
}

}  // namespace detail::composed

namespace ops {

struct Gather : detail::composed::Op<Gather> {
  static constexpr std::string_view name = "Gather";
  static constexpr std::string_view arguments = "params:Tparams indices:Tindices";
  static constexpr std::string_view results = "output:Tparams";
  static constexpr std::string_view uses = "GatherV2";
  static Status compose(Composer& c) { return c.give(c("GatherV2", {c[0], c[1], c.integer(0)})); }
};

struct Concat : detail::composed::Op<Concat> {
  static constexpr std::string_view name = "Concat";
  static constexpr std::string_view arguments = "concat_dim:int32 values:N*T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "ConcatV2";
  static Status compose(Composer& c) {
    detail::lists::Items operands(c.call.inputs.begin() + 1, c.call.inputs.end());
    operands.push_back(c[0]);
    return c.give_all(c.call.run("ConcatV2", operands));
  }
};

struct ParallelConcat : detail::composed::Op<ParallelConcat> {
  static constexpr std::string_view name = "ParallelConcat";
  static constexpr std::string_view arguments = "values:N*T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "ConcatV2";
  static Status compose(Composer& c) {
    detail::lists::Items operands(c.call.inputs.begin(), c.call.inputs.end());
    operands.push_back(TFE_TRY(c.integer(0)));
    return c.give_all(c.call.run("ConcatV2", operands));
  }
};

struct Reverse : detail::composed::Op<Reverse> {
  static constexpr std::string_view name = "Reverse";
  static constexpr std::string_view arguments = "tensor:T dims:bool";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "ReverseV2";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const AnyTensor flags = TFE_TRY(host_input(c[1], dtypes::boolean, "dims"));
    const Shape shape = TFE_TRY(shape_of(c[0]));
    if (flags.shape() != Shape{shape.rank()}) {
      return invalid_argument("dims needs a flag per axis of {}, got {}", shape, flags.shape());
    }
    Ints axes;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (View<const bool>(flags)[axis]) axes.push_back(axis);
    }
    return c.give(c("ReverseV2", {c[0], c.integers(axes)}));
  }
};

struct TopK : detail::composed::Op<TopK> {
  static constexpr std::string_view name = "TopK";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "values:T indices:int32";
  static constexpr std::string_view uses = "TopKV2";
  static Status compose(Composer& c) {
    return c.give_all(c.all("TopKV2", {c[0], c.integer(TFE_TRY(c.attr<std::int64_t>("k")))}));
  }
};

struct NthElement : detail::composed::Op<NthElement> {
  static constexpr std::string_view name = "NthElement";
  static constexpr std::string_view arguments = "input:T n:int32";
  static constexpr std::string_view results = "values:T";
  static constexpr std::string_view uses = "GatherV2 TopKV2";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Shape shape = TFE_TRY(shape_of(c[0]));
    const std::int64_t n = TFE_TRY(integer_of(c[1], "n"));
    if (shape.rank() == 0 || n < 0 || n >= shape[shape.rank() - 1]) {
      return invalid_argument("n must index the last axis of {}, got {}", shape, n);
    }
    const std::int64_t place =
        TFE_TRY(c.attr("reverse", false)) ? n : shape[shape.rank() - 1] - 1 - n;
    const Value largest = c("TopKV2", {c[0], c.integer(place + 1)});
    return c.give(c("GatherV2", {largest, c.integer(place), c.integer(-1)}));
  }
};

struct SpaceToBatch : detail::composed::Op<SpaceToBatch> {
  static constexpr std::string_view name = "SpaceToBatch";
  static constexpr std::string_view arguments = "input:T paddings:Tpaddings";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "SpaceToBatchND";
  static Status compose(Composer& c) { return detail::composed::move_blocks(c, "SpaceToBatchND"); }
};

struct BatchToSpace : detail::composed::Op<BatchToSpace> {
  static constexpr std::string_view name = "BatchToSpace";
  static constexpr std::string_view arguments = "input:T crops:Tidx";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "BatchToSpaceND";
  static Status compose(Composer& c) { return detail::composed::move_blocks(c, "BatchToSpaceND"); }
};

/// It always gives zeros.
struct Empty : detail::composed::Op<Empty> {
  static constexpr std::string_view name = "Empty";
  static constexpr std::string_view arguments = "shape:int32";
  static constexpr std::string_view results = "output:dtype";
  static constexpr std::string_view uses = "Fill";
  static Status compose(Composer& c) {
    const Shape shape(TFE_TRY(detail::composed::integers_of(c[0], "shape")));
    TFE_TRY(detail::check_requested(shape));
    return c.give(detail::lists::zeros(c.call, TFE_TRY(c.attr<DType>("dtype")), shape));
  }
};

struct TensorScatterSub : detail::composed::Op<TensorScatterSub> {
  static constexpr std::string_view name = "TensorScatterSub";
  static constexpr std::string_view arguments = "tensor:T indices:Tindices updates:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "Sub TensorScatterAdd";
  static Status compose(Composer& c) {
    return c.give(c("TensorScatterAdd", {c[0], c[1], c("Sub", {c.number(0), c[2]})}));
  }
};

struct TensorScatterMax : detail::composed::Op<TensorScatterMax> {
  static constexpr std::string_view name = "TensorScatterMax";
  static constexpr std::string_view arguments = "tensor:T indices:Tindices updates:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses =
      "GatherNd GatherV2 Maximum TensorScatterUpdate UnsortedSegmentMax";
  static Status compose(Composer& c) {
    return detail::composed::scatter_extreme(c, "UnsortedSegmentMax", "Maximum");
  }
};

struct TensorScatterMin : detail::composed::Op<TensorScatterMin> {
  static constexpr std::string_view name = "TensorScatterMin";
  static constexpr std::string_view arguments = "tensor:T indices:Tindices updates:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses =
      "GatherNd GatherV2 Minimum TensorScatterUpdate UnsortedSegmentMin";
  static Status compose(Composer& c) {
    return detail::composed::scatter_extreme(c, "UnsortedSegmentMin", "Minimum");
  }
};

/// A scalar is true unless it is zero or an empty string, and any other tensor unless it is empty.
struct ToBool : detail::composed::Op<ToBool> {
  static constexpr std::string_view name = "ToBool";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:bool";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const AnyTensor x = TFE_TRY(detail::on_host(c[0]));
    bool truth = x.size() > 0;
    if (x.rank() == 0 && x.dtype() == DType::String) {
      truth = !TFE_TRY(detail::strings_of(x))[0].empty();
    } else if (x.rank() == 0) {
      detail::visit_dtype(x.dtype(), [&]<class T>(std::type_identity<T>) {
        truth = static_cast<detail::Computed<T>>(View<const T>(x)[0]) != detail::Computed<T>{};
      });
    }
    return c.give(make_number(c.call, truth ? 1 : 0, DType::Bool));
  }
};

}  // namespace ops

namespace detail {
using OlderArrayOps =
    TypeList<ops::Gather, ops::Concat, ops::ParallelConcat, ops::Reverse, ops::TopK,
             ops::NthElement, ops::SpaceToBatch, ops::BatchToSpace, ops::Empty,
             ops::TensorScatterSub, ops::TensorScatterMax, ops::TensorScatterMin, ops::ToBool>;
}  // namespace detail
}  // namespace tfe
