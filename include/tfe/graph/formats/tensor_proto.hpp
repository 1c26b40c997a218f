#pragma once

// Dtypes, shapes and constants from their messages.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/wire.hpp"
#include "tfe/io/elements.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail::formats {

/// Such as "dtype qint32".
inline std::string describe_dtype(std::int64_t number) {
  std::string name(schema::data_type_numbered(number).name);
  if (name.empty()) return fmt::format("dtype number {}", number);
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return "dtype " + name;
}

inline Shape read_shape(const Message& message) {
  Shape shape;
  bool has_rank = true;
  for (const Field& field : message) {
    if (field.number() == schema::TensorShapeProto::unknown_rank) has_rank = field.integer() == 0;
    if (field.number() != schema::TensorShapeProto::dim) continue;
    if (shape.rank() == Shape::max_rank) {
      message.parse().refuse(data_loss("a shape has more than {} axes", Shape::max_rank));
      break;
    }
    // Graph optimisers number their unknown sizes from -2 down.
    shape.push_back(std::max(field.message().integer(schema::Dim::size), Shape::unknown));
  }
  return has_rank ? shape : Shape::unknown_rank();
}

/// Reads one TensorProto.
class ConstantReader {
 public:
  explicit ConstantReader(const Message& message) : message_(message) {
    for (const Field& field : message) {
      if (field.number() == Proto::dtype) dtype_number_ = field.integer();
      if (field.number() == Proto::tensor_shape) shape_ = read_shape(field.message());
      if (field.number() == Proto::tensor_content) content_ = field.bytes();
    }
    dtype_ = schema::data_type_numbered(dtype_number_).dtype;
  }

  /// `Unimplemented`, with a phrase for `Node::unsupported`, if it is sound but tfe can't hold it.
  [[nodiscard]] Result<AnyTensor> read() const {
    TFE_TRY(message_.parse().status());
    if (dtype_ == DType::Invalid) {
      return fail(Code::Unimplemented, "{}", describe_dtype(dtype_number_));
    }
    if (dtype_ == DType::Resource || dtype_ == DType::Variant) {
      return fail(Code::Unimplemented, "a constant of dtype {}", dtype_);
    }
    const std::uint64_t size = TFE_TRY(stored_size(dtype_, shape_));
    message_.parse().charge(2 * TensorData::block_offset);
    if (dtype_ == DType::String) return content_.empty() ? listed_strings() : packed_strings();
    if (content_.empty() || size == 0) return listed_numbers(size);
    if (content_.size() != size) {
      return data_loss("a constant of {} {} needs {} bytes, but has {}", dtype_, shape_, size,
                       content_.size());
    }
    AnyTensor tensor = TFE_TRY(allocate_on_host(dtype_, shape_, nullptr));
    std::memcpy(element_bytes(tensor).data(), content_.data(), size);
    normalise_bools(tensor);
    return tensor;
  }

 private:
  using Proto = schema::TensorProto;

  /// Memory that costs nothing until it is read, for the initial values that a restore replaces.
  struct ZeroPages final : Payload {
    explicit ZeroPages(std::size_t size) : data(std::calloc(size, 1)) {}
    ~ZeroPages() override { std::free(data); }
    void* data;
  };

  [[nodiscard]] std::pair<std::uint32_t, WireType> value_list() const {
    switch (dtype_) {
      case DType::Float32: return {Proto::float_val, WireType::Fixed32};
      case DType::Float64: return {Proto::double_val, WireType::Fixed64};
      case DType::Complex64: return {Proto::scomplex_val, WireType::Fixed32};
      case DType::Complex128: return {Proto::dcomplex_val, WireType::Fixed64};
      case DType::Int64: return {Proto::int64_val, WireType::Varint};
      case DType::UInt32: return {Proto::uint32_val, WireType::Varint};
      case DType::UInt64: return {Proto::uint64_val, WireType::Varint};
      case DType::Bool: return {Proto::bool_val, WireType::Varint};
      case DType::Float16:
      case DType::BFloat16: return {Proto::half_val, WireType::Varint};
      default: return {Proto::int_val, WireType::Varint};
    }
  }

  template <class Take>
  void for_each_listed(const Take& take) const {
    const auto [number, type] = value_list();
    for (const Field& field : message_) {
      if (field.number() == number) field.for_each_number(type, take);
    }
  }

  [[nodiscard]] Status allow_repeats(std::uint64_t count, std::uint64_t size) const {
    std::uint64_t bytes = 0;
    if (!__builtin_mul_overflow(count, size, &bytes) && message_.parse().may_repeat(bytes)) {
      return {};
    }
    return fail(Code::Unimplemented,
                "a constant of {} {} that repeats one value past the limit of {} MiB, or {} MiB in "
                "a file",
                dtype_, shape_, max_repeated_bytes >> 20, max_total_repeated_bytes >> 20);
  }

  [[nodiscard]] Result<AnyTensor> listed_numbers(std::uint64_t size) const {
    const std::size_t part = part_size_of(dtype_);
    const std::size_t element = size_of(dtype_);
    std::uint64_t listed = 0;
    std::uint64_t any_bits = 0;
    for_each_listed([&](std::uint64_t bits) {
      listed += part;
      any_bits |= bits;
    });
    if (listed % element != 0) return data_loss("a complex constant lacks an imaginary part");
    listed = std::min(listed, size);
    TFE_TRY(allow_repeats(size - listed, 1));
    if (any_bits == 0 && size - listed > small_repeated_bytes) {
      auto pages = std::make_unique<ZeroPages>(size);
      void* const zeros = pages->data;
      if (zeros == nullptr) return allocation_failure(dtype_, shape_);
      return make_header(dtype_, shape_, nullptr, Storage::Lent, std::move(pages), zeros);
    }

    AnyTensor tensor = TFE_TRY(allocate_on_host(dtype_, shape_, nullptr));
    std::byte* const data = element_bytes(tensor).data();
    std::size_t filled = 0;
    for_each_listed([&](std::uint64_t bits) {
      if (dtype_ == DType::Bool) bits = bits != 0 ? 1 : 0;
      if (filled < listed) std::memcpy(data + std::exchange(filled, filled + part), &bits, part);
    });
    if (filled < element) {
      std::memset(data, 0, size);
      return tensor;
    }
    for (const std::size_t last = filled - element; filled < size;) {
      const std::size_t step = std::min<std::size_t>(filled - last, size - filled);
      std::memcpy(data + filled, data + last, step);
      filled += step;
    }
    return tensor;
  }

  [[nodiscard]] Result<AnyTensor> listed_strings() const {
    const auto count = static_cast<std::size_t>(shape_.num_elements());
    std::vector<std::string> strings;
    for (const Field& field : message_) {
      if (field.number() == Proto::string_val && strings.size() < count) {
        append(message_.parse(), strings, field.bytes());
      }
    }
    const std::string last = strings.empty() ? "" : strings.back();
    TFE_TRY(allow_repeats(count - strings.size(), sizeof(std::string) + last.size()));
    strings.resize(count, last);
    return make_strings(std::move(strings), shape_, nullptr);
  }

  /// All the lengths, and then all the bytes.
  [[nodiscard]] Result<AnyTensor> packed_strings() const {
    std::string_view text = content_;
    std::uint64_t length = 0;
    std::int64_t count = 0;
    while (count < shape_.num_elements() && take_varint(text, length)) ++count;
    std::string_view lengths = content_.substr(0, content_.size() - text.size());
    message_.parse().charge(static_cast<std::uint64_t>(count) * sizeof(std::string));
    TFE_TRY(message_.parse().status());
    std::vector<std::string> strings;
    for (; take_varint(lengths, length) && length <= text.size(); text.remove_prefix(length)) {
      strings.emplace_back(text.substr(0, length));
    }
    if (std::cmp_not_equal(strings.size(), shape_.num_elements()) || !text.empty()) {
      return data_loss("the content of a constant is not strings in shape {}", shape_);
    }
    return make_strings(std::move(strings), shape_, nullptr);
  }

  Message message_;
  std::int64_t dtype_number_ = 0;
  DType dtype_ = DType::Invalid;
  Shape shape_;
  std::string_view content_;
};

/// Null if the parse has failed, or if tfe can't hold the constant; `unsupported` then says why.
inline AnyTensor read_constant(const Message& message, std::string& unsupported) {
  Result<AnyTensor> tensor = ConstantReader(message).read();
  if (tensor) return std::move(*tensor);
  if (tensor.error().code() == Code::Unimplemented) {
    unsupported = tensor.error().message();
  } else {
    message.parse().refuse(Failure(tensor.error()));
  }
  return {};
}

}  // namespace tfe::detail::formats
