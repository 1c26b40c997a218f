#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "tfe/core/any_tensor.hpp"

namespace tfe {

/// The row-major elements of a tensor, for as long as a kernel or `edit` runs. It owns nothing.
/// `View<const T>` is an input and `View<T>` an output. The memory is aligned for `T` only.
template <class T>
class View {
 public:
  using value_type = std::remove_const_t<T>;  ///< The elements' type, without `const`.

  /// For tfe's own use.
  explicit View(const AnyTensor& tensor)
      : tensor_(&tensor), data_(static_cast<T*>(detail::data_of(tensor)->data)) {}

  /// The first element. They are dense and row-major.
  [[nodiscard]] T* data() const { return data_; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return detail::data_of(*tensor_)->count; }
  /// It is fully known.
  [[nodiscard]] const Shape& shape() const { return detail::data_of(*tensor_)->shape; }
  /// The number of axes.
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// All the elements.
  [[nodiscard]] std::span<T> span() const { return {data_, static_cast<std::size_t>(size())}; }
  /// The same as `data()`.
  [[nodiscard]] T* begin() const { return data_; }
  /// Past the last element.
  [[nodiscard]] T* end() const { return data_ + size(); }
  /// By row-major position, which is not checked.
  template <std::integral Index>
  T& operator[](Index index) const {
    return data_[index];
  }

  /// The tensor being viewed.
  [[nodiscard]] const AnyTensor& tensor() const { return *tensor_; }

 private:
  const AnyTensor* tensor_;
  T* data_;
};

/// A kernel's output whose dtype an attribute chose.
class AnyView {
 public:
  /// For tfe's own use.
  explicit AnyView(const AnyTensor& tensor) : tensor_(&tensor) {}

  /// The one that the op chose.
  [[nodiscard]] DType dtype() const { return tensor_->dtype(); }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const { return tensor_->size(); }
  /// It is fully known.
  [[nodiscard]] const Shape& shape() const { return tensor_->shape(); }
  /// The tensor that it is a view of.
  [[nodiscard]] const AnyTensor& tensor() const { return *tensor_; }

  /// The elements. `dtype()` must be that of `T`.
  template <Element T>
  [[nodiscard]] View<T> as() const {
    return View<T>(*tensor_);
  }

 private:
  const AnyTensor* tensor_;
};

/// A kernel's input of any integer dtype, read as 64-bit indices.
class IndexView {
 public:
  /// For tfe's own use.
  explicit IndexView(const AnyTensor& tensor) : tensor_(detail::data_of(tensor)) {}

  /// The number of indices.
  [[nodiscard]] std::int64_t size() const { return tensor_->count; }
  /// It is fully known.
  [[nodiscard]] const Shape& shape() const { return tensor_->shape; }
  /// The elements as they are stored, for a kernel that hands them to a GPU.
  [[nodiscard]] const void* data() const { return tensor_->data; }
  /// Any integer dtype.
  [[nodiscard]] DType dtype() const { return tensor_->dtype; }

  /// By row-major position, which is not checked. Neither is the index that it gives.
  std::int64_t operator[](std::int64_t index) const {
    switch (tensor_->dtype) {
      case DType::Int8: return read<std::int8_t>(index);
      case DType::Int16: return read<std::int16_t>(index);
      case DType::Int32: return read<std::int32_t>(index);
      case DType::UInt8: return read<std::uint8_t>(index);
      case DType::UInt16: return read<std::uint16_t>(index);
      case DType::UInt32: return read<std::uint32_t>(index);
      case DType::UInt64: return read<std::uint64_t>(index);
      default: return read<std::int64_t>(index);
    }
  }

 private:
  template <class Index>
  [[nodiscard]] std::int64_t read(std::int64_t index) const {
    return detail::AnyInteger(static_cast<const Index*>(tensor_->data)[index]).value;
  }

  const detail::TensorData* tensor_;
};

}  // namespace tfe
