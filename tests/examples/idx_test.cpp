#include "fashion_mnist/idx.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include "idx_files.hpp"
#include "support/catch.hpp"

namespace fashion_mnist::testing {

TEST_CASE("read_idx reads plain and gzipped files, whatever they are called") {
  DataFolder folder;
  const std::string plain = idx_bytes({2, 1, 3}, {0, 1, 2, 3, 4, '\xff'});
  const std::string bytes = GENERATE(false, true) ? folder.gzipped(plain) : plain;
  const IdxArray array = tfe::unwrap(read_idx(folder.write("items", bytes), {1, 3}));
  CHECK(array.count == 2);
  CHECK(array.bytes == std::vector<std::uint8_t>{0, 1, 2, 3, 4, 255});
}

TEST_CASE("read_idx reads a file of several megabytes") {
  DataFolder folder;
  const IdxArray array = tfe::unwrap(read_idx(folder.write("a.gz", idx_images(3000)), {28, 28}));
  CHECK(array.count == 3000);
  CHECK((array.bytes == std::vector<std::uint8_t>(3000 * 28 * 28, 'x')));
}

TEST_CASE("read_idx refuses a file cut at any byte") {
  DataFolder folder;
  const std::string plain = idx_bytes({2, 3}, "abcdef");
  const std::string bytes = GENERATE(false, true) ? folder.gzipped(plain) : plain;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CAPTURE(size);
    const auto path = folder.write("cut", bytes.substr(0, size));
    check_error(read_idx(path, {3}), {path.string(), "truncated"});
  }
}

TEST_CASE("read_idx says how much of the data arrived") {
  DataFolder folder;
  const auto path = folder.write("short", idx_bytes({1'000'000, 28, 28}, "abc"));
  check_error(read_idx(path, {28, 28}), {"1000000 items needs 784000000 bytes, but has 3"});
}

TEST_CASE("read_idx notices a wrong gzip checksum") {
  DataFolder folder;
  std::string bytes = folder.gzipped(idx_images(100));
  bytes[bytes.size() - 8] ^= 1;
  const auto path = folder.write("damaged", bytes);
  check_error(read_idx(path, {28, 28}), {path.string(), "corrupt"});
}

TEST_CASE("read_idx refuses data beyond what the header declares") {
  DataFolder folder;
  check_error(read_idx(folder.write("long", idx_bytes({2}, "abc")), {}), {"long", "more data"});
}

TEST_CASE("read_idx refuses other kinds of file") {
  DataFolder folder;
  check_error(read_idx(folder.write("page", "<html></html>"), {}), {"not an IDX", "3c 68 74 6d"});
  check_error(read_idx(folder.write("floats", {0, 0, 13, 1}), {}), {"not an IDX", "00 00 0d 01"});
  check_error(read_idx(folder.write("rankless", {0, 0, 8, 0}), {}), {"not an IDX", "00 00 08 00"});
  check_error(read_idx(folder.path() / "absent", {}), {"absent", "can't be opened"});
}

TEST_CASE("read_idx refuses items of another shape") {
  DataFolder folder;
  check_error(read_idx(folder.write("a", idx_bytes({1, 32, 0xffffffff}, "")), {28, 28}),
              {"should be [N, 28, 28]", "is [1, 32, 4294967295]"});
  check_error(read_idx(folder.write("b", idx_images(1)), {}), {"should be [N]", "is [1, 28, 28]"});
}

TEST_CASE("read_idx refuses no items and absurdly many") {
  DataFolder folder;
  const std::uint32_t count = GENERATE(0U, 0x7fffffffU, 0xffffffffU);
  check_error(read_idx(folder.write("header", idx_bytes({count, 28, 28}, "")), {28, 28}),
              {"should hold 1 to", "declares " + std::to_string(count)});
}

}  // namespace fashion_mnist::testing
