#pragma once

// Users' text and numbers, as Prometheus and JSON want them.

#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

#include "tfe/io/bytes.hpp"

namespace tfe::detail {

/// Valid UTF-8, with each zero byte and each byte outside a character spelled out, as in `\xff`.
inline std::string repaired_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t size = text.front() == '\0' ? 0 : utf8_character_size(text);
    if (size == 0) repaired += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    repaired += text.substr(0, size);
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return repaired;
}

/// Help text ends with its line, and must not escape quotes; label values must.
inline std::string prometheus_escaped(std::string_view text, bool quoted) {
  std::string escaped;
  for (const char letter : repaired_utf8(text)) {
    if (letter == '\\' || letter == '\n' || (quoted && letter == '"')) escaped += '\\';
    escaped += letter == '\n' ? 'n' : letter;
  }
  return escaped;
}

inline std::string prometheus_number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

/// `labels`, a list such as `a="1",b="2"`, with one more.
inline std::string with_label(const std::string& labels, std::string_view name,
                              std::string_view value) {
  return fmt::format(R"({}{}{}="{}")", labels, labels.empty() ? "" : ",", name,
                     prometheus_escaped(value, true));
}

inline std::string prometheus_line(std::string_view name, std::string_view labels,
                                   std::string_view value) {
  if (labels.empty()) return fmt::format("{} {}\n", name, value);
  return fmt::format("{}{{{}}} {}\n", name, labels, value);
}

/// Any bytes as a JSON string.
inline std::string trace_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : repaired_utf8(text)) {
    if (const auto byte = static_cast<unsigned char>(letter); byte < ' ') {
      quoted += fmt::format("\\u{:04x}", byte);
      continue;
    }
    if (letter == '\\' || letter == '"') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace tfe::detail
