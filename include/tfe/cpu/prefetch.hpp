#pragma once

#include <cstdint>

namespace tfe::detail {

/// Asks for the cache line that lies `bytes` past `at`, to keep more misses in flight than the
/// processor's own prefetcher does. That may be past the array, which a prefetch allows.
[[gnu::always_inline]] inline void prefetch_ahead(const void* at, std::int64_t bytes = 2048) {
  const auto address = reinterpret_cast<std::uintptr_t>(at) + static_cast<std::uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace tfe::detail
