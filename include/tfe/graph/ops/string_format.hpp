#pragma once

// Ops that print numbers and tensors.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/numbers.hpp"

namespace tfe {
namespace detail::text {

/// A conversion of printf's, without its locale.
struct NumberStyle {
  /// 'f', 'e' or 'g'.
  char notation = 'f';
  /// One of printf's flags, or 0.
  char flag = 0;
  int precision = -1;
  int width = -1;

  [[nodiscard]] std::string padded(std::string text, bool is_number) const {
    const std::size_t missing =
        static_cast<std::size_t>(std::max<std::int64_t>(width - std::ssize(text), 0));
    if (flag == '-') return text.append(missing, ' ');
    if (flag == '0' && is_number) return text.insert(text[0] == '-' ? 1 : 0, missing, '0');
    return text.insert(0, missing, ' ');
  }

  [[nodiscard]] std::string with_sign(const std::string& digits) const {
    return (flag == '+' || flag == ' ') && digits[0] != '-' ? flag + digits : digits;
  }

  [[nodiscard]] std::string digits_of(double real) const {
    const int places = precision < 0 ? 6 : precision;
    const bool keeps_point = flag == '#' && std::isfinite(real);
    std::string text;
    if (notation == 'g' && keeps_point) {
      // Versions of fmt differ from printf here.
      const int decimals = std::max(places - 1, 0);
      text = fmt::format("{:.{}e}", real, decimals);
      const int exponent = *parse_number<int>(text.substr(text.find('e') + 1));
      if (exponent >= -4 && exponent <= decimals)
        text = fmt::format("{:.{}f}", real, decimals - exponent);
    } else {
      text = fmt::format(fmt::runtime(std::string("{:.{}") + notation + '}'), real, places);
    }
    if (keeps_point && text.find('.') == std::string::npos) {
      text.insert(std::min(text.find('e'), text.size()), 1, '.');
    }
    return text;
  }

  template <class T>
  [[nodiscard]] std::string print(T value) const {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (is_complex<T>) {
      return fmt::format("({},{})", print(value.real()), print(value.imag()));
    } else if constexpr (is_integer<T>) {
      const std::string digits = std::to_string(value);
      return padded(std::is_signed_v<T> ? with_sign(digits) : digits, true);
    } else {
      const auto real = static_cast<double>(value);
      return padded(with_sign(digits_of(real)), std::isfinite(real));
    }
  }

  Status operator()(const NodeCall& call) const {
    const Elements input = TFE_TRY(Elements::of(call.inputs[0]));
    if (!dtypes::inexact.contains(input.dtype()) && (notation != 'f' || precision >= 0)) {
      return invalid_argument("only floats take a precision or a notation, got {}", input.dtype());
    }
    Output output(call, DType::String);
    TFE_TRY(output.reserve(input.shape()));
    for (std::int64_t i = 0; i < input.size(); ++i) {
      std::string text;
      if (input.dtype() == DType::String) text = padded(std::string(input[i]), false);
      visit_dtype(input.dtype(), [&]<class T>(std::type_identity<T>) {
        text = print(View<const T>(call.inputs[0])[i]);
      });
      TFE_TRY(output.push(text));
    }
    return output.finish(input.shape());
  }
};

/// In quotes, with C's escapes for ASCII.
inline std::string c_literal(std::string_view text) {
  constexpr std::string_view special = "\n\r\t\"'\\";
  constexpr std::string_view letters = "nrt\"'\\";
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (const std::size_t at = special.find(c); at != std::string_view::npos) {
      literal += {'\\', letters[at]};
    } else if (byte < ' ' || byte == 0x7f) {
      literal += fmt::format("\\{:03o}", byte);
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

/// With the digits that any decimal keeps in its type, or all of them if those lose something.
template <class Real>
std::string exact_digits(Real value) {
  std::string brief =
      fmt::format("{:.{}g}", static_cast<double>(value), std::numeric_limits<Real>::digits10);
  if (parse_number<Real>(brief) == value) return brief;
  return fmt::format("{:.{}g}", static_cast<double>(value),
                     std::numeric_limits<Real>::max_digits10);
}

/// Prints a tensor as `tf.print` does.
class Summary {
 public:
  /// It shows `ends` entries at each end of an axis, or all of them if that is negative.
  Summary(const Elements& tensor, std::int64_t ends, Output& output)
      : tensor_(tensor),
        ends_(ends < 0 ? tensor.size() : std::min(ends, tensor.size())),
        output_(&output) {}

  Status print(int axis = 0, std::int64_t index = 0) const {
    const int rank = tensor_.shape().rank();
    if (axis == rank) return output_->extend(element(index));
    const std::int64_t size = tensor_.shape()[axis];
    const std::string gap = axis + 1 == rank
                                ? " "
                                : std::string(static_cast<std::size_t>(rank - axis - 1), '\n') +
                                      std::string(static_cast<std::size_t>(axis) + 1, ' ');
    TFE_TRY(output_->extend("["));
    for (std::int64_t i = 0; i < size; ++i) {
      if (i == ends_ && size > 2 * ends_) {
        TFE_TRY(output_->extend(gap + "..."));
        i = size - ends_ - 1;
        continue;
      }
      if (i > 0) TFE_TRY(output_->extend(gap));
      TFE_TRY(print(axis + 1, index * size + i));
    }
    return output_->extend("]");
  }

 private:
  [[nodiscard]] std::string element(std::int64_t index) const {
    if (tensor_.dtype() == DType::String) return c_literal(tensor_[index]);
    std::string text = "?";
    visit_dtype<dtypes::real | dtypes::boolean>(
        tensor_.dtype(), [&]<class T>(std::type_identity<T>) {
          const auto value =
              std::bit_cast<T>(number_in<std::array<char, sizeof(T)>>(tensor_[index]));
          if constexpr (std::is_integral_v<T>) {
            text = std::to_string(value);
          } else {
            text = exact_digits<Computed<T>>(value);
          }
        });
    return text;
  }

  Elements tensor_;
  std::int64_t ends_;
  Output* output_;
};

/// `pieces` are the text around the placeholders.
inline Status fill_template(const NodeCall& call, const std::vector<std::string>& pieces,
                            std::int64_t ends) {
  TFE_TRY(check_input_count(call, pieces.size() - 1));
  Output output(call, DType::String);
  TFE_TRY(output.push(pieces[0]));
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    const Elements input = TFE_TRY(Elements::of(call.inputs[i]));
    TFE_TRY(Summary(input, ends, output).print());
    TFE_TRY(output.extend(pieces[i + 1]));
  }
  return output.finish({});
}

}  // namespace detail::text

namespace ops {

struct AsString : detail::GraphOpBase {
  static constexpr std::string_view name = "AsString";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    constexpr std::int64_t widest = detail::text::Limits::width;
    detail::text::NumberStyle style;
    style.precision = TFE_TRY(binding.attr("precision", -1));
    style.width = TFE_TRY(binding.attr("width", -1));
    if (style.precision > widest || style.width > widest) {
      return invalid_argument("the width and precision are at most {}, got {} and {}", widest,
                              style.width, style.precision);
    }
    const bool scientific = TFE_TRY(binding.attr("scientific", false));
    const bool shortest = TFE_TRY(binding.attr("shortest", false));
    if (scientific && shortest) {
      return invalid_argument("it can't be both scientific and shortest");
    }
    if (scientific || shortest) style.notation = scientific ? 'e' : 'g';
    const std::string fill = TFE_TRY(detail::text::string_attr(binding, "fill"));
    if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
      return invalid_argument("fill must be empty, a space, +, -, 0 or #, got {}",
                              detail::in_quotes(fill));
    }
    if (!fill.empty()) style.flag = fill[0];
    return detail::NodeKernel(style);
  }
};

struct StringFormat : detail::GraphOpBase {
  static constexpr std::string_view name = "StringFormat";
  static constexpr std::string_view arguments = "inputs:T*T";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const std::string text = TFE_TRY(detail::text::string_attr(binding, "template", "%s"));
    const std::string mark = TFE_TRY(detail::text::string_attr(binding, "placeholder", "%s"));
    const std::int64_t ends = TFE_TRY(binding.attr<std::int64_t>("summarize", 3));
    if (mark.empty()) return invalid_argument("the placeholder can't be empty");
    std::vector<std::string> pieces;
    for (std::size_t start = 0; start <= text.size();) {
      const std::size_t end = std::min(text.find(mark, start), text.size());
      pieces.push_back(text.substr(start, end - start));
      start = end + mark.size();
    }
    return detail::NodeKernel([pieces, ends](detail::NodeCall& call) {
      return detail::text::fill_template(call, pieces, ends);
    });
  }
};

}  // namespace ops

namespace detail {
using StringFormatOps = TypeList<ops::AsString, ops::StringFormat>;
}  // namespace detail

}  // namespace tfe
