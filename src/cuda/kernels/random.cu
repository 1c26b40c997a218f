#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cuda/calls/fills.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {
namespace {

template <class T>
constexpr int draws_per_block = std::tuple_size_v<Draws<T>>;

template <class T, class Distribution>
__global__ void random_kernel(Philox generator, Distribution distribution, T* y,
                              std::int64_t count) {
  constexpr int lanes = draws_per_block<T>;
  for (std::int64_t block = thread_index(); block * lanes < count; block += thread_count()) {
    const auto draws = distribution(generator.block(static_cast<std::uint64_t>(block)));
    Pack<T, lanes> values;
    TFE_DETAIL_UNROLL
    for (std::size_t lane = 0; lane < lanes; ++lane) values.items[lane] = narrow<T>(draws[lane]);
    const std::int64_t left = count - block * lanes;
    if (left >= lanes) {
      reinterpret_cast<Pack<T, lanes>*>(y)[block] = values;
      continue;
    }
    TFE_DETAIL_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      if (lane < left) y[block * lanes + lane] = values.items[lane];
    }
  }
}

template <class T, class Distribution>
ErrorCode launch_draws(Queue& queue, Philox generator, Distribution distribution, Destination y) {
  return launch_each(queue, random_kernel<T, Distribution>, ceil_div(y.count, draws_per_block<T>),
                     generator, distribution, static_cast<T*>(y.data), y.count);
}

/// Whole random blocks, and at least 16 bytes.
template <class T>
constexpr int dropout_lanes = sizeof(T) == 2 ? 8 : 4;

template <class T>
__global__ void dropout_kernel(DropoutRule<Computed<T>> rule, const std::int64_t* key, const T* x,
                               T* y, std::int64_t count, bool aligned) {
  constexpr int lanes = dropout_lanes<T>;
  using Group = Pack<T, lanes>;
  const Philox generator(static_cast<std::uint64_t>(*key));
  for (std::int64_t group = thread_index(); group * lanes < count; group += thread_count()) {
    const std::int64_t left = count - group * lanes;
    const bool packed = aligned && left >= lanes;
    Group values;
    if (packed) {
      values = reinterpret_cast<const Group*>(x)[group];
    } else {
      TFE_DETAIL_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        values.items[lane] = x[group * lanes + (lane < left ? lane : 0)];
      }
    }
    TFE_DETAIL_UNROLL
    for (std::size_t block = 0; block < lanes / 4; ++block) {
      const RandomBlock bits =
          generator.block(static_cast<std::uint64_t>(group) * (lanes / 4) + block);
      TFE_DETAIL_UNROLL
      for (std::size_t word = 0; word < 4; ++word) {
        T& value = values.items[4 * block + word];
        value = narrow<T>(bits[word] >= rule.threshold ? widen(value) * rule.scale : 0);
      }
    }
    if (packed) {
      reinterpret_cast<Group*>(y)[group] = values;
      continue;
    }
    TFE_DETAIL_UNROLL
    for (int lane = 0; lane < lanes; ++lane) {
      if (lane < left) y[group * lanes + lane] = values.items[lane];
    }
  }
}

}  // namespace

template <class Distribution>
ErrorCode launch_random(Queue& queue, Philox generator, Distribution distribution, Destination y) {
  using Drawn = typename std::invoke_result_t<Distribution, RandomBlock>::value_type;
  if constexpr (std::is_same_v<Drawn, float>) {
    if (y.dtype == DType::Float16) return launch_draws<float16>(queue, generator, distribution, y);
    if (y.dtype == DType::BFloat16)
      return launch_draws<bfloat16>(queue, generator, distribution, y);
  }
  return launch_draws<Drawn>(queue, generator, distribution, y);
}

template ErrorCode launch_random(Queue&, Philox, NormalDistribution<float>, Destination);
template ErrorCode launch_random(Queue&, Philox, NormalDistribution<double>, Destination);
template ErrorCode launch_random(Queue&, Philox, UniformDistribution<float>, Destination);
template ErrorCode launch_random(Queue&, Philox, UniformDistribution<double>, Destination);
template ErrorCode launch_random(Queue&, Philox, IntegerDistribution<std::uint8_t>, Destination);
template ErrorCode launch_random(Queue&, Philox, IntegerDistribution<std::uint16_t>, Destination);
template ErrorCode launch_random(Queue&, Philox, IntegerDistribution<std::uint32_t>, Destination);
template ErrorCode launch_random(Queue&, Philox, IntegerDistribution<std::uint64_t>, Destination);

ErrorCode launch_dropout(Queue& queue, double rate, const std::int64_t* key, const void* x,
                         Destination y) {
  return with_dtype<dtypes::floating>(y.dtype, [&]<class T>(std::type_identity<T>) {
    constexpr std::size_t bytes = dropout_lanes<T> * sizeof(T);
    const std::int64_t groups = ceil_div(y.count, dropout_lanes<T>);
    // Each thread keys its own generator, so it takes up to four groups once the GPU is full.
    const std::int64_t resident = std::int64_t{2048} * queue.multiprocessors;
    const std::int64_t threads = std::max(ceil_div(groups, 4), std::min(groups, resident));
    return launch_each(queue, dropout_kernel<T>, threads, DropoutRule<Computed<T>>(rate), key,
                       static_cast<const T*>(x), static_cast<T*>(y.data), y.count,
                       is_aligned(x, bytes) && is_aligned(y.data, bytes));
  });
}

}  // namespace tfe::detail::gpu
