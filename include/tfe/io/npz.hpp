#pragma once

// NumPy's zip archive of named arrays.

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/io/named_tensors.hpp"
#include "tfe/io/npy.hpp"
#include "tfe/io/zip_directory.hpp"
#include "tfe/io/zip_reader.hpp"
#include "tfe/io/zip_writer.hpp"

namespace tfe {

/// The options of `save_npz`.
struct SaveNpzOptions {
  /// Deflates the arrays, as `numpy.savez_compressed` does.
  bool compress = false;
};

/// The options of `load_npz`.
struct LoadNpzOptions {
  /// The most that the arrays may unpack to, in all. The machine's memory is always a limit.
  std::uint64_t max_bytes = UINT64_MAX;
};

namespace detail {

inline constexpr std::string_view npz_member_suffix = ".npy";

/// The members that hold arrays, once they are known to fit in `max_bytes`.
inline Result<std::vector<zip::Member>> npz_members(ByteSource& source, std::uint64_t max_bytes) {
  std::vector<zip::Member> members = TFE_TRY(zip::list_members(source));
  const bool empty_archive = members.empty();
  // macOS adds a folder of attribute files, named like those that they describe.
  std::erase_if(members, [](const zip::Member& member) {
    return !member.name.ends_with(npz_member_suffix) || member.name.starts_with("__MACOSX/");
  });
  if (members.empty() && !empty_archive) return data_loss("it is a zip archive with no npy files");
  const std::uint64_t limit = std::min<std::uint64_t>(max_bytes, physical_memory());
  std::uint64_t total = 0;
  for (const zip::Member& member : members) {
    TFE_TRY(concerning(member.name, zip::check_readable(member)));
    if (member.size > limit - total) {
      return fail(Code::ResourceExhausted, "it unpacks to more than the limit of {} bytes", limit);
    }
    total += member.size;
  }
  return members;
}

/// Strings are left out, since they take many times the memory that `max_bytes` counts.
inline Result<AnyTensor> read_npz_array(ByteStream& stream) {
  const NpyHeader header = TFE_TRY(read_npy_header(stream));
  if (header.dtype != DType::String) return read_npy_numbers(stream, header);
  return fail(Code::Unimplemented,
              "tfe has no dtype for NumPy's {} in an npz file; save strings as an npy file",
              in_quotes(header.description));
}

/// `Unimplemented` only for an intact array of a dtype that tfe lacks.
inline Result<AnyTensor> read_npz_member(ByteSource& source, const zip::Member& member,
                                         DeviceState& device) {
  TFE_TRY(zip::prove_size(source, member));
  zip::MemberStream stream(source, member);
  Result<AnyTensor> array = read_npz_array(stream);
  if (array || code_of(array) == Code::Unimplemented) TFE_TRY(stream.finish());
  return place_fresh(TFE_TRY(std::move(array)), device);
}

inline Result<NamedTensors> read_npz_file(const FileCall& call, const LoadNpzOptions& options,
                                          DeviceState& device) {
  const std::unique_ptr<ByteSource> source = TFE_TRY(open_source(call.path));
  const std::vector<zip::Member> members = TFE_TRY(npz_members(*source, options.max_bytes));
  NamedTensors arrays;
  for (const zip::Member& member : members) {
    const std::string name = member.name.substr(0, member.name.size() - npz_member_suffix.size());
    if (arrays.contains(name)) return data_loss("two arrays are named {}", in_quotes(name));
    const Result<AnyTensor> array = concerning(name, read_npz_member(*source, member, device));
    if (code_of(array) != Code::Unimplemented) TFE_TRY(array);
    arrays.add(name, call(array));
  }
  return arrays;
}

inline Status write_npz_file(const std::filesystem::path& path,
                             const std::vector<HostEntry>& entries, const SaveNpzOptions& options) {
  AtomicFile file = TFE_TRY(AtomicFile::create(path));
  zip::Writer archive(file);
  for (const auto& [name, value] : entries) {
    const std::string header = npy_header_for(value.dtype(), value.shape());
    const std::array parts = {bytes_of(header), std::as_bytes(element_bytes(value))};
    TFE_TRY(archive.add(name + std::string(npz_member_suffix), parts, options.compress));
  }
  TFE_TRY(archive.finish());
  return file.commit();
}

}  // namespace detail

/// Writes named tensors as an npz file, atomically: `save_npz(path, {{"x", x}, {"y", y}})`. Names
/// are any UTF-8 text without a zero byte. bfloat16 is written as in `save_npy`.
inline Status save_npz(const std::filesystem::path& path, const NamedTensors& tensors,
                       const SaveNpzOptions& options = {}, Location caller = Location::current()) {
  const detail::FileCall call{"save_npz", path, caller};
  return call(
      detail::write_npz_file(path, TFE_TRY(detail::entries_to_save(tensors, call)), options));
}

/// Reads every array of an npz file, stored or deflated, and checks its CRC. Damage anywhere is
/// `DataLoss`. An array of a dtype that tfe lacks fails only when it is asked for.
template <DeviceLike On = detail::DefaultDevice>
Result<NamedTensors> load_npz(const std::filesystem::path& path, const LoadNpzOptions& options = {},
                              const On& device = default_device(),
                              Location caller = Location::current()) {
  const detail::FileCall call{"load_npz", path, caller};
  return call(detail::read_npz_file(call, options, *TFE_TRY(detail::state_of(device))));
}

}  // namespace tfe
