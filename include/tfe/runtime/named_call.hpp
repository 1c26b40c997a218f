#pragma once

// Matches the inputs and attributes of a call by name against its op's entry, and runs it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/op_table.hpp"

namespace tfe::detail {

/// What one `add_input` or `add_input_list` supplied.
struct SuppliedInput {
  std::vector<AnyTensor> tensors;
  bool is_list;
};

class NamedCall {
 public:
  NamedCall(const OpEntry& entry, ByName<AttrValue> attributes)
      : entry_(&entry), attributes_(std::move(attributes)) {}

  /// Gives each argument its tensors, as far as they go.
  Status bind(const std::vector<SuppliedInput>& inputs) {
    auto next = inputs.begin();
    for (const Argument& argument : entry_->arguments) {
      if (next == inputs.end()) return {};
      if (next->is_list && argument.length.empty()) {
        return invalid_argument("input {} is one tensor, got a list", argument.name);
      }
      std::vector<AnyTensor>& tensors = bound_.emplace_back();
      if (next->is_list || argument.length.empty()) {
        tensors = next++->tensors;
      } else {
        const Result<std::int64_t> length = length_of(argument);
        for (; length && next != inputs.end() && !next->is_list &&
               std::cmp_less(tensors.size(), *length);
             ++next) {
          tensors.push_back(next->tensors[0]);
        }
        if (!length) {
          return invalid_argument("input {} is a list: use add_input_list, or set {} first",
                                  argument.name, argument.length);
        }
      }
      TFE_TRY(infer_from(argument, tensors));
    }
    return next == inputs.end() ? Status() : wrong_count("more");
  }

  /// How many tensors an argument takes; `NotFound` for a list whose length nothing has said yet.
  [[nodiscard]] Result<std::int64_t> length_of(const Argument& argument) const {
    std::int64_t length = 1;
    const ByName<AnyTensor> no_inputs;
    FieldReader reader(attributes_, no_inputs);
    if (!argument.length.empty()) reader.required(argument.length, length);
    TFE_TRY(reader.status());
    return length;
  }

  Result<std::vector<AnyTensor>> run(const CallSite& site) {
    if (bound_.size() < entry_->arguments.size()) return wrong_count(std::to_string(bound_.size()));
    ByName<AnyTensor> host_inputs;
    std::vector<Operand> operands;
    for (std::size_t i = 0; i < bound_.size(); ++i) {
      if (entry_->arguments[i].on_host) {
        host_inputs.emplace(entry_->arguments[i].name, bound_[i].at(0));
      } else {
        for (const AnyTensor& tensor : bound_[i]) operands.emplace_back(tensor, false);
      }
    }
    FieldReader reader(attributes_, host_inputs);
    const std::shared_ptr<void> attrs = entry_->read_attrs(reader);
    TFE_TRY(reader.status());
    Call call = {nullptr, attrs.get(), operands, site};
    call.op = TFE_TRY(choose_op(call, TFE_TRY(data_type(operands))));
    Tensors outputs;
    TFE_TRY(dispatch(call, outputs));
    return std::vector<AnyTensor>(outputs.begin(), outputs.end());
  }

 private:
  [[nodiscard]] Failure wrong_count(std::string_view got) const {
    std::string names;
    for (const Argument& argument : entry_->arguments)
      names += (names.empty() ? "" : ", ") + argument.name;
    return invalid_argument("it takes {} inputs ({}), got {}", entry_->arguments.size(), names,
                            got);
  }

  /// Sets an attribute that an input implies, unless it was set, in which case they must agree.
  template <class Value>
  Status infer(const Argument& argument, const std::string& attribute, Value implied) {
    Value known{};
    const AttrValue& value = attributes_.try_emplace(attribute, implied).first->second;
    const bool readable = read_attribute(value, known);
    if (readable && known == implied) return {};
    return invalid_argument("input {} makes {} {}, but an earlier input or set_attr made it {}",
                            argument.name, attribute, implied,
                            readable ? fmt::format("{}", known) : "of kind " + value.kind());
  }

  [[nodiscard]] Status check_listed_dtypes(const Argument& argument,
                                           const std::vector<AnyTensor>& tensors) const {
    const auto set = attributes_.find(argument.type);
    std::vector<DType> listed;
    if (set == attributes_.end() ||
        (read_attribute(set->second, listed) &&
         std::ranges::equal(listed, tensors, {}, {}, &AnyTensor::dtype))) {
      return {};
    }
    return invalid_argument("attribute {} doesn't list the dtypes of input {}", argument.type,
                            argument.name);
  }

  Status infer_from(const Argument& argument, const std::vector<AnyTensor>& tensors) {
    if (tensors.empty())
      return invalid_argument("input {} needs at least one tensor", argument.name);
    // A list whose length and type are one attribute may mix dtypes.
    const bool mixes = argument.length == argument.type;
    if (!argument.length.empty() && !mixes) {
      TFE_TRY(infer(argument, argument.length, static_cast<std::int64_t>(tensors.size())));
    }
    if (mixes) TFE_TRY(check_listed_dtypes(argument, tensors));
    const DType fixed = dtype_named(argument.type);
    for (const AnyTensor& tensor : tensors) {
      if (tensor.is_null()) return null_handle();
      if (fixed == DType::Invalid && !mixes)
        TFE_TRY(infer(argument, argument.type, tensor.dtype()));
      if (fixed != DType::Invalid && tensor.dtype() != fixed) {
        return invalid_argument("input {} must be {}, got {}", argument.name, fixed,
                                tensor.dtype());
      }
    }
    return {};
  }

  /// The op's dtype, once the operands have been checked against the kinds that its kernel takes.
  [[nodiscard]] Result<DType> data_type(const std::vector<Operand>& operands) const {
    const auto single = std::ranges::count(entry_->kinds, false, &KindRule::is_list);
    if (std::cmp_less(operands.size(), single) || (entry_->kinds.empty() && !operands.empty())) {
      return invalid_argument("its definition takes {} operands, but its `arguments` give {}",
                              single, operands.size());
    }
    std::optional<DType> data;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const KindRule& kind = entry_->kinds[std::min(i, entry_->kinds.size() - 1)];
      const DType dtype = operands[i].tensor().dtype();
      if (kind.is_data && !data) data = dtype;
      const DType wanted = kind.is_data ? *data : kind.fixed;
      if (wanted != DType::Invalid && dtype != wanted) {
        return invalid_argument("operand {} must be {}, got {}", i, wanted, dtype);
      }
    }
    if (data) return *data;
    if (entry_->dtype_attribute.empty()) return DType::Bool;
    const ByName<AnyTensor> no_inputs;
    FieldReader reader(attributes_, no_inputs);
    DType dtype = operands.empty() ? DType::Invalid : operands.back().tensor().dtype();
    // Indices into a resource say nothing of what it holds.
    if (std::ranges::count(entry_->kinds, DType::Resource, &KindRule::fixed) == 0 &&
        dtypes::all.contains(dtype)) {
      return dtype;
    }
    reader.required(entry_->dtype_attribute, dtype);
    TFE_TRY(reader.status());
    return dtype;
  }

  [[nodiscard]] Result<const OpInfo*> choose_op(const Call& call, DType dtype) const {
    if (!entry_->dtypes.contains(dtype))
      return invalid_argument("it doesn't take {} tensors", dtype);
    const DeviceState* device = choose_device(call);
    if (const OpInfo* op = entry_->op_for(device, dtype)) return op;
    return fail(Code::NotFound, "this table has no {} kernels for it that take {}",
                device != nullptr ? device->type() : Cpu::name, dtype);
  }

  const OpEntry* entry_;
  ByName<AttrValue> attributes_;
  std::vector<std::vector<AnyTensor>> bound_;
};

}  // namespace tfe::detail
