#pragma once

// Reducing the rows that share an id, in whatever order they come.

#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/ops/segment_rules.hpp"

namespace tfe {
namespace detail {

struct UnsortedSegments {
  static constexpr std::string_view arguments =
      "data:T segment_ids:Tindices num_segments:Tnumsegments";
  using Inputs = Args<arg::Same, arg::Index>;
  struct Attrs {
    std::int64_t num_segments = 0;
    void describe(auto& fields) { fields.host_input("num_segments", num_segments); }
  };

  static Result<Shape> shape(const Attrs& attrs, const Shape& data, const Shape& ids) {
    if (attrs.num_segments >= 0) return segmented_shape(data, ids, attrs.num_segments);
    return invalid_argument("num_segments must not be negative, got {}", attrs.num_segments);
  }
};

}  // namespace detail

namespace ops {

struct UnsortedSegmentSum : detail::UnsortedSegments, detail::SumsSegments {
  static constexpr std::string_view name = "UnsortedSegmentSum";
};

struct UnsortedSegmentProd : detail::UnsortedSegments, detail::MultipliesSegments {
  static constexpr std::string_view name = "UnsortedSegmentProd";
};

struct UnsortedSegmentMax : detail::UnsortedSegments,
                            detail::PicksFromSegments<detail::fn::Maximum> {
  static constexpr std::string_view name = "UnsortedSegmentMax";
};

struct UnsortedSegmentMin : detail::UnsortedSegments,
                            detail::PicksFromSegments<detail::fn::Minimum> {
  static constexpr std::string_view name = "UnsortedSegmentMin";
};

}  // namespace ops

namespace detail {
struct UnsortedSegmentOps
    : TypeList<ops::UnsortedSegmentSum, ops::UnsortedSegmentProd, ops::UnsortedSegmentMax,
               ops::UnsortedSegmentMin, SpreadSegments> {
  static PrecompiledTable precompiled();
};
template <MemberOf<UnsortedSegmentOps> Def>
struct OpFamily<Def> : std::type_identity<UnsortedSegmentOps> {};
}  // namespace detail

/// `count` rows, of which row i is the sum of the entries of `data` whose id is i. The shape of
/// `data` must start with that of `ids`. A negative id drops its entry, and one of `count` or more
/// is an error. Floats are added in double.
template <TensorLike X, IndexLike Ids>
auto unsorted_segment_sum(X&& data, Ids&& ids, std::int64_t count,
                          Location caller = Location::current()) {
  return detail::invoke<ops::UnsortedSegmentSum>({count}, {caller}, std::forward<X>(data),
                                                 std::forward<Ids>(ids));
}

/// The same for products. An empty segment is 1. Its gradients are exact at zeros.
template <TensorLike X, IndexLike Ids>
auto unsorted_segment_prod(X&& data, Ids&& ids, std::int64_t count,
                           Location caller = Location::current()) {
  return detail::invoke<ops::UnsortedSegmentProd>({count}, {caller}, std::forward<X>(data),
                                                  std::forward<Ids>(ids));
}

/// The same for maxima, with NaN and ties treated as by `max`. An empty segment is the dtype's
/// lowest finite value, as in TensorFlow.
template <TensorLike X, IndexLike Ids>
auto unsorted_segment_max(X&& data, Ids&& ids, std::int64_t count,
                          Location caller = Location::current()) {
  return detail::invoke<ops::UnsortedSegmentMax>({count}, {caller}, std::forward<X>(data),
                                                 std::forward<Ids>(ids));
}

/// The same for minima. An empty segment is the dtype's highest finite value.
template <TensorLike X, IndexLike Ids>
auto unsorted_segment_min(X&& data, Ids&& ids, std::int64_t count,
                          Location caller = Location::current()) {
  return detail::invoke<ops::UnsortedSegmentMin>({count}, {caller}, std::forward<X>(data),
                                                 std::forward<Ids>(ids));
}

}  // namespace tfe
