#pragma once

// Tells what a file or folder is when it isn't the model that was asked for, and what to do.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "tfe/io/file_system.hpp"

namespace tfe::detail {

/// As much of a file's start as the functions here look at.
inline Result<std::string> head_of(ByteSource& source) {
  constexpr std::uint64_t enough = 512;
  SourceStream stream(source);
  return stream.take(static_cast<std::size_t>(std::min(source.size(), enough)), "its start");
}

/// The last part of a path, or of a URL without its query.
inline std::string file_name_of(const std::filesystem::path& path) {
  const std::string whole = path_text(path);
  std::string_view text = whole;
  if (!url_scheme(text).empty()) text = text.substr(0, text.find_first_of("?#"));
  return std::string(text.substr(text.rfind('/') + 1));
}

inline bool starts_like_saved_model(std::string_view head) {
  return head.starts_with("\x08\x01\x12") || head.starts_with("saved_model_schema_version") ||
         head.starts_with("meta_graphs");
}

/// In binary, the first node and then its name. Text may start with comments.
inline bool starts_like_graph_def(std::string_view head) {
  if (head.starts_with("node") || head.find("\nnode {") != std::string_view::npos) return true;
  return head.starts_with('\n') && head.substr(0, 7).find('\n', 2) != std::string_view::npos;
}

inline Status refuse_lfs_pointer(std::string_view head) {
  if (!head.starts_with("version https://git-lfs.")) return {};
  return data_loss(
      "it is a Git LFS pointer, not the file itself; run `git lfs install` and `git lfs pull` in "
      "its repository");
}

inline constexpr std::string_view keras_advice =
    "in Python, run keras.saving.load_model(path).export(\"folder\"), and load that folder";
inline constexpr std::string_view checkpoint_advice =
    "a TensorFlow checkpoint, which has weights and no signatures; in Python, build the model, "
    "restore it, and export it with model.export or tf.saved_model.save";

/// Fails for a file that is recognisably neither a GraphDef nor a saved_model.pb.
inline Status refuse_foreign_file(std::string_view name, std::string_view head) {
  TFE_TRY(refuse_lfs_pointer(head));
  const auto has = [&](std::string_view part) { return head.find(part) != std::string_view::npos; };
  const bool zip = head.starts_with("PK\x03\x04");
  if (zip && (name.ends_with(".keras") || has("metadata.json") || has("config.json"))) {
    return invalid_argument("it is a Keras .keras archive, which has no graph; {}", keras_advice);
  }
  if (head.starts_with("\x89HDF")) {
    return invalid_argument("it is an HDF5 file, such as a Keras .h5 model, which has no graph; {}",
                            keras_advice);
  }
  if (head.size() >= 8 && head.substr(4, 4) == "TFL3") {
    return invalid_argument(
        "it is a TensorFlow Lite (.tflite) model; run it with LiteRT, or load the SavedModel that "
        "it was converted from");
  }
  // Both ONNX and a SavedModel start with a version, which for the latter is 1.
  if (head.size() > 2 && head[0] == '\x08' && head[1] > 1 && head[1] < 32) {
    return invalid_argument(
        "it is an ONNX model; run it with ONNX Runtime, or convert it to a SavedModel with "
        "onnx2tf");
  }
  if (zip && (has("/data.pkl") || name.ends_with(".pt") || name.ends_with(".pth"))) {
    return invalid_argument("it is a PyTorch file; tfe runs SavedModels and frozen graphs");
  }
  if (zip || head.starts_with("\x1f\x8b") ||
      (head.size() > 262 && head.substr(257, 5) == "ustar")) {
    return invalid_argument("it is an archive; unpack it, and load the model that is inside");
  }
  if (head.starts_with("<!") || head.starts_with("<html")) {
    return invalid_argument("it is a web page; download the raw file instead");
  }
  if (head.starts_with("\x93NUMPY") || name.ends_with(".safetensors")) {
    return invalid_argument("it has arrays and no graph; load_npy and load_safetensors read those");
  }
  if (name.ends_with(".index") || name.ends_with(".meta") || name.ends_with(".ckpt") ||
      name.find(".data-0") != std::string_view::npos || head.starts_with("model_checkpoint_path")) {
    return invalid_argument("it is part of {}", checkpoint_advice);
  }
  // A binary GraphDef is read whatever it is called.
  if (starts_like_graph_def(head) || starts_like_saved_model(head)) return {};
  for (const std::string_view ending : {".keras", ".h5", ".hdf5"}) {
    if (name.ends_with(ending)) {
      return invalid_argument("it is named as a Keras model, which has no graph; {}", keras_advice);
    }
  }
  if (name.ends_with(".onnx") || name.ends_with(".tflite")) {
    return invalid_argument(
        "it is named as an ONNX or TensorFlow Lite model; load a SavedModel or a frozen graph");
  }
  return {};
}

inline bool holds_saved_model(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / "saved_model.pb", ignored) ||
         std::filesystem::exists(folder / "saved_model.pbtxt", ignored);
}

/// Some of the names in a folder, with the highest version first.
inline std::vector<std::string> names_in_folder(const std::filesystem::path& folder) {
  constexpr std::size_t most = 1000;
  std::vector<std::string> names;
  std::error_code failed;
  for (std::filesystem::directory_iterator entry(folder, failed), end;
       !failed && entry != end && names.size() < most; entry.increment(failed)) {
    names.push_back(path_text(entry->path().filename()));
  }
  std::ranges::sort(names, [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a > b;
  });
  return names;
}

/// The failure for a folder on a disk that has no saved_model.pb.
TFE_DETAIL_COLD inline Failure not_a_model_folder(const std::filesystem::path& folder) {
  const auto lacks = [](const std::string& advice) {
    return fail(Code::NotFound, "it has no saved_model.pb or saved_model.pbtxt{}", advice);
  };
  const std::vector<std::string> names = names_in_folder(folder);
  for (const std::string& name : names) {
    if (holds_saved_model(folder / name)) {
      return lacks(fmt::format(", but its folder {} has; load that", in_quotes(name)));
    }
  }
  if (holds_saved_model(folder / "..")) return lacks(", but the folder above has; load that");
  std::string other;
  for (const std::string& name : names) {
    const auto source = open_source(folder / name);
    const Result<std::string> head = source ? head_of(**source) : Result<std::string>();
    if (!source || !head) continue;
    const Status known = refuse_foreign_file(name, *head);
    if (known && (name.ends_with(".pb") || name.ends_with(".pbtxt")) &&
        starts_like_graph_def(*head)) {
      return lacks(
          fmt::format("; {} looks like a frozen graph, so give that file to GraphDef::load "
                      "or to the tfe command",
                      in_quotes(name)));
    }
    if (!known && other.empty()) {
      other = fmt::format("; as for {}, {}", in_quotes(name), known.error().message());
    }
  }
  return lacks(other);
}

/// Opens a file that should be a model's graph, unless it is recognisably something else.
inline Result<std::unique_ptr<ByteSource>> open_graph_file(const std::filesystem::path& path) {
  Result<std::unique_ptr<ByteSource>> source = open_source(path);
  std::error_code ignored;
  if (code_of(source) == Code::NotFound &&
      std::filesystem::exists(std::filesystem::path(path).concat(".index"), ignored)) {
    return invalid_argument("it is the prefix of {}", checkpoint_advice);
  }
  if (source) TFE_TRY(refuse_foreign_file(file_name_of(path), TFE_TRY(head_of(**source))));
  return source;
}

}  // namespace tfe::detail
