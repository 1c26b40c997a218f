#pragma once

// File systems by URL scheme, through which the loaders read what is not on a disk.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/io/block_cache.hpp"
#include "tfe/io/source.hpp"
#include "tfe/io/url.hpp"

namespace tfe {

/// One version of a file, open for reading. One thread uses it, for one load.
class RandomAccessFile {
 public:
  RandomAccessFile() = default;
  RandomAccessFile(const RandomAccessFile&) = delete;
  RandomAccessFile& operator=(const RandomAccessFile&) = delete;
  virtual ~RandomAccessFile() = default;

  /// In bytes.
  [[nodiscard]] virtual std::uint64_t size() const = 0;

  /// Text that differs whenever the bytes do. Loads of one URL share cached blocks while it stays
  /// the same. A file without one bypasses the cache.
  [[nodiscard]] virtual std::string signature() const { return {}; }

  /// Fills `into` from a range that is inside the file and not empty. If this version of the file
  /// is gone it must fail, best with `Aborted`.
  virtual Status read_at(std::uint64_t offset, std::span<std::byte> into) = 0;
};

/// Opens the files of some URL schemes, once it is given to `mount`.
class FileSystem {
 public:
  FileSystem() = default;
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;
  virtual ~FileSystem() = default;

  /// Takes the whole URL, as the loader got it. Several threads may call it at once. The loader
  /// adds the URL to an error, less its credentials.
  virtual Result<std::unique_ptr<RandomAccessFile>> open(const std::string& url) = 0;
};

namespace detail {

struct MountPoint {
  MountPoint(std::shared_ptr<FileSystem> files, const BlockCacheOptions& options)
      : file_system(std::move(files)), cache(options) {}

  std::shared_ptr<FileSystem> file_system;
  BlockCache cache;
};

struct MountTable {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<MountPoint>> by_scheme;
};

/// Never destroyed, so that mounts can be globals.
TFE_DETAIL_PROCESS_WIDE inline MountTable& mount_table() {
  static auto* const table = new MountTable;
  return *table;
}

inline Status add_mount(const std::vector<std::string>& schemes,
                        const std::shared_ptr<MountPoint>& point) {
  if (schemes.empty() || !point->file_system) {
    return invalid_argument("it needs a file system and at least one scheme");
  }
  MountTable& table = mount_table();
  const std::lock_guard lock(table.mutex);
  for (const std::string& scheme : schemes) {
    if (scheme.empty() || url_scheme(scheme + "://") != scheme) {
      return invalid_argument("a scheme is a small letter, then those, digits, +, - or .; got {}",
                              in_quotes(scheme));
    }
    if (table.by_scheme.contains(scheme)) {
      return fail(Code::AlreadyExists, "a file system is already mounted for {}://", scheme);
    }
  }
  for (const std::string& scheme : schemes) table.by_scheme.emplace(scheme, point);
  return {};
}

struct Unmount {
  void operator()(const MountPoint* point) const {
    // The user's destructor may run as this goes, so it must outlast the lock.
    std::shared_ptr<MountPoint> last;
    const std::lock_guard lock(mount_table().mutex);
    std::erase_if(mount_table().by_scheme, [&](const auto& entry) {
      if (entry.second.get() == point) last = entry.second;
      return entry.second.get() == point;
    });
  }
};

/// A file of a mounted file system, read through the mount's cache.
class MountedSource final : public ByteSource {
 public:
  MountedSource(std::shared_ptr<MountPoint> point, std::unique_ptr<RandomAccessFile> file,
                const std::string& url)
      : point_(std::move(point)), file_(std::move(file)), size_(file_->size()) {
    // Each version has blocks of its own, so a load that overlaps a change can't get a mix.
    if (const std::string signature = file_->signature(); !signature.empty()) {
      cache_key_ = fmt::format("{} {} {}{}", size_, signature.size(), signature, url);
    }
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }

  Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
    if (into.empty()) return {};
    if (cache_key_.empty()) return file_->read_at(offset, into);
    const auto fetch = [this](const std::string& /*key*/, std::uint64_t start,
                              std::span<std::byte> block) -> Result<std::size_t> {
      const std::uint64_t size = std::min<std::uint64_t>(block.size(), size_ - start);
      TFE_TRY(file_->read_at(start, block.first(size)));
      return size;
    };
    TFE_TRY(point_->cache.read(cache_key_, offset, into, fetch));
    return {};
  }

 private:
  std::shared_ptr<MountPoint> point_;
  std::unique_ptr<RandomAccessFile> file_;
  std::uint64_t size_;
  std::string cache_key_;
};

inline Result<std::shared_ptr<MountPoint>> find_mount(const std::string& scheme) {
  MountTable& table = mount_table();
  const std::lock_guard lock(table.mutex);
  if (const auto found = table.by_scheme.find(scheme); found != table.by_scheme.end()) {
    return found->second;
  }
  return fail(Code::Unimplemented, "no file system is mounted for {}:// URLs; {}", scheme,
              scheme == "http" || scheme == "https"
                  ? "include tfe/http.hpp, link libcurl, and keep the result of tfe::mount_http()"
                  : "write a tfe::FileSystem, and keep the result of tfe::mount()");
}

/// A file on a disk, or at a URL.
inline Result<std::unique_ptr<ByteSource>> open_source(const std::filesystem::path& path) {
  const std::string scheme = url_scheme(path_text(path));
  if (scheme.empty()) {
    InputFile file = TFE_TRY(InputFile::open(path));
    return std::unique_ptr<ByteSource>(std::make_unique<FileSource>(std::move(file)));
  }
  TFE_TRY(check_path(path));
  const std::shared_ptr<MountPoint> point = TFE_TRY(find_mount(scheme));
  std::unique_ptr<RandomAccessFile> file = TFE_TRY(point->file_system->open(path_text(path)));
  if (!file) return fail(Code::Internal, "the file system gave neither a file nor an error");
  return std::unique_ptr<ByteSource>(
      std::make_unique<MountedSource>(point, std::move(file), path_text(path)));
}

}  // namespace detail

/// Keeps a file system mounted while it lives. Loads that have begun may outlast it.
class [[nodiscard]] Mount {
 public:
  /// For tfe's own use.
  explicit Mount(detail::MountPoint& point) : point_(&point) {}

 private:
  std::unique_ptr<detail::MountPoint, detail::Unmount> point_;
};

/// Makes the loaders of every thread read URLs of these schemes, such as "s3", from `file_system`,
/// through one block cache. A scheme that is taken is `AlreadyExists`.
inline Result<Mount> mount(const std::vector<std::string>& schemes,
                           std::shared_ptr<FileSystem> file_system,
                           const BlockCacheOptions& cache = {},
                           Location caller = Location::current()) {
  const auto point = std::make_shared<detail::MountPoint>(std::move(file_system), cache);
  TFE_TRY(detail::attributed(detail::add_mount(schemes, point), "mount", caller));
  return Mount(*point);
}

}  // namespace tfe
