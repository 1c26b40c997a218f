#pragma once

// A model's files on a disk, at a URL or in memory. A path can't lead out of the model.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "tfe/graph/environment.hpp"
#include "tfe/graph/foreign_files.hpp"

namespace tfe::detail {

/// The most bytes in a file that is read whole, which is also protobuf's limit.
inline constexpr std::uint64_t largest_whole_file = (std::uint64_t{1} << 31) - 1;

inline Result<std::string> whole_content(ByteSource& source) {
  const std::uint64_t limit = std::min<std::uint64_t>(largest_whole_file, physical_memory() / 2);
  if (source.size() > limit) {
    return fail(Code::ResourceExhausted, "it has {} bytes, and the limit is {}", source.size(),
                limit);
  }
  return SourceStream(source).take(static_cast<std::size_t>(source.size()), "the file");
}

class ConfinedFiles : public ModelFiles {
 public:
  [[nodiscard]] Result<std::unique_ptr<ByteSource>> open(std::string_view path) const final {
    return concerning(path, open_checked(path));
  }

 protected:
  /// For a path in normal form.
  static bool stays_inside(const std::filesystem::path& path) {
    return !path.empty() && !path.has_root_path() && *path.begin() != "..";
  }

 private:
  [[nodiscard]] Result<std::unique_ptr<ByteSource>> open_checked(std::string_view path) const {
    constexpr std::size_t longest_path = 4096;
    if (path.size() > longest_path) {
      return invalid_argument("a path has at most {} bytes, got {}", longest_path, path.size());
    }
    TFE_TRY(check_path(path));
    const std::filesystem::path relative = relative_to_model(path).lexically_normal();
    if (!url_scheme(path).empty() || !stays_inside(relative)) {
      return fail(Code::PermissionDenied, "a model may read only the files in its own folder");
    }
    std::unique_ptr<ByteSource> source = TFE_TRY(open_inside(relative));
    constexpr std::uint64_t largest_lfs_pointer = 1024;
    if (source->size() < largest_lfs_pointer) {
      TFE_TRY(refuse_lfs_pointer(TFE_TRY(head_of(*source))));
    }
    return source;
  }

  [[nodiscard]] virtual std::filesystem::path relative_to_model(std::filesystem::path path) const {
    return path;
  }
  [[nodiscard]] virtual Result<std::unique_ptr<ByteSource>> open_inside(
      const std::filesystem::path& relative) const = 0;
};

class FolderFiles final : public ConfinedFiles {
 public:
  FolderFiles(std::filesystem::path named, std::filesystem::path real, bool follow_links)
      : named_(std::move(named)), real_(std::move(real)), follow_links_(follow_links) {
    // A Hugging Face cache has REPOSITORY/snapshots/REVISION, full of links to REPOSITORY/blobs.
    for (std::filesystem::path above = real_; above.has_relative_path();) {
      above = above.parent_path();
      if (above.filename() != "snapshots") continue;
      blobs_ = above.parent_path() / "blobs";
      break;
    }
  }

 private:
  [[nodiscard]] std::filesystem::path relative_to_model(std::filesystem::path path) const override {
    if (path.is_relative()) return path;
    const std::filesystem::path below = path.lexically_normal().lexically_relative(named_);
    return stays_inside(below) ? below : path.lexically_normal().lexically_relative(real_);
  }

  [[nodiscard]] Result<std::unique_ptr<ByteSource>> open_inside(
      const std::filesystem::path& relative) const override {
    std::error_code failed;
    const std::filesystem::path target = std::filesystem::canonical(real_ / relative, failed);
    if (failed) return system_failure("open it", failed);
    if (!follow_links_ && !stays_inside(target.lexically_relative(real_)) &&
        target.parent_path() != blobs_) {
      return fail(Code::PermissionDenied,
                  "a symbolic link leads out of the model's folder; copy the file in or, if you "
                  "trust the model, set follow_links");
    }
    // Merely opening a device can have an effect.
    const std::filesystem::file_type type = std::filesystem::status(target, failed).type();
    if (failed) return system_failure("open it", failed);
    TFE_TRY(check_regular(type));
    return open_source(target);
  }

  /// Both are absolute, and the second has no links.
  std::filesystem::path named_;
  std::filesystem::path real_;
  std::filesystem::path blobs_;
  bool follow_links_;
};

/// Every file's URL keeps the folder's query, which may hold a token.
class UrlFiles final : public ConfinedFiles {
 public:
  explicit UrlFiles(std::string_view url)
      : folder_(url.substr(0, url.find_first_of("?#"))), query_(url.substr(folder_.size())) {
    if (!folder_.ends_with('/')) folder_ += '/';
  }

 private:
  [[nodiscard]] Result<std::unique_ptr<ByteSource>> open_inside(
      const std::filesystem::path& relative) const override {
    // A server may take any of these for a way up, or for the end of the path.
    if (path_text(relative).find_first_of("\\%?#;") != std::string::npos) {
      return fail(Code::PermissionDenied, "at a URL, a model's paths can't hold \\, %, ?, # or ;");
    }
    const bool is_http = url_scheme(folder_).starts_with("http");
    std::string url = folder_;
    for (const char letter : path_text(relative)) {
      const auto byte = static_cast<unsigned char>(letter);
      url += is_http && (byte <= ' ' || byte > '~') ? fmt::format("%{:02X}", byte)
                                                    : std::string(1, letter);
    }
    return open_source(url + query_);
  }

  std::string folder_;
  std::string query_;
};

class MemoryFiles final : public ConfinedFiles {
 public:
  /// The bytes must outlive this.
  Status add(const std::filesystem::path& name, std::span<const std::byte> bytes) {
    const std::filesystem::path normal = name.lexically_normal();
    if (stays_inside(normal) && files_.emplace(path_text(normal), bytes).second) return {};
    return invalid_argument("embedded files need different names within the model's folder, got {}",
                            in_quotes(path_text(name)));
  }

 private:
  class Source final : public ByteSource {
   public:
    explicit Source(std::span<const std::byte> bytes) : bytes_(bytes) {}

    [[nodiscard]] std::uint64_t size() const override { return bytes_.size(); }
    Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
      if (!into.empty()) std::memcpy(into.data(), bytes_.data() + offset, into.size());
      return {};
    }

   private:
    std::span<const std::byte> bytes_;
  };

  [[nodiscard]] Result<std::unique_ptr<ByteSource>> open_inside(
      const std::filesystem::path& relative) const override {
    const auto found = files_.find(path_text(relative));
    if (found == files_.end()) return fail(Code::NotFound, "no embedded file has that name");
    return std::unique_ptr<ByteSource>(std::make_unique<Source>(found->second));
  }

  ByName<std::span<const std::byte>> files_;
};

/// The files under a folder or a URL.
inline Result<std::shared_ptr<const ModelFiles>> files_under(const std::filesystem::path& folder,
                                                             bool follow_links) {
  using Files = std::shared_ptr<const ModelFiles>;
  TFE_TRY(check_path(folder));
  if (!url_scheme(path_text(folder)).empty()) {
    return Files(std::make_shared<UrlFiles>(path_text(folder)));
  }
  std::error_code failed;
  std::filesystem::path real = std::filesystem::canonical(folder, failed);
  if (failed) return system_failure("open it", failed);
  return Files(std::make_shared<FolderFiles>(
      std::filesystem::absolute(folder, failed).lexically_normal(), std::move(real), follow_links));
}

}  // namespace tfe::detail
