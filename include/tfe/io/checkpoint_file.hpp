#pragma once

// What makes a safetensors file a checkpoint: a version, and a checksum for each tensor.

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/io/deflate.hpp"
#include "tfe/io/safetensors_file.hpp"

namespace tfe::detail {

inline constexpr std::string_view checkpoint_version_key = "tfe.checkpoint.version";
inline constexpr std::string_view checkpoint_version = "1";

inline std::string checksum_key(const std::string& name) { return "tfe.crc32." + name; }

inline std::string checksum_text(const AnyTensor& value) {
  return fmt::format("{:08x}", crc32_of(element_bytes(value)));
}

inline Status write_checkpoint_file(const std::filesystem::path& path,
                                    std::vector<HostEntry> entries) {
  SafetensorsMetadata metadata;
  metadata.emplace(checkpoint_version_key, checkpoint_version);
  for (const auto& [name, value] : entries) metadata[checksum_key(name)] = checksum_text(value);
  return write_safetensors_file(path, std::move(entries), metadata);
}

inline Result<SafetensorsFile> open_checkpoint_file(const std::filesystem::path& path) {
  SafetensorsFile file = TFE_TRY(SafetensorsFile::open(path));
  const SafetensorsMetadata& metadata = file.header().metadata;
  const auto version = metadata.find(std::string(checkpoint_version_key));
  if (version == metadata.end()) {
    return invalid_argument(
        "it is not a checkpoint, as its metadata has no {}; use load_safetensors",
        checkpoint_version_key);
  }
  if (version->second != checkpoint_version) {
    return fail(Code::Unimplemented,
                "it is a checkpoint of version {}, and this tfe reads version {}",
                in_quotes(version->second), checkpoint_version);
  }
  return file;
}

/// A verified copy of the tensor `name`, which must have this dtype and shape.
inline Result<AnyTensor> read_checkpoint_tensor(const SafetensorsFile& file,
                                                const std::string& name, DType dtype,
                                                const Shape& shape) {
  const auto& [entries, metadata] = file.header();
  const auto found = entries.find(name);
  if (found == entries.end()) return no_such_tensor(name, entries);
  const SafetensorsEntry& entry = found->second;
  const DType saved_dtype = TFE_TRY(concerning(name, SafetensorsFile::dtype_in(entry)));
  if (saved_dtype != dtype || Shape(*entry.shape) != shape) {
    return invalid_argument("{} was saved as {} {}, but is {} {} in this program", in_quotes(name),
                            saved_dtype, *entry.shape, dtype, shape);
  }
  AnyTensor value = TFE_TRY(concerning(name, file.read(entry)));
  const auto checksum = metadata.find(checksum_key(name));
  if (checksum != metadata.end() && checksum->second == checksum_text(value)) return value;
  return data_loss("it is damaged: {} doesn't match its checksum", in_quotes(name));
}

}  // namespace tfe::detail
