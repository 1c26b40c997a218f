#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tfe/distributed/remote/options.hpp>
#include <utility>
#include <vector>

namespace tfe_command {

/// What the process ends with.
enum class Exit : std::uint8_t {
  Done = 0,
  RunFailed = 1,
  Usage = 2,
  BadModel = 3,
  Unsupported = 4,
  BadInput = 5,
};

enum class Action : std::uint8_t { Inspect, Run, Bench, Ops, Worker };

/// A tensor's name, and the path of its file, which may be empty for an output.
using NamedFile = std::pair<std::string, std::string>;

struct Options {
  Action action = Action::Inspect;
  std::string model;
  std::string signature;
  std::vector<std::string> tags;
  std::vector<NamedFile> inputs;
  std::vector<NamedFile> outputs;
  std::vector<std::string> targets;
  bool follow_links = false;
  bool unoptimised = false;
  /// Zero leaves it to the machine.
  int threads = 0;
  /// The GPU's index; nothing for the CPU.
  std::optional<int> gpu;
  std::optional<double> timeout;
  std::string dot;
  double seconds = 2;
  std::int64_t unknown_size = 1;
  std::string trace;
  std::string function_name = "model_op_table";
  /// All but its token.
  tfe::remote::WorkerOptions worker;
  std::string token_file;
};

/// The options or, once it has printed help or a complaint, the exit code.
std::pair<std::optional<Options>, Exit> parse_options(int argc, const char* const* argv);

}  // namespace tfe_command
