#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "tfe/cpu/conv/pool_windows.hpp"
#include "tfe/cpu/conv/taps.hpp"
#include "tfe/cpu/convert.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/ops/patches.hpp"

namespace tfe {
namespace detail {

/// Pairs a row of an image with one row of each patch in a row of patches. `visit(x, place, count)`
/// gets a run of pixels, and how many pixels after the first patch's row their copies start.
template <class Visit>
void for_each_run_in_row(const WindowGeometry& window, const Visit& visit) {
  const WindowAxis& columns = window.columns;
  const std::int64_t area = window.rows.window * columns.window;
  for (std::int64_t x = 0; x < columns.output;) {
    const WindowRun across = window_run(columns, x);
    const std::int64_t count = columns.dilation == 1 ? across.taps : 1;
    for (std::int64_t i = 0; i < across.outputs; ++i, ++x) {
      for (std::int64_t tap = 0; tap < across.taps; tap += count) {
        visit(across.first_input + i * columns.stride + tap * columns.dilation,
              x * area + across.first_tap + tap, count);
      }
    }
  }
}

/// The pixels in the patches of one output row.
inline std::int64_t patch_row_pixels(const WindowGeometry& window) {
  return window.columns.output * window.rows.window * window.columns.window;
}

/// Fills `patches`, which is not empty, from images with `pixel` bytes to a pixel.
inline Status copy_patches(const Workers& workers, const WindowGeometry& window, std::int64_t pixel,
                           const std::byte* images, std::byte* patches) {
  const WindowAxis& rows = window.rows;
  const std::int64_t row_bytes = patch_row_pixels(window) * pixel;
  const auto copy_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      std::fill_n(patches + row * row_bytes, row_bytes, std::byte{});
      const WindowRun down = window_run(rows, row % rows.output);
      for (std::int64_t tap = 0; tap < down.taps; ++tap) {
        const std::int64_t y =
            row / rows.output * rows.input + down.first_input + tap * rows.dilation;
        const std::byte* from = images + y * window.columns.input * pixel;
        std::byte* to =
            patches + row * row_bytes + (down.first_tap + tap) * window.columns.window * pixel;
        for_each_run_in_row(window, [&](std::int64_t x, std::int64_t place, std::int64_t count) {
          std::copy_n(from + x * pixel, count * pixel, to + place * pixel);
        });
      }
    }
  };
  return workers.parallel_for(window.batch * rows.output,
                              items_per_chunk(row_bytes, 4 * light_grain), copy_rows);
}

/// Fills `images` from `patches`, neither of which is empty, with `pixel` numbers to a pixel. One
/// thread makes a whole row, so an element gets its terms in the order of the patches.
template <class T>
Status fold_patches(const Workers& workers, const WindowGeometry& window, std::int64_t pixel,
                    const T* patches, T* images) {
  const WindowAxis& rows = window.rows;
  const std::int64_t row_size = window.columns.input * pixel;
  const std::int64_t patch_row_size = patch_row_pixels(window) * pixel;
  const auto fold_rows = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) {
      T* to = images + row * row_size;
      std::fill_n(to, row_size, T{});
      const std::int64_t y = row % rows.input;
      const IndexRange outputs = outputs_reaching(rows, {y, y + 1});
      for (std::int64_t output = outputs.begin; output < outputs.end; ++output) {
        const std::int64_t reach = y + rows.pad_before - output * rows.stride;
        if (reach % rows.dilation != 0) continue;
        const T* from = patches + (row / rows.input * rows.output + output) * patch_row_size +
                        reach / rows.dilation * window.columns.window * pixel;
        for_each_run_in_row(window, [&](std::int64_t x, std::int64_t place, std::int64_t count) {
          for (std::int64_t i = 0; i < count * pixel; ++i)
            to[x * pixel + i] += from[place * pixel + i];
        });
      }
    }
  };
  return workers.parallel_for(window.batch * rows.input,
                              items_per_chunk(std::max(row_size, patch_row_size)), fold_rows);
}

}  // namespace detail

template <class T>
struct Kernel<ops::ExtractImagePatches, Cpu, T> {
  static Status run(KernelContext& context, const ops::ExtractImagePatches::Attrs& attrs,
                    View<const T> images, View<T> patches) {
    if (patches.size() == 0) return {};
    const auto window = TFE_TRY(detail::patch_geometry(attrs, images.shape()));
    return detail::copy_patches(context, window, window.channels * std::int64_t{sizeof(T)},
                                reinterpret_cast<const std::byte*>(images.data()),
                                reinterpret_cast<std::byte*>(patches.data()));
  }
};

template <class T>
struct Kernel<detail::FoldPatches, Cpu, T> {
  static Status run(KernelContext& context, const detail::FoldPatches::Attrs& attrs,
                    View<const T> patches, View<T> images) {
    if (patches.size() == 0 || images.size() == 0) {
      return detail::fill_elements(context, images.data(), images.size(), T(0));
    }
    using Real = detail::RealOf<detail::Computed<T>>;
    const auto window = TFE_TRY(detail::patch_geometry(attrs.extract, images.shape()));
    const std::int64_t pixel = window.channels * (detail::is_complex<T> ? 2 : 1);
    const auto fold = [&](auto* from, auto* to) {
      return detail::fold_patches(context, window, pixel, reinterpret_cast<const Real*>(from),
                                  reinterpret_cast<Real*>(to));
    };
    return detail::compute_in<detail::Computed<T>>(context, fold, patches, images);
  }
};

}  // namespace tfe
