#pragma once

// TensorFlow's CPU kernels for convolutions and pools want the channels last, and most know neither
// dilations nor groups. Each step here removes one such feature from a call.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/spelled_call.hpp"

namespace tfe::detail::exporting {

class WindowCall {
 public:
  static bool suits(const SpelledCall& call) {
    return call.members.contains("data_format") && call.members.contains("strides");
  }

  WindowCall(Builder& builder, SpelledCall call)
      : b_(&builder), call_(std::move(call)), rank_(std::ssize(call_.get<Ints>("strides"))) {
    if (call_.op.find("BackpropInput") != std::string_view::npos) role_ = Role::ToImages;
    if (call_.op.find("BackpropFilter") != std::string_view::npos) role_ = Role::ToFilter;
  }

  Value emit() {
    if (call_.get<std::string>("data_format").starts_with("NC")) return with_channels_last();
    if (!call_.op.starts_with("Conv")) return pool();
    if (call_.op == "Conv2D" && !is_depthwise()) return as_spelled();
    if (!filter_shape().is_known()) {
      b_->refuse(fmt::format("{} with a filter of unknown shape", call_.op));
      return {};
    }
    if (is_dilated()) return without_dilations();
    if (groups() <= 1) return as_spelled();
    return is_depthwise() ? as_depthwise() : group_by_group();
  }

 private:
  /// The operands are (images, filter), (filter, dy) and (images, dy).
  enum class Role : std::uint8_t { Forward, ToImages, ToFilter };

  Value as_spelled() { return emit_as_spelled(*b_, call_)[0]; }

  [[nodiscard]] std::size_t filter_position() const { return role_ == Role::Forward ? 1 : 0; }

  [[nodiscard]] Shape filter_shape() const {
    return role_ == Role::ToFilter ? call_.get<Shape>("filter_sizes")
                                   : call_.operands[filter_position()].shape;
  }

  /// Not positive if it is unknown.
  [[nodiscard]] std::int64_t groups() const {
    const Shape images =
        role_ == Role::ToImages ? call_.get<Shape>("input_sizes") : call_.operands[0].shape;
    const Shape filter = filter_shape();
    if (!images.has_rank() || !filter.is_known() || filter[rank_ - 2] == 0) return 0;
    return images[rank_ - 1] / filter[rank_ - 2];
  }

  [[nodiscard]] bool is_dilated() const {
    return std::ranges::count(call_.get<Ints>("dilations"), 1) != rank_;
  }

  [[nodiscard]] bool is_depthwise() const {
    const auto strides = call_.get<Ints>("strides");
    return rank_ == 4 && groups() > 1 && filter_shape()[2] == 1 && strides[1] == strides[2] &&
           !is_dilated() && dtypes::floating.contains(call_.outputs[0]);
  }

  /// `values` has `width` entries for each axis.
  static Ints permuted(const Ints& values, const Ints& order, std::int64_t width = 1) {
    Ints result;
    for (const std::int64_t axis : order) {
      for (std::int64_t i = 0; i < width; ++i) result.push_back(values[axis * width + i]);
    }
    return result;
  }

  Value transposed(const Value& x, const Ints& order) {
    Value result = b_->op("Transpose", {x, b_->list(order)});
    if (x.shape.has_rank()) result.shape = permuted(x.shape.sizes(), order);
    return result;
  }

  Value with_channels_last() {
    const Ints order = rank_ == 4 ? Ints{0, 2, 3, 1} : Ints{0, 2, 3, 4, 1};
    call_.set("data_format", rank_ == 4 ? "NHWC" : "NDHWC");
    for (const char* name : {"strides", "dilations", "ksize", "explicit_paddings"}) {
      const auto values = call_.get<Ints>(name);
      if (!values.empty()) call_.set(name, permuted(values, order, std::ssize(values) / rank_));
    }
    for (const char* name : {"input_sizes", "orig_input_shape"}) {
      if (!call_.members.contains(name)) continue;
      call_.set(name, Shape(permuted(call_.get<Shape>(name).sizes(), order)));
    }
    const bool has_filter = call_.op.starts_with("Conv") && role_ != Role::ToFilter;
    for (std::size_t i = 0; i < call_.operands.size(); ++i) {
      if (has_filter && i == filter_position()) continue;
      call_.operands[i] = transposed(call_.operands[i], order);
    }
    if (role_ == Role::ToFilter) return emit();
    return transposed(emit(), rank_ == 4 ? Ints{0, 3, 1, 2} : Ints{0, 4, 1, 2, 3});
  }

  /// A dilated filter is a larger one with zeros between its taps.
  Value without_dilations() {
    const auto dilations = call_.get<Ints>("dilations");
    Shape spread = filter_shape();
    Ints steps = Ints(std::vector<int>(dilations.size(), 1));
    call_.set("dilations", steps);
    for (std::int64_t axis = 0; axis < rank_ - 2; ++axis) {
      steps[axis] = dilations[axis + 1];
      spread[axis] = (spread[axis] - 1) * steps[axis] + 1;
    }
    const Value begin = b_->list(std::vector<int>(dilations.size(), 0));
    const Value end = b_->list(spread.sizes());
    if (role_ == Role::ToFilter) {
      call_.set("filter_sizes", spread);
      return b_->op("StridedSlice", {emit(), begin, end, b_->list(steps)});
    }
    Value& filter = call_.operands[filter_position()];
    filter =
        b_->op("StridedSliceGrad", {end, begin, end, b_->list(steps), filter}, {}, filter.dtype);
    filter.shape = spread;
    return emit();
  }

  Value as_depthwise() {
    const Shape grouped = filter_shape();
    const Shape apart = {grouped[0], grouped[1], groups(), grouped[3] / groups()};
    if (role_ == Role::ToFilter) {
      call_.op = "DepthwiseConv2dNativeBackpropFilter";
      call_.set("filter_sizes", apart);
      return b_->op("Reshape", {as_spelled(), b_->list(grouped.sizes())});
    }
    call_.op =
        role_ == Role::Forward ? "DepthwiseConv2dNative" : "DepthwiseConv2dNativeBackpropInput";
    Value& filter = call_.operands[filter_position()];
    filter = b_->op("Reshape", {filter, b_->list(apart.sizes())});
    return as_spelled();
  }

  /// Every operand and the result are cut along their last axes.
  Value group_by_group() {
    const std::int64_t count = groups();
    const Value last = b_->integer(rank_ - 1);
    const auto cut = [&](const Value& x) {
      const std::vector<DType> outputs(static_cast<std::size_t>(count), x.dtype);
      return b_->emit({"Split", {last, x}, {{"num_split", count}}, outputs});
    };
    const Values firsts = cut(call_.operands[0]);
    const Values seconds = cut(call_.operands[1]);
    if (role_ != Role::Forward) {
      const std::string name = role_ == Role::ToImages ? "input_sizes" : "filter_sizes";
      auto sizes = call_.get<Shape>(name);
      sizes[rank_ - 1] /= count;
      call_.set(name, sizes);
    }
    Values parts;
    for (std::size_t group = 0; group < firsts.size(); ++group) {
      call_.operands = {firsts[group], seconds[group]};
      parts.push_back(as_spelled());
    }
    parts.push_back(last);
    return b_->op("ConcatV2", std::move(parts));
  }

  Value pool() {
    if (call_.get<std::string>("padding") != "EXPLICIT") return as_spelled();
    if (call_.op == "MaxPoolGradGrad") b_->refuse("MaxPoolGradGrad with explicit paddings");
    if (!call_.op.starts_with("Avg")) return as_spelled();
    const auto margins = call_.get<Ints>("explicit_paddings");
    const auto padded = [&](const Value& x) { return b_->op("Pad", {x, b_->pairs(margins)}); };
    call_.set("padding", "VALID");
    call_.members.erase("explicit_paddings");
    // Padding doesn't count towards an average, so each is divided by its share of real pixels.
    SpelledCall shares = call_;
    Value& operand = call_.operands[0];
    if (call_.op == "AvgPool") {
      shares.operands = {padded(b_->op("OnesLike", {operand}))};
      operand = padded(operand);
      return b_->op("RealDiv", {as_spelled(), emit_as_spelled(*b_, shares)[0]});
    }
    auto sizes = call_.get<Shape>("orig_input_shape");
    const Value original = b_->list(sizes.sizes());
    const Value one = b_->number(1, operand.dtype);
    shares.op = "AvgPool";
    shares.members.erase("orig_input_shape");
    shares.operands = {padded(b_->op("Fill", {original, one}, {}, one.dtype))};
    operand = b_->op("RealDiv", {operand, emit_as_spelled(*b_, shares)[0]});
    for (const int axis : {1, 2}) sizes[axis] += margins[2 * axis] + margins[2 * axis + 1];
    call_.set("orig_input_shape", sizes);
    return b_->op("Slice", {as_spelled(), b_->list({0, margins[2], margins[4], 0}), original});
  }

  Builder* b_;
  SpelledCall call_;
  std::int64_t rank_;
  Role role_ = Role::Forward;
};

}  // namespace tfe::detail::exporting
