#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tfe/cpu/convert.hpp"
#include "tfe/ops/cast.hpp"

namespace tfe {
namespace detail {

/// The bits of precision in a float or in a complex number's parts; none for other types.
template <class T>
inline constexpr int precision_of =
    std::is_integral_v<T> ? 0 : std::numeric_limits<RealOf<T>>::digits;
template <>
inline constexpr int precision_of<float16> = 11;
template <>
inline constexpr int precision_of<bfloat16> = 8;

template <int Bits, class T>
T without_low_bits(T x) {
  if constexpr (is_complex<T>) {
    return {without_low_bits<Bits>(x.real()), without_low_bits<Bits>(x.imag())};
  } else {
    using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    return math::is_nan(x) ? x : std::bit_cast<T>(std::bit_cast<Word>(x) >> Bits << Bits);
  }
}

template <class From, class To>
void truncate_run(const void* from, void* to, std::int64_t count) {
  constexpr int dropped = precision_of<Computed<From>> - precision_of<To>;
  for (std::int64_t i = 0; i < count; ++i) {
    const auto kept = without_low_bits<dropped, Computed<From>>(static_cast<const From*>(from)[i]);
    static_cast<To*>(to)[i] = To(fn::convert<Computed<To>>(kept));
  }
}

}  // namespace detail

template <class T>
struct Kernel<ops::Cast, Cpu, T> {
  static Status run(KernelContext& context, const ops::Cast::Attrs& attrs, View<const T> x,
                    AnyView y) {
    detail::RunConverter convert = nullptr;
    detail::visit_dtype(y.dtype(), [&]<class To>(std::type_identity<To>) {
      convert = &detail::convert_run<T, To>;
      if constexpr (detail::precision_of<To> > 0 &&
                    detail::precision_of<To> < detail::precision_of<T>) {
        if (attrs.truncate) convert = &detail::truncate_run<T, To>;
      }
    });
    return detail::convert_all(context, convert, x.data(), sizeof(T),
                               detail::data_of(y.tensor())->data,
                               static_cast<std::int64_t>(size_of(y.dtype())), x.size());
  }
};

}  // namespace tfe
