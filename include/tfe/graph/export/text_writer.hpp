#pragma once

// Turns a GraphDef that tfe has encoded into protobuf's text format.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tfe/graph/formats/text_schema.hpp"
#include "tfe/graph/formats/wire.hpp"

namespace tfe::detail::exporting {

inline void append_literal(std::string& text, std::string_view bytes) {
  text += '"';
  for (const char letter : bytes) {
    const unsigned code = static_cast<unsigned char>(letter);
    if (code >= ' ' && code <= '~' && letter != '"' && letter != '\\') {
      text += letter;
    } else {
      text += '\\';
      for (const unsigned shift : {6U, 3U, 0U})
        text += static_cast<char>('0' + (code >> shift & 7));
    }
  }
  text += '"';
}

inline void append_scalar(std::string& text, formats::TextType type, const formats::Field& field) {
  using enum formats::TextType;
  if (type == Bytes) {
    append_literal(text, field.bytes());
  } else if (type == Float) {
    const auto bits = static_cast<std::uint32_t>(field.bits(formats::WireType::Fixed32));
    text += fmt::format("{}", std::bit_cast<float>(bits));
  } else if (type == DataType) {
    text.append("DT_").append(schema::data_type_numbered(field.integer()).name);
  } else if (type == Bool) {
    text += field.integer() != 0 ? "true" : "false";
  } else {
    text += std::to_string(field.integer());
  }
}

/// It leaves out the fields that the schema lacks, which in a frozen graph are only hints.
inline void append_message(std::string& text, const formats::Message& message,
                           formats::TextSchema::Fields fields, std::size_t indent = 0) {
  for (const formats::Field& field : message) {
    const auto known = std::ranges::find(fields, field.number(), &formats::TextField::number);
    if (known == fields.end()) continue;
    text.append(indent, ' ').append(known->name);
    if (known->type == formats::TextType::Message) {
      text += " {\n";
      append_message(text, field.message(), known->message(), indent + 2);
      text.append(indent, ' ') += '}';
    } else {
      append_scalar(text += ": ", known->type, field);
    }
    text += '\n';
  }
}

inline Result<std::string> graph_as_text(std::string_view encoded) {
  formats::Parse parse;
  std::string text;
  append_message(text, formats::Message(parse, encoded), formats::TextSchema::graph());
  TFE_TRY(parse.status());
  return text;
}

}  // namespace tfe::detail::exporting
