#pragma once

// Writes protobuf's binary encoding.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/shape.hpp"
#include "tfe/graph/formats/limits.hpp"
#include "tfe/graph/formats/schema.hpp"
#include "tfe/graph/formats/wire.hpp"

namespace tfe::detail::exporting {

using formats::varint;

inline Status check_message_size(std::uint64_t bytes) {
  if (bytes < formats::max_message_bytes) return {};
  return fail(Code::ResourceExhausted,
              "the graph needs at least {} bytes, and protobuf's limit is 2 GiB; keep large "
              "tensors in variables and export a SavedModel, which stores those apart",
              bytes);
}

/// Appends fields to the innermost message that is being filled.
class MessageWriter {
 public:
  template <class Integer>
  void integer(std::uint32_t field, Integer value) {
    tag(field, formats::WireType::Varint);
    bytes_ += varint(static_cast<std::uint64_t>(value));
  }

  void fixed32(std::uint32_t field, std::uint32_t value) {
    tag(field, formats::WireType::Fixed32);
    bytes_ += packed_numbers(value);
  }

  void real(std::uint32_t field, float value) {
    fixed32(field, std::bit_cast<std::uint32_t>(value));
  }

  void bytes(std::uint32_t field, std::string_view value) {
    tag(field, formats::WireType::Bytes);
    bytes_.append(varint(value.size())).append(value);
  }

  /// Whatever `fill()` writes is inside the field.
  template <class Fill>
  void message(std::uint32_t field, const Fill& fill) {
    tag(field, formats::WireType::Bytes);
    const std::size_t start = bytes_.size();
    fill();
    bytes_.insert(start, varint(bytes_.size() - start));
  }

  /// An entry of a map from text to messages.
  template <class Fill>
  void entry(std::uint32_t field, std::string_view key, const Fill& fill) {
    message(field, [&] {
      bytes(schema::MapEntry::key, key);
      message(schema::MapEntry::value, fill);
    });
  }

  void text_entry(std::uint32_t field, std::string_view key, std::string_view value) {
    entry(field, key, [&] { bytes_ += value; });
  }

  void dtype(std::uint32_t field, DType value) { integer(field, schema::number_of(value)); }

  void shape(std::uint32_t field, const Shape& value) {
    message(field, [&] {
      if (!value.has_rank()) integer(schema::TensorShapeProto::unknown_rank, true);
      for (const std::int64_t size : value) {
        message(schema::TensorShapeProto::dim, [&] { integer(schema::Dim::size, size); });
      }
    });
  }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  void tag(std::uint32_t field, formats::WireType type) {
    bytes_ += formats::field_tag(field, type);
  }

  std::string bytes_;
};

}  // namespace tfe::detail::exporting
