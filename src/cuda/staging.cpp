#include "staging.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tfe::detail::gpu {

Result<Staging::Chunk> Staging::make() {
  Chunk chunk;
  void* memory = nullptr;
  const cudaError_t error = cudaHostAlloc(&memory, chunk_bytes, cudaHostAllocDefault);
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return fail(Code::ResourceExhausted, "there is no pinned memory for a copy to or from GPU {}",
                stream_->ordinal());
  }
  TFE_TRY(stream_->check(error));
  if (const cudaError_t refused = cudaEventCreateWithFlags(&chunk.done, cudaEventDisableTiming)) {
    cudaFreeHost(memory);
    return stream_->failure(refused);
  }
  chunk.memory = static_cast<std::byte*>(memory);
  ++made_;
  return chunk;
}

Result<Staging::Chunk> Staging::take() {
  if (!idle_.empty()) {
    const Chunk chunk = idle_.back();
    idle_.pop_back();
    return chunk;
  }
  if (in_flight_.empty()) return make();
  const Chunk oldest = in_flight_.front();
  if (cudaEventQuery(oldest.done) != cudaSuccess) {
    if (made_ < most_chunks) {
      if (Result<Chunk> fresh = make()) return fresh;
    }
    TFE_TRY(stream_->wait(oldest.done));
  }
  in_flight_.pop_front();
  return oldest;
}

Status Staging::retire(Chunk chunk) {
  in_flight_.push_back(chunk);
  return stream_->check(cudaEventRecord(chunk.done, stream_->get()));
}

Status Staging::upload(void* to, const void* from, std::size_t bytes) {
  constexpr std::size_t alignment = 64;
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t piece = std::min(bytes - done, chunk_bytes);
    const std::lock_guard lock(mutex_);
    if (filling_ && piece > chunk_bytes - filled_) TFE_TRY(retire(*std::exchange(filling_, {})));
    if (!filling_) {
      filling_ = TFE_TRY(take());
      filled_ = 0;
    }
    std::byte* pinned = filling_->memory + filled_;
    filled_ += (piece + alignment - 1) / alignment * alignment;
    std::memcpy(pinned, static_cast<const std::byte*>(from) + done, piece);
    TFE_TRY(stream_->check(cudaMemcpyAsync(static_cast<std::byte*>(to) + done, pinned, piece,
                                           cudaMemcpyHostToDevice, stream_->get())));
    done += piece;
  }
  return {};
}

// While the host empties one chunk, the GPU fills the other.
Status Staging::stream_down(std::byte* to, const std::byte* from, std::size_t bytes,
                            const std::vector<Chunk>& chunks) {
  const std::size_t pieces = (bytes + chunk_bytes - 1) / chunk_bytes;
  const auto length = [&](std::size_t piece) {
    return std::min(chunk_bytes, bytes - piece * chunk_bytes);
  };
  for (std::size_t queued = 0, piece = 0; piece < pieces; ++piece) {
    for (; queued < std::min(pieces, piece + chunks.size()); ++queued) {
      const Chunk& chunk = chunks[queued % chunks.size()];
      TFE_TRY(
          stream_->check(cudaMemcpyAsync(chunk.memory, from + queued * chunk_bytes, length(queued),
                                         cudaMemcpyDeviceToHost, stream_->get())));
      TFE_TRY(stream_->check(cudaEventRecord(chunk.done, stream_->get())));
    }
    const Chunk& chunk = chunks[piece % chunks.size()];
    TFE_TRY(stream_->wait(chunk.done));
    std::memcpy(to + piece * chunk_bytes, chunk.memory, length(piece));
  }
  return {};
}

Status Staging::download(void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return stream_->wait_for_all();
  std::vector<Chunk> chunks;
  {
    const std::lock_guard lock(mutex_);
    chunks.push_back(TFE_TRY(take()));
    if (bytes > chunk_bytes) {
      if (const Result<Chunk> second = take()) chunks.push_back(*second);
    }
  }
  Status status =
      stream_down(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, chunks);
  const std::lock_guard lock(mutex_);
  for (const Chunk& chunk : chunks) {
    if (status) {
      idle_.push_back(chunk);
    } else {
      // After a stop request, a copy into it may still be queued.
      in_flight_.push_back(chunk);
    }
  }
  return status;
}

}  // namespace tfe::detail::gpu
