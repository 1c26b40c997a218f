// cuDNN's max pooling is not used: it turns minus infinity into the lowest finite value, and
// doesn't say which of equal maxima gets the gradient.

#include <limits>

#include "pool_windows.cuh"

namespace tfe::detail::gpu {
namespace {

template <class T>
__device__ bool pool_is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

/// A term of a gradient, added in the type that wraps around if it is an integer.
template <class T>
__device__ T add_pool_term(T sum, T term) {
  if constexpr (is_integer<T>) {
    using Unsigned = std::make_unsigned_t<T>;
    return static_cast<T>(static_cast<Unsigned>(sum) + static_cast<Unsigned>(term));
  } else {
    return sum + term;
  }
}

template <class Form>
using Positions = Pack<typename Form::Index, Form::width>;

/// For each channel, the position of the pack with the window's first maximum or first NaN; -1 if
/// the window is all padding.
template <class Form>
__device__ Positions<Form> first_maxima(const typename Form::Grid& grid,
                                        const typename Form::Elements* x,
                                        const PoolPixel<typename Form::Index>& at) {
  const auto rows = window_of(grid.rows, at.row);
  const auto columns = window_of(grid.columns, at.column);
  Computed<typename Form::Element> best[static_cast<std::size_t>(Form::width)] = {};
  Positions<Form> chosen;
  for (auto& position : chosen.items) position = -1;
  for (auto row = rows.begin; row < rows.end; ++row) {
    for (auto column = columns.begin; column < columns.end; ++column) {
      const auto position = grid.input_at(at, row, column);
      const typename Form::Elements values = x[position];
      TFE_DETAIL_UNROLL
      for (int i = 0; i < Form::width; ++i) {
        const auto value = widen(values.items[i]);
        if (chosen.items[i] < 0 || (!(value <= best[i]) && !pool_is_nan(best[i]))) {
          best[i] = value;
          chosen.items[i] = position;
        }
      }
    }
  }
  return chosen;
}

template <class Form>
__global__ void pool_maxima_kernel(typename Form::Grid grid,
                                   const typename Form::Elements* __restrict__ x,
                                   typename Form::Elements* __restrict__ y) {
  using T = typename Form::Element;
  using Limits = std::numeric_limits<Computed<T>>;
  constexpr Computed<T> lowest = Limits::lowest();
  constexpr Computed<T> least = is_integer<T> ? lowest : -Limits::infinity();
  for (std::int64_t output = thread_index(); output < grid.outputs; output += thread_count()) {
    const auto at = grid.output_pixel(output);
    const auto rows = window_of(grid.rows, at.row);
    const auto columns = window_of(grid.columns, at.column);
    Computed<T> best[static_cast<std::size_t>(Form::width)];
    for (auto& value : best) value = rows.size() == 0 || columns.size() == 0 ? lowest : least;
    for (auto row = rows.begin; row < rows.end; ++row) {
      for (auto column = columns.begin; column < columns.end; ++column) {
        const typename Form::Elements values = x[grid.input_at(at, row, column)];
        TFE_DETAIL_UNROLL
        for (int i = 0; i < Form::width; ++i) {
          const auto value = widen(values.items[i]);
          best[i] = best[i] > value || pool_is_nan(best[i]) ? best[i] : value;
        }
      }
    }
    typename Form::Elements result;
    TFE_DETAIL_UNROLL
    for (int i = 0; i < Form::width; ++i) result.items[i] = narrow<T>(best[i]);
    y[output] = result;
  }
}

/// The inputs from an output's window up to the next one's.
template <class Index>
__device__ PoolSpan<Index> cell_of(const PoolAxis<Index>& axis, Index output) {
  return {window_of(axis, output).begin,
          output + 1 < axis.output ? window_of(axis, output + 1).begin : axis.input};
}

/// For windows that don't overlap, whose cells tile the input.
template <class Form>
__global__ void fill_cells_kernel(typename Form::Grid grid,
                                  const typename Form::Elements* __restrict__ x,
                                  const typename Form::Elements* __restrict__ dy,
                                  typename Form::Elements* __restrict__ dx) {
  using T = typename Form::Element;
  for (std::int64_t output = thread_index(); output < grid.outputs; output += thread_count()) {
    const auto at = grid.output_pixel(output);
    const Positions<Form> chosen = first_maxima<Form>(grid, x, at);
    typename Form::Elements gradient = dy[output];
    // The CPU adds to zero, which drops the sign of a zero.
    for (T& item : gradient.items) item = narrow<T>(Computed<T>{} + widen(item));
    const auto rows = cell_of(grid.rows, at.row);
    const auto columns = cell_of(grid.columns, at.column);
    for (auto row = rows.begin; row < rows.end; ++row) {
      for (auto column = columns.begin; column < columns.end; ++column) {
        const auto position = grid.input_at(at, row, column);
        typename Form::Elements result;
        TFE_DETAIL_UNROLL
        for (int i = 0; i < Form::width; ++i) {
          result.items[i] = chosen.items[i] == position ? gradient.items[i] : T{};
        }
        dx[position] = result;
      }
    }
  }
}

template <class Form>
__global__ void find_maxima_kernel(typename Form::Grid grid,
                                   const typename Form::Elements* __restrict__ x,
                                   Positions<Form>* __restrict__ maxima) {
  for (std::int64_t output = thread_index(); output < grid.outputs; output += thread_count()) {
    maxima[output] = first_maxima<Form>(grid, x, grid.output_pixel(output));
  }
}

/// Each input sums the gradients of the windows that chose it, in the CPU's order.
template <class Form>
__global__ void collect_from_windows_kernel(typename Form::Grid grid,
                                            const Positions<Form>* __restrict__ maxima,
                                            const typename Form::Elements* __restrict__ dy,
                                            typename Form::Elements* __restrict__ dx) {
  using T = typename Form::Element;
  for (std::int64_t input = thread_index(); input < grid.inputs; input += thread_count()) {
    const auto at = grid.input_pixel(input);
    const auto rows = windows_over(grid.rows, at.row);
    const auto columns = windows_over(grid.columns, at.column);
    const auto position = static_cast<typename Form::Index>(input);
    Computed<T> sums[static_cast<std::size_t>(Form::width)] = {};
    for (auto row = rows.begin; row < rows.end; ++row) {
      for (auto column = columns.begin; column < columns.end; ++column) {
        const auto output = grid.output_at(at, row, column);
        const Positions<Form> chosen = maxima[output];
        const typename Form::Elements gradient = dy[output];
        TFE_DETAIL_UNROLL
        for (int i = 0; i < Form::width; ++i) {
          if (chosen.items[i] == position)
            sums[i] = add_pool_term(sums[i], widen(gradient.items[i]));
        }
      }
    }
    typename Form::Elements result;
    TFE_DETAIL_UNROLL
    for (int i = 0; i < Form::width; ++i) result.items[i] = narrow<T>(sums[i]);
    dx[input] = result;
  }
}

template <class T>
__global__ void pick_at_maxima_kernel(PoolGrid<std::int64_t> grid, const Pack<T, 1>* __restrict__ x,
                                      const T* __restrict__ ddx, T* __restrict__ ddy) {
  for (std::int64_t output = thread_index(); output < grid.outputs; output += thread_count()) {
    const std::int64_t chosen =
        first_maxima<GeneralPoolForm<T>>(grid, x, grid.output_pixel(output)).items[0];
    ddy[output] = chosen < 0 ? T{} : ddx[chosen];
  }
}

/// Whether windows are apart, and near enough that a thread's cell is about as small as its window.
bool has_small_cells(const PoolAxis<std::int64_t>& axis) {
  return axis.stride >= axis.window && axis.stride <= 4 * axis.window;
}

}  // namespace

ErrorCode pool_maxima(Queue& queue, const Pool& pool, const void* x, void* y) {
  return with_pool_form<numbers>(pool, {x, y}, [&]<class Form>(Form) {
    const auto grid = Form::grid(pool);
    return launch_each(queue, pool_maxima_kernel<Form>, grid.outputs, grid, Form::packs(x),
                       Form::packs(y));
  });
}

ErrorCode send_to_maxima(Queue& queue, const Pool& pool, const void* x, const void* dy, void* dx) {
  return with_pool_form<numbers>(pool, {x, dy, dx}, [&]<class Form>(Form) -> ErrorCode {
    const auto grid = Form::grid(pool);
    if constexpr (sizeof(typename Form::Index) == 4) {
      if (grid.outputs > 0 && has_small_cells(pool.rows) && has_small_cells(pool.columns)) {
        return launch_each(queue, fill_cells_kernel<Form>, grid.outputs, grid, Form::packs(x),
                           Form::packs(dy), Form::packs(dx));
      }
    }
    auto* maxima = queue.scratch<Positions<Form>>(grid.outputs);
    if (maxima == nullptr) return out_of_memory;
    TFE_DETAIL_LAUNCHED(
        launch_each(queue, find_maxima_kernel<Form>, grid.outputs, grid, Form::packs(x), maxima));
    return launch_each(queue, collect_from_windows_kernel<Form>, grid.inputs, grid, maxima,
                       Form::packs(dy), Form::packs(dx));
  });
}

ErrorCode pick_at_maxima(Queue& queue, const Pool& pool, const void* x, const void* ddx,
                         void* ddy) {
  return with_dtype<numbers>(pool.dtype, [&]<class T>(std::type_identity<T>) {
    using Form = GeneralPoolForm<T>;
    return launch_each(queue, pick_at_maxima_kernel<T>, pool.outputs(), Form::grid(pool),
                       Form::packs(x), static_cast<const T*>(ddx), static_cast<T*>(ddy));
  });
}

}  // namespace tfe::detail::gpu
