#pragma once

// What the functions of one file share: variables, the library, and all that can't be exported.

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/export/builder.hpp"
#include "tfe/graph/formats/crc32c.hpp"
#include "tfe/runtime/variable_state.hpp"

namespace tfe::detail::exporting {

struct WrittenVariable {
  AnyTensor resource;
  /// In host memory, as it was when the export met it.
  AnyTensor value;
  /// Of unknown rank if a function may change it.
  Shape shape;
  std::string name{};
  bool trainable = true;
};

struct ModelState {
  /// The variable's position in `variables`, which it joins if it is new.
  Result<std::size_t> variable_number(const AnyTensor& resource) {
    const auto known = numbers.find(data_of(resource));
    if (known != numbers.end()) return known->second;
    const AnyTensor value = TFE_TRY(on_host(TFE_TRY(value_behind(resource))));
    variables.push_back({.resource = resource,
                         .value = value,
                         .shape = value.shape(),
                         .trainable = dtypes::inexact.contains(value.dtype())});
    return numbers.emplace(data_of(resource), variables.size() - 1).first->second;
  }

  /// Names a function after its content, since TensorFlow puts those of all the graphs that one
  /// program imports into one library.
  Result<std::shared_ptr<const FunctionBody>> add_function(std::string_view role,
                                                           FunctionBody function) {
    TFE_TRY(check_message_size(findings.constant_bytes));
    MessageWriter out;
    write_function(out, function);
    function.name = fmt::format("__inference_{}_{}_{}", role, library.size(), crc32c(out.take()));
    auto added = std::make_shared<const FunctionBody>(std::move(function));
    library.emplace(added->name, added);
    return added;
  }

  /// Whether the functions can be written.
  [[nodiscard]] Status verdict() const {
    TFE_TRY(findings.status);
    if (findings.unsupported.empty()) return check_message_size(findings.constant_bytes);
    std::string list;
    for (const std::string& each : findings.unsupported) list += (list.empty() ? "" : "; ") + each;
    return fail(Code::Unimplemented, "TensorFlow couldn't run these: {}{}", list,
                has_custom_ops ? ". Write custom ops in built-in ones, or set "
                                 "ExportOptions::custom_ops if only tfe will load the model"
                               : "");
  }

  bool freezes_variables = false;
  bool writes_custom_ops = false;
  bool has_custom_ops = false;
  Findings findings{};
  Library library{};
  std::vector<WrittenVariable> variables{};
  std::map<const TensorData*, std::size_t> numbers{};
  /// By optimiser: the variable that stands for Adam's count of steps.
  std::map<const void*, AnyTensor> decays{};
};

}  // namespace tfe::detail::exporting
