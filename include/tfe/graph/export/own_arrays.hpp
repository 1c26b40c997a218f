#pragma once

// tfe's own ops that move, order and gather elements, written in TensorFlow's.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/cpu/resize_axis.hpp"
#include "tfe/graph/export/spelled_call.hpp"
#include "tfe/ops/recurrence.hpp"

namespace tfe::detail::exporting {

inline Value where(Builder& b, const Value& condition, const Value& x, const Value& y) {
  return b.op("SelectV2", {condition, x, y}, {}, x.dtype);
}

/// An int32 scalar.
inline Value size_along(Builder& b, const Value& x, int axis) {
  if (x.shape.has_rank() && x.shape[axis] >= 0) return b.integer(x.shape[axis]);
  return b.op("GatherV2", {b.op("Shape", {x}, {}, DType::Int32), b.integer(axis), b.integer(0)});
}

/// The int64 numbers from `first` on, laid out in `shape`.
inline Value numbered(Builder& b, const Shape& shape, std::int64_t first = 0) {
  const Value all = b.op(
      "Range", {b.integer(first, DType::Int64),
                b.integer(first + shape.num_elements(), DType::Int64), b.integer(1, DType::Int64)});
  return b.op("Reshape", {all, b.list(shape.sizes())});
}

/// Adds the entries of `dy` into a tensor of `shape`, each at its place among `count` in all.
inline Value summed_into(Builder& b, const Value& dy, const Value& places, std::int64_t count,
                         const Shape& shape) {
  const Value sums = b.op("UnsortedSegmentSum", {dy, places, b.integer(count)});
  return b.op("Reshape", {sums, b.list(shape.sizes())});
}

/// Gathering the entries' numbers tells where each part of dy came from.
inline Values gather_gradient(Builder& b, const GatherGrad::Attrs& attrs, const Values& in,
                              DType /*dtype*/) {
  if (!attrs.source.is_known()) {
    b.refuse("the gradient of a gather from a tensor of unknown shape");
    return {in[0]};
  }
  const int axis = from_front(attrs.gather.axis, attrs.source.rank());
  const Shape entries = axes_of(attrs.source, 0, axis + 1);
  const Value places = axis == 0 ? in[1]
                                 : b.op("GatherV2", {numbered(b, entries), in[1], b.integer(axis)},
                                        {{"batch_dims", attrs.gather.batch_dims}});
  return {summed_into(b, in[0], places, entries.num_elements(), attrs.source)};
}

/// Likewise. Padding gets the number -1, which a segment sum drops.
inline Values fold_patches(Builder& b, const FoldPatches::Attrs& attrs, const Values& in,
                           DType /*dtype*/) {
  if (!attrs.images.is_known()) b.refuse("the gradient of patches of images of unknown shape");
  const auto& extract = attrs.extract;
  const Value from_one = b.op("ExtractImagePatches", {numbered(b, attrs.images, 1)},
                              {{"ksizes", extract.ksizes},
                               {"strides", extract.strides},
                               {"rates", extract.rates},
                               {"padding", extract.padding == Padding::Same ? "SAME" : "VALID"}});
  const Value places = b.op("Sub", {from_one, b.integer(1, DType::Int64)});
  return {summed_into(b, in[0], places, attrs.images.num_elements(), attrs.images)};
}

inline Values spread_segments(Builder& b, const NoAttrs& /*attrs*/, const Values& in,
                              DType /*dtype*/) {
  if (!in[0].shape.has_rank()) b.refuse("the gradient of segments of unknown rank");
  Ints zeros_first = {1, 0};
  for (int side = 2; side < 2 * in[0].shape.rank(); ++side) zeros_first.push_back(0);
  const Value next = b.op("AddV2", {b.cast(in[1], DType::Int64), b.integer(1, DType::Int64)});
  return {b.op("GatherV2", {b.op("Pad", {in[0], b.pairs(zeros_first)}),
                            b.op("Maximum", {next, b.integer(0, DType::Int64)}), b.integer(0)})};
}

inline Values find_bins(Builder& b, const FindBins::Attrs& attrs, const Values& in, DType dtype) {
  if (!in[0].shape.has_rank()) b.refuse("bincount of a tensor of unknown rank");
  const Value values = b.cast(in[0], dtype);
  const Value size = b.integer(attrs.size, dtype);
  Value places = values;
  if (in[0].shape.rank() == 2) {
    const Value rows = b.op("Range", {b.integer(0), size_along(b, in[0], 0), b.integer(1)});
    const Value column = b.op("Reshape", {b.cast(rows, dtype), b.list({-1, 1})});
    places = b.op("AddV2", {values, b.op("Mul", {column, size})});
  }
  return {where(b, b.op("Less", {values, size}, {}, DType::Bool), places, b.integer(-1, dtype))};
}

inline Values copy_bits(Builder& b, const CopyBits::Attrs& attrs, const Values& in,
                        DType /*dtype*/) {
  return {b.op("Bitcast", {in[0]}, {}, attrs.to)};
}

inline Values fill_like(Builder& b, const NoAttrs& /*attrs*/, const Values& in, DType /*dtype*/) {
  const Value sizes = b.op("Shape", {in[0]}, {}, DType::Int32);
  return {b.op("Fill", {sizes, in[1]}, {}, in[1].dtype)};
}

/// Integers that compare as `sort` orders the elements: both zeros are equal, and NaN is largest.
inline Value order_keys(Builder& b, const Value& x) {
  if (dtypes::integer.contains(x.dtype)) return x;
  if (x.dtype == DType::Bool) return b.cast(x, DType::Int32);
  const Value wide = b.cast(x, DType::Float64);
  const Value size = b.op("Bitcast", {b.op("Abs", {wide})}, {}, DType::Int64);
  const Value negative = b.op("Less", {wide, b.number(0, wide.dtype)}, {}, DType::Bool);
  return where(b, b.op("IsNan", {wide}, {}, DType::Bool),
               b.integer(std::numeric_limits<std::int64_t>::max()),
               where(b, negative, b.op("Neg", {size}), size));
}

inline Values sort(Builder& b, const Sort::Attrs& attrs, const Values& in, DType /*dtype*/) {
  if (!in[0].shape.has_rank()) b.refuse("sort of a tensor of unknown rank");
  const int last = std::max(in[0].shape.rank() - 1, 0);
  Value keys = order_keys(b, in[0]);
  if (!attrs.descending) keys = b.op("Invert", {keys});
  const Value positions =
      b.emit({"TopKV2", {keys, size_along(b, in[0], last)}, {}, {keys.dtype, DType::Int32}})[1];
  return {b.op("GatherV2", {in[0], positions, b.integer(last)}, {{"batch_dims", last}}), positions};
}

/// Each round doubles the number of earlier terms that every result has taken in.
inline Values recurrence(Builder& b, const Recurrence::Attrs& attrs, const Values& in,
                         DType dtype) {
  const Shape& shape = in[1].shape;
  if (!shape.has_rank() || shape[attrs.axis] < 0) {
    b.refuse("the gradient of a product along an axis of unknown size");
    return {in[1]};
  }
  const std::int64_t length = shape[attrs.axis];
  const std::vector<int> zeros(shape.sizes().size(), 0);
  // The first `kept` entries in the recurrence's direction, after as many zeros as fill the axis.
  const auto delayed = [&](const Value& x, std::int64_t size, std::int64_t kept) {
    Ints begin = zeros;
    Ints sizes = std::vector<int>(zeros.size(), -1);
    Ints margins = std::vector<int>(2 * zeros.size(), 0);
    begin[attrs.axis] = attrs.reverse ? size - kept : 0;
    sizes[attrs.axis] = kept;
    margins[2 * attrs.axis + (attrs.reverse ? 1 : 0)] = length - kept;
    return b.op("Pad", {b.op("Slice", {x, b.list(begin), b.list(sizes)}), b.pairs(margins)});
  };
  const auto product = [&](const Value& x, const Value& y) {
    const Value zero = b.number(0, dtype);
    return where(b, b.op("Equal", {x, zero}, {}, DType::Bool), zero, b.op("MulNoNan", {x, y}));
  };
  Value terms = in[1];
  if (length < 2) return {terms};
  Value links = delayed(in[0], length - 1, length - 1);
  for (std::int64_t reach = 1; reach < length; reach *= 2) {
    terms = b.op("AddV2", {terms, product(links, delayed(terms, length, length - reach))});
    if (2 * reach < length) links = product(links, delayed(links, length, length - reach));
  }
  return {terms};
}

/// Resizing one axis as a matrix of [after, before].
inline Value resize_matrix(Builder& b, const Resample::Attrs& attrs, std::int64_t before,
                           std::int64_t after, DType dtype) {
  const ResizeAxis axis(attrs.resize.grid, before, after);
  return b.tabulate(dtype, {after, before}, [&](std::int64_t position) {
    double weight = 0;
    for (const WeightedPixel& tap : axis.blend(attrs.filter, position / before)) {
      if (tap.pixel == position % before) weight += static_cast<double>(tap.weight);
    }
    return weight;
  });
}

inline Values resample(Builder& b, const Resample::Attrs& attrs, const Values& in, DType dtype) {
  const Ints& size = attrs.resize.size;
  if (!attrs.adjoint && (dtype == DType::Float32 || attrs.filter == ResizeFilter::Nearest)) {
    constexpr std::string_view names[] = {"ResizeNearestNeighbor", "ResizeBilinear",
                                          "ResizeBicubic"};
    return {b.op(names[static_cast<std::size_t>(attrs.filter)], {in[0], b.list(size)},
                 {{"align_corners", attrs.resize.grid.align_corners},
                  {"half_pixel_centers", attrs.resize.grid.half_pixel_centers}})};
  }
  const Shape& given = in[0].shape;
  if (!given.has_rank() || given[1] < 0 || given[2] < 0) {
    b.refuse("the gradient of resizing images of unknown size");
    return in;
  }
  const auto along = [&](const Value& images, int axis, std::string_view equation) {
    const Value matrix = attrs.adjoint
                             ? resize_matrix(b, attrs, size[axis - 1], given[axis], dtype)
                             : resize_matrix(b, attrs, given[axis], size[axis - 1], dtype);
    return b.op("Einsum", {images, matrix}, {{"equation", equation}});
  };
  const Value rows = along(in[0], 1, attrs.adjoint ? "nhwc,hr->nrwc" : "nhwc,rh->nrwc");
  return {along(rows, 2, attrs.adjoint ? "nhwc,wr->nhrc" : "nhwc,rw->nhrc")};
}

}  // namespace tfe::detail::exporting
