#pragma once

// The members of a plain struct, as a tuple of references.

#include <cstddef>
#include <tuple>
#include <type_traits>

namespace tfe::detail::tracing {

inline constexpr std::size_t most_members = 8;

/// Converts to anything. It is only ever named, in unevaluated code.
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class X, class... Known>
constexpr std::size_t member_count() {
  if constexpr (requires { X{Known()..., AnyMember()}; }) {
    return member_count<X, Known..., AnyMember>();
  } else {
    return sizeof...(Known);
  }
}

template <class X>
auto tie_members(X& x) {
  constexpr std::size_t count = member_count<std::remove_const_t<X>>();
  static_assert(count >= 1 && count <= most_members,
                "A struct that a traced callable takes or returns has one to eight members.");
  if constexpr (count == 1) {
    auto& [a] = x;
    return std::tie(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = x;
    return std::tie(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = x;
    return std::tie(a, b, c);
  } else if constexpr (count == 4) {
    auto& [a, b, c, d] = x;
    return std::tie(a, b, c, d);
  } else if constexpr (count == 5) {
    auto& [a, b, c, d, e] = x;
    return std::tie(a, b, c, d, e);
  } else if constexpr (count == 6) {
    auto& [a, b, c, d, e, f] = x;
    return std::tie(a, b, c, d, e, f);
  } else if constexpr (count == 7) {
    auto& [a, b, c, d, e, f, g] = x;
    return std::tie(a, b, c, d, e, f, g);
  } else {
    auto& [a, b, c, d, e, f, g, h] = x;
    return std::tie(a, b, c, d, e, f, g, h);
  }
}

}  // namespace tfe::detail::tracing
