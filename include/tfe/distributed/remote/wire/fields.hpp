#pragma once

// The fields that records are made of.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "tfe/core/element_bytes.hpp"
#include "tfe/core/small_vector.hpp"
#include "tfe/distributed/remote/wire/protocol.hpp"

namespace tfe::detail::rpc {

using Ids = SmallVector<std::uint64_t, 4>;

/// Fills a fresh tensor in host memory.
inline Status fill_from(const AnyTensor& tensor, std::string_view bytes) {
  if (bytes.size() != data_of(tensor)->bytes()) {
    return invalid_argument("{} {} takes {} bytes, got {}", tensor.dtype(), tensor.shape(),
                            data_of(tensor)->bytes(), bytes.size());
  }
  if (!bytes.empty()) std::memcpy(data_of(tensor)->data, bytes.data(), bytes.size());
  normalise_bools(tensor);
  return {};
}

class Writer {
 public:
  Writer() = default;
  explicit Writer(Ask kind) : bytes_(1, static_cast<char>(kind)) {}
  explicit Writer(Reply kind) : bytes_(1, static_cast<char>(kind)) {}

  Writer& number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<char>(value | 0x80));
    bytes_.push_back(static_cast<char>(value));
    return *this;
  }

  Writer& flag(bool value) { return number(value ? 1 : 0); }

  Writer& integer(std::int64_t value) {
    return number(static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
  }

  Writer& real(double value) {
    const auto bits = std::bit_cast<std::array<char, sizeof value>>(value);
    return raw({bits.data(), bits.size()});
  }

  Writer& text(std::string_view value) { return number(value.size()).raw(value); }
  Writer& dtype(DType value) { return number(static_cast<std::uint64_t>(value)); }

  Writer& shape(const Shape& value) {
    integer(value.rank());
    for (const std::int64_t size : value) integer(size);
    return *this;
  }

  Writer& ids(const Ids& values) {
    number(values.size());
    for (const std::uint64_t value : values) number(value);
    return *this;
  }

  Writer& error(const Error& value) {
    return number(static_cast<std::uint64_t>(value.code()))
        .text(std::string_view(value.message()).substr(0, longest_error));
  }

  Writer& raw(std::string_view bytes) {
    bytes_.append(bytes);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Once a field is cut short or out of range, it and all later ones read as empty and `ok` is
/// false.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::size_t left() const { return rest_.size(); }

  /// Whether every field was there, and nothing follows them.
  [[nodiscard]] Status finish() const {
    if (ok_ && rest_.empty()) return {};
    return invalid_argument("a record is malformed: {}",
                            ok_ ? "bytes follow its last field" : "a field is cut or out of range");
  }

  std::uint64_t number(std::uint64_t most = UINT64_MAX) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      if (shift == 63 && byte > 1) break;
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value <= most ? value : spoil();
    }
    return spoil();
  }

  /// The length of a list whose items take a byte or more.
  std::size_t count(std::size_t most = SIZE_MAX) {
    const std::uint64_t value = number(most);
    return static_cast<std::size_t>(value <= rest_.size() ? value : spoil());
  }

  bool flag() { return number(1) == 1; }

  std::int64_t integer() {
    const std::uint64_t folded = number();
    return static_cast<std::int64_t>(folded >> 1 ^ (0 - (folded & 1)));
  }

  double real() {
    double value = 0;
    const std::string_view bits = raw(sizeof value);
    if (ok_) std::memcpy(&value, bits.data(), sizeof value);
    return value;
  }

  template <class Kind>
  Kind kind() {
    return static_cast<Kind>(number(0x7f));
  }

  std::string_view text() { return raw(count()); }
  DType dtype() { return static_cast<DType>(number(static_cast<std::uint64_t>(DType::Invalid))); }

  Shape shape() {
    const std::int64_t rank = integer();
    if (rank < -1 || rank > Shape::max_rank) spoil();
    if (rank == -1) return Shape::unknown_rank();
    Shape value;
    while (ok_ && value.rank() < rank) value.push_back(integer());
    return value;
  }

  Ids ids(std::size_t most = SIZE_MAX) {
    Ids values;
    for (std::size_t i = count(most); i > 0; --i) values.push_back(number());
    return values;
  }

  Error error() {
    const auto code = static_cast<Code>(number(static_cast<std::uint64_t>(Code::Unauthenticated)));
    return {code, std::string(text())};
  }

 private:
  std::string_view raw(std::size_t size) {
    if (size > rest_.size()) size = static_cast<std::size_t>(spoil());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t spoil() {
    ok_ = false;
    rest_ = {};
    return 0;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace tfe::detail::rpc
