#pragma once

// Text ops treat an element of any dtype as its bytes, so that one kernel serves them all.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/graph_op.hpp"
#include "tfe/io/bytes.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail::text {

struct Limits {
  /// In one output of a text op, or one lookup table, with `sizeof(std::string)` for each string.
  static constexpr std::size_t bytes = std::size_t{1} << 31U;
  /// Of the width and the precision of a printed number, and the width of an n-gram or its padding.
  static constexpr std::int64_t width = 1024;
  /// For one regular expression and its automata.
  static constexpr std::int64_t regex_bytes = std::int64_t{8} << 20U;
};

TFE_DETAIL_COLD inline Failure too_large(std::string_view what) {
  return fail(Code::ResourceExhausted, "{} would take over the limit of {} bytes", what,
              Limits::bytes);
}

template <class Number>
std::string_view bytes_in(const Number& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// The number whose bytes start `bytes`.
template <class Number>
Number number_in(std::string_view bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

/// The elements of a tensor of strings or numbers, which must outlive this.
class Elements {
 public:
  static Result<Elements> of(const AnyTensor& tensor) {
    Elements elements(tensor);
    if (!dtypes::all.contains(tensor.dtype())) elements.strings_ = TFE_TRY(strings_of(tensor));
    return elements;
  }

  /// The same for an input that must be of `dtype`.
  static Result<Elements> of(const AnyTensor& tensor, DType dtype, std::string_view what) {
    if (tensor.dtype() == dtype) return of(tensor);
    return invalid_argument("{} must be {}, got {}", what, dtype, tensor.dtype());
  }

  [[nodiscard]] DType dtype() const { return tensor_->dtype; }
  [[nodiscard]] std::int64_t size() const { return tensor_->count; }
  [[nodiscard]] const Shape& shape() const { return tensor_->shape; }

  std::string_view operator[](std::int64_t index) const {
    const auto at = static_cast<std::size_t>(index);
    return width_ == 0 ? std::string_view(strings_[at]) : numbers(index, 1);
  }

  /// The bytes of `count` numbers in a row.
  [[nodiscard]] std::string_view numbers(std::int64_t first, std::int64_t count) const {
    return {static_cast<const char*>(tensor_->data) + static_cast<std::size_t>(first) * width_,
            static_cast<std::size_t>(count) * width_};
  }

 private:
  explicit Elements(const AnyTensor& tensor)
      : tensor_(data_of(tensor)), width_(size_of(tensor.dtype())) {}

  const TensorData* tensor_;
  std::size_t width_;
  std::span<const std::string> strings_;
};

/// An output that grows as it is computed. It holds to `Limits::bytes`, and heeds stop requests.
class Output {
 public:
  /// `dtype` is `String` or that of an `Element`.
  Output(const NodeCall& call, DType dtype) : call_(&call), dtype_(dtype) {}

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] std::int64_t size() const {
    return static_cast<std::int64_t>(holds_strings() ? strings_.size()
                                                     : numbers_.size() / size_of(dtype_));
  }

  /// Makes room for a whole tensor, or fails at once if it is too large.
  Status reserve(const Shape& shape) {
    TFE_TRY(check_requested(shape));
    const auto count = static_cast<std::size_t>(shape.num_elements());
    const std::size_t each = holds_strings() ? sizeof(std::string) : size_of(dtype_);
    if (count > Limits::bytes / each) return too_large(fmt::format("an output of shape {}", shape));
    if (holds_strings()) {
      strings_.reserve(count);
    } else {
      numbers_.reserve(count * each);
    }
    return {};
  }

  /// Adds a string, or the bytes of some whole numbers.
  Status push(std::string_view bytes) {
    TFE_TRY(spend(bytes.size() + (holds_strings() ? sizeof(std::string) : 0)));
    if (holds_strings()) {
      strings_.emplace_back(bytes);
    } else {
      numbers_ += bytes;
    }
    return {};
  }

  /// Adds to the last string.
  Status extend(std::string_view bytes) {
    TFE_TRY(spend(bytes.size()));
    strings_.back() += bytes;
    return {};
  }

  /// Adds to an output of int32 or int64.
  Status push_integer(std::int64_t value) {
    if (dtype_ == DType::Int32 && !std::in_range<std::int32_t>(value)) {
      return invalid_argument("{} doesn't fit in an output of int32", value);
    }
    return push(bytes_in(value).substr(0, size_of(dtype_)));
  }

  Status push_integers(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) TFE_TRY(push_integer(value));
    return {};
  }

  /// Makes it the call's next output.
  Status finish(const Shape& shape) {
    if (holds_strings()) {
      call_->outputs.push_back(
          TFE_TRY(make_strings(std::move(strings_), shape, &call_->environment.host())));
      return {};
    }
    if (shape.num_elements() != size()) {
      return invalid_argument("shape {} doesn't hold {} elements", shape, size());
    }
    AnyTensor tensor = TFE_TRY(call_->allocate(dtype_, shape));
    std::ranges::copy(numbers_, static_cast<char*>(data_of(tensor)->data));
    call_->outputs.push_back(std::move(tensor));
    return {};
  }

  /// The same, as a vector.
  Status finish() { return finish({size()}); }

 private:
  [[nodiscard]] bool holds_strings() const { return dtype_ == DType::String; }

  Status spend(std::size_t bytes) {
    if (bytes > Limits::bytes - spent_) return too_large("an output");
    spent_ += bytes;
    work_ += bytes + 16;
    if (work_ < work_between_polls) return {};
    work_ = 0;
    return call_->check_stop();
  }

  static constexpr std::size_t work_between_polls = 1 << 16;

  const NodeCall* call_;
  DType dtype_;
  std::vector<std::string> strings_;
  std::string numbers_;
  std::size_t spent_ = 0;
  std::size_t work_ = 0;
};

/// Gives the call an output of `dtype` in the shape of its first input. `convert(string, output)`
/// adds one element for each of that input's strings.
template <class Convert>
Status map_strings(const NodeCall& call, DType dtype, const Convert& convert) {
  Output output(call, dtype);
  const auto strings = TFE_TRY(strings_of(call.inputs[0]));
  TFE_TRY(output.reserve(call.inputs[0].shape()));
  for (const std::string& each : strings) TFE_TRY(Status(convert(each, output)));
  return output.finish(call.inputs[0].shape());
}

/// Gives the call an int64 vector as its next output.
inline Status output_integers(const NodeCall& call, std::initializer_list<std::int64_t> values) {
  Output output(call, DType::Int64);
  TFE_TRY(output.push_integers(values));
  return output.finish();
}

inline Result<std::string_view> one_string(const AnyTensor& tensor, std::string_view what) {
  if (tensor.dtype() != DType::String || tensor.rank() != 0) {
    return invalid_argument("{} must be one string, got {} {}", what, tensor.dtype(),
                            tensor.shape());
  }
  return std::string_view(TFE_TRY(strings_of(tensor))[0]);
}

inline Result<IndexView> integers_in(const AnyTensor& tensor, std::string_view what) {
  if (dtypes::integer.contains(tensor.dtype())) return IndexView(tensor);
  return invalid_argument("{} must hold integers, got {}", what, tensor.dtype());
}

inline Result<std::int64_t> one_integer(const AnyTensor& tensor, std::string_view what) {
  if (tensor.size() != 1) {
    return invalid_argument("{} must be one integer, got shape {}", what, tensor.shape());
  }
  return TFE_TRY(integers_in(tensor, what))[0];
}

/// The bounds of a ragged tensor's rows, which must rise from 0 to `count`.
inline Result<IndexView> row_splits_in(const AnyTensor& tensor, std::int64_t count) {
  const IndexView splits = TFE_TRY(integers_in(tensor, "the row splits"));
  if (tensor.rank() != 1 || splits.size() == 0) {
    return invalid_argument("the row splits must be a vector that isn't empty, got shape {}",
                            tensor.shape());
  }
  const std::int64_t last = splits[splits.size() - 1];
  if (splits[0] != 0 || last != count) {
    return invalid_argument("the row splits must run from 0 to {}, got {} to {}", count, splits[0],
                            last);
  }
  for (std::int64_t i = 1; i < splits.size(); ++i) {
    if (splits[i - 1] <= splits[i]) continue;
    return invalid_argument("the row splits must be sorted, got {} after {}", splits[i],
                            splits[i - 1]);
  }
  return splits;
}

inline Status check_dtype(std::string_view what, DType dtype, DTypeSet allowed) {
  if (allowed.contains(dtype)) return {};
  return invalid_argument("{} can't be {}", what, dtype);
}

inline constexpr DTypeSet index_dtypes = {DType::Int32, DType::Int64};

inline Result<DType> dtype_attr(const NodeBinding& binding, std::string_view name, DType otherwise,
                                DTypeSet allowed) {
  const DType dtype = TFE_TRY(binding.attr(name, otherwise));
  TFE_TRY(check_dtype(name, dtype, allowed));
  return dtype;
}

/// An attribute that lists dtypes, and is empty if it is absent.
inline Result<std::vector<DType>> dtypes_attr(const NodeBinding& binding, std::string_view name,
                                              DTypeSet allowed) {
  std::vector<DType> list = TFE_TRY(binding.attr(name, std::vector<DType>()));
  for (const DType dtype : list) TFE_TRY(check_dtype(name, dtype, allowed));
  return list;
}

inline Result<std::string> string_attr(const NodeBinding& binding, std::string_view name,
                                       std::string_view otherwise = "") {
  return binding.attr(name, std::string(otherwise));
}

inline Result<char> delimiter_attr(const NodeBinding& binding, std::string_view name,
                                   std::string_view otherwise) {
  const std::string text = TFE_TRY(string_attr(binding, name, otherwise));
  if (text.size() == 1) return text[0];
  return invalid_argument("{} must be one byte, got {}", name, in_quotes(text));
}

inline Status check_input_count(const NodeCall& call, std::size_t wanted) {
  if (call.inputs.size() == wanted) return {};
  return invalid_argument("its attributes call for {} inputs, got {}", wanted, call.inputs.size());
}

/// Where the element at `index` of `whole` comes from in `part`, which broadcasts to it.
inline std::int64_t broadcast_source(std::int64_t index, const Shape& whole, const Shape& part) {
  if (part == whole) return index;
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (int back = 1; back <= part.rank(); ++back) {
    const std::int64_t size = whole[whole.rank() - back];
    if (part[part.rank() - back] != 1) {
      source += index % size * stride;
      stride *= size;
    }
    index /= size;
  }
  return source;
}

inline constexpr std::string_view white_space = " \t\n\v\f\r";

inline std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(white_space), text.size()));
}

inline std::string_view stripped(std::string_view text) {
  text = without_leading_space(text);
  return text.substr(0, text.find_last_not_of(white_space) + 1);
}

}  // namespace tfe::detail::text
