#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace tfe::detail {

inline std::string ascii_lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

/// The "https" of "HTTPS://host/file"; empty for a path that is no URL.
inline std::string url_scheme(std::string_view path) {
  const std::size_t end = path.find("://");
  if (end == std::string_view::npos) return {};
  const std::string scheme = ascii_lowercase(path.substr(0, end));
  const bool valid =
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") == std::string::npos;
  return valid && end > 0 && scheme.front() >= 'a' ? scheme : "";
}

/// A path as it is, or a URL without the parts that may hold credentials: user, query and fragment.
/// It allows for passwords that should have been percent-encoded, and so may hide more.
inline std::string without_credentials(std::string_view path) {
  const std::size_t scheme_end = path.find("://");
  if (scheme_end == std::string_view::npos) return std::string(path);
  std::string shown(path.substr(0, scheme_end + 3));
  std::string_view rest = path.substr(shown.size());
  const std::size_t query = rest.find_first_of("?#");
  if (const std::size_t user_end = rest.rfind('@'); user_end != std::string_view::npos) {
    if (user_end > query) return shown + "...";
    shown += "...";
    return shown.append(rest.substr(user_end, std::min(query, rest.size()) - user_end));
  }
  return shown.append(rest.substr(0, query));
}

}  // namespace tfe::detail
