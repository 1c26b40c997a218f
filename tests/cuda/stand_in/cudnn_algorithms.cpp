// Which convolutions and algorithms cuDNN supports, after the tables in its manual.

#include <algorithm>
#include <numeric>
#include <span>

#include "cudnn_convolution.hpp"

namespace stand_in {
namespace {

enum class CudnnMethod { Implicit, Indexed, Columns, Fourier, Winograd, Absent };

/// In the order of each pass's enumeration.
std::span<const CudnnMethod> methods_of(CudnnWork work) {
  using enum CudnnMethod;
  static constexpr std::array forward = {Implicit, Indexed, Columns, Absent,
                                         Fourier,  Absent,  Absent,  Winograd};
  static constexpr std::array data = {Implicit, Indexed, Fourier, Absent, Absent, Winograd};
  static constexpr std::array filter = {Implicit, Indexed,  Fourier, Columns,
                                        Absent,   Winograd, Fourier};
  if (work == CudnnWork::Forward) return forward;
  if (work == CudnnWork::BackwardData) return data;
  return filter;
}

}  // namespace

cudnnStatus_t CudnnConvolution::check() const {
  if (conv.axes == 0 || x.rank != conv.axes + 2 || w.rank != x.rank || y.rank != x.rank ||
      w.type != x.type || y.type != x.type) {
    return refuse(CUDNN_STATUS_BAD_PARAM, "the descriptors differ in rank or type");
  }
  if (x.sizes[0] != y.sizes[0] || x.sizes[1] != 1LL * w.sizes[1] * conv.groups ||
      y.sizes[1] != w.sizes[0] || w.sizes[0] % conv.groups != 0) {
    return refuse(CUDNN_STATUS_BAD_PARAM, "the batches, channels or groups don't agree");
  }
  for (std::size_t axis = 2; axis < 5; ++axis) {
    if (conv.slides[axis - 2].outputs(x.sizes[axis], w.sizes[axis]) != y.sizes[axis]) {
      return refuse(CUDNN_STATUS_BAD_PARAM, "the output has the wrong size");
    }
  }
  if (conv.computed != (x.type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)) {
    return refuse(CUDNN_STATUS_NOT_SUPPORTED, "the type to compute in doesn't suit the tensors'");
  }
  if (!x.is_packed(w.format) || !y.is_packed(w.format)) {
    return refuse(CUDNN_STATUS_NOT_SUPPORTED, "the tensors aren't packed in the filter's format");
  }
  if (w.format == CUDNN_TENSOR_NHWC && x.type == CUDNN_DATA_DOUBLE &&
      (x.rank == 5 || work != CudnnWork::Forward)) {
    return refuse(CUDNN_STATUS_NOT_SUPPORTED, "doubles need their channels first");
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t CudnnConvolution::workspace(int algorithm, std::size_t& bytes) const {
  if (const cudnnStatus_t status = check()) return status;
  const std::span<const CudnnMethod> methods = methods_of(work);
  const auto index = static_cast<std::size_t>(algorithm);
  if (index >= methods.size()) return refuse(CUDNN_STATUS_BAD_PARAM, "there is no such algorithm");
  const bool is_plain = x.rank == 4 && w.format == CUDNN_TENSOR_NCHW && conv.groups == 1;
  const bool transforms = is_plain && x.type != CUDNN_DATA_DOUBLE &&
                          std::ranges::all_of(conv.slides, [](const Slide& slide) {
                            return slide.stride == 1 && slide.dilation == 1;
                          });
  const std::size_t images = x.range(nullptr).bytes + y.range(nullptr).bytes;
  bool serves = false;
  switch (methods[index]) {
    case CudnnMethod::Implicit:
      serves = x.type != CUDNN_DATA_BFLOAT16;
      bytes = 0;
      break;
    case CudnnMethod::Indexed:
      serves = true;
      bytes = w.count() + 16;
      break;
    case CudnnMethod::Columns:
      serves = is_plain;
      bytes = 9 * images;
      break;
    case CudnnMethod::Fourier:
      serves = transforms;
      bytes = 1000 * images;
      break;
    case CudnnMethod::Winograd:
      serves = transforms && w.sizes[3] == w.sizes[4] && (w.sizes[3] == 3 || w.sizes[3] == 5);
      bytes = 3 * images;
      break;
    case CudnnMethod::Absent: break;
  }
  return serves ? CUDNN_STATUS_SUCCESS
                : refuse(CUDNN_STATUS_NOT_SUPPORTED, "the algorithm doesn't serve this case");
}

// It leads with the least exact, and lists those that don't serve too.
std::vector<int> CudnnConvolution::ranking() const {
  std::vector<int> order(methods_of(work).size());
  std::iota(order.rbegin(), order.rend(), 0);
  return order;
}

}  // namespace stand_in
