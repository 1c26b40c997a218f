// Usage: conformance [--device cpu|cuda|remote] [--verbose] FILE.jsonl...
//        conformance --list
//
// Runs op cases by name, gradients included, or prints the ops that can be called by name.

#include <exception>
#include <fstream>
#include <string>
#include <string_view>
#include <tfe/all_ops.hpp>
#include <utility>
#include <vector>

#include "conformance/target.hpp"
#include "conformance/tensor_json.hpp"

namespace conformance {
namespace {

using Tensors = std::vector<tfe::AnyTensor>;

/// The cases flatten lists and leave their lengths out. An op's lists are equally long, and share
/// the inputs that its single arguments leave.
void add_inputs(tfe::DynamicOp& op, const Tensors& inputs) {
  const std::vector<std::string> names = op.input_names();
  std::size_t lists = 0;
  std::vector<bool> is_list;
  for (const std::string& name : names) {
    is_list.push_back(!op.input_length(name));
    lists += is_list.back() ? 1U : 0U;
  }
  const std::size_t singles = std::min(names.size() - lists, inputs.size());
  const auto length =
      static_cast<std::ptrdiff_t>(lists == 0 ? 0 : (inputs.size() - singles) / lists);
  auto next = inputs.begin();
  for (std::size_t i = 0; i < names.size() || next != inputs.end(); ++i) {
    if (i < names.size() && is_list[i]) {
      op.add_input_list(Tensors(next, next + length));
      next += length;
    } else if (next != inputs.end()) {
      op.add_input(*next++);
    }
  }
}

tfe::Status check_gradients(tfe::GradientTape& tape, const Json& gradient, const Tensors& inputs,
                            const Tensors& outputs, Tolerance tolerance, const Target& device) {
  Tensors targets;
  tfe::GradientOptions options = {.unconnected = tfe::Unconnected::Zero};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (gradient.at("cotangents").at(i).is_null()) continue;
    targets.push_back(outputs[i]);
    options.seeds.emplace_back(device.place(TFE_TRY(read_tensor(gradient["cotangents"][i]))));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Json& expected = gradient.at("inputs").at(i);
    if (expected.is_null()) continue;
    const tfe::AnyTensor found = TFE_TRY(tape.gradient(targets, inputs[i], options));
    TFE_TRY(compare(fmt::format("gradient {}", i), TFE_TRY(tfe::detail::on_host(found)), expected,
                    tolerance));
  }
  return {};
}

/// A GPU reports bad data when an output is read.
tfe::Result<Tensors> read_back(const tfe::Result<Tensors>& outputs) {
  Tensors on_host = TFE_TRY(outputs);
  for (tfe::AnyTensor& output : on_host) output = TFE_TRY(tfe::detail::on_host(output));
  return on_host;
}

bool lacks_kernel(const tfe::Error& error) {
  return error.code() == tfe::Code::NotFound &&
         error.message().find("there is no kernel") != std::string::npos;
}

tfe::Status run_case(const Json& test, const Target& device) {
  tfe::DynamicOp op =
      TFE_TRY(tfe::DynamicOp::create(test.at("op").get<std::string>(), tfe::all_ops()));
  const Json attrs = test.value("attrs", Json::object());
  for (const auto& attr : attrs.items())
    TFE_TRY(op.set_attr(attr.key(), TFE_TRY(read_attr(attr.value()))));
  Tensors inputs;
  for (const Json& input : test.at("inputs")) {
    inputs.push_back(TFE_TRY(device.place(TFE_TRY(read_tensor(input)))));
  }
  device.aim(op);

  tfe::GradientTape tape({.persistent = true});
  if (test.contains("grad")) tape.watch(inputs);
  add_inputs(op, inputs);
  const tfe::Result<Tensors> placed = op.execute();
  const tfe::Result<Tensors> result = read_back(placed);
  if (!result && lacks_kernel(result.error())) return tfe::Failure(result.error());
  if (test.contains("error")) {
    const auto expected = test["error"].get<std::string>();
    if (tfe::name_of(tfe::code_of(result)) == expected) return {};
    return tfe::fail(tfe::Code::Unknown, "expected {}, got {}", expected,
                     result ? "success" : result.error().to_string());
  }

  const Tensors outputs = TFE_TRY(result);
  const Json& expected = test.at("outputs");
  if (outputs.size() != expected.size()) {
    return tfe::fail(tfe::Code::Unknown, "{} outputs, expected {}", outputs.size(),
                     expected.size());
  }
  const Tolerance tolerance = {test.at("rtol").get<double>(), test.at("atol").get<double>()};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (expected[i].is_null()) continue;
    TFE_TRY(compare(fmt::format("output {}", i), outputs[i], expected[i], tolerance));
  }
  if (!test.contains("grad")) return {};
  return check_gradients(tape, test["grad"], inputs, *placed, tolerance, device);
}

class Runner {
 public:
  Runner(Targets targets, bool verbose) : targets_(std::move(targets)), verbose_(verbose) {}

  void run_file(const std::string& path) {
    std::ifstream file(path);
    int number = 0;
    int cases = 0;
    for (std::string line; std::getline(file, line);) {
      std::string label = fmt::format("{}:{}", path, ++number);
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      ++cases;
      try {
        const Json test = Json::parse(line);
        label = test.value("id", label);
        run(label, test);
      } catch (const std::exception& error) {
        fail(label, fmt::format("the line is not a case: {}", error.what()));
      }
    }
    if (cases == 0) fail(path, "the file can't be read, or holds no cases");
  }

  /// Prints the totals, and returns the program's exit code.
  [[nodiscard]] int finish() const {
    if (left_to_cpu_ > 0) {
      fmt::print("{} need a kernel that the device lacks; they were right under soft placement\n",
                 left_to_cpu_);
    }
    fmt::print("{} passed, {} failed\n", passed_, failed_);
    return failed_ == 0 ? 0 : 1;
  }

 private:
  void run(std::string_view label, const Json& test) {
    tfe::Status status = run_case(test, targets_.strict);
    const bool retries = !status && lacks_kernel(status.error()) && targets_.soft;
    if (retries) {
      if (verbose_) fmt::print("LEFT TO THE CPU {}: {}\n", label, status.error().to_string());
      status = run_case(test, *targets_.soft);
    }
    if (status) {
      ++(retries ? left_to_cpu_ : passed_);
    } else {
      fail(label, status.error().to_string());
    }
  }

  void fail(std::string_view label, const std::string& reason) {
    ++failed_;
    fmt::print("FAILED {}: {}\n", label, reason);
  }

  Targets targets_;
  bool verbose_;
  int passed_ = 0;
  int failed_ = 0;
  int left_to_cpu_ = 0;
};

}  // namespace
}  // namespace conformance

int main(int argc, char** argv) {
  std::string device = "cpu";
  bool verbose = false;
  std::vector<std::string> paths;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    if (argument == "--list") {
      for (const std::string& name : tfe::all_ops().names()) fmt::print("{}\n", name);
      return 0;
    }
    if (argument == "--verbose") {
      verbose = true;
    } else if (argument == "--device") {
      device = i + 1 < argc ? argv[++i] : "";
    } else if (argument.starts_with("--device=")) {
      device = argument.substr(argument.find('=') + 1);
    } else {
      paths.push_back(argument);
    }
  }
  if (paths.empty()) {
    fmt::print(
        stderr,
        "usage: conformance [--device cpu|cuda|remote] [--verbose] FILE.jsonl... | --list\n");
    return 2;
  }
  const tfe::Result<conformance::Targets> targets = conformance::targets_for(device);
  if (!targets) {
    // 77 is how a test tells Meson that it was skipped.
    const bool is_absent = targets.error().code() == tfe::Code::Unavailable;
    fmt::print(stderr, "{}: {}\n", is_absent ? "skipped" : "error", targets.error().message());
    return is_absent ? 77 : 2;
  }
  conformance::Runner runner(*targets, verbose);
  for (const std::string& path : paths) runner.run_file(path);
  return runner.finish();
}
