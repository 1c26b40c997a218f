#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/graph_def.hpp"
#include "tfe/graph/model_files.hpp"

namespace tfe {
namespace detail {

inline Result<GraphDef> parse_graph_def(std::string_view bytes) {
  if (starts_like_saved_model(bytes)) {
    return invalid_argument(
        "it is a SavedModel, not a frozen graph; give its folder to SavedModel::load");
  }
  return GraphDef(TFE_TRY(read_graph_def(bytes)));
}

inline Result<GraphDef> load_graph_def(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    if (!holds_saved_model(path)) return not_a_model_folder(path);
    return invalid_argument("it is a SavedModel, not a frozen graph; use SavedModel::load");
  }
  const std::string bytes = TFE_TRY(whole_content(*TFE_TRY(open_graph_file(path))));
  if (bytes.empty()) return wrong_format("a GraphDef", bytes);
  return parse_graph_def(bytes);
}

}  // namespace detail

TFE_DETAIL_LINKED Result<GraphDef> GraphDef::load(const std::filesystem::path& path,
                                                  Location caller) {
  return detail::FileCall{"GraphDef::load", path, caller}(detail::load_graph_def(path));
}

TFE_DETAIL_LINKED Result<GraphDef> GraphDef::parse(std::string_view bytes, Location caller) {
  constexpr std::string_view self = "GraphDef::parse";
  TFE_TRY(detail::attributed(detail::refuse_foreign_file({}, bytes.substr(0, 512)), self, caller));
  return detail::attributed(detail::parse_graph_def(bytes), self, caller);
}

}  // namespace tfe
