#pragma once

// Unicode's full case mappings for no language in particular, as TensorFlow applies them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string>
#include <string_view>

#include "tfe/graph/text/case_tables.hpp"
#include "tfe/graph/text/utf.hpp"

namespace tfe::detail::text {

enum class LetterCase : std::uint8_t { Lower, Upper };

inline std::string in_ascii_case(std::string text, LetterCase wanted) {
  const char from = wanted == LetterCase::Lower ? 'A' : 'a';
  for (char& c : text) {
    if (c >= from && c < from + 26) c = static_cast<char>(c ^ ('a' - 'A'));
  }
  return text;
}

inline char32_t shifted(char32_t code, std::span<const CaseShift> shifts) {
  const auto after = std::ranges::upper_bound(shifts, code, {}, &CaseShift::first);
  if (after == shifts.begin()) return code;
  const CaseShift& run = *std::prev(after);
  if (code > run.last || (code - run.first) % run.step != 0) return code;
  return code - run.first + run.first_result;
}

/// Whether `code` is in a set that starts and stops at each of `bounds` in turn.
inline bool is_within(char32_t code, std::span<const char32_t> bounds) {
  return (std::ranges::upper_bound(bounds, code) - bounds.begin()) % 2 == 1;
}

/// Whether a cased letter comes first, apart from accents and the like.
inline bool starts_cased(std::string_view text) {
  while (!text.empty()) {
    const Character next = first_utf8(text);
    if (!is_within(next.code, case_ignorable_bounds)) return is_within(next.code, cased_bounds);
    text.remove_prefix(next.size);
  }
  return false;
}

/// Damaged characters become U+FFFD.
inline std::string in_utf8_case(std::string_view text, LetterCase wanted) {
  constexpr char32_t capital_sigma = 0x3a3;
  constexpr char32_t final_sigma = 0x3c2;
  const bool lower = wanted == LetterCase::Lower;
  const auto shifts = lower ? std::span<const CaseShift>(lower_shifts) : upper_shifts;
  const auto expansions =
      lower ? std::span<const CaseExpansion>(lower_expansions) : upper_expansions;
  std::string result;
  bool follows_cased = false;
  while (!text.empty()) {
    const Character next = first_utf8(text);
    text.remove_prefix(next.size);
    const auto expansion =
        std::ranges::lower_bound(expansions, next.code, {}, &CaseExpansion::code);
    if (expansion != expansions.end() && expansion->code == next.code) {
      for (const char32_t code : expansion->result) {
        if (code != 0) append_utf8(result, code);
      }
    } else if (lower && next.code == capital_sigma && follows_cased && !starts_cased(text)) {
      append_utf8(result, final_sigma);
    } else {
      append_utf8(result, shifted(next.code, shifts));
    }
    if (!is_within(next.code, case_ignorable_bounds)) {
      follows_cased = is_within(next.code, cased_bounds);
    }
  }
  return result;
}

}  // namespace tfe::detail::text
