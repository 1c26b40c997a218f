#pragma once

// Ops that make tokens and n-grams.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/rows.hpp"

namespace tfe {
namespace detail::text {

/// At any one of the delimiters or, if there are none, into bytes.
inline Status split_at_any(std::string_view text, std::string_view delimiters, bool skip_empty,
                           Output& tokens) {
  if (delimiters.empty() || text.empty()) {
    for (const char& byte : text) TFE_TRY(tokens.push({&byte, 1}));
    return {};
  }
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(delimiters, start), text.size());
    if (end > start || !skip_empty) TFE_TRY(tokens.push(text.substr(start, end - start)));
    start = end + 1;
  }
  return {};
}

/// At the whole separator or, if it is empty, at runs of white space. A negative `most` is no
/// limit.
inline Status split_at(std::string_view text, std::string_view separator, std::int64_t most,
                       Output& tokens) {
  const bool at_spaces = separator.empty();
  if (at_spaces && most != 0) text = without_leading_space(text);
  for (std::int64_t splits = 0; splits != most; ++splits) {
    if (at_spaces && text.empty()) return {};
    const std::size_t end =
        at_spaces ? std::min(text.find_first_of(white_space), text.size()) : text.find(separator);
    if (end == std::string_view::npos) break;
    TFE_TRY(tokens.push(text.substr(0, end)));
    text =
        at_spaces ? without_leading_space(text.substr(end)) : text.substr(end + separator.size());
  }
  return tokens.push(text);
}

/// Gives a sparse tensor with a row of tokens for each string.
template <class Split>
Status split_each(const NodeCall& call, const Split& split) {
  TFE_TRY(with_rank(call.inputs[0].shape(), 1, "the input"));
  const std::string_view separator = TFE_TRY(one_string(call.inputs[1], "the separator"));
  const auto strings = TFE_TRY(strings_of(call.inputs[0]));
  Rows rows(call, DType::String);
  for (const std::string& each : strings) {
    TFE_TRY(Status(split(each, separator, rows.values())));
    TFE_TRY(rows.end_row());
  }
  return rows.finish_sparse();
}

struct NGramMaker {
  std::string separator;
  std::string left_pad;
  std::string right_pad;
  std::vector<std::int64_t> widths;
  /// If it is negative, each width gets as much as it can use.
  std::int64_t pad_width = 0;
  bool keeps_short_rows = false;

  /// Adds every run of `width` in the padded row.
  Status add(std::span<const std::string> row, std::int64_t width, std::int64_t padding,
             Output& output) const {
    const std::int64_t length = std::ssize(row);
    for (std::int64_t first = -padding; first + width <= length + padding; ++first) {
      TFE_TRY(output.push(""));
      for (std::int64_t at = first; at < first + width; ++at) {
        if (at > first) TFE_TRY(output.extend(separator));
        const std::string& pad = at < 0 ? left_pad : right_pad;
        TFE_TRY(output.extend(at < 0 || at >= length ? pad : row[static_cast<std::size_t>(at)]));
      }
    }
    return {};
  }

  Status add(std::span<const std::string> row, Output& output) const {
    const std::int64_t before = output.size();
    for (const std::int64_t width : widths) {
      TFE_TRY(add(row, width, pad_width < 0 ? width - 1 : std::min(pad_width, width - 1), output));
    }
    if (!keeps_short_rows || output.size() > before || row.empty()) return {};
    if (pad_width < 0) return invalid_argument("to keep short rows, pad_width can't be negative");
    return add(row, std::ssize(row) + 2 * pad_width, pad_width, output);
  }

  Status operator()(const NodeCall& call) const {
    TFE_TRY(with_rank(call.inputs[0].shape(), 1, "the data"));
    const auto data = TFE_TRY(strings_of(call.inputs[0]));
    const IndexView splits = TFE_TRY(row_splits_in(call.inputs[1], std::ssize(data)));
    Rows rows(call, DType::String);
    for (std::int64_t i = 1; i < splits.size(); ++i) {
      const auto row = data.subspan(static_cast<std::size_t>(splits[i - 1]),
                                    static_cast<std::size_t>(splits[i] - splits[i - 1]));
      // TensorFlow pads an empty row, unless all are empty.
      if (!data.empty()) TFE_TRY(add(row, rows.values()));
      TFE_TRY(rows.end_row());
    }
    TFE_TRY(rows.values().finish());
    return rows.finish_splits(call.inputs[1].dtype());
  }
};

}  // namespace detail::text

namespace ops {

struct StringSplit : detail::GraphOpBase {
  static constexpr std::string_view name = "StringSplit";
  static constexpr std::string_view arguments = "input:string delimiter:string";
  static constexpr std::string_view results = "indices:int64 values:string shape:int64";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool skip_empty = TFE_TRY(binding.attr("skip_empty", true));
    return detail::NodeKernel([skip_empty](detail::NodeCall& call) {
      return detail::text::split_each(call, [&](const auto& text, auto delimiters, auto& tokens) {
        return detail::text::split_at_any(text, delimiters, skip_empty, tokens);
      });
    });
  }
};

struct StringSplitV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "StringSplitV2";
  static constexpr std::string_view arguments = "input:string sep:string";
  static constexpr std::string_view results = StringSplit::results;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const std::int64_t most = TFE_TRY(binding.attr<std::int64_t>("maxsplit", -1));
    return detail::NodeKernel([most](detail::NodeCall& call) {
      return detail::text::split_each(call, [&](const auto& text, auto separator, auto& tokens) {
        return detail::text::split_at(text, separator, most, tokens);
      });
    });
  }
};

struct StringNGrams : detail::GraphOpBase {
  static constexpr std::string_view name = "StringNGrams";
  static constexpr std::string_view arguments = "data:string data_splits:Tsplits";
  static constexpr std::string_view results = "ngrams:string ngrams_splits:Tsplits";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    constexpr std::int64_t widest = detail::text::Limits::width;
    detail::text::NGramMaker maker;
    maker.separator = TFE_TRY(binding.attr<std::string>("separator"));
    maker.left_pad = TFE_TRY(binding.attr<std::string>("left_pad"));
    maker.right_pad = TFE_TRY(binding.attr<std::string>("right_pad"));
    maker.widths = TFE_TRY(binding.attr<std::vector<std::int64_t>>("ngram_widths"));
    maker.pad_width = TFE_TRY(binding.attr<std::int64_t>("pad_width"));
    maker.keeps_short_rows = TFE_TRY(binding.attr<bool>("preserve_short_sequences"));
    for (const std::int64_t width : maker.widths) {
      if (width < 1 || width > widest) {
        return invalid_argument("widths must be from 1 to {}, got {}", widest, width);
      }
    }
    if (maker.pad_width > widest) {
      return invalid_argument("pad_width is at most {}, got {}", widest, maker.pad_width);
    }
    return detail::NodeKernel(maker);
  }
};

}  // namespace ops

namespace detail {
using StringSplitOps = TypeList<ops::StringSplit, ops::StringSplitV2, ops::StringNGrams>;
}  // namespace detail

}  // namespace tfe
