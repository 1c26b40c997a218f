#pragma once

// A loaded model of either kind, behind one way to call it.

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "device.hpp"
#include "outline.hpp"
#include "report.hpp"

namespace tfe_command {

class Runner {
 public:
  /// A runner or, once it has said what went wrong, the exit code.
  static std::variant<Runner, Exit> load(const Options& options) {
    Runner runner;
    if (options.timeout)
      runner.run_options_.timeout = std::chrono::duration<double>(*options.timeout);
    const bool is_saved_model = detail::names_saved_model(options.model);
    if (is_saved_model ? !options.targets.empty() : !options.signature.empty()) {
      const char* const rule =
          is_saved_model ? "--target is for a GraphDef, but this is a SavedModel"
                         : "--signature is for a SavedModel, but this is no model's folder";
      return complain({tfe::Code::InvalidArgument, rule}, Exit::Usage);
    }
    const tfe::Result<Device> device =
        options.gpu ? open_gpu(*options.gpu, options.threads) : Device();
    if (!device) return complain(device.error(), Exit::Usage);
    runner.device_ = *device;
    const Exit loaded = is_saved_model ? runner.load_model(options) : runner.load_graph(options);
    if (loaded != Exit::Done) return loaded;
    return runner;
  }

  /// A GraphDef's outputs are those that were asked for, or else the likely ones.
  [[nodiscard]] const Entry& entry() const { return entry_; }

  /// It returns when the device has finished.
  [[nodiscard]] tfe::Result<tfe::NamedTensors> operator()(const tfe::NamedTensors& inputs) const {
    tfe::Result<tfe::NamedTensors> outputs = launch(inputs);
    if (outputs && device_.wait) TFE_TRY(device_.wait());
    return outputs;
  }

  /// Says why a call failed. A fault that no op reports is in how the model was called.
  [[nodiscard]] Exit explain(const tfe::Error& error) const {
    const bool is_from_op = error.op() != "SavedModel" && error.op() != "Session::run";
    const bool is_misuse = !is_from_op && (error.code() == tfe::Code::InvalidArgument ||
                                           error.code() == tfe::Code::NotFound);
    const Exit code = complain(error, is_misuse ? Exit::BadInput : Exit::RunFailed, is_from_op);
    if (session_ && error.message().find("must be fed") != std::string::npos) {
      std::string inputs;
      for (const tfe::SignatureTensor& each : entry_.inputs) {
        if (each.dtype == tfe::DType::Invalid) continue;
        inputs += fmt::format("{}{} {} {}", inputs.empty() ? "" : ", ", printable(each.name),
                              each.dtype, each.shape);
      }
      fmt::print(stderr, "hint: give it as --input NAME=FILE.npy; the graph takes {}\n", inputs);
    }
    if (code == Exit::Unsupported && guesses_outputs_) {
      fmt::print(stderr, "hint: with --output, only what that tensor needs has to be supported\n");
    }
    return code;
  }

 private:
  [[nodiscard]] tfe::Result<tfe::NamedTensors> launch(const tfe::NamedTensors& inputs) const {
    if (signature_) return (*signature_)(inputs, run_options_);
    const auto fetched = TFE_TRY(session_->run(inputs, fetches_, {}, run_options_));
    tfe::NamedTensors outputs;
    for (std::size_t i = 0; i < fetched.size(); ++i) {
      if (!outputs.contains(fetches_[i])) outputs.add(fetches_[i], fetched[i]);
    }
    return outputs;
  }

  Exit load_model(const Options& options) {
    tfe::ModelOptions chosen = model_options(options);
    chosen.device = device_.place;
    const auto model = tfe::SavedModel::load(options.model, chosen);
    if (!model)
      return complain(model.error(), lacks_signature(options) ? Exit::BadInput : Exit::BadModel);
    const auto signature = model->signature();
    if (!signature) return complain(signature.error(), Exit::BadInput);
    signature_ = *signature;
    entry_ = {signature->name(), signature->inputs(), signature->outputs()};
    for (const auto& [name, file] : options.outputs) {
      if (std::ranges::count(entry_.outputs, name, &tfe::SignatureTensor::name) > 0) continue;
      std::string known;
      for (const auto& each : entry_.outputs) known += (known.empty() ? "" : ", ") + each.name;
      const std::string message =
          fmt::format("signature {} has no output \"{}\"; it has {}", entry_.name, name, known);
      return complain({tfe::Code::NotFound, message}, Exit::BadInput);
    }
    return Exit::Done;
  }

  static bool lacks_signature(const Options& options) {
    const tfe::Result<Outline> outline = Outline::open(options);
    return outline && !outline->entries(options);
  }

  Exit load_graph(const Options& options) {
    const auto graph = tfe::GraphDef::load(options.model);
    const auto session = tfe::Session::load(graph, {.device = device_.place,
                                                    .passes = model_options(options).passes,
                                                    .folder = detail::folder_of(options.model),
                                                    .follow_links = options.follow_links});
    if (!session) return complain(session.error(), Exit::BadModel);
    session_ = *session;
    entry_ = entry_of_graph(detail::graph_of(*graph), options);
    for (const auto& output : entry_.outputs) fetches_.push_back(output.name);
    guesses_outputs_ = options.outputs.empty() && fetches_.size() > 1;
    if (options.targets.empty()) return Exit::Done;
    const auto ran = session->run({}, {}, options.targets, run_options_);
    return ran ? Exit::Done : explain(ran.error());
  }

  Device device_;
  Entry entry_;
  std::optional<tfe::ModelSignature> signature_;
  std::optional<tfe::Session> session_;
  std::vector<std::string> fetches_;
  bool guesses_outputs_ = false;
  tfe::RunOptions run_options_;
};

inline tfe::Result<tfe::NamedTensors> read_inputs(const Options& options) {
  tfe::NamedTensors inputs;
  for (const auto& [name, file] : options.inputs) {
    if (inputs.contains(name)) return tfe::invalid_argument("input \"{}\" is given twice", name);
    if (!file.empty()) inputs.add(name, TFE_TRY(tfe::load_npy(file)));
  }
  return inputs;
}

}  // namespace tfe_command
