// Average pooling in cuDNN.

#include <algorithm>

#include "library.hpp"

namespace tfe::detail::gpu {
namespace {

bool suits_cudnn(const WindowAxis& axis) {
  constexpr std::int64_t largest_window = 256;
  const std::int64_t room = axis.input + 2 * axis.pad_before - axis.window;
  return std::max(axis.window, axis.stride) <= largest_window && room >= 0 &&
         axis.input <= INT32_MAX - 2 * largest_window && room / axis.stride + 1 == axis.output;
}

bool suits_cudnn(const Averaging& pool) {
  const auto& [batch, rows, columns, channels] = pool.window;
  // cuDNN may lay these along the short axes of a grid.
  constexpr std::int64_t most_planes = 65535;
  const std::int64_t pixels = std::max(rows.input * columns.input, rows.output * columns.output);
  return pool.dtype != DType::BFloat16 && suits_cudnn(rows) && suits_cudnn(columns) &&
         std::max(batch, channels) <= most_planes &&
         batch * channels * pixels <= cudnn_element_limit.load(std::memory_order_relaxed) &&
         is_aligned_for_cudnn(pool.x) && is_aligned_for_cudnn(pool.y);
}

}  // namespace

Result<bool> average_in_cudnn(Launch& launch, const Averaging& pool) {
  if (!suits_cudnn(pool)) return false;
  const WindowAxis& rows = pool.window.rows;
  const WindowAxis& columns = pool.window.columns;
  const auto as_int = [](std::int64_t size) { return static_cast<int>(size); };
  const auto describe = [&](std::int64_t WindowAxis::* side) {
    return describe_tensor(launch, pool.dtype,
                           {as_int(pool.window.batch), as_int(pool.window.channels), 1,
                            as_int(rows.*side), as_int(columns.*side)},
                           false, pool.format);
  };
  const TensorDescriptor x = TFE_TRY(describe(&WindowAxis::input));
  const TensorDescriptor y = TFE_TRY(describe(&WindowAxis::output));
  const auto window =
      TFE_TRY(create_in_cudnn<cudnnDestroyPoolingDescriptor>(launch, cudnnCreatePoolingDescriptor));
  TFE_TRY(check_cudnn(
      launch, cudnnSetPooling2dDescriptor(
                  window.get(), CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, CUDNN_PROPAGATE_NAN,
                  as_int(rows.window), as_int(columns.window), as_int(rows.pad_before),
                  as_int(columns.pad_before), as_int(rows.stride), as_int(columns.stride))));

  const CudnnSession session = TFE_TRY(CudnnSession::begin(launch));
  const void* one = cudnn_scale(pool.dtype, true);
  const void* zero = cudnn_scale(pool.dtype, false);
  // An average's gradient doesn't depend on the forward tensors, so the gradients stand for them.
  const cudnnStatus_t status =
      pool.backwards ? cudnnPoolingBackward(session.handle, window.get(), one, y.get(), pool.y,
                                            y.get(), pool.y, x.get(), pool.x, zero, x.get(), pool.x)
                     : cudnnPoolingForward(session.handle, window.get(), one, x.get(), pool.x, zero,
                                           y.get(), pool.y);
  // cuDNN has limits that it doesn't state, and reports some as bad parameters or failed launches.
  return status == CUDNN_STATUS_SUCCESS;
}

}  // namespace tfe::detail::gpu
