#pragma once

// What one file may ask of the readers. docs/model-formats.md lists these.

#include <cstdint>

namespace tfe::detail::formats {

/// Protobuf's own limit: a message must be smaller.
inline constexpr std::uint64_t max_message_bytes = std::uint64_t{2} << 30;
/// The memory for a file's nodes, edges, attributes and the like, which far exceeds their bytes.
inline constexpr std::uint64_t max_structure_bytes = 1 << 30;
/// The depth of messages inside messages.
inline constexpr int max_nesting = 100;

/// What repeating its last value may add to one constant, and to all of a file's.
inline constexpr std::uint64_t max_repeated_bytes = 256 << 20;
inline constexpr std::uint64_t max_total_repeated_bytes = 512 << 20;
/// Up to this much counts as structure instead, so that large constants can't crowd it out.
inline constexpr std::uint64_t small_repeated_bytes = 4096;

/// A checkpoint's index as stored, and again once its blocks and keys are expanded.
inline constexpr std::uint64_t max_index_bytes = 256 << 20;

}  // namespace tfe::detail::formats
