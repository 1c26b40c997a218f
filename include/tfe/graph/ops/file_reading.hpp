#pragma once

// The ops that read a model's own files. No op writes one.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/formats/read.hpp"
#include "tfe/graph/graph_op.hpp"
#include "tfe/graph/model_files.hpp"

namespace tfe {
namespace detail::state {

inline Result<const ModelFiles*> files_of(const NodeCall& call) {
  if (call.environment.files) return call.environment.files.get();
  return fail(Code::PermissionDenied,
              "this graph may read no files; give its session a folder in SessionOptions");
}

inline Result<std::string> one_path(const AnyTensor& tensor) {
  const std::span<const std::string> strings = TFE_TRY(strings_of(tensor));
  if (strings.size() == 1) return strings[0];
  return invalid_argument("the path must be one string, got shape {}", tensor.shape());
}

}  // namespace detail::state

namespace ops {

struct RestoreV2 : detail::GraphOpBase {
  static constexpr std::string_view name = "RestoreV2";
  static constexpr std::string_view arguments =
      "prefix:string tensor_names:string shape_and_slices:string";
  static constexpr std::string_view results = "tensors:dtypes*dtypes";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    const auto types = TFE_TRY(binding.attr<std::vector<DType>>("dtypes"));
    // The outputs that a SavedModel's loader has found no use for.
    const auto listed = TFE_TRY(binding.attr("_unread", std::vector<std::size_t>()));
    return detail::NodeKernel([types, unread = std::set(listed.begin(), listed.end())](
                                  detail::NodeCall& call) { return restore(call, types, unread); });
  }

 private:
  static Status restore(detail::NodeCall& call, const std::vector<DType>& types,
                        const std::set<std::size_t>& unread) {
    const auto keys = TFE_TRY(detail::strings_of(call.inputs[1]));
    const auto slices = TFE_TRY(detail::strings_of(call.inputs[2]));
    if (keys.size() != types.size() || slices.size() != types.size()) {
      return invalid_argument("{} dtypes need as many names and slices, got {} and {}",
                              types.size(), keys.size(), slices.size());
    }
    const std::unique_ptr<detail::BundleReader> bundle = TFE_TRY(detail::open_bundle(
        *TFE_TRY(detail::state::files_of(call)), TFE_TRY(detail::state::one_path(call.inputs[0]))));
    for (std::size_t i = 0; i < types.size(); ++i) {
      TFE_TRY(call.check_stop());
      if (unread.contains(i) && dtypes::all.contains(types[i])) {
        call.outputs.push_back(TFE_TRY(call.allocate(types[i], {0})));
        continue;
      }
      AnyTensor value = TFE_TRY(bundle->read(keys[i], slices[i], call.environment.host()));
      if (value.dtype() != types[i]) {
        return invalid_argument("the graph takes {} for {}, but the checkpoint has {}",
                                detail::in_quotes(keys[i]), types[i], value.dtype());
      }
      call.outputs.push_back(std::move(value));
    }
    return {};
  }
};

struct ReadFile : detail::GraphOpBase {
  static constexpr std::string_view name = "ReadFile";
  static constexpr std::string_view arguments = "filename:string";
  static constexpr std::string_view results = "contents:string";
  static constexpr detail::Effects effects = detail::Effects::ReadsState;

  static Status run(detail::NodeCall& call) {
    const std::string path = TFE_TRY(detail::state::one_path(call.inputs[0]));
    const auto source = TFE_TRY(TFE_TRY(detail::state::files_of(call))->open(path));
    std::vector<std::string> content;
    content.push_back(TFE_TRY(detail::concerning(path, detail::whole_content(*source))));
    call.outputs.push_back(
        TFE_TRY(detail::make_strings(std::move(content), {}, &call.environment.host())));
    return {};
  }
};

}  // namespace ops

namespace detail {
using FileReadingOps = TypeList<ops::RestoreV2, ops::ReadFile>;
}  // namespace detail

}  // namespace tfe
