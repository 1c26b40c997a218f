#pragma once

// The element types. CUDA source files read this, so it includes no other library.

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string_view>
#include <type_traits>

#include "tfe/core/float16.hpp"

namespace tfe {

/// Two floats.
using complex64 = std::complex<float>;
/// Two doubles.
using complex128 = std::complex<double>;

/// A tensor's element type at run time. `dtype_of<T>` gives the one for a C++ type.
enum class DType : std::uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
  Resource,  ///< A handle to something mutable, such as a variable.
  String,    ///< Byte strings, which only graphs compute on.
  Variant,   ///< A value that only graphs look into, such as a list of tensors.
  Invalid,   ///< What a null handle reports.
};

namespace detail {

template <class... Types>
struct TypeList {
  static constexpr std::size_t size = sizeof...(Types);

  /// The position of `T`, or `size`.
  template <class T>
  static constexpr std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((std::is_same_v<T, Types> || (++index, false)) || ...));
    return index;
  }
};

/// In the order of `DType`.
using ElementTypes = TypeList<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t,
                              std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, float16,
                              bfloat16, float, double, complex64, complex128>;

struct DTypeFacts {
  std::string_view name;
  std::size_t size;
};

inline constexpr std::array<DTypeFacts, 19> dtype_facts = {{
    {"bool", 1},     {"int8", 1},    {"int16", 2},   {"int32", 4},     {"int64", 8},
    {"uint8", 1},    {"uint16", 2},  {"uint32", 4},  {"uint64", 8},    {"float16", 2},
    {"bfloat16", 2}, {"float32", 4}, {"float64", 8}, {"complex64", 8}, {"complex128", 16},
    {"resource", 0}, {"string", 0},  {"variant", 0}, {"invalid", 0},
}};

constexpr const DTypeFacts& facts_of(DType dtype) {
  return dtype_facts[static_cast<std::size_t>(dtype < DType::Invalid ? dtype : DType::Invalid)];
}

}  // namespace detail

/// A C++ type that a tensor can hold: bool, `std::int8_t` to `std::uint64_t`, `float16`,
/// `bfloat16`, float, double, `complex64` or `complex128`.
template <class T>
concept Element = (detail::ElementTypes::index_of<T>() < detail::ElementTypes::size);

/// The dtype of a C++ type.
template <Element T>
inline constexpr DType dtype_of = static_cast<DType>(detail::ElementTypes::index_of<T>());

/// NumPy's name for a dtype, such as "float32".
constexpr std::string_view name_of(DType dtype) { return detail::facts_of(dtype).name; }

/// The bytes in one element; zero for the dtypes that are no `Element`.
constexpr std::size_t size_of(DType dtype) { return detail::facts_of(dtype).size; }

/// A set of dtypes, such as those that an op allows. Combine sets with `|` and `&`.
struct DTypeSet {
  /// The set of just these.
  constexpr DTypeSet(std::initializer_list<DType> members) {
    for (const DType dtype : members) bits |= 1U << static_cast<unsigned>(dtype);
  }

  /// Whether `dtype` is a member.
  [[nodiscard]] constexpr bool contains(DType dtype) const {
    return dtype < DType::Invalid && ((bits >> static_cast<unsigned>(dtype)) & 1U) != 0;
  }

  /// Their union.
  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
    a.bits |= b.bits;
    return a;
  }

  /// Their intersection.
  friend constexpr DTypeSet operator&(DTypeSet a, DTypeSet b) {
    a.bits &= b.bits;
    return a;
  }

  /// One for each member. It is public so that a set can be a template's argument.
  std::uint32_t bits = 0;
};

/// The usual sets of dtypes.
namespace dtypes {
/// Just bool.
inline constexpr DTypeSet boolean = {DType::Bool};
/// Of 8 to 64 bits.
inline constexpr DTypeSet signed_integer = {DType::Int8, DType::Int16, DType::Int32, DType::Int64};
/// Signed and unsigned.
inline constexpr DTypeSet integer =
    signed_integer | DTypeSet{DType::UInt8, DType::UInt16, DType::UInt32, DType::UInt64};
/// The real floating-point dtypes.
inline constexpr DTypeSet floating = {DType::Float16, DType::BFloat16, DType::Float32,
                                      DType::Float64};
/// Both complex dtypes.
inline constexpr DTypeSet complex = {DType::Complex64, DType::Complex128};
/// The dtypes that have gradients.
inline constexpr DTypeSet inexact = floating | complex;
/// Those that have an order.
inline constexpr DTypeSet real = integer | floating;
/// All but bool.
inline constexpr DTypeSet numeric = real | complex;
/// Every `Element`.
inline constexpr DTypeSet all = numeric | boolean;
}  // namespace dtypes

/// Writes its `name_of`.
template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, DType dtype) {
  return out << name_of(dtype);
}

namespace detail {

/// The dtype that `name_of` calls `name`, or `DType::Invalid`.
constexpr DType dtype_named(std::string_view name) {
  std::size_t index = 0;
  while (index + 1 < dtype_facts.size() && dtype_facts[index].name != name) ++index;
  return static_cast<DType>(index);
}

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

template <class T>
inline constexpr bool is_short_float = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// The type in which arithmetic on `T` is done.
template <class T>
using Computed = std::conditional_t<is_short_float<T>, float, T>;

/// The type of a complex number's parts; any other type itself.
template <class T>
using RealOf = std::conditional_t<std::is_same_v<T, complex64>, float,
                                  std::conditional_t<std::is_same_v<T, complex128>, double, T>>;

/// The complex type whose parts can hold a `T`.
template <class T>
using ComplexOf = std::conditional_t<std::is_same_v<RealOf<T>, double>, complex128, complex64>;

/// The first of `Candidates` that is not void.
template <class... Candidates>
struct FirstOf : std::type_identity<void> {};
template <class First, class... Rest>
struct FirstOf<First, Rest...>
    : std::conditional_t<std::is_void_v<First>, FirstOf<Rest...>, std::type_identity<First>> {};

template <DTypeSet Allowed, class Visitor, class... Types>
void visit_dtype(DType dtype, Visitor& visitor, TypeList<Types...> /*candidates*/) {
  const auto attempt = [&]<class T>(std::type_identity<T> type) {
    if constexpr (Allowed.contains(dtype_of<T>)) {
      if (dtype == dtype_of<T>) visitor(type);
    }
  };
  (attempt(std::type_identity<Types>{}), ...);
}

/// Calls `visitor(std::type_identity<T>{})` with the C++ type of `dtype`, if it is in `Allowed`.
template <DTypeSet Allowed = dtypes::all, class Visitor>
void visit_dtype(DType dtype, Visitor visitor) {
  visit_dtype<Allowed>(dtype, visitor, ElementTypes{});
}

}  // namespace detail
}  // namespace tfe
