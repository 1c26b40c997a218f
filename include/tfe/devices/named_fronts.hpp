#pragma once

#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/devices/held_parts.hpp"

namespace tfe::detail {

/// A custom device's handles to named resources. As on any device a name has one, which makes it
/// one source to a tape. Any thread may use it.
class NamedFronts final : public Extension {
 public:
  static constexpr std::string_view key = "named fronts";

  /// The first handle that had the parts of `fresh`, which nobody else holds yet, if they are all
  /// named resources; else `fresh`.
  AnyTensor unify(const AnyTensor& fresh) {
    const AnyTensor front = front_of_resource(fresh);
    Parts parts;
    for (const AnyTensor& part : held_parts(front)) {
      if (data_of(part)->storage != Storage::Resource) return fresh;
      const auto& slot = static_cast<const ResourceSlot&>(*data_of(part)->payload);
      if (slot.path.empty()) return fresh;
      parts.push_back(&slot);
    }
    if (parts.empty()) return fresh;
    front_state(fresh).path = parts[0]->path;
    const std::lock_guard lock(mutex_);
    return closed_ ? fresh : fronts_.emplace(std::move(parts), fresh).first->second;
  }

  void close() override {
    std::map<Parts, AnyTensor> dropped;
    const std::lock_guard lock(mutex_);
    closed_ = true;
    dropped.swap(fronts_);
  }

 private:
  /// A handle keeps its parts alive, so their addresses aren't reused.
  using Parts = std::vector<const ResourceSlot*>;

  std::mutex mutex_;
  std::map<Parts, AnyTensor> fronts_;
  bool closed_ = false;
};

}  // namespace tfe::detail
