#pragma once

// Where readers get their bytes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/io/bytes.hpp"
#include "tfe/io/local_files.hpp"

namespace tfe::detail {

/// Bytes of a known size that can be read in any order. Every reader goes through this.
class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;

  /// Fills `into` from a range that the caller has checked to be inside the source.
  virtual Status read_at(std::uint64_t offset, std::span<std::byte> into) = 0;

  /// All the bytes, as memory that outlives the source; null if they must be read.
  virtual std::shared_ptr<const std::byte> map() { return nullptr; }
};

class FileSource final : public ByteSource {
 public:
  explicit FileSource(InputFile file) : file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t size() const override { return file_.size(); }
  Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
    return file_.read_at(offset, into);
  }
  std::shared_ptr<const std::byte> map() override { return file_.map(); }

 private:
  InputFile file_;
};

/// A known number of bytes that are read in order. It refuses to read past them.
class ByteStream {
 public:
  explicit ByteStream(std::uint64_t size) : remaining_(size) {}
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  [[nodiscard]] std::uint64_t remaining() const { return remaining_; }

  /// Checks that `size` bytes are left for `what`, such as "the header".
  [[nodiscard]] Status expect(std::uint64_t size, std::string_view what) const {
    if (size <= remaining_) return {};
    return data_loss("it is truncated or damaged: {} needs {} bytes, but {} are left", what, size,
                     remaining_);
  }

  Status read(std::span<std::byte> into, std::string_view what) {
    TFE_TRY(expect(into.size(), what));
    remaining_ -= into.size();
    return into.empty() ? Status() : next(into);
  }

  /// The next `size` bytes, a number that the caller has bounded.
  Result<std::string> take(std::size_t size, std::string_view what) {
    TFE_TRY(expect(size, what));
    std::string text(size, '\0');
    TFE_TRY(read(std::as_writable_bytes(std::span(text)), what));
    return text;
  }

 private:
  virtual Status next(std::span<std::byte> into) = 0;

  std::uint64_t remaining_;
};

/// A source from `offset` on, or the first `most` bytes of that.
class SourceStream final : public ByteStream {
 public:
  explicit SourceStream(ByteSource& source, std::uint64_t offset = 0,
                        std::uint64_t most = UINT64_MAX)
      : ByteStream(std::min(most, source.size() - std::min(offset, source.size()))),
        source_(source),
        offset_(offset) {}

 private:
  Status next(std::span<std::byte> into) override {
    return source_.read_at(std::exchange(offset_, offset_ + into.size()), into);
  }

  ByteSource& source_;
  std::uint64_t offset_;
};

/// The failure for a file that isn't `expected`, with what its first bytes suggest instead.
TFE_DETAIL_COLD inline Failure wrong_format(std::string_view expected, std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> signatures[] = {
      {"\x93NUMPY", "an npy file, which load_npy reads"},
      {"PK\x03\x04", "a zip archive; load_npz reads those that hold npy files"},
      {"\x1f\x8b", "a gzip file; unpack it first"},
      {"\x89HDF", "an HDF5 file"},
      {"version ", "a Git LFS pointer; run git lfs pull"},
      {"<!", "a web page"},
      {"<html", "a web page"},
  };
  for (const auto& [signature, kind] : signatures) {
    if (start.starts_with(signature)) {
      return data_loss("it is not {}, but starts like {}", expected, kind);
    }
  }
  if (start.empty()) return data_loss("it is empty, and so not {}", expected);
  return data_loss("it is not {}, or is damaged: it starts with {}", expected, in_quotes(start));
}

}  // namespace tfe::detail
