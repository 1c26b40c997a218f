#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/config.hpp"

namespace tfe::detail {

/// What a handle knows of its device. Each handle keeps its anchor alive, which is why handles and
/// contexts may be destroyed in any order.
class Anchor {
 public:
  Anchor(std::string name, std::string_view type) : name_(std::move(name)), type_(type) {}
  Anchor(const Anchor&) = delete;
  Anchor& operator=(const Anchor&) = delete;
  virtual ~Anchor() = default;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The kernel family's name, such as "CPU".
  [[nodiscard]] std::string_view type() const { return type_; }

 private:
  friend class AnchorLease;

  std::atomic<std::int64_t> references_ = 0;
  std::string name_;
  std::string_view type_;
};

/// References to the anchor that this thread used last, taken in bulk, so that making and freeing
/// a tensor needs no atomic operation on a count that all threads share.
class AnchorLease {
 public:
  void retain(Anchor* anchor) noexcept {
    if (anchor == anchor_ && spare_ > 1) [[likely]] {
      --spare_;
    } else {
      renew(anchor);
    }
  }

  void release(Anchor* anchor) noexcept {
    if (anchor == anchor_) [[likely]] {
      ++spare_;
    } else {
      give_back(anchor, 1);
    }
  }

  /// Gives the spare references back, so that an anchor which nothing else holds ends now.
  void end() noexcept { give_back(std::exchange(anchor_, nullptr), std::exchange(spare_, 0)); }

 private:
  static constexpr std::int64_t bulk = 1 << 16;

  struct ThreadExit {
    AnchorLease* lease;
    ~ThreadExit() {
      lease->thread_ended_ = true;
      lease->end();
    }
  };

  [[gnu::noinline]] static void give_back(Anchor* anchor, std::int64_t count) noexcept {
    if (anchor == nullptr) return;
    if (anchor->references_.fetch_sub(count, std::memory_order_acq_rel) == count) delete anchor;
  }

  [[gnu::noinline]] void renew(Anchor* anchor) noexcept {
    if (anchor == nullptr) return;
    anchor->references_.fetch_add(thread_ended_ ? 1 : bulk + 1, std::memory_order_relaxed);
    if (thread_ended_) return;
    thread_local const ThreadExit at_exit{this};
    give_back(std::exchange(anchor_, anchor), std::exchange(spare_, bulk));
  }

  Anchor* anchor_ = nullptr;
  std::int64_t spare_ = 0;
  bool thread_ended_ = false;
};

TFE_DETAIL_PROCESS_WIDE inline constinit thread_local AnchorLease anchor_lease;

/// A shared owner of an anchor; it may be null.
class AnchorPtr {
 public:
  AnchorPtr() = default;
  explicit AnchorPtr(Anchor* anchor) noexcept : anchor_(anchor) { anchor_lease.retain(anchor); }
  AnchorPtr(const AnchorPtr& other) noexcept : AnchorPtr(other.anchor_) {}
  AnchorPtr(AnchorPtr&& other) noexcept : anchor_(std::exchange(other.anchor_, nullptr)) {}
  AnchorPtr& operator=(AnchorPtr other) noexcept {
    std::swap(anchor_, other.anchor_);
    return *this;
  }
  ~AnchorPtr() {
    if (anchor_ != nullptr) anchor_lease.release(anchor_);
  }

  [[nodiscard]] Anchor* get() const { return anchor_; }

 private:
  Anchor* anchor_ = nullptr;
};

}  // namespace tfe::detail
