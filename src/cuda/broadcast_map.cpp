// Cuts an elementwise op into launches whose positions fit in 31 bits, which is nearly always one.

#include "broadcast_map.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tfe::detail::gpu {
namespace {

/// A number of elements for each input, and then for the output.
using PerTensor = std::array<std::int64_t, most_elementwise_inputs + 1>;

/// Neighbouring axes of the output along which each input either advances or repeats.
struct MapAxis {
  std::int64_t size;
  PerTensor strides;
};

// Granlund and Montgomery, "Division by Invariant Integers using Multiplication".
MapTerm term_for(std::int64_t divisor, std::int64_t factor) {
  const auto wide = static_cast<std::uint64_t>(divisor);
  const auto shift = static_cast<std::uint32_t>(std::bit_width(wide - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - wide;
  return {static_cast<std::uint32_t>((excess << 32) / wide + 1), shift,
          static_cast<std::uint32_t>(factor)};
}

class BroadcastMap {
 public:
  /// The output must not be empty.
  BroadcastMap(Launch& launch, const MapKernel& kernel, const Call& call, const AnyTensor& output,
               FaultSink sink)
      : launch_(&launch),
        kernel_(&kernel),
        attrs_(call.attrs),
        arity_(call.inputs.size()),
        sink_(sink),
        most_elements_(
            std::min(launch.most_blocks * map_threads * kernel.pack, std::int64_t{1} << 31)) {
    for (std::size_t i = 0; i < arity_; ++i) tensors_[i] = data_of(call.input(i));
    tensors_[arity_] = data_of(output);
    PerTensor passed;
    passed.fill(1);
    const Shape& shape = tensors_[arity_]->shape;
    for (int from_end = 1; from_end <= shape.rank(); ++from_end) {
      MapAxis axis = {shape[shape.rank() - from_end], {}};
      if (axis.size == 1) continue;
      for (std::size_t i = 0; i <= arity_; ++i) {
        const Shape& own = tensors_[i]->shape;
        if (from_end > own.rank() || own[own.rank() - from_end] == 1) continue;
        axis.strides[i] = passed[i];
        passed[i] *= axis.size;
      }
      add_outer(axis);
    }
    if (depth_ == 0) add_outer({1, passed});
  }

  Status run() { return run_block(depth_, {}); }

 private:
  void add_outer(const MapAxis& outer) {
    bool continues = depth_ > 0;
    for (std::size_t i = 0; continues && i < arity_; ++i) {
      continues = (outer.strides[i] == 0) == (axes_[depth_ - 1].strides[i] == 0);
    }
    if (continues) {
      axes_[depth_ - 1].size *= outer.size;
    } else {
      axes_[depth_++] = outer;
    }
  }

  /// The innermost `depth` axes, from `start`.
  Status run_block(std::size_t depth, PerTensor start) {
    const MapAxis& outer = axes_[depth - 1];
    const std::int64_t row = outer.strides[arity_];
    const bool row_fits = row <= most_elements_ && depth <= most_map_axes;
    const std::int64_t rows = row_fits ? most_elements_ / row : 1;
    for (std::int64_t done = 0; done < outer.size; done += rows) {
      TFE_TRY(launch_->check_stop());
      TFE_TRY(row_fits ? run_piece(depth, start, std::min(rows, outer.size - done) * row)
                       : run_block(depth - 1, start));
      for (std::size_t i = 0; i <= arity_; ++i) start[i] += rows * outer.strides[i];
    }
    return {};
  }

  Status run_piece(std::size_t depth, const PerTensor& start, std::int64_t count) {
    MapTarget target = {address(arity_, start), static_cast<std::uint32_t>(count),
                        starts_pack(arity_, start), true, sink_};
    std::array<MapSource, most_elementwise_inputs> sources;
    for (std::size_t i = 0; i < arity_; ++i) {
      sources[i] = source(i, depth, start);
      target.is_plain &= sources[i].access == MapAccess::OnePack && sources[i].term_count == 0;
    }
    return launch_->check(kernel_->launch(*launch_, attrs_, target, sources.data()));
  }

  [[nodiscard]] MapSource source(std::size_t input, std::size_t depth,
                                 const PerTensor& start) const {
    MapSource made{};
    made.data = address(input, start);
    made.step = static_cast<std::uint32_t>(axes_[0].strides[input]);
    bool jumps_within_pack = false;
    for (std::size_t k = 1; k < depth; ++k) {
      // What a step along this axis adds, beyond running on along the one inside it.
      const std::int64_t jump =
          axes_[k].strides[input] - axes_[k - 1].size * axes_[k - 1].strides[input];
      if (jump == 0) continue;
      const std::int64_t period = axes_[k].strides[arity_];
      made.terms[made.term_count++] = term_for(period, jump);
      jumps_within_pack |= period % kernel_->pack != 0;
    }
    if (jumps_within_pack || (made.step == 1 && !starts_pack(input, start))) {
      made.access = MapAccess::EachElement;
    } else {
      made.access = made.step == 1 ? MapAccess::OnePack : MapAccess::OneElement;
    }
    return made;
  }

  [[nodiscard]] void* address(std::size_t tensor, const PerTensor& start) const {
    return static_cast<std::byte*>(tensors_[tensor]->data) +
           static_cast<std::size_t>(start[tensor]) * size_of(tensors_[tensor]->dtype);
  }

  [[nodiscard]] bool starts_pack(std::size_t tensor, const PerTensor& start) const {
    const std::size_t bytes =
        static_cast<std::size_t>(kernel_->pack) * size_of(tensors_[tensor]->dtype);
    return (reinterpret_cast<std::uintptr_t>(address(tensor, start)) & (bytes - 1)) == 0;
  }

  Launch* launch_;
  const MapKernel* kernel_;
  const void* attrs_;
  /// The inputs, and then the output.
  std::array<const TensorData*, most_elementwise_inputs + 1> tensors_{};
  std::size_t arity_;
  FaultSink sink_;
  std::int64_t most_elements_;
  /// Innermost first. Each at least doubles a count that fits in 63 bits.
  std::array<MapAxis, 63> axes_;
  std::size_t depth_ = 0;
};

}  // namespace

Status run_map(KernelContext& context, const MapKernel& kernel, const Call& call,
               const AnyTensor& output) {
  if (output.size() == 0) return {};
  Launch& launch = Launch::of(context);
  FaultSink sink{};
  if (!kernel.integer_rule.empty()) {
    sink = TFE_TRY(launch.expect_faults(
        [rule = kernel.integer_rule](std::int64_t /*position*/, std::int64_t /*value*/) {
          return invalid_argument("{}", rule);
        }));
  }
  return BroadcastMap(launch, kernel, call, output, sink).run();
}

}  // namespace tfe::detail::gpu
