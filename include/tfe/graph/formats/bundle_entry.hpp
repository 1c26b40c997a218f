#pragma once

// One stored tensor of a checkpoint: its record in the index, and its bytes in a shard.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/core/scratch.hpp"
#include "tfe/graph/formats/bundle_slices.hpp"
#include "tfe/graph/formats/crc32c.hpp"
#include "tfe/graph/formats/tensor_proto.hpp"
#include "tfe/runtime/stop_scope.hpp"

namespace tfe::detail::formats {

struct BundleEntry {
  std::int64_t dtype_number = 0;
  DType dtype = DType::Invalid;
  Shape shape;
  std::int64_t shard = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t checksum = 0;
  /// A partitioned variable's parts, which are entries of their own.
  std::vector<std::vector<Extent>> slices;
};

inline BundleEntry read_bundle_entry(const Message& message) {
  using Proto = schema::BundleEntryProto;
  BundleEntry entry;
  for (const Field& field : message) {
    switch (field.number()) {
      case Proto::dtype: entry.dtype_number = field.integer(); break;
      case Proto::shape: entry.shape = read_shape(field.message()); break;
      case Proto::shard_id: entry.shard = field.integer(); break;
      case Proto::offset: entry.offset = field.bits(WireType::Varint); break;
      case Proto::size: entry.size = field.bits(WireType::Varint); break;
      case Proto::crc32c:
        entry.checksum = static_cast<std::uint32_t>(field.bits(WireType::Fixed32));
        break;
      case Proto::slices:
        append(message.parse(), entry.slices, read_extents(field.message()));
        break;
      default: break;
    }
  }
  entry.dtype = schema::data_type_numbered(entry.dtype_number).dtype;
  return entry;
}

/// Refuses an entry whose bytes can't be its elements, or aren't all in `shard`.
inline Status check_stored(const BundleEntry& entry, const ByteSource& shard) {
  if (entry.offset > shard.size() || entry.size > shard.size() - entry.offset) {
    return data_loss("it is truncated or damaged: {} bytes at {} lie outside its {} bytes",
                     entry.size, entry.offset, shard.size());
  }
  const std::uint64_t size = TFE_TRY(stored_size(entry.dtype, entry.shape));
  if (entry.dtype == DType::String ? std::cmp_greater(entry.shape.num_elements(), entry.size)
                                   : size != entry.size) {
    return data_loss("{} bytes can't hold {} {}", entry.size, entry.dtype, entry.shape);
  }
  return {};
}

inline Status check_crc(std::uint32_t computed, std::uint32_t stored) {
  if (masked_crc(computed) == stored) return {};
  return data_loss("it is damaged: the tensor's bytes fail their checksum");
}

/// Reads in pieces that are still in the cache when `take` sees them.
template <class Take>
Status read_in_pieces(ByteSource& shard, std::uint64_t offset, std::span<std::byte> into,
                      const Take& take) {
  constexpr std::size_t piece_size = 384 << 10;
  for (std::size_t done = 0; done < into.size(); done += piece_size) {
    if (StopSignal::current().requested()) return cancelled();
    const std::span<std::byte> piece = into.subspan(done, std::min(piece_size, into.size() - done));
    TFE_TRY(shard.read_at(offset + done, piece));
    take(std::string_view(reinterpret_cast<const char*>(piece.data()), piece.size()));
  }
  return {};
}

inline Result<AnyTensor> read_stored_numbers(const BundleEntry& entry, ByteSource& shard) {
  AnyTensor tensor = TFE_TRY(allocate_on_host(entry.dtype, entry.shape, nullptr));
  std::uint32_t checksum = 0;
  TFE_TRY(read_in_pieces(shard, entry.offset, element_bytes(tensor),
                         [&](std::string_view piece) { checksum = crc32c(piece, checksum); }));
  TFE_TRY(check_crc(checksum, entry.checksum));
  normalise_bools(tensor);
  return tensor;
}

/// The lengths as varints, a checksum of them as fixed-width numbers, and then the bytes.
inline Result<AnyTensor> read_stored_strings(const BundleEntry& entry, ByteSource& shard) {
  const auto buffer = TFE_TRY(Scratch<char>::allocate(static_cast<std::int64_t>(entry.size)));
  TFE_TRY(read_in_pieces(shard, entry.offset,
                         std::as_writable_bytes(std::span(buffer.data(), entry.size)),
                         [](std::string_view /*piece*/) {}));
  std::string_view lengths(buffer.data(), entry.size);
  std::string_view text = lengths;
  const auto damaged = [] { return data_loss("it is damaged: the strings don't fit their entry"); };
  const auto count = static_cast<std::size_t>(entry.shape.num_elements());
  std::uint32_t checksum = 0;
  std::uint64_t length = 0;
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < count; ++i, total += length) {
    if (!take_varint(text, length) || length > entry.size - total) return damaged();
    checksum =
        crc32c({reinterpret_cast<const char*>(&length), length > UINT32_MAX ? 8U : 4U}, checksum);
  }
  if (text.size() != total + 4) return damaged();
  TFE_TRY(check_crc(checksum, number_at<std::uint32_t>(text, 0)));
  TFE_TRY(check_crc(crc32c(text, checksum), entry.checksum));
  text.remove_prefix(4);

  std::vector<std::string> strings(count);
  for (std::string& string : strings) {
    take_varint(lengths, length);
    string = text.substr(0, length);
    text.remove_prefix(length);
  }
  return make_strings(std::move(strings), entry.shape, nullptr);
}

/// A host tensor on no device, from an entry that has passed `check_stored`.
inline Result<AnyTensor> read_stored(const BundleEntry& entry, ByteSource& shard) {
  return entry.dtype == DType::String ? read_stored_strings(entry, shard)
                                      : read_stored_numbers(entry, shard);
}

}  // namespace tfe::detail::formats
