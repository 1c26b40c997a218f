#pragma once

// One launch of an elementwise op. The host does all that needs 64 bits or a division.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tfe/cuda/calls/queue.hpp"
#include "tfe/math/elementwise_traits.hpp"

namespace tfe::detail::gpu {

inline constexpr int map_threads = 256;
inline constexpr int most_map_axes = 8;

/// How a thread gets the elements of an input for its pack of neighbouring outputs.
enum class MapAccess : std::uint8_t { OnePack, OneElement, EachElement };

/// Adds `factor * (position / divisor)` to an offset. For a position below 2^31, the quotient is
/// `((position * multiplier >> 32) + position) >> shift`.
struct MapTerm {
  std::uint32_t multiplier;
  std::uint32_t shift;
  std::uint32_t factor;
};

/// An input. The element for a position of the output is at `position * step` plus the terms,
/// modulo 2^32.
struct MapSource {
  const void* data;
  MapAccess access;
  std::uint32_t step;
  int term_count;
  MapTerm terms[most_map_axes - 1];
};

struct MapTarget {
  void* data;
  /// At most 2^31.
  std::uint32_t count;
  bool holds_packs;
  /// Whether every input is read in packs at the output's own positions.
  bool is_plain;
  /// Only for an op that has an `integer_rule`.
  FaultSink sink;
};

/// The kernel of one op for one dtype. Each thread computes `pack` elements.
struct MapKernel {
  ErrorCode (*launch)(Queue& queue, const void* attrs, const MapTarget& target,
                      const MapSource* sources) = nullptr;
  int pack = 1;
  std::string_view integer_rule;
};

/// The dtypes for which a user's op is compiled. Without `dtypes` it can't be known whether its
/// `apply` suits integers.
template <class Def>
constexpr DTypeSet custom_dtypes_of() {
  if constexpr (requires { Def::dtypes; }) {
    return Def::dtypes & numbers_and_bool;
  } else {
    return dtypes::floating;
  }
}

/// Makes `kernel` that of the user's op whose `definition_mark` is at `definition`.
void add_custom_kernel(const void* definition, DType dtype, const MapKernel& kernel);

ErrorCode set_flag(Queue& queue, bool* flag, bool value);

}  // namespace tfe::detail::gpu
