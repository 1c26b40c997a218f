#pragma once

// Every call to the operating system that files need.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "tfe/core/platform.hpp"
#include "tfe/core/result.hpp"
#include "tfe/io/url.hpp"

namespace tfe::detail {

inline Code code_of_errno(int number) {
  switch (number) {
    case ENOENT:
    case ENOTDIR: return Code::NotFound;
    case EACCES:
    case EPERM:
    case EROFS: return Code::PermissionDenied;
    case EDQUOT:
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

TFE_DETAIL_COLD inline Failure system_failure(std::string_view action, int number = errno) {
  return fail(code_of_errno(number), "can't {}: {}", action,
              std::generic_category().message(number));
}

inline Status check_path(const std::filesystem::path& path) {
  if (!path.empty() && path.native().find('\0') == std::string::npos) return {};
  return invalid_argument("a path must not be empty or hold a zero byte");
}

inline Status check_regular(const struct stat& facts) {
  if (S_ISREG(facts.st_mode)) return {};
  return fail(Code::FailedPrecondition, "it is {}, not a regular file",
              S_ISDIR(facts.st_mode) ? "a folder" : "a pipe or a device");
}

/// Some systems refuse to move 2 GiB in one call.
inline constexpr std::size_t largest_transfer = std::size_t{1} << 30;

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

 private:
  int number_;
};

/// A regular file, open for reading.
class InputFile {
 public:
  static Result<InputFile> open(const std::filesystem::path& path) {
    TFE_TRY(check_path(path));
    InputFile file;
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts = {};
    file.descriptor_ = Descriptor(number);
    if (number < 0 || ::fstat(number, &facts) != 0) return system_failure("open it");
    TFE_TRY(check_regular(facts));
    file.size_ = static_cast<std::uint64_t>(facts.st_size);
    return file;
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  [[nodiscard]] Status read_at(std::uint64_t offset, std::span<std::byte> into) const {
    while (!into.empty()) {
      const ssize_t got =
          ::pread(descriptor_.get(), into.data(), std::min(into.size(), largest_transfer),
                  static_cast<off_t>(offset));
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return system_failure("read it");
      if (got == 0) return fail(Code::DataLoss, "it shrank while it was being read");
      offset += static_cast<std::uint64_t>(got);
      into = into.subspan(static_cast<std::size_t>(got));
    }
    return {};
  }

  /// The whole file as read-only memory that outlives this object; null where the system refuses.
  [[nodiscard]] std::shared_ptr<const std::byte> map() const {
    if (!std::in_range<std::size_t>(size_)) return nullptr;
    const std::size_t length = size_;
    void* start = ::mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor_.get(), 0);
    if (start == MAP_FAILED) return nullptr;
    return {static_cast<const std::byte*>(start),
            [start, length](const std::byte*) { ::munmap(start, length); }};
  }

 private:
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

/// A file that takes its place whole or not at all: until `commit`, it has a temporary name in the
/// same folder. It follows a symbolic link, and keeps the permissions of a file that it replaces.
class AtomicFile {
 public:
  static Result<AtomicFile> create(const std::filesystem::path& path) {
    TFE_TRY(check_path(path));
    if (!url_scheme(path.native()).empty()) {
      return fail(Code::Unimplemented, "URLs can only be read; save to a file and upload that");
    }
    struct stat old = {};
    const bool replaces = ::stat(path.c_str(), &old) == 0;
    if (!replaces && errno != ENOENT) return system_failure("create it");
    if (replaces) TFE_TRY(check_regular(old));
    if (replaces && ::access(path.c_str(), W_OK) != 0) return system_failure("replace it");

    AtomicFile file(behind_links(path));
    std::filesystem::path temporary = file.folder() / fmt::format(".tfe-{:016x}.tmp", fresh_seed());
    const mode_t mode = replaces ? old.st_mode & 0777U : 0666U;
    const int number = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (number < 0) return system_failure("create a file in its folder");
    file.descriptor_ = Descriptor(number);
    file.temporary_ = std::move(temporary);
    // This undoes the umask. Some file systems have no permissions, so it may fail.
    if (replaces) ::fchmod(number, mode);
    return file;
  }

  AtomicFile(AtomicFile&& other) noexcept
      : descriptor_(std::move(other.descriptor_)),
        target_(std::move(other.target_)),
        temporary_(std::exchange(other.temporary_, {})),
        size_(other.size_) {}
  ~AtomicFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  Status append(std::span<const std::byte> bytes) { return write_at(size_, bytes); }

  Status write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t put =
          ::pwrite(descriptor_.get(), bytes.data(), std::min(bytes.size(), largest_transfer),
                   static_cast<off_t>(offset));
      if (put < 0 && errno == EINTR) continue;
      if (put <= 0) return system_failure("write it", put < 0 ? errno : ENOSPC);
      offset += static_cast<std::uint64_t>(put);
      size_ = std::max(size_, offset);
      bytes = bytes.subspan(static_cast<std::size_t>(put));
    }
    return {};
  }

  Status commit() {
    if (::fsync(descriptor_.get()) != 0) return system_failure("write it to the disk");
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) return system_failure("replace it");
    temporary_.clear();
    // The file is in place either way, and not every file system can sync a folder.
    const Descriptor listing(::open(folder().c_str(), O_RDONLY | O_CLOEXEC));
    if (listing.get() >= 0) ::fsync(listing.get());
    return {};
  }

 private:
  explicit AtomicFile(std::filesystem::path target) : target_(std::move(target)) {}

  /// Unlike `canonical`, this follows a link to a file that doesn't exist yet.
  static std::filesystem::path behind_links(std::filesystem::path path) {
    constexpr int most_links = 40;
    for (int link = 0; link < most_links; ++link) {
      std::error_code not_a_link;
      const std::filesystem::path next = std::filesystem::read_symlink(path, not_a_link);
      if (not_a_link) break;
      path = path.parent_path() / next;
    }
    return path;
  }

  [[nodiscard]] std::filesystem::path folder() const {
    return target_.has_parent_path() ? target_.parent_path() : ".";
  }

  Descriptor descriptor_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::uint64_t size_ = 0;
};

}  // namespace tfe::detail
