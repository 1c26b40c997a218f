#pragma once

// Shows an erased call's attributes to code that doesn't know their C++ type.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "tfe/core/any_tensor.hpp"

namespace tfe::detail {

/// A visitor for `Attrs::describe`. It passes over functions, lists of anything but integers, and
/// optional values that are unset.
class AttrSink {
 public:
  template <class Member>
  void attribute(std::string_view name, const Member& member) {
    if constexpr (std::is_same_v<Member, bool>) {
      take_flag(name, member);
    } else if constexpr (std::is_same_v<Member, DType>) {
      take_dtype(name, member);
    } else if constexpr (std::is_same_v<Member, Shape>) {
      take_shape(name, member);
    } else if constexpr (std::is_same_v<Member, AnyTensor>) {
      take_tensor(name, member);
    } else if constexpr (std::is_integral_v<Member>) {
      take_integer(name, static_cast<std::int64_t>(member));
    } else if constexpr (std::is_floating_point_v<Member>) {
      take_real(name, static_cast<double>(member));
    } else if constexpr (std::is_convertible_v<const Member&, std::string_view>) {
      take_text(name, member);
    } else if constexpr (IntegerRange<Member>) {
      take_integers(name, member);
    } else if constexpr (requires { member.is_all(); }) {
      member.is_all() ? take_every_axis(name) : take_integers(name, member.list());
    } else if constexpr (requires { member.has_value(); }) {
      if (member.has_value()) attribute(name, *member);
    }
  }

  void required(std::string_view name, const auto& member) { attribute(name, member); }
  void host_input(std::string_view name, const auto& member) { attribute(name, member); }
  static void ignored(std::string_view /*name*/) {}

  template <class Enum>
  void choice(std::string_view name, Enum member, std::initializer_list<std::string_view> labels,
              bool /*required*/ = false) {
    const auto index = static_cast<std::size_t>(member);
    if (index < labels.size()) take_text(name, labels.begin()[index]);
  }

 protected:
  ~AttrSink() = default;

 private:
  virtual void take_integer(std::string_view name, std::int64_t value) = 0;
  virtual void take_integers(std::string_view name, const Ints& values) = 0;
  virtual void take_flag(std::string_view name, bool value) { take_integer(name, value ? 1 : 0); }
  virtual void take_dtype(std::string_view name, DType value) {
    take_integer(name, static_cast<std::int64_t>(value));
  }
  virtual void take_shape(std::string_view name, const Shape& value) {
    take_integers(name, value.sizes());
  }
  virtual void take_tensor(std::string_view /*name*/, const AnyTensor& /*value*/) {}
  /// Stands for the list of the first input's axes.
  virtual void take_every_axis(std::string_view name) = 0;
  virtual void take_real(std::string_view name, double value) = 0;
  virtual void take_text(std::string_view name, std::string_view value) = 0;
};

/// Null for attributes that have no names.
template <class Attrs>
constexpr auto attrs_shower() {
  void (*show)(void*, AttrSink&) = nullptr;
  if constexpr (requires(Attrs& attrs, AttrSink& sink) { attrs.describe(sink); }) {
    show = [](void* attrs, AttrSink& sink) { static_cast<Attrs*>(attrs)->describe(sink); };
  }
  return show;
}

}  // namespace tfe::detail
