#pragma once

// The CUDA kernels of the ops that only move elements, for every dtype.

#include <concepts>
#include <cstdint>
#include <span>

#include "tfe/core/walk.hpp"
#include "tfe/cuda/calls/copy.hpp"
#include "tfe/cuda/launch.hpp"
#include "tfe/ops/band_part.hpp"
#include "tfe/ops/borders.hpp"
#include "tfe/ops/diagonals.hpp"
#include "tfe/ops/reinterpret.hpp"
#include "tfe/ops/reverse_sequence.hpp"
#include "tfe/ops/strided_slice.hpp"

namespace tfe {
namespace detail::gpu {

/// The ops whose output is what a walk over their input meets, and so may share its buffer.
using WalkingOps = TypeList<ops::Transpose, ops::BroadcastTo, ops::Slice, ops::StridedSlice,
                            ops::Tile, ops::ReverseV2>;

struct InputWalk {
  Walk walk;
  std::int64_t offset = 0;
};

// How each visits `x` to make `y`, which is not empty.
InputWalk input_walk(const ops::Transpose::Attrs& attrs, const Shape& x, const Shape& y);
InputWalk input_walk(const ops::BroadcastTo::Attrs& attrs, const Shape& x, const Shape& y);
InputWalk input_walk(const ops::Slice::Attrs& attrs, const Shape& x, const Shape& y);
InputWalk input_walk(const ops::StridedSlice::Attrs& attrs, const Shape& x, const Shape& y);
InputWalk input_walk(const ops::Tile::Attrs& attrs, const Shape& x, const Shape& y);
InputWalk input_walk(const ops::ReverseV2::Attrs& attrs, const Shape& x, const Shape& y);

ErrorCode copy_walked(Queue& queue, const InputWalk& path, const AnyTensor& x, const AnyTensor& y);

/// The ops that put their inputs' elements in places of a new output.
using PlacingOps =
    TypeList<ops::Pad, ops::PadV2, ops::StridedSliceGrad, ops::TensorStridedSliceUpdate, CopyBits,
             ops::MatrixBandPart, ops::MatrixDiagPartV3, ops::MatrixDiagV3, ops::MatrixSetDiagV3>;

ErrorCode place_elements(Queue& queue, ops::Pad op, const ops::Pad::Attrs& attrs,
                         const AnyTensor& x, const AnyTensor& y);
ErrorCode place_elements(Queue& queue, ops::PadV2 op, const ops::PadV2::Attrs& attrs,
                         const AnyTensor& x, const AnyTensor& value, const AnyTensor& y);
ErrorCode place_elements(Queue& queue, ops::StridedSliceGrad op,
                         const ops::StridedSliceGrad::Attrs& attrs, const AnyTensor& dy,
                         const AnyTensor& dx);
ErrorCode place_elements(Queue& queue, ops::TensorStridedSliceUpdate op,
                         const StridedSliceAttrs& attrs, const AnyTensor& x, const AnyTensor& value,
                         const AnyTensor& y);
ErrorCode place_elements(Queue& queue, CopyBits op, const CopyBits::Attrs& attrs,
                         const AnyTensor& x, const AnyTensor& y);
ErrorCode place_elements(Queue& queue, ops::MatrixBandPart op,
                         const ops::MatrixBandPart::Attrs& attrs, const AnyTensor& x,
                         const AnyTensor& y);
ErrorCode place_elements(Queue& queue, ops::MatrixDiagPartV3 op, const linalg::DiagonalBand& band,
                         const AnyTensor& x, const AnyTensor& padding, const AnyTensor& packed);
ErrorCode place_elements(Queue& queue, ops::MatrixDiagV3 op, const ops::MatrixDiagV3::Attrs& attrs,
                         const AnyTensor& packed, const AnyTensor& padding, const AnyTensor& y);
ErrorCode place_elements(Queue& queue, ops::MatrixSetDiagV3 op, const linalg::DiagonalBand& band,
                         const AnyTensor& x, const AnyTensor& packed, const AnyTensor& y);

/// The consecutive parts of a tensor along an axis, to be copied together.
class AxisParts {
 public:
  AxisParts(const AnyTensor& whole, std::int64_t axis);

  /// Whether the elements of each part are adjacent in the whole.
  [[nodiscard]] bool are_dense() const { return rows_ <= 1; }
  void add(const AnyTensor& part);
  Status copy(Launch& launch, PartsCopy direction) const;

 private:
  const AnyTensor* whole_;
  std::int64_t rows_;
  SmallVector<ColumnPart, 64> parts_;
};

Status reverse_sequences(Launch& launch, const ReverseSequenceOptions& options, const AnyTensor& x,
                         IndexView lengths, const AnyTensor& y);

}  // namespace detail::gpu

template <detail::MemberOf<detail::gpu::WalkingOps> Def, class T>
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    Output<T> y) {
    if (y.shape().num_elements() == 0) return y.share(x.tensor(), y.shape());
    const auto path = detail::gpu::input_walk(attrs, x.shape(), y.shape());
    if (path.walk.is_dense()) return y.share(x.tensor(), y.shape(), path.offset);
    const View<T> out = TFE_TRY(y.allocate(y.shape()));
    auto& launch = detail::gpu::Launch::of(context);
    return launch.check(detail::gpu::copy_walked(launch, path, x.tensor(), out.tensor()));
  }
};

template <detail::MemberOf<detail::gpu::PlacingOps> Def, class T>
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, auto... views) {
    auto& launch = detail::gpu::Launch::of(context);
    return launch.check(detail::gpu::place_elements(launch, Def{}, attrs, views.tensor()...));
  }
};

template <detail::MemberOf<detail::TypeList<ops::ConcatV2, ops::Pack>> Def, class T>
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs,
                    std::span<const View<const T>> inputs, View<T> y) {
    detail::gpu::AxisParts parts(y.tensor(), attrs.axis);
    for (const View<const T>& input : inputs) parts.add(input.tensor());
    return parts.copy(detail::gpu::Launch::of(context), detail::gpu::PartsCopy::Join);
  }
};

template <std::derived_from<detail::Cuts> Def, class T>
struct Kernel<Def, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const typename Def::Attrs& attrs, View<const T> x,
                    std::span<const Output<T>> outputs) {
    detail::gpu::AxisParts parts(x.tensor(), attrs.axis);
    std::int64_t shared = 0;
    for (const Output<T>& output : outputs) {
      const std::int64_t count = output.shape().num_elements();
      if (parts.are_dense() || count == 0 || count == x.size()) {
        TFE_TRY(output.share(x.tensor(), output.shape(), shared));
        shared += count;
      } else {
        parts.add(TFE_TRY(output.allocate(output.shape())).tensor());
      }
    }
    return parts.copy(detail::gpu::Launch::of(context), detail::gpu::PartsCopy::Cut);
  }
};

template <class T>
struct Kernel<ops::ReverseSequence, Cuda, T> : detail::BuiltinKernel {
  static Status run(KernelContext& context, const ReverseSequenceOptions& attrs, View<const T> x,
                    IndexView lengths, View<T> y) {
    return detail::gpu::reverse_sequences(detail::gpu::Launch::of(context), attrs, x.tensor(),
                                          lengths, y.tensor());
  }
};

}  // namespace tfe
