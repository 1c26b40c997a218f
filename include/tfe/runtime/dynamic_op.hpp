#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/runtime/named_call.hpp"
#include "tfe/runtime/op.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {

/// `Op` by name, over `AnyTensor`. Inputs are TensorFlow's, in its order, so axes and shapes are
/// tensors here. Dtypes and list lengths follow from the inputs, afresh on each run. It needs its
/// table only while it is created or reset. Use it from one thread at a time.
class DynamicOp : public detail::CallSettings {
 public:
  /// `NotFound`, with the nearest name, if the table has no such op.
  static Result<DynamicOp> create(std::string_view name, const OpTable& table,
                                  Location caller = Location::current()) {
    return DynamicOp(name, TFE_TRY(detail::attributed(table.find(name), "DynamicOp", caller)));
  }

  /// Becomes a new op, with no inputs, attributes, device, stop token or step id.
  Status reset(std::string_view name, const OpTable& table, Location caller = Location::current()) {
    *this = TFE_TRY(create(name, table, caller));
    return {};
  }

  /// The op's, as it was asked for.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The names of the op's inputs, in order.
  [[nodiscard]] std::vector<std::string> input_names() const {
    std::vector<std::string> names;
    names.reserve(entry_->arguments.size());
    for (const detail::Argument& argument : entry_->arguments) names.push_back(argument.name);
    return names;
  }

  /// The last value set wins. A name that the op doesn't declare is an error, unless it starts with
  /// an underscore. The value's kind is checked when the op runs.
  Status set_attr(std::string_view name, AttrValue value, Location caller = Location::current()) {
    if (!name.starts_with('_') && std::ranges::count(entry_->attributes, name) == 0) {
      return detail::attributed<void>(
          invalid_argument("it has no attribute \"{}\"{}", name,
                           detail::suggestion(name, entry_->attributes)),
          name_, caller);
    }
    attributes_.insert_or_assign(std::string(name), std::move(value));
    return {};
  }

  /// Sets the attributes that were set on `other` and not here. If this op doesn't declare one of
  /// them, it takes none.
  Status add_attrs(const DynamicOp& other, Location caller = Location::current()) {
    DynamicOp merged = *this;
    for (const auto& [name, value] : other.attributes_) {
      if (!attributes_.contains(name)) TFE_TRY(merged.set_attr(name, value, caller));
    }
    attributes_ = std::move(merged.attributes_);
    return {};
  }

  /// Appends an input: an `AnyTensor`, any typed tensor, or a `Result` of either, whose failure
  /// `execute` then returns. A variable is read; pass its `resource()` to an op that updates it.
  template <detail::AnyTensorLike X>
  DynamicOp& add_input(const X& input, Location caller = Location::current()) {
    return add(std::span(&input, 1), false, caller);
  }

  /// Appends a range of such tensors, as one input that is a list.
  template <class Range>
  DynamicOp& add_input_list(const Range& inputs, Location caller = Location::current()) {
    return add(inputs, true, caller);
  }
  /// The same for a braced list.
  template <detail::AnyTensorLike X>
  DynamicOp& add_input_list(std::initializer_list<X> inputs,
                            Location caller = Location::current()) {
    return add_input_list<std::initializer_list<X>>(inputs, caller);
  }

  /// How many tensors the input of this name takes. For a list that is `NotFound` until the list
  /// has been added or its length set.
  [[nodiscard]] Result<std::int64_t> input_length(std::string_view input,
                                                  Location caller = Location::current()) const {
    return detail::attributed(find_length(input), name_, caller);
  }

  /// Runs the op, and drops its inputs whether or not it succeeds. Everything else stays, so it can
  /// be refilled and run again.
  Result<std::vector<AnyTensor>> execute(Location caller = Location::current()) {
    const std::vector<detail::SuppliedInput> inputs = std::exchange(inputs_, {});
    TFE_TRY(std::exchange(inputs_status_, {}));
    detail::NamedCall call(*entry_, attributes_);
    TFE_TRY(detail::attributed(call.bind(inputs), name_, caller));
    return detail::attributed_if_unnamed(call.run(TFE_TRY(site(caller))), name_, caller);
  }

 private:
  DynamicOp(std::string_view name, OpTable::Entry entry) : name_(name), entry_(std::move(entry)) {}

  template <class Range>
  DynamicOp& add(const Range& inputs, bool is_list, Location caller) {
    inputs_.push_back({{}, is_list});
    for (const auto& input : inputs) {
      const Result<AnyTensor> tensor = detail::erased_of(input, name_, caller);
      if (tensor) inputs_.back().tensors.push_back(*tensor);
      if (!tensor && inputs_status_) inputs_status_ = Failure(tensor.error());
    }
    return *this;
  }

  [[nodiscard]] Result<std::int64_t> find_length(std::string_view input) const {
    const auto argument = std::ranges::find(entry_->arguments, input, &detail::Argument::name);
    if (argument == entry_->arguments.end())
      return invalid_argument("it has no input \"{}\"", input);
    TFE_TRY(inputs_status_);
    detail::NamedCall call(*entry_, attributes_);
    TFE_TRY(call.bind(inputs_));
    return call.length_of(*argument);
  }

  std::string name_;
  OpTable::Entry entry_;
  detail::ByName<AttrValue> attributes_;
  std::vector<detail::SuppliedInput> inputs_;
  Status inputs_status_;
};

}  // namespace tfe
