#pragma once

// Metrics, counters and gauges, and the text that Prometheus collects.

#include <atomic>
#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "tfe/monitoring/registry.hpp"

namespace tfe {
namespace detail {

template <class T>
struct AtomicCell final : MetricCell {
  [[nodiscard]] T get() const { return value.load(std::memory_order_relaxed); }
  void set(T next) { value.store(next, std::memory_order_relaxed); }

  [[nodiscard]] std::string lines(const std::string& name,
                                  const std::string& labels) const override {
    if constexpr (std::same_as<T, double>) {
      return prometheus_line(name, labels, prometheus_number(get()));
    } else {
      return prometheus_line(name, labels, std::to_string(get()));
    }
  }

  /// On a cache line of its own, so that threads that count different things don't contend.
  alignas(64) std::atomic<T> value{};
};

class TextCell final : public MetricCell {
 public:
  [[nodiscard]] std::string get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }
  void set(std::string next) {
    const std::lock_guard lock(mutex_);
    value_ = std::move(next);
  }

  /// Prometheus has only numbers, and by its convention text goes in a label of the number 1.
  [[nodiscard]] std::string lines(const std::string& name,
                                  const std::string& labels) const override {
    return prometheus_line(name, with_label(labels, "value", get()), "1");
  }

 private:
  mutable std::mutex mutex_;
  std::string value_;
};

template <class T>
using GaugeState = std::conditional_t<std::same_as<T, std::string>, TextCell, AtomicCell<T>>;

template <class T>
concept GaugeValue = std::same_as<T, std::int64_t> || std::same_as<T, bool> ||
                     std::same_as<T, double> || std::same_as<T, std::string>;

}  // namespace detail

namespace monitoring {

/// A named set of cells, one for each combination of label values. Copies share it, and it is
/// collected until the last of them ends. Any thread may use it and its cells.
template <class Cell>
class Metric {
 public:
  /// For tfe's own use.
  explicit Metric(std::shared_ptr<detail::MetricFamily> family) : family_(std::move(family)) {}

  /// The cell for these values, one per label, made on first use. This looks it up under a lock, so
  /// hot code keeps the cell, which stays valid after the metric ends.
  [[nodiscard]] Result<Cell> cell(const std::vector<std::string>& label_values = {},
                                  Location caller = Location::current()) const {
    return Cell(TFE_TRY(detail::attributed(family_->cell(label_values), "Metric::cell", caller)));
  }

 private:
  detail::NeverEmpty<detail::MetricFamily> family_;
};

/// A sum that starts at 0 and only rises. Copies share it.
class CounterCell {
  using State = detail::AtomicCell<std::int64_t>;

 public:
  /// For tfe's own use.
  explicit CounterCell(const std::shared_ptr<detail::MetricCell>& state)
      : state_(std::static_pointer_cast<State>(state)) {}

  /// Adds one. Any threads may call it at once.
  void increment() const { state_->value.fetch_add(1, std::memory_order_relaxed); }

  /// A negative amount is `InvalidArgument`, and adds nothing.
  Status add(std::int64_t amount, Location caller = Location::current()) const {
    if (amount < 0) [[unlikely]] {
      return detail::attributed<void>(invalid_argument("a counter can't fall, got {}", amount),
                                      "CounterCell::add", caller);
    }
    state_->value.fetch_add(amount, std::memory_order_relaxed);
    return {};
  }

  /// The total so far.
  [[nodiscard]] std::int64_t value() const { return state_->get(); }

 private:
  detail::NeverEmpty<State> state_;
};

/// The last value that was set; at first zero, false or empty. Copies share it.
template <detail::GaugeValue T>
class GaugeCell {
 public:
  /// For tfe's own use.
  explicit GaugeCell(const std::shared_ptr<detail::MetricCell>& state)
      : state_(std::static_pointer_cast<detail::GaugeState<T>>(state)) {}

  /// Replaces the value. Any threads may call it at once.
  void set(T value) const { state_->set(std::move(value)); }
  /// The last that was set.
  [[nodiscard]] T value() const { return state_->get(); }

 private:
  detail::NeverEmpty<detail::GaugeState<T>> state_;
};

/// A metric that only rises; `counter` makes one.
using Counter = Metric<CounterCell>;
/// A metric that is set; `gauge` makes one.
template <detail::GaugeValue T>
using Gauge = Metric<GaugeCell<T>>;

}  // namespace monitoring

namespace detail {

template <class Cell>
Result<monitoring::Metric<Cell>> make_metric(const MetricSpec& spec, Location caller) {
  return monitoring::Metric<Cell>(
      TFE_TRY(attributed(MetricFamily::create(spec), spec.kind.function, caller)));
}

}  // namespace detail

namespace monitoring {

/// Makes a counter. Names of metrics and labels follow Prometheus's rules, or are
/// `InvalidArgument`; a name that a living metric uses is `AlreadyExists`. `help` is any text.
inline Result<Counter> counter(const std::string& name, const std::string& help,
                               const std::vector<std::string>& labels = {},
                               Location caller = Location::current()) {
  const auto make_cell = [] { return std::make_shared<detail::AtomicCell<std::int64_t>>(); };
  return detail::make_metric<CounterCell>({{"counter", "counter"}, name, help, labels, make_cell},
                                          caller);
}

/// Makes a gauge of `std::int64_t`, `bool`, `double` or `std::string`, under the rules of
/// `counter`. A string is collected as a label named "value", which the gauge therefore can't have.
template <detail::GaugeValue T>
Result<Gauge<T>> gauge(const std::string& name, const std::string& help,
                       const std::vector<std::string>& labels = {},
                       Location caller = Location::current()) {
  const detail::MetricKind kind = {"gauge", "gauge", std::same_as<T, std::string> ? "value" : ""};
  const auto make_cell = [] { return std::make_shared<detail::GaugeState<T>>(); };
  return detail::make_metric<GaugeCell<T>>({kind, name, help, labels, make_cell}, caller);
}

/// Every living metric, by name, in Prometheus's text format. Serve it with the content type
/// "text/plain; version=0.0.4". Any thread may call it.
inline std::string prometheus_text() {
  detail::MetricRegistry& registry = detail::metric_registry();
  std::string text;
  const std::lock_guard lock(registry.mutex);
  for (const auto& [name, family] : registry.families) family->append_text(text);
  return text;
}

}  // namespace monitoring
}  // namespace tfe
