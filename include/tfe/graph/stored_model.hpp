#pragma once

// A SavedModel that has been read and not restored, and the programs that loading it would run.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/formats/model_data.hpp"
#include "tfe/graph/program.hpp"
#include "tfe/graph/saved_model.hpp"

namespace tfe::detail {

struct StoredModel {
  /// Paths are relative to the model's folder.
  std::shared_ptr<const ModelFiles> files{};
  MetaGraph meta{};
  /// The tags of every meta graph in the file.
  std::vector<std::vector<std::string>> tag_sets{};
};

/// A request, with the values of its last feeds: paths of the checkpoint or of assets.
struct ModelRequest {
  ProgramRequest request{};
  std::vector<std::string> paths{};
};

/// Its feeds are `inputs` and then assets, and its fetches are `outputs`.
struct SignatureRequest : ModelRequest {
  std::vector<SignatureTensor> inputs{};
  std::vector<SignatureTensor> outputs{};
};

/// The prefix of a model's checkpoint, for `open_bundle`.
inline constexpr std::string_view model_checkpoint = "variables/variables";

/// Whether `path` is better tried as a SavedModel than as a GraphDef, by its name or as a folder.
TFE_DETAIL_LINKED bool names_saved_model(const std::filesystem::path& path);

/// Where the files that a graph names are found. A URL keeps its query.
TFE_DETAIL_LINKED std::filesystem::path folder_of(const std::filesystem::path& file);

/// Heeds the options' `tags` and `follow_links`. The caller adds the path to a failure.
TFE_DETAIL_LINKED Result<StoredModel> open_model(const std::filesystem::path& path,
                                                 const ModelOptions& options);

TFE_DETAIL_LINKED Result<StoredModel> open_embedded_model(const std::vector<EmbeddedFile>& files,
                                                          const ModelOptions& options);

/// Those that a user can call, in alphabetical order.
TFE_DETAIL_LINKED std::vector<std::string> callable_signatures(const MetaGraph& meta);

/// `wanted` or, if that is empty, the default or only signature. A failure lists the choices.
TFE_DETAIL_LINKED Result<std::string> choose_signature(const MetaGraph& meta,
                                                       std::string_view wanted);

/// These two have no targets if there is nothing to run.
TFE_DETAIL_LINKED ModelRequest restore_request(const MetaGraph& meta);
TFE_DETAIL_LINKED ModelRequest init_request(const MetaGraph& meta);

TFE_DETAIL_LINKED SignatureRequest signature_request(const MetaGraph& meta,
                                                     const SignatureData& signature);

/// Passes a success through, and says that a failure is about the files that a model came from.
template <class T>
Result<T> about_original(Result<T> result) {
  if (result) return result;
  return fail(result.error().code(), "the model's original files: {}", result.error().message());
}

/// Fails unless the graph among `files` still has the nodes that were loaded from it.
TFE_DETAIL_LINKED Status check_unchanged(const std::shared_ptr<const ModelFiles>& files,
                                         const MetaGraph& loaded);

/// Writes a model's files anew, with the present values of `variables`. export.ipp defines it.
TFE_DETAIL_LINKED Status save_with_values(const std::filesystem::path& folder,
                                          const ModelFiles& files, const MetaGraph& meta,
                                          const std::vector<ModelVariable>& variables);

}  // namespace tfe::detail
