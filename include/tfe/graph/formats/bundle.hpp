#pragma once

// TensorFlow's checkpoint: an index, and shards of tensors' bytes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/bundle_entry.hpp"
#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/formats/sorted_table.hpp"

namespace tfe::detail::formats {

class Bundle final : public BundleReader {
 public:
  Bundle(const ModelFiles& files, std::string_view prefix) : files_(&files), prefix_(prefix) {}

  Status read_index(ByteSource& source) {
    if (source.size() > max_index_bytes) {
      return fail(Code::ResourceExhausted, "it has {} bytes, and the limit is {} MiB",
                  source.size(), max_index_bytes >> 20);
    }
    const std::string file = TFE_TRY(SourceStream(source).take(source.size(), "the index"));
    const std::vector<TableRow> rows = TFE_TRY(TableReader::read(file));
    if (rows.empty() || !rows[0].key.empty()) return data_loss("it has no header entry");
    Parse parse;
    TFE_TRY(read_header(Message(parse, rows[0].value)));
    for (const TableRow& row : std::span(rows).subspan(1)) {
      BundleEntry entry = read_bundle_entry(Message(parse, row.value));
      TFE_TRY(concerning(row.key, parse.status()));
      if (entry.slices.empty()) TFE_TRY(concerning(row.key, claim_bytes(entry)));
      put(parse, entries_, row.key, std::move(entry));
    }
    return parse.status();
  }

  [[nodiscard]] ByName<Entry> entries() const override {
    ByName<Entry> all;
    for (const auto& [key, entry] : entries_) {
      if (!key.starts_with('\0')) all.emplace_hint(all.end(), key, Entry{entry.dtype, entry.shape});
    }
    return all;
  }

  Result<AnyTensor> read(std::string_view key, std::string_view slice,
                         DeviceState& device) override {
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
      return fail(Code::NotFound, "the checkpoint has no tensor {}", in_quotes(key));
    }
    return place_fresh(TFE_TRY(concerning(key, read_entry(key, found->second, slice))), device);
  }

 private:
  struct Part {
    const BundleEntry* entry;
    Box box;
  };

  Status read_header(const Message& header) {
    using Proto = schema::BundleHeaderProto;
    shard_count_ = header.integer(Proto::num_shards);
    const std::int64_t endianness = header.integer(Proto::endianness);
    const std::int64_t needed =
        header.message(Proto::version).integer(schema::VersionDef::min_consumer);
    TFE_TRY(header.parse().status());
    if (endianness != 0) {
      return fail(Code::Unimplemented,
                  "it was written on a big-endian machine; load and save it again with TensorFlow "
                  "on a little-endian one");
    }
    if (needed > 1) {
      return fail(Code::Unimplemented, "it needs a reader of version {}, and tfe's is 1", needed);
    }
    return {};
  }

  Status claim_bytes(const BundleEntry& entry) {
    if (entry.shard < 0 || entry.shard >= shard_count_) {
      return data_loss("it is in shard {}, but there are {}", entry.shard, shard_count_);
    }
    std::uint64_t& claimed = claimed_bytes_[entry.shard];
    if (__builtin_add_overflow(claimed, entry.size, &claimed)) {
      return data_loss("its size overflows 64 bits");
    }
    return {};
  }

  [[nodiscard]] std::string path_of(const BundleEntry& entry) const {
    return fmt::format("{}.data-{:05}-of-{:05}", prefix_, entry.shard, shard_count_);
  }

  /// The shard of a sound entry. Checkpoints may have more shards than a process may have files.
  Result<ByteSource*> shard_of(const BundleEntry& entry) {
    const std::string path = path_of(entry);
    if (!open_.contains(entry.shard)) {
      constexpr std::size_t most_open = 32;
      if (open_.size() == most_open) open_.clear();
      std::unique_ptr<ByteSource> source = TFE_TRY(files_->open(path));
      // This also keeps a small shard from serving as the bytes of many large tensors.
      if (source->size() < claimed_bytes_[entry.shard]) {
        return data_loss("{} is truncated or damaged: it has {} bytes, but the index needs {}",
                         in_quotes(path), source->size(), claimed_bytes_[entry.shard]);
      }
      open_[entry.shard] = std::move(source);
    }
    ByteSource* const source = open_[entry.shard].get();
    TFE_TRY(concerning(path, check_stored(entry, *source)));
    return source;
  }

  Result<AnyTensor> read_part(const BundleEntry& entry) {
    ByteSource* const shard = TFE_TRY(shard_of(entry));
    return concerning(path_of(entry), read_stored(entry, *shard));
  }

  Result<AnyTensor> read_entry(std::string_view key, const BundleEntry& entry,
                               std::string_view slice) {
    if (size_of(entry.dtype) == 0 && entry.dtype != DType::String) {
      return fail(Code::Unimplemented, "tfe can't restore {}", describe_dtype(entry.dtype_number));
    }
    TFE_TRY(stored_size(entry.dtype, entry.shape));
    if (entry.dtype == DType::String &&
        std::cmp_greater(entry.shape.num_elements(), physical_memory() / 2 / sizeof(std::string))) {
      return fail(Code::ResourceExhausted, "strings in shape {} need over half of the memory",
                  entry.shape);
    }
    Box wanted = whole_box(entry.shape);
    if (!slice.empty()) wanted = TFE_TRY(parse_shape_and_slice(slice, entry.shape));
    const std::vector<Part> parts = TFE_TRY(parts_of(key, entry, wanted));
    if (parts.size() == 1 && parts[0].box == wanted) return read_part(*parts[0].entry);
    return join(parts, entry.dtype, wanted);
  }

  /// The stored parts that meet `wanted`. Each is there in full, and their sizes add up to it.
  Result<std::vector<Part>> parts_of(std::string_view key, const BundleEntry& entry,
                                     const Box& wanted) {
    std::map<const BundleEntry*, Box> boxes;
    if (entry.slices.empty()) boxes[&entry] = whole_box(entry.shape);
    for (const std::vector<Extent>& extents : entry.slices) {
      const Box box = TFE_TRY(box_of(extents, entry.shape, Code::DataLoss));
      const auto part = entries_.find(slice_key(key, extents));
      if (part == entries_.end() || part->second.dtype != entry.dtype ||
          part->second.shape != box.shape || !part->second.slices.empty() ||
          !boxes.emplace(&part->second, box).second) {
        return data_loss("its slice of shape {} at {} is missing, repeated or damaged", box.shape,
                         box.starts.to_string());
      }
    }
    std::vector<Part> parts;
    std::int64_t missing = wanted.shape.num_elements();
    for (const auto& [part, box] : boxes) {
      const std::int64_t shared = intersection(box, wanted).shape.num_elements();
      if (shared == 0) continue;
      if (shared > missing) return slices_overlap();
      missing -= shared;
      TFE_TRY(shard_of(*part));
      parts.push_back({part, box});
    }
    if (missing > 0) return data_loss("its slices lack {} of the elements asked for", missing);
    return parts;
  }

  static Failure slices_overlap() { return data_loss("its slices overlap"); }

  Result<AnyTensor> join(const std::vector<Part>& parts, DType dtype, const Box& wanted) {
    const auto count = static_cast<std::size_t>(wanted.shape.num_elements());
    const std::size_t size = size_of(dtype);
    AnyTensor numbers;
    if (dtype != DType::String) numbers = TFE_TRY(allocate_on_host(dtype, wanted.shape, nullptr));
    std::vector<std::string> strings(dtype == DType::String ? count : 0);
    std::vector<bool> filled(count);
    bool overlaps = false;
    for (const Part& part : parts) {
      const AnyTensor stored = TFE_TRY(read_part(*part.entry));
      std::span<const std::string> texts;
      if (dtype == DType::String) texts = TFE_TRY(strings_of(stored));
      for_each_shared_run(part.box, wanted, [&](std::size_t from, std::size_t to, std::size_t run) {
        for (std::size_t i = to; i < to + run; ++i) {
          overlaps = overlaps || filled[i];
          filled[i] = true;
        }
        if (dtype == DType::String) {
          std::copy_n(texts.data() + from, run, strings.data() + to);
        } else {
          std::memcpy(element_bytes(numbers).data() + to * size,
                      element_bytes(stored).data() + from * size, run * size);
        }
      });
    }
    if (overlaps) return slices_overlap();
    if (dtype == DType::String) return make_strings(std::move(strings), wanted.shape, nullptr);
    return numbers;
  }

  const ModelFiles* files_;
  std::string prefix_;
  std::int64_t shard_count_ = 0;
  ByName<BundleEntry> entries_;
  /// The sum of the entries in each shard.
  std::map<std::int64_t, std::uint64_t> claimed_bytes_;
  std::map<std::int64_t, std::unique_ptr<ByteSource>> open_;
};

}  // namespace tfe::detail::formats
