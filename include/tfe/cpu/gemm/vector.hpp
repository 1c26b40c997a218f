#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace tfe::detail {

template <class T, std::size_t Bytes>
struct VectorOf {
  using Type = T;
};

template <class T, std::size_t Bytes>
  requires(std::is_arithmetic_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8)
struct VectorOf<T, Bytes> {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

/// `Bytes` of `T` as one of the compiler's vectors, or a lone `T` where it has no such vector.
template <class T, std::size_t Bytes>
using NativeVector = typename VectorOf<T, Bytes>::Type;

template <class V, class T>
inline constexpr std::int64_t lanes_of = std::int64_t{sizeof(V)} / std::int64_t{sizeof(T)};

template <class T, std::size_t Bytes>
inline constexpr std::int64_t vector_lanes = lanes_of<NativeVector<T, Bytes>, T>;

// Vectors go by reference, since passing one by value depends on the caller's instruction set.

template <class V, class T>
[[gnu::always_inline]] inline void load_vector(V& to, const T* from) {
  V loaded;
  __builtin_memcpy(&loaded, from, sizeof(V));
  to = loaded;
}

template <class V, class T>
[[gnu::always_inline]] inline void store_vector(T* to, const V& from) {
  const V stored = from;
  __builtin_memcpy(to, &stored, sizeof(V));
}

/// Finds out whether vectors of floats are all finite, without a branch for each. Zero times a
/// number is zero, unless that is infinite or NaN.
template <class V>
class FiniteCheck {
 public:
  [[gnu::always_inline]] void add(const V& values) { zeros_ += values * 0; }

  [[nodiscard, gnu::always_inline]] bool passed() const {
    constexpr std::int64_t lanes = lanes_of<V, float>;
    float total = 0;
#pragma GCC unroll 16
    for (std::int64_t lane = 0; lane < lanes; ++lane) total += zeros_[lane];
    return total == 0;
  }

 private:
  V zeros_{};
};

}  // namespace tfe::detail
