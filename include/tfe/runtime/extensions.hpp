#pragma once

// Lets optional features keep state in a context or device, at no cost to programs without them.

#include <atomic>
#include <string_view>
#include <utility>

#include "tfe/core/result.hpp"

namespace tfe::detail {

/// Keeps the first failure, except that any other beats a cancellation, which it may have caused.
inline void keep_cause(Status& kept, const Status& next) {
  if (next) return;
  if (kept || (code_of(kept) == Code::Cancelled && code_of(next) != Code::Cancelled)) kept = next;
}

/// A derived class has a unique `static constexpr std::string_view key`.
class Extension {
 public:
  Extension() = default;
  Extension(const Extension&) = delete;
  Extension& operator=(const Extension&) = delete;
  virtual ~Extension() = default;

  /// Called on every extension before `close` is on any, to wake work that another may wait for.
  virtual void interrupt() {}

  /// Called when the context ends, perhaps more than once and while other threads still use it.
  /// Tensors keep their device and context alive, so any that it holds must go here.
  virtual void close() {}

  /// Waits for the ops that it has queued, and clears and returns their error.
  virtual Status drain() { return {}; }

 private:
  friend class Extensions;

  std::string_view key_;
  Extension* older_ = nullptr;
};

/// One extension of each type, made on first use. Any thread may use it.
class Extensions {
 public:
  Extensions() = default;
  Extensions(const Extensions&) = delete;
  Extensions& operator=(const Extensions&) = delete;
  ~Extensions() {
    for (Extension* next = newest_.load(); next != nullptr;)
      delete std::exchange(next, next->older_);
  }

  /// Null if it was never asked for.
  template <class Feature>
  [[nodiscard]] Feature* find() const {
    return static_cast<Feature*>(find(newest_.load(), Feature::key));
  }

  /// One that is made after `close` is closed at once.
  template <class Feature>
  Feature& get() {
    auto* found = find<Feature>();
    return found != nullptr ? *found : static_cast<Feature&>(add(new Feature, Feature::key));
  }

  /// Drains each, and returns one of their errors.
  Status drain() {
    Status chosen;
    for (Extension* each = newest_.load(); each != nullptr; each = each->older_) {
      keep_cause(chosen, each->drain());
    }
    return chosen;
  }

  void close() {
    closed_.store(true);
    for (Extension* each = newest_.load(); each != nullptr; each = each->older_) each->interrupt();
    for (Extension* each = newest_.load(); each != nullptr; each = each->older_) each->close();
  }

 private:
  static Extension* find(Extension* first, std::string_view key) {
    while (first != nullptr && first->key_ != key) first = first->older_;
    return first;
  }

  TFE_DETAIL_COLD Extension& add(Extension* fresh, std::string_view key) {
    fresh->key_ = key;
    fresh->older_ = newest_.load();
    do {
      if (Extension* rival = find(fresh->older_, key)) {
        delete fresh;
        return *rival;
      }
    } while (!newest_.compare_exchange_weak(fresh->older_, fresh));
    if (closed_.load()) fresh->close();
    return *fresh;
  }

  std::atomic<Extension*> newest_ = nullptr;
  std::atomic<bool> closed_ = false;
};

}  // namespace tfe::detail
