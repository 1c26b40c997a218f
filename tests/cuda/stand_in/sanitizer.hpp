#pragma once

// What AddressSanitizer must be told about fibers and about the pretend devices' memory. The
// symbols are weak, so they are null in a program without it.

#include <cstddef>

extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
[[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
}

namespace stand_in {

[[gnu::always_inline]] inline void start_switch(void** frames, const void* stack,
                                                std::size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(frames, stack, bytes);
  }
}

[[gnu::always_inline]] inline void finish_switch(void* frames, const void** left_stack,
                                                 std::size_t* left_bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(frames, left_stack, left_bytes);
  }
}

inline void set_poisoned(const void* start, std::size_t bytes, bool poisoned) {
  if (__asan_poison_memory_region == nullptr) return;
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(start, bytes);
}

}  // namespace stand_in
