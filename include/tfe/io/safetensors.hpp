#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "tfe/io/safetensors_file.hpp"

namespace tfe {

/// What a safetensors file holds.
struct Safetensors {
  NamedTensors tensors;          ///< By their names in the file.
  SafetensorsMetadata metadata;  ///< Empty if the file has none.
};

/// The options of `load_safetensors`.
struct LoadSafetensorsOptions {
  /// Tensors share the file's pages, which are read when they are first used. While such a tensor
  /// lives, the file may be deleted or replaced, as tfe's savers do, but not written in place.
  /// False reads a copy at once.
  bool map = true;
  /// The names of the tensors to read, or none for all. One that the file lacks is `NotFound`.
  std::vector<std::string> only{};
};

namespace detail {

inline Result<Safetensors> read_safetensors_file(const FileCall& call,
                                                 const LoadSafetensorsOptions& options,
                                                 DeviceState& device) {
  SafetensorsFile file = TFE_TRY(SafetensorsFile::open(call.path));
  if (options.map) file.map();
  Safetensors contents{.tensors = {}, .metadata = file.header().metadata};
  const std::vector<std::string>& only = options.only;
  for (const std::string& name : only) {
    if (!file.header().entries.contains(name)) return no_such_tensor(name, file.header().entries);
  }
  for (const auto& [name, entry] : file.header().entries) {
    if (!only.empty() && std::find(only.begin(), only.end(), name) == only.end()) continue;
    Result<AnyTensor> tensor = concerning(name, file.read(entry));
    if (code_of(tensor) != Code::Unimplemented) {
      tensor = TFE_TRY(place_fresh(TFE_TRY(tensor), device));
    }
    contents.tensors.add(name, call(std::move(tensor)));
  }
  return contents;
}

}  // namespace detail

/// Writes named tensors and metadata as a safetensors file, atomically. Names and metadata are any
/// UTF-8 text, but no tensor may be named "__metadata__", and the format has no complex128.
inline Status save_safetensors(const std::filesystem::path& path, const NamedTensors& tensors,
                               const SafetensorsMetadata& metadata = {},
                               Location caller = Location::current()) {
  const detail::FileCall call{"save_safetensors", path, caller};
  return call(detail::write_safetensors_file(path, TFE_TRY(detail::entries_to_save(tensors, call)),
                                             metadata));
}

/// Maps a safetensors file into memory; a tensor that is misaligned in it is copied. A header that
/// doesn't match the file is `DataLoss`, but the format has no checksum for the elements. A tensor
/// of a dtype that tfe lacks fails only when it is asked for.
template <DeviceLike On = detail::DefaultDevice>
Result<Safetensors> load_safetensors(const std::filesystem::path& path,
                                     const LoadSafetensorsOptions& options = {},
                                     const On& device = default_device(),
                                     Location caller = Location::current()) {
  const detail::FileCall call{"load_safetensors", path, caller};
  return call(detail::read_safetensors_file(call, options, *TFE_TRY(detail::state_of(device))));
}

}  // namespace tfe
