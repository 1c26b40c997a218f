#pragma once

// Reads files on a disk, and writes them whole or not at all.

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/core/system/files.hpp"
#include "tfe/core/system/process.hpp"
#include "tfe/io/url.hpp"

namespace tfe::detail {

TFE_DETAIL_COLD inline Failure system_failure(std::string_view action, int number = errno) {
  return fail(code_of_errno(number), "can't {}: {}", action,
              std::generic_category().message(number));
}

inline Failure system_failure(std::string_view action, const std::error_code& problem) {
  return system_failure(action, problem.default_error_condition().value());
}

inline Status check_path(const std::filesystem::path& path) {
  if (!path.empty() && path_text(path).find('\0') == std::string::npos) return {};
  return invalid_argument("a path must not be empty or hold a zero byte");
}

/// `kind` is what is to be saved there: "file" or "folder".
inline Status check_path_to_save(const std::filesystem::path& path, std::string_view kind) {
  TFE_TRY(check_path(path));
  if (url_scheme(path_text(path)).empty()) return {};
  return fail(Code::Unimplemented, "URLs can only be read; save to a {} and upload that", kind);
}

inline Status check_regular(std::filesystem::file_type type) {
  if (type == std::filesystem::file_type::regular) return {};
  return fail(Code::FailedPrecondition, "it is {}, not a regular file",
              type == std::filesystem::file_type::directory ? "a folder" : "a pipe or a device");
}

/// A regular file, open for reading.
class InputFile {
 public:
  static Result<InputFile> open(const std::filesystem::path& path) {
    TFE_TRY(check_path(path));
    InputFile file;
    file.descriptor_ = Descriptor::open(path);
    const auto facts = file.descriptor_.is_open() ? file.descriptor_.facts() : std::nullopt;
    if (!facts) return system_failure("open it");
    TFE_TRY(check_regular(facts->type));
    file.size_ = facts->size;
    return file;
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  [[nodiscard]] Status read_at(std::uint64_t offset, std::span<std::byte> into) const {
    while (!into.empty()) {
      const std::int64_t got = descriptor_.read_some(offset, into);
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
    return std::in_range<std::size_t>(size_) ? descriptor_.map(size_) : nullptr;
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
    TFE_TRY(check_path_to_save(path, "file"));
    std::error_code problem;
    const std::filesystem::file_status old = std::filesystem::status(path, problem);
    const bool replaces = std::filesystem::exists(old);
    if (!replaces && problem != std::errc::no_such_file_or_directory) {
      return system_failure("create it", problem);
    }
    if (replaces) TFE_TRY(check_regular(old.type()));
    if (replaces && !is_writable(path)) return system_failure("replace it");

    AtomicFile file(behind_links(path));
    std::filesystem::path temporary = file.folder() / fmt::format(".tfe-{:016x}.tmp", fresh_seed());
    file.descriptor_ =
        Descriptor::create(temporary, replaces ? std::optional(old.permissions()) : std::nullopt);
    if (!file.descriptor_.is_open()) return system_failure("create a file in its folder");
    file.temporary_ = std::move(temporary);
    return file;
  }

  AtomicFile(AtomicFile&& other) noexcept
      : descriptor_(std::move(other.descriptor_)),
        target_(std::move(other.target_)),
        temporary_(std::exchange(other.temporary_, {})),
        size_(other.size_) {}
  ~AtomicFile() {
    descriptor_ = Descriptor();
    if (std::error_code ignored; !temporary_.empty()) std::filesystem::remove(temporary_, ignored);
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }

  Status append(std::span<const std::byte> bytes) { return write_at(size_, bytes); }

  Status write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const std::int64_t put = descriptor_.write_some(offset, bytes);
      if (put < 0 && errno == EINTR) continue;
      if (put <= 0) return system_failure("write it", put < 0 ? errno : ENOSPC);
      offset += static_cast<std::uint64_t>(put);
      size_ = std::max(size_, offset);
      bytes = bytes.subspan(static_cast<std::size_t>(put));
    }
    return {};
  }

  Status commit() {
    if (!descriptor_.sync()) return system_failure("write it to the disk");
    descriptor_ = Descriptor();  // Windows renames no file that is open.
    std::error_code problem;
    std::filesystem::rename(temporary_, target_, problem);
    if (problem) return system_failure("replace it", problem);
    temporary_.clear();
    // The file is in place either way, and not every system can sync a folder.
    if (const Descriptor listing = Descriptor::open(folder()); listing.is_open()) {
      static_cast<void>(listing.sync());
    }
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
