#pragma once

// An op from a table, or a traced call, with as much as possible settled before it runs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/environment.hpp"
#include "tfe/graph/graph.hpp"
#include "tfe/graph/moved_strings.hpp"
#include "tfe/runtime/dispatch.hpp"

namespace tfe::detail {

using Operands = SmallVector<Operand, 4>;

/// The attributes that some host inputs last gave. Each caller keeps its own.
struct AttrsMemo {
  std::vector<AnyTensor> host_inputs;
  std::shared_ptr<const void> attrs;
};

/// Any thread may run it.
class BoundOp {
 public:
  explicit BoundOp(TypedCall call) : call_(std::move(call)) {}

  /// For calls with `inputs` tensors, in TensorFlow's order, with lists laid out flat.
  static Result<BoundOp> bind(const Environment& environment, std::string_view name,
                              ByName<AttrValue> attrs, std::size_t inputs) {
    BoundOp op(TypedCall{});
    op.entry_ = OpLookup::entry(environment.ops, name);
    if (!op.entry_) return fail(Code::NotFound, "the op table has no {}", name);
    op.named_ = std::make_shared<const ByName<AttrValue>>(std::move(attrs));
    op.moves_strings_ = moves_strings(name);
    op.placer_ = environment.placer.get();
    TFE_TRY(op.lay_out(inputs));
    if (op.host_.empty()) op.call_.attrs = TFE_TRY(op.read_attrs({}));
    if (op.operands_ == 0 || op.placer_ != nullptr) op.call_.device = environment.device;
    return op;
  }

  /// The op's own name, where it was bound by an alias.
  [[nodiscard]] std::string_view name() const { return some_op().name; }
  /// The op for a traced call's dtype, or else for any dtype.
  [[nodiscard]] const OpInfo& some_op() const {
    return entry_ ? *entry_->devices[0][0] : *call_.op;
  }
  [[nodiscard]] bool is_traced() const { return !entry_; }
  [[nodiscard]] const TypedCall& call() const { return call_; }
  /// Null for a traced call.
  [[nodiscard]] const ByName<AttrValue>* named_attrs() const { return named_.get(); }

  /// Null unless this is `Def`, and has no host inputs left to read.
  template <class Def>
  [[nodiscard]] const typename Def::Attrs* attrs_as() const {
    const OpInfo& op = some_op();
    if (op.name != Def::name || op.borrows_name || op.attrs != &attrs_type<typename Def::Attrs>) {
      return nullptr;
    }
    return static_cast<const typename Def::Attrs*>(call_.attrs.get());
  }

  /// The whole of an elementwise op's kernel when all its operands are floats; null for another op.
  [[nodiscard]] RunLoop float_loop() const {
    if (!entry_) return call_.op->dtype == DType::Float32 ? call_.op->run_loop : nullptr;
    const bool takes_floats = entry_->dtypes.contains(DType::Float32) && host_.empty() &&
                              std::ranges::all_of(entry_->kinds, &KindRule::is_data);
    return takes_floats ? entry_->devices[0][static_cast<std::size_t>(DType::Float32)]->run_loop
                        : nullptr;
  }

  /// Where the inputs are that `run` reads into the attributes, in rising order.
  [[nodiscard]] std::vector<std::size_t> host_positions() const {
    std::vector<std::size_t> positions;
    positions.reserve(host_.size());
    for (const HostInput& input : host_) positions.push_back(input.position);
    return positions;
  }

  /// For a traced call on the placer's GPU.
  void leave_to(const Placer& placer) { placer_ = &placer; }

  /// Reads the host inputs now, so that `run` takes only the others.
  Status fix_host_inputs(std::span<const AnyTensor> values) {
    call_.attrs = TFE_TRY(read_attrs(values));
    host_.clear();
    return {};
  }

  /// `inputs` are as many as it was bound for, less any that are fixed. Donated ones may be
  /// emptied.
  Status run(std::span<Operand> inputs, Tensors& outputs, const CallSite& site,
             AttrsMemo& memo) const {
    if (host_.empty()) [[likely]]
      return run_with(call_.attrs.get(), inputs, outputs, site);
    Operands operands;
    Tensors values;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (values.size() < host_.size() && host_[values.size()].position == i) {
        values.push_back(TFE_TRY(on_host(inputs[i].tensor())));
      } else {
        operands.emplace_back(std::move(inputs[i]));
      }
    }
    if (!memo.attrs || !std::ranges::equal(values, memo.host_inputs, same_elements)) {
      memo.attrs = TFE_TRY(read_attrs({values.data(), values.size()}));
      memo.host_inputs.assign(values.begin(), values.end());
    }
    return run_with(memo.attrs.get(), {operands.data(), operands.size()}, outputs, site);
  }

  /// The same, for a caller that keeps its inputs.
  [[nodiscard]] Result<Tensors> operator()(std::span<const AnyTensor> inputs,
                                           const CallSite& site = {}) const {
    Operands operands;
    for (const AnyTensor& input : inputs) operands.emplace_back(input, false);
    AttrsMemo memo;
    Tensors outputs;
    TFE_TRY(run({operands.data(), operands.size()}, outputs, site, memo));
    return outputs;
  }

  /// Whether two host tensors of numbers are sure to hold the same. Lent memory may have changed.
  static bool same_elements(const AnyTensor& a, const AnyTensor& b) {
    const TensorData& x = *data_of(a);
    const TensorData& y = *data_of(b);
    return x.dtype == y.dtype && dtypes::all.contains(x.dtype) && x.shape == y.shape &&
           y.holder().storage != Storage::Lent &&
           (x.count == 0 || std::memcmp(x.data, y.data, x.bytes()) == 0);
  }

 private:
  struct HostInput {
    std::size_t position;
    const Argument* argument;
  };

  Status lay_out(std::size_t inputs) {
    const std::vector<Argument>& arguments = entry_->arguments;
    const auto lists = static_cast<std::size_t>(std::ranges::count_if(
        arguments, [](const Argument& each) { return !each.length.empty(); }));
    const std::size_t singles = arguments.size() - lists;
    if (inputs < arguments.size() ||
        (lists == 0 ? inputs != singles : (inputs - singles) % lists != 0)) {
      return invalid_argument("it takes {}{} inputs, got {}", lists > 0 ? "at least " : "",
                              arguments.size(), inputs);
    }
    std::size_t position = 0;
    for (const Argument& argument : arguments) {
      if (argument.on_host) host_.push_back({position, &argument});
      position += argument.length.empty() ? 1 : (inputs - singles) / lists;
    }
    operands_ = inputs - host_.size();
    if (entry_->dtype_attribute.empty()) {
      dtype_ = DType::Bool;
    } else if (std::ranges::none_of(entry_->kinds, &KindRule::is_data)) {
      TFE_TRY(read_attr(*named_, entry_->dtype_attribute, dtype_));
    }
    return {};
  }

  [[nodiscard]] Result<std::shared_ptr<const void>> read_attrs(
      std::span<const AnyTensor> values) const {
    ByName<AnyTensor> host_inputs;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!dtypes::all.contains(values[i].dtype())) {
        return invalid_argument("input {} must hold numbers, got {}", host_[i].argument->name,
                                values[i].dtype());
      }
      host_inputs.emplace(host_[i].argument->name, values[i]);
    }
    FieldReader reader(*named_, host_inputs);
    std::shared_ptr<const void> attrs = entry_->read_attrs(reader);
    TFE_TRY(reader.status());
    return attrs;
  }

  // A graph is untrusted, so every call checks the dtypes that the kernel will assume.
  [[nodiscard]] Result<DType> data_type(std::span<const Operand> operands) const {
    DType data = DType::Invalid;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const KindRule& kind = entry_->kinds[std::min(i, entry_->kinds.size() - 1)];
      const DType dtype = operands[i].tensor().dtype();
      if (kind.is_data && data == DType::Invalid) data = dtype;
      const DType wanted = kind.is_data ? data : kind.fixed;
      if (wanted != DType::Invalid && dtype != wanted) [[unlikely]]
        return invalid_argument("operand {} must be {}, got {}", i, wanted, dtype);
    }
    if (data != DType::Invalid) [[likely]]
      return data;
    if (dtype_ != DType::Invalid) return dtype_;
    if (!operands.empty()) return operands.back().tensor().dtype();
    return invalid_argument("attribute {} is missing", entry_->dtype_attribute);
  }

  [[gnu::always_inline]] Status run_with(const void* attrs, std::span<Operand> operands,
                                         Tensors& outputs, const CallSite& site) const {
    Call call = {call_.op, attrs, operands, site};
    call.site.device = static_cast<DeviceState*>(call_.device.get());
    if (!entry_) {
      call.site.location = call_.location;
      if (placer_ != nullptr) [[unlikely]]
        return placer_->run(call, call.op->device_type == Cpu::name ? call.op : nullptr, outputs);
      return dispatch(call, outputs);
    }
    const DType dtype = TFE_TRY(data_type(operands));
    if (!entry_->dtypes.contains(dtype)) [[unlikely]]
      return run_on_strings(dtype, call, outputs);
    call.op = entry_->devices[0][static_cast<std::size_t>(dtype)];
    if (placer_ != nullptr || entry_->devices.size() > 1) [[unlikely]]
      return run_by_family(dtype, call, outputs);
    return dispatch(call, outputs);
  }

  [[gnu::noinline]] Status run_by_family(DType dtype, Call& call, Tensors& outputs) const {
    const DeviceState* const device = placer_ != nullptr ? call.site.device : choose_device(call);
    if (const OpInfo* own = entry_->op_for(device, dtype)) call.op = own;
    if (placer_ == nullptr) return dispatch(call, outputs);
    return placer_->run(call, entry_->op_for(nullptr, dtype), outputs);
  }

  [[gnu::noinline]] Status run_on_strings(DType dtype, Call& call, Tensors& outputs) const {
    if (dtype != DType::String || !moves_strings_ || !entry_->dtypes.contains(DType::Int64)) {
      return invalid_argument("it doesn't take {} tensors", dtype);
    }
    call.op = entry_->devices[0][static_cast<std::size_t>(DType::Int64)];
    if (placer_ != nullptr) TFE_TRY(placer_->send(call, call.site.device->host()));
    return move_strings(call, outputs);
  }

  TypedCall call_;
  std::shared_ptr<const OpEntry> entry_;
  std::shared_ptr<const ByName<AttrValue>> named_;
  /// The environment's, which outlives the op. With one, `call_.device` is its GPU.
  const Placer* placer_ = nullptr;
  std::vector<HostInput> host_;
  std::size_t operands_ = 0;
  /// The op's dtype, where an attribute gives it and no operand does.
  DType dtype_ = DType::Invalid;
  bool moves_strings_ = false;
};

}  // namespace tfe::detail
