#pragma once

// Protobuf's binary encoding, and a reader of it. protozero's reports damage by throwing, and
// doesn't compile without exceptions.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/formats/limits.hpp"
#include "tfe/graph/formats/schema.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe::detail::formats {

enum class WireType : std::uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

inline std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
  return bytes;
}

/// The bytes that begin a field.
inline std::string field_tag(std::uint32_t number, WireType type) {
  return varint(std::uint64_t{number} << 3 | static_cast<std::uint64_t>(type));
}

/// Removes a varint from the front of `bytes`; false if there is no whole one.
inline bool take_varint(std::string_view& bytes, std::uint64_t& value) {
  value = 0;
  for (std::size_t at = 0; at < bytes.size() && at < 10; ++at) {
    const std::uint64_t byte = static_cast<unsigned char>(bytes[at]);
    value |= (byte & 0x7f) << 7 * at;
    if (byte < 0x80) {
      bytes.remove_prefix(at + 1);
      return true;
    }
  }
  return false;
}

/// The same for a number of any wire type; for `Bytes` that is the length.
inline bool take_number(std::string_view& bytes, WireType type, std::uint64_t& value) {
  if (type == WireType::Varint || type == WireType::Bytes) return take_varint(bytes, value);
  const std::size_t size = type == WireType::Fixed32 ? 4 : 8;
  if (bytes.size() < size) return false;
  value = size == 4 ? number_at<std::uint32_t>(bytes, 0) : number_at<std::uint64_t>(bytes, 0);
  bytes.remove_prefix(size);
  return true;
}

/// The reading of one file. It keeps the first failure, after which every message seems empty, so
/// that readers need check only at the end.
class Parse {
 public:
  [[nodiscard]] bool failed() const { return !status_.has_value(); }
  [[nodiscard]] const Status& status() const { return status_; }

  TFE_DETAIL_COLD void refuse(const Failure& failure) {
    if (status_) status_ = failure;
  }

  /// Says where the failure happened.
  TFE_DETAIL_COLD void blame(std::string_view kind, std::string_view name) {
    status_ =
        fail(status_.error().code(), "{} {}: {}", kind, in_quotes(name), status_.error().message());
  }

  /// Counts memory towards `max_structure_bytes`.
  void charge(std::uint64_t bytes) {
    structure_bytes_ += bytes;
    if (structure_bytes_ > max_structure_bytes) [[unlikely]] {
      refuse(fail(Code::ResourceExhausted, "its nodes and attributes need more than {} MiB",
                  max_structure_bytes >> 20));
    }
  }

  /// Whether a constant may grow by `bytes` of its last value.
  bool may_repeat(std::uint64_t bytes) {
    if (bytes <= small_repeated_bytes) {
      charge(bytes);
      return true;
    }
    if (bytes > max_repeated_bytes || bytes > max_total_repeated_bytes - repeated_bytes_) {
      return false;
    }
    repeated_bytes_ += bytes;
    return true;
  }

 private:
  Status status_;
  std::uint64_t structure_bytes_ = 0;
  std::uint64_t repeated_bytes_ = 0;
};

class Message;

/// One field of a message. Reading it as the wrong type fails the parse.
class Field {
 public:
  explicit Field(Parse& parse) : parse_(&parse) {}

  [[nodiscard]] std::uint32_t number() const { return number_; }
  [[nodiscard]] Parse& parse() const { return *parse_; }

  [[nodiscard]] std::uint64_t bits(WireType type) const { return is(type) ? value_ : 0; }
  [[nodiscard]] std::int64_t integer() const {
    return static_cast<std::int64_t>(bits(WireType::Varint));
  }
  [[nodiscard]] std::string_view bytes() const { return is(WireType::Bytes) ? bytes_ : ""; }
  [[nodiscard]] Message message() const;

  /// Calls `take` with the bits of each number of a repeated field, packed or not.
  template <class Take>
  void for_each_number(WireType type, const Take& take) const {
    if (type_ != WireType::Bytes) return take(bits(type));
    std::uint64_t value = 0;
    for (std::string_view rest = bytes_; !rest.empty() && !parse_->failed(); take(value)) {
      if (!take_number(rest, type, value)) {
        damaged("a list of numbers is cut short");
        return;
      }
    }
  }

  /// Becomes the field at the front of `rest`; false at the end, or after a failure.
  bool take_from(std::string_view& rest) {
    if (rest.empty() || parse_->failed()) return false;
    std::uint64_t tag = 0;
    const bool has_tag = take_varint(rest, tag) && tag >= 8 && tag <= UINT32_MAX;
    number_ = static_cast<std::uint32_t>(tag >> 3);
    type_ = static_cast<WireType>(tag & 7);
    if (!has_tag || (type_ > WireType::Bytes && type_ != WireType::Fixed32)) {
      damaged("a field has an impossible tag");
    } else if (!take_number(rest, type_, value_)) {
      damaged("a number is cut short");
    } else if (type_ != WireType::Bytes) {
      return true;
    } else if (value_ <= rest.size()) {
      bytes_ = rest.substr(0, value_);
      rest.remove_prefix(value_);
      return true;
    } else {
      parse_->refuse(
          data_loss("it is truncated or damaged: a field needs {} bytes, but {} are left", value_,
                    rest.size()));
    }
    return false;
  }

 private:
  [[nodiscard]] bool is(WireType type) const {
    if (type_ != type) damaged("a field has the wrong type");
    return type_ == type;
  }

  TFE_DETAIL_COLD void damaged(std::string_view how) const {
    parse_->refuse(data_loss("it is damaged, or another kind of file: {}", how));
  }

  Parse* parse_;
  std::uint32_t number_ = 0;
  WireType type_ = WireType::Varint;
  std::uint64_t value_ = 0;
  std::string_view bytes_;
};

/// A range of fields.
class Message {
 public:
  class Iterator {
   public:
    Iterator(Parse& parse, std::string_view bytes) : field_(parse), rest_(bytes) { ++*this; }
    const Field& operator*() const { return field_; }
    void operator++() { has_field_ = field_.take_from(rest_); }
    bool operator==(std::default_sentinel_t /*end*/) const { return !has_field_; }

   private:
    Field field_;
    std::string_view rest_;
    bool has_field_ = false;
  };

  Message(Parse& parse, std::string_view bytes) : parse_(&parse), bytes_(bytes) {}

  [[nodiscard]] Iterator begin() const { return {*parse_, bytes_}; }
  static std::default_sentinel_t end() { return {}; }
  [[nodiscard]] Parse& parse() const { return *parse_; }

  /// The last value of a field, or its default.
  [[nodiscard]] std::string_view bytes(std::uint32_t number) const {
    std::string_view last = "";  // NOLINT(readability-redundant-string-init): never null.
    for (const Field& field : *this) {
      if (field.number() == number) last = field.bytes();
    }
    return last;
  }
  [[nodiscard]] std::int64_t integer(std::uint32_t number, std::int64_t otherwise = 0) const {
    for (const Field& field : *this) {
      if (field.number() == number) otherwise = field.integer();
    }
    return otherwise;
  }
  [[nodiscard]] Message message(std::uint32_t number) const { return {*parse_, bytes(number)}; }

  /// The halves of a map's entry.
  [[nodiscard]] std::string_view key() const { return bytes(schema::MapEntry::key); }
  [[nodiscard]] Message value() const { return message(schema::MapEntry::value); }

 private:
  Parse* parse_;
  std::string_view bytes_;
};

inline Message Field::message() const { return {*parse_, bytes()}; }

/// Appends to a list whose length the file chooses.
template <class List, class Item>
void append(Parse& parse, List& list, Item&& item) {
  parse.charge(sizeof(typename List::value_type));
  list.emplace_back(std::forward<Item>(item));
}

/// The same for a map, in which the last value for a key stands.
template <class Map, class Item>
void put(Parse& parse, Map& map, std::string_view key, Item&& item) {
  parse.charge(sizeof(typename Map::value_type) + 4 * sizeof(void*));
  map.insert_or_assign(std::string(key), std::forward<Item>(item));
}

}  // namespace tfe::detail::formats
