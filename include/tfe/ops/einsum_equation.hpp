#pragma once

// Reads an einsum equation against its operands' shapes, so that every axis has a label and every
// label a size.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tfe/core/shape.hpp"

namespace tfe::detail {

/// The subscripts of one operand, or of the result.
struct EinsumTerm {
  /// Character codes.
  Ints letters;
  /// How many letters come before the ellipsis, if there is one.
  std::optional<int> ellipsis;

  [[nodiscard]] int count() const { return static_cast<int>(letters.size()); }

  static Result<EinsumTerm> parse(std::string_view text) {
    EinsumTerm found;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const char next = text[at];
      if ((next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z')) {
        found.letters.push_back(next);
      } else if (!found.ellipsis && text.substr(at).starts_with("...")) {
        found.ellipsis = found.count();
        at += 2;
      } else if (next != ' ') {
        return invalid_argument(R"(subscripts are letters and at most one "...", got "{}")", text);
      }
      if (found.count() > Shape::max_rank) {
        return invalid_argument("a tensor has at most {} subscripts", Shape::max_rank);
      }
    }
    return found;
  }
};

class EinsumEquation {
 public:
  /// A letter's label is its code. Those of the axes that ellipses stand for start here.
  static constexpr std::int64_t first_unnamed = 128;

  [[gnu::noinline]] static Result<EinsumEquation> parse(std::string_view text,
                                                        std::span<const Shape> shapes) {
    const std::size_t arrow = text.find("->");
    std::string_view rest = text.substr(0, arrow);
    const auto terms = static_cast<std::size_t>(std::count(rest.begin(), rest.end(), ',')) + 1;
    if (terms != shapes.size()) {
      return invalid_argument("\"{}\" needs {} operands, got {}", text, terms, shapes.size());
    }
    EinsumEquation equation;
    std::vector<EinsumTerm> operands;
    for (const Shape& shape : shapes) {
      const std::string_view term = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(term.size() + 1, rest.size()));
      operands.push_back(TFE_TRY(EinsumTerm::parse(term)));
      TFE_TRY(equation.measure(operands.back(), term, shape));
    }
    for (std::size_t i = 0; i < terms; ++i) {
      equation.inputs_.push_back(equation.labels_of(operands[i], shapes[i]));
    }
    TFE_TRY(equation.set_output(arrow == std::string_view::npos
                                    ? implied_output(operands)
                                    : TFE_TRY(EinsumTerm::parse(text.substr(arrow + 2)))));
    return equation;
  }

  /// Each operand's labels. An axis of size 1 that is broadcast has none.
  [[nodiscard]] const std::vector<Ints>& inputs() const { return inputs_; }
  [[nodiscard]] const Ints& output() const { return output_; }

  /// One more than the last label.
  [[nodiscard]] std::int64_t label_limit() const { return first_unnamed + unnamed_.rank(); }

  [[nodiscard]] std::int64_t size_of(std::int64_t label) const {
    return label < first_unnamed ? named_[label] : unnamed_[label - first_unnamed];
  }

  [[nodiscard]] Shape shape_of(const Ints& labels) const {
    Shape shape;
    for (const std::int64_t label : labels) shape.push_back(size_of(label));
    return shape;
  }

 private:
  EinsumEquation() {
    while (named_.rank() < first_unnamed) named_.push_back(Shape::unknown);
  }

  /// Learns sizes from one operand.
  Status measure(const EinsumTerm& subscripts, std::string_view text, const Shape& shape) {
    const int spare = shape.rank() - subscripts.count();
    if (spare < 0 || (spare > 0 && !subscripts.ellipsis)) {
      return invalid_argument("subscripts \"{}\" don't match the axes of shape {}", text, shape);
    }
    const int gap = subscripts.ellipsis.value_or(0);
    for (int i = 0; i < subscripts.count(); ++i) {
      const std::int64_t size = shape[i < gap ? i : i + spare];
      std::int64_t& known = named_[subscripts.letters[i]];
      if (!may_equal(known, size)) {
        return invalid_argument("subscript {} has size {}, but {} in \"{}\" of shape {}",
                                static_cast<char>(subscripts.letters[i]), known, size, text, shape);
      }
      known = size;
    }
    const Result<Shape> both = broadcast_shapes(unnamed_, axes_of(shape, gap, gap + spare));
    if (!both) {
      return invalid_argument("the ellipsis in \"{}\" of shape {} doesn't broadcast with {}", text,
                              shape, unnamed_);
    }
    unnamed_ = *both;
    return {};
  }

  /// The subscripts with their ellipsis spelled out, for a tensor of `shape`.
  [[nodiscard]] Ints labels_of(const EinsumTerm& subscripts, const Shape& shape) const {
    const int spare = shape.rank() - subscripts.count();
    const int gap = subscripts.ellipsis.value_or(0);
    Ints labels;
    for (int i = 0; i < gap; ++i) labels.push_back(subscripts.letters[i]);
    for (int i = 0; i < spare; ++i) {
      const std::int64_t label = label_limit() - spare + i;
      if (shape[gap + i] == size_of(label)) labels.push_back(label);
    }
    for (int i = gap; i < subscripts.count(); ++i) labels.push_back(subscripts.letters[i]);
    return labels;
  }

  /// NumPy's rule: the ellipsis, then the letters that appear just once, in order of code.
  static EinsumTerm implied_output(const std::vector<EinsumTerm>& operands) {
    Ints uses;
    uses.resize(first_unnamed);
    for (const EinsumTerm& operand : operands) {
      for (const std::int64_t letter : operand.letters) ++uses[letter];
    }
    EinsumTerm output = {{}, 0};
    for (std::int64_t letter = 0; letter < first_unnamed; ++letter) {
      if (uses[letter] == 1) output.letters.push_back(letter);
    }
    return output;
  }

  Status set_output(const EinsumTerm& subscripts) {
    for (const std::int64_t letter : subscripts.letters) {
      if (named_[letter] >= 0) continue;
      return invalid_argument("the result's subscript {} is in no operand",
                              static_cast<char>(letter));
    }
    if (!subscripts.ellipsis && unnamed_.rank() > 0) {
      return invalid_argument("the result needs an ellipsis for the broadcast axes {}", unnamed_);
    }
    const Shape named = shape_of(subscripts.letters);
    const int gap = subscripts.ellipsis.value_or(0);
    const Shape shape =
        joined(joined(axes_of(named, 0, gap), unnamed_), axes_of(named, gap, named.rank()));
    output_ = labels_of(subscripts, shape);
    return check_requested(shape);
  }

  std::vector<Ints> inputs_;
  Ints output_;
  /// By character code; unknown for a letter that is not used.
  Shape named_;
  Shape unnamed_;
};

}  // namespace tfe::detail
