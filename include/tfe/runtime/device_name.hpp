#pragma once

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// A TensorFlow device name. A part that was left out, or given as `*`, matches anything.
struct DeviceName {
  std::optional<std::string> job;
  std::optional<int> replica;
  std::optional<int> task;
  std::optional<std::string> type;
  std::optional<int> index;

  /// Parts may come in any order; "/cpu:1" and "CPU:1" mean "/device:CPU:1".
  static Result<DeviceName> parse(std::string_view text) {
    DeviceName name;
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view part = take_until('/', rest);
      if (!part.empty() && !name.read_part(part)) {
        return invalid_argument(
            "can't read \"{}\" in the device name \"{}\": expected parts of "
            "/job:NAME/replica:N/task:N/device:TYPE:N",
            part, text);
      }
    }
    return name;
  }

  [[nodiscard]] bool matches(const DeviceName& full) const {
    const auto agrees = [](const auto& wanted, const auto& found) {
      return !wanted || wanted == found;
    };
    return agrees(job, full.job) && agrees(replica, full.replica) && agrees(task, full.task) &&
           agrees(type, full.type) && agrees(index, full.index);
  }

 private:
  static std::string_view take_until(char separator, std::string_view& text) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
  }

  static bool read_number(std::string_view text, std::optional<int>& number) {
    if (text == "*") return true;
    int value = -1;
    const auto* end = std::to_address(text.end());
    if (std::from_chars(std::to_address(text.begin()), end, value).ptr != end || value < 0)
      return false;
    number = value;
    return true;
  }

  static bool read_word(std::string_view text, std::optional<std::string>& word) {
    if (text == "*") return true;
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const auto is_inner = [&](char c) {
      return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
    };
    word = text;
    return !text.empty() && is_letter(text[0]) && std::all_of(text.begin(), text.end(), is_inner);
  }

  bool read_part(std::string_view part) {
    std::string_view key = take_until(':', part);
    if (key == "job") return read_word(part, job);
    if (key == "replica") return read_number(part, replica);
    if (key == "task") return read_number(part, task);
    if (key == "device") key = take_until(':', part);
    if (key == "cpu") key = "CPU";
    if (key == "gpu") key = "GPU";
    return read_word(key, type) && (part.empty() || read_number(part, index));
  }
};

}  // namespace tfe::detail
