#pragma once

// A counted loop over matrices, as a recurrent layer's is, described without the nodes of a plan.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tfe/graph/passes/fusion/weights.hpp"
#include "tfe/ops/split.hpp"
#include "tfe/ops/strided_slice.hpp"

namespace tfe::detail::fusion {

/// A number called a parameter is a position among the loop's inputs, and so among its outputs.
struct Recurrence {
  /// An int32 scalar: `constant`, or if that is null a parameter.
  struct Integer {
    AnyTensor constant{};
    std::size_t parameter = 0;
  };

  /// The loop goes on while each counter is below its limit.
  struct Bound {
    std::size_t counter;
    Integer limit;
  };

  /// One value of a step. All but a constant have a row for each member of the batch.
  struct Term {
    enum class Kind : std::uint8_t {
      Constant,     ///< `constant`, a number or a row.
      State,        ///< `parameter`, as the step before left it.
      Item,         ///< The tensor at `index` in the list that is `parameter`.
      Product,      ///< Its operand times `weights`.
      Part,         ///< Output `part` of `split`, which cuts the columns.
      Slice,        ///< What `slice` selects, which must be adjacent columns.
      Elementwise,  ///< What `loop` makes of its operands.
    };

    explicit Term(Kind of) : kind(of) {}

    /// Whether it is some columns of its operand, read where they lie.
    [[nodiscard]] bool is_view() const { return kind == Kind::Part || kind == Kind::Slice; }
    /// Whether it has rows for every step of a block at once.
    [[nodiscard]] bool spans_block() const { return is_ahead && kind != Kind::Constant; }

    Kind kind;
    /// Earlier terms.
    SmallVector<std::size_t, 2> operands{};
    /// Whether it depends on no state, so that many steps' worth can be computed at once.
    bool is_ahead = false;
    AnyTensor constant{};
    /// For a bias, which must be as wide as what it is added to.
    bool is_exact_row = false;
    std::size_t parameter = 0;
    Integer index{};
    std::shared_ptr<const Weights> weights{};
    /// Without sizes, the parts are equal.
    ops::SplitV::Attrs split{};
    std::size_t part = 0;
    StridedSliceAttrs slice{};
    RunLoop loop = nullptr;
    std::shared_ptr<const void> attrs{};
  };

  /// A parameter, which is the term `state`, takes the value of `term` for the next step.
  struct Carry {
    std::size_t parameter, state, term;
  };

  /// A term's value goes to `index` in the list that is a parameter.
  struct Store {
    std::size_t parameter, term;
    Integer index;
  };

  /// Those parameters that rise by one in each step. Any that is no counter, and is neither carried
  /// nor stored to, stays as it is.
  std::vector<bool> counts;
  std::vector<Bound> bounds;
  std::vector<Term> terms;
  std::vector<Carry> carries;
  std::vector<Store> stores;
};

}  // namespace tfe::detail::fusion
