#pragma once

// Saves traced functions in TensorFlow's formats. export.ipp defines the functions.

#include <concepts>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tfe/graph/saved_model.hpp"
#include "tfe/graph/trace/concrete_function.hpp"
#include "tfe/runtime/variable.hpp"

namespace tfe {

/// A variable, with its name in an exported model: `{"kernel", kernel}`.
struct ExportedVariable {
  /// From a variable of any dtype, on any device.
  template <class T, class Device>
  ExportedVariable(std::string text, const Variable<T, Device>& variable)
      : name(std::move(text)), resource(variable.resource()) {}

  std::string name;    ///< What loaders know it by.
  AnyTensor resource;  ///< The variable's handle.
};

/// A trace, with names for its tensors: `{f.trace(spec), {"image"}, {"scores"}}`. A name is a
/// letter or digit, followed by those and any of `_.-/`. An empty list keeps the trace's own names.
struct ExportedFunction {
  /// From a trace, or a `Result` of one, whose error the export then gives.
  template <std::convertible_to<Result<ConcreteFunction>> Traced>
  ExportedFunction(const Traced& traced, std::vector<std::string> input_names = {},
                   std::vector<std::string> output_names = {})
      : function(traced), inputs(std::move(input_names)), outputs(std::move(output_names)) {}

  Result<ConcreteFunction> function;  ///< What is exported.
  std::vector<std::string> inputs;    ///< One name for each, or none.
  std::vector<std::string> outputs;   ///< One name for each, or none.
};

/// The options of `export_saved_model` and `export_graph_def`.
struct ExportOptions {
  /// Such as `{{"kernel", kernel}, {"bias", bias}}`. A SavedModel has these even if no function
  /// uses them, and numbers the others.
  std::vector<ExportedVariable> variables{};
  /// Writes custom ops under their names, for tfe to load with a table that has them. TensorFlow
  /// can't run such a model.
  bool custom_ops = false;
};

/// Writes a SavedModel with the tag "serve", whose signatures share the variables that they
/// captured. The folder appears whole or not at all, and replaces only an empty folder or one that
/// holds just a SavedModel. One `Unimplemented` error lists all that TensorFlow couldn't run.
TFE_DETAIL_LINKED Status export_saved_model(
    const std::filesystem::path& folder, const std::map<std::string, ExportedFunction>& signatures,
    const ExportOptions& options = {}, Location caller = Location::current());

/// The same for the one signature "serving_default".
inline Status export_saved_model(const std::filesystem::path& folder,
                                 const ExportedFunction& function,
                                 const ExportOptions& options = {},
                                 Location caller = Location::current()) {
  std::map<std::string, ExportedFunction> signatures;
  signatures.emplace("serving_default", function);
  return export_saved_model(folder, signatures, options, caller);
}

/// Writes a GraphDef atomically, as text if the path ends in ".pbtxt". Inputs and outputs become
/// nodes of their names. Variables are frozen at their present values, so the function must not
/// change any.
TFE_DETAIL_LINKED Status export_graph_def(const std::filesystem::path& path,
                                          const ExportedFunction& function,
                                          const ExportOptions& options = {},
                                          Location caller = Location::current());

}  // namespace tfe
