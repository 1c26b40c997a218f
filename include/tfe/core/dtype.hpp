#pragma once

// The element types, with their formatters.

#include "tfe/core/element.hpp"
#include "tfe/core/error.hpp"

template <>
struct fmt::formatter<tfe::DType> : tfe::detail::PlainFormatter {
  static auto format(tfe::DType dtype, fmt::format_context& context) {
    return write(tfe::name_of(dtype), context);
  }
};

template <class Format>
struct fmt::formatter<tfe::detail::ShortFloat<Format>> : fmt::formatter<float> {};
