#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <tfe/io/elements.hpp>
#include <tfe/runtime/strings.hpp>
#include <vector>

#include "graph/format_builders.hpp"
#include "support/tensors.hpp"

namespace test::formats {

using Strings = std::vector<std::string>;

inline std::string fixture(std::string_view name) {
  std::ifstream file(std::filesystem::path(TESTS_FOLDER) / "graph/formats" / name,
                     std::ios::binary);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The elements of a tensor that may be on no device.
template <class T>
std::vector<T> held(const tfe::Result<tfe::AnyTensor>& result) {
  const tfe::AnyTensor tensor = tfe::unwrap(result);
  REQUIRE(tensor.dtype() == tfe::dtype_of<T>);
  const auto* first = static_cast<const T*>(tfe::detail::data_of(tensor)->data);
  return std::vector<T>(first, first + tensor.size());
}

inline std::string with_bit_flipped(std::string bytes, std::size_t at) {
  bytes[at] = static_cast<char>(bytes[at] ^ 1 << at % 8);
  return bytes;
}

}  // namespace test::formats
