#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "tfe/io/block_cache.hpp"

namespace tfe {

/// The options of `mount_http`.
struct HttpOptions {
  BlockCacheOptions cache{};  ///< For the blocks that were downloaded.
  /// How long a request may wait for a connection, or for its next bytes.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  /// How often a request is tried, from 1 to 16, while it is `Unavailable` or times out.
  int attempts = 4;
  /// The wait before the second attempt, which doubles for each later one.
  std::chrono::milliseconds retry_delay{250};
  /// A file whose server ignores ranges, or gives neither ETag nor Last-Modified, is read into
  /// memory whole. One that is larger than this is `ResourceExhausted`.
  std::size_t max_download_bytes = std::size_t{1} << 30;
  /// Goes to the host of every URL that is loaded, but not to other hosts that it redirects to.
  std::string bearer_token{};
  /// A PEM file of the authorities to trust, in place of the system's.
  std::filesystem::path ca_file{};
  /// Unset follows the environment's `https_proxy` and the like. Empty uses no proxy.
  std::optional<std::string> proxy{};
};

}  // namespace tfe
