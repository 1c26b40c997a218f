#pragma once

#include <cstdint>
#include <string_view>

#include "tfe/core/view.hpp"
#include "tfe/cpu/strided.hpp"

namespace tfe::detail {

/// Fails at the first index outside [0, limit), which the message calls a `what`.
inline Status check_indices(const Workers& workers, IndexView indices, std::int64_t limit,
                            std::string_view what) {
  return workers.parallel_for(indices.size(), light_grain,
                              [&](std::int64_t begin, std::int64_t end) -> Status {
                                for (std::int64_t i = begin; i < end; ++i) {
                                  if (indices[i] >= 0 && indices[i] < limit) continue;
                                  return invalid_argument("{} {} at position {} is not in [0, {})",
                                                          what, indices[i], i, limit);
                                }
                                return {};
                              });
}

}  // namespace tfe::detail
