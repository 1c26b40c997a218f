#pragma once

#include <cstdint>
#include <string>

namespace tfe::detail {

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
