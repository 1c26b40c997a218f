#pragma once

// Converting elements, for `Cast` and for kernels that compute in a wider type.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "tfe/core/scratch.hpp"
#include "tfe/core/view.hpp"
#include "tfe/cpu/strided.hpp"
#include "tfe/math/functors.hpp"

namespace tfe::detail {

using RunConverter = void (*)(const void* from, void* to, std::int64_t count);

template <class From, class To>
void convert_run(const void* source, void* target, std::int64_t count) {
  const From* from = static_cast<const From*>(source);
  To* to = static_cast<To*>(target);
  const auto convert = [](From x) { return To(fn::convert<Computed<To>>(Computed<From>(x))); };
  std::int64_t i = 0;
  // At -O2 GCC vectorises only loops of a fixed length.
  if constexpr (std::is_arithmetic_v<From> && std::is_floating_point_v<To>) {
    for (; i + 16 <= count; i += 16) {
      std::array<To, 16> converted;
      for (std::size_t lane = 0; lane < 16; ++lane) converted[lane] = convert((from + i)[lane]);
      std::memcpy(to + i, converted.data(), sizeof converted);
    }
  }
  for (; i < count; ++i) to[i] = convert(from[i]);
}

[[gnu::noinline]] inline Status convert_all(const Workers& workers, RunConverter convert,
                                            const void* from, std::int64_t from_size, void* to,
                                            std::int64_t to_size, std::int64_t count) {
  return workers.parallel_for(count, light_grain, [&](std::int64_t begin, std::int64_t end) {
    convert(static_cast<const std::byte*>(from) + begin * from_size,
            static_cast<std::byte*>(to) + begin * to_size, end - begin);
  });
}

template <class From, class To>
Status convert_elements(const Workers& workers, const From* from, To* to, std::int64_t count) {
  return convert_all(workers, &convert_run<From, To>, from, sizeof(From), to, sizeof(To), count);
}

/// An input or output as an array of `Wide`, converted through working memory if it must be.
template <class Wide, class T>
class Staged {
  using Stored = std::remove_const_t<T>;
  static constexpr bool shares =
      std::is_same_v<Stored, Wide> ||
      (is_integer<Stored> && is_integer<Wide> && sizeof(T) == sizeof(Wide));

 public:
  using Pointer = std::conditional_t<std::is_const_v<T>, const Wide*, Wide*>;

  static Result<Staged> open([[maybe_unused]] const Workers& workers, View<T> view) {
    Staged staged(view);
    if constexpr (!shares) {
      staged.copy_ = TFE_TRY(Scratch<Wide>::allocate(view.size()));
      if constexpr (std::is_const_v<T>) {
        TFE_TRY(convert_elements(workers, view.data(), staged.copy_.data(), view.size()));
      }
    }
    return staged;
  }

  [[nodiscard]] Pointer data() const {
    return shares ? reinterpret_cast<Pointer>(view_.data()) : copy_.data();
  }

  /// Brings an output's values home.
  Status close([[maybe_unused]] const Workers& workers) const {
    if constexpr (shares || std::is_const_v<T>) {
      return {};
    } else {
      return convert_elements(workers, copy_.data(), view_.data(), view_.size());
    }
  }

 private:
  explicit Staged(View<T> view) : view_(view) {}

  View<T> view_;
  Scratch<Wide> copy_;
};

/// Calls `compute` with a pointer to `Wide` elements for each view.
template <class Wide, class Compute>
Status compute_in(const Workers& /*workers*/, const Compute& compute) {
  return compute();
}

template <class Wide, class Compute, class T, class... Rest>
Status compute_in(const Workers& workers, const Compute& compute, View<T> first, Rest... rest) {
  const auto staged = TFE_TRY(Staged<Wide, T>::open(workers, first));
  TFE_TRY(compute_in<Wide>(
      workers, [&](auto... others) { return compute(staged.data(), others...); }, rest...));
  return staged.close(workers);
}

/// The type in which sums and products of `T` are done: float for 16-bit floats, and an unsigned
/// one that wraps for integers.
template <class T>
using Arithmetic = std::conditional_t<
    is_integer<T>, std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>, Computed<T>>;

}  // namespace tfe::detail
