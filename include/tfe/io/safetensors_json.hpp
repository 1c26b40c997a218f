#pragma once

// The JSON that starts a safetensors file.

#if !__has_include(<nlohmann/json.hpp>)
#error "tfe/io.hpp needs nlohmann-json: on Debian, apt install nlohmann-json3-dev"
#endif

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/shape.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe {

/// The text that a safetensors file carries beside its tensors.
using SafetensorsMetadata = std::map<std::string, std::string>;

namespace detail {

inline constexpr std::string_view safetensors_metadata_key = "__metadata__";

/// One tensor's description, as the file gives it.
struct SafetensorsEntry {
  std::optional<std::string> dtype;
  std::optional<Ints> shape;
  std::optional<Ints> offsets;
};

struct SafetensorsHeader {
  std::map<std::string, SafetensorsEntry, std::less<>> entries;
  SafetensorsMetadata metadata;
};

/// Builds a header from the events of nlohmann's parser, which then neither throws nor recurses,
/// and builds no tree. Each event returns whether to go on.
class SafetensorsParser {
 public:
  static Result<SafetensorsHeader> parse(const std::string& text) {
    SafetensorsParser parser;
    if (nlohmann::json::sax_parse(text, &parser)) return std::move(parser.header_);
    return data_loss("the header is damaged: {}", parser.fault_);
  }

  bool null() { return (depth_ == among_tensors && entry_ == nullptr) || other_value(); }
  bool boolean(bool /*value*/) { return other_value(); }
  bool number_integer(std::int64_t /*value*/) { return other_value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) { return other_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return other_value(); }

  bool number_unsigned(std::uint64_t value) {
    if (list_ == nullptr || value > INT64_MAX) return other_value();
    if (list_->size() >= Shape::max_rank) return refuse("has too long a list");
    list_->push_back(static_cast<std::int64_t>(value));
    return true;
  }

  bool string(std::string& value) {
    if (depth_ != among_fields) return other_value();
    if (entry_ == nullptr) {
      return header_.metadata.emplace(field_, std::move(value)).second || repeated_field();
    }
    if (field_ != "dtype") return other_value();
    return !std::exchange(entry_->dtype, std::move(value)) || repeated_field();
  }

  bool key(std::string& name) {
    if (depth_ == among_fields) field_ = name;
    if (depth_ != among_tensors) return true;
    name_ = name;
    entry_ = nullptr;
    if (name == safetensors_metadata_key) {
      return !std::exchange(has_metadata_, true) || refuse("appears twice");
    }
    const auto [place, added] = header_.entries.try_emplace(name);
    entry_ = &place->second;
    return added || refuse("appears twice");
  }

  bool start_object(std::size_t /*size*/) {
    return (depth_ < among_fields || other_value()) && descend();
  }

  bool start_array(std::size_t /*size*/) {
    const bool is_list = field_ == "shape" || field_ == "data_offsets";
    if (depth_ != among_fields || entry_ == nullptr || !is_list) return other_value() && descend();
    std::optional<Ints>& list = field_ == "shape" ? entry_->shape : entry_->offsets;
    if (list) return repeated_field();
    list = Ints();
    list_ = &*list;
    return descend();
  }

  bool end_object() { return ascend(); }
  bool end_array() { return ascend(); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) {
    fault_ = fmt::format("it stops being JSON at byte {}", position);
    return false;
  }

 private:
  static constexpr int among_tensors = 1;
  static constexpr int among_fields = 2;
  static constexpr int deepest = 16;

  bool refuse(std::string_view fault) {
    fault_ = fmt::format("{} {}", depth_ == 0 ? "it" : in_quotes(name_), fault);
    return false;
  }

  bool repeated_field() { return refuse(fmt::format("gives {} twice", in_quotes(field_))); }

  /// A value that tfe has no use for, which only a field of some later version may hold.
  bool other_value() {
    if (depth_ < among_fields) return refuse("must be a JSON object");
    if (entry_ == nullptr || field_ == "dtype") {
      return refuse(fmt::format("must give {} as a string", in_quotes(field_)));
    }
    if (field_ != "shape" && field_ != "data_offsets") return true;
    return refuse(fmt::format("must give {} as a list of whole numbers below 2^63", field_));
  }

  bool descend() { return ++depth_ <= deepest || refuse("is nested too deeply"); }

  bool ascend() {
    --depth_;
    list_ = nullptr;
    return true;
  }

  SafetensorsHeader header_;
  int depth_ = 0;
  std::string name_;
  std::string field_;
  /// Null inside the metadata.
  SafetensorsEntry* entry_ = nullptr;
  Ints* list_ = nullptr;
  bool has_metadata_ = false;
  std::string fault_;
};

/// UTF-8 `text` as a JSON string.
inline std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace detail
}  // namespace tfe
