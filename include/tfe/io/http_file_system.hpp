#pragma once

// Files on web servers, read by range requests.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/io/file_system.hpp"
#include "tfe/io/http_connection.hpp"

namespace tfe {
namespace detail {

struct HttpVersion {
  std::uint64_t size = 0;
  std::string signature;
};

/// Takes one range of one version of a file, and refuses anything else.
class RangeReceiver final : public HttpReceiver {
 public:
  RangeReceiver(const HttpVersion& version, std::uint64_t offset, std::span<std::byte> into)
      : version_(version), offset_(offset), into_(into) {}

  Status begin(const HttpHead& head) override {
    if (head.status == HttpHead::no_such_range) return changed();
    TFE_TRY(head.check_status());
    if (head.signature() != version_.signature) return changed();
    // A server may send the whole file at any time, as some caches do on a miss.
    whole_ = head.status == HttpHead::whole;
    to_skip_ = whole_ ? offset_ : 0;
    rest_ = into_;
    std::uint64_t size = head.content_length.value_or(version_.size);
    if (!whole_) size = TFE_TRY(head.check_range(offset_, offset_ + into_.size() - 1));
    return size == version_.size ? Status() : changed();
  }

  Result<bool> take(std::string_view bytes) override {
    const std::size_t skipped = std::min<std::uint64_t>(to_skip_, bytes.size());
    to_skip_ -= skipped;
    bytes.remove_prefix(skipped);
    if (!whole_ && bytes.size() > rest_.size()) {
      return data_loss("the server sent more than the {} bytes of its Content-Range", into_.size());
    }
    const std::size_t size = std::min(bytes.size(), rest_.size());
    std::memcpy(rest_.data(), bytes.data(), size);
    rest_ = rest_.subspan(size);
    return !whole_ || !rest_.empty();
  }

  Status finish() override {
    if (rest_.empty()) return {};
    return fail(Code::Unavailable, "the response ended {} bytes early", rest_.size());
  }

 private:
  static Status changed() {
    return fail(Code::Aborted, "it changed on the server while it was being read; load it again");
  }

  const HttpVersion& version_;
  std::uint64_t offset_;
  std::span<std::byte> into_;
  bool whole_ = false;
  std::uint64_t to_skip_ = 0;
  std::span<std::byte> rest_;
};

class RangedHttpFile final : public RandomAccessFile {
 public:
  RangedHttpFile(std::unique_ptr<HttpConnection> connection, HttpVersion version)
      : connection_(std::move(connection)), version_(std::move(version)) {}

  [[nodiscard]] std::uint64_t size() const override { return version_.size; }
  [[nodiscard]] std::string signature() const override { return version_.signature; }

  Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
    RangeReceiver receiver(version_, offset, into);
    return connection_->get(fmt::format("{}-{}", offset, offset + into.size() - 1), receiver);
  }

 private:
  std::unique_ptr<HttpConnection> connection_;
  HttpVersion version_;
};

/// A file that came in one response, which is the only way to be sure of one version if the server
/// has no ranges or no signatures.
class DownloadedFile final : public RandomAccessFile {
 public:
  explicit DownloadedFile(std::string bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }

  Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
    std::memcpy(into.data(), bytes_.data() + offset, into.size());
    return {};
  }

 private:
  std::string bytes_;
};

/// Takes the answer to a request for a file's first byte, which may be the whole file.
struct OpeningReceiver final : HttpReceiver {
  explicit OpeningReceiver(std::size_t most) : max_bytes(most) {}

  Status begin(const HttpHead& response) override {
    head = response;
    body.clear();
    // An empty file has no first byte.
    if (head.status == HttpHead::no_such_range) return {};
    TFE_TRY(head.check_status());
    return is_whole() ? check_fits(head.content_length.value_or(0)) : Status();
  }

  Result<bool> take(std::string_view bytes) override {
    if (is_whole()) TFE_TRY(check_fits(body.size() + bytes.size()));
    body += bytes;
    return is_whole() || body.size() <= 1;
  }

  Status finish() override { return {}; }

  [[nodiscard]] bool is_whole() const { return head.status == HttpHead::whole; }

  [[nodiscard]] Status check_fits(std::uint64_t size) const {
    if (size <= max_bytes) return {};
    return fail(
        Code::ResourceExhausted,
        "the server offers no ranges, or neither ETag nor Last-Modified, and the whole file "
        "is over max_download_bytes, {}",
        max_bytes);
  }

  std::size_t max_bytes;
  HttpHead head;
  std::string body;
};

class HttpFileSystem final : public FileSystem {
 public:
  explicit HttpFileSystem(const HttpOptions& options) : options_(options) {}

  Result<std::unique_ptr<RandomAccessFile>> open(const std::string& url) override {
    std::unique_ptr<HttpConnection> connection = TFE_TRY(HttpConnection::create(url, options_));
    // Not HEAD, which URLs that are signed for GET refuse.
    OpeningReceiver opening(options_.max_download_bytes);
    TFE_TRY(connection->get("0-0", opening));
    const HttpHead& head = opening.head;
    if (head.status == HttpHead::partial && !head.signature().empty() &&
        !head.content_range.ends_with("/*")) {
      const std::uint64_t size = TFE_TRY(head.check_range(0, 0));
      return std::make_unique<RangedHttpFile>(std::move(connection),
                                              HttpVersion{size, head.signature()});
    }
    if (!opening.is_whole()) TFE_TRY(connection->get("", opening));
    if (opening.is_whole()) return std::make_unique<DownloadedFile>(std::move(opening.body));
    return data_loss("the whole file was asked for, but the HTTP status is {}", head.status);
  }

 private:
  HttpOptions options_;
};

inline Status check_http_options(const HttpOptions& options) {
  constexpr int most_attempts = 16;
  if (options.attempts < 1 || options.attempts > most_attempts) {
    return invalid_argument("attempts must be from 1 to {}, got {}", most_attempts,
                            options.attempts);
  }
  if (options.timeout.count() <= 0 || options.retry_delay.count() < 0) {
    return invalid_argument("timeout must be over 0 and retry_delay at least 0, got {} and {} ms",
                            options.timeout.count(), options.retry_delay.count());
  }
  const auto printable = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (std::all_of(options.bearer_token.begin(), options.bearer_token.end(), printable)) return {};
  return invalid_argument("bearer_token must be printable ASCII, without spaces or line breaks");
}

}  // namespace detail

/// While the result lives, the loaders of every thread take http and https URLs, and fetch just the
/// blocks that they need. A file that changes during a load is `Aborted`. A `StopScope` ends a load
/// with `Cancelled`. Errors leave out a URL's user, password and query.
inline Result<Mount> mount_http(const HttpOptions& options = {},
                                Location caller = Location::current()) {
  TFE_TRY(detail::attributed(detail::check_http_options(options), "mount_http", caller));
  const auto files = std::make_shared<detail::HttpFileSystem>(options);
  return detail::attributed(mount({"http", "https"}, files, options.cache), "mount_http", caller);
}

}  // namespace tfe
