#pragma once

// Ops that read numbers and bytes out of strings.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tfe/graph/text/elements.hpp"
#include "tfe/graph/text/numbers.hpp"

namespace tfe {
namespace detail::text {

struct RawLayout {
  DType dtype;
  bool little_endian;

  static Result<RawLayout> of(const NodeBinding& binding) {
    const DType dtype = TFE_TRY(binding.attr<DType>("out_type"));
    TFE_TRY(check_dtype("out_type", dtype, dtypes::all));
    const bool little_endian = TFE_TRY(binding.attr("little_endian", true));
    return RawLayout{dtype, little_endian};
  }

  /// Reads `length` bytes from each of the first input's strings, with zeros for any it lacks.
  Status decode(const NodeCall& call, std::size_t length) const {
    if (length % size_of(dtype) != 0) {
      return invalid_argument("{} bytes aren't a whole number of {}", length, dtype);
    }
    const auto strings = TFE_TRY(strings_of(call.inputs[0]));
    const Shape shape = joined(call.inputs[0].shape(), {length / size_of(dtype)});
    Output output(call, dtype);
    TFE_TRY(output.reserve(shape));
    const auto part =
        static_cast<std::ptrdiff_t>(size_of(dtype) / (dtypes::complex.contains(dtype) ? 2 : 1));
    for (const std::string& each : strings) {
      std::string bytes = each.substr(0, length);
      bytes.resize(length);
      for (auto at = bytes.begin(); !little_endian && at != bytes.end(); at += part) {
        std::reverse(at, at + part);
      }
      if (dtype == DType::Bool) std::ranges::replace_if(bytes, [](char c) { return c != 0; }, '\1');
      TFE_TRY(output.push(bytes));
    }
    return output.finish(shape);
  }
};

/// TensorFlow has only the alphabet that is safe in URLs.
inline constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

inline std::string to_base64(std::string_view bytes, bool pad) {
  std::string text;
  unsigned held = 0;
  unsigned bits = 0;
  for (const char byte : bytes) {
    held = held << 8U | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 6; bits -= 6) text += base64_digits[held >> (bits - 6) & 63U];
  }
  if (bits > 0) text += base64_digits[held << (6 - bits) & 63U];
  while (pad && text.size() % 4 != 0) text += '=';
  return text;
}

inline Result<std::string> from_base64(std::string_view text) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  if (text.size() % 4 == 1) return invalid_argument("base64 can't be {} digits long", text.size());
  std::string bytes;
  std::size_t held = 0;
  unsigned bits = 0;
  for (const char& c : text) {
    const std::size_t digit = base64_digits.find(c);
    if (digit == std::string_view::npos) {
      return invalid_argument("{} is no digit of web-safe base64, which has - and _ for + and /",
                              in_quotes({&c, 1}));
    }
    held = held << 6U | digit;
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(held >> bits);
  }
  return bytes;
}

}  // namespace detail::text

namespace ops {

struct StringToNumber : detail::GraphOpBase {
  static constexpr std::string_view name = "StringToNumber";
  static constexpr std::string_view arguments = "string_tensor:string";
  static constexpr std::string_view results = "output:out_type";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    namespace text = detail::text;
    const DType dtype =
        TFE_TRY(text::dtype_attr(binding, "out_type", DType::Float32, text::parsed_dtypes));
    return detail::NodeKernel([dtype](detail::NodeCall& call) {
      return text::map_strings(call, dtype,
                               [&](std::string_view each, text::Output& output) -> Status {
                                 return output.push(TFE_TRY(text::parse_element(each, dtype)));
                               });
    });
  }
};

struct DecodeRaw : detail::GraphOpBase {
  static constexpr std::string_view name = "DecodeRaw";
  static constexpr std::string_view arguments = "bytes:string";
  static constexpr std::string_view results = "output:out_type";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto layout = TFE_TRY(detail::text::RawLayout::of(binding));
    return detail::NodeKernel([layout](detail::NodeCall& call) -> Status {
      const auto strings = TFE_TRY(detail::strings_of(call.inputs[0]));
      const std::size_t length = strings.empty() ? 0 : strings[0].size();
      for (const std::string& each : strings) {
        if (each.size() == length) continue;
        return invalid_argument("the strings must have one length, got {} and {}", length,
                                each.size());
      }
      return layout.decode(call, length);
    });
  }
};

struct DecodePaddedRaw : detail::GraphOpBase {
  static constexpr std::string_view name = "DecodePaddedRaw";
  static constexpr std::string_view arguments = "input_bytes:string fixed_length:int32";
  static constexpr std::string_view results = "output:out_type";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto layout = TFE_TRY(detail::text::RawLayout::of(binding));
    return detail::NodeKernel([layout](detail::NodeCall& call) -> Status {
      const std::int64_t length =
          TFE_TRY(detail::text::one_integer(call.inputs[1], "fixed_length"));
      if (length < 1) return invalid_argument("fixed_length must be positive, got {}", length);
      return layout.decode(call, static_cast<std::size_t>(length));
    });
  }
};

struct EncodeBase64 : detail::GraphOpBase {
  static constexpr std::string_view name = "EncodeBase64";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool pad = TFE_TRY(binding.attr("pad", false));
    return detail::NodeKernel([pad](detail::NodeCall& call) {
      return detail::text::map_strings(call, DType::String,
                                       [&](std::string_view bytes, auto& output) {
                                         return output.push(detail::text::to_base64(bytes, pad));
                                       });
    });
  }
};

struct DecodeBase64 : detail::GraphOpBase {
  static constexpr std::string_view name = "DecodeBase64";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:string";

  static Status run(detail::NodeCall& call) {
    namespace text = detail::text;
    return text::map_strings(call, DType::String,
                             [](std::string_view each, text::Output& output) -> Status {
                               return output.push(TFE_TRY(text::from_base64(each)));
                             });
  }
};

}  // namespace ops

namespace detail {
using StringDecodeOps = TypeList<ops::StringToNumber, ops::DecodeRaw, ops::DecodePaddedRaw,
                                 ops::EncodeBase64, ops::DecodeBase64>;
}  // namespace detail

}  // namespace tfe
