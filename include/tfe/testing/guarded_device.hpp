#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "tfe/runtime/device.hpp"

namespace tfe::detail::kit {

/// A CPU whose tensors start out filled with one byte, have more of it on both sides, and are
/// aligned for their dtype only. A kernel that leaves an output unwritten or reads past an input
/// then gives results that depend on that byte.
class GuardedDevice final : public DeviceState {
 public:
  GuardedDevice(std::shared_ptr<ContextState> context, std::uint8_t filler)
      : DeviceState(std::move(context), Cpu::name, 0, Kind::OwnMemory), filler_(filler) {}

  Result<AnyTensor> allocate(DType dtype, const Shape& shape) override {
    TFE_TRY(check_requested(shape));
    const std::int64_t margin = margin_of(dtype);
    const std::int64_t count = std::min(shape.num_elements(), INT64_MAX - 2 * margin);
    AnyTensor block = TFE_TRY(allocate_on_host(dtype, {count + 2 * margin}, nullptr));
    std::memset(data_of(block)->data, filler_for(dtype), data_of(block)->bytes());
    void* start = bytes_of(block) + static_cast<std::size_t>(margin) * size_of(dtype);
    const std::lock_guard lock(mutex_);
    blocks_.push_back(block);
    return make_header(dtype, shape, this, Storage::Allocated,
                       std::make_unique<Block>(std::move(block)), start);
  }

  Result<AnyTensor> copy_from_host(const AnyTensor& source) override { return duplicate(source); }

  /// Whether the margins of every tensor made so far are as they were.
  [[nodiscard]] bool margins_are_intact() {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(blocks_, [this](const AnyTensor& block) {
      const auto margin =
          margin_of(block.dtype()) * static_cast<std::int64_t>(size_of(block.dtype()));
      const std::uint8_t* begin = bytes_of(block);
      const std::uint8_t* end = begin + data_of(block)->bytes();
      const std::uint8_t filler = filler_for(block.dtype());
      return std::count(begin, begin + margin, filler) + std::count(end - margin, end, filler) ==
             2 * margin;
    });
  }

 private:
  struct Block final : Payload {
    explicit Block(AnyTensor whole) : tensor(std::move(whole)) {}
    AnyTensor tensor;
  };

  /// Odd, and more than a few of the widest vectors.
  static std::int64_t margin_of(DType dtype) {
    return static_cast<std::int64_t>(256 / size_of(dtype)) + 1;
  }

  static std::uint8_t* bytes_of(const AnyTensor& block) {
    return static_cast<std::uint8_t*>(data_of(block)->data);
  }

  [[nodiscard]] std::uint8_t filler_for(DType dtype) const {
    return dtype == DType::Bool ? filler_ & 1 : filler_;
  }

  std::uint8_t filler_;
  std::mutex mutex_;
  std::vector<AnyTensor> blocks_;
};

}  // namespace tfe::detail::kit
