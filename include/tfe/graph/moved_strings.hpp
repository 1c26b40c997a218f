#pragma once

// Ops that only move elements need no kernels for strings: they move the strings' numbers.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/runtime/dispatch.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe::detail {

/// Whether every output of this op holds only copies of its inputs' elements, or zeros.
inline bool moves_strings(std::string_view op) {
  constexpr std::array<std::string_view, 33> movers = {
      "BroadcastTo",   "ConcatV2",     "DynamicPartition",
      "DynamicStitch", "EnsureShape",  "ExpandDims",
      "Fill",          "GatherNd",     "GatherV2",
      "OneHot",        "Pack",         "Pad",
      "PadV2",         "Reshape",      "ReverseSequence",
      "ReverseV2",     "Roll",         "Select",
      "SelectV2",      "Slice",        "SparseToDense",
      "Split",         "SplitV",       "Squeeze",
      "StopGradient",  "StridedSlice", "TensorScatterUpdate",
      "Tile",          "Transpose",    "Unpack",
      "ZerosLike",     "MirrorPad",    "TensorStridedSliceUpdate"};
  return std::ranges::find(movers, op) != movers.end();
}

/// Numbers the strings of several tensors in one run, from 1. Zero is the empty string.
class NumberedStrings {
 public:
  /// An int64 tensor of the numbers of `tensor`'s strings.
  Result<AnyTensor> add(const AnyTensor& tensor) {
    const std::span<const std::string> strings = TFE_TRY(strings_of(tensor));
    AnyTensor numbers =
        TFE_TRY(allocate_on_host(DType::Int64, tensor.shape(), data_of(tensor)->device.get()));
    const View<std::int64_t> view(numbers);
    std::iota(view.begin(), view.end(), next_);
    parts_.push_back({tensor, strings, next_});
    next_ += tensor.size();
    return numbers;
  }

  [[nodiscard]] Result<AnyTensor> strings_for(const AnyTensor& pending) const {
    const AnyTensor numbers = TFE_TRY(on_host(pending));
    std::vector<const std::string*> chosen;
    std::size_t bytes = 0;
    for (const std::int64_t number : View<const std::int64_t>(numbers)) {
      if (number < 0 || number >= next_) return invalid_argument("it can't combine strings");
      chosen.push_back(find(number));
      bytes += sizeof(std::string) + chosen.back()->size();
      if (bytes > physical_memory() / 2) {
        return fail(Code::ResourceExhausted, "no memory for strings in shape {}", numbers.shape());
      }
    }
    std::vector<std::string> strings;
    strings.reserve(chosen.size());
    for (const std::string* each : chosen) strings.push_back(*each);
    return make_strings(std::move(strings), numbers.shape(), data_of(numbers)->device.get());
  }

 private:
  struct Part {
    AnyTensor owner;
    std::span<const std::string> strings;
    std::int64_t first;
  };

  [[nodiscard]] const std::string* find(std::int64_t number) const {
    if (number == 0) return &empty_;
    const Part& part = *std::prev(std::ranges::upper_bound(parts_, number, {}, &Part::first));
    return &part.strings[static_cast<std::size_t>(number - part.first)];
  }

  std::vector<Part> parts_;
  std::int64_t next_ = 1;
  std::string empty_;
};

/// Runs a call of an op's int64 kernel whose data are strings.
inline Status move_strings(Call& call, Tensors& outputs) {
  NumberedStrings strings;
  for (Operand& input : call.inputs) {
    if (input.tensor().dtype() == DType::String)
      input.replace(TFE_TRY(strings.add(input.tensor())));
  }
  TFE_TRY(dispatch(call, outputs));
  for (AnyTensor& output : outputs) output = TFE_TRY(strings.strings_for(output));
  return {};
}

}  // namespace tfe::detail
