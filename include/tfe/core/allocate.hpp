#pragma once

// The ways to make a tensor header.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "tfe/core/any_tensor.hpp"
#include "tfe/core/memory_account.hpp"

namespace tfe::detail {

TFE_DETAIL_COLD inline Failure allocation_failure(DType dtype, const Shape& shape) {
  if (const Status possible = check_requested(shape); !possible) return Failure(possible.error());
  const double bytes =
      static_cast<double>(shape.num_elements()) * static_cast<double>(size_of(dtype));
  return fail(Code::ResourceExhausted, "can't allocate {:.0f} bytes for {} elements in shape {}",
              bytes, dtype, shape);
}

/// Null if there is no memory. `count` is the shape's, and small enough that its bytes don't
/// overflow.
[[gnu::always_inline]] inline AnyTensor allocate_counted(DType dtype, const Shape& shape,
                                                         std::int64_t count, Anchor* device) {
  void* block = block_pool.allocate(TensorData::block_offset +
                                    static_cast<std::size_t>(count) * size_of(dtype));
  if (block == nullptr) [[unlikely]]
    return {};
  auto* tensor = new (block) TensorData(dtype, shape, device, Storage::Inline);
  tensor->count = count;
  tensor->data = static_cast<std::byte*>(block) + TensorData::block_offset;
  return adopt(tensor);
}

/// A header whose elements, if it has any, are at `data`. The payload is destroyed on failure too.
[[gnu::noinline]] inline Result<AnyTensor> make_header(DType dtype, const Shape& shape,
                                                       Anchor* device, Storage storage,
                                                       std::unique_ptr<Payload> payload,
                                                       void* data = nullptr) {
  void* block = block_pool.allocate(TensorData::block_offset);
  if (block == nullptr) return fail(Code::ResourceExhausted, "no memory for a tensor handle");
  auto* tensor = new (block) TensorData(dtype, shape, device, storage);
  tensor->count = shape.num_elements();
  tensor->data = data;
  tensor->payload = std::move(payload);
  return adopt(tensor);
}

/// The elements of a tensor that an account counts.
class AccountedBlock final : public Payload {
 public:
  AccountedBlock(MemoryAccount& account, void* block, std::size_t bytes)
      : account_(account.shared_from_this()), block_(block), bytes_(bytes) {}
  ~AccountedBlock() override { account_->release(block_, bytes_); }

 private:
  std::shared_ptr<MemoryAccount> account_;
  void* block_;
  std::size_t bytes_;
};

/// Whether a shape is whole, and small enough that the bytes of the widest dtype don't overflow.
inline bool is_allocatable(const Shape& shape, std::int64_t count) {
  return count >= 0 && count <= static_cast<std::int64_t>(SIZE_MAX / 32) &&
         shape.rank() <= Shape::max_rank;
}

/// An uninitialised tensor in host memory from `account`.
[[gnu::noinline]] inline Result<AnyTensor> allocate_on_account(MemoryAccount& account, DType dtype,
                                                               const Shape& shape, Anchor* device) {
  const std::int64_t count = shape.num_elements();
  if (!is_allocatable(shape, count)) return allocation_failure(dtype, shape);
  const std::size_t bytes = static_cast<std::size_t>(count) * size_of(dtype);
  if (bytes == 0) {
    AnyTensor empty = allocate_counted(dtype, shape, count, device);
    if (empty.is_null()) return allocation_failure(dtype, shape);
    return empty;
  }
  void* block = TFE_TRY(account.allocate(bytes));
  return make_header(dtype, shape, device, Storage::Allocated,
                     std::make_unique<AccountedBlock>(account, block, bytes), block);
}

/// An uninitialised tensor in host memory, header and elements in one block. Inside a kernel, one
/// without a device is working memory, and so comes from the context's account if it has one.
template <class = void>
[[gnu::noinline]] Result<AnyTensor> allocate_on_host(DType dtype, const Shape& shape,
                                                     Anchor* device) {
  if (device == nullptr && working_account != nullptr) [[unlikely]]
    return allocate_on_account(*working_account, dtype, shape, nullptr);
  const std::int64_t count = shape.num_elements();
  if (is_allocatable(shape, count)) [[likely]] {
    AnyTensor tensor = allocate_counted(dtype, shape, count, device);
    if (!tensor.is_null()) return tensor;
  }
  return allocation_failure(dtype, shape);
}
TFE_DETAIL_COMPILE_ONCE(Result<AnyTensor> allocate_on_host(DType, const Shape&, Anchor*));

/// A new tensor on `device` over the buffer of `source`, starting `offset` elements in.
[[gnu::noinline]] inline Result<AnyTensor> share_buffer(const AnyTensor& source, const Shape& shape,
                                                        Anchor* device, std::int64_t offset = 0) {
  TensorData& from = *data_of(source);
  void* start =
      static_cast<std::byte*>(from.data) + static_cast<std::size_t>(offset) * size_of(from.dtype);
  Result<AnyTensor> view = make_header(from.dtype, shape, device, Storage::Shared, nullptr, start);
  if (view) {
    data_of(*view)->base = from.base != nullptr ? from.base : &from;
    data_of(*view)->base->retain();
  }
  return view;
}

}  // namespace tfe::detail
