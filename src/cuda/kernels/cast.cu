#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/calls/fills.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/launch.cuh"
#include "tfe/math/functors.hpp"
#include "tfe/math/truncation.hpp"

namespace tfe::detail::gpu {
namespace {

template <class To, class From>
__device__ To cast_element(From x) {
  return narrow<To>(fn::convert<Computed<To>>(widen(x)));
}

/// Each pair of these has a kernel of its own.
constexpr DTypeSet often_cast = numbers | DTypeSet{DType::Bool, DType::UInt8};

/// Sixteen bytes of the wider type, or more where the narrower would move only a few.
template <class From, class To>
constexpr int cast_lanes =
    static_cast<int>(16 / std::min<std::size_t>(std::max(sizeof(From), sizeof(To)), 4));

template <class From, class To>
__global__ void cast_packs_kernel(const From* x, To* y, std::int64_t count) {
  constexpr int lanes = cast_lanes<From, To>;
  const std::int64_t whole = count / lanes;
  TFE_DETAIL_DONT_UNROLL
  for (std::int64_t i = thread_index(); i < whole; i += thread_count()) {
    const Pack<From, lanes> from = reinterpret_cast<const Pack<From, lanes>*>(x)[i];
    Pack<To, lanes> to;
    TFE_DETAIL_UNROLL
    for (int lane = 0; lane < lanes; ++lane) to.items[lane] = cast_element<To>(from.items[lane]);
    reinterpret_cast<Pack<To, lanes>*>(y)[i] = to;
  }
  if (const std::int64_t i = whole * lanes + thread_index(); i < count) {
    y[i] = cast_element<To>(x[i]);
  }
}

// Any other cast goes through a type that holds its source exactly, and so rounds just once.
// Complex numbers are pairs of reals here, since std::complex doesn't work in a kernel.

template <class To, class Exact>
__device__ void store_cast(Exact real, Exact imaginary, void* y, std::int64_t i) {
  if constexpr (is_complex<To>) {
    static_cast<RealOf<To>*>(y)[2 * i] = static_cast<RealOf<To>>(real);
    static_cast<RealOf<To>*>(y)[2 * i + 1] = static_cast<RealOf<To>>(imaginary);
  } else if constexpr (std::is_same_v<To, bool>) {
    static_cast<bool*>(y)[i] = real != 0 || imaginary != 0;
  } else {
    static_cast<To*>(y)[i] = cast_element<To>(real);
  }
}

template <class T>
using HeldExactlyIn =
    std::conditional_t<!std::is_integral_v<T>, double,
                       std::conditional_t<std::is_same_v<T, std::uint64_t>, T, std::int64_t>>;

template <class From, class Exact>
__device__ void load_exactly(const void* x, std::int64_t i, int dropped, Exact& real,
                             Exact& imaginary) {
  const auto* parts = static_cast<const RealOf<From>*>(x);
  if constexpr (!std::is_same_v<HeldExactlyIn<From>, Exact>) {
    return;
  } else if constexpr (is_complex<From>) {
    real = without_low_bits(parts[2 * i], dropped);
    imaginary = without_low_bits(parts[2 * i + 1], dropped);
  } else if constexpr (std::is_integral_v<From>) {
    real = parts[i];
  } else {
    real = without_low_bits(widen(parts[i]), dropped);
  }
}

template <class Exact, class... Types>
__device__ void cast_one(TypeList<Types...> /*dtypes*/, DType from, const void* x, int dropped,
                         Destination y, std::int64_t i) {
  Exact real = 0;
  Exact imaginary = 0;
  ((from == dtype_of<Types> ? load_exactly<Types>(x, i, dropped, real, imaginary) : void()), ...);
  ((y.dtype == dtype_of<Types> ? store_cast<Types>(real, imaginary, y.data, i) : void()), ...);
}

template <class Exact>
__global__ void cast_any_kernel(DType from, const void* x, int dropped, Destination y) {
  TFE_DETAIL_DONT_UNROLL
  for (std::int64_t i = thread_index(); i < y.count; i += thread_count()) {
    cast_one<Exact>(ElementTypes{}, from, x, dropped, y, i);
  }
}

template <class From, class To>
ErrorCode launch_cast_pair(Queue& queue, const void* x, bool truncate, Destination y) {
  const int dropped = truncate ? truncated_bits<From, To> : 0;
  if constexpr (often_cast.contains(dtype_of<From>) && often_cast.contains(dtype_of<To>) &&
                !std::is_same_v<From, To>) {
    constexpr int lanes = cast_lanes<From, To>;
    if (dropped == 0 && is_aligned(x, lanes * sizeof(From)) &&
        is_aligned(y.data, lanes * sizeof(To))) {
      return launch_each(queue, cast_packs_kernel<From, To>, ceil_div(y.count, lanes),
                         static_cast<const From*>(x), static_cast<To*>(y.data), y.count);
    }
  }
  return launch_each(queue, cast_any_kernel<HeldExactlyIn<From>>, y.count, dtype_of<From>, x,
                     dropped, y);
}

using CastLauncher = ErrorCode (*)(Queue& queue, const void* x, bool truncate, Destination y);

template <class From, class... To>
CastLauncher cast_launcher_from(DType to, TypeList<To...> /*dtypes*/) {
  static constexpr CastLauncher launchers[] = {launch_cast_pair<From, To>...};
  return launchers[static_cast<std::size_t>(to)];
}

}  // namespace

ErrorCode launch_cast(Queue& queue, DType from, const void* x, bool truncate, Destination y) {
  return with_dtype<dtypes::all>(from, [&]<class From>(std::type_identity<From>) {
    return cast_launcher_from<From>(y.dtype, ElementTypes{})(queue, x, truncate, y);
  });
}

}  // namespace tfe::detail::gpu
