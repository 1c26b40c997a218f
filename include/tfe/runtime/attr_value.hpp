#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tfe/core/tensor_handle.hpp"

namespace tfe {

/// An attribute that names a function.
struct FunctionName {
  std::string name;  ///< As it was registered.
  /// Whether the names are equal.
  friend bool operator==(const FunctionName&, const FunctionName&) = default;
};

/// The value of an attribute that is set by name: a bool, an integer, a float, a string, a `DType`,
/// a `Shape`, a tensor, a `FunctionName`, or a list of one of these.
class AttrValue {
 public:
  /// One value, or one member of a list.
  using Item =
      std::variant<bool, std::int64_t, double, std::string, DType, Shape, AnyTensor, FunctionName>;

  /// A bool.
  template <std::same_as<bool> Flag>
  AttrValue(Flag value) : items_{Item(value)} {}
  /// An integer of any type.
  template <std::integral Integer>
    requires(!std::is_same_v<Integer, bool>)
  AttrValue(Integer value) : items_{Item(detail::AnyInteger(value).value)} {}
  /// A floating-point number.
  template <std::floating_point Real>
  AttrValue(Real value) : items_{Item(static_cast<double>(value))} {}
  /// Text.
  template <std::convertible_to<std::string_view> Text>
  AttrValue(const Text& value) : items_{Item(std::string(std::string_view(value)))} {}
  /// A dtype.
  AttrValue(DType value) : items_{Item(value)} {}
  /// A shape, which may be partial.
  AttrValue(Shape value) : items_{Item(std::move(value))} {}
  /// A tensor.
  AttrValue(AnyTensor value) : items_{Item(std::move(value))} {}
  /// The same from a typed handle.
  template <class T, class Device>
  AttrValue(const TensorHandle<T, Device>& value) : AttrValue(value.erased()) {}
  /// A function, by its name.
  AttrValue(FunctionName value) : items_{Item(std::move(value))} {}

  /// A list, from `items()` of other values.
  static AttrValue list_of(std::vector<Item> items) {
    AttrValue list = Ints();
    list.items_ = std::move(items);
    return list;
  }

  /// Lists. An empty one suits a list of any kind.
  AttrValue(std::initializer_list<AttrValue> list) : is_list_(true) { append(list); }
  /// A list of integers.
  AttrValue(const Ints& list) : is_list_(true) { append(list); }
  /// A list of anything above.
  template <class X>
  AttrValue(const std::vector<X>& list) : is_list_(true) {
    append(list);
  }

  /// Whether it was made from a list, even of one item.
  [[nodiscard]] bool is_list() const { return is_list_; }
  /// The one value, or the list's.
  [[nodiscard]] const std::vector<Item>& items() const { return items_; }

  /// TensorFlow's name for the kind, such as "int" or "list(type)".
  [[nodiscard]] std::string kind() const {
    constexpr std::array<std::string_view, 8> kinds = {"bool", "int",   "float",  "string",
                                                       "type", "shape", "tensor", "func"};
    const std::string_view item = items_.empty() ? "" : kinds[items_[0].index()];
    return is_list_ ? fmt::format("list({})", item) : std::string(item);
  }

 private:
  template <class List>
  void append(const List& list) {
    for (const typename List::value_type& entry : list) {
      const AttrValue value(entry);
      items_.insert(items_.end(), value.items_.begin(), value.items_.end());
    }
  }

  std::vector<Item> items_;
  bool is_list_ = false;
};

}  // namespace tfe
