#pragma once

// The text files from which tables are filled.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/text/lookup_table.hpp"
#include "tfe/graph/text/numbers.hpp"
#include "tfe/io/source.hpp"

namespace tfe::detail::text {

struct VocabularyReader {
  /// What a column may be, besides a number from 0.
  static constexpr std::int64_t whole_line = -2;
  static constexpr std::int64_t line_number = -1;

  std::int64_t key_column = whole_line;
  std::int64_t value_column = line_number;
  /// How many lines to read, or -1 for all.
  std::int64_t lines = -1;
  /// Is added to line numbers and, as TensorFlow has it, to int32 fields.
  std::int64_t offset = 0;
  char delimiter = '\t';

  /// Only LF ends a line, and one CR before it is dropped. Every other byte counts.
  [[nodiscard]] Result<Entries> read(const NodeCall& call, std::string_view text,
                                     const LookupTable::Layout& layout) const {
    Entries entries;
    std::int64_t count = 0;
    for (; count != lines && !text.empty() && text != "\r"; ++count) {
      if (count % 4096 == 0) TFE_TRY(call.check_stop());
      std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (line.ends_with('\r')) line.remove_suffix(1);
      const Status added = add(line, count, layout, entries);
      if (!added) return failure_in(fmt::format("line {}", count + 1), added.error());
    }
    if (count == 0) return invalid_argument("it gives no entries");
    if (count < lines)
      return invalid_argument("vocab_size is {}, but it has {} lines", lines, count);
    return entries;
  }

  Status operator()(const NodeCall& call) const {
    const std::shared_ptr<LookupTable> table = TFE_TRY(LookupTable::of(call));
    const std::string_view path = TFE_TRY(one_string(call.inputs[1], "the file name"));
    if (table->layout().is_mutable)
      return invalid_argument("only a HashTable is filled from a file");
    TFE_TRY(check_column("keys", key_column, table->layout().key.dtype));
    TFE_TRY(check_column("values", value_column, table->layout().value.dtype));
    if (table->is_filled()) return {};
    if (!call.environment.files) {
      return fail(Code::PermissionDenied,
                  "this graph may read no files, but asks for {}; give its session a folder in "
                  "SessionOptions",
                  in_quotes(path));
    }
    const std::unique_ptr<ByteSource> source = TFE_TRY(call.environment.files->open(path));
    if (source->size() > Limits::bytes) return too_large(in_quotes(path));
    const std::string text = TFE_TRY(SourceStream(*source).take(source->size(), "the vocabulary"));
    Result<Entries> entries = read(call, text, table->layout());
    if (!entries) return failure_in("vocabulary " + in_quotes(path), entries.error());
    return table->assign(std::move(*entries));
  }

 private:
  static Status check_column(std::string_view what, std::int64_t column, DType dtype) {
    DTypeSet allowed = index_dtypes | DTypeSet{DType::String};
    if (column == line_number) allowed = {DType::Int64};
    if (column >= 0) allowed = allowed | DTypeSet{DType::Float32, DType::Float64};
    if (column >= whole_line && allowed.contains(dtype)) return {};
    return invalid_argument("{} of {} can't come from index {} of a line", what, dtype, column);
  }

  Status add(std::string_view line, std::int64_t number, const LookupTable::Layout& layout,
             Entries& entries) const {
    if (line.empty()) return invalid_argument("it is empty, which no line may be");
    const std::string key = TFE_TRY(field(line, number, key_column, layout.key.dtype));
    const std::string value = TFE_TRY(field(line, number, value_column, layout.value.dtype));
    return entries.put_once(layout.key, key, value);
  }

  /// The element's bytes.
  [[nodiscard]] Result<std::string> field(std::string_view line, std::int64_t number,
                                          std::int64_t column, DType dtype) const {
    const auto with_offset = [&](std::int64_t value) {
      const auto sum = static_cast<std::uint64_t>(value) + static_cast<std::uint64_t>(offset);
      return std::string(bytes_in(sum).substr(0, size_of(dtype)));
    };
    if (column == line_number) return with_offset(number);
    std::string_view text = line;
    for (std::int64_t passed = 0; passed < column; ++passed) {
      const std::size_t end = text.find(delimiter);
      if (end == std::string_view::npos) {
        return invalid_argument("{} has no column {} when split at {}", in_quotes(line), column,
                                in_quotes({&delimiter, 1}));
      }
      text.remove_prefix(end + 1);
    }
    if (column != whole_line) text = text.substr(0, text.find(delimiter));
    std::string bytes = TFE_TRY(parse_element(text, dtype));
    if (dtype == DType::Int32) return with_offset(number_in<std::int32_t>(bytes));
    return bytes;
  }
};

}  // namespace tfe::detail::text
