#pragma once

// Runs a short list of elementwise steps on several vectors at a time, which stay in registers from
// one step to the next. Each step is its op's own function, so the results are those of the
// separate ops.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "tfe/core/result.hpp"
#include "tfe/cpu/batch_math.hpp"
#include "tfe/cpu/simd.hpp"
#include "tfe/math/activations.hpp"
#include "tfe/runtime/workers.hpp"

namespace tfe::detail::formula {

inline constexpr std::size_t most_steps = 12;
inline constexpr std::size_t most_leaves = 2 * most_steps;

/// Rows of an operand, `stride` apart. One that `repeats` has one element for a whole row.
struct Rows {
  const float* data;
  std::int64_t stride;
  bool repeats;
};

/// Where the result goes.
struct Block {
  float* data;
  std::int64_t stride, rows, columns;
};

enum class Function : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Maximum,
  Minimum,
  Negate,
  Square,
  Abs,
  Sqrt,
  Relu,
  Relu6,
  Exp,
  Sigmoid,
  Tanh,
};

struct Step {
  Function function;
  /// They count the leaves, and from `most_leaves` on the earlier steps, each of which has one
  /// user. They are equal for a function of one operand.
  std::size_t x, y;
};

/// One thread's evaluation of a formula.
class Evaluator {
  using S = Simd<float>;
  using Pack = S::Pack;

 public:
  static constexpr std::size_t packs = 8;
  static constexpr std::int64_t span = std::int64_t{packs} * S::lanes;

  Evaluator(std::span<const Step> steps, std::span<const Rows> leaves)
      : leaves_(leaves), length_(steps.size()) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const auto [function, x, y] = steps[i];
      const std::size_t previous = most_leaves + i - 1;
      const bool swaps = i > 0 && y == previous && x != y;
      const bool loads = i == 0 || (x != previous && !swaps);
      program_[i] = {function, swaps, loads ? &values_[x] : nullptr, &values_[swaps ? x : y],
                     loads && i > 0 ? buffers_[previous].data() : nullptr};
      values_[most_leaves + i] = {buffers_[most_leaves + i].data(), 0};
    }
  }

  /// Writes the columns [begin, end) of one row, which starts at `out`.
  void run(std::int64_t row, std::int64_t begin, std::int64_t end, float* out) {
    for (std::size_t i = 0; i < leaves_.size(); ++i) {
      const float* const data = leaves_[i].data + row * leaves_[i].stride;
      values_[i] = leaves_[i].repeats ? Value{buffers_[i].data(), 0} : Value{data, -1};
      if (!leaves_[i].repeats) continue;
      for (std::int64_t at = 0; at < (end - begin < span ? 1 : span); at += S::lanes) {
        S::store(buffers_[i].data() + at, Pack(*data));
      }
    }
    begin = run_spans<packs>(begin, end, out);
    if (begin < end) run_spans<1>(begin, end, out);
  }

 private:
  /// A column lies at `data + (column & mask)`, so a buffer can stand for every span.
  struct Value {
    const float* data;
    std::int64_t mask;
  };

  struct Instruction {
    Function function;
    /// Whether the registers hold the second operand, and not the first.
    bool swaps;
    /// What goes into the registers first, unless they keep the last step's result.
    const Value* loaded;
    const Value* other;
    /// Where that result waits, if it isn't used yet.
    float* spill;
  };

  /// Returns where it stopped. Single packs go to the end, and pad the last as any other loop does.
  template <std::size_t Packs>
  [[gnu::noinline, gnu::flatten]] std::int64_t run_spans(std::int64_t column, std::int64_t end,
                                                         float* out) const {
    constexpr std::int64_t length = std::int64_t{Packs} * S::lanes;
    for (; Packs == 1 ? column < end : column + length <= end; column += length) {
      const std::int64_t count = Packs == 1 ? std::min(end - column, length) : length;
      const auto reader = [=](const Value& value) {
        return [=, from = value.data + (column & value.mask)](std::int64_t at) {
          return count == length ? S::load(from + at) : S::load_first(from, count, Pack(*from));
        };
      };
      Pack held[Packs];
      each(held, [](Pack& pack, std::int64_t /*at*/) { pack = Pack(0.0F); });
      for (const Instruction& step : std::span(program_.data(), length_)) {
        if (step.loaded != nullptr) {
          if (float* const spill = step.spill) {
            each(held, [=](Pack& pack, std::int64_t at) { S::store(spill + at, pack); });
          }
          each(held, [read = reader(*step.loaded)](Pack& pack, auto at) { pack = read(at); });
        }
        apply(step, held, reader(*step.other));
      }
      each(held, [=](Pack& pack, std::int64_t at) {
        count == length ? S::store(out + column + at, pack)
                        : S::store_first(out + column, count, pack);
      });
    }
    return column;
  }

  template <std::size_t Packs>
  static void each(Pack (&held)[Packs], const auto& visit) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Packs; ++i) visit(held[i], static_cast<std::int64_t>(i) * S::lanes);
  }

  template <std::size_t Packs>
  static void apply(const Instruction& step, Pack (&held)[Packs], const auto& other) {
    const auto binary = [&]<class F>(F /*functor*/) {
      if (step.swaps) {
        each(held, [&](Pack& pack, std::int64_t at) { pack = F::apply(other(at), pack); });
      } else {
        each(held, [&](Pack& pack, std::int64_t at) { pack = F::apply(pack, other(at)); });
      }
    };
    const auto unary = [&]<class F>(F /*functor*/) {
      each(held, [](Pack& pack, std::int64_t /*at*/) { pack = F::apply(pack); });
    };
    switch (step.function) {
      case Function::Add: binary(fn::Add()); break;
      case Function::Subtract: binary(fn::Subtract()); break;
      case Function::Multiply: binary(fn::Multiply()); break;
      case Function::Divide: binary(fn::Divide()); break;
      case Function::Maximum: binary(fn::Maximum()); break;
      case Function::Minimum: binary(fn::Minimum()); break;
      case Function::Negate: unary(fn::Negate()); break;
      case Function::Square: unary(fn::Square()); break;
      case Function::Abs: unary(fn::Abs()); break;
      case Function::Sqrt: unary(fn::Sqrt()); break;
      case Function::Relu: unary(fn::Relu()); break;
      case Function::Relu6: unary(fn::Relu6()); break;
      case Function::Exp: unary(fn::Exp()); break;
      case Function::Sigmoid: unary(fn::Sigmoid()); break;
      case Function::Tanh: unary(fn::Tanh()); break;
    }
  }

  alignas(64) std::array<std::array<float, span>, most_leaves + most_steps> buffers_;
  std::array<Value, most_leaves + most_steps> values_;
  std::array<Instruction, most_steps> program_;
  std::span<const Rows> leaves_;
  std::size_t length_;
};

/// Fills `out`, which isn't empty, with the last step's result.
inline Status evaluate(const Workers& workers, std::span<const Step> steps,
                       std::span<const Rows> leaves, const Block& out) {
  const auto run_elements = [&](std::int64_t begin, std::int64_t end) {
    Evaluator evaluator(steps, leaves);
    for (std::int64_t row = begin / out.columns; row * out.columns < end; ++row) {
      const std::int64_t first = row * out.columns;
      evaluator.run(row, std::max<std::int64_t>(begin - first, 0),
                    std::min(end - first, out.columns), out.data + row * out.stride);
    }
  };
  return workers.parallel_for(out.rows * out.columns, light_grain, run_elements);
}

}  // namespace tfe::detail::formula
