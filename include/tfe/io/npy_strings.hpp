#pragma once

// NumPy's strings, which are all padded with zeros to one width.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/io/elements.hpp"
#include "tfe/io/npy_header.hpp"
#include "tfe/io/utf8.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail {

inline Result<std::string> npy_string_in(std::string_view padded, const NpyHeader& header) {
  std::string text;
  if (!header.is_unicode) text = padded;
  for (std::size_t at = 0; header.is_unicode && at < padded.size(); at += 4) {
    const auto stored = number_at<std::uint32_t>(padded, at);
    const std::uint32_t point = header.big_endian ? __builtin_bswap32(stored) : stored;
    if (!append_as_utf8(text, point)) {
      return data_loss("a string holds {:#x}, which is no Unicode character", point);
    }
  }
  return text.substr(0, text.find_last_not_of('\0') + 1);
}

/// Where the element that a column-major array stores at `position` is in a row-major one.
inline std::size_t row_major_position(std::int64_t position, const Shape& shape) {
  std::int64_t flat = 0;
  for (const std::int64_t size : shape) {
    flat = flat * size + position % size;
    position /= size;
  }
  return static_cast<std::size_t>(flat);
}

/// The strings that fill `stream`, as a tensor on no device yet.
inline Result<AnyTensor> read_npy_strings(ByteStream& stream, const NpyHeader& header) {
  const std::uint64_t count = TFE_TRY(stored_size(DType::UInt8, header.shape));
  const std::uint64_t width = header.string_bytes;
  std::uint64_t size = 0;
  if (__builtin_mul_overflow(count, width, &size) || size != stream.remaining() || size < count) {
    return data_loss("it is truncated or damaged: {} bytes can't be strings of {} in shape {}",
                     stream.remaining(), in_quotes(header.description), header.shape);
  }
  if (count > 0 && count > physical_memory() / 2 / (width + sizeof(std::string))) {
    return fail(Code::ResourceExhausted, "{} strings of {} bytes need over half of the memory",
                count, width);
  }
  constexpr std::uint64_t batch_bytes = 1 << 16;
  std::vector<std::string> strings(count);
  for (std::uint64_t done = 0; done < count;) {
    const std::uint64_t batch = std::min(count - done, batch_bytes / width + 1);
    const std::string padded = TFE_TRY(stream.take(batch * width, "the strings"));
    for (std::uint64_t i = 0; i < batch; ++i, ++done) {
      const std::size_t position =
          header.column_major ? row_major_position(static_cast<std::int64_t>(done), header.shape)
                              : done;
      strings[position] =
          TFE_TRY(npy_string_in(std::string_view(padded).substr(i * width, width), header));
    }
  }
  return make_strings(std::move(strings), header.shape, nullptr);
}

/// Writes a whole npy file, header first.
inline Status write_npy_strings(AtomicFile& file, const AnyTensor& value) {
  const std::span<const std::string> strings = TFE_TRY(strings_of(value));
  std::size_t width = 1;
  for (const std::string& text : strings) width = std::max(width, text.size());
  constexpr std::size_t batch_bytes = 1 << 16;
  std::string batch = npy_header_for(fmt::format("|S{}", width), value.shape());
  for (const std::string& text : strings) {
    batch.append(text).append(width - text.size(), '\0');
    if (batch.size() < batch_bytes) continue;
    TFE_TRY(file.append(bytes_of(batch)));
    batch.clear();
  }
  return file.append(bytes_of(batch));
}

}  // namespace tfe::detail
