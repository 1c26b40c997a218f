#pragma once

// The numbers of the protocol in docs/remote-protocol.md.

#include <bit>
#include <cstddef>
#include <cstdint>

namespace tfe::detail::rpc {

static_assert(std::endian::native == std::endian::little,
              "Remote devices send elements as they lie in memory, which must be little-endian.");

inline constexpr const char* session_method = "/tfe.Worker/Session";
inline constexpr const char* version_key = "tfe-protocol";
inline constexpr const char* protocol_version = "1";
inline constexpr const char* token_key = "authorization";
inline constexpr const char* token_prefix = "Bearer ";

/// The first byte of a record from a client.
enum class Ask : std::uint8_t {
  Ping = 1,
  Cancel = 2,
  Release = 3,
  // The rest are requests, which share a header.
  Op = 4,
  Put = 5,
  Chunk = 6,
  Get = 7,
  Copy = 8,
  NewVariable = 9,
  Stats = 10,
  BeginStep = 11,
  EndStep = 12,
  AbortStep = 13,
};

/// The first byte of a record from a worker.
enum class Reply : std::uint8_t {
  Welcome = 1,
  Pong = 2,
  Progress = 3,
  Failed = 4,
  Answer = 5,
  Data = 6,
};

/// The lane of requests that run whatever has failed before them.
inline constexpr std::uint64_t no_lane = 0;

/// A tensor of up to this many bytes travels inside a record, and a larger one in chunks.
inline constexpr std::size_t inline_bytes = std::size_t{64} << 10;
inline constexpr std::size_t chunk_bytes = std::size_t{1} << 20;
/// Records gather into messages of about this size while an earlier one is being written.
inline constexpr std::size_t batch_bytes = std::size_t{256} << 10;
inline constexpr std::size_t largest_body = std::size_t{2} << 20;
inline constexpr int largest_request_message = 4 << 20;
inline constexpr int largest_reply_message = 64 << 20;
inline constexpr std::size_t longest_error = 4096;
inline constexpr std::size_t longest_attribute_list = std::size_t{1} << 16;
inline constexpr std::uint64_t most_outputs = std::uint64_t{1} << 20;
inline constexpr std::uint64_t largest_id = std::uint64_t{1} << 62;
/// Per request.
inline constexpr std::size_t most_stops = 1024;

/// How far a client runs ahead of its worker's `Progress`.
inline constexpr std::size_t window_requests = 16384;
inline constexpr std::size_t window_bytes = std::size_t{16} << 20;
/// How much a worker does between two `Progress` records, at most.
inline constexpr std::size_t progress_requests = 1024;
inline constexpr std::size_t progress_bytes = std::size_t{1} << 20;
/// A worker hangs up on a client with this much waiting in either direction.
inline constexpr std::size_t largest_backlog = std::size_t{64} << 20;

inline constexpr std::size_t most_clients = 1024;
inline constexpr int most_devices = 1024;
/// Per client: ops that wait at once, as dequeues do.
inline constexpr std::size_t most_waiting_ops = 256;
/// Per client: stop sources, failed lanes, and open steps.
inline constexpr std::size_t most_bookmarks = std::size_t{1} << 18;

}  // namespace tfe::detail::rpc
