#include "options.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <string_view>

namespace tfe_command {
namespace {

constexpr const char* exit_codes = R"(Exit codes:
  0  done
  1  the run failed or timed out, a file could not be written, or a port is taken
  2  the command line is wrong, or its device is absent
  3  the model is missing, damaged or of another kind
  4  the model needs ops or dtypes that tfe lacks
  5  an input, output or signature doesn't suit the model)";

void add_named_files(CLI::App& command, const std::string& flag, std::vector<NamedFile>& files,
                     bool needs_file, const std::string& help) {
  const auto take = [&files, flag, needs_file](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      const std::size_t equals = std::min(word.find('='), word.size());
      const std::string file = word.substr(std::min(equals + 1, word.size()));
      if (equals == 0 || (file.empty() && (needs_file || equals < word.size()))) {
        throw CLI::ValidationError(flag, "expected NAME=FILE.npy, got \"" + word + "\"");
      }
      files.emplace_back(word.substr(0, equals), file);
    }
  };
  command.add_option_function<std::vector<std::string>>(flag, take, help)
      ->allow_extra_args(false)
      ->type_name(needs_file ? "NAME=FILE.npy" : "NAME[=FILE.npy]");
}

CLI::App& add_command(CLI::App& app, Options& options, Action action, const std::string& name,
                      const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&options, action] { options.action = action; });
  command
      .add_option("MODEL", options.model, "A SavedModel's folder or a GraphDef file, or its URL")
      ->required();
  command.add_option("-s,--signature", options.signature, "Which of a SavedModel's signatures");
  command.add_option("--tags", options.tags, "The tags of a SavedModel's meta graph")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_named_files(command, "-i,--input", options.inputs, action == Action::Run,
                  "An input of the signature, or a GraphDef's tensor to feed");
  add_named_files(command, "-o,--output", options.outputs, false,
                  "An output of the signature, or a GraphDef's tensor to fetch");
  command
      .add_option("--target", options.targets,
                  "A GraphDef's node to run first, such as an initialiser")
      ->allow_extra_args(false);
  command.add_flag("--follow-links", options.follow_links,
                   "Trust links that lead out of the model's folder");
  return command;
}

std::optional<int> gpu_named(const std::string& name) {
  if (name == "cpu") return std::nullopt;
  if (name == "cuda") return 0;
  constexpr std::string_view prefix = "cuda:";
  if (name.starts_with(prefix)) {
    const char* const end = name.data() + name.size();
    int index = 0;
    const auto [rest, fault] = std::from_chars(name.data() + prefix.size(), end, index);
    if (fault == std::errc() && rest == end && index >= 0) return index;
  }
  throw CLI::ValidationError("--device", "expected cpu, cuda or cuda:N, got \"" + name + "\"");
}

void add_run_options(CLI::App& command, Options& options) {
  command
      .add_option_function<std::string>(
          "--device", [&options](const std::string& name) { options.gpu = gpu_named(name); },
          "Where the model runs")
      ->type_name("cpu|cuda|cuda:N");
  command.add_option("--threads", options.threads, "The most threads for a kernel")
      ->check(CLI::Range(1, 4096));
  command
      .add_option_function<double>(
          "--timeout", [&options](double limit) { options.timeout = limit; },
          "The most seconds for one call")
      ->check(CLI::Range(1e-6, 1e9));
  command.add_flag("--unoptimised", options.unoptimised,
                   "Run the graph's own ops, without any pass");
}

void add_worker_command(CLI::App& app, Options& options) {
  CLI::App& command = *app.add_subcommand("worker", "Serve this machine's CPUs as remote devices");
  command.callback([&options] { options.action = Action::Worker; });
  tfe::remote::WorkerOptions& worker = options.worker;
  command.add_option("--listen", worker.address, "Where to listen; port 0 takes any that is free")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  command.add_option("--threads", worker.threads, "The most threads for a kernel")
      ->check(CLI::Range(1, 1024));
  command.add_option("--devices", worker.cpu_devices, "How many logical CPUs to offer")
      ->check(CLI::Range(1, 1024));
  command
      .add_option_function<std::size_t>(
          "--memory-limit", [&worker](std::size_t bytes) { worker.memory_limit = bytes; },
          "For all clients together, such as 4GiB; by default half of the machine's")
      ->transform(CLI::AsSizeValue(true))
      ->check(CLI::PositiveNumber);
  command.add_option_function<double>(
      "--client-timeout",
      [&worker](double seconds) { worker.client_timeout = std::chrono::duration<double>(seconds); },
      "Seconds of silence after which a client's tensors are freed");
  tfe::remote::Security& security = worker.security;
  command
      .add_option("--certificate", security.certificate_file, "This worker's, which turns TLS on")
      ->type_name("FILE.pem");
  command.add_option("--key", security.key_file, "That certificate's private key")
      ->type_name("FILE.pem");
  command
      .add_option("--authority", security.authority_file,
                  "Who must have signed clients' certificates")
      ->type_name("FILE.pem");
  command
      .add_option("--token-file", options.token_file,
                  "The token that clients must show; else $TFE_TOKEN")
      ->type_name("FILE");
  command.add_flag("--insecure", security.insecure, "Allow any address without those");
}

std::string check_identifier(const std::string& name) {
  const auto suits = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  const bool is_valid = !name.empty() && std::ranges::all_of(name, suits) &&
                        std::isdigit(static_cast<unsigned char>(name[0])) == 0;
  return is_valid ? "" : "expected a C++ identifier, got \"" + name + "\"";
}

}  // namespace

std::pair<std::optional<Options>, Exit> parse_options(int argc, const char* const* argv) {
  Options options;
  CLI::App app(
      "Inspects, runs and times TensorFlow models, without TensorFlow, and serves remote devices.",
      "tfe");
  app.footer(exit_codes);
  app.require_subcommand(0, 1);

  add_command(app, options, Action::Inspect, "inspect",
              "Show signatures, ops, parameters and what is unsupported")
      .add_option("--dot", options.dot, "Write a Graphviz picture of the graph")
      ->type_name("FILE.dot");

  add_run_options(add_command(app, options, Action::Run, "run",
                              "Run a model; outputs without a file are printed"),
                  options);

  CLI::App& bench =
      add_command(app, options, Action::Bench, "bench",
                  "Measure latency and time per op; inputs without a file are made up");
  add_run_options(bench, options);
  bench.add_option("--seconds", options.seconds, "How long to measure")
      ->check(CLI::Range(0.0, 86400.0))
      ->capture_default_str();
  bench.add_option("--size", options.unknown_size, "What a made-up input has for an unknown size")
      ->check(CLI::Range(1, 1 << 24))
      ->capture_default_str();
  bench.add_option("--trace", options.trace, "Write a trace in Chrome's format")
      ->type_name("FILE.json");

  add_command(app, options, Action::Ops, "ops", "Print the C++ op table that a model needs")
      .add_option("--name", options.function_name, "The function's name")
      ->check(check_identifier)
      ->capture_default_str();

  add_worker_command(app, options);

  const auto is_first_word = [&](const CLI::App* command) { return command->check_name(argv[1]); };
  if (argc > 1 && argv[1][0] != '-' && app.get_subcommands(is_first_word).empty()) {
    std::cerr << "tfe: expected inspect, run, bench, ops or worker first, got \"" << argv[1]
              << "\"\n";
    return {std::nullopt, Exit::Usage};
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return {std::nullopt, app.exit(error) == 0 ? Exit::Done : Exit::Usage};
  }
  if (!app.get_subcommands().empty()) return {options, Exit::Done};
  std::cerr << app.help();
  return {std::nullopt, Exit::Usage};
}

}  // namespace tfe_command
