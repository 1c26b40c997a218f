#pragma once

#include <algorithm>
#include <cstdint>

#include "tfe/core/scratch.hpp"
#include "tfe/cpu/gemm/gemm.hpp"
#include "tfe/cpu/softmax.hpp"
#include "tfe/ops/attention.hpp"

namespace tfe {
namespace detail {

/// Attention in blocks of one head's queries, whose scores stay in the cache from the first product
/// to the second.
template <class T>
class AttentionBlocks {
  using Pack = typename Simd<T>::Pack;

 public:
  AttentionBlocks(const KernelContext& context, T scale, View<const T> q, View<const T> k,
                  View<const T> v, View<const T> mask, View<T> y)
      : context_(context), scale_(scale), q_(q), k_(k), v_(v), mask_(mask), y_(y) {}

  Status run() const {
    const std::int64_t units = q_.size() / (queries_ * width_) * blocks_;
    const std::int64_t work = product_work(q_.size() / width_, divide_up(keys_, 8), 2 * width_);
    return context_.parallel_for(
        units, divide_up(units, tasks_for_work(context_.threads(), work)),
        [this](std::int64_t begin, std::int64_t end) { return run_units(begin, end); });
  }

 private:
  [[nodiscard]] Status run_units(std::int64_t begin, std::int64_t end) const {
    const Multiplier<T> multiplier = Multiplier<T>(context_, best_instruction_set()).alone();
    const auto scores = TFE_TRY(Scratch<T>::allocate(block_rows_ * keys_));
    const auto scaled = TFE_TRY(Scratch<T>::allocate(block_rows_ * width_));
    const bool masks = mask_.size() > 1 || mask_[0] != 0;
    const Shape shape = joined(axes_of(q_.shape(), 0, last_), {keys_});
    const Walk mask_walk = broadcast_walk(mask_.shape(), shape);
    const SoftmaxRows<T> rows(context_, {1, keys_});
    for (std::int64_t unit = begin; unit < end; ++unit) {
      const std::int64_t head = unit / blocks_;
      const std::int64_t first = head * queries_ + unit % blocks_ * block_rows_;
      const std::int64_t count = std::min(block_rows_, (head + 1) * queries_ - first);
      const T* const queries = q_.data() + first * width_;
      for_each_pack<T>(0, count * width_, [&](auto load, auto store) {
        store(scaled.data(), load(queries) * Pack(scale_));
      });
      TFE_TRY(multiplier.run(describe_product<T>({count, keys_, width_}, {scaled.data(), width_, 1},
                                                 {k_.data() + head * keys_ * width_, 1, width_},
                                                 scores.data())));
      for (std::int64_t i = 0; i < count; ++i) {
        T* const row = &scores[i * keys_];
        if (masks) add_mask(row, mask_.data() + mask_walk.offset_of((first + i) * keys_));
        rows.normalize(row, rows.largest(row), row);
      }
      TFE_TRY(multiplier.run(
          describe_product<T>({count, value_width_, keys_}, {scores.data(), keys_, 1},
                              {v_.data() + head * keys_ * value_width_, value_width_, 1},
                              y_.data() + first * value_width_)));
    }
    return {};
  }

  void add_mask(T* row, const T* mask) const {
    const bool per_key = mask_.rank() > 0 && mask_.shape()[mask_.rank() - 1] > 1;
    for_each_pack<T>(0, keys_, [=](auto load, auto store) {
      store(row, load(row) + (per_key ? load(mask) : Pack(*mask)));
    });
  }

  const KernelContext& context_;
  T scale_;
  View<const T> q_, k_, v_, mask_;
  View<T> y_;
  int last_ = q_.rank() - 1;
  std::int64_t queries_ = q_.shape()[last_ - 1];
  std::int64_t keys_ = k_.shape()[last_ - 1];
  std::int64_t width_ = q_.shape()[last_];
  std::int64_t value_width_ = v_.shape()[last_];
  std::int64_t block_rows_ = even_block(queries_, 192, 6);
  std::int64_t blocks_ = divide_up(queries_, block_rows_);
};

}  // namespace detail

template <class T>
struct Kernel<detail::BlockedAttention, Cpu, T> {
  static Status run(KernelContext& context, const detail::BlockedAttention::Attrs& attrs,
                    View<const T> q, View<const T> k, View<const T> v, View<const T> mask,
                    View<T> y) {
    return detail::AttentionBlocks<T>(context, static_cast<T>(attrs.scale), q, k, v, mask, y).run();
  }
};

}  // namespace tfe
