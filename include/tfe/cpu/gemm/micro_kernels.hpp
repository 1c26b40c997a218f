#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tfe/cpu/gemm/few_rows.hpp"
#include "tfe/cpu/gemm/instruction_set.hpp"
#include "tfe/cpu/gemm/pack.hpp"
#include "tfe/cpu/gemm/tile.hpp"
#include "tfe/cpu/gemm/vector.hpp"

namespace tfe::detail {

// A target gives its vector size, the vectors across its widest tile, the bytes of B that should
// stay in the second-level cache, and `run`, which compiles a loop for its instructions.

struct PortableTarget {
  static constexpr std::size_t vector_bytes = 16, tile_vectors = 2, block_bytes = 192 << 10;

  template <class Loop, class Arguments>
  static void run(const Arguments& arguments) {
    Loop::run(arguments);
  }
};

#if defined(__x86_64__)
struct Avx2Target {
  static constexpr std::size_t vector_bytes = 32, tile_vectors = 2, block_bytes = 192 << 10;

  template <class Loop, class Arguments>
  [[gnu::target("avx2,fma")]] static void run(const Arguments& arguments) {
    Loop::run(arguments);
  }
};

struct Avx512Target {
  static constexpr std::size_t vector_bytes = 64, tile_vectors = 4, block_bytes = 512 << 10;

  template <class Loop, class Arguments>
  [[gnu::target("avx512f,fma")]] static void run(const Arguments& arguments) {
    Loop::run(arguments);
  }
};
#elif defined(__aarch64__)
struct NeonTarget : PortableTarget {
  static constexpr std::size_t tile_vectors = 4, block_bytes = 256 << 10;
};
#endif

inline constexpr std::size_t most_tile_vectors = 4;
inline constexpr std::size_t widest_tile_bytes = 256;

template <class T>
using StackKernel = void (*)(const TileStack<T>&);

/// A tile one vector wide that multiplies vectors of A and B lane by lane.
template <class T>
struct LanewiseKernel {
  std::int64_t lanes;
  StackKernel<T> multiply;
};

/// The loops of one instruction set, behind pointers so that all that drives them exists once.
template <class T>
struct MicroKernels {
  std::int64_t lanes, panel_width, block_elements;
  std::array<StackKernel<T>, most_tile_vectors> multiply;  ///< Entry `i` is `i + 1` vectors wide.
  std::array<LanewiseKernel<T>, 3> lanewise;               ///< From full vectors down to one lane.
  void (*sweep)(const RowSweep<T>&);
  void (*pack_strip)(const StripCopy<T>&);
  void (*pack_rows)(const PanelCopy<T>&);
  void (*pack_columns)(const PanelCopy<T>&);
};

template <class T, class Target, class V = NativeVector<T, Target::vector_bytes>>
inline constexpr LanewiseKernel<T> lanewise_kernel{
    lanes_of<V, T>, &Target::template run<MultiplyStack<V, V, 6, 1>, TileStack<T>>};

template <class T, class Target, std::size_t Vectors>
constexpr StackKernel<T> stack_multiplier() {
  if constexpr (Vectors > Target::tile_vectors) {
    return nullptr;
  } else {
    // The widest tile fills three quarters of the registers; the others run out of row pointers.
    constexpr std::size_t rows = Vectors == Target::tile_vectors ? 6 : 8;
    using V = NativeVector<T, Target::vector_bytes>;
    return &Target::template run<MultiplyStack<V, T, rows, Vectors>, TileStack<T>>;
  }
}

template <class T, class Target, class V = NativeVector<T, Target::vector_bytes>>
inline constexpr MicroKernels<T> micro_kernels_of{
    .lanes = vector_lanes<T, Target::vector_bytes>,
    .panel_width = vector_lanes<T, Target::vector_bytes> * std::int64_t{Target::tile_vectors},
    .block_elements = Target::block_bytes / sizeof(T),
    .multiply = {stack_multiplier<T, Target, 1>(), stack_multiplier<T, Target, 2>(),
                 stack_multiplier<T, Target, 3>(), stack_multiplier<T, Target, 4>()},
    .lanewise = {lanewise_kernel<T, Target>, lanewise_kernel<T, PortableTarget>,
                 lanewise_kernel<T, PortableTarget, T>},
    .sweep = &Target::template run<SweepRows<V>, RowSweep<T>>,
    .pack_strip = &Target::template run<PackStrip, StripCopy<T>>,
    .pack_rows = &Target::template run<PackRows<V>, PanelCopy<T>>,
    .pack_columns = &Target::template run<PackColumns<V>, PanelCopy<T>>};

/// The kernels for a supported `set`. Types other than float and double have only portable ones.
template <class T>
const MicroKernels<T>& micro_kernels([[maybe_unused]] InstructionSet set) {
  if constexpr (std::is_floating_point_v<T>) {
#if defined(__x86_64__)
    if (set == InstructionSet::Avx512) return micro_kernels_of<T, Avx512Target>;
    if (set == InstructionSet::Avx2) return micro_kernels_of<T, Avx2Target>;
#elif defined(__aarch64__)
    if (set == InstructionSet::Neon) return micro_kernels_of<T, NeonTarget>;
#endif
  }
  return micro_kernels_of<T, PortableTarget>;
}

}  // namespace tfe::detail
