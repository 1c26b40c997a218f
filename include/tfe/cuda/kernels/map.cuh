#pragma once

// The kernel of every elementwise op, built in or the user's. One instantiation serves every
// pattern of broadcasting and alignment, and holds the op's arithmetic once.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/cuda/calls/elementwise.hpp"
#include "tfe/cuda/kernels/elements.cuh"
#include "tfe/cuda/kernels/faults.cuh"
#include "tfe/cuda/kernels/launch.cuh"

namespace tfe::detail::gpu {

/// A pack's bits. As words they take one instruction to load, and none until they are used.
template <std::size_t Bytes>
using PackBits = std::conditional_t<(Bytes < 4), Pack<std::uint8_t, int{Bytes}>,
                                    Pack<std::uint32_t, int{(Bytes + 3) / 4}>>;

template <std::size_t Arity>
struct MapSources {
  MapSource items[Arity];
};

/// The offsets for `Count` positions from `first`, of which none is taken past `last`.
template <int Count>
__device__ Pack<std::uint32_t, Count> offsets_in(const MapSource& source, std::uint32_t first,
                                                 std::uint32_t last) {
  Pack<std::uint32_t, Count> positions;
  Pack<std::uint32_t, Count> offsets;
  TFE_DETAIL_UNROLL
  for (int j = 0; j < Count; ++j) {
    const std::uint32_t position = first + static_cast<std::uint32_t>(j);
    positions.items[j] = position < last ? position : last;
    offsets.items[j] = positions.items[j] * source.step;
  }
  TFE_DETAIL_DONT_UNROLL
  for (int k = 0; k < source.term_count; ++k) {
    const MapTerm term = source.terms[k];
    TFE_DETAIL_UNROLL
    for (int j = 0; j < Count; ++j) {
      const std::uint32_t position = positions.items[j];
      offsets.items[j] +=
          ((__umulhi(position, term.multiplier) + position) >> term.shift) * term.factor;
    }
  }
  return offsets;
}

template <class T, int Count>
__device__ PackBits<sizeof(T) * Count> load_pack(const MapSource& source, std::uint32_t offset) {
  return *reinterpret_cast<const PackBits<sizeof(T) * Count>*>(static_cast<const T*>(source.data) +
                                                               offset);
}

/// An input's elements for the outputs from `first`. Those past `last` repeat its element.
template <class T, int Count>
__device__ PackBits<sizeof(T) * Count> fetch_pack(const MapSource& source, std::uint32_t first,
                                                  std::uint32_t last) {
  const T* const data = static_cast<const T*>(source.data);
  Pack<T, Count> pack;
  if (source.access == MapAccess::EachElement || last - first + 1 < Count) {
    const auto offsets = offsets_in<Count>(source, first, last);
    TFE_DETAIL_UNROLL
    for (int j = 0; j < Count; ++j) pack.items[j] = data[offsets.items[j]];
  } else {
    const std::uint32_t offset = offsets_in<1>(source, first, first).items[0];
    if (source.access == MapAccess::OnePack) return load_pack<T, Count>(source, offset);
    const T element = data[offset];
    TFE_DETAIL_UNROLL
    for (int j = 0; j < Count; ++j) pack.items[j] = element;
  }
  return std::bit_cast<PackBits<sizeof(T) * Count>>(pack);
}

template <class T, int Count>
__device__ void store_pack(const MapTarget& target, std::uint32_t first, Pack<T, Count> pack) {
  using Bits = PackBits<sizeof(T) * Count>;
  T* const place = static_cast<T*>(target.data) + first;
  const std::uint32_t left = target.count - first;
  if (target.holds_packs && left >= Count) {
    *reinterpret_cast<Bits*>(place) = std::bit_cast<Bits>(pack);
    return;
  }
  TFE_DETAIL_UNROLL
  for (std::uint32_t j = 0; j < Count; ++j) {
    if (j < left) place[j] = pack.items[j];
  }
}

template <class Def, class Out>
inline constexpr std::string_view map_rule = is_integer<Out> ? integer_rule_of<Def>() : "";

template <class Def, class Out, int Count, class... In>
__device__ Pack<Out, Count> map_pack(const typename Def::Attrs& attrs, const MapTarget& target,
                                     Pack<In, Count>... in) {
  if constexpr (!map_rule<Def, Out>.empty()) {
    bool accepted = true;
    TFE_DETAIL_UNROLL
    for (int j = 0; j < Count; ++j) accepted &= Def::accepts(in.items[j]...);
    if (!accepted) {
      report(target.sink, 0, 0);
      return {};
    }
  }
  Pack<Out, Count> out;
  TFE_DETAIL_UNROLL
  for (int j = 0; j < Count; ++j) {
    out.items[j] = narrow<Out>(promote<Computed<Out>>(evaluate<Def>(attrs, widen(in.items[j])...)));
  }
  return out;
}

template <class Def, class Out, int Count, class... In, std::size_t... I>
__device__ void map_from(std::uint32_t first, const typename Def::Attrs& attrs,
                         const MapTarget& target, const MapSource* sources,
                         std::index_sequence<I...> /*inputs*/,
                         PackBits<sizeof(In) * Count>... bits) {
  if (target.is_plain && target.count - first >= Count) {
    // With no branch between them, all the loads are in flight at once.
    ((bits = load_pack<In, Count>(sources[I], first)), ...);
  } else {
    ((bits = fetch_pack<In, Count>(sources[I], first, target.count - 1)), ...);
  }
  store_pack(target, first,
             map_pack<Def, Out, Count>(attrs, target, std::bit_cast<Pack<In, Count>>(bits)...));
}

/// It doesn't stride over its grid: the host cuts a large op into launches that each fit one.
template <class Def, class Out, int Count, class... In>
__global__ void __launch_bounds__(map_threads)
    map_kernel(MapTarget target, typename Def::Attrs attrs,
               const __grid_constant__ MapSources<sizeof...(In)> sources) {
  const std::uint32_t first = (blockIdx.x * map_threads + threadIdx.x) * Count;
  if (first >= target.count) return;
  map_from<Def, Out, Count, In...>(first, attrs, target, sources.items,
                                   std::index_sequence_for<In...>{},
                                   PackBits<sizeof(In) * Count>{}...);
}

template <class Attrs, std::size_t Arity>
[[gnu::noinline]] ErrorCode launch_map(void (*kernel)(MapTarget, Attrs, MapSources<Arity>),
                                       int pack, Queue& queue, const void* attrs,
                                       const MapTarget& target, const MapSource* sources) {
  static_assert(std::is_trivially_copyable_v<Attrs>,
                "An op's Attrs are copied to the GPU as bytes, so they can't own memory.");
  MapSources<Arity> copies;
  std::copy_n(sources, Arity, copies.items);
  const std::int64_t blocks = ceil_div(target.count, std::int64_t{pack} * map_threads);
  if constexpr (std::is_same_v<Attrs, Elementwise::Attrs>) {
    return launch(queue, kernel, blocks, map_threads, target, {}, copies);
  } else {
    return launch(queue, kernel, blocks, map_threads, target, *static_cast<const Attrs*>(attrs),
                  copies);
  }
}

template <class Def, class Out, class... In>
struct MapLauncher {
  static constexpr int pack = 16 / int{std::max({sizeof(Out), sizeof(In)...})};

  static ErrorCode run(Queue& queue, const void* attrs, const MapTarget& target,
                       const MapSource* sources) {
    return launch_map(map_kernel<Def, Out, pack, In...>, pack, queue, attrs, target, sources);
  }

  static constexpr MapKernel kernel = {&run, pack, map_rule<Def, Out>};
};

}  // namespace tfe::detail::gpu
