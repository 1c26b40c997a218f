#pragma once

// What ranks must agree on before they exchange bytes, as text that can name a difference.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tfe/core/any_tensor.hpp"

namespace tfe::detail::mpi {

/// Lines of "label=value". A line must come before those whose presence it decides.
struct Description {
  template <class Value>
  Description& add(std::string_view label, const Value& value) {
    text += fmt::format("{}={}\n", label, value);
    return *this;
  }

  Description& add(const AnyTensor& tensor) {
    return add("dtype", tensor.dtype()).add("shape", tensor.shape());
  }

  /// 64-bit FNV-1a.
  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : text)
      hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
    return hash;
  }

  std::string text;
};

/// Names the first line in which the descriptions of two ranks differ.
TFE_DETAIL_COLD inline Failure disagreement(int rank, std::string_view text, int other_rank,
                                            std::string_view other_text) {
  const auto take_line = [](std::string_view& lines) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    if (!lines.empty()) lines.remove_prefix(line.size() + 1);
    return line;
  };
  std::string_view line;
  std::string_view other_line;
  while (line == other_line && !text.empty()) {
    line = take_line(text);
    other_line = take_line(other_text);
  }
  const std::size_t label_size = line.find('=');
  return invalid_argument("the ranks disagree on the {}: rank {} has {} and rank {} has {}",
                          line.substr(0, label_size), rank, line.substr(label_size + 1), other_rank,
                          other_line.substr(other_line.find('=') + 1));
}

}  // namespace tfe::detail::mpi
