#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "tfe/core/anchor.hpp"
#include "tfe/core/dtype.hpp"
#include "tfe/core/pool.hpp"
#include "tfe/core/shape.hpp"

namespace tfe::detail {

/// Where a tensor's elements are.
enum class Storage : std::uint8_t {
  Inline,     ///< In the header's own block.
  Allocated,  ///< In memory that a device allocated, which `payload` frees.
  Lent,       ///< In the user's memory, which is never written; `payload` holds the deleter.
  Shared,     ///< In the buffer of `base`.
  Resource,   ///< Nowhere: `payload` is the resource.
  Deferred,   ///< Not here, or not yet: `payload` is a `Deferred`.
};

class UseOrder;

/// Whatever a header owns besides its block.
class Payload {
 public:
  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  virtual ~Payload() = default;

  /// Not null for a variable, whose uses keep their order across executors.
  virtual UseOrder* use_order() { return nullptr; }
};

/// The header behind every handle, at the start of a pooled block.
struct TensorData {
  static constexpr std::size_t block_offset = 128;

  [[gnu::always_inline]] TensorData(DType element_type, const Shape& sizes, Anchor* anchor,
                                    Storage where)
      : dtype(element_type), storage(where), device(anchor), shape(sizes) {}

  [[nodiscard]] std::size_t bytes() const {
    return static_cast<std::size_t>(count) * size_of(dtype);
  }

  /// The header that holds the buffer or payload: this one, unless it shares another's.
  [[nodiscard]] const TensorData& holder() const { return base != nullptr ? *base : *this; }

  [[nodiscard]] bool has_one_owner() const {
    return references.load(std::memory_order_acquire) == 1;
  }

  /// Whether the one handle that holds this may overwrite the elements unseen.
  [[nodiscard]] bool is_exclusive() const {
    if (!has_one_owner()) return false;
    if (storage == Storage::Shared) return base->has_one_owner() && base->storage < Storage::Lent;
    return storage < Storage::Lent;
  }

  void retain() noexcept { references.fetch_add(1, std::memory_order_relaxed); }

  [[gnu::noinline]] void release() noexcept {
    // A sole owner has nobody to race with, which spares most temporaries an atomic write.
    if (!has_one_owner() && references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    const std::size_t block_size = block_offset + (storage == Storage::Inline ? bytes() : 0);
    if (base != nullptr) base->release();
    this->~TensorData();
    block_pool.release(this, block_size);
  }

  std::atomic<std::uint32_t> references = 1;
  DType dtype;
  Storage storage;
  /// Names this value to tapes, which outlive its address; zero until one asks.
  std::atomic<std::uint64_t> identity = 0;
  /// Null for a scalar operand that no op has placed yet.
  AnchorPtr device;
  void* data = nullptr;
  std::int64_t count = 0;
  /// Never itself `Shared`, so chains of views stay flat.
  TensorData* base = nullptr;
  std::unique_ptr<Payload> payload;
  Shape shape;
};

static_assert(sizeof(TensorData) <= TensorData::block_offset);

TFE_DETAIL_PROCESS_WIDE inline constinit std::atomic<std::uint64_t> identity_blocks = 0;
TFE_DETAIL_PROCESS_WIDE inline constinit thread_local std::uint64_t last_identity = 0;

/// A number that no other value has or will have.
inline std::uint64_t identity_of(TensorData& tensor) {
  std::uint64_t identity = tensor.identity.load(std::memory_order_relaxed);
  if (identity != 0) return identity;
  constexpr std::uint64_t block = 1 << 16;
  if (last_identity % block == 0) {
    last_identity = identity_blocks.fetch_add(block, std::memory_order_relaxed);
  }
  const std::uint64_t fresh = ++last_identity;
  return tensor.identity.compare_exchange_strong(identity, fresh, std::memory_order_relaxed)
             ? fresh
             : identity;
}

}  // namespace tfe::detail
