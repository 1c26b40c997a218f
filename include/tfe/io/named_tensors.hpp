#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/core/suggest.hpp"
#include "tfe/io/elements.hpp"

namespace tfe {
namespace detail {

/// One `{"name", tensor}` in a braced list.
struct NamedTensor {
  template <AnyTensorLike X>
  NamedTensor(std::string text, const X& x, Location location = Location::current())
      : name(std::move(text)), tensor(erased_of(x, "NamedTensors", location)), caller(location) {}

  std::string name;
  Result<AnyTensor> tensor;
  Location caller;
};

/// The failure for a name that isn't among the keys of `known`.
template <class Map>
TFE_DETAIL_COLD Failure no_such_tensor(std::string_view name, const Map& known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const auto& entry : known) names.push_back(entry.first);
  return fail(Code::NotFound, "there is no tensor named {}{}", in_quotes(name),
              suggestion(name, names));
}

}  // namespace detail

/// Tensors of any dtypes, sorted by name: what an npz or safetensors file holds. An entry may be an
/// error instead, such as that for a dtype which tfe lacks; `get` and the savers then return it.
class NamedTensors {
 public:
  NamedTensors() = default;
  /// From a list such as `{{"weights", weights}, {"bias", bias}}`.
  NamedTensors(std::initializer_list<detail::NamedTensor> entries) {
    for (const detail::NamedTensor& entry : entries) add(entry.name, entry.tensor, entry.caller);
  }

  /// Adds a tensor, a variable's current value or an `AnyTensor`. A name that is already taken
  /// makes its entry an `AlreadyExists` error.
  template <detail::AnyTensorLike X>
  void add(const std::string& name, const X& tensor, Location caller = Location::current()) {
    const auto [entry, added] = entries_.emplace(name, detail::erased_of(tensor, self, caller));
    if (added) return;
    entry->second = detail::attributed<AnyTensor>(
        fail(Code::AlreadyExists, "two tensors are named {}", detail::in_quotes(name)), self,
        caller);
  }

  /// The tensor of that name, or `NotFound` with the nearest name.
  [[nodiscard]] Result<AnyTensor> get(std::string_view name,
                                      Location caller = Location::current()) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    return detail::attributed<AnyTensor>(detail::no_such_tensor(name, entries_), self, caller);
  }

  /// The same for one whose elements must be `T`; it converts nothing.
  template <Element T, DeviceType Device = Cpu>
  [[nodiscard]] Result<TensorHandle<T, Device>> get(std::string_view name,
                                                    Location caller = Location::current()) const {
    AnyTensor tensor = TFE_TRY(get(name, caller));
    return detail::attributed(detail::concerning(name, as<T, Device>(std::move(tensor))), self,
                              caller);
  }

  /// Whether an entry has that name.
  [[nodiscard]] bool contains(std::string_view name) const { return entries_.contains(name); }
  /// The number of entries.
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  /// Whether there is no entry.
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// Over pairs of a `std::string` and a `Result<AnyTensor>`.
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  /// Past the last entry.
  [[nodiscard]] auto end() const { return entries_.end(); }

 private:
  static constexpr std::string_view self = "NamedTensors";

  std::map<std::string, Result<AnyTensor>, std::less<>> entries_;
};

namespace detail {

struct HostEntry {
  std::string name;
  AnyTensor value;
};

inline Status check_text(std::string_view what, std::string_view text) {
  if (is_utf8(text)) return {};
  return invalid_argument("{} must be UTF-8 text, got {}", what, in_quotes(text));
}

/// Every value in host memory, before any file is touched.
inline Result<std::vector<HostEntry>> entries_to_save(const NamedTensors& tensors,
                                                      const FileCall& call) {
  std::vector<HostEntry> entries;
  entries.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) {
    TFE_TRY(call(check_text("a name", name)));
    AnyTensor value = TFE_TRY(value_to_save(tensor, call));
    entries.push_back({name, std::move(value)});
  }
  return entries;
}

}  // namespace detail
}  // namespace tfe
