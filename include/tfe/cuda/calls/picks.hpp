#pragma once

// Reading and writing the rows that indices pick.

#include <cstddef>
#include <cstdint>

#include "tfe/cuda/calls/queue.hpp"

namespace tfe::detail::gpu {

/// Rows of an array of [tables, entries, width] elements. Each run of `tables_per_batch` tables has
/// `per_table` indices of its own, so that the rows make an array of [tables, per_table, width].
struct Picks {
  Indices indices;
  /// Of the indices. An array without elements still has them checked.
  std::int64_t count;
  std::int64_t entries;
  std::int64_t width;
  std::int64_t per_table = count;
  std::int64_t tables = 1;
  std::int64_t tables_per_batch = 1;
  /// Hears of the indices outside [0, entries), which pick nothing. It may be null.
  FaultSink sink{};
  /// Whether a negative index picks nothing without being a fault.
  bool allows_negative = false;
};

/// What goes into the picked rows.
struct Updates {
  const void* data;
  DType dtype;
  /// Whether one element stands for them all.
  bool is_scalar = false;
  Guard guard{};
};

/// Reports the bad indices, and does nothing else.
ErrorCode check_picks(Queue& queue, const Picks& picks);

/// A row that picks nothing is zeros.
ErrorCode copy_picked(Queue& queue, const Picks& picks, DType dtype, const void* source,
                      void* rows);

/// Makes `target` a copy of `source`, or zeros if that is null.
ErrorCode start_scatter(Queue& queue, const void* source, void* target, std::size_t bytes);

/// Of several updates for one row, the last wins.
ErrorCode overwrite_picked(Queue& queue, const Picks& picks, const Updates& updates, void* target);

/// For `numbers`, and for bools, which are or-ed. Updates for one row add up in no fixed order.
ErrorCode add_to_picked(Queue& queue, const Picks& picks, const Updates& updates, bool subtracts,
                        void* target);

struct HotLayout {
  /// The output is [outer, depth, inner], and the indices are [outer, inner].
  std::int64_t outer, depth, inner;
};

/// `output` starts a block of memory.
ErrorCode fill_one_hot(Queue& queue, Indices indices, const HotLayout& layout, DType dtype,
                       const void* on, const void* off, void* output);

}  // namespace tfe::detail::gpu
