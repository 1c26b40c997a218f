#pragma once

// The audio front end of TensorFlow's speech models: WAV files, spectrograms and cepstra.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tfe/graph/ops/node_arrays.hpp"
#include "tfe/graph/ops/wav.hpp"
#include "tfe/runtime/strings.hpp"

namespace tfe {
namespace detail::media {

/// A count of -1 is the file's own. Extra channels repeat the last, and extra frames are silent.
inline Status decode_wav(NodeCall& call, std::int64_t channels, std::int64_t frames) {
  TFE_TRY(with_rank(call.inputs[0].shape(), 0, "the contents"));
  const Wav wav = TFE_TRY(Wav::parse(TFE_TRY(strings_of(call.inputs[0]))[0]));
  if (channels == -1) channels = wav.channels;
  if (frames == -1) frames = wav.frames();
  const Array<float> audio = TFE_TRY(filled<float>(call, {frames, channels}));
  for (std::int64_t frame = 0; frame < std::min(frames, wav.frames()); ++frame) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      audio[frame * channels + channel] = wav.at(frame, std::min(channel, wav.channels - 1));
    }
  }
  call.outputs.push_back(audio.tensor);
  return give(call, scalar_of<std::int32_t>(call, static_cast<std::int32_t>(wav.rate)));
}

inline Result<NodeKernel> bind_wav_decoder(const NodeBinding& binding) {
  const auto channels = TFE_TRY(binding.attr<std::int32_t>("desired_channels", -1));
  const auto frames = TFE_TRY(binding.attr<std::int32_t>("desired_samples", -1));
  return [=](NodeCall& call) { return decode_wav(call, channels, frames); };
}

inline Status encode_wav(NodeCall& call) {
  const auto audio = TFE_TRY(reals(call, call.inputs[0], 2, "the audio"));
  const std::int64_t rate = TFE_TRY(count_in(call.inputs[1], "sample_rate", 1));
  std::vector<std::string> file;
  file.push_back(TFE_TRY(wav_file(audio.data, audio.shape()[0], audio.shape()[1], rate)));
  return give(call, make_strings(std::move(file), {}, &call.environment.host()));
}

/// Frames are weighed by a periodic Hann window, and padded to a power of two.
inline Status make_spectrogram(NodeCall& call, std::int64_t window, std::int64_t stride,
                               bool squared) {
  constexpr std::int64_t samples_at_once = 1 << 17;
  const auto audio = TFE_TRY(reals(call, call.inputs[0], 2, "the audio"));
  const std::int64_t channels = audio.shape()[1];
  const std::int64_t frames =
      audio.shape()[0] < window ? 0 : 1 + (audio.shape()[0] - window) / stride;
  const auto length = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(window)));
  const Array<float> result = TFE_TRY(filled<float>(call, {channels, frames, length / 2 + 1}));
  if (result.size == 0) return give(call, result.tensor);
  const Array<double> hann = TFE_TRY(filled<double>(call, {window}));
  const double turn = 2 * std::numbers::pi / static_cast<double>(window);
  for (std::int64_t i = 0; i < window; ++i)
    hann[i] = 0.5 - 0.5 * std::cos(turn * static_cast<double>(i));
  const AnyTensor fft_length = TFE_TRY(vector_of(call, {length}));
  float* next = result.data;
  for (std::int64_t done = 0; done < channels * frames;) {
    const std::int64_t rows = std::min(samples_at_once / length + 1, channels * frames - done);
    const Array<double> block = TFE_TRY(filled<double>(call, {rows, length}));
    for (std::int64_t row = 0; row < rows; ++row, ++done) {
      const float* const samples = &audio[done % frames * stride * channels + done / frames];
      for (std::int64_t i = 0; i < window; ++i)
        block[row * length + i] = hann[i] * samples[i * channels];
    }
    const Array<const complex128> spectra(TFE_TRY(on_host(TFE_TRY(
        call.compute("RFFT", {block.tensor, fft_length}, {{"Tcomplex", DType::Complex128}})))));
    for (const complex128 bin : spectra) {
      const double power = bin.real() * bin.real() + bin.imag() * bin.imag();
      *next++ = static_cast<float>(squared ? power : std::sqrt(power));
    }
  }
  return give(call, result.tensor);
}

inline Result<NodeKernel> bind_spectrogram(const NodeBinding& binding) {
  const std::int64_t window = TFE_TRY(bounded_attr(binding, "window_size", 2));
  const std::int64_t stride = TFE_TRY(bounded_attr(binding, "stride", 1));
  const bool squared = TFE_TRY(binding.attr("magnitude_squared", false));
  return [=](NodeCall& call) { return make_spectrogram(call, window, stride, squared); };
}

inline constexpr std::int64_t max_mel_bands = 4096;

/// Mel-frequency cepstral coefficients of power spectra.
class Cepstrum {
 public:
  static Result<NodeKernel> bind(const NodeBinding& binding) {
    Cepstrum op;
    op.lowest_ = TFE_TRY(binding.attr("lower_frequency_limit", 20.0F));
    op.highest_ = TFE_TRY(binding.attr("upper_frequency_limit", 4000.0F));
    op.bands_ = TFE_TRY(binding.attr<std::int64_t>("filterbank_channel_count", 40));
    op.terms_ = TFE_TRY(binding.attr<std::int64_t>("dct_coefficient_count", 13));
    if (op.terms_ < 1 || op.terms_ > op.bands_ || op.bands_ > max_mel_bands) {
      return invalid_argument(
          "it takes up to {} channels and 1 to as many coefficients, got {} and {}", max_mel_bands,
          op.bands_, op.terms_);
    }
    if (op.lowest_ >= 0 && op.highest_ > op.lowest_) return op;
    return invalid_argument("the frequency limits must rise from 0 or more, got {} and {}",
                            op.lowest_, op.highest_);
  }

  Status operator()(NodeCall& call) const {
    constexpr double quietest = 1e-12;
    const auto power = TFE_TRY(reals(call, call.inputs[0], 3, "the spectrogram"));
    const std::int64_t bins = power.shape()[2];
    const std::int64_t rate = TFE_TRY(count_in(call.inputs[1], "sample_rate", 1));
    const double spacing =
        0.5 * static_cast<double>(rate) / static_cast<double>(std::max<std::int64_t>(bins - 1, 1));
    if (bins < 2 || highest_ / spacing >= static_cast<double>(bins)) {
      return invalid_argument("{} bins of audio at {} Hz don't reach upper_frequency_limit, {}",
                              bins, rate, highest_);
    }
    const Array<float> result =
        TFE_TRY(filled<float>(call, {power.shape()[0], power.shape()[1], terms_}));
    if (result.size == 0) return give(call, result.tensor);
    const std::vector<Share> shares = shares_of_bins(spacing);
    const Array<double> cosines = TFE_TRY(cosine_table(call));
    // One more band at each end takes what falls outside.
    const Array<double> energies = TFE_TRY(filled<double>(call, {bands_ + 2}));
    const std::span<double> inner(energies.data + 1, static_cast<std::size_t>(bands_));
    Pace pace(call);
    for (std::int64_t frame = 0; frame < power.size / bins; ++frame) {
      TFE_TRY(pace.after(bins + cosines.size));
      std::ranges::fill(energies, 0);
      for (const Share& share : shares) {
        const double magnitude = std::sqrt(static_cast<double>(power[frame * bins + share.bin]));
        energies[share.band] += magnitude * share.weight;
        energies[share.band + 1] += magnitude - magnitude * share.weight;
      }
      for (double& energy : inner) energy = std::log(std::max(energy, quietest));
      for (std::int64_t term = 0; term < terms_; ++term) {
        result[frame * terms_ + term] = static_cast<float>(
            std::inner_product(inner.begin(), inner.end(), &cosines[term * bands_], 0.0));
      }
    }
    return give(call, result.tensor);
  }

 private:
  /// A bin gives `weight` of itself to `band`, and the rest to the next.
  struct Share {
    std::int64_t bin;
    std::int64_t band;
    double weight;
  };

  static double mel(double hertz) { return 1127 * std::log1p(hertz / 700); }

  [[nodiscard]] std::vector<Share> shares_of_bins(double spacing) const {
    const double width = (mel(highest_) - mel(lowest_)) / static_cast<double>(bands_ + 1);
    const auto last = static_cast<std::int64_t>(highest_ / spacing);
    std::vector<Share> shares;
    for (auto bin = static_cast<std::int64_t>(1.5 + lowest_ / spacing); bin <= last; ++bin) {
      const double position = (mel(static_cast<double>(bin) * spacing) - mel(lowest_)) / width;
      const double band =
          std::fmin(std::fmax(std::floor(position), 0), static_cast<double>(bands_));
      shares.push_back({bin, static_cast<std::int64_t>(band), band + 1 - position});
    }
    return shares;
  }

  [[nodiscard]] Result<Array<double>> cosine_table(const NodeCall& call) const {
    Array<double> table = TFE_TRY(filled<double>(call, {terms_, bands_}));
    const auto bands = static_cast<double>(bands_);
    for (std::int64_t term = 0; term < terms_; ++term) {
      const double turn = std::numbers::pi / bands * static_cast<double>(term);
      for (std::int64_t band = 0; band < bands_; ++band) {
        table[term * bands_ + band] =
            std::sqrt(2 / bands) * std::cos(turn * (static_cast<double>(band) + 0.5));
      }
    }
    return table;
  }

  double lowest_ = 0;
  double highest_ = 0;
  std::int64_t bands_ = 0;
  std::int64_t terms_ = 0;
};

}  // namespace detail::media

namespace ops {

struct DecodeWav : detail::GraphOpBase {
  static constexpr std::string_view name = "DecodeWav";
  static constexpr std::string_view arguments = "contents:string";
  static constexpr std::string_view results = "audio:float32 sample_rate:int32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_wav_decoder(binding);
  }
};

struct EncodeWav : detail::GraphOpBase {
  static constexpr std::string_view name = "EncodeWav";
  static constexpr std::string_view arguments = "audio:float32 sample_rate:int32";
  static constexpr std::string_view results = "contents:string";

  static Status run(detail::NodeCall& call) { return detail::media::encode_wav(call); }
};

struct AudioSpectrogram : detail::GraphOpBase {
  static constexpr std::string_view name = "AudioSpectrogram";
  static constexpr std::string_view arguments = "input:float32";
  static constexpr std::string_view results = "spectrogram:float32";
  static constexpr std::string_view uses = "RFFT";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::bind_spectrogram(binding);
  }
};

struct Mfcc : detail::GraphOpBase {
  static constexpr std::string_view name = "Mfcc";
  static constexpr std::string_view arguments = "spectrogram:float32 sample_rate:int32";
  static constexpr std::string_view results = "output:float32";

  static Result<detail::NodeKernel> bind(const detail::NodeBinding& binding) {
    return detail::media::Cepstrum::bind(binding);
  }
};

}  // namespace ops

namespace detail {
using AudioOps = TypeList<ops::DecodeWav, ops::EncodeWav, ops::AudioSpectrogram, ops::Mfcc>;
}  // namespace detail
}  // namespace tfe
