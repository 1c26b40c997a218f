#pragma once

// A checkpoint's index: a sorted table in LevelDB's layout.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/crc32c.hpp"
#include "tfe/graph/formats/snappy.hpp"
#include "tfe/io/source.hpp"

namespace tfe::detail::formats {

struct TableRow {
  std::string key;
  std::string value;
};

class TableReader {
 public:
  /// All the rows, in order of their keys.
  static Result<std::vector<TableRow>> read(std::string_view file) {
    if (file.size() < schema::table_footer_size ||
        number_at<std::uint64_t>(file, file.size() - 8) != schema::table_magic) {
      return wrong_format("a whole checkpoint index", file.substr(0, 8));
    }
    std::string_view footer = file.substr(file.size() - schema::table_footer_size);
    TableReader reader(file.substr(0, file.size() - schema::table_footer_size));
    TFE_TRY(reader.take_handle(footer));  // Of a block that checkpoints leave empty.
    std::vector<TableRow> blocks;
    TFE_TRY(reader.read_block(TFE_TRY(reader.take_handle(footer)), blocks));

    std::vector<TableRow> rows;
    std::uint64_t end_of_last = 0;
    for (const TableRow& block : blocks) {
      std::string_view value = block.value;
      const Handle handle = TFE_TRY(reader.take_handle(value));
      if (handle.offset < end_of_last) return data_loss("it is damaged: its blocks overlap");
      end_of_last = handle.offset + handle.size + trailer_size;
      TFE_TRY(reader.read_block(handle, rows));
    }
    return rows;
  }

 private:
  static constexpr std::size_t trailer_size = 5;

  struct Handle {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  explicit TableReader(std::string_view blocks) : blocks_(blocks) {}

  Result<Handle> take_handle(std::string_view& bytes) const {
    Handle handle;
    if (!take_varint(bytes, handle.offset) || !take_varint(bytes, handle.size) ||
        handle.offset > blocks_.size() || handle.size > blocks_.size() ||
        handle.offset + handle.size + trailer_size > blocks_.size()) {
      return data_loss("it is truncated or damaged: a block lies outside it");
    }
    return handle;
  }

  Status read_block(const Handle& handle, std::vector<TableRow>& rows) {
    const std::string_view checked = blocks_.substr(handle.offset, handle.size + 1);
    if (masked_crc(crc32c(checked)) !=
        number_at<std::uint32_t>(blocks_, handle.offset + checked.size())) {
      return data_loss("it is damaged: the block at byte {} fails its checksum", handle.offset);
    }
    const std::string_view stored = checked.substr(0, handle.size);
    if (checked.back() == 0) return read_rows(stored, rows);
    if (checked.back() != 1) {
      return data_loss("a block has compression type {}, and tfe reads only none and Snappy",
                       number_at<std::uint8_t>(checked, handle.size));
    }
    const std::string expanded = TFE_TRY(expand_snappy(stored, room_));
    room_ -= expanded.size();
    return read_rows(expanded, rows);
  }

  Status read_rows(std::string_view block, std::vector<TableRow>& rows) {
    const auto damaged = [] { return data_loss("it is damaged: a block's entries don't fit it"); };
    if (block.size() < 4) return damaged();
    const std::uint64_t restarts = number_at<std::uint32_t>(block, block.size() - 4);
    if (restarts >= block.size() / 4) return damaged();
    block.remove_suffix(4 * (restarts + 1));

    std::string key;
    while (!block.empty()) {
      std::uint64_t shared = 0;
      std::uint64_t fresh = 0;
      std::uint64_t size = 0;
      if (!take_varint(block, shared) || !take_varint(block, fresh) || !take_varint(block, size) ||
          shared > key.size() || fresh > block.size() || size > block.size() - fresh) {
        return damaged();
      }
      const std::uint64_t cost = sizeof(TableRow) + shared + fresh + size;
      if (cost > room_) {
        return fail(Code::ResourceExhausted, "it expands to more than the limit of {} MiB",
                    max_index_bytes >> 20);
      }
      room_ -= cost;
      key.resize(shared);
      key += block.substr(0, fresh);
      if (!rows.empty() && key <= rows.back().key) {
        return data_loss("it is damaged: the key {} is out of order", in_quotes(key));
      }
      rows.push_back({key, std::string(block.substr(fresh, size))});
      block.remove_prefix(fresh + size);
    }
    return {};
  }

  std::string_view blocks_;
  std::uint64_t room_ = max_index_bytes;
};

}  // namespace tfe::detail::formats
