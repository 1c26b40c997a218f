#pragma once

// Tensors, variables and `Result`s of them print as NumPy's arrays do, through fmt and iostreams.
// Above 1,000 elements only the first and last three along each axis are shown. "{:.3}" limits the
// decimals, which default to 8. A failure prints as its error.

#include <iosfwd>
#include <string>

#include "tfe/runtime/operand.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {
namespace detail {

inline constexpr int default_precision = 8;

TFE_DETAIL_LINKED std::string text_of(const AnyTensor& tensor, int precision);

template <TensorLike X>
std::string text_of(const X& x, int precision) {
  const Operand operand = make_operand<ElementOf<X>, DeviceOf<X>>(x, Location::current());
  return operand.failure() ? operand.failure()->to_string() : text_of(operand.tensor(), precision);
}

template <class X>
concept Printable = TensorLike<X> || std::is_same_v<X, AnyTensor>;

class TensorFormatter {
 public:
  constexpr auto parse(fmt::format_parse_context& context) {
    const char* at = context.begin();
    if (at == context.end() || *at != '.') return at;
    precision_ = 0;
    // Two digits are plenty; fmt reports whatever is left over.
    for (++at; at != context.end() && precision_ < 10 && *at >= '0' && *at <= '9'; ++at) {
      precision_ = precision_ * 10 + (*at - '0');
    }
    return at;
  }

  template <class X>
  auto format(const X& x, fmt::format_context& context) const {
    return PlainFormatter::write(text_of(x, precision_), context);
  }

 private:
  int precision_ = default_precision;
};

}  // namespace detail

/// Writes a tensor or a variable as NumPy would, or a failure as its error. So does fmt.
template <class Traits, detail::Printable X>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& x) {
  return out << detail::text_of(x, detail::default_precision);
}

}  // namespace tfe

template <>
struct fmt::formatter<tfe::AnyTensor> : tfe::detail::TensorFormatter {};
template <class T, class Device>
struct fmt::formatter<tfe::TensorHandle<T, Device>> : tfe::detail::TensorFormatter {};
template <class T, class Device>
struct fmt::formatter<tfe::Result<tfe::TensorHandle<T, Device>>> : tfe::detail::TensorFormatter {};
template <class T, class Device>
struct fmt::formatter<tfe::Variable<T, Device>> : tfe::detail::TensorFormatter {};
template <class T, class Device>
struct fmt::formatter<tfe::Result<tfe::Variable<T, Device>>> : tfe::detail::TensorFormatter {};

#if !defined(TFE_PRECOMPILED)
#include "tfe/runtime/print.ipp"
#endif
