#pragma once

// The hash functions whose values trained models depend on.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

namespace tfe::detail::text {

/// The little-endian number in the first eight bytes, or in all of them if they are fewer.
inline std::uint64_t word_in(std::string_view bytes) {
  const auto gather = [&](std::size_t count) {
    std::uint64_t word = 0;
    for (std::size_t i = 0; i < count; ++i) {
      word |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    }
    return word;
  };
  // A constant count compiles to one load.
  return bytes.size() >= 8 ? gather(8) : gather(bytes.size());
}

constexpr std::uint64_t fold_down(std::uint64_t x) { return x ^ (x >> 47U); }

/// FarmHash's Fingerprint64, which has a formula for each range of lengths.
class FarmHash {
  using Word = std::uint64_t;

 public:
  static Word of(std::string_view bytes) {
    const FarmHash hash(bytes);
    if (bytes.empty()) return k2;
    if (bytes.size() < 4) return hash.up_to_3();
    if (bytes.size() < 8) return hash.up_to_7();
    if (bytes.size() <= 16) return hash.up_to_16();
    return bytes.size() <= 64 ? hash.up_to_64() : hash.by_blocks();
  }

 private:
  static constexpr Word k0 = 0xc3a5c85c97cb3127;
  static constexpr Word k1 = 0xb492b66fbe98f273;
  static constexpr Word k2 = 0x9ae16a3b2f90404f;

  struct Lane {
    Word low = 0;
    Word high = 0;

    /// Replaces it with a weak hash of 32 bytes and two seeds.
    void absorb(std::string_view half, Word a, Word b) {
      const Word last = word_in(half.substr(24));
      const Word start = a + word_in(half);
      const Word sum = start + word_in(half.substr(8)) + word_in(half.substr(16));
      low = sum + last;
      high = std::rotr(b + start + last, 21) + std::rotr(sum, 44) + start;
    }
  };

  struct State {
    Word x = 0;
    Word y = 0;
    Word z = 0;
    Lane v{};
    Lane w{};

    void absorb(std::string_view block, Word factor, Word weight) {
      x = std::rotr(x + y + v.low + word_in(block.substr(8)), 37) * factor ^ w.high * weight;
      y = std::rotr(y + v.high + word_in(block.substr(48)), 42) * factor + v.low * weight +
          word_in(block.substr(40));
      z = std::rotr(z + w.low, 33) * factor;
      v.absorb(block, v.high * factor, x + w.low);
      w.absorb(block.substr(32), z + w.high, y + word_in(block.substr(16)));
      std::swap(x, z);
    }
  };

  explicit FarmHash(std::string_view bytes) : bytes_(bytes), factor_(k2 + 2 * bytes.size()) {}

  static Word mix(Word a, Word b, Word factor) {
    return fold_down((b ^ fold_down((a ^ b) * factor)) * factor) * factor;
  }

  [[nodiscard]] Word front(std::size_t offset) const { return word_in(bytes_.substr(offset)); }
  [[nodiscard]] Word back(std::size_t offset) const { return front(bytes_.size() - offset); }

  [[nodiscard]] Word up_to_3() const {
    const Word y =
        word_in(bytes_.substr(0, 1)) + (word_in(bytes_.substr(bytes_.size() / 2, 1)) << 8U);
    return fold_down(y * k2 ^ (bytes_.size() + (back(1) << 2U)) * k0) * k2;
  }

  [[nodiscard]] Word up_to_7() const {
    return mix(bytes_.size() + (word_in(bytes_.substr(0, 4)) << 3U), back(4), factor_);
  }

  [[nodiscard]] Word up_to_16() const {
    const Word first = front(0) + k2;
    return mix(std::rotr(back(8), 37) * factor_ + first, (std::rotr(first, 25) + back(8)) * factor_,
               factor_);
  }

  [[nodiscard]] Word up_to_64() const {
    const bool is_short = bytes_.size() <= 32;
    const Word first = front(0) * (is_short ? k1 : k2);
    const Word last = back(8) * factor_;
    const Word y = std::rotr(first + front(8), 43) + std::rotr(last, 30) + back(16) * k2;
    const Word z = mix(y, first + std::rotr(front(8) + k2, 18) + last, factor_);
    if (is_short) return z;
    const Word third = front(16) * factor_;
    const Word inner = (y + back(32)) * factor_;
    return mix(std::rotr(third + front(24), 43) + std::rotr(inner, 30) + (z + back(24)) * factor_,
               third + std::rotr(front(24) + first, 18) + inner, factor_);
  }

  [[nodiscard]] Word by_blocks() const {
    constexpr Word seed = 81;
    State s = {.x = seed * k2 + front(0), .y = seed * k1 + 113};
    s.z = fold_down(s.y * k2 + 113) * k2;
    for (std::size_t at = 0; at + 64 < bytes_.size(); at += 64) s.absorb(bytes_.substr(at), k1, 1);
    const Word factor = k1 + 2 * (s.z % 256);
    s.w.low += (bytes_.size() - 1) % 64;
    s.v.low += s.w.low;
    s.w.low += s.v.low;
    s.absorb(bytes_.substr(bytes_.size() - 64), factor, 9);
    return mix(mix(s.v.low, s.w.low, factor) + fold_down(s.y) * k0 + s.z,
               mix(s.v.high, s.w.high, factor) + s.x, factor);
  }

  std::string_view bytes_;
  Word factor_;
};

inline constexpr std::uint64_t murmur_factor = 0xc6a4a7935bd1e995;

constexpr std::uint64_t murmur_round(std::uint64_t state, std::uint64_t word) {
  return (state ^ fold_down(word * murmur_factor) * murmur_factor) * murmur_factor;
}

constexpr std::uint64_t murmur_finish(std::uint64_t state) {
  return fold_down(fold_down(state) * murmur_factor);
}

/// TensorFlow's Hash64, which is MurmurHash64A with a seed of its own.
inline std::uint64_t murmur_hash(std::string_view bytes) {
  std::uint64_t state = 0xdecafcaffe ^ bytes.size() * murmur_factor;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) state = murmur_round(state, word_in(bytes));
  return murmur_finish(bytes.empty() ? state : (state ^ word_in(bytes)) * murmur_factor);
}

/// TensorFlow's FingerprintCat64.
constexpr std::uint64_t combine_fingerprints(std::uint64_t first, std::uint64_t second) {
  return murmur_finish(murmur_round(first ^ murmur_factor, second));
}

using SipKey = std::array<std::uint64_t, 2>;

/// SipHash-2-4.
inline std::uint64_t sip_hash(const SipKey& key, std::string_view bytes) {
  std::array<std::uint64_t, 4> v = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                                    key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  const auto half_round = [&](int first, int second) {
    v[0] += v[1];
    v[2] += v[3];
    v = {v[2], std::rotl(v[1], first) ^ v[0], std::rotl(v[0], 32), std::rotl(v[3], second) ^ v[2]};
  };
  const auto rounds = [&](int count) {
    for (int i = 0; i < count; ++i) {
      half_round(13, 16);
      half_round(17, 21);
    }
  };
  const auto absorb = [&](std::uint64_t word) {
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  };
  const std::uint64_t length = bytes.size();
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(word_in(bytes));
  absorb(word_in(bytes) | length << 56U);
  v[2] ^= 0xffU;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace tfe::detail::text
