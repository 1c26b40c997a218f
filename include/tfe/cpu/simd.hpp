#pragma once

// The vectors of elementwise ops and reductions, at the instruction set of the user's flags.

#if !__has_include(<xsimd/xsimd.hpp>)
#error "tfe needs xsimd: on Debian, apt install libxsimd-dev"
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error \
    "tfe's kernels need IEEE arithmetic for NaN, infinity and range reduction: add -fno-fast-math"
#endif

// GCC 12 takes the deliberately undefined vectors inside its AVX-512 intrinsics for mistakes.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#if defined(__AVX512BW__) && !defined(__OPTIMIZE__) && !defined(__clang__)
// Without optimisation GCC defines these two as macros whose casts xsimd 8's batches don't allow.
#include <immintrin.h>
#undef _mm512_mask_blend_epi8
#undef _mm512_mask_blend_epi16
#define _mm512_mask_blend_epi8(mask, a, b) _mm512_mask_mov_epi8(a, mask, b)
#define _mm512_mask_blend_epi16(mask, a, b) _mm512_mask_mov_epi16(a, mask, b)
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#include "tfe/core/dtype.hpp"

namespace tfe::detail {

/// How to move packs of `T` between memory and registers. Only float and double have wide packs;
/// any other type is a pack of one.
template <class T>
struct Simd {
  using Pack = Computed<T>;
  static constexpr std::int64_t lanes = 1;

  static Pack load(const T* from) { return *from; }
  static void store(T* to, Pack pack) { *to = static_cast<T>(pack); }
  static Pack load_first(const T* from, std::int64_t /*count*/, Pack /*rest*/) { return *from; }
  static void store_first(T* to, std::int64_t /*count*/, Pack pack) { store(to, pack); }
  static Pack fold(Pack pack, auto /*combine*/) { return pack; }
};

template <std::floating_point T>
struct Simd<T> {
  using Pack = xsimd::batch<T>;
  static constexpr auto lanes = static_cast<std::int64_t>(Pack::size);

  static Pack load(const T* from) { return Pack::load_unaligned(from); }
  static void store(T* to, Pack pack) { pack.store_unaligned(to); }

  /// Reads just `count` elements, at most `lanes`; the other lanes come from `rest`.
  static Pack load_first(const T* from, std::int64_t count, Pack rest) {
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<T, float>) {
      return _mm512_mask_loadu_ps(rest, static_cast<__mmask16>((1U << count) - 1), from);
    } else {
      return _mm512_mask_loadu_pd(rest, static_cast<__mmask8>((1U << count) - 1), from);
    }
#elif defined(__AVX2__)
    const __m256i mask = first_lanes(count);
    if constexpr (std::is_same_v<T, float>) {
      return _mm256_blendv_ps(rest, _mm256_maskload_ps(from, mask), _mm256_castsi256_ps(mask));
    } else {
      return _mm256_blendv_pd(rest, _mm256_maskload_pd(from, mask), _mm256_castsi256_pd(mask));
    }
#else
    std::array<T, Pack::size> padded = spill(rest);
    for (std::size_t lane = 0; lane < Pack::size; ++lane) {
      if (lane < static_cast<std::size_t>(count)) padded[lane] = from[lane];
    }
    return load(padded.data());
#endif
  }

  /// Writes just `count` elements, fewer than `lanes`.
  static void store_first(T* to, std::int64_t count, Pack pack) {
#if defined(__AVX512F__)
    if constexpr (std::is_same_v<T, float>) {
      _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << count) - 1), pack);
    } else {
      _mm512_mask_storeu_pd(to, static_cast<__mmask8>((1U << count) - 1), pack);
    }
#else
    const std::array<T, Pack::size> padded = spill(pack);
    const T* from = padded.data();
#pragma GCC unroll 4
    for (std::int64_t piece = lanes / 2; piece > 0; piece /= 2) {
      if ((count & piece) == 0) continue;
      std::memcpy(to, from, static_cast<std::size_t>(piece) * sizeof(T));
      to += piece;
      from += piece;
    }
#endif
  }

  static std::array<T, Pack::size> spill(Pack pack) {
    std::array<T, Pack::size> elements;
    pack.store_unaligned(elements.data());
    return elements;
  }

  /// Combines the lanes pairwise into one.
  template <std::size_t Distance = Pack::size / 2>
  static T fold(Pack pack, auto combine) {
    if constexpr (Distance == 0) {
      return spill(pack)[0];
    } else {
      const Pack partners = exchanged<Distance>(pack, std::make_index_sequence<Pack::size>{});
      return fold<Distance / 2>(combine(pack, partners), combine);
    }
  }

 private:
  template <std::size_t Distance, std::size_t... Lane>
  static Pack exchanged(Pack pack, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(pack.data, pack.data, (Lane ^ Distance)...);
  }

#if defined(__AVX2__)
  static __m256i first_lanes(std::int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count) * (int{sizeof(T)} / 4)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
#endif
};

/// Calls `step(load, store)` for each pack in [begin, end). `load(data[, rest])` and
/// `store(data, pack)` move that pack of `data`. The last pack is padded, with `rest` or else
/// its first element, so that it gives the same bits as any other and touches nothing past the end.
template <class T, class Step>
[[gnu::always_inline]] inline void for_each_pack(std::int64_t begin, std::int64_t end, Step step) {
  using S = Simd<T>;
  using Pack = typename S::Pack;
  std::int64_t i = begin;
  for (; i + S::lanes <= end; i += S::lanes) {
    step([i](const T* data, auto... /*rest*/) { return S::load(data + i); },
         [i](T* data, Pack pack) { S::store(data + i, pack); });
  }
  if constexpr (S::lanes > 1) {
    if (i == end) return;
    step(
        [=](const T* data, auto... rest) {
          if constexpr (sizeof...(rest) == 0) {
            return S::load_first(data + i, end - i, Pack(data[i]));
          } else {
            return S::load_first(data + i, end - i, Pack(rest)...);
          }
        },
        [=](T* data, Pack pack) { S::store_first(data + i, end - i, pack); });
  }
}

}  // namespace tfe::detail
