#include "../cudnn/calls.hpp"
#include "tfe/cuda/calls/pool.hpp"
#include "tfe/cuda/convolutions.hpp"

namespace tfe::detail::gpu {
namespace {

Pool pool_of(const WindowGeometry& window, DataFormat format, DType dtype) {
  const auto along = [](const WindowAxis& axis) {
    return PoolAxis<std::int64_t>{axis.input, axis.output, axis.window, axis.stride,
                                  axis.pad_before};
  };
  const bool channels_last = format == DataFormat::NHWC;
  return {dtype, channels_last ? window.batch : window.batch * window.channels, along(window.rows),
          along(window.columns), channels_last ? window.channels : 1};
}

/// Returns `call(launch, pool, x, others..., result)`, with the tensors' addresses.
template <class Call, class... Others>
Status follow_maxima(KernelContext& context, const Pooling::Attrs& attrs, const Call& call,
                     const AnyTensor& result, const AnyTensor& x, const Others&... others) {
  if (result.size() == 0) return {};
  const WindowGeometry window = TFE_TRY(Pooling::geometry(attrs, x.shape()));
  Launch& launch = Launch::of(context);
  return launch.check(call(launch, pool_of(window, attrs.data_format, x.dtype()), address_of(x),
                           address_of(others)..., address_of(result)));
}

Status average_windows(Launch& launch, const Pooling::Attrs& attrs, bool backwards,
                       const AnyTensor& x, const AnyTensor& y) {
  if ((backwards ? x : y).size() == 0) return {};
  const WindowGeometry window = TFE_TRY(Pooling::geometry(attrs, x.shape()));
  if (x.size() > 0 && y.size() > 0) {
    const bool done = TFE_TRY(average_in_cudnn(
        launch, {window, attrs.data_format, x.dtype(), backwards, address_of(x), address_of(y)}));
    if (done) return {};
  }
  const Pool pool = pool_of(window, attrs.data_format, x.dtype());
  return launch.check(backwards ? share_among_windows(launch, pool, address_of(y), address_of(x))
                                : pool_means(launch, pool, address_of(x), address_of(y)));
}

}  // namespace

Status run_max_pool(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& x,
                    const AnyTensor& y) {
  return follow_maxima(context, attrs, pool_maxima, y, x);
}

Status run_max_pool_grad(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& x,
                         const AnyTensor& dy, const AnyTensor& dx) {
  return follow_maxima(context, attrs, send_to_maxima, dx, x, dy);
}

Status run_max_pool_grad_grad(KernelContext& context, const Pooling::Attrs& attrs,
                              const AnyTensor& x, const AnyTensor& ddx, const AnyTensor& ddy) {
  return follow_maxima(context, attrs, pick_at_maxima, ddy, x, ddx);
}

Status run_avg_pool(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& x,
                    const AnyTensor& y) {
  return average_windows(Launch::of(context), attrs, false, x, y);
}

Status run_avg_pool_grad(KernelContext& context, const Pooling::Attrs& attrs, const AnyTensor& dy,
                         const AnyTensor& dx) {
  return average_windows(Launch::of(context), attrs, true, dx, dy);
}

}  // namespace tfe::detail::gpu
