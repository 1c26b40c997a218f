#pragma once

// Checks the names that a user gives, which end up in TensorFlow's graphs and in Python.

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tfe/graph/export.hpp"
#include "tfe/graph/export/model_state.hpp"
#include "tfe/graph/trace/trace.hpp"

namespace tfe::detail::exporting {

inline bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

inline Status check_name(std::string_view kind, std::string_view name) {
  const auto allowed = [](char c) {
    return is_letter_or_digit(c) || std::string_view("_.-/").find(c) != std::string_view::npos;
  };
  if (!name.empty() && is_letter_or_digit(name[0]) && std::ranges::all_of(name, allowed)) return {};
  return invalid_argument(
      "the name of {} is a letter or digit, followed by those and any of _.-/; got {}", kind,
      in_quotes(name));
}

/// `ports` under the given names, if there are any.
inline Result<std::vector<Port>> named_ports(std::string_view kind, std::vector<Port> ports,
                                             const std::vector<std::string>& names) {
  if (!names.empty() && names.size() != ports.size()) {
    return invalid_argument("the function has {} {}s, got {} names", ports.size(), kind,
                            names.size());
  }
  std::set<std::string> keywords;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!names.empty()) ports[i].name = names[i];
    TFE_TRY(check_name(fmt::format("an {}", kind), ports[i].name));
    if (!dtypes::all.contains(ports[i].dtype)) {
      return invalid_argument("{} {} must hold numbers, got {}; a function captures its variables",
                              kind, in_quotes(ports[i].name), ports[i].dtype);
    }
    std::string keyword = ports[i].name;
    std::ranges::replace_if(keyword, [](char c) { return !is_letter_or_digit(c); }, '_');
    if (!keywords.insert(keyword).second) {
      return invalid_argument("two {}s are named {}, or differ from that only in punctuation", kind,
                              in_quotes(ports[i].name));
    }
  }
  return ports;
}

/// A trace with the names under which it is exported.
struct NamedTrace {
  static Result<NamedTrace> of(const ExportedFunction& exported) {
    const Trace& trace = *exported.function->shared_trace();
    if (!trace.is_current()) {
      return fail(Code::FailedPrecondition,
                  "a variable has changed shape since the function was traced; trace it again");
    }
    NamedTrace named = {&trace};
    named.inputs = TFE_TRY(named_ports("input", trace.body.parameters, exported.inputs));
    named.outputs = TFE_TRY(named_ports("output", trace.body.results, exported.outputs));
    if (named.outputs.empty()) {
      return invalid_argument("the function must return a tensor, or nothing could ask for a run");
    }
    return named;
  }

  const Trace* trace;
  std::vector<Port> inputs{};
  std::vector<Port> outputs{};
};

inline Status add_named_variables(ModelState& model, const std::vector<ExportedVariable>& names) {
  std::set<std::string> taken;
  for (const ExportedVariable& each : names) {
    TFE_TRY(check_name("a variable", each.name));
    if (each.resource.is_null()) return concerning(each.name, Status(null_handle()));
    const std::size_t number = TFE_TRY(concerning(each.name, model.variable_number(each.resource)));
    std::string& name = model.variables[number].name;
    if (!name.empty()) {
      return invalid_argument("one variable is named both {} and {}", in_quotes(name),
                              in_quotes(each.name));
    }
    if (!taken.insert(each.name).second) {
      return invalid_argument("two variables are named {}", in_quotes(each.name));
    }
    name = each.name;
  }
  return {};
}

/// A variable from `named_variable` keeps its name if it can, and the rest are numbered.
inline void name_other_variables(ModelState& model) {
  std::set<std::string> taken;
  for (const WrittenVariable& variable : model.variables) taken.insert(variable.name);
  std::size_t serial = 0;
  for (WrittenVariable& variable : model.variables) {
    if (!variable.name.empty()) continue;
    const std::string& path = (*variable_state(variable.resource))->path;
    variable.name = path.substr(path.find('/') + 1);
    while (!check_name("a variable", variable.name) || !taken.insert(variable.name).second) {
      variable.name = fmt::format("variable_{}", serial++);
    }
  }
}

}  // namespace tfe::detail::exporting
