// Plans the copies of the ops that only move elements.

#include "tfe/cuda/movement.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../kernel_table.hpp"
#include "tfe/cuda/calls/bands.hpp"

namespace tfe::detail::gpu {
namespace {

using PaddedAxes = SmallVector<PaddedAxis, 8>;

std::size_t element_size_of(const AnyTensor& tensor) { return size_of(tensor.dtype()); }

/// Copies along two walks that were made from the same sizes, none of which is 0.
ErrorCode copy_between_walks(Queue& queue, const InputWalk& source, const AnyTensor& from,
                             const InputWalk& target, const AnyTensor& to) {
  SmallVector<CopyLoop, 8> loops;
  int from_loop = source.walk.depth() - 1;
  int to_loop = target.walk.depth() - 1;
  // Each walk merged different loops, so a loop of one may span several of the other's.
  std::int64_t from_taken = 1;
  std::int64_t to_taken = 1;
  while (from_loop >= 0 && to_loop >= 0) {
    const std::int64_t from_left = source.walk.sizes[from_loop] / from_taken;
    const std::int64_t to_left = target.walk.sizes[to_loop] / to_taken;
    const std::int64_t size = std::min(from_left, to_left);
    loops.push_back({size, source.walk.strides[from_loop] * from_taken,
                     target.walk.strides[to_loop] * to_taken});
    from_taken = size == from_left ? 1 : from_taken * size;
    to_taken = size == to_left ? 1 : to_taken * size;
    from_loop -= size == from_left ? 1 : 0;
    to_loop -= size == to_left ? 1 : 0;
  }
  return copy_strided(queue, element_size_of(from), loops, address_of(from, source.offset),
                      address_of(to, target.offset));
}

InputWalk dense_walk_of(const AnyTensor& tensor) {
  InputWalk path;
  path.walk.nest(tensor.size(), 1);
  return path;
}

ErrorCode copy_all_bytes(Queue& queue, const AnyTensor& from, const AnyTensor& to) {
  const CopyLoop loops[] = {{from.size(), 1, 1}};
  return copy_strided(queue, element_size_of(from), loops, address_of(from), address_of(to));
}

ErrorCode pad_with_value(Queue& queue, const Ints& paddings, const AnyTensor& x, const void* value,
                         const AnyTensor& y) {
  PaddedAxes axes;
  for (int axis = 0; axis < x.shape().rank(); ++axis) {
    axes.push_back({paddings[2 * axis], x.shape()[axis], paddings[2 * axis + 1]});
  }
  return copy_padded(queue, element_size_of(x), axes, address_of(x), value, address_of(y));
}

MatrixBand band_of_matrices(const AnyTensor& matrices, std::int64_t lowest, std::int64_t highest) {
  const linalg::MatrixShape shape(matrices.shape());
  return {element_size_of(matrices),
          shape.batch.num_elements(),
          shape.rows,
          shape.columns,
          lowest,
          highest};
}

PackedBand packed_band_of(const AnyTensor& matrices, const linalg::DiagonalBand& band) {
  return {band_of_matrices(matrices, band.lowest(), band.highest()),
          band.packed_length(linalg::MatrixShape(matrices.shape())), band.keeps_left(1),
          band.keeps_left(0)};
}

}  // namespace

InputWalk input_walk(const ops::Transpose::Attrs& attrs, const Shape& x, const Shape& /*y*/) {
  return {permuted_walk(x, attrs.perm)};
}

InputWalk input_walk(const ops::BroadcastTo::Attrs& /*attrs*/, const Shape& x, const Shape& y) {
  return {broadcast_walk(x, y)};
}

InputWalk input_walk(const ops::Slice::Attrs& attrs, const Shape& x, const Shape& y) {
  return {box_walk(y, x), corner_offset(x, attrs.begin, 1)};
}

InputWalk input_walk(const ops::StridedSlice::Attrs& attrs, const Shape& x, const Shape& /*y*/) {
  const SlicePath path(attrs, x);
  return {path.walk, path.offset};
}

InputWalk input_walk(const ops::Tile::Attrs& attrs, const Shape& x, const Shape& /*y*/) {
  return {tiled_walk(x, attrs.multiples)};
}

InputWalk input_walk(const ops::ReverseV2::Attrs& attrs, const Shape& x, const Shape& /*y*/) {
  InputWalk path;
  path.walk = reversed_walk(x, attrs.axes, path.offset);
  return path;
}

ErrorCode copy_walked(Queue& queue, const InputWalk& path, const AnyTensor& x, const AnyTensor& y) {
  return copy_between_walks(queue, path, x, dense_walk_of(y), y);
}

ErrorCode place_elements(Queue& queue, ops::Pad /*op*/, const ops::Pad::Attrs& attrs,
                         const AnyTensor& x, const AnyTensor& y) {
  return pad_with_value(queue, attrs.paddings, x, nullptr, y);
}

ErrorCode place_elements(Queue& queue, ops::PadV2 /*op*/, const ops::PadV2::Attrs& attrs,
                         const AnyTensor& x, const AnyTensor& value, const AnyTensor& y) {
  return pad_with_value(queue, attrs.paddings, x, address_of(value), y);
}

ErrorCode place_elements(Queue& queue, ops::StridedSliceGrad /*op*/,
                         const ops::StridedSliceGrad::Attrs& attrs, const AnyTensor& dy,
                         const AnyTensor& dx) {
  SliceRegion region;
  static_cast<void>(region.select(attrs.slice, dx.shape()));
  if (std::ranges::all_of(region.steps, [](std::int64_t step) { return step == 1; })) {
    PaddedAxes axes;
    for (int axis = 0; axis < dx.shape().rank(); ++axis) {
      const std::int64_t end = region.starts[axis] + region.counts[axis];
      axes.push_back({region.starts[axis], region.counts[axis], dx.shape()[axis] - end});
    }
    return copy_padded(queue, element_size_of(dy), axes, address_of(dy), nullptr, address_of(dx));
  }
  const ErrorCode code =
      repeat_element(queue, element_size_of(dx), dx.size(), nullptr, address_of(dx));
  if (code != 0 || dy.size() == 0) return code;
  const SlicePath path(attrs.slice, dx.shape());
  return copy_between_walks(queue, dense_walk_of(dy), dy, {path.walk, path.offset}, dx);
}

ErrorCode place_elements(Queue& queue, ops::TensorStridedSliceUpdate /*op*/,
                         const StridedSliceAttrs& attrs, const AnyTensor& x, const AnyTensor& value,
                         const AnyTensor& y) {
  const SlicePath path(attrs, x.shape());
  const ErrorCode code = copy_all_bytes(queue, x, y);
  if (code != 0 || path.shape.num_elements() == 0) return code;
  return copy_between_walks(queue, {broadcast_walk(value.shape(), path.shape)}, value,
                            {path.walk, path.offset}, y);
}

ErrorCode place_elements(Queue& queue, CopyBits /*op*/, const CopyBits::Attrs& /*attrs*/,
                         const AnyTensor& x, const AnyTensor& y) {
  return copy_all_bytes(queue, x, y);
}

ErrorCode place_elements(Queue& queue, ops::MatrixBandPart /*op*/,
                         const ops::MatrixBandPart::Attrs& attrs, const AnyTensor& x,
                         const AnyTensor& y) {
  const MatrixBand band = band_of_matrices(x, attrs.num_lower < 0 ? INT64_MIN : -attrs.num_lower,
                                           attrs.num_upper < 0 ? INT64_MAX : attrs.num_upper);
  return keep_band(queue, band, address_of(x), address_of(y));
}

ErrorCode place_elements(Queue& queue, ops::MatrixDiagPartV3 /*op*/,
                         const linalg::DiagonalBand& band, const AnyTensor& x,
                         const AnyTensor& padding, const AnyTensor& packed) {
  return pack_band(queue, packed_band_of(x, band), address_of(x), address_of(padding),
                   address_of(packed));
}

ErrorCode place_elements(Queue& queue, ops::MatrixDiagV3 /*op*/,
                         const ops::MatrixDiagV3::Attrs& attrs, const AnyTensor& packed,
                         const AnyTensor& padding, const AnyTensor& y) {
  return unpack_band(queue, packed_band_of(y, attrs.band), address_of(packed), address_of(padding),
                     0, address_of(y));
}

ErrorCode place_elements(Queue& queue, ops::MatrixSetDiagV3 /*op*/,
                         const linalg::DiagonalBand& band, const AnyTensor& x,
                         const AnyTensor& packed, const AnyTensor& y) {
  return unpack_band(queue, packed_band_of(y, band), address_of(packed), address_of(x), 1,
                     address_of(y));
}

AxisParts::AxisParts(const AnyTensor& whole, std::int64_t axis)
    : whole_(&whole),
      rows_(whole.shape().num_elements(0, from_front(axis, whole.shape().rank()))) {}

void AxisParts::add(const AnyTensor& part) {
  if (part.size() > 0) parts_.push_back({address_of(part), part.size() / rows_});
}

Status AxisParts::copy(Launch& launch, PartsCopy direction) const {
  return launch.check(
      copy_parts(launch, element_size_of(*whole_), direction, rows_, parts_, address_of(*whole_)));
}

Status reverse_sequences(Launch& launch, const ReverseSequenceOptions& options, const AnyTensor& x,
                         IndexView lengths, const AnyTensor& y) {
  if (lengths.size() == 0) return {};
  const SequenceAxes axes(options, x.shape());
  const FaultSink sink = TFE_TRY(
      launch.expect_faults([steps = axes.steps](std::int64_t position, std::int64_t length) {
        return bad_sequence_length(length, position, steps);
      }));
  // An empty tensor's axis can be as long as any number, which leaves no room for one more.
  const std::int64_t limit = std::min(axes.steps, INT64_MAX - 1) + 1;
  TFE_TRY(launch.check(find_bad_indices(launch, indices_of(lengths), lengths.size(), limit, sink)));
  if (x.size() == 0) return {};
  const SequenceLayout layout = {x.size() / axes.width,
                                 axes.width * static_cast<std::int64_t>(element_size_of(x)),
                                 axes.steps,
                                 axes.step_stride,
                                 lengths.size(),
                                 axes.sequence_stride};
  return launch.check(
      reverse_starts(launch, layout, indices_of(lengths), address_of(x), address_of(y)));
}

void add_movement(KernelTable& table) {
  table.add(WalkingOps{});
  table.add(PlacingOps{});
  table.add<ops::ConcatV2, ops::Pack, ops::Split, ops::SplitV, ops::Unpack, ops::ReverseSequence>();
  // These share their input's buffer.
  table.add<ops::ExpandDims, ops::Squeeze, ops::EnsureShape, ops::PlaceholderWithDefault>();
}

}  // namespace tfe::detail::gpu
