#pragma once

// Numbers and text as files hold them, and errors about files.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "tfe/core/result.hpp"
#include "tfe/core/system/files.hpp"
#include "tfe/io/url.hpp"
#include "tfe/io/utf8.hpp"

namespace tfe::detail {

static_assert(std::endian::native == std::endian::little,
              "tfe's file formats need a little-endian processor.");

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// The little-endian number at `offset`, which the caller has checked to be inside `bytes`.
template <std::unsigned_integral Number>
Number number_at(std::string_view bytes, std::size_t offset) {
  Number number = 0;
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

/// The numbers one after another, little-endian, each as wide as its type.
template <std::unsigned_integral... Numbers>
std::string packed_numbers(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

/// Text from a file or a user, made safe to print in a message.
inline std::string in_quotes(std::string_view text, std::size_t longest = 200) {
  std::string shown = "\"";
  while (!text.empty() && shown.size() <= longest) {
    const auto lead = static_cast<unsigned char>(text.front());
    const std::size_t size = lead < ' ' || lead == 0x7f ? 0 : utf8_character_size(text);
    shown += size == 0 ? fmt::format("\\x{:02x}", lead) : std::string(text.substr(0, size));
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return shown + (text.empty() ? "\"" : "...\"");
}

/// The failure for bytes that break their format's rules.
template <class... Args>
[[nodiscard]] Failure data_loss(FormatFor<Args...> format, const Args&... args) {
  return format_failure(Code::DataLoss, format.text, {format_arg(args)...}, format.location);
}

/// Passes a success through, and starts a failure's message with the name of what it concerns.
template <class T>
Result<T> concerning(std::string_view name, Result<T> result, std::size_t longest = 200) {
  if (result) return result;
  return fail(result.error().code(), "{}: {}", in_quotes(name, longest), result.error().message());
}

/// A public function's use of one file, to which it attributes its failures.
struct FileCall {
  template <class T>
  Result<T> operator()(Result<T> result) const {
    constexpr std::size_t longest_path = 4096;
    if (result) return result;
    const std::string shown = without_credentials(path_text(path));
    return attributed(concerning(shown, std::move(result), longest_path), function, caller);
  }

  std::string_view function;
  const std::filesystem::path& path;
  Location caller;
};

}  // namespace tfe::detail
