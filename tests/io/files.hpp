#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <string_view>
#include <tfe/io.hpp>

#include "support/tensors.hpp"

namespace test {

using Path = std::filesystem::path;
using tfe::Code;
using tfe::DType;

/// A new folder that goes away with its files.
class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "tfe-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  Path operator/(std::string_view name) const { return path_ / name; }

  Path with(std::string_view name, const std::string& bytes) const {
    std::filesystem::remove(path_ / name);
    std::ofstream(path_ / name, std::ios::binary) << bytes;
    return path_ / name;
  }

  [[nodiscard]] auto count() const {
    return std::distance(std::filesystem::directory_iterator(path_), {});
  }

 private:
  Path path_;
};

inline std::string contents(const Path& path) {
  std::string bytes(std::filesystem::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

inline std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  REQUIRE(text.find(old) != std::string::npos);
  return text.replace(text.find(old), old.size(), fresh);
}

/// Seeded bits, NaNs among them, of any dtype.
inline tfe::AnyTensor random_bits(DType dtype, const tfe::Shape& shape) {
  tfe::AnyTensor tensor = tfe::unwrap(tfe::detail::allocate_on_host(
      dtype, shape, tfe::detail::state_of(tfe::default_device()).value()));
  std::minstd_rand random(static_cast<unsigned>(dtype) + 1);
  for (std::byte& bits : tfe::detail::element_bytes(tensor)) {
    bits = static_cast<std::byte>(random() >> 8 & (dtype == DType::Bool ? 1U : 255U));
  }
  return tensor;
}

/// Each dtype before `end` as a scalar, an empty tensor and a small one.
inline tfe::NamedTensors samples(DType end = DType::Resource) {
  tfe::NamedTensors all;
  for (int index = 0; index < static_cast<int>(end); ++index) {
    for (const tfe::Shape& shape : {tfe::Shape{}, tfe::Shape{2, 0}, tfe::Shape{3, 1, 5}}) {
      const auto dtype = static_cast<DType>(index);
      all.add(fmt::format("{}{}", dtype, shape), random_bits(dtype, shape));
    }
  }
  return all;
}

/// Text that is equal for two tensors only if they are the same bit for bit.
inline std::string exactly(const tfe::Result<tfe::AnyTensor>& result) {
  const tfe::AnyTensor tensor = tfe::unwrap(result);
  std::string text = fmt::format("{}{} ", tensor.dtype(), tensor.shape());
  for (const std::byte bits : tfe::detail::element_bytes(tensor)) {
    text += "0123456789abcdef"[static_cast<int>(bits) / 16];
    text += "0123456789abcdef"[static_cast<int>(bits) % 16];
  }
  return text;
}

inline std::string exactly(const tfe::NamedTensors& tensors) {
  std::string text;
  for (const auto& [name, tensor] : tensors) text += name + ": " + exactly(tensor) + '\n';
  return text;
}

/// Names that a careless writer would take for paths, numbers, formats or JSON.
inline tfe::NamedTensors awkward_names() {
  tfe::NamedTensors all;
  for (const char* name : {"", "../up", "/root", "a/b", "a\\b", "007", "1e3", "null", "{}", "%s",
                           "\"quoted\"", "two\nlines", " x ", "x.npy", "shape", "größe", "重み"}) {
    all.add(name, tfe::tensor<float>(all.size()));
  }
  return all;
}

template <class T>
bool blames(const tfe::Result<T>& result, const Path& path) {
  return !result && result.error().message().find(path.native()) != std::string::npos;
}

/// Checks that `load` refuses every proper prefix of a file as damaged, and names the file.
template <class Load>
void check_truncations(const std::string& bytes, Load load) {
  const Folder folder;
  const Path path = folder.with("cut", bytes);
  REQUIRE(load(path).has_value());
  for (std::size_t size = bytes.size(); size-- > 0;) {
    std::filesystem::resize_file(path, size);
    const auto result = load(path);
    INFO(size << " bytes: " << (result ? "no error" : result.error().to_string()));
    REQUIRE(tfe::code_of(result) == Code::DataLoss);
    REQUIRE(blames(result, path));
  }
}

/// Calls `examine(path)` on copies of a file with one to three bytes changed, each byte in turn
/// among them, and checks that none of them leads to a large allocation.
template <class Examine>
void with_corruptions(const std::string& bytes, Examine examine) {
  const Folder folder;
  std::minstd_rand random(7);
  tfe::release_cached_memory();
  for (std::size_t round = 0; round < 3 * bytes.size(); ++round) {
    std::string damaged = bytes;
    std::size_t at = round % bytes.size();
    for (std::size_t change = 0; change <= round / bytes.size(); ++change) {
      const auto flipped = static_cast<int>(change == 0 ? 1U << random() % 8 : 1 + random() % 255);
      damaged[at] = static_cast<char>(damaged[at] ^ flipped);
      at = random() % bytes.size();
    }
    INFO("round " << round);
    examine(folder.with("damaged", damaged));
  }
  // The pool keeps what was freed.
  CHECK(tfe::detail::block_pool.cached_bytes() < std::size_t{1} << 20);
}

}  // namespace test
