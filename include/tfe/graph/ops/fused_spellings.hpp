#pragma once

// What TensorFlow's graph optimiser leaves in a graph: fused layers, and changes of layout.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/ops/composer.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe {
namespace detail::composed {

/// The steps that a node's `fused_ops` names. They take its inputs after the first two, in turn.
class FusedSteps {
 public:
  static constexpr std::size_t max_steps = 8;

  explicit FusedSteps(const Composer& composer) : c_(composer) {}

  Value apply(Value x) {
    const auto steps = TFE_TRY(c_.attr("fused_ops", std::vector<std::string>()));
    if (steps.empty() || steps.size() > max_steps) {
      return invalid_argument("fused_ops must name 1 to {} ops, got {}", max_steps, steps.size());
    }
    for (const std::string& step : steps) x = TFE_TRY(take(step, x));
    if (next_ == c_.call.inputs.size()) return x;
    return invalid_argument("its fused_ops take {} inputs, got {}", next_, c_.call.inputs.size());
  }

 private:
  Value operand() {
    if (next_ < c_.call.inputs.size()) return c_[next_++];
    return invalid_argument("its fused_ops take more than {} inputs", next_);
  }

  Value take(const std::string& step, const Value& x) {
    constexpr std::array activations = {"Elu", "Relu", "Relu6", "Sigmoid", "Tanh"};
    if (std::ranges::count(activations, step) > 0) return c_(step, {x});
    if (step == "BiasAdd") return c_(step, {x, operand()}, layout());
    if (step == "Add") return c_("AddV2", {x, operand()});
    if (step == "LeakyRelu") {
      return c_(step, {x}, {{"alpha", TFE_TRY(c_.attr("leakyrelu_alpha", 0.2))}});
    }
    if (step == "FusedBatchNorm") return normalised(x);
    if (step == "GeluExact") return gated(x, c_("Erf", {times(x, 0.7071067811865476)}));
    if (step == "GeluApproximate") {
      const Value cubic = c_("AddV2", {x, times(c_("Mul", {x, c_("Mul", {x, x})}), 0.044715)});
      return gated(x, c_("Tanh", {times(cubic, 0.7978845608028654)}));
    }
    return fail(Code::Unimplemented, "it can't fuse op {}", in_quotes(step));
  }

  Value normalised(const Value& x) {
    ByName<AttrValue> attrs = layout();
    attrs.insert_or_assign("is_training", false);
    attrs.insert_or_assign("epsilon", TFE_TRY(c_.attr("epsilon", 1e-4)));
    return c_("FusedBatchNormV3", {x, operand(), operand(), operand(), operand()},
              std::move(attrs));
  }

  [[nodiscard]] ByName<AttrValue> layout() const {
    const auto found = c_.attrs.find("data_format");
    return found == c_.attrs.end() ? ByName<AttrValue>() : ByName<AttrValue>{*found};
  }

  [[nodiscard]] Value times(const Value& x, double factor) const {
    return c_("Mul", {x, c_.number(factor)});
  }

  /// `x * (1 + gate) / 2`.
  [[nodiscard]] Value gated(const Value& x, const Value& gate) const {
    return c_("Mul", {times(x, 0.5), c_("AddV2", {gate, c_.number(1)})});
  }

  const Composer& c_;
  std::size_t next_ = 2;
};

/// `Def::uses` names the layer's own op first.
template <class Def>
struct FusedLayer : Op<Def> {
  static Status compose(Composer& c) {
    if (!dtypes::floating.contains(c[0].dtype())) {
      return invalid_argument("it doesn't take {} tensors", c[0].dtype());
    }
    const std::string_view op = Def::uses.substr(0, Def::uses.find(' '));
    return c.give(FusedSteps(c).apply(c(op, {c[0], c[1]}, c.attrs)));
  }
};

/// The node's source and destination layouts, which order the same 4 or 5 letters.
inline Result<std::pair<std::string, std::string>> layouts_of(const Composer& c) {
  const std::string from = TFE_TRY(c.attr("src_format", std::string("NHWC")));
  const std::string to = TFE_TRY(c.attr("dst_format", std::string("NCHW")));
  if ((from.size() != 4 && from.size() != 5) || !std::ranges::is_permutation(from, to)) {
    return invalid_argument("formats must order the same 4 or 5 letters, got {} and {}",
                            in_quotes(from), in_quotes(to));
  }
  return std::pair(from, to);
}

inline Ints places_of(std::string_view letters, std::string_view layout) {
  Ints places;
  for (const char letter : letters) {
    places.push_back(static_cast<std::int64_t>(layout.find(letter)));
  }
  return places;
}

}  // namespace detail::composed

namespace ops {

struct FusedConv2D : detail::composed::FusedLayer<FusedConv2D> {
  static constexpr std::string_view name = "_FusedConv2D";
  static constexpr std::string_view arguments = "input:T filter:T args:T*num_args";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses =
      "Conv2D AddV2 BiasAdd Elu Erf FusedBatchNormV3 LeakyRelu Mul Relu Relu6 Sigmoid Tanh";
};

struct FusedDepthwiseConv2dNative : detail::composed::FusedLayer<FusedDepthwiseConv2dNative> {
  static constexpr std::string_view name = "_FusedDepthwiseConv2dNative";
  static constexpr std::string_view arguments = "input:T filter:T args:T*num_args";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses =
      "DepthwiseConv2dNative AddV2 BiasAdd Elu Erf FusedBatchNormV3 LeakyRelu Mul Relu Relu6 "
      "Sigmoid Tanh";
};

struct FusedMatMul : detail::composed::FusedLayer<FusedMatMul> {
  static constexpr std::string_view name = "_FusedMatMul";
  static constexpr std::string_view arguments = "a:T b:T args:T*num_args";
  static constexpr std::string_view results = "product:T";
  static constexpr std::string_view uses =
      "MatMul AddV2 BiasAdd Elu Erf LeakyRelu Mul Relu Relu6 Sigmoid Tanh";
};

struct FusedBatchNormEx : detail::composed::Op<FusedBatchNormEx> {
  static constexpr std::string_view name = "_FusedBatchNormEx";
  static constexpr std::string_view arguments =
      "x:T scale:U offset:U mean:U variance:U side_input:T*num_side_inputs";
  static constexpr std::string_view results =
      "y:T batch_mean:U batch_variance:U reserve_space_1:U reserve_space_2:U reserve_space_3:U";
  static constexpr std::string_view uses = "AddV2 FusedBatchNormV3 Relu";
  static Status compose(Composer& c) {
    const std::string activation = TFE_TRY(c.attr("activation_mode", std::string("Identity")));
    if (activation != "Identity" && activation != "Relu") {
      return invalid_argument("activation_mode must be Identity or Relu, got {}",
                              detail::in_quotes(activation));
    }
    TFE_TRY(c.give_all(c.call.run("FusedBatchNormV3", c.call.inputs.first(5), c.attrs)));
    AnyTensor& y = c.call.outputs[0];
    for (const AnyTensor& side : c.call.inputs.subspan(5)) y = TFE_TRY(c("AddV2", {y, side}));
    if (activation == "Relu") y = TFE_TRY(c("Relu", {y}));
    return {};
  }
};

struct DataFormatDimMap : detail::composed::Op<DataFormatDimMap> {
  static constexpr std::string_view name = "DataFormatDimMap";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    const auto [from, to] = TFE_TRY(layouts_of(c));
    const Ints places = places_of(from, to);
    const auto rank = static_cast<std::int64_t>(places.size());
    const AnyTensor axes = TFE_TRY(host_input(c[0], dtypes::integer, "x"));
    TFE_TRY(check_index_type(axes.dtype()));
    const AnyTensor moved = TFE_TRY(c.call.allocate(axes.dtype(), axes.shape()));
    for (std::int64_t i = 0; i < axes.size(); ++i) {
      const std::int64_t axis = IndexView(axes)[i];
      if (axis < -rank || axis >= rank) {
        return invalid_argument("an axis must be in [{}, {}), got {}", -rank, rank, axis);
      }
      set_integer(moved, i, places[static_cast<std::size_t>((axis + rank) % rank)]);
    }
    return c.give(moved);
  }
};

/// `x` has a row for each axis, or for each spatial one.
struct DataFormatVecPermute : detail::composed::Op<DataFormatVecPermute> {
  static constexpr std::string_view name = "DataFormatVecPermute";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static constexpr std::string_view uses = "GatherV2";
  static Status compose(Composer& c) {
    using namespace detail::composed;
    auto [from, to] = TFE_TRY(layouts_of(c));
    const Shape shape = TFE_TRY(shape_of(c[0]));
    const bool has_rows = shape.rank() == 1 || (shape.rank() == 2 && shape[1] == 2);
    if (has_rows && shape[0] != std::ssize(from)) {
      const auto is_not_spatial = [](char letter) { return letter == 'N' || letter == 'C'; };
      std::erase_if(from, is_not_spatial);
      std::erase_if(to, is_not_spatial);
    }
    if (!has_rows || shape[0] != std::ssize(from)) {
      return invalid_argument("x must have a number or a pair for each axis, got shape {}", shape);
    }
    return c.give(c(uses, {c[0], c.integers(places_of(to, from)), c.integer(0)}));
  }
};

}  // namespace ops

namespace detail {
using FusedSpellingOps =
    TypeList<ops::FusedConv2D, ops::FusedDepthwiseConv2dNative, ops::FusedMatMul,
             ops::FusedBatchNormEx, ops::DataFormatDimMap, ops::DataFormatVecPermute>;
}  // namespace detail
}  // namespace tfe
