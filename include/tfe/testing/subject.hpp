#pragma once

// What the checks take: the thing that was computed, and the thing that it should be.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/runtime/create.hpp"
#include "tfe/testing/numbers.hpp"

namespace tfe::detail::kit {

/// Whether a resolved tensor's elements are a GPU's, whose kernels report bad data only to a read.
inline bool may_fail_on_reading(const AnyTensor& tensor) {
  const DeviceState* device = device_state_of(tensor);
  return device != nullptr && device->is_gpu() && !device->is_custom();
}

}  // namespace tfe::detail::kit

namespace tfe::testing {

/// The tensor under test. It converts from a handle, a variable or an `AnyTensor`, or from a
/// `Result` of one, whose error then fails the check.
class Actual {
 public:
  /// From any tensor or variable, or a `Result` of one.
  template <detail::AnyTensorLike X>
  Actual(const X& x, Location caller = Location::current())
      : tensor_(detail::erased_of(x, "testing", caller)) {}

  /// The tensor in host memory, once it is computed.
  [[nodiscard]] Result<AnyTensor> fetch() const {
    AnyTensor tensor = TFE_TRY(tensor_);
    if (tensor.dtype() == DType::Resource) return invalid_argument("a resource has no elements");
    return detail::on_host(tensor);
  }

 private:
  Result<AnyTensor> tensor_;
};

/// Whether something succeeded. It converts from any `Result`. A tensor is waited for, so one that
/// is poisoned, or that a GPU computed from bad data, counts as its error.
class Outcome {
 public:
  /// From any `Result`.
  template <class T>
    requires(!detail::AnyTensorLike<Result<T>>)
  Outcome(const Result<T>& result) : status_(result ? Status() : Failure(result.error())) {}

  /// From a tensor, which may turn out to be poisoned.
  template <detail::AnyTensorLike X>
  Outcome(const X& x, Location caller = Location::current()) {
    Result<AnyTensor> tensor = detail::erased_of(x, "testing", caller);
    if (tensor) tensor = detail::resolve(*tensor);
    if (tensor && detail::kit::may_fail_on_reading(*tensor)) tensor = detail::on_host(*tensor);
    if (!tensor) status_ = Failure(tensor.error());
  }

  /// Its error, if it has one.
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  Status status_;
};

/// What a tensor should hold: another tensor, nested braces, nested ranges, or one number that
/// stands for every element. Plain numbers are rounded to the dtype of the tensor under test, but
/// never to an infinity.
class Expected {
 public:
  /// From any tensor or variable, or a `Result` of one.
  template <detail::AnyTensorLike X>
  Expected(const X& x, Location caller = Location::current()) : tensor_(Actual(x, caller).fetch()) {
    if (tensor_) shape_ = tensor_->shape();
  }

  /// A number, which every element must match.
  template <Scalar Number>
  Expected(Number number) : numbers_{detail::kit::widened(number)} {}

  /// From nested braces.
  Expected(std::initializer_list<Expected> items) { stack(items); }

  /// From a range of numbers, or of such ranges.
  template <detail::NumberRange Range>
  Expected(const Range& items) {
    stack(items);
  }

  /// Why it can't be compared with anything: a failed tensor, or ragged lists.
  [[nodiscard]] Status status() const { return tensor_ ? Status() : Failure(tensor_.error()); }

  /// `DType::Invalid` for plain numbers.
  [[nodiscard]] DType dtype() const { return tensor_->dtype(); }
  /// That of the tensor or the lists.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Whether it is one number.
  [[nodiscard]] bool fits_any_shape() const { return tensor_->is_null() && shape_.rank() == 0; }

  /// Whether it is a tensor with just the dtype and bytes of this one in host memory.
  [[nodiscard]] bool has_bytes_of(const AnyTensor& other) const {
    if (dtype() != other.dtype() || shape_ != other.shape()) return false;
    const detail::TensorData& own = *detail::data_of(*tensor_);
    return own.count == 0 || std::memcmp(own.data, detail::data_of(other)->data, own.bytes()) == 0;
  }

  /// For tfe's own use.
  [[nodiscard]] detail::kit::Number at(std::int64_t position) const {
    if (!tensor_->is_null()) return detail::kit::number_at(*tensor_, position);
    return numbers_[fits_any_shape() ? 0 : static_cast<std::size_t>(position)];
  }

 private:
  template <class Range>
  void stack(const Range& items) {
    using Item = std::iter_value_t<std::ranges::iterator_t<const Range>>;
    std::int64_t count = 0;
    for (auto&& item : items) append(Expected(static_cast<Item>(item)), count++ == 0);
    shape_ = detail::joined({count}, shape_);
  }

  void append(const Expected& item, bool first) {
    if (first) shape_ = item.shape_;
    if (!item.tensor_) {
      tensor_ = item.tensor_;
    } else if (item.shape_ != shape_) {
      tensor_ = invalid_argument("the expected lists must be equally long, got shapes {} and {}",
                                 shape_, item.shape_);
    } else {
      for (std::int64_t i = 0; i < shape_.num_elements(); ++i) numbers_.push_back(item.at(i));
    }
  }

  /// Null where `numbers_` holds the values.
  Result<AnyTensor> tensor_;
  std::vector<detail::kit::Number> numbers_;
  Shape shape_;
};

}  // namespace tfe::testing
