#pragma once

// What the sparse and media ops share: checked inputs, and moving values by the table's ops, which
// carries strings and gradients along.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tfe/graph/graph_op.hpp"

namespace tfe::detail::media {

inline constexpr int any_rank = -1;
inline constexpr std::int64_t largest_int32 = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t largest_int64 = std::numeric_limits<std::int64_t>::max();

/// It saturates, at a count that no allocation can meet.
constexpr std::int64_t one_more(std::int64_t count) {
  return std::min(count, largest_int64 - 1) + 1;
}

/// A host tensor and its elements. Only the kernel that made one may write to it.
template <class T>
struct Array {
  explicit Array(AnyTensor held)
      : tensor(std::move(held)),
        data(static_cast<T*>(data_of(tensor)->data)),
        size(tensor.size()) {}

  [[nodiscard]] const Shape& shape() const { return tensor.shape(); }
  [[nodiscard]] T* begin() const { return data; }
  [[nodiscard]] T* end() const { return data + size; }
  T& operator[](std::int64_t index) const { return data[index]; }

  AnyTensor tensor;
  T* data;
  std::int64_t size;
};

using Indices = Array<std::int64_t>;

template <class T = std::int64_t>
Result<Array<T>> filled(const NodeCall& call, const Shape& shape,
                        std::type_identity_t<T> value = {}) {
  Array<T> array(TFE_TRY(call.allocate(dtype_of<T>, shape)));
  std::fill(array.begin(), array.end(), value);
  return array;
}

/// 0 to `count` - 1.
inline Result<Indices> counting(const NodeCall& call, std::int64_t count) {
  Indices numbers = TFE_TRY(filled(call, {count}));
  std::iota(numbers.begin(), numbers.end(), std::int64_t{0});
  return numbers;
}

template <class T = std::int64_t>
Result<AnyTensor> scalar_of(const NodeCall& call, std::type_identity_t<T> value) {
  return TFE_TRY(filled<T>(call, {}, value)).tensor;
}

/// An int64 vector.
template <class Range = Ints>
Result<AnyTensor> vector_of(const NodeCall& call, const Range& values) {
  const Indices vector = TFE_TRY(filled(call, {values.end() - values.begin()}));
  std::copy(values.begin(), values.end(), vector.begin());
  return vector.tensor;
}

inline Status expect(const AnyTensor& tensor, DTypeSet allowed, std::string_view kind, int rank,
                     std::string_view what) {
  if (!allowed.contains(tensor.dtype())) {
    return invalid_argument("{} must hold {}, got {}", what, kind, tensor.dtype());
  }
  if (rank != any_rank) TFE_TRY(with_rank(tensor.shape(), rank, what));
  return {};
}

/// Integers of any dtype, as int64.
inline Result<Indices> integers(const NodeCall& call, const AnyTensor& tensor, int rank,
                                std::string_view what) {
  TFE_TRY(expect(tensor, dtypes::integer, "integers", rank, what));
  if (tensor.dtype() == DType::Int64) return Indices(tensor);
  Indices wide = TFE_TRY(filled(call, tensor.shape()));
  const IndexView narrow(tensor);
  for (std::int64_t i = 0; i < wide.size; ++i) wide[i] = narrow[i];
  return wide;
}

inline Status check_sorted(const Indices& numbers, std::string_view what) {
  const std::int64_t* const fall = std::is_sorted_until(numbers.begin(), numbers.end());
  if (fall == numbers.end()) return {};
  return invalid_argument("{} must be sorted, got {} after {}", what, *fall, *(fall - 1));
}

/// A scalar that is at least `least`.
inline Result<std::int64_t> count_in(const AnyTensor& tensor, std::string_view what,
                                     std::int64_t least = 0) {
  TFE_TRY(expect(tensor, dtypes::integer, "an integer", 0, what));
  const std::int64_t count = IndexView(tensor)[0];
  if (count < least) return invalid_argument("{} must be at least {}, got {}", what, least, count);
  return count;
}

inline Result<double> number_in(const AnyTensor& tensor, std::string_view what) {
  TFE_TRY(expect(tensor, dtypes::real, "a real number", 0, what));
  double number = 0;
  visit_dtype<dtypes::real>(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    number = static_cast<double>(View<const T>(tensor)[0]);
  });
  return number;
}

/// An integer attribute in [least, most] that has no default.
inline Result<std::int64_t> bounded_attr(const NodeBinding& binding, std::string_view name,
                                         std::int64_t least, std::int64_t most = largest_int32) {
  const auto value = TFE_TRY(binding.attr<std::int64_t>(name));
  if (value >= least && value <= most) return value;
  return invalid_argument("attribute {} must be in [{}, {}], got {}", name, least, most, value);
}

/// The position among `labels` of a string attribute, which is required if it has no `fallback`.
inline Result<int> chosen_attr(const NodeBinding& binding, std::string_view name,
                               std::initializer_list<std::string_view> labels, int fallback = -1) {
  const ByName<AnyTensor> no_inputs;
  FieldReader reader(binding.node.attrs, no_inputs);
  reader.choice(name, fallback, labels, fallback < 0);
  TFE_TRY(reader.status());
  return fallback;
}

inline Status give(NodeCall& call, std::initializer_list<AnyTensor> outputs) {
  for (const AnyTensor& output : outputs) call.outputs.push_back(output);
  return {};
}

inline Status give(NodeCall& call, const Result<AnyTensor>& output) {
  call.outputs.push_back(TFE_TRY(output));
  return {};
}

/// Polls for a stop after every so much work.
class Pace {
 public:
  explicit Pace(const NodeCall& call) : call_(&call) {}

  Status after(std::int64_t work) {
    done_ += work + 1;
    if (done_ < (1 << 16)) return {};
    done_ = 0;
    return call_->check_stop();
  }

 private:
  const NodeCall* call_;
  std::int64_t done_ = 0;
};

/// Uses Cast.
inline Result<AnyTensor> cast_to(const NodeCall& call, const AnyTensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  return call.compute("Cast", {tensor}, {{"DstT", dtype}});
}

/// Real numbers of any dtype, as `T`. Uses Cast.
template <class T = float>
Result<Array<const T>> reals(const NodeCall& call, const AnyTensor& tensor, int rank,
                             std::string_view what) {
  TFE_TRY(expect(tensor, dtypes::real, "real numbers", rank, what));
  return Array<const T>(TFE_TRY(on_host(TFE_TRY(cast_to(call, tensor, dtype_of<T>)))));
}

/// Uses Reshape.
inline Result<AnyTensor> reshaped(const NodeCall& call, const AnyTensor& tensor,
                                  const Shape& shape) {
  const AnyTensor sizes = TFE_TRY(vector_of(call, shape));
  return call.compute("Reshape", {tensor, sizes});
}

/// Uses GatherV2.
inline Result<AnyTensor> picked(const NodeCall& call, const AnyTensor& values,
                                const Indices& positions, std::int64_t axis = 0) {
  const AnyTensor along = TFE_TRY(scalar_of(call, axis));
  return call.compute("GatherV2", {values, positions.tensor, along});
}

/// Joins along the first axis. Uses ConcatV2.
inline Result<AnyTensor> chained(const NodeCall& call, std::vector<AnyTensor> parts) {
  if (parts.size() == 1) return parts[0];
  parts.push_back(TFE_TRY(scalar_of(call, 0)));
  return TFE_TRY(call.run("ConcatV2", parts))[0];
}

/// Reduces the rows of `values` into `count` by their `slots`. Uses `op`.
inline Result<AnyTensor> pooled(const NodeCall& call, const AnyTensor& values, const Indices& slots,
                                std::int64_t count, std::string_view op = "UnsortedSegmentSum") {
  const AnyTensor segments = TFE_TRY(scalar_of(call, count));
  return call.compute(op, {values, slots.tensor, segments});
}

}  // namespace tfe::detail::media
