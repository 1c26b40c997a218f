#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "checks.hpp"
#include "memory.hpp"
#include "staging.hpp"
#include "stream.hpp"

namespace tfe::detail::gpu {

/// The payload of every tensor that a GPU allocated.
class Buffer final : public Payload {
 public:
  Buffer(DeviceMemory& memory, void* block, std::size_t bytes)
      : memory_(&memory), block_(block), bytes_(bytes) {}
  ~Buffer() override {
    if (block_ != nullptr) memory_->release(block_, bytes_);
  }

  /// The buffer of a resolved tensor on a GPU; null if its memory is lent, or it is a resource.
  static Buffer* behind(const AnyTensor& tensor) {
    const TensorData& view = *data_of(tensor);
    const TensorData& owner = view.holder();
    return owner.storage == Storage::Allocated ? static_cast<Buffer*>(owner.payload.get())
                                               : nullptr;
  }

  /// Written only while one handle holds the buffer.
  Doubts doubts;

 private:
  DeviceMemory* memory_;
  void* block_;
  std::size_t bytes_;
};

inline Doubts doubts_of(const AnyTensor& tensor) {
  const Buffer* buffer = Buffer::behind(tensor);
  return buffer != nullptr ? buffer->doubts : nullptr;
}

/// One GPU of the machine, which all contexts share. It is never destroyed: tensors outlive their
/// context, and CUDA's libraries unload in no fixed order. Any thread may use it.
class Gpu {
 public:
  static Gpu& at(int ordinal);

  /// Makes its stream and pool on first use, since CUDA takes a fifth of a second to start. It
  /// fails for good after a fault. The other members need it to have passed.
  Status ready() { return started_.load(std::memory_order_acquire) ? stream.health() : start(); }

  Result<AnyTensor> allocate(DType dtype, const Shape& shape, Anchor* device);

  // These need it to be the current GPU.

  /// A copy of a host tensor. Those of one element share a buffer with the last one of that value,
  /// so a number among an op's operands costs no copy.
  Result<AnyTensor> upload(const AnyTensor& source, Anchor* device);

  /// Copies an element that `upload` still keeps, if `from` is one. It doesn't wait.
  bool recall(void* to, const void* from, std::size_t bytes);

  /// Waits for all that was launched, decides its checks, and copies `bytes`, which may be zero.
  Status download(void* to, const void* from, std::size_t bytes);
  Status wait() { return download(nullptr, nullptr, 0); }

  OpStream stream;
  DeviceMemory memory{stream};
  Staging staging{stream};
  Ledger ledger{stream};
  int multiprocessors = 1;

 private:
  struct KeptScalar {
    std::array<std::uint64_t, 2> bits{};
    AnyTensor tensor;
  };

  explicit Gpu(int ordinal) : stream(ordinal) {}

  Status start();
  Result<AnyTensor> upload_anew(const AnyTensor& source, Anchor* device);

  std::mutex mutex_;
  std::atomic<bool> started_ = false;
  std::array<KeptScalar, 256> scalars_;
};

/// A GPU's one `State`. It is never destroyed, since CUDA's libraries unload in no fixed order.
template <class State>
State& state_of_gpu(int ordinal) {
  static auto* const mutex = new std::mutex;
  static auto* const states = new std::map<int, State>;
  const std::lock_guard lock(*mutex);
  return (*states)[ordinal];
}

/// Whether an environment variable is set to `value`.
bool environment_says(const char* name, std::string_view value);

}  // namespace tfe::detail::gpu
