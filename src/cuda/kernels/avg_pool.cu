// Average pooling, for the cases that cuDNN doesn't take.

#include "pool_windows.cuh"

namespace tfe::detail::gpu {
namespace {

template <class Form>
__global__ void pool_means_kernel(typename Form::Grid grid,
                                  const typename Form::Elements* __restrict__ x,
                                  typename Form::Elements* __restrict__ y) {
  using T = typename Form::Element;
  for (std::int64_t output = thread_index(); output < grid.outputs; output += thread_count()) {
    const auto at = grid.output_pixel(output);
    const auto rows = window_of(grid.rows, at.row);
    const auto columns = window_of(grid.columns, at.column);
    Computed<T> totals[static_cast<std::size_t>(Form::width)] = {};
    for (auto row = rows.begin; row < rows.end; ++row) {
      // Summing by rows keeps the error of a large window small.
      Computed<T> sums[static_cast<std::size_t>(Form::width)] = {};
      for (auto column = columns.begin; column < columns.end; ++column) {
        const typename Form::Elements values = x[grid.input_at(at, row, column)];
        TFE_DETAIL_UNROLL
        for (int i = 0; i < Form::width; ++i) sums[i] += widen(values.items[i]);
      }
      TFE_DETAIL_UNROLL
      for (int i = 0; i < Form::width; ++i) totals[i] += sums[i];
    }
    const auto taps = rows.size() * columns.size();
    const auto divisor = static_cast<Computed<T>>(taps > 0 ? taps : 1);
    typename Form::Elements result;
    TFE_DETAIL_UNROLL
    for (int i = 0; i < Form::width; ++i) result.items[i] = narrow<T>(totals[i] / divisor);
    y[output] = result;
  }
}

template <class Form>
__global__ void share_among_windows_kernel(typename Form::Grid grid,
                                           const typename Form::Elements* __restrict__ dy,
                                           typename Form::Elements* __restrict__ dx) {
  using T = typename Form::Element;
  for (std::int64_t input = thread_index(); input < grid.inputs; input += thread_count()) {
    const auto at = grid.input_pixel(input);
    const auto rows = windows_over(grid.rows, at.row);
    const auto columns = windows_over(grid.columns, at.column);
    Computed<T> sums[static_cast<std::size_t>(Form::width)] = {};
    for (auto row = rows.begin; row < rows.end; ++row) {
      for (auto column = columns.begin; column < columns.end; ++column) {
        const auto taps = static_cast<Computed<T>>(window_of(grid.rows, row).size() *
                                                   window_of(grid.columns, column).size());
        const typename Form::Elements gradient = dy[grid.output_at(at, row, column)];
        TFE_DETAIL_UNROLL
        for (int i = 0; i < Form::width; ++i) sums[i] += widen(gradient.items[i]) / taps;
      }
    }
    typename Form::Elements result;
    TFE_DETAIL_UNROLL
    for (int i = 0; i < Form::width; ++i) result.items[i] = narrow<T>(sums[i]);
    dx[input] = result;
  }
}

}  // namespace

ErrorCode pool_means(Queue& queue, const Pool& pool, const void* x, void* y) {
  return with_pool_form<dtypes::floating>(pool, {x, y}, [&]<class Form>(Form) {
    const auto grid = Form::grid(pool);
    return launch_each(queue, pool_means_kernel<Form>, grid.outputs, grid, Form::packs(x),
                       Form::packs(y));
  });
}

ErrorCode share_among_windows(Queue& queue, const Pool& pool, const void* dy, void* dx) {
  return with_pool_form<dtypes::floating>(pool, {dy, dx}, [&]<class Form>(Form) {
    const auto grid = Form::grid(pool);
    return launch_each(queue, share_among_windows_kernel<Form>, grid.inputs, grid, Form::packs(dy),
                       Form::packs(dx));
  });
}

}  // namespace tfe::detail::gpu
