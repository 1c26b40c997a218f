// Usage: conformance FILE.jsonl...   runs op cases by name, gradients included
//        conformance --list          prints the ops that can be called by name

#include <exception>
#include <fstream>
#include <string>
#include <string_view>
#include <tfe/all_ops.hpp>
#include <vector>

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
                            const Tensors& outputs, Tolerance tolerance) {
  Tensors targets;
  tfe::GradientOptions options = {.unconnected = tfe::Unconnected::Zero};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (gradient.at("cotangents").at(i).is_null()) continue;
    targets.push_back(outputs[i]);
    options.seeds.emplace_back(read_tensor(gradient["cotangents"][i]));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Json& expected = gradient.at("inputs").at(i);
    if (expected.is_null()) continue;
    TFE_TRY(compare(fmt::format("gradient {}", i),
                    TFE_TRY(tape.gradient(targets, inputs[i], options)), expected, tolerance));
  }
  return {};
}

tfe::Status run_case(const Json& test) {
  tfe::DynamicOp op =
      TFE_TRY(tfe::DynamicOp::create(test.at("op").get<std::string>(), tfe::all_ops()));
  const Json attrs = test.value("attrs", Json::object());
  for (const auto& attr : attrs.items())
    TFE_TRY(op.set_attr(attr.key(), TFE_TRY(read_attr(attr.value()))));
  Tensors inputs;
  for (const Json& input : test.at("inputs")) inputs.push_back(TFE_TRY(read_tensor(input)));

  tfe::GradientTape tape({.persistent = true});
  if (test.contains("grad")) tape.watch(inputs);
  add_inputs(op, inputs);
  const tfe::Result<Tensors> result = op.execute();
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
  return check_gradients(tape, test["grad"], inputs, outputs, tolerance);
}

struct Tally {
  int passed = 0;
  int failed = 0;

  void count(std::string_view label, const std::string& failure) {
    ++(failure.empty() ? passed : failed);
    if (!failure.empty()) fmt::print("FAILED {}: {}\n", label, failure);
  }
};

void run_file(const std::string& path, Tally& tally) {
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
      const tfe::Status status = run_case(test);
      tally.count(label, status ? "" : status.error().to_string());
    } catch (const std::exception& error) {
      tally.count(label, fmt::format("the line is not a case: {}", error.what()));
    }
  }
  if (cases == 0) tally.count(path, "the file can't be read, or holds no cases");
}

}  // namespace
}  // namespace conformance

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.empty()) {
    fmt::print(stderr, "usage: conformance FILE.jsonl... | --list\n");
    return 2;
  }
  if (arguments[0] == "--list") {
    for (const std::string& name : tfe::all_ops().names()) fmt::print("{}\n", name);
    return 0;
  }
  conformance::Tally tally;
  for (const std::string& path : arguments) conformance::run_file(path, tally);
  fmt::print("{} passed, {} failed\n", tally.passed, tally.failed);
  return tally.failed == 0 ? 0 : 1;
}
