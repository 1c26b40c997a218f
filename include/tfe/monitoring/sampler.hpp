#pragma once

// Distributions of values, in buckets.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "tfe/monitoring/metrics.hpp"

namespace tfe {
namespace monitoring {

/// The upper limits of a sampler's buckets. They must be finite and rise; the largest `double` is
/// added as the last. Bad ones make `sampler` fail with `InvalidArgument`.
class Buckets {
 public:
  /// From a braced list.
  Buckets(std::initializer_list<double> limits) : Buckets(std::vector(limits)) {}
  /// From a vector.
  Buckets(std::vector<double> limits) : limits_(checked(std::move(limits))) {}

  /// `count` limits: `scale`, `scale * growth`, and so on.
  static Buckets exponential(double scale, double growth, int count) {
    constexpr int most = 1 << 16;
    if (!(scale > 0) || !(growth > 1) || count < 1 || count > most) {
      return Buckets(invalid_argument(
          "exponential buckets need scale > 0, growth > 1 and 1 to {} limits, got {}, {} and {}",
          most, scale, growth, count));
    }
    std::vector<double> limits(static_cast<std::size_t>(count), scale);
    for (std::size_t i = 1; i < limits.size(); ++i) limits[i] = limits[i - 1] * growth;
    return limits;
  }

  /// With the last one added; or what is wrong with them.
  [[nodiscard]] const Result<std::vector<double>>& limits() const { return limits_; }

 private:
  explicit Buckets(Failure failure) : limits_(std::move(failure)) {}

  static Result<std::vector<double>> checked(std::vector<double> limits) {
    for (std::size_t i = 0; i < limits.size(); ++i) {
      if (!std::isfinite(limits[i])) {
        return invalid_argument("bucket limits must be finite, got {}", limits[i]);
      }
      if (i > 0 && limits[i] <= limits[i - 1]) {
        return invalid_argument("bucket limits must rise, got {} after {}", limits[i],
                                limits[i - 1]);
      }
    }
    constexpr double last = std::numeric_limits<double>::max();
    if (limits.empty() || limits.back() < last) limits.push_back(last);
    return limits;
  }

  Result<std::vector<double>> limits_;
};

/// What a sampler has seen.
struct Histogram {
  std::int64_t count = 0;                                     ///< Of samples.
  double sum = 0;                                             ///< Of all samples.
  double sum_of_squares = 0;                                  ///< Of all samples.
  double minimum = std::numeric_limits<double>::infinity();   ///< The least sample.
  double maximum = -std::numeric_limits<double>::infinity();  ///< The greatest sample.
  std::vector<double> limits;                                 ///< Each bucket's upper one.
  /// Per limit, the values below it and not below the one before. The last has all the rest.
  std::vector<std::int64_t> buckets;
};

}  // namespace monitoring

namespace detail {

class HistogramCell final : public MetricCell {
 public:
  explicit HistogramCell(const std::vector<double>& limits) : on_lower_limit_(limits.size()) {
    seen_.limits = limits;
    seen_.buckets.resize(limits.size());
  }

  void add(double value) {
    const std::vector<double>& limits = seen_.limits;
    const auto bucket = static_cast<std::size_t>(
        std::upper_bound(limits.begin(), limits.end() - 1, value) - limits.begin());
    const std::lock_guard lock(mutex_);
    ++seen_.buckets[bucket];
    if (bucket > 0 && value == limits[bucket - 1]) ++on_lower_limit_[bucket];
    ++seen_.count;
    seen_.sum += value;
    seen_.sum_of_squares += value * value;
    seen_.minimum = std::min(seen_.minimum, value);
    seen_.maximum = std::max(seen_.maximum, value);
  }

  [[nodiscard]] monitoring::Histogram get() const {
    const std::lock_guard lock(mutex_);
    return seen_;
  }

  [[nodiscard]] std::string lines(const std::string& name,
                                  const std::string& labels) const override {
    std::string text;
    const auto add_bucket = [&](const std::string& limit, std::int64_t count) {
      text +=
          prometheus_line(name + "_bucket", with_label(labels, "le", limit), std::to_string(count));
    };
    const std::lock_guard lock(mutex_);
    std::int64_t below = 0;
    for (std::size_t i = 0; i + 1 < seen_.limits.size(); ++i) {
      below += seen_.buckets[i];
      add_bucket(prometheus_number(seen_.limits[i]), below + on_lower_limit_[i + 1]);
    }
    add_bucket("+Inf", seen_.count);
    return text + prometheus_line(name + "_sum", labels, prometheus_number(seen_.sum)) +
           prometheus_line(name + "_count", labels, std::to_string(seen_.count));
  }

 private:
  mutable std::mutex mutex_;
  monitoring::Histogram seen_;
  /// A value on a limit goes into the upper bucket, but Prometheus counts it with the lower.
  std::vector<std::int64_t> on_lower_limit_;
};

}  // namespace detail

namespace monitoring {

/// One distribution. Copies share it.
class SamplerCell {
 public:
  /// For tfe's own use.
  explicit SamplerCell(const std::shared_ptr<detail::MetricCell>& state)
      : state_(std::static_pointer_cast<detail::HistogramCell>(state)) {}

  /// NaN has no bucket: it is `InvalidArgument`, and changes nothing.
  Status add(double sample, Location caller = Location::current()) const {
    if (std::isnan(sample)) {
      return detail::attributed<void>(invalid_argument("a sample must be a number, got NaN"),
                                      "SamplerCell::add", caller);
    }
    state_->add(sample);
    return {};
  }

  /// A snapshot of all samples so far.
  [[nodiscard]] Histogram value() const { return state_->get(); }

 private:
  detail::NeverEmpty<detail::HistogramCell> state_;
};

/// A metric that sorts samples into buckets; `sampler` makes one.
using Sampler = Metric<SamplerCell>;

/// Makes a sampler, under the rules of `counter`. It also takes its name followed by "_bucket",
/// "_count" and "_sum", and can't have a label named "le".
inline Result<Sampler> sampler(const std::string& name, const std::string& help,
                               const Buckets& buckets, const std::vector<std::string>& labels = {},
                               Location caller = Location::current()) {
  std::vector<double> limits = TFE_TRY(detail::attributed(buckets.limits(), "sampler", caller));
  const auto make_cell = [kept = std::move(limits)] {
    return std::make_shared<detail::HistogramCell>(kept);
  };
  return detail::make_metric<SamplerCell>(
      {{"sampler", "histogram", "le"}, name, help, labels, make_cell}, caller);
}

}  // namespace monitoring
}  // namespace tfe
