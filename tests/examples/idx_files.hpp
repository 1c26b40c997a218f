#pragma once

#include <zlib.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <iterator>
#include <string>
#include <tfe/core/result.hpp>

#include "support/temporary_folder.hpp"

namespace fashion_mnist::testing {

/// An IDX file's bytes: a header that declares `shape`, and then `data`, whether it fits or not.
inline std::string idx_bytes(std::initializer_list<std::uint32_t> shape, const std::string& data) {
  std::string bytes = {0, 0, 8, static_cast<char>(shape.size())};
  for (const std::uint32_t size : shape) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  return bytes + data;
}

inline std::string idx_images(std::uint32_t count) {
  return idx_bytes({count, 28, 28}, std::string(std::size_t{count} * 28 * 28, 'x'));
}

inline std::string idx_labels(const std::string& labels) {
  return idx_bytes({static_cast<std::uint32_t>(labels.size())}, labels);
}

/// A temporary folder, with a space in its name.
class DataFolder : public test::TemporaryFolder {
 public:
  /// Writes a file, gzipped if its name ends in ".gz", and returns its path.
  std::filesystem::path write(const std::string& name, const std::string& bytes) {
    std::filesystem::path target = path() / name;
    gzFile file = gzopen(target.c_str(), name.ends_with(".gz") ? "wb" : "wbT");
    gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
    REQUIRE(gzclose(file) == Z_OK);
    return target;
  }

  [[nodiscard]] std::string gzipped(const std::string& bytes) {
    std::ifstream file(write("scratch.gz", bytes), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  /// Writes three training examples and two test examples.
  void write_dataset(const std::string& separator = "-", const std::string& suffix = "") {
    write("train-images" + separator + "idx3-ubyte" + suffix, idx_images(3));
    write("train-labels" + separator + "idx1-ubyte" + suffix, idx_labels({9, 0, 4}));
    write("t10k-images" + separator + "idx3-ubyte" + suffix, idx_images(2));
    write("t10k-labels" + separator + "idx1-ubyte" + suffix, idx_labels({1, 2}));
  }
};

/// Checks that `result` is a failure whose message has all of `phrases`.
template <class T>
void check_error(const tfe::Result<T>& result, std::initializer_list<std::string> phrases) {
  REQUIRE_FALSE(result.has_value());
  for (const std::string& phrase : phrases) {
    CHECK_THAT(result.error().message(), Catch::Matchers::ContainsSubstring(phrase));
  }
}

}  // namespace fashion_mnist::testing
