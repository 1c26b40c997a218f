#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/numbers.hpp"

namespace tfe {
namespace detail::text {

struct CsvReader {
  char delimiter = ',';
  bool uses_quotes = true;
  /// What stands for a missing value, besides an empty field.
  std::string missing;
  /// Rising, or empty for all.
  std::vector<std::int64_t> columns;

  /// These two remove a field from the front of `rest`, but not the delimiter after it.
  Result<std::string> take_plain(std::string_view& rest) const {
    const std::string_view field = rest.substr(0, rest.find(delimiter));
    rest.remove_prefix(field.size());
    if (field.find_first_of(uses_quotes ? "\r\n\"" : "\r\n") == std::string_view::npos) {
      return std::string(field);
    }
    return invalid_argument("a field with a quote or a line break must be in quotes, got {}",
                            in_quotes(field));
  }

  Result<std::string> take_quoted(std::string_view& rest) const {
    std::string field;
    while (true) {
      const std::size_t quote = rest.find('"', 1);
      if (quote == std::string_view::npos) return invalid_argument("a quote is never closed");
      field += rest.substr(1, quote - 1);
      rest.remove_prefix(quote + 1);
      if (rest.empty() || rest[0] == delimiter) return field;
      if (rest[0] != '"') return invalid_argument("a quote inside a field must be doubled");
      field += '"';
    }
  }

  /// The chosen fields, of which there must be `count`.
  [[nodiscard]] Result<std::vector<std::string>> fields_of(std::string_view record,
                                                           std::size_t count) const {
    std::vector<std::string> fields;
    std::size_t found = 0;
    std::int64_t column = 0;
    const auto add = [&](std::string field) {
      const bool chosen = columns.empty() || std::ranges::binary_search(columns, column);
      ++column;
      if (chosen && ++found <= count) fields.push_back(std::move(field));
    };
    for (std::string_view rest = record; !rest.empty() && (columns.empty() || found < count);) {
      if (rest[0] != '\n' && rest[0] != '\r') {
        add(TFE_TRY(uses_quotes && rest[0] == '"' ? take_quoted(rest) : take_plain(rest)));
      }
      if (!rest.empty()) rest.remove_prefix(1);
    }
    if (record.ends_with(delimiter)) add("");
    if (found == count) return fields;
    return invalid_argument("it must have {} fields, got {}", count, found);
  }

  Status read(std::string_view record, const std::vector<Elements>& defaults,
              std::vector<Output>& outputs) const {
    const std::vector<std::string> fields = TFE_TRY(fields_of(record, outputs.size()));
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (!fields[i].empty() && fields[i] != missing) {
        TFE_TRY(outputs[i].push(TFE_TRY(parse_element(fields[i], outputs[i].dtype()))));
      } else if (defaults[i].size() == 1) {
        TFE_TRY(outputs[i].push(defaults[i][0]));
      } else {
        return invalid_argument("field {} is missing, and has no default", i);
      }
    }
    return {};
  }

  Status operator()(const NodeCall& call) const {
    if (call.inputs.size() < 2) return invalid_argument("it takes records and their defaults");
    if (!columns.empty()) TFE_TRY(check_input_count(call, columns.size() + 1));
    const auto records = TFE_TRY(strings_of(call.inputs[0]));
    std::vector<Elements> defaults;
    std::vector<Output> outputs;
    for (const AnyTensor& each : call.inputs.subspan(1)) {
      TFE_TRY(check_dtype("a field", each.dtype(), parsed_dtypes | DTypeSet{DType::String}));
      if (each.rank() > 1 || each.size() > 1) {
        return invalid_argument("a default holds one value or none, got shape {}", each.shape());
      }
      defaults.push_back(TFE_TRY(Elements::of(each)));
      outputs.emplace_back(call, each.dtype());
    }
    for (std::size_t i = 0; i < records.size(); ++i) {
      const Status status = read(records[i], defaults, outputs);
      if (!status) return failure_in(fmt::format("record {}", i), status.error());
    }
    for (Output& output : outputs) TFE_TRY(output.finish(call.inputs[0].shape()));
    return {};
  }
};

}  // namespace detail::text

namespace ops {

struct DecodeCSV : detail::GraphOpBase {
  static constexpr std::string_view name = "DecodeCSV";
  static constexpr std::string_view arguments = "records:string record_defaults:OUT_TYPE*OUT_TYPE";
  static constexpr std::string_view results = "output:OUT_TYPE*OUT_TYPE";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    detail::text::CsvReader reader;
    reader.delimiter = TFE_TRY(detail::text::delimiter_attr(binding, "field_delim", ","));
    reader.uses_quotes = TFE_TRY(binding.attr("use_quote_delim", true));
    reader.missing = TFE_TRY(detail::text::string_attr(binding, "na_value"));
    reader.columns = TFE_TRY(binding.attr("select_cols", std::vector<std::int64_t>()));
    if (std::ranges::adjacent_find(reader.columns, std::greater_equal()) != reader.columns.end() ||
        (!reader.columns.empty() && reader.columns[0] < 0)) {
      return invalid_argument("select_cols must rise, and not be negative");
    }
    return detail::NodeKernel(reader);
  }
};

}  // namespace ops

namespace detail {
using CsvOps = TypeList<ops::DecodeCSV>;
}  // namespace detail

}  // namespace tfe
