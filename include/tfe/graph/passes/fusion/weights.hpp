#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "tfe/cpu/conv/winograd.hpp"
#include "tfe/cpu/gemm/packed.hpp"
#include "tfe/graph/passes/fusion/fused_op.hpp"

namespace tfe::detail::fusion {

/// Weights in the layout of a kernel. The copy is kept from the second use on, so a model that runs
/// once, or whose variables keep changing, doesn't hold its weights twice.
class KeptCopy {
 public:
  struct Copy {
    AnyTensor elements{};
    bool finite = false;
  };

  /// Gives the copy that is kept, or else `temporary`. `fill(float*)` writes `size` elements, and
  /// returns whether they are known to be finite.
  template <class Fill>
  Result<const Copy*> get(const KernelContext& context, std::int64_t size, const Fill& fill,
                          Copy& temporary) const {
    if (is_kept_.load(std::memory_order_acquire)) [[likely]]
      return &kept_;
    temporary.elements = TFE_TRY(context.site().device->allocate(DType::Float32, {size}));
    temporary.finite = TFE_TRY(fill(View<float>(temporary.elements).data()));
    const std::lock_guard lock(mutex_);
    if (std::exchange(was_used_, true) && kept_.elements.is_null()) {
      kept_ = temporary;
      is_kept_.store(true, std::memory_order_release);
    }
    return &temporary;
  }

 private:
  mutable std::atomic<bool> is_kept_ = false;
  mutable std::mutex mutex_;
  mutable bool was_used_ = false;
  mutable Copy kept_;
};

/// A matrix, packed when it is needed.
class Weights {
 public:
  using Packed = KeptCopy::Copy;

  Weights(AnyTensor source, std::int64_t columns, bool transposed)
      : source_(std::move(source)),
        layout_(source_.size() / columns, columns),
        transposed_(transposed) {}

  [[nodiscard]] const AnyTensor& source() const { return source_; }
  [[nodiscard]] const PanelLayout& layout() const { return layout_; }

  /// Only for while the plan is made.
  bool is_finite() {
    if (!finite_) {
      finite_ = std::ranges::all_of(View<const float>(source_).span(),
                                    [](float each) { return std::isfinite(each); });
    }
    return *finite_;
  }

  /// As `layout()` says.
  Result<const Packed*> packed(const KernelContext& context, Packed& temporary) const {
    const auto pack = [&](float* panels) {
      const MatrixRef<float> matrix = {floats_of(source_), transposed_ ? 1 : layout_.columns(),
                                       transposed_ ? layout_.depth() : 1};
      return layout_.pack(context, matrix, panels);
    };
    return panels_.get(context, layout_.size(), pack, temporary);
  }

  /// For a 3×3 filter.
  Result<const Packed*> transformed(const KernelContext& context,
                                    const winograd::FilterLayout& planes, Packed& temporary) const {
    const auto transform = [&](float* target) -> Result<bool> {
      const winograd::FilterRef taps = {floats_of(source_), source_.size() / 9, layout_.columns(),
                                        1};
      TFE_TRY(planes.transform(context, taps, target));
      return false;
    };
    return planes_.get(context, planes.size(layout_.columns()), transform, temporary);
  }

 private:
  AnyTensor source_;
  PanelLayout layout_;
  bool transposed_;
  std::optional<bool> finite_;
  KeptCopy panels_, planes_;
};

/// The weights of a plan's layers. Those that several use, as in an unrolled loop, are packed once.
class WeightStore {
 public:
  /// Of all layers together, since each keeps a scale and a bias per channel.
  static constexpr std::int64_t most_channels = 1 << 22;

  /// Null if the layer has too few channels for the kernels, or too many.
  std::shared_ptr<Weights> find(const AnyTensor& source, std::int64_t channels, bool transposed) {
    if (channels < fewest_vector_channels || channels > channels_left_) return nullptr;
    channels_left_ -= channels;
    auto& weights = known_[{floats_of(source), source.size(), channels, transposed}];
    if (!weights) weights = std::make_shared<Weights>(source, channels, transposed);
    return weights;
  }

 private:
  std::map<std::tuple<const float*, std::int64_t, std::int64_t, bool>, std::shared_ptr<Weights>>
      known_;
  std::int64_t channels_left_ = most_channels;
};

}  // namespace tfe::detail::fusion
