#pragma once

// RIFF WAVE files of 16-bit PCM, the only kind that TensorFlow reads and writes.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "tfe/core/result.hpp"

namespace tfe::detail::media {

inline constexpr float pcm_scale = 32768;

inline std::uint32_t little_endian(std::string_view bytes, std::size_t at, std::size_t width) {
  std::uint32_t value = 0;
  while (width-- > 0) value = value << 8U | static_cast<unsigned char>(bytes[at + width]);
  return value;
}

/// A view of a file's samples.
struct Wav {
  static Result<Wav> parse(std::string_view file) {
    if (file.size() < 12 || !file.starts_with("RIFF") || file.substr(8, 4) != "WAVE") {
      return invalid_argument("these {} bytes don't start as a RIFF WAVE file does", file.size());
    }
    Wav wav;
    for (file.remove_prefix(12); file.size() >= 8;) {
      const std::size_t size = little_endian(file, 4, 4);
      const std::string_view chunk = file.substr(8, size);
      if (chunk.size() < size) {
        return invalid_argument("a WAV chunk claims {} bytes, but {} are left", size, chunk.size());
      }
      if (file.starts_with("fmt ")) TFE_TRY(wav.read_format(chunk));
      if (file.starts_with("data") && wav.channels > 0) {
        wav.samples = chunk;
        return wav;
      }
      file.remove_prefix(std::min(8 + size + size % 2, file.size()));
    }
    return invalid_argument("a WAV file needs a format chunk and then a data chunk");
  }

  [[nodiscard]] std::int64_t frames() const { return std::ssize(samples) / (2 * channels); }

  [[nodiscard]] float at(std::int64_t frame, std::int64_t channel) const {
    const auto offset = static_cast<std::size_t>(2 * (frame * channels + channel));
    return static_cast<float>(static_cast<std::int16_t>(little_endian(samples, offset, 2))) /
           pcm_scale;
  }

  std::int64_t channels = 0;
  std::uint32_t rate = 0;
  std::string_view samples{};

 private:
  Status read_format(std::string_view chunk) {
    if (chunk.size() < 16)
      return invalid_argument("a WAV format needs 16 bytes, got {}", chunk.size());
    const std::uint32_t encoding = little_endian(chunk, 0, 2);
    const std::uint32_t bits = little_endian(chunk, 14, 2);
    if (encoding != 1 || bits != 16) {
      return invalid_argument("WAV samples must be 16-bit PCM (format 1), got {} bits in format {}",
                              bits, encoding);
    }
    channels = little_endian(chunk, 2, 2);
    rate = little_endian(chunk, 4, 4);
    const std::int64_t frame_bytes = little_endian(chunk, 12, 2);
    if (channels == 0 || frame_bytes != 2 * channels ||
        frame_bytes * rate != little_endian(chunk, 8, 4)) {
      return invalid_argument("a WAV format's sizes don't suit its {} channels at {} Hz", channels,
                              rate);
    }
    return {};
  }
};

/// `audio` has `frames` rows of `channels`, and is clipped to [-1, 1).
inline Result<std::string> wav_file(const float* audio, std::int64_t frames, std::int64_t channels,
                                    std::int64_t rate) {
  constexpr std::int64_t largest_field = 0xFFFFFFFF;
  const std::int64_t bytes = 2 * (frames * channels);
  if (channels < 1 || channels > 0x7FFF || rate > largest_field / (2 * channels) ||
      bytes > largest_field - 44) {
    return invalid_argument("a WAV file can't hold {} frames of {} channels at {} Hz", frames,
                            channels, rate);
  }
  std::string file;
  file.reserve(static_cast<std::size_t>(44 + bytes));
  const auto put = [&](std::int64_t value, int width) {
    for (int i = 0; i < width; ++i) file.push_back(static_cast<char>(value >> (8 * i)));
  };
  file += "RIFF";
  put(36 + bytes, 4);
  file += "WAVEfmt ";
  put(16, 4);
  put(1, 2);
  put(channels, 2);
  put(rate, 4);
  put(2 * channels * rate, 4);
  put(2 * channels, 2);
  put(16, 2);
  file += "data";
  put(bytes, 4);
  for (std::int64_t i = 0; i < frames * channels; ++i) {
    const float level = std::isnan(audio[i]) ? 0 : audio[i] * pcm_scale;
    put(std::lround(std::clamp(level, -pcm_scale, pcm_scale - 1)), 2);
  }
  return file;
}

}  // namespace tfe::detail::media
