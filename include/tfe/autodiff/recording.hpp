#pragma once

// The calls that a tape has recorded. They are a flat list, so neither walking nor freeing a long
// chain recurses.

#include <cstddef>
#include <vector>

#include "tfe/autodiff/slot_map.hpp"
#include "tfe/runtime/backward.hpp"

namespace tfe::detail {

/// One recorded call. Its inputs, then its outputs, are a run of the recording's edges.
struct RecordedCall {
  const OpInfo* op;
  OwnedAttrs attrs;
  AnchorPtr device;
  Location location;
  std::size_t first_edge, inputs, outputs;
};

struct Recording {
  SlotMap slots;
  std::vector<RecordedCall> calls;
  std::vector<SavedTensor> edges;
  /// Per edge; `SlotMap::none` for a tensor that is not watched.
  std::vector<std::size_t> edge_slots;

  [[nodiscard]] std::size_t slot_of(const AnyTensor& tensor) const {
    return slots.find(data_of(tensor)->identity.load(std::memory_order_relaxed));
  }
};

}  // namespace tfe::detail
