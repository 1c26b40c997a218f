#pragma once

// Runs a whole `Recurrence` in working memory. What depends on no state is computed for a block of
// steps at a time, so the inputs' product is one tall matrix's.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "tfe/core/scratch.hpp"
#include "tfe/graph/ops/tensor_list.hpp"
#include "tfe/graph/passes/fusion/recurrence.hpp"
#include "tfe/ops/elementwise.hpp"

namespace tfe::detail::fusion {

class RecurrenceRun {
  using Term = Recurrence::Term;
  using Kind = Term::Kind;

 public:
  /// Leaves the inputs alone and makes no outputs unless it expects all of them, so that the loop's
  /// own nodes can give their results or errors.
  static Status run(const Recurrence& loop, NodeCall& call) {
    DeviceState& device = call.environment.host();
    CallSite site = call.site;
    site.device = &device;
    const KernelContext context({device.context()->pool, StopSignal::current(site.stop_token)},
                                site);
    const WorkingMemoryScope memory(device.context()->memory.get());
    RecurrenceRun run(loop, call, context);
    if (!run.count_steps() || !run.measure_terms() || !run.check_results()) return {};
    // The nodes hold fewer values at once, so they may yet fit.
    if (const Status ready = run.prepare(); !ready) {
      return code_of(ready) == Code::ResourceExhausted ? Status() : ready;
    }
    for (std::int64_t first = 0; first < run.steps_; first += run.block_) {
      TFE_TRY(run.run_block(first, std::min(run.block_, run.steps_ - first)));
    }
    return run.give_results();
  }

 private:
  /// Enough for a product to run at full speed.
  static constexpr std::int64_t block_rows = 192;
  /// The elements that a block of several steps may take, and those that one step may. A larger
  /// step gains nothing here, and its nodes would reuse their memory.
  static constexpr std::int64_t block_elements = 1 << 22, step_elements = 1 << 24;

  /// Where a term's rows are. A number has no columns.
  struct Place {
    std::int64_t columns = 0, stride = 0;
    float* data = nullptr;
    /// Of a part or a slice, within its operand.
    std::int64_t first_column = 0;
    /// How far its rows move with each step of a block.
    std::int64_t step = 0;
    /// Where a state's next value goes, since another state may yet be given this one.
    float* next = nullptr;
    const float* panels = nullptr;
    /// Where the working memory starts that it has to itself.
    std::int64_t memory_offset = 0;
  };

  RecurrenceRun(const Recurrence& loop, NodeCall& call, const KernelContext& context)
      : loop_(loop), call_(call), context_(context), places_(loop.terms.size()) {}

  [[nodiscard]] std::optional<std::int64_t> read(const Recurrence::Integer& integer) const {
    const AnyTensor& tensor =
        integer.constant.is_null() ? call_.inputs[integer.parameter] : integer.constant;
    if (tensor.dtype() != DType::Int32 || tensor.rank() != 0 || !composed::is_host_array(tensor)) {
      return std::nullopt;
    }
    return View<const std::int32_t>(tensor)[0];
  }

  [[nodiscard]] bool rises(const Recurrence::Integer& integer) const {
    return integer.constant.is_null() && loop_.counts[integer.parameter];
  }

  bool count_steps() {
    steps_ = INT32_MAX;
    for (const auto& [counter, limit] : loop_.bounds) {
      const std::optional<std::int64_t> start = read({.parameter = counter});
      const std::optional<std::int64_t> end = read(limit);
      if (!start || !end) return false;
      steps_ = std::min(steps_, *end - *start);
    }
    for (std::size_t i = 0; i < loop_.counts.size(); ++i) {
      if (loop_.counts[i] && read({.parameter = i}).value_or(INT32_MAX) + steps_ > INT32_MAX) {
        return false;
      }
    }
    return steps_ > 0;
  }

  /// The positions that `index` takes in a list of floats, if all lie within it.
  [[nodiscard]] std::optional<IndexRange> positions(std::size_t parameter,
                                                    const Recurrence::Integer& index) const {
    const lists::Contents* const list = lists::contents_of(call_.inputs[parameter]);
    const std::optional<std::int64_t> first = read(index);
    if (list == nullptr || list->is_optional || list->dtype != DType::Float32 || !first) return {};
    const IndexRange range = {*first, *first + (rises(index) ? steps_ : 1)};
    if (range.begin < 0 || std::cmp_greater(range.end, list->items.size())) return {};
    return range;
  }

  [[nodiscard]] const AnyTensor& item(std::size_t parameter, std::int64_t position) const {
    return lists::contents_of(call_.inputs[parameter])->items[static_cast<std::size_t>(position)];
  }

  bool measure_matrix(const AnyTensor& tensor, Place& place) {
    if (tensor.is_null() || !holds_floats(tensor) || tensor.rank() != 2 ||
        !composed::is_host_array(tensor)) {
      return false;
    }
    if (batch_ == 0) batch_ = tensor.shape()[0];
    if (place.columns == 0) place.columns = tensor.shape()[1];
    return tensor.shape()[0] == batch_ && tensor.shape()[1] == place.columns;
  }

  bool measure_items(const Term& term, Place& place) {
    const std::optional<IndexRange> range = positions(term.parameter, term.index);
    for (std::int64_t at = range ? range->begin : 0; range && at < range->end; ++at) {
      if (!measure_matrix(item(term.parameter, at), place)) return false;
    }
    return range.has_value();
  }

  bool measure_part(const Term& term, std::int64_t whole, Place& place) const {
    const auto& [sizes, axis, count] = term.split;
    if (sizes.empty()) {
      place.columns = whole / count;
      place.first_column = static_cast<std::int64_t>(term.part) * place.columns;
      return whole % count == 0;
    }
    const Result<std::vector<Shape>> parts = ops::SplitV::shape(term.split, {batch_, whole});
    if (!parts) return false;
    for (std::size_t i = 0; i < term.part; ++i) place.first_column += (*parts)[i][1];
    place.columns = (*parts)[term.part][1];
    return place.columns > 0;
  }

  bool measure_slice(const Term& term, std::int64_t whole, Place& place) const {
    SliceRegion region;
    const Result<Shape> shape = region.select(term.slice, {batch_, whole});
    if (!shape || *shape != Shape{batch_, region.counts[1]} || region.counts[0] != batch_ ||
        region.steps[0] != 1 || region.steps[1] != 1) {
      return false;
    }
    place.first_column = region.starts[1];
    place.columns = region.counts[1];
    return place.columns > 0;
  }

  bool measure_elementwise(const Term& term, Place& place) const {
    for (const std::size_t operand : term.operands) {
      const std::int64_t columns = places_[operand].columns;
      if (place.columns == 0) place.columns = columns;
      if (columns != 0 && columns != place.columns) return false;
    }
    return true;
  }

  bool measure(const Term& term, Place& place) {
    const std::int64_t whole = term.operands.empty() ? 0 : places_[term.operands[0]].columns;
    switch (term.kind) {
      case Kind::Constant:
        if (term.is_exact_row || term.constant.size() > 1) place.columns = term.constant.size();
        return true;
      case Kind::State: return measure_matrix(call_.inputs[term.parameter], place);
      case Kind::Item: return measure_items(term, place);
      case Kind::Product:
        place.columns = term.weights->layout().columns();
        return whole == term.weights->layout().depth();
      case Kind::Part: return measure_part(term, whole, place);
      case Kind::Slice: return measure_slice(term, whole, place);
      case Kind::Elementwise: return measure_elementwise(term, place);
    }
    return false;
  }

  bool measure_terms() {
    std::int64_t columns = 0;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (!measure(loop_.terms[i], places_[i]) || places_[i].columns > step_elements) return false;
      columns += places_[i].columns;
    }
    if (columns > step_elements / batch_) return false;
    const std::int64_t rows = std::min(block_rows, block_elements / columns);
    block_ = std::clamp<std::int64_t>(rows / batch_, 1, steps_);
    return true;
  }

  [[nodiscard]] Shape shape_of(std::size_t term) const { return {batch_, places_[term].columns}; }

  [[nodiscard]] bool check_results() const {
    const auto keeps_its_shape = [&](const Recurrence::Carry& carry) {
      return call_.inputs[carry.parameter].shape() == shape_of(carry.term);
    };
    const auto fits = [&](const Recurrence::Store& store) {
      return positions(store.parameter, store.index) &&
             may_equal(lists::contents_of(call_.inputs[store.parameter])->element_shape,
                       shape_of(store.term));
    };
    return std::ranges::all_of(loop_.carries, keeps_its_shape) &&
           std::ranges::all_of(loop_.stores, fits);
  }

  /// The rows of working memory that a term has to itself.
  [[nodiscard]] std::int64_t own_rows(const Term& term) const {
    if (term.is_view()) return 0;
    if (term.kind == Kind::State) return 2 * batch_;
    // A constant's row is repeated, so that a step's whole matrix is one run of its op's loop.
    return term.spans_block() ? block_ * batch_ : batch_;
  }

  Status prepare() {
    constexpr std::int64_t line = 16;
    std::int64_t size = 0;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      places_[i].memory_offset = size;
      size += round_up_to(own_rows(loop_.terms[i]) * places_[i].columns, line);
    }
    memory_ = TFE_TRY(Scratch<float>::allocate(size));
    for (std::size_t i = 0; i < places_.size(); ++i) TFE_TRY(lay_out(loop_.terms[i], places_[i]));
    for (const Recurrence::Store& store : loop_.stores) {
      const Shape shape = {rises(store.index) ? steps_ : 1, batch_, places_[store.term].columns};
      stored_.push_back(TFE_TRY(call_.allocate(DType::Float32, shape)));
    }
    return {};
  }

  Status lay_out(const Term& term, Place& place) {
    float* const memory = memory_.data() + place.memory_offset;
    place.data = memory;
    place.stride = term.is_view() ? places_[term.operands[0]].stride : place.columns;
    if (term.spans_block()) place.step = batch_ * place.stride;
    if (term.kind == Kind::Constant) {
      copy_rows(floats_of(term.constant), 0, place.columns, memory);
    } else if (term.kind == Kind::State) {
      copy_rows(floats_of(call_.inputs[term.parameter]), place.columns, place.columns, memory);
      place.next = memory + batch_ * place.columns;
    } else if (term.kind == Kind::Product) {
      Weights::Packed temporary;
      const AnyTensor& panels = TFE_TRY(term.weights->packed(context_, temporary))->elements;
      place.panels = floats_of(panels);
      if (!temporary.elements.is_null()) panels_.push_back(std::move(temporary.elements));
    }
    return {};
  }

  /// Copies one step's rows to dense ones.
  void copy_rows(const float* from, std::int64_t stride, std::int64_t columns, float* to) const {
    if (columns == 0) return;
    const std::int64_t run = stride == columns ? batch_ * columns : columns;
    for (std::int64_t done = 0; done < batch_ * columns; done += run, from += stride) {
      std::memcpy(to + done, from, static_cast<std::size_t>(run) * sizeof(float));
    }
  }

  /// A term's rows for the step that is `offset` into the block.
  [[nodiscard]] float* rows_of(std::size_t term, std::int64_t offset) const {
    return places_[term].data + offset * places_[term].step;
  }

  void copy_step(std::size_t term, std::int64_t offset, float* to) const {
    copy_rows(rows_of(term, offset), places_[term].stride, places_[term].columns, to);
  }

  Status multiply(std::size_t index, std::int64_t offset, std::int64_t steps) const {
    const Term& term = loop_.terms[index];
    const PanelLayout& layout = term.weights->layout();
    const std::size_t x = term.operands[0];
    const PackedProduct product = {.a = rows_of(x, offset),
                                   .packed_b = places_[index].panels,
                                   .c = places_[index].data,
                                   .rows = {.inner = {steps * batch_, {places_[x].stride, 0}}},
                                   .depth = {.inner = {layout.depth(), {1, 0}}}};
    return PackedMultiplier(context_, layout, product).run();
  }

  void apply(std::size_t index, std::int64_t offset) const {
    const Term& term = loop_.terms[index];
    const std::int64_t columns = places_[index].columns;
    const auto is_dense = [&](std::size_t x) { return places_[x].stride == places_[x].columns; };
    const std::int64_t rows = std::ranges::all_of(term.operands, is_dense) ? 1 : batch_;
    const std::int64_t length = rows == 1 ? batch_ * columns : columns;
    std::array<RunInput, most_elementwise_inputs> runs;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::size_t i = 0; i < term.operands.size(); ++i) {
        const std::size_t x = term.operands[i];
        runs[i] = places_[x].columns == 0
                      ? RunInput{floats_of(loop_.terms[x].constant), true}
                      : RunInput{rows_of(x, offset) + row * places_[x].stride, false};
      }
      term.loop(term.attrs.get(), runs.data(), rows_of(index, offset) + row * columns, length);
    }
  }

  /// Computes a term for `steps` steps, from the one that is `offset` into the block.
  Status compute(std::size_t index, std::int64_t offset, std::int64_t steps) {
    const Term& term = loop_.terms[index];
    if (term.kind == Kind::Product) return multiply(index, offset, steps);
    if (term.kind == Kind::Elementwise) {
      for (std::int64_t i = 0; i < steps; ++i) apply(index, offset + i);
    } else if (term.is_view()) {
      places_[index].data = places_[term.operands[0]].data + places_[index].first_column;
    }
    return {};
  }

  void gather_items(std::size_t index, std::int64_t first, std::int64_t steps) const {
    const Term& term = loop_.terms[index];
    const std::int64_t start = *read(term.index);
    const std::int64_t columns = places_[index].columns;
    for (std::int64_t i = 0; i < steps; ++i) {
      const AnyTensor& next = item(term.parameter, start + (rises(term.index) ? first + i : 0));
      copy_rows(floats_of(next), columns, columns, rows_of(index, i));
    }
  }

  Status run_block(std::int64_t first, std::int64_t steps) {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      if (loop_.terms[i].kind == Kind::Item) gather_items(i, first, steps);
      if (loop_.terms[i].is_ahead) TFE_TRY(compute(i, 0, steps));
    }
    for (std::int64_t offset = 0; offset < steps; ++offset) {
      TFE_TRY(context_.check_stop());
      for (std::size_t i = 0; i < places_.size(); ++i) {
        if (!loop_.terms[i].is_ahead) TFE_TRY(compute(i, offset, 1));
      }
      end_step(first + offset, offset);
    }
    return {};
  }

  void end_step(std::int64_t step, std::int64_t offset) {
    for (std::size_t i = 0; i < stored_.size(); ++i) {
      const auto& [list, term, index] = loop_.stores[i];
      if (!rises(index) && step + 1 < steps_) continue;
      const std::int64_t position = rises(index) ? step : 0;
      copy_step(term, offset,
                View<float>(stored_[i]).data() + position * batch_ * places_[term].columns);
    }
    for (const Recurrence::Carry& carry : loop_.carries) {
      copy_step(carry.term, offset, places_[carry.state].next);
    }
    for (const Recurrence::Carry& carry : loop_.carries) {
      std::swap(places_[carry.state].data, places_[carry.state].next);
    }
  }

  Result<AnyTensor> list_after(const Recurrence::Store& store, const AnyTensor& items) const {
    lists::Contents list = *lists::contents_of(call_.inputs[store.parameter]);
    const IndexRange range = *positions(store.parameter, store.index);
    const Shape shape = shape_of(store.term);
    for (std::int64_t i = 0; i < range.size(); ++i) {
      list.items[static_cast<std::size_t>(range.begin + i)] =
          TFE_TRY(share_buffer(items, shape, context_.site().device, i * shape.num_elements()));
    }
    return lists::make_variant(call_, std::move(list));
  }

  Status give_results() {
    Tensors& outputs = call_.outputs;
    for (std::size_t i = 0; i < loop_.counts.size(); ++i) {
      outputs.push_back(call_.inputs[i]);
      if (!loop_.counts[i]) continue;
      outputs[i] = TFE_TRY(composed::make_integer(call_, *read({.parameter = i}) + steps_));
    }
    for (const Recurrence::Carry& carry : loop_.carries) {
      outputs[carry.parameter] = TFE_TRY(call_.allocate(DType::Float32, shape_of(carry.state)));
      copy_step(carry.state, 0, View<float>(outputs[carry.parameter]).data());
    }
    for (std::size_t i = 0; i < stored_.size(); ++i) {
      outputs[loop_.stores[i].parameter] = TFE_TRY(list_after(loop_.stores[i], stored_[i]));
    }
    return {};
  }

  const Recurrence& loop_;
  NodeCall& call_;
  const KernelContext& context_;
  std::vector<Place> places_;
  std::int64_t steps_ = 0, batch_ = 0, block_ = 0;
  Scratch<float> memory_;
  /// Weights that were packed for this run alone.
  Tensors panels_;
  /// Per store, all that it stores.
  Tensors stored_;
};

}  // namespace tfe::detail::fusion
