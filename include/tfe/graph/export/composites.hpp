#pragma once

// Ops that tfe writes in other ops. Their parts are exported in their place, unless TensorFlow's
// own op is the better choice or the parts need sizes that a dynamic shape leaves open.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/shared_ops.hpp"
#include "tfe/ops/variance.hpp"

namespace tfe::detail::exporting {

inline bool has_channels_first(const SpelledCall& call) {
  return call.get<std::string>("data_format").starts_with("NC");
}

/// Whether TensorFlow has a fast kernel that takes this very call.
inline bool is_better_whole(const SpelledCall& call) {
  constexpr std::string_view fast[] = {"AvgPool3D", "CropAndResize", "DepthToSpace", "LRN",
                                       "MaxPool3D", "OnesLike",      "SpaceToDepth", "ZerosLike"};
  const Value& x = call.operands[0];
  if (x.dtype != DType::Float32 || has_channels_first(call)) return false;
  if (call.op == "BiasAdd") return x.shape.rank() >= 2;
  if (call.op == "FusedBatchNormV3") return x.shape.rank() == 4 && !call.get<bool>("is_training");
  return std::ranges::count(fast, call.op) > 0;
}

/// TensorFlow's kernels want the channels last, and that for batch norm four axes.
inline Values emit_on_channels(Builder& b, SpelledCall call) {
  Value& x = call.operands[0];
  const int rank = x.shape.rank();
  const bool moves = has_channels_first(call) && rank != 2;
  if (moves && rank < 0) b.refuse(fmt::format("{} of a tensor of unknown rank", call.op));
  Ints there = {0};
  Ints back = {0, rank - 1};
  for (int axis = 2; axis < rank; ++axis) {
    there.push_back(axis);
    back.push_back(axis - 1);
  }
  there.push_back(1);
  if (moves) x = b.op("Transpose", {x, b.list(there)});
  call.set("data_format", "NHWC");
  const Value original = x;
  const bool flattens = call.op.starts_with("Fused") && rank != 4;
  if (flattens) {
    const Value channels = b.op("Shape", {call.operands[1]}, {}, DType::Int32);
    x = b.op("Reshape", {x, b.op("ConcatV2", {b.list({-1, 1, 1}), channels, b.integer(0)})});
  }
  Values results = emit_as_spelled(b, std::move(call));
  Value& y = results[0];
  if (flattens) y = b.op("Reshape", {y, b.op("Shape", {original}, {}, DType::Int32)});
  if (moves) y = b.op("Transpose", {y, b.list(back)});
  return results;
}

/// An equation's terms and then its result's, with a letter for every axis, since TensorFlow 2.19
/// with oneDNN broadcasts an ellipsis wrongly. An axis that is broadcast gets a letter of its own.
inline Result<std::vector<std::string>> einsum_terms(const SpelledCall& call) {
  auto text = call.get<std::string>("equation");
  std::erase(text, ' ');
  std::string spare;
  std::string implied = "...";
  for (const char letter :
       std::string_view("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz")) {
    if (std::ranges::count(text, letter) == 0) spare += letter;
    if (std::ranges::count(text, letter) == 1) implied += letter;
  }
  if (text.find("->") == std::string::npos) text += "->" + implied;
  text.replace(text.find("->"), 2, ",");

  std::vector<std::string> terms;
  std::vector<Shape> unnamed;
  Shape all;
  for (const Value& operand : call.operands) {
    const std::string& term = terms.emplace_back(text.substr(0, text.find(',')));
    text.erase(0, term.size() + 1);
    const EinsumTerm parsed = TFE_TRY(EinsumTerm::parse(term));
    const int first = parsed.ellipsis.value_or(0);
    unnamed.push_back(axes_of(operand.shape, first, first + operand.shape.rank() - parsed.count()));
    all = TFE_TRY(broadcast_shapes(all, unnamed.back()));
  }
  terms.push_back(text);
  unnamed.push_back(all);
  auto next_spare = static_cast<std::size_t>(all.rank());
  for (std::size_t i = 0; i < terms.size(); ++i) {
    std::string letters;
    for (int axis = 0; axis < unnamed[i].rank(); ++axis) {
      const int shared = axis + all.rank() - unnamed[i].rank();
      const bool is_broadcast = unnamed[i][axis] == 1 && all[shared] != 1;
      const std::size_t choice = is_broadcast ? next_spare++ : static_cast<std::size_t>(shared);
      if (choice >= spare.size()) return invalid_argument("Einsum of more than 52 axes");
      letters += spare[choice];
    }
    const std::size_t dots = terms[i].find("...");
    if (dots != std::string::npos) terms[i].replace(dots, 3, letters);
  }
  return terms;
}

/// TensorFlow's op takes two operands at most.
inline Value emit_einsum(Builder& b, const SpelledCall& call) {
  const Result<std::vector<std::string>> terms = einsum_terms(call);
  if (!terms) {
    b.refuse(std::string(terms.error().message()));
    return {};
  }
  std::string term = terms->front();
  Value product = call.operands[0];
  if (call.operands.size() == 1) {
    return b.op("Einsum", {product}, {{"equation", fmt::format("{}->{}", term, terms->back())}});
  }
  for (std::size_t i = 1; i < call.operands.size(); ++i) {
    const std::string both = fmt::format("{},{}", term, (*terms)[i]);
    const std::span later = std::span(*terms).subspan(i + 1);
    term.clear();
    for (const char letter : both) {
      const auto has_it = [&](const std::string& each) {
        return each.find(letter) != std::string::npos;
      };
      if (!has_it(term) && std::ranges::any_of(later, has_it)) term += letter;
    }
    if (later.size() == 1) term = later[0];
    product = b.op("Einsum", {product, call.operands[i]},
                   {{"equation", fmt::format("{}->{}", both, term)}});
  }
  return product;
}

/// For `variance` and `stddev` over axes whose sizes are only known as they run.
template <bool Root>
Values dispersion(Builder& b, const VarianceOptions& attrs, const Values& in, DType dtype) {
  const bool is_double = dtype == DType::Float64 || dtype == DType::Complex128;
  const DType real = is_double ? DType::Float64 : DType::Float32;
  const Value axes = attrs.axes.is_all() ? all_axes_of(b, in[0]) : b.list(attrs.axes.list());
  const auto centered = [&](const Value& x) {
    return b.op("Sub", {x, b.op("Mean", {x, axes}, {{"keep_dims", true}})});
  };
  const bool is_complex = dtypes::complex.contains(dtype);
  Value deviations = centered(centered(b.cast(in[0], is_complex ? dtype : real)));
  if (is_complex) deviations = b.op("ComplexAbs", {deviations}, {}, real);
  const Value total =
      b.op("Sum", {b.op("Square", {deviations}), axes}, {{"keep_dims", attrs.keep_dims.value}});
  const auto size = [&](const Value& x) {
    return b.cast(b.op("Size", {x}, {{"out_type", DType::Int64}}, DType::Int64), real);
  };
  const Value count = b.op("RealDiv", {size(in[0]), size(total)});
  const Value free = b.op("Relu", {b.op("Sub", {count, b.number(attrs.correction, real)})});
  const Value variance = b.op("RealDiv", {total, free});
  return {Root ? b.op("Sqrt", {variance}) : variance};
}

/// Any op that has TensorFlow's name and meaning, composite or not.
inline Values emit_whole(Builder& b, SpelledCall call) {
  constexpr std::string_view on_channels[] = {"BiasAdd", "DepthToSpace", "FusedBatchNorm",
                                              "FusedBatchNormV3", "SpaceToDepth"};
  if (call.op == "Einsum") return {emit_einsum(b, call)};
  if (std::ranges::count(on_channels, call.op) > 0) return emit_on_channels(b, std::move(call));
  if (call.op.starts_with("Depthwise")) {
    b.refuse(fmt::format("{} of an unknown number of channels", call.op));
  }
  return emit_shared_op(b, std::move(call));
}

}  // namespace tfe::detail::exporting
