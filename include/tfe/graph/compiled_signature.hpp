#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/limited_run.hpp"
#include "tfe/graph/node_index.hpp"
#include "tfe/graph/program_call.hpp"
#include "tfe/graph/saved_model.hpp"

namespace tfe::detail {

struct CompiledSignature {
  std::string name{};
  std::vector<SignatureTensor> inputs{};
  std::vector<SignatureTensor> outputs{};
  /// One per feed of the program: an input's default or null, and then the paths of assets.
  std::vector<AnyTensor> preset{};
  std::shared_ptr<const Program> program{};
  std::shared_ptr<const Environment> environment{};

  [[nodiscard]] Result<NamedTensors> call(const NamedTensors& given, const RunOptions& options,
                                          Location caller) const {
    Tensors feeds;
    // Both are sorted by name.
    auto next = given.begin();
    for (const SignatureTensor& input : inputs) {
      if (next == given.end() || next->first != input.name) {
        if (!input.has_default) return refusal(given, caller);
        feeds.push_back(preset[feeds.size()]);
        continue;
      }
      const Result<AnyTensor>& tensor = next++->second;
      if (!tensor || !suits(input, *tensor)) return refusal(given, caller);
      feeds.push_back(*tensor);
    }
    if (next != given.end()) return refusal(given, caller);
    while (feeds.size() < preset.size()) feeds.push_back(preset[feeds.size()]);
    std::vector<AnyTensor> fetched;
    const std::span fed(feeds.data(), feeds.size());
    const Status ran = current_trace != nullptr
                           ? add_to_trace(fed, fetched, options, caller)
                           : run_limited(*program, fed, fetched, {caller}, options);
    if (!ran) return failed_run(ran.error(), self, caller);
    Result<NamedTensors> named;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      named->add(outputs[i].name, fetched[i], caller);
    return named;
  }

 private:
  static constexpr std::string_view self = "SavedModel";

  Status add_to_trace(std::span<const AnyTensor> feeds, std::vector<AnyTensor>& fetched,
                      const RunOptions& options, Location caller) const {
    ProgramCall kept = {.environment = environment};
    kept.run = [whole = program, timeout = options.timeout](auto given, auto& made,
                                                            const CallSite& site) {
      return run_limited(*whole, given, made, site, {.timeout = timeout});
    };
    kept.outputs.reserve(outputs.size());
    for (const SignatureTensor& each : outputs)
      kept.outputs.push_back({each.name, each.dtype, each.shape});
    fetched = TFE_TRY(GraphTraceHook::current()->add_call(std::move(kept), feeds, caller));
    return {};
  }

  static bool suits(const SignatureTensor& input, const AnyTensor& tensor) {
    return tensor.dtype() == input.dtype && may_equal(input.shape, tensor.shape());
  }

  [[nodiscard]] std::string fault_of(const NamedTensors& given) const {
    for (const auto& [key, tensor] : given) {
      const auto input = std::ranges::find(inputs, key, &SignatureTensor::name);
      if (input == inputs.end()) return fmt::format("there is no input {}", in_quotes(key));
      if (suits(*input, *tensor)) continue;
      return fmt::format("input {} must be {} {}, got {} {}", in_quotes(key), input->dtype,
                         input->shape, tensor->dtype(), tensor->shape());
    }
    std::vector<std::string> missing;
    for (const SignatureTensor& input : inputs) {
      if (!input.has_default && !given.contains(input.name)) missing.push_back(input.name);
    }
    return fmt::format("nothing was given for {}", quoted_list(missing));
  }

  [[nodiscard]] TFE_DETAIL_COLD Failure refusal(const NamedTensors& given, Location caller) const {
    for (const auto& [key, tensor] : given) {
      if (!tensor) return Failure(tensor.error());
    }
    std::vector<std::string> expected;
    expected.reserve(inputs.size());
    for (const SignatureTensor& input : inputs) {
      expected.push_back(fmt::format("{} {} {}{}", in_quotes(input.name), input.dtype, input.shape,
                                     input.has_default ? " (optional)" : ""));
    }
    const Error error(Code::InvalidArgument,
                      fmt::format("{}; signature {} takes {}", fault_of(given), in_quotes(name),
                                  comma_list(expected)));
    return attribute(error, self, caller);
  }
};

}  // namespace tfe::detail
