#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include "tfe/runtime/device.hpp"

namespace tfe::detail {

/// The parts of dead parallel tensors, on their way back to the components. Memory is pooled by the
/// thread that frees it, so parts freed by the caller would pile up there while the components
/// asked the system for fresh pages. Any thread may use it, and none ever waits for it.
class SpentParts {
 public:
  /// Takes those that are plain memory, so that nobody can tell that they are freed late.
  void take(Tensors& parts) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (std::size_t component = 0; lock && component < parts.size(); ++component) {
      const TensorData& part = *data_of(parts[component]);
      if (part.storage != Storage::Inline || !part.has_one_owner()) continue;
      const std::size_t bytes = TensorData::block_offset + part.bytes();
      if (bytes > room_) continue;
      room_ -= bytes;
      parts_.emplace_back(component, std::move(parts[component]));
    }
  }

  /// Calls `receive(component, part)` on each, and forgets them.
  template <class Receive>
  void hand_out(const Receive& receive) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || parts_.empty()) return;
    for (auto& [component, part] : parts_) receive(component, std::move(part));
    parts_.clear();
    room_ = budget;
  }

  /// Frees them, and takes no more.
  void close() {
    const std::lock_guard lock(mutex_);
    parts_.clear();
    room_ = 0;
  }

 private:
  static constexpr std::size_t budget = pool_budget;

  std::mutex mutex_;
  std::vector<std::pair<std::size_t, AnyTensor>> parts_;
  std::size_t room_ = budget;
};

}  // namespace tfe::detail
