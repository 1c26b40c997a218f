#pragma once

// Turns an einsum equation into reshapes, transposes, sums and products of pairs.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "tfe/ops/einsum_equation.hpp"
#include "tfe/ops/matmul.hpp"

namespace tfe::detail {

/// Replaces operand `target`. After the last step the first operand is the result.
struct EinsumStep {
  enum class Kind : std::uint8_t {
    Reshape,
    Transpose,
    Sum,
    TakeDiagonal,  ///< [n * n, rest] to [n, rest], given n.
    MakeDiagonal,  ///< [n, 1, rest] to [n, n, rest], given n.
    Multiply,      ///< By operand `other`, which is not needed again.
    MatMul,        ///< Likewise.
  };

  Kind kind;
  std::size_t target;
  Ints values{};
  std::size_t other = 0;
  MatMulOptions transposes{};
};

class EinsumPlanner {
 public:
  [[gnu::noinline]] static std::vector<EinsumStep> plan(const EinsumEquation& equation,
                                                        std::span<const Shape> shapes) {
    EinsumPlanner planner(equation);
    std::vector<Term>& terms = planner.terms_;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      Term& term = terms.emplace_back(Term{i, equation.inputs()[i], shapes[i]});
      planner.take_diagonals(term);
      for (const std::int64_t label : term.labels) ++planner.uses_[label];
    }
    for (Term& term : terms) planner.sum_unshared(term);
    while (terms.size() > 1) {
      const auto [left, right] = planner.best_pair();
      planner.contract(terms[left], terms[right]);
      terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(right));
    }
    planner.finish(terms[0]);
    return std::move(planner.steps_);
  }

 private:
  using Kind = EinsumStep::Kind;

  /// An operand as the steps so far leave it. Its axes may be merged in `stored`.
  struct Term {
    std::size_t slot;
    Ints labels;
    Shape stored;
  };

  explicit EinsumPlanner(const EinsumEquation& equation) : equation_(&equation) {
    uses_.resize(static_cast<std::size_t>(equation.label_limit()));
    for (const std::int64_t label : equation.output()) uses_[label] = 1;
  }

  static bool has(const Ints& labels, std::int64_t label) {
    return std::find(labels.begin(), labels.end(), label) != labels.end();
  }

  static Ints chain(Ints first, const Ints& second, const Ints& third = {}) {
    for (const std::int64_t label : second) first.push_back(label);
    for (const std::int64_t label : third) first.push_back(label);
    return first;
  }

  /// `labels` less one occurrence of each of `dropped`.
  static Ints without(const Ints& labels, Ints dropped) {
    Ints rest;
    for (const std::int64_t label : labels) {
      std::int64_t* const match = std::find(dropped.begin(), dropped.end(), label);
      if (match == dropped.end()) rest.push_back(label);
      if (match != dropped.end()) *match = -1;
    }
    return rest;
  }

  /// The occurrences of labels after their first.
  static Ints repeats_in(const Ints& labels) {
    Ints seen;
    Ints repeats;
    for (const std::int64_t label : labels) (has(seen, label) ? repeats : seen).push_back(label);
    return repeats;
  }

  [[nodiscard]] std::int64_t count(const Ints& labels) const {
    return equation_->shape_of(labels).num_elements();
  }

  void reshape(Term& term, const Shape& shape) {
    if (term.stored != shape) steps_.push_back({Kind::Reshape, term.slot, shape.sizes()});
    term.stored = shape;
  }

  /// Puts the axes in the given order.
  void arrange(Term& term, const Ints& order) {
    if (term.labels == order) return;
    reshape(term, equation_->shape_of(term.labels));
    Ints perm;
    for (const std::int64_t label : order) {
      std::int64_t* const source = std::find(term.labels.begin(), term.labels.end(), label);
      perm.push_back(source - term.labels.begin());
      *source = -1;
    }
    steps_.push_back({Kind::Transpose, term.slot, perm});
    term = {term.slot, order, equation_->shape_of(order)};
  }

  void take_diagonals(Term& term) {
    for (const std::int64_t label : repeats_in(term.labels)) {
      const std::int64_t size = equation_->size_of(label);
      const Ints rest = without(term.labels, {label, label});
      arrange(term, chain({label, label}, rest));
      reshape(term, {size * size, count(rest)});
      steps_.push_back({Kind::TakeDiagonal, term.slot, {size}});
      term = {term.slot, chain({label}, rest), {size, count(rest)}};
    }
  }

  /// Sums over the labels that no other operand has, nor the result.
  void sum_unshared(Term& term) {
    Ints axes;
    Ints kept;
    for (std::size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (uses_[term.labels[axis]] == 1) {
        axes.push_back(static_cast<std::int64_t>(axis));
      } else {
        kept.push_back(term.labels[axis]);
      }
    }
    if (axes.empty()) return;
    reshape(term, equation_->shape_of(term.labels));
    steps_.push_back({Kind::Sum, term.slot, axes});
    term = {term.slot, kept, equation_->shape_of(kept)};
  }

  /// The labels of a product: in both operands and needed later, summed over, and in just one.
  struct Roles {
    Ints batch, depth, rows, columns;
  };

  [[nodiscard]] Roles roles_in(const Term& left, const Term& right) const {
    Roles roles;
    for (const std::int64_t label : left.labels) {
      Ints& shared = uses_[label] == 2 ? roles.depth : roles.batch;
      (has(right.labels, label) ? shared : roles.rows).push_back(label);
    }
    roles.columns = without(right.labels, left.labels);
    return roles;
  }

  /// The pair whose product leaves the fewest elements, with outer products last. Looking at just
  /// the first few operands keeps the search short however many there are.
  [[nodiscard]] std::pair<std::size_t, std::size_t> best_pair() const {
    const auto volume = [&](const Ints& labels) {
      double product = 1;
      for (const std::int64_t size : equation_->shape_of(labels))
        product *= static_cast<double>(size);
      return product;
    };
    std::pair<std::size_t, std::size_t> best = {0, 1};
    std::pair<bool, double> least;
    for (std::size_t right = 1; right < std::min<std::size_t>(terms_.size(), 16); ++right) {
      for (std::size_t left = 0; left < right; ++left) {
        const Roles roles = roles_in(terms_[left], terms_[right]);
        const std::pair cost = {roles.batch.empty() && roles.depth.empty(),
                                volume(chain(roles.batch, roles.rows, roles.columns)) -
                                    volume(terms_[left].labels) - volume(terms_[right].labels)};
        if (right > 1 && cost >= least) continue;
        least = cost;
        best = {left, right};
      }
    }
    return best;
  }

  /// Makes `term` a batch of matrices. True if they are left transposed, which spares a copy.
  bool as_matrices(Term& term, const Ints& batch, const Ints& rows, const Ints& columns) {
    const Ints upright = chain(batch, rows, columns);
    const bool flipped = term.labels != upright && term.labels == chain(batch, columns, rows);
    if (!flipped) arrange(term, upright);
    reshape(term, batched(batch, count(flipped ? columns : rows), count(flipped ? rows : columns)));
    return flipped;
  }

  [[nodiscard]] Shape batched(const Ints& batch, std::int64_t rows, std::int64_t columns) const {
    return batch.empty() ? Shape{rows, columns} : Shape{count(batch), rows, columns};
  }

  /// Leaves the product in `left`.
  void contract(Term& left, Term& right) {
    const Roles roles = roles_in(left, right);
    const MatMulOptions transposes = {as_matrices(left, roles.batch, roles.rows, roles.depth),
                                      as_matrices(right, roles.batch, roles.depth, roles.columns)};
    // With nothing to sum over, a column times a row is a broadcast.
    const Kind kind = roles.depth.empty() ? Kind::Multiply : Kind::MatMul;
    steps_.push_back({kind, left.slot, {}, right.slot, transposes});
    for (const std::int64_t label : roles.batch) --uses_[label];
    left = {left.slot, chain(roles.batch, roles.rows, roles.columns),
            batched(roles.batch, count(roles.rows), count(roles.columns))};
  }

  void finish(Term& term) {
    for (const std::int64_t label : repeats_in(equation_->output())) {
      const std::int64_t size = equation_->size_of(label);
      const Ints rest = without(term.labels, {label});
      arrange(term, chain({label}, rest));
      reshape(term, {size, 1, count(rest)});
      steps_.push_back({Kind::MakeDiagonal, term.slot, {size}});
      term = {term.slot, chain({label, label}, rest), {size, size, count(rest)}};
    }
    arrange(term, equation_->output());
    reshape(term, equation_->shape_of(term.labels));
  }

  const EinsumEquation* equation_;
  std::vector<Term> terms_;
  /// By label: how many of the remaining operands and the result have it.
  Ints uses_;
  std::vector<EinsumStep> steps_;
};

}  // namespace tfe::detail
