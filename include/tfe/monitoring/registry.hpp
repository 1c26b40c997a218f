#pragma once

// The process's metrics by name, and their cells by label values.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/monitoring/text.hpp"

namespace tfe::detail {

/// The state behind one set of label values.
class MetricCell {
 public:
  MetricCell() = default;
  MetricCell(const MetricCell&) = delete;
  MetricCell& operator=(const MetricCell&) = delete;
  virtual ~MetricCell() = default;

  /// Its lines of Prometheus text.
  [[nodiscard]] virtual std::string lines(const std::string& name,
                                          const std::string& labels) const = 0;
};

struct MetricKind {
  /// The public function that makes it.
  std::string_view function;
  /// What Prometheus calls it.
  std::string_view type;
  /// A label that its lines add to the user's.
  std::string_view own_label{};
};

struct MetricSpec {
  MetricKind kind;
  std::string name;
  std::string help;
  std::vector<std::string> labels;
  std::function<std::shared_ptr<MetricCell>()> make_cell;

  /// Every name under which it appears.
  [[nodiscard]] std::vector<std::string> series_names() const {
    if (kind.type != "histogram") return {name};
    return {name, name + "_bucket", name + "_count", name + "_sum"};
  }
};

inline Status check_metric_name(std::string_view what, std::string_view name, bool colons) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto allowed = [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' ||
           (colons && c == ':');
  };
  if (!name.empty() && !is_digit(name.front()) && !name.starts_with("__") &&
      std::all_of(name.begin(), name.end(), allowed)) {
    return {};
  }
  return invalid_argument(
      "a {} name has ASCII letters, digits{} and _, and starts with neither a digit nor __; got {}",
      what, colons ? ", :" : "", in_quotes(name));
}

inline Status check_metric_spec(const MetricSpec& spec) {
  TFE_TRY(check_metric_name("metric", spec.name, true));
  for (const std::string& label : spec.labels) {
    TFE_TRY(check_metric_name("label", label, false));
    if (label == spec.kind.own_label) {
      return invalid_argument("the label \"{}\" is reserved in this kind of metric", label);
    }
    if (std::count(spec.labels.begin(), spec.labels.end(), label) > 1) {
      return invalid_argument("the label \"{}\" is given twice", label);
    }
  }
  return {};
}

class MetricFamily;

struct MetricRegistry {
  std::mutex mutex;
  std::map<std::string, const MetricFamily*> families;
  std::set<std::string> series_names;
};

/// Never destroyed, so that metrics can be globals.
TFE_DETAIL_PROCESS_WIDE inline MetricRegistry& metric_registry() {
  static auto* const registry = new MetricRegistry;
  return *registry;
}

/// A metric, which is in the registry for as long as it lives.
class MetricFamily {
 public:
  static Result<std::shared_ptr<MetricFamily>> create(MetricSpec spec) {
    TFE_TRY(check_metric_spec(spec));
    const std::vector<std::string> names = spec.series_names();
    auto family = std::make_shared<MetricFamily>(std::move(spec));
    // With no labels there is just one cell, and Prometheus should see its zero.
    if (family->spec_.labels.empty()) TFE_TRY(family->cell({}));

    MetricRegistry& registry = metric_registry();
    const std::lock_guard lock(registry.mutex);
    for (const std::string& name : names) {
      if (!registry.series_names.contains(name)) continue;
      return fail(Code::AlreadyExists, "another metric already uses the name \"{}\"", name);
    }
    family->registered_ = true;
    registry.series_names.insert(names.begin(), names.end());
    registry.families.emplace(family->spec_.name, family.get());
    return family;
  }

  explicit MetricFamily(MetricSpec spec) : spec_(std::move(spec)) {}
  MetricFamily(const MetricFamily&) = delete;
  MetricFamily& operator=(const MetricFamily&) = delete;
  ~MetricFamily() {
    if (!registered_) return;
    MetricRegistry& registry = metric_registry();
    const std::lock_guard lock(registry.mutex);
    registry.families.erase(spec_.name);
    for (const std::string& name : spec_.series_names()) registry.series_names.erase(name);
  }

  Result<std::shared_ptr<MetricCell>> cell(const std::vector<std::string>& values) {
    if (values.size() != spec_.labels.size()) {
      return invalid_argument("{} needs a value for each of its {} labels, got {}", spec_.name,
                              spec_.labels.size(), values.size());
    }
    // Cells are keyed by their text, so that no two of them can print as the same series.
    std::string labels;
    for (std::size_t i = 0; i < values.size(); ++i) {
      labels = with_label(labels, spec_.labels[i], values[i]);
    }
    const std::lock_guard lock(mutex_);
    if (const auto found = cells_.find(labels); found != cells_.end()) return found->second;
    return cells_.emplace(std::move(labels), spec_.make_cell()).first->second;
  }

  void append_text(std::string& text) const {
    if (!spec_.help.empty()) {
      text += fmt::format("# HELP {} {}\n", spec_.name, prometheus_escaped(spec_.help, false));
    }
    text += fmt::format("# TYPE {} {}\n", spec_.name, spec_.kind.type);
    const std::lock_guard lock(mutex_);
    for (const auto& [labels, state] : cells_) text += state->lines(spec_.name, labels);
  }

 private:
  MetricSpec spec_;
  bool registered_ = false;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<MetricCell>> cells_;
};

/// A shared pointer that a move copies, so that it is never null.
template <class T>
class NeverEmpty {
 public:
  explicit NeverEmpty(std::shared_ptr<T> pointer) : pointer_(std::move(pointer)) {}
  NeverEmpty(const NeverEmpty&) = default;
  NeverEmpty& operator=(const NeverEmpty&) = default;
  ~NeverEmpty() = default;

  T* operator->() const { return pointer_.get(); }

 private:
  std::shared_ptr<T> pointer_;
};

}  // namespace tfe::detail
