#pragma once

// What tfe uses of zlib: CRC-32, and deflate without a wrapper.

#if !__has_include(<zlib.h>)
#error "tfe/io.hpp needs zlib: on Debian, apt install zlib1g-dev"
#endif

#include <zlib.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tfe/io/source.hpp"

namespace tfe::detail {

inline std::uint32_t crc32_of(std::span<const std::byte> bytes, std::uint32_t so_far = 0) {
  // A null pointer would restart the sum.
  if (bytes.empty()) return so_far;
  return static_cast<std::uint32_t>(
      crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// No deflate stream expands more: its longest match, of 258 bytes, takes at least 2 bits.
inline constexpr std::uint64_t most_deflate_ratio = 1032;
inline constexpr std::size_t deflate_chunk = std::size_t{1} << 16;

inline Status check_zlib_started(int outcome) {
  if (outcome == Z_OK) return {};
  return fail(Code::ResourceExhausted, "zlib can't start: {}", zError(outcome));
}

class Inflater {
 public:
  explicit Inflater(ByteStream& packed)
      : packed_(packed),
        buffer_(std::min<std::uint64_t>(packed.remaining(), deflate_chunk)),
        started_(inflateInit2(&state_, -MAX_WBITS)) {}
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&state_); }

  /// Fills `into`, and returns how much of it: less only at the end of the stream.
  Result<std::size_t> read(std::span<std::byte> into) {
    TFE_TRY(check_zlib_started(started_));
    std::size_t filled = 0;
    while (filled < into.size() && !ended_) {
      if (state_.avail_in == 0) TFE_TRY(refill());
      const std::size_t room = std::min(into.size() - filled, largest_transfer);
      state_.next_out = reinterpret_cast<Bytef*>(into.data() + filled);
      state_.avail_out = static_cast<uInt>(room);
      const int outcome = inflate(&state_, Z_NO_FLUSH);
      filled += room - state_.avail_out;
      ended_ = outcome == Z_STREAM_END;
      if (outcome == Z_BUF_ERROR) return data_loss("its compressed data ends too soon");
      if (outcome != Z_OK && !ended_) {
        return data_loss("its compressed data is damaged: {}",
                         state_.msg != nullptr ? state_.msg : zError(outcome));
      }
    }
    return filled;
  }

 private:
  Status refill() {
    const std::size_t size = std::min<std::uint64_t>(packed_.remaining(), buffer_.size());
    state_.next_in = reinterpret_cast<Bytef*>(buffer_.data());
    state_.avail_in = static_cast<uInt>(size);
    return packed_.read(std::span(buffer_).first(size), "the compressed data");
  }

  ByteStream& packed_;
  std::vector<std::byte> buffer_;
  z_stream state_{};
  int started_;
  bool ended_ = false;
};

/// Appends one deflate stream to a file.
class Deflater {
 public:
  explicit Deflater(AtomicFile& file)
      : file_(file),
        started_(deflateInit2(&state_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS,
                              /*memLevel=*/8, Z_DEFAULT_STRATEGY)) {}
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&state_); }

  Status write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::size_t size = std::min(bytes.size(), largest_transfer);
      state_.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(bytes.data()));
      state_.avail_in = static_cast<uInt>(size);
      TFE_TRY(drain(Z_NO_FLUSH));
      bytes = bytes.subspan(size);
    }
    return {};
  }

  Status finish() { return drain(Z_FINISH); }

 private:
  /// zlib has done all that it can once it leaves room in the buffer.
  Status drain(int flush) {
    TFE_TRY(check_zlib_started(started_));
    do {
      state_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      state_.avail_out = static_cast<uInt>(buffer_.size());
      deflate(&state_, flush);
      TFE_TRY(file_.append(std::span(buffer_).first(buffer_.size() - state_.avail_out)));
    } while (state_.avail_out == 0);
    return {};
  }

  AtomicFile& file_;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(deflate_chunk);
  z_stream state_{};
  int started_;
};

}  // namespace tfe::detail
