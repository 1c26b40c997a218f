#pragma once

// The operating system's calls for files. On Windows they are the C library's, so that no user gets
// the macros of windows.h.

#include <fcntl.h>
#include <sys/stat.h>
#if defined(_WIN32)
#include <io.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "tfe/core/error.hpp"

namespace tfe::detail {

inline Code code_of_errno(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR: return Code::NotFound;
    case EACCES:
    case EPERM:
    case EROFS: return Code::PermissionDenied;
#if defined(EDQUOT)
    case EDQUOT:
#endif
    case EFBIG:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC: return Code::ResourceExhausted;
    case ELOOP:
    case ENAMETOOLONG: return Code::InvalidArgument;
    default: return Code::Unknown;
  }
}

/// A path's own bytes; on Windows, its UTF-8 with forward slashes.
inline std::string path_text(const std::filesystem::path& path) {
#if defined(_WIN32)
  const std::u8string letters = path.u8string();
  std::string text(letters.begin(), letters.end());
  std::ranges::replace(text, '\\', '/');
  return text;
#else
  return path.native();
#endif
}

/// Some systems refuse to move 2 GiB in one call.
inline constexpr std::size_t largest_transfer = std::size_t{1} << 30;

/// An open file. A member that fails leaves the reason in `errno`.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] bool is_open() const { return number_ >= 0; }

  struct Facts {
    std::filesystem::file_type type;
    std::uint64_t size;
  };

#if defined(_WIN32)
  static Descriptor open(const std::filesystem::path& path) {
    return Descriptor(::_wopen(path.c_str(), O_RDONLY | O_BINARY | O_NOINHERIT));
  }

  static Descriptor create(const std::filesystem::path& path,
                           std::optional<std::filesystem::perms> /*permissions*/) {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_BINARY | O_NOINHERIT;
    return Descriptor(::_wopen(path.c_str(), flags, S_IREAD | S_IWRITE));
  }

  [[nodiscard]] std::optional<Facts> facts() const {
    struct _stat64 found = {};
    return ::_fstat64(number_, &found) == 0 ? std::optional(facts_in(found)) : std::nullopt;
  }

  [[nodiscard]] std::int64_t read_some(std::uint64_t offset, std::span<std::byte> into) const {
    const std::lock_guard lock(position_mutex_);
    if (::_lseeki64(number_, static_cast<std::int64_t>(offset), SEEK_SET) < 0) return -1;
    return ::_read(number_, into.data(), portion(into.size()));
  }

  [[nodiscard]] std::int64_t write_some(std::uint64_t offset,
                                        std::span<const std::byte> bytes) const {
    const std::lock_guard lock(position_mutex_);
    if (::_lseeki64(number_, static_cast<std::int64_t>(offset), SEEK_SET) < 0) return -1;
    return ::_write(number_, bytes.data(), portion(bytes.size()));
  }

  [[nodiscard]] bool sync() const { return ::_commit(number_) == 0; }

  [[nodiscard]] std::shared_ptr<const std::byte> map(std::size_t /*length*/) const { return {}; }
#else
  /// To read. It doesn't wait, as it otherwise would for a pipe's writer.
  static Descriptor open(const std::filesystem::path& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  }

  /// To write a file that must not exist yet. Without `permissions`, the umask decides.
  static Descriptor create(const std::filesystem::path& path,
                           std::optional<std::filesystem::perms> permissions) {
    const mode_t mode = permissions ? static_cast<mode_t>(*permissions) & 0777U : 0666U;
    Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    // Some file systems have no permissions, so this may fail.
    if (file.is_open() && permissions) ::fchmod(file.number_, mode);
    return file;
  }

  [[nodiscard]] std::optional<Facts> facts() const {
    struct stat found = {};
    return ::fstat(number_, &found) == 0 ? std::optional(facts_in(found)) : std::nullopt;
  }

  /// How many bytes it read, or -1. Any threads may call it at once.
  [[nodiscard]] std::int64_t read_some(std::uint64_t offset, std::span<std::byte> into) const {
    return ::pread(number_, into.data(), portion(into.size()), static_cast<off_t>(offset));
  }

  /// How many bytes it wrote, or -1.
  [[nodiscard]] std::int64_t write_some(std::uint64_t offset,
                                        std::span<const std::byte> bytes) const {
    return ::pwrite(number_, bytes.data(), portion(bytes.size()), static_cast<off_t>(offset));
  }

  /// Waits until what was written is on the disk.
  [[nodiscard]] bool sync() const { return ::fsync(number_) == 0; }

  /// Read-only memory that outlives this object; null where the system refuses.
  [[nodiscard]] std::shared_ptr<const std::byte> map(std::size_t length) const {
    void* start = ::mmap(nullptr, length, PROT_READ, MAP_PRIVATE, number_, 0);
    if (start == MAP_FAILED) return nullptr;
    return {static_cast<const std::byte*>(start),
            [start, length](const std::byte*) { ::munmap(start, length); }};
  }
#endif

 private:
  static unsigned portion(std::size_t bytes) {
    return static_cast<unsigned>(std::min(bytes, largest_transfer));
  }

  static Facts facts_in(const auto& found) {
    using std::filesystem::file_type;
    const file_type other = S_ISDIR(found.st_mode) ? file_type::directory : file_type::unknown;
    return {S_ISREG(found.st_mode) ? file_type::regular : other,
            static_cast<std::uint64_t>(found.st_size)};
  }

  int number_;
#if defined(_WIN32)
  mutable std::mutex position_mutex_;
#endif
};

/// Whether this process may write to a file that exists.
inline bool is_writable(const std::filesystem::path& path) {
#if defined(_WIN32)
  return ::_waccess(path.c_str(), W_OK) == 0;
#else
  return ::access(path.c_str(), W_OK) == 0;
#endif
}

/// Swaps two names in one step, where the system and the file system can.
inline bool exchange_names([[maybe_unused]] const std::filesystem::path& a,
                           [[maybe_unused]] const std::filesystem::path& b) {
#if defined(RENAME_EXCHANGE)
  return ::renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
  return false;
#endif
}

}  // namespace tfe::detail
