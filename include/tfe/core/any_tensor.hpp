#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "tfe/core/dtype.hpp"
#include "tfe/core/result.hpp"
#include "tfe/core/shape.hpp"
#include "tfe/core/tensor_data.hpp"

namespace tfe {

class AnyTensor;

namespace detail {
inline TensorData* data_of(const AnyTensor& tensor);
inline AnyTensor adopt(TensorData* data);

TFE_DETAIL_COLD inline Failure null_handle() {
  return invalid_argument("a tensor handle is null: it was default-constructed or moved from");
}
}  // namespace detail

/// A shared handle to an immutable, dense, row-major tensor whose dtype and device are known at run
/// time. Copies are cheap and may go to other threads. Read it with `values`, `to_vector` or
/// `item`. A default-constructed or moved-from handle is null, and using it is an error.
class AnyTensor {
 public:
  AnyTensor() = default;
  /// Shares the tensor. Any threads may copy one handle at once.
  AnyTensor(const AnyTensor& other) noexcept : data_(other.data_) {
    if (data_ != nullptr) data_->retain();
  }
  /// Leaves `other` null.
  AnyTensor(AnyTensor&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
  /// Lets go of the tensor that it had.
  AnyTensor& operator=(AnyTensor other) noexcept {
    std::swap(data_, other.data_);
    return *this;
  }
  ~AnyTensor() {
    if (data_ != nullptr) data_->release();
  }

  /// Whether it holds no tensor. Every op refuses such a handle.
  [[nodiscard]] bool is_null() const { return data_ == nullptr; }
  /// `DType::Invalid` for a null handle.
  [[nodiscard]] DType dtype() const { return is_null() ? DType::Invalid : data_->dtype; }

  /// What was known of the shape when the handle was made. `tfe::shape` waits for the rest.
  [[nodiscard]] const Shape& shape() const& { return is_null() ? no_shape() : data_->shape; }
  /// A copy, since a reference would outlive a temporary.
  [[nodiscard]] Shape shape() const&& { return shape(); }
  /// The number of axes, or `Shape::unknown`.
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// The number of elements, or `Shape::unknown`.
  [[nodiscard]] std::int64_t size() const { return is_null() ? Shape::unknown : data_->count; }

  /// The size of one axis; a negative axis counts from the end.
  [[nodiscard]] Result<std::int64_t> dim(std::int64_t axis,
                                         Location caller = Location::current()) const {
    const Result<int> found =
        is_null() ? detail::null_handle() : detail::checked_axis(axis, shape());
    if (!found) return detail::attribute(found.error(), "dim", caller);
    return shape()[*found];
  }

  /// The full name of the device that holds it; empty for a null handle.
  [[nodiscard]] std::string_view device_name() const {
    if (is_null() || data_->device.get() == nullptr) return {};
    return data_->device.get()->name();
  }

 private:
  friend detail::TensorData* detail::data_of(const AnyTensor& tensor);
  friend AnyTensor detail::adopt(detail::TensorData* data);

  TFE_DETAIL_COLD static const Shape& no_shape() {
    static const Shape* const shape = new Shape(Shape::unknown_rank());
    return *shape;
  }

  detail::TensorData* data_ = nullptr;
};

namespace detail {

inline TensorData* data_of(const AnyTensor& tensor) { return tensor.data_; }

/// Takes over one reference.
inline AnyTensor adopt(TensorData* data) {
  AnyTensor tensor;
  tensor.data_ = data;
  return tensor;
}

/// The source of a handle whose value isn't at hand: pending, poisoned, symbolic or remote.
class Deferred : public Payload {
 public:
  /// Waits for or fetches the value, or says why there is none. Any thread may call it.
  virtual Result<AnyTensor> resolve() = 0;

  /// Waits until an op that is to compute the value has ended, or this thread's stop scopes fire.
  virtual Status await_producer() { return {}; }

  /// Gives the value up to the handle's only holder, and a null one after that. Nothing if the
  /// value isn't at hand.
  virtual std::optional<AnyTensor> surrender() { return std::nullopt; }
};

/// `tensor` itself, or the value that it stands for.
[[gnu::noinline]] inline Result<AnyTensor> resolve(AnyTensor tensor) {
  while (!tensor.is_null() && data_of(tensor)->storage == Storage::Deferred) {
    tensor = TFE_TRY(static_cast<Deferred&>(*data_of(tensor)->payload).resolve());
  }
  if (tensor.is_null()) return null_handle();
  return tensor;
}

}  // namespace detail
}  // namespace tfe
