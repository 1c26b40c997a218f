#pragma once

// Writes a TensorFlow checkpoint of one shard: the tensors' bytes, and a sorted table of them.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/element_bytes.hpp"
#include "tfe/graph/export/graph_writer.hpp"
#include "tfe/graph/formats/crc32c.hpp"
#include "tfe/io/local_files.hpp"

namespace tfe::detail::exporting {

inline Status write_file(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file = TFE_TRY(AtomicFile::create(path));
  TFE_TRY(file.append(bytes_of(bytes)));
  return file.commit();
}

/// Appends a block to a table, and returns its handle. No key shares bytes with another, so each
/// entry is a restart point.
inline std::string append_block(std::string& table, const ByName<std::string>& entries) {
  const std::size_t start = table.size();
  std::string restarts = entries.empty() ? packed_numbers(std::uint32_t{0}) : "";
  for (const auto& [key, value] : entries) {
    restarts += packed_numbers(static_cast<std::uint32_t>(table.size() - start));
    table.append(varint(0)).append(varint(key.size())).append(varint(value.size()));
    table.append(key).append(value);
  }
  table += restarts + packed_numbers(static_cast<std::uint32_t>(restarts.size() / 4));
  std::string handle = varint(start) + varint(table.size() - start);
  table += '\0';
  table += packed_numbers(masked_crc(crc32c(std::string_view(table).substr(start))));
  return handle;
}

inline std::string sorted_table(const ByName<std::string>& entries) {
  std::string table;
  const ByName<std::string> index = {{entries.rbegin()->first, append_block(table, entries)}};
  std::string footer = append_block(table, {});
  footer += append_block(table, index);
  footer.resize(schema::table_footer_size - sizeof schema::table_magic);
  return table + footer + packed_numbers(schema::table_magic);
}

/// Appends a tensor's bytes to a shard, and returns their CRC.
inline Result<std::uint32_t> append_tensor(AtomicFile& shard, const AnyTensor& tensor) {
  if (tensor.dtype() != DType::String) {
    TFE_TRY(shard.append(element_bytes(tensor)));
    return crc32c(element_chars(tensor));
  }
  // The CRCs take each length as a fixed-width number, though it is stored as a varint.
  std::string lengths;
  std::string joined_text;
  std::uint32_t checksum = 0;
  const std::span<const std::string> strings = TFE_TRY(strings_of(tensor));
  for (const std::string& each : strings) {
    lengths += varint(each.size());
    joined_text += each;
    checksum = crc32c(packed_numbers(static_cast<std::uint32_t>(each.size())), checksum);
  }
  const std::string rest = packed_numbers(masked_crc(checksum)) + joined_text;
  TFE_TRY(shard.append(bytes_of(lengths + rest)));
  return crc32c(rest, checksum);
}

inline std::string bundle_header() {
  MessageWriter out;
  out.integer(schema::BundleHeaderProto::num_shards, 1);
  out.message(schema::BundleHeaderProto::version,
              [&] { out.integer(schema::VersionDef::producer, 1); });
  return out.take();
}

/// The tensors are in host memory, and no key is empty.
inline Status write_bundle(const std::filesystem::path& prefix, const ByName<AnyTensor>& tensors) {
  using Proto = schema::BundleEntryProto;
  AtomicFile shard = TFE_TRY(AtomicFile::create(prefix.string() + ".data-00000-of-00001"));
  ByName<std::string> entries = {{"", bundle_header()}};
  for (const auto& [key, tensor] : tensors) {
    const std::uint64_t offset = shard.size();
    const std::uint32_t checksum = TFE_TRY(append_tensor(shard, tensor));
    MessageWriter out;
    out.dtype(Proto::dtype, tensor.dtype());
    out.shape(Proto::shape, tensor.shape());
    out.integer(Proto::offset, offset);
    out.integer(Proto::size, shard.size() - offset);
    out.fixed32(Proto::crc32c, masked_crc(checksum));
    entries.emplace(key, out.take());
  }
  TFE_TRY(shard.commit());
  return write_file(prefix.string() + ".index", sorted_table(entries));
}

}  // namespace tfe::detail::exporting
