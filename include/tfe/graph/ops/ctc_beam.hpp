#pragma once

// Beam search over the label sequences that connectionist temporal classification can spell.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "tfe/graph/ops/node_arrays.hpp"

namespace tfe::detail::media {

using Labels = std::vector<std::int64_t>;

/// The most prefixes that a search for one sequence may try.
inline constexpr std::size_t max_beam_prefixes = std::size_t{1} << 24U;

class BeamSearch {
 public:
  explicit BeamSearch(std::int64_t width) : width_(static_cast<std::size_t>(width)) {
    prefixes_.emplace_back().now = {0, 0, impossible};
  }

  /// Takes in one step's logits, of which the last is the blank's.
  Status step(Pace& pace, std::span<const double> logits) {
    const double peak = std::ranges::max(logits);
    double mass = 0;
    for (const double logit : logits) mass += std::exp(logit - peak);
    const double norm = peak + std::log(mass);
    if (!std::isfinite(norm)) return invalid_argument("a step's logits have no finite softmax");
    const std::vector<std::size_t> parents = best_first();
    for (const std::size_t each : parents) prefixes_[each].before = prefixes_[each].now;
    for (const std::size_t each : parents) prolong(each, logits, norm);
    std::ranges::make_heap(beam_, Likelier{this});
    for (const std::size_t each : parents) {
      if (!would_enter(prefixes_[each].before.total)) continue;
      TFE_TRY(pace.after(std::ssize(logits)));
      TFE_TRY(extend(each, logits.first(logits.size() - 1), norm));
    }
    return {};
  }

  /// The prefixes in the beam.
  [[nodiscard]] std::vector<std::size_t> best_first() const {
    std::vector<std::size_t> order = beam_;
    std::ranges::sort(order, Likelier{this});
    return order;
  }

  [[nodiscard]] double log_probability(std::size_t prefix) const {
    return prefixes_[prefix].now.total;
  }

  [[nodiscard]] Labels labels(std::size_t prefix, bool merge_repeated) const {
    Labels path;
    for (; prefix != root; prefix = prefixes_[prefix].parent) {
      const auto label = static_cast<std::int64_t>(prefixes_[prefix].label);
      if (!merge_repeated || path.empty() || path.back() != label) path.push_back(label);
    }
    std::ranges::reverse(path);
    return path;
  }

 private:
  static constexpr double impossible = -std::numeric_limits<double>::infinity();
  /// The empty prefix. It is nobody's child or sibling, so it also ends those lists.
  static constexpr std::size_t root = 0;

  /// Log probabilities: in all, and by what the last step emitted. Impossible outside the beam.
  struct Odds {
    double total = impossible;
    double blank = impossible;
    double label = impossible;
  };

  struct Prefix {
    std::size_t parent = root;
    std::size_t label = std::numeric_limits<std::size_t>::max();
    std::size_t sibling = root;
    std::size_t child = root;
    Odds before{};
    Odds now{};
  };

  struct Likelier {
    bool operator()(std::size_t a, std::size_t b) const {
      return std::pair(search->log_probability(a), b) > std::pair(search->log_probability(b), a);
    }
    const BeamSearch* search;
  };

  static double either(double a, double b) {
    if (a == impossible || b == impossible) return std::max(a, b);
    return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  }

  /// A label can follow itself only across a blank.
  static double leading_to(const Prefix& parent, std::size_t label) {
    return label == parent.label ? parent.before.blank : parent.before.total;
  }

  [[nodiscard]] bool would_enter(double total) const {
    return total > impossible && (beam_.size() < width_ || total > log_probability(beam_.front()));
  }

  void prolong(std::size_t index, std::span<const double> logits, double norm) {
    Prefix& prefix = prefixes_[index];
    Odds& now = prefix.now;
    if (index != root) {
      const Prefix& parent = prefixes_[prefix.parent];
      if (parent.now.total > impossible)
        now.label = either(now.label, leading_to(parent, prefix.label));
      now.label += logits[prefix.label] - norm;
    }
    now.blank = prefix.before.total + (logits.back() - norm);
    now.total = either(now.blank, now.label);
  }

  Status extend(std::size_t parent, std::span<const double> logits, double norm) {
    children_.assign(logits.size(), root);
    for (std::size_t each = prefixes_[parent].child; each != root; each = prefixes_[each].sibling) {
      children_[prefixes_[each].label] = each;
    }
    for (std::size_t label = 0; label < logits.size(); ++label) {
      std::size_t child = children_[label];
      if (child != root && log_probability(child) > impossible) continue;
      const double total = logits[label] - norm + leading_to(prefixes_[parent], label);
      if (!would_enter(total)) {
        if (child != root) prefixes_[child].before = {};
        continue;
      }
      if (child == root) {
        child = prefixes_.size();
        if (child >= max_beam_prefixes) {
          return fail(Code::ResourceExhausted, "a beam search may try at most {} prefixes",
                      max_beam_prefixes);
        }
        prefixes_.push_back({parent, label, std::exchange(prefixes_[parent].child, child)});
      }
      if (beam_.size() == width_) {
        std::ranges::pop_heap(beam_, Likelier{this});
        prefixes_[beam_.back()].now = {};
        beam_.pop_back();
      }
      prefixes_[child].now = {total, impossible, total};
      beam_.push_back(child);
      std::ranges::push_heap(beam_, Likelier{this});
    }
    return {};
  }

  std::size_t width_;
  std::vector<Prefix> prefixes_;
  /// A heap with the least likely in front.
  std::vector<std::size_t> beam_ = {root};
  /// By label, those of the prefix being extended.
  std::vector<std::size_t> children_;
};

}  // namespace tfe::detail::media
