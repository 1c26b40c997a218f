#pragma once

// What an HTTP response says before its body.

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/io/bytes.hpp"

namespace tfe::detail {

/// Takes `prefix` and then a number off the front of `text`.
inline std::optional<std::uint64_t> take_number_after(std::string_view prefix,
                                                      std::string_view& text) {
  if (!text.starts_with(prefix)) return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

struct HttpHead {
  static constexpr long whole = 200;
  static constexpr long partial = 206;
  static constexpr long no_such_range = 416;

  void add_line(std::string_view line) {
    // Each redirect starts a new response.
    if (line.starts_with("HTTP/")) *this = {};
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) return;
    const std::string name = ascii_lowercase(line.substr(0, colon));
    std::string_view value = line.substr(colon + 1);
    value.remove_prefix(std::min(value.find_first_not_of(" \t"), value.size()));
    value = value.substr(0, value.find_last_not_of(" \t\r\n") + 1);
    if (name == "etag") etag = value;
    if (name == "last-modified") last_modified = value;
    if (name == "content-range") content_range = ascii_lowercase(value);
    if (name == "content-length") content_length = take_number_after("", value);
  }

  /// A weak ETag doesn't promise the same bytes, so it counts only beside a date.
  [[nodiscard]] std::string signature() const {
    if (!etag.empty() && !etag.starts_with("W/")) return etag;
    return last_modified.empty() ? "" : last_modified + etag;
  }

  /// The size of the whole file, if this is a partial response of exactly these bytes.
  [[nodiscard]] Result<std::uint64_t> check_range(std::uint64_t first, std::uint64_t last) const {
    std::string_view text = content_range;
    if (take_number_after("bytes ", text) == first && take_number_after("-", text) == last) {
      const std::optional<std::uint64_t> size = take_number_after("/", text);
      if (size && *size > last && text.empty()) return *size;
    }
    return data_loss("bytes {}-{} were asked for, but the server's Content-Range is {}", first,
                     last, in_quotes(content_range));
  }

  [[nodiscard]] Code code() const {
    switch (status) {
      case whole:
      case partial: return Code::Ok;
      case 400: return Code::InvalidArgument;
      case 401: return Code::Unauthenticated;
      case 403: return Code::PermissionDenied;
      case 404:
      case 410: return Code::NotFound;
      case 408:
      case 429:
      case 500:
      case 502:
      case 503:
      case 504: return Code::Unavailable;
      default: return Code::FailedPrecondition;
    }
  }

  [[nodiscard]] Status check_status() const {
    if (code() == Code::Ok) return {};
    return fail(code(), "the server answered with HTTP status {}", status);
  }

  long status = 0;
  std::string etag;
  std::string last_modified;
  std::string content_range;
  std::optional<std::uint64_t> content_length;
};

/// Takes one response, or another for each time that the request is tried.
class HttpReceiver {
 public:
  /// Starts afresh.
  virtual Status begin(const HttpHead& head) = 0;
  /// The next part of the body. False ends the transfer, as a success.
  virtual Result<bool> take(std::string_view bytes) = 0;
  /// Checks that the body was enough.
  virtual Status finish() = 0;

 protected:
  ~HttpReceiver() = default;
};

}  // namespace tfe::detail
