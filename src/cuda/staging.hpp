#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "stream.hpp"

namespace tfe::detail::gpu {

/// Copies between the host and a GPU through pinned memory, in the order of its stream. Any thread
/// may use it, with its GPU current.
class Staging {
 public:
  static constexpr std::size_t chunk_bytes = std::size_t{2} << 20;
  /// An upload waits for earlier ones once this many chunks are in flight.
  static constexpr std::size_t most_chunks = 128;

  explicit Staging(OpStream& stream) : stream_(&stream) {}

  /// Returns once `from` has been read, which is before the GPU has the bytes.
  Status upload(void* to, const void* from, std::size_t bytes);

  /// Waits for all that was launched before it, even if `bytes` is zero.
  Status download(void* to, const void* from, std::size_t bytes);

 private:
  struct Chunk {
    std::byte* memory = nullptr;
    /// Follows the last copy that used it.
    cudaEvent_t done = nullptr;
  };

  // These need the lock.
  Result<Chunk> take();
  Result<Chunk> make();
  Status retire(Chunk chunk);

  Status stream_down(std::byte* to, const std::byte* from, std::size_t bytes,
                     const std::vector<Chunk>& chunks);

  OpStream* stream_;
  std::mutex mutex_;
  std::size_t made_ = 0;
  std::vector<Chunk> idle_;
  /// Oldest first.
  std::deque<Chunk> in_flight_;
  /// Uploads fill it from the front, so that a small one needs no event.
  std::optional<Chunk> filling_;
  std::size_t filled_ = 0;
};

}  // namespace tfe::detail::gpu
