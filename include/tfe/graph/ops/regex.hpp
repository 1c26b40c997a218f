#pragma once

// Regular expressions, by the library that TensorFlow uses. They exist only with `TFE_WITH_RE2`.

#if defined(TFE_WITH_RE2)

#include <re2/re2.h>

#include <memory>
#include <string>
#include <string_view>

#include "tfe/graph/text/elements.hpp"

namespace tfe {
namespace detail::text {

using Regex = std::shared_ptr<const RE2>;

inline Result<Regex> compile_regex(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(Limits::regex_bytes);
  Regex regex = std::make_shared<const RE2>(std::string(pattern), options);
  if (regex->ok()) return regex;
  return invalid_argument("{} is no regular expression: {}", in_quotes(pattern),
                          in_quotes(regex->error()));
}

inline Status match_each(const NodeCall& call, const RE2& regex) {
  return map_strings(call, DType::Bool, [&](const std::string& text, Output& output) {
    return output.push(bytes_in(RE2::FullMatch(text, regex)));
  });
}

inline Status replace_in_each(const NodeCall& call, const RE2& regex, const std::string& rewrite,
                              bool everywhere) {
  return map_strings(call, DType::String, [&](std::string text, Output& output) -> Status {
    // Each byte of the rewrite yields one byte for each match, or at most the whole text.
    if (rewrite.size() > Limits::bytes / (text.size() + 1)) return too_large("a replacement");
    if (everywhere) {
      RE2::GlobalReplace(&text, regex, rewrite);
    } else {
      RE2::Replace(&text, regex, rewrite);
    }
    TFE_TRY(call.check_stop());
    return output.push(text);
  });
}

}  // namespace detail::text

namespace ops {

struct StaticRegexFullMatch : detail::GraphOpBase {
  static constexpr std::string_view name = "StaticRegexFullMatch";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:bool";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const std::string pattern = TFE_TRY(binding.attr<std::string>("pattern"));
    const auto regex = TFE_TRY(detail::text::compile_regex(pattern));
    return detail::NodeKernel(
        [regex](detail::NodeCall& call) { return detail::text::match_each(call, *regex); });
  }
};

struct RegexFullMatch : detail::GraphOpBase {
  static constexpr std::string_view name = "RegexFullMatch";
  static constexpr std::string_view arguments = "input:string pattern:string";
  static constexpr std::string_view results = "output:bool";

  static Status run(detail::NodeCall& call) {
    const auto pattern = TFE_TRY(detail::text::one_string(call.inputs[1], "the pattern"));
    const auto regex = TFE_TRY(detail::text::compile_regex(pattern));
    return detail::text::match_each(call, *regex);
  }
};

struct StaticRegexReplace : detail::GraphOpBase {
  static constexpr std::string_view name = "StaticRegexReplace";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const std::string pattern = TFE_TRY(binding.attr<std::string>("pattern"));
    const std::string rewrite = TFE_TRY(binding.attr<std::string>("rewrite"));
    const bool everywhere = TFE_TRY(binding.attr("replace_global", true));
    const auto regex = TFE_TRY(detail::text::compile_regex(pattern));
    return detail::NodeKernel([regex, rewrite, everywhere](detail::NodeCall& call) {
      return detail::text::replace_in_each(call, *regex, rewrite, everywhere);
    });
  }
};

struct RegexReplace : detail::GraphOpBase {
  static constexpr std::string_view name = "RegexReplace";
  static constexpr std::string_view arguments = "input:string pattern:string rewrite:string";
  static constexpr std::string_view results = "output:string";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const bool everywhere = TFE_TRY(binding.attr("replace_global", true));
    return detail::NodeKernel([everywhere](detail::NodeCall& call) -> Status {
      const auto pattern = TFE_TRY(detail::text::one_string(call.inputs[1], "the pattern"));
      const auto rewrite = TFE_TRY(detail::text::one_string(call.inputs[2], "the rewrite"));
      const auto regex = TFE_TRY(detail::text::compile_regex(pattern));
      return detail::text::replace_in_each(call, *regex, std::string(rewrite), everywhere);
    });
  }
};

}  // namespace ops

namespace detail {
using RegexOps = TypeList<ops::StaticRegexFullMatch, ops::RegexFullMatch, ops::StaticRegexReplace,
                          ops::RegexReplace>;
}  // namespace detail

}  // namespace tfe

#endif
