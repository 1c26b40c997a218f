#include "tfe/cuda/reductions.hpp"

#include <cstddef>
#include <cstdint>

#include "../kernel_table.hpp"

namespace tfe::detail::gpu {
namespace {

/// The axes in [first, last) as one.
AxisLines lines_along(const Shape& shape, int first, int last) {
  return {shape.num_elements(0, first), shape.num_elements(first, last),
          shape.num_elements(last, shape.rank())};
}

AxisLines lines_along(const Shape& shape, std::int64_t axis) {
  const int first = from_front(axis, shape.rank());
  return lines_along(shape, first, first + 1);
}

/// Reduces, in `sizes`, the run of neighbouring `axes` that leaves the least for later passes.
AxisLines take_longest_run(Shape& sizes, const Axes& axes) {
  int best_first = 0;
  int best_last = 0;
  for (int first = 0, last = 0; first < sizes.rank(); first = ++last) {
    while (last < sizes.rank() && (sizes[last] == 1 || axes.contains(last, sizes.rank()))) ++last;
    if (sizes.num_elements(first, last) > sizes.num_elements(best_first, best_last)) {
      best_first = first;
      best_last = last;
    }
  }
  const AxisLines lines = lines_along(sizes, best_first, best_last);
  for (int axis = best_first; axis < best_last; ++axis) sizes[axis] = 1;
  return lines;
}

}  // namespace

Status run_reduction(Launch& launch, ReduceKind how, bool averages, const Axes& axes,
                     const AnyTensor& x, const AnyTensor& y) {
  if (y.size() == 0) return {};
  ReduceCall call = {how, {y.size(), 0, 1}, x.dtype(), address_of(x), y.dtype(), address_of(y)};
  for (Shape sizes = x.shape(); x.size() > 0;) {
    call.lines = take_longest_run(sizes, axes);
    const std::int64_t left = call.lines.outer * call.lines.inner;
    if (left == y.size()) break;
    ReduceCall early = call;
    early.result = partial_dtype(how, call.dtype);
    early.y = launch.scratch<std::byte>(left * static_cast<std::int64_t>(size_of(early.result)));
    TFE_TRY(launch.check(early.y != nullptr ? reduce_lines(launch, early) : out_of_memory));
    call.dtype = early.result;
    call.x = early.y;
  }
  if (averages) call.mean_of = x.size() / y.size();
  return launch.check(reduce_lines(launch, call));
}

Status run_arg_reduction(Launch& launch, ReduceKind how, std::int64_t axis, const AnyTensor& x,
                         const AnyTensor& y) {
  if (y.size() == 0) return {};
  return launch.check(reduce_lines(launch, {how, lines_along(x.shape(), axis), x.dtype(),
                                            address_of(x), y.dtype(), address_of(y)}));
}

Status run_scan(Launch& launch, ScanKind how, const Scan::Attrs& attrs, const void* links,
                const AnyTensor& x, const AnyTensor& y) {
  if (y.size() == 0) return {};
  return launch.check(
      scan_lines(launch, {how, lines_along(x.shape(), attrs.axis), attrs.exclusive, attrs.reverse,
                          x.dtype(), address_of(x), address_of(y), links}));
}

void add_reductions(KernelTable& table) {
  table.add(ReduceOps{});
  table.add(ArgReduceOps{});
  table.add(ScanOps{});
  table.add(RecurrenceOps{});
}

}  // namespace tfe::detail::gpu
