#pragma once

// Ops between encoded strings and code points.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/rows.hpp"
#include "tfe/graph/text/utf.hpp"

namespace tfe {
namespace detail::text {

/// What becomes of a character that is damaged or unwanted.
struct ErrorPolicy {
  bool strict = false;
  bool ignores = false;
  bool replaces_controls = false;
  char32_t replacement = replacement_character;

  static Result<ErrorPolicy> of(const NodeBinding& binding) {
    const std::string errors = TFE_TRY(string_attr(binding, "errors", "replace"));
    if (errors != "strict" && errors != "replace" && errors != "ignore") {
      return invalid_argument("errors must be strict, replace or ignore, got {}",
                              in_quotes(errors));
    }
    const auto code =
        TFE_TRY(binding.attr<std::uint32_t>("replacement_char", replacement_character));
    if (code > last_code_point)
      return invalid_argument("replacement_char {} is no code point", code);
    const bool controls = TFE_TRY(binding.attr("replace_control_characters", false));
    return ErrorPolicy{errors == "strict", errors == "ignore", controls, code};
  }
};

struct Decoder {
  Encoding encoding;
  ErrorPolicy policy;

  static Result<Decoder> of(const NodeBinding& binding) {
    const Encoding encoding =
        TFE_TRY(Encoding::named(TFE_TRY(binding.attr<std::string>("input_encoding"))));
    const ErrorPolicy policy = TFE_TRY(ErrorPolicy::of(binding));
    return Decoder{encoding, policy};
  }

  /// Calls `take(code, offset)` for each character. A byte order mark counts as part of the first.
  template <class Take>
  Status decode(std::string_view text, const Take& take) const {
    Encoding settled = encoding;
    std::size_t start = 0;
    for (std::size_t at = settled.read_mark(text); at < text.size(); start = at) {
      const Character next = settled.first(text.substr(at));
      if (!next.is_valid && policy.strict) {
        return invalid_argument("the character at byte {} of {} is damaged", at, in_quotes(text));
      }
      at += next.size;
      const bool unwanted = !next.is_valid || (policy.replaces_controls && next.code < 0x20);
      if (unwanted && policy.ignores) continue;
      TFE_TRY(Status(take(unwanted ? policy.replacement : next.code, start)));
    }
    return {};
  }
};

template <bool WithOffsets>
struct DecodesUnicode : GraphOpBase {
  static constexpr std::string_view arguments = "input:string";

  static Status decode(const NodeCall& call, const Decoder& decoder, DType splits_dtype) {
    const auto strings = TFE_TRY(strings_of(call.inputs[0]));
    Rows rows(call, DType::Int32);
    Output offsets(call, DType::Int64);
    const auto take = [&](char32_t code, std::size_t offset) -> Status {
      if (WithOffsets) TFE_TRY(offsets.push_integer(static_cast<std::int64_t>(offset)));
      return rows.values().push_integer(code);
    };
    for (const std::string& each : strings) {
      TFE_TRY(decoder.decode(each, take));
      TFE_TRY(rows.end_row());
    }
    TFE_TRY(rows.finish_splits(splits_dtype));
    TFE_TRY(rows.values().finish());
    return WithOffsets ? offsets.finish() : Status();
  }

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const Decoder decoder = TFE_TRY(Decoder::of(binding));
    const DType dtype = TFE_TRY(dtype_attr(binding, "Tsplits", DType::Int64, index_dtypes));
    return NodeKernel([decoder, dtype](NodeCall& call) { return decode(call, decoder, dtype); });
  }
};

inline Result<Encoding> output_encoding(const NodeBinding& binding) {
  const std::string name = TFE_TRY(binding.attr<std::string>("output_encoding"));
  if (name == "UTF-8" || name == "UTF-16-BE" || name == "UTF-32-BE") return Encoding::named(name);
  return invalid_argument("output_encoding must be UTF-8, UTF-16-BE or UTF-32-BE, got {}",
                          in_quotes(name));
}

inline Status append_character(Output& output, const Encoding& encoding, char32_t code) {
  std::string bytes;
  encoding.append(bytes, code);
  return output.extend(bytes);
}

/// Whether Unicode could assign it.
constexpr bool is_character(char32_t code) {
  return code <= last_code_point && !is_surrogate(code) && (code & 0xfffeU) != 0xfffe &&
         (code < 0xfdd0 || code > 0xfdef);
}

inline Status encode_rows(const NodeCall& call, const Encoding& encoding,
                          const ErrorPolicy& policy) {
  TFE_TRY(with_rank(call.inputs[0].shape(), 1, "the code points"));
  const IndexView codes = TFE_TRY(integers_in(call.inputs[0], "the code points"));
  const IndexView splits = TFE_TRY(row_splits_in(call.inputs[1], codes.size()));
  Output output(call, DType::String);
  for (std::int64_t row = 1; row < splits.size(); ++row) {
    TFE_TRY(output.push(""));
    for (std::int64_t i = splits[row - 1]; i < splits[row]; ++i) {
      const auto code = static_cast<char32_t>(codes[i]);
      if (!is_character(code) && policy.strict) {
        return invalid_argument("{} is not a Unicode character", codes[i]);
      }
      const bool stays = is_character(code) || policy.ignores;
      TFE_TRY(append_character(output, encoding, stays ? code : policy.replacement));
    }
  }
  return output.finish();
}

inline Status transcode(const NodeCall& call, const Decoder& decoder, const Encoding& encoding) {
  return map_strings(call, DType::String, [&](std::string_view text, Output& output) -> Status {
    TFE_TRY(output.push(""));
    return decoder.decode(text, [&](char32_t code, std::size_t /*offset*/) {
      return append_character(output, encoding, code);
    });
  });
}

}  // namespace detail::text

namespace ops {

struct UnicodeDecode : detail::text::DecodesUnicode<false> {
  static constexpr std::string_view name = "UnicodeDecode";
  static constexpr std::string_view results = "row_splits:Tsplits char_values:int32";
};

struct UnicodeDecodeWithOffsets : detail::text::DecodesUnicode<true> {
  static constexpr std::string_view name = "UnicodeDecodeWithOffsets";
  static constexpr std::string_view results =
      "row_splits:Tsplits char_values:int32 char_to_byte_starts:int64";
};

struct UnicodeEncode : detail::GraphOpBase {
  static constexpr std::string_view name = "UnicodeEncode";
  static constexpr std::string_view arguments = "input_values:int32 input_splits:Tsplits";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto encoding = TFE_TRY(detail::text::output_encoding(binding));
    const auto policy = TFE_TRY(detail::text::ErrorPolicy::of(binding));
    return detail::NodeKernel([encoding, policy](detail::NodeCall& call) {
      return detail::text::encode_rows(call, encoding, policy);
    });
  }
};

struct UnicodeTranscode : detail::GraphOpBase {
  static constexpr std::string_view name = "UnicodeTranscode";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto decoder = TFE_TRY(detail::text::Decoder::of(binding));
    const auto encoding = TFE_TRY(detail::text::output_encoding(binding));
    return detail::NodeKernel([decoder, encoding](detail::NodeCall& call) {
      return detail::text::transcode(call, decoder, encoding);
    });
  }
};

}  // namespace ops

namespace detail {
using UnicodeOps = TypeList<ops::UnicodeDecode, ops::UnicodeDecodeWithOffsets, ops::UnicodeEncode,
                            ops::UnicodeTranscode>;
}  // namespace detail

}  // namespace tfe
