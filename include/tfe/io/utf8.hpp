#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tfe::detail {

/// The bytes in the UTF-8 character that starts `text`, or 0 if none does.
inline std::size_t utf8_character_size(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return 1;
  if (size == 1 || size > 4 || size > text.size()) return 0;
  unsigned point = lead & (0x7fU >> size);
  for (const char letter : text.substr(1, size - 1)) {
    const unsigned next = static_cast<unsigned char>(letter);
    if (next >> 6 != 2) return 0;
    point = point << 6 | (next & 0x3fU);
  }
  constexpr unsigned smallest[] = {0x80, 0x800, 0x10000};
  const bool surrogate = point >= 0xd800 && point < 0xe000;
  return point >= smallest[size - 2] && point <= 0x10ffff && !surrogate ? size : 0;
}

inline bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t size = utf8_character_size(text);
    if (size == 0) return false;
    text.remove_prefix(size);
  }
  return true;
}

/// False, with nothing appended, if `point` is no Unicode character.
inline bool append_as_utf8(std::string& text, std::uint32_t point) {
  if (point > 0x10ffff || (point >= 0xd800 && point < 0xe000)) return false;
  if (point < 0x80) {
    text += static_cast<char>(point);
    return true;
  }
  int rest = 1;
  while (point >> (5 * rest + 6) != 0) ++rest;
  text += static_cast<char>(0xff80U >> rest | point >> 6 * rest);
  while (rest-- > 0) text += static_cast<char>(0x80 | (point >> 6 * rest & 0x3f));
  return true;
}

}  // namespace tfe::detail
