#pragma once

// Carries an erased call's attributes, exactly, to or from another process.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

#include "tfe/core/any_tensor.hpp"

namespace tfe::detail {

/// A visitor for `Attrs::describe`, and for `Attrs::describe_own`, which names the members that
/// TensorFlow has no attribute for. A writer's `exchange` reads its argument, and a reader's
/// replaces it.
class AttrExchange {
 public:
  template <class Attrs>
  void whole(Attrs& attrs) {
    constexpr bool named = requires { attrs.describe(*this); };
    constexpr bool has_own = requires { attrs.describe_own(*this); };
    if constexpr (named) attrs.describe(*this);
    if constexpr (has_own) attrs.describe_own(*this);
    if constexpr (!named && !has_own && !std::is_empty_v<Attrs>) refuse("has no `describe`");
  }

  template <class Member>
  void attribute(std::string_view name, Member&& member) {
    begin_field(name);
    if constexpr (std::is_lvalue_reference_v<Member> &&
                  !std::is_const_v<std::remove_reference_t<Member>>) {
      value(member);
    } else {
      refuse("is no member that can be set");
    }
  }

  void required(std::string_view name, auto&& member) {
    attribute(name, static_cast<decltype(member)>(member));
  }
  void host_input(std::string_view name, auto&& member) {
    attribute(name, static_cast<decltype(member)>(member));
  }
  static void ignored(std::string_view /*name*/) {}

  template <class Enum>
  void choice(std::string_view name, Enum& member, std::initializer_list<std::string_view> labels,
              bool /*required*/ = false) {
    begin_field(name);
    member = static_cast<Enum>(exchange_label(static_cast<std::size_t>(member), labels));
  }

 protected:
  ~AttrExchange() = default;

 private:
  template <class Member>
  void value(Member& member) {
    if constexpr (std::is_integral_v<Member>) {
      auto wide = static_cast<std::int64_t>(member);
      exchange(wide);
      member = static_cast<Member>(wide);
      if (static_cast<std::int64_t>(member) != wide) refuse("is out of range");
    } else if constexpr (std::is_floating_point_v<Member>) {
      auto wide = static_cast<double>(member);
      exchange(wide);
      member = static_cast<Member>(wide);
    } else if constexpr (requires { this->exchange(member); }) {
      exchange(member);
    } else if constexpr (requires { member.is_all(); }) {
      Ints list = member.list();
      if (exchange_count(member.is_all() ? 0 : 1) == 0) {
        member = Member::all();
      } else {
        exchange(list);
        member = list;
      }
    } else if constexpr (requires { member.has_value(), member.emplace(); }) {
      if (exchange_count(member.has_value() ? 1 : 0) == 0) return member.reset();
      value(member.has_value() ? *member : member.emplace());
    } else if constexpr (requires { member.resize(0), *member.data(); }) {
      member.resize(exchange_count(member.size()));
      for (auto& item : member) value(item);
    } else if constexpr (requires { requires std::is_same_v<decltype(member.value), bool>; }) {
      value(member.value);
    } else {
      refuse("has a type that can't be sent");
    }
  }

  virtual void begin_field(std::string_view name) = 0;
  virtual void exchange(std::int64_t& value) = 0;
  virtual void exchange(double& value) = 0;
  virtual void exchange(std::string& value) = 0;
  virtual void exchange(DType& value) = 0;
  virtual void exchange(Ints& values) = 0;
  virtual void exchange(Shape& value) = 0;
  virtual void exchange(AnyTensor& value) = 0;
  /// The length of a list, or of an optional value.
  virtual std::size_t exchange_count(std::size_t count) = 0;
  virtual std::size_t exchange_label(std::size_t index,
                                     std::initializer_list<std::string_view> labels) = 0;
  /// `fault` completes a sentence about the current field, or about the whole if there is none.
  virtual void refuse(std::string_view fault) = 0;
};

}  // namespace tfe::detail
