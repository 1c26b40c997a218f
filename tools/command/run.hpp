#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "runner.hpp"

namespace tfe_command {

inline void print_output(const std::string& name, const tfe::AnyTensor& tensor) {
  fmt::print("{}: {} {}\n", printable(name), tensor.dtype(), tensor.shape());
  const auto strings = tfe::to_strings(tensor);
  if (!strings) {
    fmt::print("{}\n", tensor);
    return;
  }
  constexpr std::size_t most = 100;
  for (std::size_t i = 0; i < std::min(strings->size(), most); ++i) {
    fmt::print("{}\n", detail::in_quotes((*strings)[i]));
  }
  if (strings->size() > most) fmt::print("...\n");
}

inline Exit run(const Options& options) {
  const std::variant<Runner, Exit> loaded = Runner::load(options);
  if (const Exit* code = std::get_if<Exit>(&loaded)) return *code;
  const auto& runner = std::get<Runner>(loaded);
  const auto inputs = read_inputs(options);
  if (!inputs) return complain(inputs.error(), Exit::BadInput);
  const auto outputs = runner(*inputs);
  if (!outputs) return runner.explain(outputs.error());

  std::vector<NamedFile> wanted = options.outputs;
  if (wanted.empty()) {
    for (const auto& [name, tensor] : *outputs) wanted.emplace_back(name, "");
  }
  for (const auto& [name, file] : wanted) {
    const auto fetched = detail::on_host(tfe::unwrap(outputs->get(name)));
    if (!fetched) return complain(fetched.error(), Exit::RunFailed);
    const tfe::AnyTensor& tensor = *fetched;
    if (file.empty()) {
      print_output(name, tensor);
    } else if (const tfe::Status saved = tfe::save_npy(file, tensor); !saved) {
      return complain(saved.error(), Exit::RunFailed);
    }
  }
  return Exit::Done;
}

}  // namespace tfe_command
