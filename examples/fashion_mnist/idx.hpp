#pragma once

#include <cstdint>
#include <filesystem>
#include <tfe/core/result.hpp>
#include <vector>

namespace fashion_mnist {

/// The contents of an IDX file: `count` items, one after another in `bytes`.
struct IdxArray {
  std::int64_t count = 0;
  std::vector<std::uint8_t> bytes;
};

/// Reads an IDX file of unsigned bytes, gzipped or plain. It must hold one or more items of
/// `item_shape` (empty for scalars), 1 GiB at most, and nothing else. Errors name the file. Memory
/// grows with the data that arrives, whatever the header claims.
tfe::Result<IdxArray> read_idx(const std::filesystem::path& path,
                               const std::vector<std::int64_t>& item_shape);

}  // namespace fashion_mnist
