#pragma once

// One class serves all of TensorFlow's tables and dtypes, since it keeps keys and values as bytes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tfe/graph/text/elements.hpp"
#include "tfe/runtime/resource.hpp"

namespace tfe::detail::text {

/// The dtype and shape of one key or one value, and how that is packed into bytes.
struct EntryPart {
  DType dtype = DType::Invalid;
  Shape shape{};

  /// The `index`th one in `elements`. The result may point into `buffer`.
  std::string_view packed(const Elements& elements, std::int64_t index, std::string& buffer) const {
    const std::int64_t count = shape.num_elements();
    if (dtype != DType::String) return elements.numbers(index * count, count);
    if (count == 1) return elements[index];
    buffer.clear();
    for (std::int64_t i = index * count; i < (index + 1) * count; ++i) {
      buffer.append(bytes_in(elements[i].size())).append(elements[i]);
    }
    return buffer;
  }

  Status unpack(std::string_view bytes, Output& output) const {
    if (dtype != DType::String || shape.num_elements() == 1) return output.push(bytes);
    while (!bytes.empty()) {
      const auto size = number_in<std::size_t>(bytes);
      TFE_TRY(output.push(bytes.substr(sizeof size, size)));
      bytes.remove_prefix(sizeof size + size);
    }
    return {};
  }

  [[nodiscard]] std::string describe(std::string_view bytes) const {
    if (dtype == DType::String) return in_quotes(bytes);
    return std::to_string(dtype == DType::Int32 ? number_in<std::int32_t>(bytes)
                                                : number_in<std::int64_t>(bytes));
  }
};

/// Packed keys and values, within `Limits::bytes`.
class Entries {
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Map = std::unordered_map<std::string, std::string, Hash, std::equal_to<>>;

 public:
  [[nodiscard]] const Map& all() const { return map_; }

  /// Null if there is none.
  [[nodiscard]] const std::string* find(std::string_view key) const {
    const auto found = map_.find(key);
    return found != map_.end() ? &found->second : nullptr;
  }

  Status put(std::string_view key, std::string_view value) {
    const std::string* const old = find(key);
    const std::size_t freed = old != nullptr ? cost(key, *old) : 0;
    if (cost(key, value) > Limits::bytes - bytes_ + freed) return too_large("the table");
    if (old != nullptr) erase(key);
    bytes_ += cost(key, value);
    map_.emplace(key, value);
    return {};
  }

  /// The same, but a key may only repeat with the value that it has.
  Status put_once(const EntryPart& part, std::string_view key, std::string_view value) {
    const std::string* const present = find(key);
    if (present == nullptr) return put(key, value);
    if (*present == value) return {};
    return fail(Code::FailedPrecondition, "the key {} appears twice, with different values",
                part.describe(key));
  }

  void erase(std::string_view key) {
    const auto found = map_.find(key);
    if (found == map_.end()) return;
    bytes_ -= cost(key, found->second);
    map_.erase(found);
  }

 private:
  static std::size_t cost(std::string_view key, std::string_view value) {
    return sizeof(Map::value_type) + key.size() + value.size();
  }

  Map map_;
  std::size_t bytes_ = 0;
};

/// Any threads may use one at once.
class TFE_DETAIL_PROCESS_WIDE LookupTable {
 public:
  static constexpr std::string_view name = "lookup table";

  struct Layout {
    EntryPart key{};
    EntryPart value{};
    /// If not, it is filled once.
    bool is_mutable = false;
    /// The packed keys with which TensorFlow's dense table marks its free places.
    std::vector<std::string> reserved_keys{};
  };

  explicit LookupTable(Layout layout) : layout_(std::move(layout)) {}

  static Result<AnyTensor> make_handle(const NodeCall& call, Layout layout) {
    auto slot = std::make_unique<ObjectSlot>(resource_kind<LookupTable>);
    slot->fill(std::make_shared<LookupTable>(std::move(layout)));
    return make_resource_handle(std::move(slot), &call.environment.host());
  }

  /// The one that the call's first input refers to.
  static Result<std::shared_ptr<LookupTable>> of(const NodeCall& call) {
    return std::static_pointer_cast<LookupTable>(
        TFE_TRY(object_behind(call.inputs[0], resource_kind<LookupTable>)));
  }

  [[nodiscard]] const Layout& layout() const { return layout_; }

  [[nodiscard]] std::int64_t size() const {
    const std::shared_lock lock(mutex_);
    return std::ssize(entries_.all());
  }

  /// Gives the call the keys' values. `otherwise` is one value, or one for each key.
  Status find(const NodeCall& call, const AnyTensor& keys, const AnyTensor& otherwise) const {
    const Batch batch = TFE_TRY(batch_of(keys));
    const EntryPart& value = layout_.value;
    const Elements defaults = TFE_TRY(Elements::of(otherwise, value.dtype, "the default value"));
    const Shape shape = joined(batch.shape, value.shape);
    if (defaults.shape() != value.shape && defaults.shape() != shape) {
      return invalid_argument("the default value's shape must be {} or {}, got {}", value.shape,
                              shape, defaults.shape());
    }
    // TensorFlow's other tables read only the first default.
    const bool one_each = defaults.shape() == shape && layout_.is_mutable && !is_dense();
    Output output(call, value.dtype);
    TFE_TRY(output.reserve(shape));
    std::string buffer;
    const std::shared_lock lock(mutex_);
    TFE_TRY(check_ready());
    for (std::int64_t i = 0; i < batch.count; ++i) {
      const std::string* const found = entries_.find(TFE_TRY(usable_key(batch, i, buffer)));
      TFE_TRY(value.unpack(
          found != nullptr ? *found : value.packed(defaults, one_each ? i : 0, buffer), output));
    }
    return output.finish(shape);
  }

  Status insert(const NodeCall& call, const AnyTensor& keys, const AnyTensor& values) {
    TFE_TRY(check_mutable());
    const Batch batch = TFE_TRY(batch_of(keys));
    const Elements given = TFE_TRY(values_for(batch, values));
    std::string key_buffer;
    std::string value_buffer;
    const std::lock_guard lock(mutex_);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      if (i % entries_between_polls == 0) TFE_TRY(call.check_stop());
      const std::string_view key = TFE_TRY(usable_key(batch, i, key_buffer));
      TFE_TRY(entries_.put(key, layout_.value.packed(given, i, value_buffer)));
    }
    return {};
  }

  Status remove(const AnyTensor& keys) {
    TFE_TRY(check_mutable());
    const Batch batch = TFE_TRY(batch_of(keys));
    std::string buffer;
    const std::lock_guard lock(mutex_);
    for (std::int64_t i = 0; i < batch.count; ++i) {
      entries_.erase(TFE_TRY(usable_key(batch, i, buffer)));
    }
    return {};
  }

  /// Replaces a mutable table's entries, or gives another its only ones.
  Status assign(const NodeCall& call, const AnyTensor& keys, const AnyTensor& values) {
    const Batch batch = TFE_TRY(batch_of(keys));
    const Elements given = TFE_TRY(values_for(batch, values));
    Entries entries;
    std::string key_buffer;
    std::string value_buffer;
    for (std::int64_t i = 0; i < batch.count; ++i) {
      if (i % entries_between_polls == 0) TFE_TRY(call.check_stop());
      const std::string_view key = layout_.key.packed(batch.keys, i, key_buffer);
      if (is_reserved(key)) continue;
      const std::string_view value = layout_.value.packed(given, i, value_buffer);
      TFE_TRY(layout_.is_mutable ? entries.put(key, value)
                                 : entries.put_once(layout_.key, key, value));
    }
    return assign(std::move(entries));
  }

  /// As in TensorFlow, filling a table again does nothing, and is an error only at another size.
  Status assign(Entries entries) {
    const std::lock_guard lock(mutex_);
    if (layout_.is_mutable || !is_filled_) {
      entries_ = std::move(entries);
      is_filled_ = true;
    } else if (entries.all().size() != entries_.all().size()) {
      return fail(Code::FailedPrecondition, "the table was already initialised with other data");
    }
    return {};
  }

  [[nodiscard]] bool is_filled() const {
    const std::shared_lock lock(mutex_);
    return is_filled_;
  }

  /// Gives the call the keys and the values, in no set order.
  Status export_entries(const NodeCall& call) const {
    Output keys(call, layout_.key.dtype);
    Output values(call, layout_.value.dtype);
    const std::shared_lock lock(mutex_);
    TFE_TRY(check_ready());
    for (const auto& [key, value] : entries_.all()) {
      TFE_TRY(layout_.key.unpack(key, keys));
      TFE_TRY(layout_.value.unpack(value, values));
    }
    const auto shape_for = [&](const Shape& one) {
      return joined({entries_.all().size()}, is_dense() ? Shape{one.num_elements()} : one);
    };
    TFE_TRY(keys.finish(shape_for(layout_.key.shape)));
    return values.finish(shape_for(layout_.value.shape));
  }

 private:
  static constexpr std::int64_t entries_between_polls = 4096;

  struct Batch {
    Elements keys;
    /// Without the axes of one key.
    Shape shape;
    std::int64_t count;
  };

  [[nodiscard]] bool is_dense() const { return !layout_.reserved_keys.empty(); }

  [[nodiscard]] bool is_reserved(std::string_view key) const {
    return std::ranges::find(layout_.reserved_keys, key) != layout_.reserved_keys.end();
  }

  [[nodiscard]] Status check_ready() const {
    if (layout_.is_mutable || is_filled_) return {};
    return fail(Code::FailedPrecondition, "the table isn't initialised; run its initialiser first");
  }

  [[nodiscard]] Status check_mutable() const {
    if (layout_.is_mutable) return {};
    return fail(Code::Unimplemented, "a HashTable can't be changed once it is initialised");
  }

  [[nodiscard]] Result<Batch> batch_of(const AnyTensor& keys) const {
    const Elements elements = TFE_TRY(Elements::of(keys, layout_.key.dtype, "the keys"));
    const int leading = keys.rank() - layout_.key.shape.rank();
    if (leading < 0 || axes_of(keys.shape(), leading, keys.rank()) != layout_.key.shape) {
      return invalid_argument("the keys' shape must end in {}, got {}", layout_.key.shape,
                              keys.shape());
    }
    return Batch{elements, axes_of(keys.shape(), 0, leading),
                 keys.shape().num_elements(0, leading)};
  }

  [[nodiscard]] Result<Elements> values_for(const Batch& batch, const AnyTensor& values) const {
    const Shape& one = layout_.value.shape;
    const Shape shape = joined(batch.shape, one);
    // A dense table is saved as two matrices, whatever the shapes of its keys and values.
    if (values.shape() != shape &&
        !(is_dense() && values.shape() == Shape{batch.count, one.num_elements()})) {
      return invalid_argument("the values' shape must be {}, got {}", shape, values.shape());
    }
    return Elements::of(values, layout_.value.dtype, "the values");
  }

  Result<std::string_view> usable_key(const Batch& batch, std::int64_t index,
                                      std::string& buffer) const {
    const std::string_view key = layout_.key.packed(batch.keys, index, buffer);
    if (!is_reserved(key)) return key;
    return invalid_argument("the table's empty_key and deleted_key can't be used as keys");
  }

  Layout layout_;
  mutable std::shared_mutex mutex_;
  Entries entries_;
  bool is_filled_ = false;
};

}  // namespace tfe::detail::text
