#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/formats/bundle.hpp"
#include "tfe/graph/formats/meta_graph.hpp"
#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/formats/text_format.hpp"

namespace tfe::detail {
namespace formats {

/// The binary encoding of a file's message; `converted` holds it if the file is text.
inline Result<std::string_view> as_binary(std::string_view bytes, TextMessage root,
                                          std::string_view what, std::string& converted) {
  if (bytes.size() >= max_message_bytes) {
    return fail(Code::ResourceExhausted, "it has {} bytes, and {} must be smaller than {} GiB",
                bytes.size(), what, max_message_bytes >> 30);
  }
  if (encoding_of(bytes) == Encoding::Binary) return bytes;
  converted = TFE_TRY(TextConverter::convert(bytes, root, what));
  return std::string_view(converted);
}

}  // namespace formats

TFE_DETAIL_LINKED Encoding encoding_of(std::string_view bytes) {
  if (bytes.empty()) return Encoding::Binary;
  // No binary file starts with these, and text that does may have any byte in its strings.
  for (const std::string_view start : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff", "#", "node",
                                       "library", "version", "saved_model", "meta_graphs"}) {
    if (bytes.starts_with(start)) return Encoding::Text;
  }
  // A binary graph starts with a line feed, but its first node's op has a control character's tag.
  constexpr std::size_t inspected = 64 << 10;
  constexpr char terminal_escape = '\x1b';
  const bool has_control = std::ranges::any_of(bytes.substr(0, inspected), [](char letter) {
    return static_cast<unsigned char>(letter) < ' ' && (letter < '\t' || letter > '\r') &&
           letter != terminal_escape;
  });
  return has_control ? Encoding::Binary : Encoding::Text;
}

TFE_DETAIL_LINKED Result<Graph> read_graph_def(std::string_view bytes) {
  std::string converted;
  bytes = TFE_TRY(formats::as_binary(bytes, formats::TextSchema::graph, "a GraphDef", converted));
  formats::Parse parse;
  Graph graph;
  formats::read_graph(formats::Message(parse, bytes), graph);
  TFE_TRY(parse.status());
  return graph;
}

TFE_DETAIL_LINKED Result<std::vector<MetaGraph>> read_saved_model(std::string_view bytes) {
  std::string converted;
  bytes = TFE_TRY(
      formats::as_binary(bytes, formats::TextSchema::saved_model, "a SavedModel", converted));
  formats::Parse parse;
  std::vector<MetaGraph> graphs;
  for (const formats::Field& field : formats::Message(parse, bytes)) {
    // A GraphDef has its nodes here, so this tells the two apart.
    if (field.number() == schema::SavedModel::saved_model_schema_version) {
      static_cast<void>(field.integer());
    } else if (field.number() == schema::SavedModel::meta_graphs) {
      formats::append(parse, graphs, formats::MetaGraphReader::read(field.message()));
    }
  }
  TFE_TRY(parse.status());
  if (graphs.empty()) return data_loss("it is empty, truncated or no SavedModel: it has no graph");
  return graphs;
}

TFE_DETAIL_LINKED Result<std::unique_ptr<BundleReader>> open_bundle(const ModelFiles& files,
                                                                    std::string_view prefix) {
  const std::string path = fmt::format("{}.index", prefix);
  const std::unique_ptr<ByteSource> index = TFE_TRY(files.open(path));
  auto bundle = std::make_unique<formats::Bundle>(files, prefix);
  TFE_TRY(concerning(path, bundle->read_index(*index)));
  return bundle;
}

}  // namespace tfe::detail
