#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "tfe/core/memory_account.hpp"
#include "tfe/core/pool.hpp"
#include "tfe/core/result.hpp"

namespace tfe::detail {

/// Uninitialised, 64-byte aligned working memory from the calling thread's pool or, inside a
/// kernel whose context has one, from its account. It must not outlive that kernel.
template <class T>
class Scratch {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Scratch() = default;
  Scratch(Scratch&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        bytes_(other.bytes_),
        account_(other.account_) {}
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(account_, other.account_);
    return *this;
  }
  ~Scratch() {
    if (data_ == nullptr) return;
    if (account_ != nullptr) {
      account_->release(data_, bytes_);
    } else {
      block_pool.release(data_, bytes_);
    }
  }

  /// Room for `count` elements, or `ResourceExhausted`.
  static Result<Scratch> allocate(std::int64_t count) {
    Scratch scratch;
    if (!__builtin_mul_overflow(count, sizeof(T), &scratch.bytes_)) {
      scratch.account_ = count > 0 ? working_account : nullptr;
      scratch.data_ = static_cast<T*>(scratch.account_ != nullptr
                                          ? TFE_TRY(scratch.account_->allocate(scratch.bytes_))
                                          : block_pool.allocate(scratch.bytes_));
    }
    if (scratch.data_ == nullptr) {
      return fail(Code::ResourceExhausted, "no working memory for {} elements of {} bytes", count,
                  sizeof(T));
    }
    return scratch;
  }

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](std::int64_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  std::size_t bytes_ = 0;
  MemoryAccount* account_ = nullptr;
};

}  // namespace tfe::detail
