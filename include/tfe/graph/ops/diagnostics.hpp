#pragma once

// Ops that check, print or time a graph.

#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tfe/graph/graph_op.hpp"
#include "tfe/io/bytes.hpp"

namespace tfe {
namespace detail::state {

/// Text from a model, without the control characters that a terminal would obey.
inline std::string printable(std::string_view text) {
  std::string shown(text);
  for (char& letter : shown) {
    const auto byte = static_cast<unsigned char>(letter);
    if ((byte < ' ' && letter != '\n' && letter != '\t') || byte == 0x7f) letter = '?';
  }
  return shown;
}

inline Result<std::string> element_text(const AnyTensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::String) {
    constexpr std::size_t longest = 2000;
    return TFE_TRY(strings_of(tensor))[static_cast<std::size_t>(index)].substr(0, longest);
  }
  std::string text;
  visit_dtype(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
    const T value = View<const T>(tensor)[index];
    if constexpr (is_complex<T>) {
      text = fmt::format("({},{})", value.real(), value.imag());
    } else if constexpr (is_short_float<T>) {
      text = fmt::format("{}", static_cast<float>(value));
    } else {
      text = fmt::format("{}", +value);
    }
  });
  return text;
}

/// Each tensor's first `wanted` elements, or all if that is negative, in brackets.
inline Result<std::string> summary_of(std::span<const AnyTensor> tensors, std::int64_t wanted,
                                      std::string_view between) {
  constexpr std::size_t longest = 1 << 16;
  std::string text;
  for (const AnyTensor& each : tensors) {
    const AnyTensor tensor = TFE_TRY(on_host(each));
    const bool has_elements =
        tensor.dtype() == DType::String || dtypes::all.contains(tensor.dtype());
    const std::int64_t size = has_elements ? tensor.size() : 0;
    text.append(text.empty() ? "" : between).append("[");
    std::int64_t shown = 0;
    for (; shown < size && shown != wanted && text.size() < longest; ++shown) {
      text.append(shown > 0 ? " " : "").append(TFE_TRY(element_text(tensor, shown)));
    }
    text += shown < size ? "...]" : "]";
  }
  return printable(text);
}

inline void print_text(std::FILE* stream, const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

}  // namespace detail::state

namespace ops {

struct Assert : detail::GraphOpBase {
  static constexpr std::string_view name = "Assert";
  static constexpr std::string_view arguments = "condition:bool data:T*T";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static constexpr bool passes_tensors_on = true;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto wanted = TFE_TRY(binding.attr<std::int64_t>("summarize", 3));
    return detail::NodeKernel([wanted](detail::NodeCall& call) -> Status {
      const AnyTensor condition = TFE_TRY(detail::on_host(call.inputs[0]));
      if (condition.size() != 1 || condition.rank() > 1) {
        return invalid_argument("the condition must be a scalar, got shape {}", condition.shape());
      }
      if (View<const bool>(condition)[0]) return {};
      return invalid_argument("assertion failed: {}", TFE_TRY(detail::state::summary_of(
                                                          call.inputs.subspan(1), wanted, " ")));
    });
  }
};

/// To the standard error stream.
struct Print : detail::GraphOpBase {
  static constexpr std::string_view name = "Print";
  static constexpr std::string_view arguments = "input:T data:U*U";
  static constexpr std::string_view results = "output:T";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static constexpr bool passes_tensors_on = true;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto message = detail::state::printable(TFE_TRY(binding.attr("message", std::string())));
    const auto first = TFE_TRY(binding.attr<std::int64_t>("first_n", -1));
    const auto wanted = TFE_TRY(binding.attr<std::int64_t>("summarize", 3));
    const auto runs = std::make_shared<std::atomic<std::int64_t>>(0);
    return detail::NodeKernel([=](detail::NodeCall& call) -> Status {
      if (first < 0 || (*runs)++ < first) {
        const auto data = TFE_TRY(detail::state::summary_of(call.inputs.subspan(1), wanted, ""));
        detail::state::print_text(stderr, message + data + "\n");
      }
      call.outputs.push_back(std::move(call.inputs[0]));
      return {};
    });
  }
};

/// To one of the standard streams, and never to a file.
struct PrintV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "PrintV2";
  static constexpr std::string_view arguments = "input:string";
  static constexpr std::string_view results{};
  static constexpr detail::Effects effects = detail::Effects::ChangesState;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto stream = TFE_TRY(binding.attr("output_stream", std::string("stderr")));
    const auto end = TFE_TRY(binding.attr("end", std::string("\n")));
    if (stream != "stdout" && stream != "stderr" && !stream.starts_with("log(")) {
      return fail(Code::PermissionDenied, "a model may print only to stdout or stderr, got {}",
                  detail::in_quotes(stream));
    }
    return detail::NodeKernel([=](detail::NodeCall& call) -> Status {
      if (call.inputs[0].rank() != 0) {
        return invalid_argument("the text must be a scalar, got shape {}", call.inputs[0].shape());
      }
      const std::string text = TFE_TRY(detail::strings_of(call.inputs[0]))[0] + end;
      detail::state::print_text(stream == "stdout" ? stdout : stderr,
                                detail::state::printable(text));
      return {};
    });
  }
};

struct CheckNumerics : detail::GraphOpBase {
  static constexpr std::string_view name = "CheckNumerics";
  static constexpr std::array<std::string_view, 1> aliases = {"CheckNumericsV2"};
  static constexpr std::string_view arguments = "tensor:T";
  static constexpr std::string_view results = "output:T";
  static constexpr detail::Effects effects = detail::Effects::ChangesState;
  static constexpr bool passes_tensors_on = true;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto message = TFE_TRY(binding.attr("message", std::string()));
    return detail::NodeKernel([message](detail::NodeCall& call) -> Status {
      const AnyTensor tensor = TFE_TRY(detail::on_host(call.inputs[0]));
      if (!dtypes::floating.contains(tensor.dtype())) {
        return invalid_argument("it doesn't take {} tensors", tensor.dtype());
      }
      std::string_view found;
      detail::visit_dtype<dtypes::floating>(tensor.dtype(), [&]<class T>(std::type_identity<T>) {
        for (const T value : View<const T>(tensor)) {
          if (std::isnan(static_cast<double>(value))) found = "NaN";
          if (found.empty() && std::isinf(static_cast<double>(value))) found = "Inf";
        }
      });
      if (!found.empty()) {
        return invalid_argument("{}: the tensor has {} values", detail::in_quotes(message), found);
      }
      call.outputs.push_back(std::move(call.inputs[0]));
      return {};
    });
  }
};

/// It stops the gradient, and the executor makes asking for that an error.
struct PreventGradient : detail::GraphOpBase {
  static constexpr std::string_view name = "PreventGradient";
  static constexpr std::string_view arguments = "input:T";
  static constexpr std::string_view results = "output:T";
  static constexpr std::string_view uses = "StopGradient";
  static constexpr bool passes_tensors_on = true;

  static Status run(detail::NodeCall& call) {
    call.outputs.push_back(TFE_TRY(call.compute(uses, {call.inputs[0]})));
    return {};
  }
};

/// Tensors are immutable, so there is nothing to copy.
struct DeepCopy : detail::GraphOpBase {
  static constexpr std::string_view name = "DeepCopy";
  static constexpr std::string_view arguments = "x:T";
  static constexpr std::string_view results = "y:T";
  static constexpr bool passes_tensors_on = true;

  static Status run(detail::NodeCall& call) {
    call.outputs.push_back(std::move(call.inputs[0]));
    return {};
  }
};

/// Seconds since 1970.
struct Timestamp : detail::GraphOpBase {
  static constexpr std::string_view name = "Timestamp";
  static constexpr std::string_view arguments{};
  static constexpr std::string_view results = "ts:float64";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Status run(detail::NodeCall& call) {
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    call.outputs.push_back(TFE_TRY(call.allocate(DType::Float64, {})));
    View<double>(call.outputs[0]).data()[0] = now.count();
    return {};
  }
};

}  // namespace ops

namespace detail {
using DiagnosticOps = TypeList<ops::Assert, ops::Print, ops::PrintV2, ops::CheckNumerics,
                               ops::PreventGradient, ops::DeepCopy, ops::Timestamp>;
}  // namespace detail

}  // namespace tfe
