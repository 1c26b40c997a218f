#pragma once

// Tensors of any dtype as plain numbers. The checkers compute with these and not with ops, so that
// a faulty kernel can't vouch for itself.

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "tfe/core/view.hpp"
#include "tfe/runtime/operand.hpp"

namespace tfe::detail::kit {

/// Wide enough for an element of any dtype.
using Number = std::complex<long double>;

template <class T>
Number widened(T value) {
  if constexpr (is_complex<T>) {
    return {value.real(), value.imag()};
  } else {
    return {static_cast<long double>(static_cast<Computed<T>>(value))};
  }
}

/// For an integer `T`, the number must be in range.
template <class T>
T narrowed(Number number) {
  if constexpr (is_complex<T>) {
    return T(static_cast<RealOf<T>>(number.real()), static_cast<RealOf<T>>(number.imag()));
  } else if constexpr (std::is_same_v<T, bool>) {
    return number.real() != 0;
  } else {
    return T(static_cast<Computed<T>>(number.real()));
  }
}

/// Reads and writes the elements of one dtype.
struct ElementAccess {
  Number (*read)(const void* elements, std::int64_t index);
  void (*write)(void* elements, std::int64_t index, Number number);
};

template <class T>
inline constexpr ElementAccess access_for = {
    [](const void* from, std::int64_t i) { return widened(static_cast<const T*>(from)[i]); },
    [](void* to, std::int64_t i, Number number) { static_cast<T*>(to)[i] = narrowed<T>(number); }};

template <class... T>
const ElementAccess& access_to(DType dtype, TypeList<T...> /*dtypes*/) {
  static constexpr ElementAccess table[] = {access_for<T>...};
  return table[static_cast<std::size_t>(dtype)];
}

/// An element of a tensor in host memory.
inline Number number_at(const AnyTensor& tensor, std::int64_t index) {
  const TensorData& data = *data_of(tensor);
  return access_to(data.dtype, ElementTypes{}).read(data.data, index);
}

/// A tensor on `device` whose element at each flat position is `number(position)`.
template <class Source>
Result<AnyTensor> tensor_of_numbers(DType dtype, const Shape& shape, DeviceState& device,
                                    const Source& number) {
  AnyTensor tensor = TFE_TRY(allocate_on_host(dtype, shape, nullptr));
  const TensorData& data = *data_of(tensor);
  const auto write = access_to(dtype, ElementTypes{}).write;
  for (std::int64_t i = 0; i < data.count; ++i) write(data.data, i, number(i));
  return place_fresh(std::move(tensor), device);
}

/// The nearest number that a floating-point or complex dtype holds. Other dtypes leave it alone.
inline Number rounded_to(DType dtype, Number number) {
  visit_dtype<dtypes::inexact>(
      dtype, [&]<class T>(std::type_identity<T>) { number = widened(narrowed<T>(number)); });
  return number;
}

inline bool has_nan(Number number) {
  return std::isnan(number.real()) || std::isnan(number.imag());
}

inline bool has_infinity(Number number) {
  return std::isinf(number.real()) || std::isinf(number.imag());
}

/// The spacing of an inexact dtype's numbers.
struct Precision {
  /// The gap above 1.
  double epsilon;
  /// The exponent of the smallest normal number.
  int least_exponent;
  double largest;

  /// The gap above `magnitude`.
  [[nodiscard]] long double ulp(long double magnitude) const {
    const bool normal = magnitude >= std::ldexp(1.0L, least_exponent);
    return std::ldexp(static_cast<long double>(epsilon),
                      normal ? std::ilogb(magnitude) : least_exponent);
  }
};

constexpr Precision precision_of(DType dtype) {
  switch (dtype) {
    case DType::Float16: return {0x1p-10, -14, 65504};
    case DType::BFloat16: return {0x1p-7, -126, 0x1.fep127};
    case DType::Float32:
    case DType::Complex64: return {0x1p-23, -126, 0x1.fffffep127};
    default: return {0x1p-52, -1022, 0x1.fffffffffffffp1023};
  }
}

/// With the fewest digits that tell it from the dtype's other numbers.
inline std::string number_text(DType dtype, Number number) {
  const auto part = [dtype](long double value) {
    if (!dtypes::inexact.contains(dtype)) return fmt::format("{:.20g}", value);
    if (precision_of(dtype).epsilon < 0x1p-23 ||
        std::abs(value) > precision_of(DType::Float32).largest) {
      return fmt::format("{}", static_cast<double>(value));
    }
    return fmt::format("{}", static_cast<float>(value));
  };
  if (dtype == DType::Bool && (number == 0.0L || number == 1.0L)) {
    return number == 1.0L ? "true" : "false";
  }
  if (!dtypes::complex.contains(dtype) && number.imag() == 0) return part(number.real());
  return fmt::format("{}{}{}j", part(number.real()), std::signbit(number.imag()) ? "" : "+",
                     part(number.imag()));
}

/// The coordinates of a flat position, such as "[1,2]".
inline std::string index_text(std::int64_t position, const Shape& shape) {
  Shape index = shape;
  for (int axis = shape.rank(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index.to_string();
}

}  // namespace tfe::detail::kit
