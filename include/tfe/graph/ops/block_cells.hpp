#pragma once

// TensorFlow 1's recurrent cells that are one op each.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "tfe/graph/ops/list_items.hpp"

namespace tfe {
namespace detail::composed {

/// [x, h] times the weights, plus the bias.
inline Value gates_of(const Composer& c, const Value& x, const Value& h, const AnyTensor& weights,
                      const AnyTensor& bias) {
  return c("BiasAdd", {c("MatMul", {c("ConcatV2", {x, h, c.integer(1)}), weights}), bias});
}

struct LstmCell {
  /// In the order of the ops' outputs: i, cs, f, o, ci, co and h.
  using Step = std::array<Value, 7>;
  static constexpr std::string_view uses =
      "AddV2 BiasAdd ClipByValue ConcatV2 Fill MatMul Mul Pack Sigmoid Split Tanh Unpack";

  /// The weights are the last five inputs. `newer` says that the forget gate comes second.
  static Result<LstmCell> of(const Composer& c, bool newer) {
    LstmCell cell;
    cell.weights = &c.call.inputs[c.call.inputs.size() - 5];
    cell.forget_second = newer;
    cell.peeps = TFE_TRY(c.attr("use_peephole", false));
    cell.forget_bias = newer ? 0 : TFE_TRY(c.attr("forget_bias", 1.0));
    cell.limit = TFE_TRY(c.attr("cell_clip", newer ? 0.0 : 3.0));
    return cell;
  }

  [[nodiscard]] Result<Step> step(const Composer& c, const AnyTensor& x, const Value& state,
                                  const Value& h) const {
    const auto number = [&](double value) { return make_number(c.call, value, x.dtype()); };
    const auto open = [&](const Value& gate, const Value& seen, const AnyTensor& peephole) {
      return c("Sigmoid", {peeps ? c("AddV2", {gate, c("Mul", {seen, peephole})}) : gate});
    };
    if (!dtypes::floating.contains(x.dtype())) {
      return invalid_argument("it doesn't take {} tensors", x.dtype());
    }
    const Value all = gates_of(c, x, h, weights[0], weights[4]);
    const Tensors gates = TFE_TRY(c.all("Split", {c.integer(1), all}, {{"num_split", 4}}));
    const Value i = open(gates[0], state, weights[1]);
    const Value f =
        open(c("AddV2", {gates[forget_second ? 1 : 2], number(forget_bias)}), state, weights[2]);
    const Value ci = c("Tanh", {gates[forget_second ? 2 : 1]});
    Value cs = c("AddV2", {c("Mul", {ci, i}), c("Mul", {state, f})});
    if (limit > 0) cs = c("ClipByValue", {cs, number(-limit), number(limit)});
    const Value o = open(gates[3], cs, weights[3]);
    const Value co = c("Tanh", {cs});
    return Step{i, cs, f, o, ci, co, c("Mul", {co, o})};
  }

  const AnyTensor* weights = nullptr;
  bool forget_second = false;
  bool peeps = false;
  double forget_bias = 0;
  double limit = 0;
};

/// The steps from `seq_len_max` on are zeros.
inline Status run_lstm(Composer& c, bool newer) {
  const LstmCell cell = TFE_TRY(LstmCell::of(c, newer));
  const lists::Items steps = TFE_TRY(lists::unstack(c.call, c[1]));
  const std::int64_t length = TFE_TRY(integer_of(c[0], "seq_len_max"));
  if (length < 0 || std::cmp_greater(length, steps.size())) {
    return invalid_argument("seq_len_max must be from 0 to {}, got {}", steps.size(), length);
  }
  std::array<lists::Items, 7> history;
  for (lists::Items& items : history) items.resize(steps.size());
  Value state = c[2];
  Value h = c[3];
  for (std::size_t t = 0; std::cmp_less(t, length); ++t) {
    const LstmCell::Step step = TFE_TRY(cell.step(c, steps[t], state, h));
    for (std::size_t i = 0; i < step.size(); ++i) history[i][t] = TFE_TRY(step[i]);
    state = step[1];
    h = step[6];
  }
  for (const lists::Items& items : history) {
    TFE_TRY(c.give(lists::stack(c.call, items, c[1].dtype(), c[2].shape())));
  }
  return {};
}

}  // namespace detail::composed

namespace ops {

struct LSTMBlockCell : detail::composed::Op<LSTMBlockCell> {
  static constexpr std::string_view name = "LSTMBlockCell";
  static constexpr std::string_view arguments = "x:T cs_prev:T h_prev:T w:T wci:T wcf:T wco:T b:T";
  static constexpr std::string_view results = "i:T cs:T f:T o:T ci:T co:T h:T";
  static constexpr std::string_view uses = detail::composed::LstmCell::uses;
  static Status compose(Composer& c) {
    const auto cell = TFE_TRY(detail::composed::LstmCell::of(c, false));
    const auto step = TFE_TRY(cell.step(c, c[0], c[1], c[2]));
    for (const Value& output : step) TFE_TRY(c.give(output));
    return {};
  }
};

struct BlockLSTM : detail::composed::Op<BlockLSTM> {
  static constexpr std::string_view name = "BlockLSTM";
  static constexpr std::string_view arguments =
      "seq_len_max:int64 x:T cs_prev:T h_prev:T w:T wci:T wcf:T wco:T b:T";
  static constexpr std::string_view results = "i:T cs:T f:T o:T ci:T co:T h:T";
  static constexpr std::string_view uses = detail::composed::LstmCell::uses;
  static Status compose(Composer& c) { return detail::composed::run_lstm(c, false); }
};

struct BlockLSTMV2 : detail::composed::Op<BlockLSTMV2> {
  static constexpr std::string_view name = "BlockLSTMV2";
  static constexpr std::string_view arguments =
      "seq_len_max:int64 x:T cs_prev:T h_prev:T w:T wci:T wcf:T wco:T b:T";
  static constexpr std::string_view results = "i:T cs:T f:T o:T ci:T co:T h:T";
  static constexpr std::string_view uses = detail::composed::LstmCell::uses;
  static Status compose(Composer& c) { return detail::composed::run_lstm(c, true); }
};

struct GRUBlockCell : detail::composed::Op<GRUBlockCell> {
  static constexpr std::string_view name = "GRUBlockCell";
  static constexpr std::string_view arguments = "x:T h_prev:T w_ru:T w_c:T b_ru:T b_c:T";
  static constexpr std::string_view results = "r:T u:T c:T h:T";
  static constexpr std::string_view uses =
      "AddV2 BiasAdd ConcatV2 MatMul Mul Sigmoid Split Sub Tanh";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const Value both = c("Sigmoid", {gates_of(c, c[0], c[1], c[2], c[4])});
    TFE_TRY(c.give_all(c.all("Split", {c.integer(1), both}, {{"num_split", 2}})));
    const Value kept = c("Mul", {c[1], c.call.outputs[0]});
    const Value fresh = c("Tanh", {gates_of(c, c[0], kept, c[3], c[5])});
    TFE_TRY(c.give(fresh));
    return c.give(c("AddV2", {c("Mul", {c.call.outputs[1], c("Sub", {c[1], fresh})}), fresh}));
  }
};

}  // namespace ops

namespace detail {
using BlockCellOps =
    TypeList<ops::LSTMBlockCell, ops::BlockLSTM, ops::BlockLSTMV2, ops::GRUBlockCell>;
}  // namespace detail
}  // namespace tfe
