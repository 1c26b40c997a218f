#pragma once

// Ops that measure, cut or change each string by itself.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/letter_case.hpp"
#include "tfe/graph/text/utf.hpp"

namespace tfe {
namespace detail::text {

template <LetterCase Wanted>
struct ChangesCase : GraphOpBase {
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:string";

  static Result<NodeKernel> bind(const NodeBinding& binding) {
    const std::string encoding = TFE_TRY(string_attr(binding, "encoding"));
    if (!encoding.empty() && encoding != "utf-8") {
      return invalid_argument("the encoding must be empty or utf-8, got {}", in_quotes(encoding));
    }
    return NodeKernel([ascii = encoding.empty()](NodeCall& call) {
      return map_strings(call, DType::String, [&](const std::string& text, Output& output) {
        return output.push(ascii ? in_ascii_case(text, Wanted) : in_utf8_case(text, Wanted));
      });
    });
  }
};

/// Whether the attribute `unit` asks for characters, and not bytes.
inline Result<bool> counts_characters(const NodeBinding& binding) {
  const std::string unit = TFE_TRY(string_attr(binding, "unit", "BYTE"));
  if (unit == "BYTE" || unit == "UTF8_CHAR") return unit == "UTF8_CHAR";
  return invalid_argument("the unit must be BYTE or UTF8_CHAR, got {}", in_quotes(unit));
}

/// Nothing if `position`, which counts from the end if it is negative, is outside the text.
inline std::optional<std::string_view> byte_range(std::string_view text, std::int64_t position,
                                                  std::int64_t length) {
  if (position < 0) position += std::ssize(text);
  if (position < 0 || position > std::ssize(text)) return std::nullopt;
  return text.substr(static_cast<std::size_t>(position), static_cast<std::size_t>(length));
}

/// The same in characters, except that a negative length takes none, where it takes all bytes.
inline std::optional<std::string_view> character_range(std::string_view text, std::int64_t position,
                                                       std::int64_t length) {
  const auto next = [&](std::size_t at) {
    for (++at; at < text.size() && is_continuation(text[at]);) ++at;
    return at;
  };
  std::size_t start = position < 0 ? text.size() : 0;
  for (; position > 0 && start < text.size(); --position) start = next(start);
  for (; position < 0 && start > 0; ++position) {
    for (--start; start > 0 && is_continuation(text[start]);) --start;
  }
  if (position != 0) return std::nullopt;
  std::size_t end = start;
  for (; length > 0 && end < text.size(); --length) end = next(end);
  return text.substr(start, end - start);
}

inline Status substrings(const NodeCall& call, bool characters) {
  const Elements input = TFE_TRY(Elements::of(call.inputs[0], DType::String, "the input"));
  const IndexView positions = TFE_TRY(integers_in(call.inputs[1], "pos"));
  const IndexView lengths = TFE_TRY(integers_in(call.inputs[2], "len"));
  if (positions.shape() != lengths.shape()) {
    return invalid_argument("pos and len must have one shape, got {} and {}", positions.shape(),
                            lengths.shape());
  }
  const Shape shape = TFE_TRY(broadcast_shapes(input.shape(), positions.shape()));
  Output output(call, DType::String);
  TFE_TRY(output.reserve(shape));
  for (std::int64_t i = 0, count = shape.num_elements(); i < count; ++i) {
    const std::string_view text = input[broadcast_source(i, shape, input.shape())];
    const std::int64_t at = broadcast_source(i, shape, positions.shape());
    const auto part = (characters ? character_range : byte_range)(text, positions[at], lengths[at]);
    if (!part) return invalid_argument("position {} is outside {}", positions[at], in_quotes(text));
    TFE_TRY(output.push(*part));
  }
  return output.finish(shape);
}

}  // namespace detail::text

namespace ops {

struct StringLower : detail::text::ChangesCase<detail::text::LetterCase::Lower> {
  static constexpr std::string_view name = "StringLower";
};

struct StringUpper : detail::text::ChangesCase<detail::text::LetterCase::Upper> {
  static constexpr std::string_view name = "StringUpper";
};

struct StringStrip : detail::GraphOpBase {
  static constexpr std::string_view name = "StringStrip";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:string";

  static Status run(detail::NodeCall& call) {
    return detail::text::map_strings(call, DType::String, [](std::string_view text, auto& output) {
      return output.push(detail::text::stripped(text));
    });
  }
};

struct StringLength : detail::GraphOpBase {
  static constexpr std::string_view name = "StringLength";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:int32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool characters = TFE_TRY(detail::text::counts_characters(binding));
    return detail::NodeKernel([characters](detail::NodeCall& call) {
      return detail::text::map_strings(
          call, DType::Int32, [&](std::string_view text, auto& output) {
            const auto extra =
                characters ? std::ranges::count_if(text, detail::text::is_continuation) : 0;
            return output.push_integer(std::ssize(text) - extra);
          });
    });
  }
};

struct Substr : detail::GraphOpBase {
  static constexpr std::string_view name = "Substr";
  static constexpr std::string_view arguments = "input:string pos:T len:T";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool characters = TFE_TRY(detail::text::counts_characters(binding));
    return detail::NodeKernel([characters](detail::NodeCall& call) {
      return detail::text::substrings(call, characters);
    });
  }
};

}  // namespace ops

namespace detail {
using StringEditOps =
    TypeList<ops::StringLower, ops::StringUpper, ops::StringStrip, ops::StringLength, ops::Substr>;
}  // namespace detail

}  // namespace tfe
