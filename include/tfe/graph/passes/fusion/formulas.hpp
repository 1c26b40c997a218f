#pragma once

// Trees of elementwise ops, such as a batch norm before an activation or the gates of an LSTM, as
// one pass over memory. A leaf may be a part of a Split along the last axis, read where it lies.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "tfe/cpu/formula.hpp"
#include "tfe/graph/passes/fusion/rewriter.hpp"
#include "tfe/ops/activation.hpp"
#include "tfe/ops/arithmetic.hpp"
#include "tfe/ops/division.hpp"
#include "tfe/ops/exponential.hpp"
#include "tfe/ops/powers.hpp"
#include "tfe/ops/rectifiers.hpp"
#include "tfe/ops/split.hpp"

namespace tfe::detail::fusion {

struct FormulaKernel final : FusedKernel {
  struct Leaf {
    std::size_t input = 0;
    ops::Split::Attrs split = {.axis = -1, .num_split = 1};
    std::int64_t part = 0;
  };

  [[nodiscard]] Result<AnyTensor> run(const KernelContext& context,
                                      const Call& call) const override {
    // The largest leaf must have the result's shape.
    std::array<Extent, formula::most_leaves> extents;
    std::size_t largest = 0;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      if (!measure(leaves[i], call.input(leaves[i].input), extents[i])) return AnyTensor();
      if (extents[largest].is_smaller_than(extents[i])) largest = i;
    }
    const Extent& whole = extents[largest];
    std::array<formula::Rows, formula::most_leaves> rows;
    std::array<bool, formula::most_leaves + formula::most_steps> is_whole{};
    bool flat = true;
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      const Extent& leaf = extents[i];
      if (!leaf.broadcasts_to(whole)) return AnyTensor();
      is_whole[i] = leaf.size() == whole.size();
      flat &= leaf.size() == 1 || (is_whole[i] && leaf.stride == leaf.columns);
      rows[i] = {leaf.data, leaf.rows == 1 ? 0 : leaf.stride,
                 leaf.size() == 1 || leaf.columns != whole.columns};
    }
    if (whole.size() > few_elements) {
      // Separate ops are better at short rows, and compute a small operand only once.
      if (!flat && whole.columns < shortest_row) return AnyTensor();
      for (std::size_t i = 0; i < steps.size(); ++i) {
        if (!is_whole[steps[i].x] && !is_whole[steps[i].y]) return AnyTensor();
        is_whole[formula::most_leaves + i] = true;
      }
    }

    Shape shape = *whole.shape;
    if (shape.rank() > 0) shape[shape.rank() - 1] = whole.columns;
    AnyTensor result = TFE_TRY(call.site.device->allocate(DType::Float32, shape));
    TFE_TRY(formula::evaluate(context, steps, {rows.data(), leaves.size()},
                              {View<float>(result).data(), whole.columns, flat ? 1 : whole.rows,
                               flat ? whole.size() : whole.columns}));
    return result;
  }

  std::vector<Leaf> leaves;
  std::vector<formula::Step> steps;

 private:
  static constexpr std::int64_t few_elements = 256;
  static constexpr std::int64_t shortest_row = 16;

  /// A leaf as rows along its last axis. `shape` is from before any split.
  struct Extent {
    const float* data;
    const Shape* shape;
    std::int64_t rows, columns, stride;

    [[nodiscard]] std::int64_t size() const { return rows * columns; }
    [[nodiscard]] bool is_smaller_than(const Extent& other) const {
      return std::pair(size(), shape->rank()) < std::pair(other.size(), other.shape->rank());
    }

    /// Whether it is all of `whole`, one row of it, one column, or one element.
    [[nodiscard]] bool broadcasts_to(const Extent& whole) const {
      const int rank = shape->rank();
      if (rank > whole.shape->rank() || (columns != 1 && columns != whole.columns)) return false;
      return rows == 1 || (rows == whole.rows &&
                           std::equal(shape->begin(), shape->end() - 1, whole.shape->end() - rank));
    }
  };

  static bool measure(const Leaf& leaf, const AnyTensor& tensor, Extent& extent) {
    if (!holds_floats(tensor)) return false;
    const View<const float> values(tensor);
    const int last = values.rank() - 1;
    const std::int64_t stride = last < 0 ? 1 : values.shape()[last];
    const auto [axis, parts] = leaf.split;
    if ((axis != -1 && axis != last) || stride % parts != 0) return false;
    extent = {values.data() + leaf.part * (stride / parts), &values.shape(), values.size() / stride,
              stride / parts, stride};
    return true;
  }
};

class FormulaMatcher {
 public:
  /// Fuses the tree whose last node is `root`, if it has more than one.
  static void fuse(Rewriter& plan, Value root) {
    static constexpr OpInfo op = fused_op("FusedElementwise");
    FormulaMatcher matcher(plan);
    const std::optional<formula::Function> function = matcher.function_of(root);
    if (!function) return;
    matcher.add_step(root, *function);
    if (matcher.nodes_.size() < 2) return;
    plan.replace(std::move(matcher.nodes_), std::move(matcher.inputs_), op,
                 std::make_shared<FormulaKernel>(std::move(matcher.kernel_)));
  }

 private:
  explicit FormulaMatcher(const Rewriter& plan) : plan_(plan) {}

  [[nodiscard]] std::optional<formula::Function> function_of(Value value) const {
    using formula::Function;
    if (!plan_.is_free(value) || !plan_.is_float(value)) return std::nullopt;
    if (plan_.is<ops::AddV2>(value)) return Function::Add;
    if (plan_.is<ops::Sub>(value)) return Function::Subtract;
    if (plan_.is<ops::Mul>(value)) return Function::Multiply;
    if (plan_.is<ops::Div>(value)) return Function::Divide;
    if (plan_.is<ops::Maximum>(value)) return Function::Maximum;
    if (plan_.is<ops::Minimum>(value)) return Function::Minimum;
    if (plan_.is<ops::Neg>(value)) return Function::Negate;
    if (plan_.is<ops::Square>(value)) return Function::Square;
    if (plan_.is<ops::Abs>(value)) return Function::Abs;
    if (plan_.is<ops::Sqrt>(value)) return Function::Sqrt;
    if (plan_.is<ops::Relu>(value)) return Function::Relu;
    if (plan_.is<ops::Relu6>(value)) return Function::Relu6;
    if (plan_.is<ops::Exp>(value)) return Function::Exp;
    if (plan_.is<ops::Sigmoid>(value)) return Function::Sigmoid;
    if (plan_.is<ops::Tanh>(value)) return Function::Tanh;
    return std::nullopt;
  }

  // These return the number by which a step refers to the value.

  std::size_t add_step(Value value, formula::Function function) {
    ++steps_begun_;
    nodes_.push_back(value.node);
    const std::vector<Value>& operands = plan_.node(value).inputs;
    const std::size_t x = add_operand(operands[0]);
    const std::size_t y = operands.size() > 1 ? add_operand(operands[1]) : x;
    kernel_.steps.push_back({function, x, y});
    return formula::most_leaves + kernel_.steps.size() - 1;
  }

  std::size_t add_operand(Value value) {
    if (steps_begun_ < formula::most_steps && plan_.uses(value) == 1) {
      if (const auto function = function_of(value)) return add_step(value, *function);
    }
    FormulaKernel::Leaf leaf;
    // Axis 1 is the last of a matrix, as recurrent cells spell it.
    const auto* split = plan_.node(value).attrs_as<ops::Split>();
    if (split != nullptr && (split->axis == -1 || split->axis == 1) && split->num_split > 1 &&
        value.output < split->num_split && check_part_count(split->num_split, 1)) {
      leaf.split = *split;
      leaf.part = value.output;
      nodes_.push_back(value.node);
      value = plan_.input(value, 0);
    }
    leaf.input = static_cast<std::size_t>(std::ranges::find(inputs_, value) - inputs_.begin());
    if (leaf.input == inputs_.size()) inputs_.push_back(value);
    kernel_.leaves.push_back(leaf);
    return kernel_.leaves.size() - 1;
  }

  const Rewriter& plan_;
  Nodes nodes_;
  std::vector<Value> inputs_;
  FormulaKernel kernel_;
  std::size_t steps_begun_ = 0;
};

}  // namespace tfe::detail::fusion
