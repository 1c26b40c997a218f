#pragma once

// Turns protobuf's text format into its binary encoding, so that one reader serves both.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/graph/formats/text_scanner.hpp"
#include "tfe/graph/formats/text_schema.hpp"
#include "tfe/graph/formats/wire.hpp"

namespace tfe::detail::formats {

class TextConverter {
 public:
  /// Fields that `root` lacks are checked for their syntax and dropped. `what` names the message.
  static Result<std::string> convert(std::string_view text, TextMessage root,
                                     std::string_view what) {
    std::string converted;
    TextConverter converter(TFE_TRY(as_utf8(text, converted)));
    const std::size_t start = converter.in_.position();
    if (converter.in_.at_end()) return std::string();
    while (!converter.in_.at_end()) TFE_TRY(converter.field(root(), 0));
    if (!converter.knew_a_field_) {
      return converter.in_.expected(fmt::format("the fields of {}", what), start);
    }
    return std::move(converter.out_);
  }

 private:
  using Fields = std::span<const TextField>;

  explicit TextConverter(std::string_view text) : in_(text) {}

  Status field(Fields fields, int depth) {
    const std::string_view name = TFE_TRY(field_name());
    const auto found = std::ranges::find(fields, name, &TextField::name);
    const TextField* const known = found != fields.end() ? &*found : nullptr;
    knew_a_field_ |= known != nullptr;
    in_.accept(':');
    if (!in_.accept('[')) {
      TFE_TRY(value(known, depth));
    } else if (!in_.accept(']')) {
      do {
        TFE_TRY(value(known, depth));
      } while (in_.accept(','));
      if (!in_.accept(']')) return in_.expected("a comma or \"]\"", in_.position());
    }
    if (!in_.accept(',')) in_.accept(';');
    return {};
  }

  /// A plain name, or the last part of "[an.extension]" or "[host/a.Type]".
  Result<std::string_view> field_name() {
    const bool bracketed = in_.accept('[');
    std::string_view name;
    do {
      const std::size_t start = in_.position();
      name = in_.word();
      if (name.empty() || (!bracketed && !TextScanner::is_letter(name[0]))) {
        return in_.expected("the name of a field", start);
      }
    } while (bracketed && (in_.accept('/') || in_.accept('-')));
    if (bracketed && !in_.accept(']')) return in_.expected("\"]\"", in_.position());
    return name;
  }

  Status value(const TextField* known, int depth) {
    if (known == nullptr) return skip_value(depth);
    if (out_.size() >= max_message_bytes) {
      return in_.refuse(Code::ResourceExhausted,
                        fmt::format("in binary it would pass {} GiB", max_message_bytes >> 30),
                        in_.position());
    }
    if (known->type != TextType::Message && known->type != TextType::Bytes) return number(*known);
    put_tag(*known, WireType::Bytes);
    // The length isn't known yet, so it gets a varint padded to five bytes.
    constexpr std::size_t width = 5;
    const std::size_t start = out_.size();
    out_.append(width, '\0');
    TFE_TRY(known->type == TextType::Bytes ? in_.strings(out_) : message(known->message(), depth));
    const std::uint64_t length = out_.size() - start - width;
    for (std::size_t i = 0; i < width; ++i) {
      out_[start + i] = static_cast<char>((length >> 7 * i & 0x7f) | (i + 1 < width ? 0x80 : 0));
    }
    return {};
  }

  Status skip_value(int depth) {
    if (in_.sees('{') || in_.sees('<')) return message({}, depth);
    if (std::string dropped; in_.sees_string()) return in_.strings(dropped);
    const std::size_t start = in_.position();
    in_.accept('-');
    return in_.word().empty() ? in_.expected("a value", start) : Status();
  }

  Status message(Fields fields, int depth) {
    const std::size_t start = in_.position();
    const char close = in_.accept('<') ? '>' : '}';
    if (close == '}' && !in_.accept('{')) return in_.expected("\"{\"", start);
    if (depth == max_nesting) {
      return in_.refuse(Code::ResourceExhausted,
                        fmt::format("messages nest more than {} deep", max_nesting), start);
    }
    while (!in_.accept(close)) {
      if (in_.at_end()) return in_.refuse(Code::DataLoss, "this message is never closed", start);
      TFE_TRY(field(fields, depth + 1));
    }
    return {};
  }

  Status number(const TextField& known) {
    const std::size_t start = in_.position();
    const bool negative = in_.accept('-');
    const std::string_view word = in_.word();
    if (known.type == TextType::Float || known.type == TextType::Double) {
      const std::optional<double> real = real_in(word);
      if (!real) return in_.expected(fmt::format("a number for {}", known.name), start);
      put_real(known, negative ? -*real : *real);
      return {};
    }
    std::optional<std::uint64_t> bits = negative ? std::nullopt : named(known.type, word);
    if (!bits) bits = integer(known.type, negative, word);
    if (!bits) {
      return in_.expected(fmt::format("{} for {}", describe(known.type), known.name), start);
    }
    put_tag(known, WireType::Varint);
    out_ += varint(*bits);
    return {};
  }

  static std::optional<std::uint64_t> named(TextType type, std::string_view word) {
    if (type == TextType::DataType) return data_type_named(word);
    if (type == TextType::Bool && (word == "true" || word == "True" || word == "t")) return 1;
    if (type == TextType::Bool && (word == "false" || word == "False" || word == "f")) return 0;
    if (type == TextType::TypeSpecClass && !word.empty() && TextScanner::is_letter(word[0])) {
      return word == "SPARSE_TENSOR_SPEC" ? schema::sparse_tensor_spec : 0;
    }
    return std::nullopt;
  }

  static std::optional<std::uint64_t> integer(TextType type, bool negative, std::string_view word) {
    std::uint64_t largest = std::uint64_t{INT32_MAX} + negative;
    if (type == TextType::Int64) largest = std::uint64_t{INT64_MAX} + negative;
    if (type == TextType::UInt32) largest = negative ? 0 : UINT32_MAX;
    if (type == TextType::UInt64) largest = negative ? 0 : UINT64_MAX;
    if (type == TextType::Bool) largest = negative ? 0 : 1;
    const std::optional<std::uint64_t> magnitude = unsigned_in(word);
    if (!magnitude || *magnitude > largest) return std::nullopt;
    return negative ? 0 - *magnitude : *magnitude;
  }

  static std::string_view describe(TextType type) {
    switch (type) {
      case TextType::Bool: return "true or false";
      case TextType::DataType: return "a dtype such as DT_FLOAT";
      case TextType::Int64: return "an int64";
      case TextType::UInt32: return "a uint32";
      case TextType::UInt64: return "a uint64";
      default: return "an int32";
    }
  }

  void put_real(const TextField& known, double real) {
    if (known.type == TextType::Double) {
      put_tag(known, WireType::Fixed64);
      out_ += packed_numbers(std::bit_cast<std::uint64_t>(real));
    } else {
      static_assert(std::numeric_limits<float>::is_iec559, "Too large a double becomes infinity.");
      put_tag(known, WireType::Fixed32);
      out_ += packed_numbers(std::bit_cast<std::uint32_t>(static_cast<float>(real)));
    }
  }

  void put_tag(const TextField& known, WireType type) { out_ += field_tag(known.number, type); }

  TextScanner in_;
  std::string out_;
  bool knew_a_field_ = false;
};

}  // namespace tfe::detail::formats
