#pragma once

// What to do about the unsupported ops that published models most often have.

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace tfe_command {

/// `lacks` is any text that lists them as "op Name".
inline std::vector<std::string_view> advice_on(std::string_view lacks) {
  struct Advice {
    /// How the ops' names begin.
    std::vector<std::string_view> stems;
    std::string_view text;
  };
  const std::array<Advice, 6> known = {{
      {{"Xla"},
       "these ops need the XLA compiler; export plain TensorFlow ops, with Keras's TensorFlow "
       "backend or with native_serialization=False and enable_xla=False in a jax2tf that has them"},
      {{"DecodeJpeg", "DecodeAndCropJpeg", "DecodePng", "DecodeImage", "DecodeGif", "DecodeBmp"},
       "tfe decodes no image files; feed pixels in place of the decoder's output, or export a "
       "signature that takes them"},
      {{"PyFunc", "EagerPyFunc"},
       "the model calls back into Python; write that part in TensorFlow ops, and export it again"},
      {{"CudnnRNN"},
       "the CudnnRNN ops need a GPU; load the weights into plain LSTM or GRU layers, and export "
       "those"},
      {{"IteratorGetNext"},
       "the graph reads from tf.data; feed tensors in place of IteratorGetNext's outputs"},
      {{"Quantized", "Requantiz"},
       "tfe runs quantised weights, but no quantised arithmetic; use the model's float version"},
  }};
  std::vector<std::string_view> found;
  for (const Advice& advice : known) {
    const auto is_listed = [&](std::string_view stem) {
      return lacks.find("op " + std::string(stem)) != std::string_view::npos;
    };
    if (std::ranges::any_of(advice.stems, is_listed)) found.push_back(advice.text);
  }
  return found;
}

}  // namespace tfe_command
