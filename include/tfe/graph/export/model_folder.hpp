#pragma once

// Writes a SavedModel's folder, which takes its place whole or not at all.

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "tfe/graph/export/bundle_writer.hpp"
#include "tfe/io/bytes.hpp"
#include "tfe/io/local_files.hpp"

namespace tfe::detail::exporting {

inline Result<std::vector<std::string>> entries_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code problem;
  for (std::filesystem::directory_iterator entry(folder, problem), end; !problem && entry != end;
       entry.increment(problem)) {
    names.push_back(path_text(entry->path().filename()));
  }
  if (problem) return system_failure("list it", problem);
  std::ranges::sort(names);
  return names;
}

/// Fails unless replacing `folder` would lose nothing but a SavedModel.
inline Status check_replaceable(const std::filesystem::path& folder) {
  constexpr std::array<std::string_view, 6> parts = {"saved_model.pb", "saved_model.pbtxt",
                                                     "fingerprint.pb", "keras_metadata.pb",
                                                     "variables",      "assets"};
  const auto refuse = [](const std::string& entry) {
    return fail(Code::FailedPrecondition,
                "the folder holds {}, which is no part of a SavedModel; choose a new or empty one",
                in_quotes(entry));
  };
  std::error_code unused;
  if (!std::filesystem::exists(folder, unused)) return {};
  if (!std::filesystem::is_directory(folder, unused)) {
    return fail(Code::FailedPrecondition, "it is a file, and a SavedModel is a folder");
  }
  const std::vector<std::string> names = TFE_TRY(entries_in(folder));
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  const bool is_model = has(parts[0]) || has(parts[1]);
  for (const std::string& name : names) {
    if (!is_model || std::ranges::count(parts, name) == 0) return refuse(name);
  }
  if (!has("variables")) return {};
  const std::vector<std::string> shards = TFE_TRY(entries_in(folder / "variables"));
  for (const std::string& name : shards) {
    if (!name.starts_with("variables.")) return refuse("variables/" + name);
  }
  return {};
}

inline Status make_folders(const std::filesystem::path& folder) {
  std::error_code problem;
  std::filesystem::create_directories(folder, problem);
  if (problem) return system_failure("create a folder", problem);
  return {};
}

/// Until `commit`, it has a temporary name beside its target. It follows symbolic links.
class ModelFolder {
 public:
  static Result<ModelFolder> create(const std::filesystem::path& path) {
    TFE_TRY(check_path_to_save(path, "folder"));
    std::error_code problem;
    std::filesystem::path target = std::filesystem::absolute(path, problem);
    if (!problem) target = std::filesystem::weakly_canonical(target, problem);
    if (problem) return system_failure("create it", problem);
    if (!target.has_filename()) target = target.parent_path();
    TFE_TRY(check_replaceable(target));
    ModelFolder folder(target);
    TFE_TRY(make_folders(folder.path() / "variables"));
    return folder;
  }

  ModelFolder(ModelFolder&& other) noexcept
      : target_(std::move(other.target_)), temporary_(std::exchange(other.temporary_, {})) {}
  ~ModelFolder() {
    std::error_code unused;
    if (!temporary_.empty()) std::filesystem::remove_all(temporary_, unused);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return temporary_; }

  Status commit() {
    std::error_code problem;
    std::filesystem::rename(temporary_, target_, problem);
    if (!problem) return {};
    if (std::error_code unused; !std::filesystem::is_directory(target_, unused)) {
      return system_failure("create it", problem);
    }
    TFE_TRY(check_replaceable(target_));
    return swap_with_target();
  }

 private:
  explicit ModelFolder(std::filesystem::path target)
      : target_(std::move(target)), temporary_(fresh_sibling()) {}

  [[nodiscard]] std::filesystem::path fresh_sibling() const {
    return target_.parent_path() / fmt::format(".tfe-{:016x}.tmp", fresh_seed());
  }

  /// Leaves the old model for the destructor.
  Status swap_with_target() {
    if (exchange_names(temporary_, target_)) return {};
    // Where the file system can't exchange, the name is free for a moment.
    std::filesystem::path old = fresh_sibling();
    std::error_code problem;
    std::filesystem::rename(target_, old, problem);
    if (problem) return system_failure("replace it", problem);
    std::filesystem::rename(temporary_, target_, problem);
    if (problem) {
      std::error_code unused;
      std::filesystem::rename(old, target_, unused);
      return system_failure("replace it", problem);
    }
    temporary_ = std::move(old);
    return {};
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
};

struct ModelContent {
  /// By their paths within the folder.
  ByName<std::string> files{};
  /// By key, in host memory. If there are none, the model has no checkpoint.
  ByName<AnyTensor> checkpoint{};
};

inline Status write_model(const std::filesystem::path& path, const ModelContent& content) {
  ModelFolder folder = TFE_TRY(ModelFolder::create(path));
  for (const auto& [name, bytes] : content.files) {
    TFE_TRY(make_folders((folder.path() / name).parent_path()));
    TFE_TRY(write_file(folder.path() / name, bytes));
  }
  if (!content.checkpoint.empty()) {
    TFE_TRY(write_bundle(folder.path() / "variables" / "variables", content.checkpoint));
  }
  return folder.commit();
}

}  // namespace tfe::detail::exporting
