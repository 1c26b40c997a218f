#pragma once

// Derives a node from what an op's definition says of itself.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/graph/export/builder.hpp"
#include "tfe/runtime/attr_sink.hpp"

namespace tfe::detail::exporting {

/// A call as tfe has it: host inputs are among the members, and not among the operands.
struct SpelledCall {
  std::string_view op;
  Values operands;
  ByName<AttrValue> members{};
  std::vector<DType> outputs{};
  std::vector<std::string> controls{};

  /// The default if there is no such member.
  template <class Member>
  [[nodiscard]] Member get(std::string_view name) const {
    return attr_or(members, name, Member{}).value_or(Member{});
  }

  void set(const std::string& name, AttrValue value) {
    members.insert_or_assign(name, std::move(value));
  }
};

class MemberCollector final : public AttrSink {
 public:
  /// Stands for the list of the first operand's axes. No host input is a flag otherwise.
  static constexpr bool every_axis = true;

  ByName<AttrValue> members;

 private:
  void take_integer(std::string_view name, std::int64_t value) override { put(name, value); }
  void take_integers(std::string_view name, const Ints& values) override { put(name, values); }
  void take_flag(std::string_view name, bool value) override { put(name, value); }
  void take_dtype(std::string_view name, DType value) override { put(name, value); }
  void take_shape(std::string_view name, const Shape& value) override { put(name, value); }
  void take_every_axis(std::string_view name) override { put(name, every_axis); }
  void take_real(std::string_view name, double value) override { put(name, value); }
  void take_text(std::string_view name, std::string_view value) override { put(name, value); }
  void take_tensor(std::string_view name, const AnyTensor& value) override {
    if (const Result<AnyTensor> tensor = on_host(value)) put(name, *tensor);
  }

  void put(std::string_view name, AttrValue value) { members.emplace(name, std::move(value)); }
};

inline Result<ByName<AttrValue>> members_of(const Call& call) {
  MemberCollector collector;
  OwnedAttrs attrs = TFE_TRY(OwnedAttrs::copy_of(call));
  attrs.show(collector);
  return std::move(collector.members);
}

inline Ints counting_to(std::int64_t count) {
  Ints values;
  for (std::int64_t value = 0; value < count; ++value) values.push_back(value);
  return values;
}

inline Value all_axes_of(Builder& b, const Value& x) {
  if (x.shape.has_rank()) return b.list(counting_to(x.shape.rank()));
  return b.op("Range", {b.integer(0), b.op("Rank", {x}, {}, DType::Int32), b.integer(1)});
}

/// A member, as the constant that TensorFlow takes in its place. A real one becomes a `real`.
inline Value host_input(Builder& b, const SpelledCall& call, const Argument& argument, DType real) {
  const AttrValue& member = call.members.at(argument.name);
  if (member.is_list()) {
    const auto values = call.get<Ints>(argument.name);
    return argument.name == "paddings" || argument.name == "crops" ? b.pairs(values)
                                                                   : b.list(values);
  }
  const AttrValue::Item& item = member.items()[0];
  if (const auto* integer = std::get_if<std::int64_t>(&item)) return b.integer(*integer);
  if (const auto* shape = std::get_if<Shape>(&item)) return b.list(shape->sizes());
  if (const auto* tensor = std::get_if<AnyTensor>(&item)) return b.constant(*tensor);
  if (const auto* number = std::get_if<double>(&item)) return b.number(*number, real);
  return all_axes_of(b, call.operands[0]);
}

/// Every input in the order of `arguments`. What is left of the members are attributes.
inline Values take_inputs(Builder& b, SpelledCall& call, const std::vector<Argument>& arguments,
                          bool exact_reals) {
  const auto on_host = [&](const Argument& each) { return call.members.contains(each.name); };
  const auto lists = std::ranges::count_if(arguments, is_list);
  const auto singles = std::ssize(arguments) - lists - std::ranges::count_if(arguments, on_host);
  Values inputs;
  auto operand = call.operands.begin();
  for (const Argument& argument : arguments) {
    if (on_host(argument)) {
      DType real = exact_reals ? DType::Float64 : dtype_named(argument.type);
      if (real == DType::Invalid) {
        real = argument.type == "T" ? call.operands.back().dtype : DType::Float32;
      }
      inputs.push_back(host_input(b, call, argument, real));
      call.members.erase(argument.name);
    } else {
      const auto wanted = is_list(argument) ? (std::ssize(call.operands) - singles) / lists : 1;
      const auto last = operand + std::clamp(wanted, {0}, call.operands.end() - operand);
      inputs.insert(inputs.end(), operand, last);
      operand = last;
    }
  }
  inputs.insert(inputs.end(), operand, call.operands.end());
  return inputs;
}

/// For a call that TensorFlow's op of that name can make as it is.
inline Values emit_as_spelled(Builder& b, SpelledCall call) {
  Values inputs = take_inputs(b, call, TensorFlowOps::find(call.op)->arguments, false);
  // Empty is every such attribute's default, and some ops that share a definition lack them.
  std::erase_if(call.members, [&](const auto& member) {
    return member.second.items().empty() ||
           (member.second.kind() == "string" && call.get<std::string>(member.first).empty());
  });
  return b.emit({call.op, std::move(inputs), std::move(call.members), std::move(call.outputs),
                 std::move(call.controls)});
}

/// For a custom op, in the form that a table of tfe's takes.
inline Values emit_by_name(Builder& b, SpelledCall call, const OpInfo& op) {
  const OpSpelling spelling = op.spelling != nullptr ? *op.spelling : OpSpelling{};
  const Values inputs = take_inputs(b, call, parse_arguments(spelling.arguments), true);
  Node node = {.name = b.claim("Custom"), .op = std::string(op.name)};
  for (const Value& input : inputs) node.inputs.push_back(input.edge);
  node.controls = std::move(call.controls);
  node.attrs = std::move(call.members);
  node.attrs.emplace(spelling.dtype_attribute.empty() ? "dtype" : spelling.dtype_attribute,
                     op.dtype);
  if (spelling.results.empty()) return b.add(std::move(node), call.outputs);
  return b.add(std::move(node), call.outputs, parse_arguments(spelling.results));
}

}  // namespace tfe::detail::exporting
