#include "arranged_conv.hpp"

#include <cstddef>
#include <utility>

#include "../gpu.hpp"

namespace tfe::detail::gpu {
namespace {

/// Positions among `CudnnAxes`, outermost first.
using AxisOrder = std::array<std::size_t, 5>;

/// `sizes` are in `order` in the op's tensor, and lie `leads` into cuDNN's, of `padded` sizes.
CudnnLayout lay_out(const CudnnAxes& sizes, const AxisOrder& order, const CudnnAxes& leads,
                    const CudnnAxes& padded, DataFormat format) {
  const CudnnAxes strides = packed_strides(padded, format);
  CudnnLayout layout = {{}, {}, 0, 1, sizes != padded, false};
  std::int64_t stride = 1;
  for (std::size_t i = order.size(); i-- > 0;) {
    const std::size_t axis = order[i];
    layout.loops[i] = {sizes[axis], stride, strides[axis]};
    layout.axes[i] = {leads[axis], sizes[axis], padded[axis] - sizes[axis] - leads[axis]};
    layout.start += std::int64_t{leads[axis]} * strides[axis];
    if (padded[axis] > 1 && strides[axis] != layout.count) layout.is_permuted = true;
    layout.count *= padded[axis];
    stride *= sizes[axis];
  }
  return layout;
}

std::array<CudnnLayout, 3> lay_out(const Convolution& conv, DataFormat format) {
  const auto& [depth, rows, columns] = conv.axes;
  const AxisOrder images =
      conv.format == DataFormat::NHWC ? AxisOrder{0, 2, 3, 4, 1} : AxisOrder{0, 1, 2, 3, 4};
  const CudnnAxes y = output_sizes(conv);
  const CudnnAxes filter = filter_sizes(conv);
  return {lay_out(y, images, {}, y, format),
          lay_out({conv.batch, conv.channels, depth.input, rows.input, columns.input}, images,
                  {0, 0, depth.lead, rows.lead, columns.lead}, padded_input_sizes(conv), format),
          lay_out(filter, {2, 3, 4, 1, 0}, {}, filter, format)};
}

std::byte* first_element(const CudnnLayout& layout, std::size_t size, void* data) {
  return static_cast<std::byte*>(data) + static_cast<std::size_t>(layout.start) * size;
}

Status copy_to_cudnn(Launch& launch, const CudnnLayout& layout, std::size_t size, const void* from,
                     void* to) {
  if (layout.is_padded) {
    if (!layout.is_permuted) {
      return launch.check(copy_padded(launch, size, layout.axes, from, nullptr, to));
    }
    TFE_TRY(launch.check(repeat_element(launch, size, layout.count, nullptr, to)));
  }
  return launch.check(
      copy_strided(launch, size, layout.loops, from, first_element(layout, size, to)));
}

Status copy_from_cudnn(Launch& launch, const CudnnLayout& layout, std::size_t size, void* from,
                       void* to) {
  std::array<CopyLoop, 5> loops = layout.loops;
  for (CopyLoop& loop : loops) std::swap(loop.from_stride, loop.to_stride);
  return launch.check(copy_strided(launch, size, loops, first_element(layout, size, from), to));
}

/// Unlike an op's scratch, it is freed at the end of its scope.
class BorrowedBlock {
 public:
  BorrowedBlock() = default;
  BorrowedBlock(const BorrowedBlock&) = delete;
  BorrowedBlock& operator=(const BorrowedBlock&) = delete;
  ~BorrowedBlock() {
    if (block_ != nullptr) memory_->release(block_, bytes_);
  }

  /// At most once. No bytes are null.
  Result<void*> allocate(DeviceMemory& memory, std::size_t bytes) {
    memory_ = &memory;
    bytes_ = bytes;
    if (bytes > 0) block_ = TFE_TRY(memory.allocate(bytes));
    return block_;
  }

 private:
  DeviceMemory* memory_ = nullptr;
  void* block_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace

ArrangedConv::ArrangedConv(const Convolution& conv, DataFormat format, DescribedConv described)
    : described_(std::move(described)),
      result_(conv.result),
      element_size_(size_of(conv.dtype)),
      layouts_(lay_out(conv, format)) {}

Result<ArrangedConv> ArrangedConv::make(Launch& launch, const Convolution& conv,
                                        DataFormat format) {
  DescribedConv described = TFE_TRY(DescribedConv::make(launch, conv, format));
  return ArrangedConv(conv, format, std::move(described));
}

Status ArrangedConv::run(Launch& launch, cudnnHandle_t handle, const ConvAlgorithm& algorithm,
                         const ConvOperands& operands) const {
  DeviceMemory& memory = Gpu::at(launch.ordinal()).memory;
  BorrowedBlock workspace_block;
  void* workspace = TFE_TRY(workspace_block.allocate(memory, algorithm.workspace));

  const auto result = static_cast<std::size_t>(result_);
  const std::array<void*, 3> given = {operands.y, operands.x, operands.filter};
  std::array<void*, 3> used = given;
  std::array<BorrowedBlock, 3> copies;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const CudnnLayout& layout = layouts_[i];
    if (!layout.is_padded && !layout.is_permuted && is_aligned_for_cudnn(given[i])) continue;
    used[i] =
        TFE_TRY(copies[i].allocate(memory, static_cast<std::size_t>(layout.count) * element_size_));
    if (i != result || operands.accumulates) {
      TFE_TRY(copy_to_cudnn(launch, layout, element_size_, given[i], used[i]));
    }
  }
  const ConvOperands arranged = {
      .x = used[1], .filter = used[2], .y = used[0], .accumulates = operands.accumulates};
  TFE_TRY(check_cudnn(launch, described_.run(handle, algorithm, arranged, workspace)));
  if (used[result] == given[result]) return {};
  return copy_from_cudnn(launch, layouts_[result], element_size_, used[result], given[result]);
}

}  // namespace tfe::detail::gpu
