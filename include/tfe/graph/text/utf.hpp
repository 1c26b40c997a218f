#pragma once

// Unicode's encodings. Damaged text is cut into characters as ICU cuts it, which TensorFlow uses.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe::detail::text {

inline constexpr char32_t replacement_character = 0xfffd;
inline constexpr char32_t last_code_point = 0x10ffff;

constexpr bool is_surrogate(char32_t code) { return code >= 0xd800 && code <= 0xdfff; }
constexpr bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) >> 6U) == 2; }

struct Character {
  char32_t code;
  /// In bytes, and never zero.
  std::size_t size;
  bool is_valid = true;

  static Character damaged(std::size_t size) { return {replacement_character, size, false}; }
};

/// The first character of some bytes.
inline Character first_utf8(std::string_view bytes) {
  const char32_t lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc2 || lead > 0xf4) return Character::damaged(1);
  const std::size_t size = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  char32_t code = lead & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if (i == bytes.size() || !is_continuation(bytes[i])) return Character::damaged(i);
    code = code << 6U | (static_cast<unsigned char>(bytes[i]) & 0x3fU);
    // Two bytes show whether it is overlong, a surrogate or out of range.
    const char32_t least = code << (6 * (size - 1 - i));
    const bool overlong = (size == 3 && least < 0x800) || (size == 4 && least < 0x10000);
    if (overlong || is_surrogate(least) || least > last_code_point) return Character::damaged(i);
  }
  return {code, size};
}

inline void append_utf8(std::string& bytes, char32_t code) {
  if (code < 0x80) {
    bytes += static_cast<char>(code);
    return;
  }
  unsigned rest = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  bytes += static_cast<char>(0xff80U >> rest | code >> (6 * rest));
  while (rest-- > 0) bytes += static_cast<char>(0x80U | (code >> (6 * rest) & 0x3fU));
}

struct Encoding {
  enum class Form : std::uint8_t { Ascii, Latin1, Utf8, Utf16, Utf32 };
  enum class Order : std::uint8_t { Big, Little, Marked };

  Form form = Form::Utf8;
  Order order = Order::Big;

  /// Case and punctuation don't matter.
  static Result<Encoding> named(std::string_view name) {
    std::string plain;
    for (const char c : name) {
      if (c != '-' && c != '_' && c != ' ') {
        plain += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
      }
    }
    const std::pair<std::string_view, Encoding> known[] = {
        {"utf8", {Form::Utf8}},       {"utf16", {Form::Utf16, Order::Marked}},
        {"utf16be", {Form::Utf16}},   {"utf16le", {Form::Utf16, Order::Little}},
        {"utf32be", {Form::Utf32}},   {"utf32le", {Form::Utf32, Order::Little}},
        {"latin1", {Form::Latin1}},   {"utf32", {Form::Utf32, Order::Marked}},
        {"iso88591", {Form::Latin1}}, {"ascii", {Form::Ascii}},
        {"usascii", {Form::Ascii}}};
    for (const auto& [spelling, encoding] : known) {
      if (plain == spelling) return encoding;
    }
    return fail(Code::Unimplemented,
                "the encoding must be UTF-8, UTF-16, UTF-32, ISO-8859-1 or US-ASCII, got {}",
                in_quotes(name));
  }

  /// Settles a `Marked` order from the start of `bytes`, and returns the size of the mark.
  std::size_t read_mark(std::string_view bytes) {
    if (order != Order::Marked) return 0;
    for (const Order each : {Order::Little, Order::Big}) {
      order = each;
      if (bytes.size() >= unit_size() && unit(bytes) == 0xfeff) return unit_size();
    }
    return 0;
  }

  /// The first character of some bytes.
  [[nodiscard]] Character first(std::string_view bytes) const {
    if (form == Form::Utf8) return first_utf8(bytes);
    if (form == Form::Ascii || form == Form::Latin1) {
      const char32_t code = static_cast<unsigned char>(bytes[0]);
      return form == Form::Latin1 || code < 0x80 ? Character{code, 1} : Character::damaged(1);
    }
    if (bytes.size() < unit_size()) return Character::damaged(bytes.size());
    const char32_t code = unit(bytes);
    if (!is_surrogate(code) && code <= last_code_point) return {code, unit_size()};
    if (form == Form::Utf32 || code >= 0xdc00) return Character::damaged(unit_size());
    if (bytes.size() < 4) return Character::damaged(bytes.size());
    const char32_t low = unit(bytes.substr(2));
    if (low < 0xdc00 || low > 0xdfff) return Character::damaged(2);
    return {0x10000 + ((code - 0xd800) << 10U) + (low - 0xdc00), 4};
  }

  /// For the UTF forms, big-endian. What is past `last_code_point` is left out.
  void append(std::string& bytes, char32_t code) const {
    if (code > last_code_point) return;
    if (is_surrogate(code) && form == Form::Utf8) code = replacement_character;
    if (form == Form::Utf8) {
      append_utf8(bytes, code);
    } else if (form == Form::Utf16 && code >= 0x10000) {
      append_unit(bytes, 0xd800 + ((code - 0x10000) >> 10U));
      append_unit(bytes, 0xdc00 + (code & 0x3ffU));
    } else {
      append_unit(bytes, code);
    }
  }

 private:
  [[nodiscard]] std::size_t unit_size() const { return form == Form::Utf16 ? 2 : 4; }

  [[nodiscard]] char32_t unit(std::string_view bytes) const {
    char32_t value = 0;
    for (std::size_t i = 0; i < unit_size(); ++i) {
      const char byte = bytes[order == Order::Little ? unit_size() - 1 - i : i];
      value = value << 8U | static_cast<unsigned char>(byte);
    }
    return value;
  }

  void append_unit(std::string& bytes, char32_t value) const {
    for (std::size_t i = unit_size(); i-- > 0;) bytes += static_cast<char>(value >> (8 * i));
  }
};

}  // namespace tfe::detail::text
