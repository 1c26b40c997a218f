#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "tfe/core/config.hpp"

namespace tfe::detail {

/// A vector whose first `Inline` elements need no allocation.
template <class T, std::uint32_t Inline>
class SmallVector {
 public:
  using value_type = T;

  // Not defaulted, so that `{}` doesn't zero the inline storage.
  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default)
  SmallVector(const SmallVector& other) { copy_from(other); }
  SmallVector(SmallVector&& other) noexcept { move_from(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    clear();
    copy_from(other);
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    clear();
    move_from(other);
    return *this;
  }
  ~SmallVector() { clear(); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] T& back() { return data_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return data_[size_ - 1]; }

  template <class Index>
  T& operator[](Index index) {
    return data_[index];
  }
  template <class Index>
  const T& operator[](Index index) const {
    return data_[index];
  }

  /// The arguments must not refer to this vector's own elements.
  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    T* element = new (data_ + size_) T(std::forward<Args>(args)...);
    ++size_;
    return *element;
  }
  void push_back(T value) { emplace_back(std::move(value)); }
  void pop_back() { data_[--size_].~T(); }

  void resize(std::size_t size) {
    while (size_ > size) pop_back();
    while (size_ < size) emplace_back();
  }

  void clear() noexcept {
    for (T& element : *this) element.~T();
    size_ = 0;
    if (!is_inline()) [[unlikely]] {
      free_storage(data_);
      data_ = inline_data();
      capacity_ = Inline;
    }
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    if (a.size_ != b.size_) return false;
    for (std::uint32_t i = 0; i < a.size_; ++i) {
      if (a.data_[i] != b.data_[i]) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] T* inline_data() { return reinterpret_cast<T*>(storage_); }
  [[nodiscard]] bool is_inline() const { return capacity_ == Inline; }

  TFE_DETAIL_COLD static void free_storage(T* heap) noexcept { ::operator delete(heap); }

  TFE_DETAIL_COLD void grow() {
    auto* heap = static_cast<T*>(::operator new(sizeof(T) * capacity_ * 2));
    for (std::uint32_t i = 0; i < size_; ++i) {
      new (heap + i) T(std::move(data_[i]));
      data_[i].~T();
    }
    if (!is_inline()) free_storage(data_);
    data_ = heap;
    capacity_ *= 2;
  }

  [[gnu::noinline]] void copy_from(const SmallVector& other) {
    if (!other.is_inline()) [[unlikely]] {
      while (capacity_ < other.size_) grow();
    }
    T* const to = data_;
    const T* const from = other.data_;
    const std::uint32_t count = other.size_;
    for (std::uint32_t i = 0; i < count; ++i) new (to + i) T(from[i]);
    size_ = count;
  }

  [[gnu::noinline]] void move_from(SmallVector& other) noexcept {
    if (other.is_inline()) {
      for (std::uint32_t i = 0; i < std::min(other.size_, Inline); ++i) {
        new (data_ + i) T(std::move(other.data_[i]));
      }
      size_ = other.size_;
      return;
    }
    data_ = std::exchange(other.data_, other.inline_data());
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, Inline);
  }

  T* data_ = inline_data();
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = Inline;
  alignas(T) std::byte storage_[sizeof(T) * Inline];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace tfe::detail
