#pragma once

// The tokens of protobuf's text format.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "tfe/io/bytes.hpp"
#include "tfe/io/utf8.hpp"

namespace tfe::detail::formats {

/// A decimal, "0x" hexadecimal or "0" octal number, with no sign.
inline std::optional<std::uint64_t> unsigned_in(std::string_view word) {
  int base = word.size() > 1 && word[0] == '0' ? 8 : 10;
  if (word.starts_with("0x") || word.starts_with("0X")) {
    base = 16;
    word.remove_prefix(2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

/// Whether a decimal number that no double can hold is too large, and not too small.
inline bool is_huge(std::string_view word) {
  const std::size_t e = std::min(word.find_first_of("eE"), word.size());
  const std::size_t point = std::min(word.find('.'), e);
  double exponent = 0;
  for (const char digit : word.substr(e)) {
    if (digit >= '0' && digit <= '9') exponent = exponent * 10 + (digit - '0');
  }
  if (word.find('-') != std::string_view::npos) exponent = -exponent;
  return exponent + static_cast<double>(point) > static_cast<double>(word.find_first_not_of("0."));
}

/// A real number with no sign.
inline std::optional<double> real_in(std::string_view word) {
  const bool is_digits = word.find_first_of("0123456789.") == 0;
  if (is_digits && (word.ends_with('f') || word.ends_with('F'))) word.remove_suffix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc::invalid_argument || end != word.data() + word.size()) return std::nullopt;
  if (error == std::errc()) return value;
  return is_huge(word) ? std::numeric_limits<double>::infinity() : 0.0;
}

/// The character of a UTF-16 surrogate pair, or 0 if these are none.
constexpr std::uint32_t from_surrogates(std::uint32_t high, std::uint32_t low) {
  if (high >> 10 != 0xd800 >> 10 || low >> 10 != 0xdc00 >> 10) return 0;
  return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

/// Text without its byte order mark; `converted` holds it if it came as UTF-16.
inline Result<std::string_view> as_utf8(std::string_view text, std::string& converted) {
  if (text.starts_with("\xef\xbb\xbf")) return text.substr(3);
  const bool big_endian = text.starts_with("\xfe\xff");
  if (!big_endian && !text.starts_with("\xff\xfe")) return text;
  if (text.size() % 2 != 0) return data_loss("it is truncated: UTF-16 needs pairs of bytes");
  const auto unit_at = [&](std::size_t at) -> std::uint32_t {
    const std::uint16_t unit = at < text.size() ? number_at<std::uint16_t>(text, at) : 0;
    return big_endian ? __builtin_bswap16(unit) : unit;
  };
  for (std::size_t at = 2; at < text.size(); at += 2) {
    std::uint32_t point = unit_at(at);
    if (const std::uint32_t pair = from_surrogates(point, unit_at(at + 2)); pair != 0) {
      point = pair;
      at += 2;
    }
    if (!append_as_utf8(converted, point)) {
      return data_loss("it is damaged: byte {} starts no UTF-16 character", at);
    }
  }
  return std::string_view(converted);
}

class TextScanner {
 public:
  explicit TextScanner(std::string_view text) : text_(text) {}

  /// Where the next token starts.
  std::size_t position() {
    while (at_ < text_.size()) {
      const char letter = text_[at_];
      if (letter == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (letter == ' ' || (letter >= '\t' && letter <= '\r')) {
        ++at_;
      } else {
        break;
      }
    }
    return at_;
  }

  bool at_end() { return position() == text_.size(); }
  bool sees(char symbol) { return !at_end() && text_[at_] == symbol; }
  bool sees_string() { return sees('"') || sees('\''); }

  bool accept(char symbol) {
    const bool found = sees(symbol);
    if (found) ++at_;
    return found;
  }

  /// A name or an unsigned number; empty if something else comes next.
  std::string_view word() {
    const std::size_t start = position();
    const bool is_number = at_ < text_.size() && (is_digit(text_[at_]) || text_[at_] == '.');
    for (; at_ < text_.size(); ++at_) {
      const char letter = text_[at_];
      const bool signs_exponent =
          is_number && (letter == '+' || letter == '-') && (text_[at_ - 1] | 0x20) == 'e';
      if (!is_digit(letter) && !is_letter(letter) && letter != '.' && !signs_exponent) break;
    }
    return text_.substr(start, at_ - start);
  }

  /// Appends the bytes of the quoted strings that come next, of which there must be one.
  Status strings(std::string& out) {
    if (!sees_string()) return expected("a string in quotes", at_);
    while (sees_string()) {
      const std::size_t start = at_++;
      while (at_ < text_.size() && text_[at_] != text_[start] && text_[at_] != '\n') {
        if (text_[at_] != '\\') {
          out += text_[at_++];
        } else if (const std::size_t escape = at_++; !unescape(out)) {
          return expected("a valid escape", escape);
        }
      }
      if (at_ == text_.size() || text_[at_] == '\n') {
        return refuse(Code::DataLoss, "the string has no closing quote on its line", start);
      }
      ++at_;
    }
    return {};
  }

  [[nodiscard]] Failure expected(std::string_view wanted, std::size_t at) const {
    const std::string_view rest = text_.substr(at, 24);
    const std::string found = rest.empty() ? "the end of the text"
                                           : in_quotes(rest.substr(0, rest.find_first_of("\r\n")));
    return refuse(Code::DataLoss, fmt::format("expected {}, got {}", wanted, found), at);
  }

  /// Columns count characters, from 1.
  [[nodiscard]] Failure refuse(Code code, std::string_view what, std::size_t at) const {
    std::size_t line = 1;
    std::size_t column = 1;
    for (std::size_t i = 0; i < at; ++i) {
      if (text_[i] == '\n' || (text_[i] == '\r' && text_.substr(i + 1, 1) != "\n")) {
        ++line;
        column = 1;
      } else if ((text_[i] & 0xc0) != 0x80) {
        ++column;
      }
    }
    return fail(code, "line {}, column {}: {}", line, column, what);
  }

  static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
  static bool is_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
  }

 private:
  std::optional<std::uint32_t> digits(int base, std::size_t fewest, std::size_t most) {
    const std::string_view run = text_.substr(at_, most);
    std::uint32_t value = 0;
    const char* const end = std::from_chars(run.data(), run.data() + run.size(), value, base).ptr;
    const auto count = static_cast<std::size_t>(end - run.data());
    if (count < fewest) return std::nullopt;
    at_ += count;
    return value;
  }

  /// Reads what follows a backslash.
  bool unescape(std::string& out) {
    if (at_ == text_.size()) return false;
    std::optional<std::uint32_t> byte = digits(8, 1, 3);
    if (!byte) {
      const char letter = text_[at_++];
      if (letter == 'u' || letter == 'U') return unescape_character(out, letter == 'u' ? 4 : 8);
      if (letter == 'x' || letter == 'X') byte = digits(16, 1, 2);
      const std::size_t simple = std::string_view("abfnrtv\\?'\"").find(letter);
      if (simple != std::string_view::npos) byte = "\a\b\f\n\r\t\v\\?'\""[simple];
    }
    if (!byte || *byte > 0xff) return false;
    out += static_cast<char>(*byte);
    return true;
  }

  bool unescape_character(std::string& out, std::size_t width) {
    std::optional<std::uint32_t> point = digits(16, width, width);
    if (point && *point >> 10 == 0xd800 >> 10 && text_.substr(at_, 2) == "\\u") {
      at_ += 2;
      point = from_surrogates(*point, digits(16, 4, 4).value_or(0));
      if (point == 0U) return false;
    }
    return point && append_as_utf8(out, *point);
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace tfe::detail::formats
