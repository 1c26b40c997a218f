#include "tfe/cuda/indexing.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "../kernel_table.hpp"
#include "tfe/cuda/calls/coordinates.hpp"
#include "tfe/cuda/calls/picks.hpp"
#include "tfe/cuda/calls/sort.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail::gpu {
namespace {

/// Entries along the first axis of `table`.
Picks first_axis_picks(const Shape& table, IndexView indices) {
  return {indices_of(indices), indices.size(), table[0], table.num_elements(1, table.rank())};
}

Result<Picks> gather_picks(Launch& launch, const GatherOptions& options, const Shape& source,
                           IndexView indices) {
  const GatherLayout layout(options, source, indices.shape());
  Picks picks = {indices_of(indices), indices.size(), layout.entries,         layout.width,
                 layout.picks,        layout.tables,  layout.tables_per_batch};
  if (picks.count > 0) picks.sink = TFE_TRY(expect_bad_indices(launch, picks.entries, "index"));
  return picks;
}

Result<Picks> segment_picks(Launch& launch, const Shape& segments, IndexView ids) {
  Picks picks = first_axis_picks(segments, ids);
  picks.allows_negative = true;
  if (picks.count == 0) return picks;
  picks.sink =
      TFE_TRY(launch.expect_faults([count = picks.entries](std::int64_t position, std::int64_t id) {
        return segment_id_too_high(id, position, count);
      }));
  return picks;
}

std::span<const std::int64_t> leading_sizes(const Shape& shape, int count) {
  return {shape.begin(), static_cast<std::size_t>(count)};
}

/// Lists of coordinates into a tensor, as rows of it seen as a matrix.
Result<Picks> coordinate_picks(Launch& launch, const Shape& x, IndexView lists) {
  const int last = lists.shape().rank() - 1;
  const auto depth = static_cast<int>(lists.shape()[last]);
  Picks picks = {indices_of(lists), lists.shape().num_elements(0, last), x.num_elements(0, depth),
                 x.num_elements(depth, x.rank())};
  if (picks.count == 0) return picks;
  FaultSink sink{};
  if (depth > 0) {
    sink = TFE_TRY(launch.expect_faults([x, depth](std::int64_t position, std::int64_t index) {
      return bad_coordinate(index, position / depth, static_cast<int>(position % depth), x);
    }));
  }
  if (depth == 1) {
    picks.sink = sink;
    return picks;
  }
  auto* rows = launch.scratch<std::int64_t>(picks.count);
  if (rows == nullptr) TFE_TRY(launch.check(out_of_memory));
  TFE_TRY(launch.check(flatten_coordinates(launch, picks.indices, picks.count,
                                           leading_sizes(x, depth), sink, rows)));
  picks.indices = {rows, DType::Int64};
  return picks;
}

Status read_picked(Launch& launch, const Picks& picks, const AnyTensor& source,
                   const AnyTensor& rows) {
  return launch.check(
      copy_picked(launch, picks, source.dtype(), address_of(source), address_of(rows)));
}

Status write_picked(Launch& launch, const Picks& picks, Scattering how, const Updates& updates,
                    void* target) {
  return launch.check(
      how == Scattering::Overwrites
          ? overwrite_picked(launch, picks, updates, target)
          : add_to_picked(launch, picks, updates, how == Scattering::Subtracts, target));
}

Status scatter_afresh(Launch& launch, const Picks& picks, Scattering how, const void* start,
                      const AnyTensor& updates, const AnyTensor& y) {
  TFE_TRY(launch.check(start_scatter(launch, start, address_of(y), data_of(y)->bytes())));
  return write_picked(launch, picks, how, {address_of(updates), updates.dtype()}, address_of(y));
}

Result<IdSurvey> read_survey(Launch& launch, IndexView ids, std::int64_t first,
                             std::int64_t count) {
  auto* on_gpu = launch.scratch<IdSurvey>(1);
  if (on_gpu == nullptr) TFE_TRY(launch.check(out_of_memory));
  const std::byte* start = static_cast<const std::byte*>(ids.data()) +
                           static_cast<std::size_t>(first) * size_of(ids.dtype());
  TFE_TRY(launch.check(survey_ids(launch, {start, ids.dtype()}, count, on_gpu)));
  IdSurvey survey{};
  TFE_TRY(launch.read_now(&survey, on_gpu, sizeof survey));
  return survey;
}

}  // namespace

Status run_gather(KernelContext& context, const GatherOptions& options, const AnyTensor& x,
                  IndexView indices, const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  return read_picked(launch, TFE_TRY(gather_picks(launch, options, x.shape(), indices)), x, y);
}

Status run_gather_grad(KernelContext& context, const GatherOptions& options, const AnyTensor& dy,
                       IndexView indices, const AnyTensor& dx) {
  Launch& launch = Launch::of(context);
  const Picks picks = TFE_TRY(gather_picks(launch, options, dx.shape(), indices));
  return scatter_afresh(launch, picks, Scattering::Adds, nullptr, dy, dx);
}

Status run_one_hot(KernelContext& context, std::int64_t axis, IndexView indices,
                   const AnyTensor& on, const AnyTensor& off, const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  const Shape& shape = y.shape();
  const int hot = from_front(axis, shape.rank());
  const HotLayout layout = {shape.num_elements(0, hot), shape[hot],
                            shape.num_elements(hot + 1, shape.rank())};
  return launch.check(fill_one_hot(launch, indices_of(indices), layout, y.dtype(), address_of(on),
                                   address_of(off), address_of(y)));
}

Status run_gather_nd(KernelContext& context, const AnyTensor& x, IndexView indices,
                     const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  return read_picked(launch, TFE_TRY(coordinate_picks(launch, x.shape(), indices)), x, y);
}

Status run_scatter_nd(KernelContext& context, Scattering how, const void* start, IndexView indices,
                      const AnyTensor& updates, const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  const Picks picks = TFE_TRY(coordinate_picks(launch, y.shape(), indices));
  return scatter_afresh(launch, picks, how, start, updates, y);
}

Status run_variable_scatter(KernelContext& context, Scattering how, const AnyTensor& resource,
                            IndexView indices, const AnyTensor& updates) {
  Launch& launch = Launch::of(context);
  VariableUpdate<1> update;
  TFE_TRY(update.lock({&resource}));
  TFE_TRY(scattered_width(update.value(0), indices.shape(), updates));
  if (indices.size() == 0) return {};
  const Picks picks = first_axis_picks(update.value(0).shape(), indices);
  TFE_TRY(check_indices(launch, indices, picks.entries, "index"));
  TFE_TRY(update.make_writable());
  const Guard guard = TFE_TRY(launch.guard());
  return write_picked(launch, picks, how,
                      {address_of(updates), updates.dtype(), updates.rank() == 0, guard},
                      address_of(update.value(0)));
}

Status run_segments(KernelContext& context, SegmentRule rule, const AnyTensor& x, IndexView ids,
                    const AnyTensor& y) {
  Launch& launch = Launch::of(context);
  const Picks picks = rule.is_sorted ? first_axis_picks(y.shape(), ids)
                                     : TFE_TRY(segment_picks(launch, y.shape(), ids));
  return launch.check(
      combine_segments(launch, picks, rule, x.dtype(), address_of(x), address_of(y)));
}

Status run_spread_segments(KernelContext& context, const AnyTensor& segments, IndexView ids,
                           const AnyTensor& rows) {
  Launch& launch = Launch::of(context);
  return read_picked(launch, TFE_TRY(segment_picks(launch, segments.shape(), ids)), segments, rows);
}

Result<Shape> sorted_segments_shape(KernelContext& context, const Shape& x, IndexView ids) {
  if (ids.size() == 0) return x;
  Launch& launch = Launch::of(context);
  const IdSurvey survey = TFE_TRY(read_survey(launch, ids, 0, ids.size()));
  TFE_TRY(check_segment_ends(survey.first, survey.last));
  if (survey.descent != IdSurvey::in_order) {
    const auto position = static_cast<std::int64_t>(survey.descent);
    const IdSurvey pair = TFE_TRY(read_survey(launch, ids, position, 2));
    return segment_id_out_of_order(pair.last, position + 1, pair.first);
  }
  Shape segments = x;
  segments[0] = survey.last + 1;
  return segments;
}

Status run_where(KernelContext& context, const AnyTensor& x, Output<std::int64_t> output) {
  if (x.size() == 0) {
    TFE_TRY(output.allocate({0, x.rank()}));
    return {};
  }
  Launch& launch = Launch::of(context);
  // A warp takes a stretch, and a multiprocessor holds 64 warps.
  const std::int64_t stretches =
      std::min(x.size() / 1024 + 1, std::int64_t{launch.multiprocessors} * 64);
  const SearchedElements elements = {address_of(x), x.dtype(), x.size(), stretches};
  auto* counts = launch.scratch<std::int64_t>(stretches);
  if (counts == nullptr) return launch.check(out_of_memory);
  TFE_TRY(launch.check(count_nonzero(launch, elements, counts)));
  std::vector<std::int64_t> sums(static_cast<std::size_t>(stretches) + 1);
  TFE_TRY(launch.read_now(&sums[1], counts, (sums.size() - 1) * sizeof(std::int64_t)));
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const View<std::int64_t> lists = TFE_TRY(output.allocate({sums.back(), x.rank()}));
  if (lists.size() == 0) return {};
  const std::int64_t* first_lists = nullptr;
  if (stretches > 1) {
    first_lists = launch.upload(sums.data(), stretches);
    if (first_lists == nullptr) return launch.check(out_of_memory);
  }
  return launch.check(list_nonzero(launch, elements, leading_sizes(x.shape(), x.rank()),
                                   first_lists, lists.data()));
}

Status run_sort(KernelContext& context, bool descending, const AnyTensor& x,
                const AnyTensor& values, const AnyTensor& positions) {
  if (values.size() == 0) return {};
  Launch& launch = Launch::of(context);
  const std::int64_t length = x.shape()[x.rank() - 1];
  return launch.check(sort_rows(launch, {.elements = address_of(x),
                                         .dtype = x.dtype(),
                                         .rows = x.size() / length,
                                         .length = length,
                                         .taken = values.shape()[x.rank() - 1],
                                         .descending = descending,
                                         .values = address_of(values),
                                         .positions = address_of(positions),
                                         .position_dtype = positions.dtype()}));
}

void add_indexing(KernelTable& table) {
  table.add(GatherOps{});
  table.add(ScatterOps{});
  table.add(UnsortedSegmentOps{});
  table.add(SegmentOps{});
  table.add(SortOps{});
  table.add<ops::ResourceScatterAdd, ops::ResourceScatterSub, ops::ResourceScatterUpdate,
            ops::Where>();
}

}  // namespace tfe::detail::gpu
