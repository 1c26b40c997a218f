#pragma once

// The start of an npy file: a signature, and a Python dictionary that describes the array.

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "tfe/core/dtype.hpp"
#include "tfe/core/shape.hpp"
#include "tfe/io/source.hpp"

namespace tfe::detail {

inline constexpr std::string_view npy_signature = "\x93NUMPY";

/// In the order of `DType`. NumPy has no bfloat16, and saves that of ml_dtypes as two raw bytes.
inline constexpr std::array<std::string_view, ElementTypes::size> npy_type_codes = {
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "V2", "f4", "f8", "c8", "c16"};

struct NpyHeader {
  DType dtype = DType::Invalid;
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
  /// NumPy's name for the elements, such as "<U3".
  std::string description;
  /// For strings, the size of each, and whether they are UTF-32.
  std::uint64_t string_bytes = 0;
  bool is_unicode = false;
};

/// Reads the few Python literals that a header may hold, and evaluates nothing.
class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  Result<NpyHeader> parse() {
    std::optional<std::string_view> type;
    std::optional<bool> column_major;
    std::optional<Shape> shape;
    TFE_TRY(require("{"));
    while (!accept("}")) {
      const std::string_view key = TFE_TRY(text());
      TFE_TRY(require(":"));
      if (key == "descr" && !type) {
        if (accept("[")) return fail(Code::Unimplemented, "tfe has no dtype for structured arrays");
        type = TFE_TRY(text());
      } else if (key == "fortran_order" && !column_major) {
        column_major = accept("True");
        if (!*column_major && !accept("False")) return unexpected("True or False");
      } else if (key == "shape" && !shape) {
        shape = TFE_TRY(sizes());
      } else {
        return data_loss("the header has an unknown or repeated key, {}", in_quotes(key));
      }
      if (!accept(",") && !rest_.starts_with('}')) return unexpected("a comma");
    }
    skip_space();
    if (!rest_.empty()) return unexpected("nothing more");
    if (!type || !column_major || !shape) {
      return data_loss("the header must give descr, fortran_order and shape");
    }
    NpyHeader header{DType::Invalid, type->starts_with('>'), *column_major, *shape,
                     std::string(*type)};
    TFE_TRY(find_dtype(header));
    return header;
  }

 private:
  static Status find_dtype(NpyHeader& header) {
    const std::string_view description = header.description;
    const std::string_view code = description.substr(description.find_first_of("<>|=") == 0);
    const auto* found = std::find(npy_type_codes.begin(), npy_type_codes.end(), code);
    if (found != npy_type_codes.end()) {
      header.dtype = static_cast<DType>(found - npy_type_codes.begin());
      return {};
    }
    if (code.starts_with('S') || code.starts_with('U')) {
      std::uint32_t width = 0;
      const auto [end, error] = std::from_chars(code.data() + 1, code.data() + code.size(), width);
      header.dtype = DType::String;
      header.is_unicode = code[0] == 'U';
      header.string_bytes = std::uint64_t{width} * (header.is_unicode ? 4 : 1);
      if (error == std::errc() && end == code.data() + code.size()) return {};
    }
    return fail(Code::Unimplemented, "tfe has no dtype for NumPy's {}: {}", in_quotes(description),
                code.starts_with('O')
                    ? "objects are pickled; if they are strings, save np.array(array.tolist())"
                    : "it reads numbers, bools and strings");
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    if (found) rest_.remove_prefix(token.size());
    return found;
  }

  Status require(std::string_view token) {
    return accept(token) ? Status() : unexpected(in_quotes(token));
  }

  [[nodiscard]] Failure unexpected(std::string_view wanted) const {
    return data_loss("the header is damaged: expected {} at {}", wanted, in_quotes(rest_, 24));
  }

  Result<std::string_view> text() {
    const char quote = accept("'") ? '\'' : '"';
    if (quote == '"' && !accept("\"")) return unexpected("a string");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) return unexpected("a closing quote");
    const std::string_view content = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return content;
  }

  Result<Shape> sizes() {
    Shape shape;
    TFE_TRY(require("("));
    while (!accept(")")) {
      std::int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (error != std::errc() || size < 0) return unexpected("a size below 2^63");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2 marked long integers.
      shape.push_back(size);
      if (!accept(",") && !rest_.starts_with(')')) return unexpected("a comma");
    }
    return shape;
  }

  std::string_view rest_;
};

inline Result<NpyHeader> read_npy_header(ByteStream& stream) {
  constexpr std::string_view what = "the header";
  const std::string start =
      TFE_TRY(stream.take(std::min<std::uint64_t>(stream.remaining(), 8), what));
  if (start.empty() || !npy_signature.starts_with(start.substr(0, npy_signature.size()))) {
    return wrong_format("an npy file", start);
  }
  if (start.size() < 8) return data_loss("it is truncated: it ends in its signature");
  const unsigned version = number_at<std::uint8_t>(start, 6);
  if (version < 1 || version > 3 || start[7] != 0) {
    return data_loss(
        "it is damaged, or too new: it says npy version {}.{}, and tfe reads 1.0 to 3.0", version,
        number_at<std::uint8_t>(start, 7));
  }
  std::string length_bytes = TFE_TRY(stream.take(version == 1 ? 2 : 4, what));
  length_bytes.resize(4);
  const auto length = number_at<std::uint32_t>(length_bytes, 0);
  constexpr std::uint32_t longest = 1 << 20;
  if (length > longest) {
    return data_loss("the header claims {} bytes, and the limit is {}", length, longest);
  }
  const std::string text = TFE_TRY(stream.take(length, what));
  return NpyHeaderParser(text).parse();
}

/// All that comes before the elements of a row-major array. Version 1.0 has room for any shape.
inline std::string npy_header_for(std::string_view description, const Shape& shape) {
  std::string sizes;
  for (const std::int64_t size : shape)
    sizes += fmt::format("{}{}", sizes.empty() ? "" : ", ", size);
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 description, sizes, shape.rank() == 1 ? "," : "");
  constexpr std::size_t before_text = 10;
  constexpr std::size_t alignment = 64;
  text.append(alignment - 1 - (before_text + text.size()) % alignment, ' ') += '\n';
  return std::string(npy_signature) +
         packed_numbers(std::uint8_t{1}, std::uint8_t{0}, static_cast<std::uint16_t>(text.size())) +
         text;
}

inline std::string npy_header_for(DType dtype, const Shape& shape) {
  return npy_header_for(fmt::format("{}{}", size_of(dtype) == 1 ? '|' : '<',
                                    npy_type_codes[static_cast<std::size_t>(dtype)]),
                        shape);
}

}  // namespace tfe::detail
