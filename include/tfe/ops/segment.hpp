#pragma once

// Reducing runs of rows that share an id.

#include <string_view>
#include <utility>

#include "tfe/ops/gather.hpp"
#include "tfe/ops/unsorted_segment.hpp"

namespace tfe {
namespace detail {

struct SortedSegments {
  static constexpr std::string_view arguments = "data:T segment_ids:Tindices";
  using Attrs = NoAttrs;
  using Inputs = Args<arg::Same, arg::Index>;

  static Result<Shape> shape(const Attrs& /*attrs*/, const Shape& data, const Shape& ids) {
    return segmented_shape(data, TFE_TRY(with_rank(ids, 1, "the segment ids")), Shape::unknown);
  }
};

/// Base of the ops that pick rows and then reduce them with `Def`.
template <class Def>
struct SparseSegments {
  static constexpr std::string_view arguments = "data:T indices:Tidx segment_ids:Tsegmentids";
  static constexpr bool composite = true;
  using Inputs = Args<arg::Same, arg::Index, arg::Index>;
  using Outputs = Args<arg::Same>;
  struct Attrs {
    static void describe(auto& fields) { fields.ignored("sparse_gradient"); }
  };

  template <class Tensor>
  static Result<Tensor> compose(const Attrs& /*attrs*/, const Tensor& data,
                                const AnyTensor& indices, const AnyTensor& ids) {
    TFE_TRY(check_picks(indices.shape(), ids.shape()));
    return detail::invoke<Def>({}, {}, tfe::gather(data, indices), ids);
  }

 private:
  static Status check_picks(const Shape& indices, const Shape& ids) {
    if (may_equal(TFE_TRY(with_rank(indices, 1, "the indices")), ids)) return {};
    return invalid_argument("each index needs a segment id, got shapes {} and {}", indices, ids);
  }
};

}  // namespace detail

namespace ops {

struct SegmentSum : detail::SortedSegments, detail::SumsSegments {
  static constexpr std::string_view name = "SegmentSum";
};

struct SegmentMean : detail::SortedSegments, detail::AveragesSegments {
  static constexpr std::string_view name = "SegmentMean";
};

struct SegmentProd : detail::SortedSegments, detail::MultipliesSegments {
  static constexpr std::string_view name = "SegmentProd";
};

struct SegmentMax : detail::SortedSegments, detail::PicksFromSegments<detail::fn::Maximum> {
  static constexpr std::string_view name = "SegmentMax";
};

struct SegmentMin : detail::SortedSegments, detail::PicksFromSegments<detail::fn::Minimum> {
  static constexpr std::string_view name = "SegmentMin";
};

struct SparseSegmentSum : detail::SparseSegments<SegmentSum> {
  static constexpr std::string_view name = "SparseSegmentSum";
  static constexpr DTypeSet dtypes = dtypes::real;
};

struct SparseSegmentMean : detail::SparseSegments<SegmentMean> {
  static constexpr std::string_view name = "SparseSegmentMean";
  static constexpr DTypeSet dtypes = dtypes::floating;
};

}  // namespace ops

namespace detail {
struct SegmentOps : TypeList<ops::SegmentSum, ops::SegmentMean, ops::SegmentProd, ops::SegmentMax,
                             ops::SegmentMin, ops::SparseSegmentSum, ops::SparseSegmentMean> {
  static PrecompiledTable precompiled();
};
template <MemberOf<SegmentOps> Def>
struct OpFamily<Def> : std::type_identity<SegmentOps> {};
}  // namespace detail

/// Row i of the result is the sum of the rows of `data` whose id is i, up to the last id. `ids` is
/// a vector with an id for each row, which must be sorted and not negative. Floats are added in
/// double.
template <TensorLike X, IndexLike Ids>
auto segment_sum(X&& data, Ids&& ids, Location caller = Location::current()) {
  return detail::invoke<ops::SegmentSum>({}, {caller}, std::forward<X>(data),
                                         std::forward<Ids>(ids));
}

/// The same for means. An empty segment is 0. Integers are summed in 64 bits and round towards
/// zero.
template <TensorLike X, IndexLike Ids>
auto segment_mean(X&& data, Ids&& ids, Location caller = Location::current()) {
  return detail::invoke<ops::SegmentMean>({}, {caller}, std::forward<X>(data),
                                          std::forward<Ids>(ids));
}

/// The same for products. An empty segment is 1. Its gradients are exact at zeros.
template <TensorLike X, IndexLike Ids>
auto segment_prod(X&& data, Ids&& ids, Location caller = Location::current()) {
  return detail::invoke<ops::SegmentProd>({}, {caller}, std::forward<X>(data),
                                          std::forward<Ids>(ids));
}

/// The same for maxima, with NaN and ties treated as by `max`. An empty segment is 0, as in
/// TensorFlow.
template <TensorLike X, IndexLike Ids>
auto segment_max(X&& data, Ids&& ids, Location caller = Location::current()) {
  return detail::invoke<ops::SegmentMax>({}, {caller}, std::forward<X>(data),
                                         std::forward<Ids>(ids));
}

/// The same for minima. An empty segment is 0.
template <TensorLike X, IndexLike Ids>
auto segment_min(X&& data, Ids&& ids, Location caller = Location::current()) {
  return detail::invoke<ops::SegmentMin>({}, {caller}, std::forward<X>(data),
                                         std::forward<Ids>(ids));
}

/// `segment_sum` of the rows of `data` that the vector `indices` picks, as for bags of embeddings.
/// The gradient is dense.
template <TensorLike X, IndexLike Indices, IndexLike Ids>
auto sparse_segment_sum(X&& data, Indices&& indices, Ids&& ids,
                        Location caller = Location::current()) {
  return detail::invoke<ops::SparseSegmentSum>(
      {}, {caller}, std::forward<X>(data), std::forward<Indices>(indices), std::forward<Ids>(ids));
}

/// The same with `segment_mean`.
template <TensorLike X, IndexLike Indices, IndexLike Ids>
auto sparse_segment_mean(X&& data, Indices&& indices, Ids&& ids,
                         Location caller = Location::current()) {
  return detail::invoke<ops::SparseSegmentMean>(
      {}, {caller}, std::forward<X>(data), std::forward<Indices>(indices), std::forward<Ids>(ids));
}

}  // namespace tfe
