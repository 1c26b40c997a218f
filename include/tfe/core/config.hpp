#pragma once

#include <version>

#if __cplusplus < 202002L
#error "tfe needs C++20 or later: compile with -std=c++20"
#endif

#if !defined(__GNUC__)
#error "tfe needs GCC or Clang"
#endif

// Failure and set-up paths, kept out of their callers so that hot code stays small.
#define TFE_DETAIL_COLD [[gnu::cold, gnu::noinline]]

// Follows a function that is a template only so that a precompiled build compiles it, with all that
// it calls, just once: in src/runtime.cpp, which must therefore include its header.
#if defined(TFE_DETAIL_COMPILING_RUNTIME)
#define TFE_DETAIL_COMPILE_ONCE(...) template __VA_ARGS__
#elif defined(TFE_PRECOMPILED)
#define TFE_DETAIL_COMPILE_ONCE(...) extern template __VA_ARGS__
#else
#define TFE_DETAIL_COMPILE_ONCE(...) static_assert(true)
#endif

// Marks a function that is defined in an .ipp file, which a precompiled build compiles in src/.
#if defined(TFE_PRECOMPILED)
#define TFE_DETAIL_LINKED
#else
#define TFE_DETAIL_LINKED inline
#endif

// A function that can't be constexpr, and that a GPU's kernels call too.
#if defined(__CUDACC__)
#define TFE_DETAIL_PORTABLE __host__ __device__
#else
#define TFE_DETAIL_PORTABLE
#endif

// State that must exist once per process, even across shared libraries with hidden visibility.
#if defined(_WIN32)
#define TFE_DETAIL_PROCESS_WIDE
#else
#define TFE_DETAIL_PROCESS_WIDE [[gnu::visibility("default")]]
#endif

#if defined(__cpp_lib_expected)
#define TFE_DETAIL_ABI with_std_expected
#else
#define TFE_DETAIL_ABI with_tl_expected
#endif

#if defined(__SANITIZE_ADDRESS__)
#define TFE_DETAIL_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define TFE_DETAIL_ADDRESS_SANITIZER
#endif
#endif

namespace tfe {
// `Error` lives here, so whatever takes or returns a `Result` carries the tag in its symbol, and
// mixing the two kinds of `expected` in one program fails to link.
inline namespace [[gnu::abi_tag]] TFE_DETAIL_ABI {}

namespace detail {
#if defined(TFE_PRECOMPILED)
inline constexpr bool is_precompiled = true;
#else
inline constexpr bool is_precompiled = false;
#endif

/// Hides where an address came from, for loops that would recompute it and for warnings that would
/// mistake it.
template <class T>
[[gnu::always_inline]] inline T* opaque(T* address) {
  __asm__("" : "+r"(address));
  return address;
}
}  // namespace detail
}  // namespace tfe
