#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/trace/trace.hpp"

namespace tfe::detail::tracing {

/// The payload of a handle that stands for a `TensorSpec`. The handle's data points to it.
struct SpecHolder final : Deferred {
  explicit SpecHolder(std::string parameter) : name(std::move(parameter)) {}

  /// Null unless `tensor` is such a handle.
  static const SpecHolder* of(const AnyTensor& tensor) {
    const TensorData& header = *data_of(tensor);
    return is_deferred(tensor) && header.data == header.payload.get()
               ? static_cast<const SpecHolder*>(header.payload.get())
               : nullptr;
  }

  Result<AnyTensor> resolve() override {
    return invalid_argument("a TensorSpec must be at least as exact as the function's signature");
  }

  std::string name;
};

/// Marks a function whose callable this thread is running.
class ActiveFunction {
 public:
  explicit ActiveFunction(const TraceCache& function)
      : function_(&function), outer_(std::exchange(innermost, opaque(this))) {}
  ActiveFunction(const ActiveFunction&) = delete;
  ActiveFunction& operator=(const ActiveFunction&) = delete;
  ~ActiveFunction() { innermost = outer_; }

  [[nodiscard]] Status check_no_recursion() const {
    for (const ActiveFunction* each = outer_; each != nullptr; each = each->outer_) {
      if (each->function_ != function_) continue;
      return invalid_argument("a traced function can't call itself; use tfe::while_loop");
    }
    return {};
  }

 private:
  TFE_DETAIL_PROCESS_WIDE static inline constinit thread_local ActiveFunction* innermost = nullptr;

  const TraceCache* function_;
  ActiveFunction* outer_;
};

/// A function's traces. One thread at a time makes a trace, while others go on finding theirs.
class TraceCache {
 public:
  using Found = std::shared_ptr<const Specialization>;

  TraceCache(FunctionOptions options, Location made_at)
      : options_(std::move(options)), made_at_(made_at) {}

  [[nodiscard]] const std::string& name() const { return options_.name; }
  [[nodiscard]] Location made_at() const { return made_at_; }
  [[nodiscard]] std::size_t traces_made() const { return traces_made_.load(); }

  [[nodiscard]] Status check_signature(const Flattened& arguments) const {
    if (options_.signature.empty()) return {};
    return check_arguments({arguments.tensors.data(), arguments.tensors.size()},
                           options_.signature);
  }

  /// A trace that is only `to_run` on these arguments may be for their own shapes, if the callable
  /// needs sizes that the signature leaves open.
  Result<Found> find_or_make(Flattened& arguments, const Recipe& recipe, bool to_run) {
    TFE_TRY(check_signature(arguments));
    for (const AnyTensor& tensor : arguments.tensors) TFE_TRY(describe(tensor, arguments.key));
    if (Found found = find(arguments.key)) [[likely]]
      return found;
    const auto is_open = [](const TensorSpec& spec) { return !spec.shape.is_known(); };
    if (!to_run || std::ranges::none_of(options_.signature, is_open)) {
      return make_once(arguments.key, arguments, recipe, options_.signature.empty());
    }
    Key exact = arguments.key;
    for (const AnyTensor& tensor : arguments.tensors)
      describe(TFE_TRY(shape_to_trace(tensor)), exact);
    if (Found found = find(exact)) return found;
    Result<Found> general = make_once(arguments.key, arguments, recipe, false);
    if (code_of(general) != Code::InvalidArgument) return general;
    return make_once(exact, arguments, recipe, true);
  }

 private:
  struct Entry {
    Key key;
    Found specialization;
    std::uint64_t last_use = 0;
  };

  static Result<Shape> shape_to_trace(const AnyTensor& tensor) {
    return SpecHolder::of(tensor) != nullptr ? tensor.shape() : settled_shape(tensor);
  }

  static void describe(const Shape& shape, Key& key) {
    key.push_back(static_cast<std::uint64_t>(shape.rank()));
    for (const std::int64_t size : shape) key.push_back(static_cast<std::uint64_t>(size));
  }

  // A trace keeps its parameters' devices alive, so no other device can have their addresses.
  Status describe(const AnyTensor& tensor, Key& key) const {
    const TensorData& header = *data_of(tensor);
    if (header.dtype == DType::Resource) {
      return invalid_argument("a resource's handle can't be an argument; capture it");
    }
    const SpecHolder* spec = SpecHolder::of(tensor);
    const std::size_t name_length = spec != nullptr ? spec->name.size() : 0;
    key.push_back(reinterpret_cast<std::uintptr_t>(header.device.get()));
    key.push_back(name_length << 8 | static_cast<std::uint64_t>(header.dtype));
    if (spec != nullptr) append_bytes(key, spec->name.data(), name_length);
    if (!options_.signature.empty()) return {};
    if (header.count >= 0) [[likely]] {
      describe(header.shape, key);
    } else {
      describe(TFE_TRY(shape_to_trace(tensor)), key);
    }
    return {};
  }

  /// Null unless there is a trace that is still right.
  Found find(const Key& key) {
    std::unique_lock lock(mutex_);
    const auto entry = std::ranges::find(entries_, key, &Entry::key);
    if (entry == entries_.end()) return nullptr;
    entry->last_use = ++clock_;
    Found found = entry->specialization;
    lock.unlock();
    return found->trace->is_current() ? found : nullptr;
  }

  Result<Found> make_once(const Key& key, const Flattened& arguments, const Recipe& recipe,
                          bool own_shapes) {
    const ActiveFunction active(*this);
    TFE_TRY(active.check_no_recursion());
    const std::lock_guard one_at_a_time(tracing_);
    if (Found found = find(key)) return found;
    Found made = TFE_TRY(make(arguments, recipe, own_shapes));
    traces_made_.fetch_add(1);
    insert(key, made);
    return made;
  }

  Result<Found> make(const Flattened& arguments, const Recipe& recipe, bool own_shapes) const {
    ValueTypes parameters = types_of({arguments.tensors.data(), arguments.tensors.size()});
    std::vector<std::string> names(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (const SpecHolder* spec = SpecHolder::of(arguments.tensors[i])) names[i] = spec->name;
      if (names[i].empty() && !options_.signature.empty()) names[i] = options_.signature[i].name;
      if (own_shapes) {
        parameters[i].shape = TFE_TRY(shape_to_trace(arguments.tensors[i]));
      } else {
        parameters[i].shape = options_.signature[i].shape;
      }
    }
    auto made = std::make_shared<Specialization>();
    const auto routine = [&](std::span<const AnyTensor> symbols) {
      return recipe(symbols, made->form);
    };
    made->trace = TFE_TRY(make_trace(routine, std::move(parameters), names, options_, made_at_));
    return made;
  }

  void insert(const Key& key, const Found& made) {
    if (options_.max_traces == 0) return;
    Entry entry = {key, made};  // Whatever it replaces ends after the lock.
    const std::lock_guard lock(mutex_);
    entry.last_use = ++clock_;
    auto place = std::ranges::find(entries_, key, &Entry::key);
    if (place == entries_.end() && entries_.size() < options_.max_traces) {
      entries_.push_back(std::move(entry));
      return;
    }
    if (place == entries_.end()) place = std::ranges::min_element(entries_, {}, &Entry::last_use);
    std::swap(*place, entry);
  }

  FunctionOptions options_;
  Location made_at_;
  std::atomic<std::size_t> traces_made_ = 0;
  std::mutex tracing_;
  /// Guards what follows.
  std::mutex mutex_;
  std::vector<Entry> entries_;
  std::uint64_t clock_ = 0;
};

}  // namespace tfe::detail::tracing
