#include "fashion_mnist/dataset.hpp"

#include <cstdint>
#include <filesystem>
#include <vector>

#include "idx_files.hpp"
#include "support/catch.hpp"

namespace fashion_mnist::testing {

TEST_CASE("load_dataset finds the files under each usual spelling, by a relative path") {
  const char* separator = GENERATE("-", ".");
  const char* suffix = GENERATE("", ".gz");
  DataFolder folder;
  folder.write_dataset(separator, suffix);

  const Dataset data = tfe::unwrap(load_dataset(std::filesystem::relative(folder.path())));
  CHECK(data.train.labels == std::vector<std::int32_t>{9, 0, 4});
  CHECK(data.train.pixels.size() == 3 * 28 * 28);
  CHECK(data.test.labels == std::vector<std::int32_t>{1, 2});
}

TEST_CASE("load_dataset needs a folder") {
  DataFolder folder;
  check_error(load_dataset(folder.path() / "absent"), {"absent", "No such file"});
  check_error(load_dataset(folder.write("file", "text")), {"file", "not a folder"});
}

TEST_CASE("load_dataset names the file that is missing") {
  DataFolder folder;
  folder.write_dataset();
  std::filesystem::remove(folder.path() / "t10k-labels-idx1-ubyte");
  check_error(load_dataset(folder.path()), {folder.path().string(), "no file t10k-labels-idx1"});
}

TEST_CASE("load_dataset notices labels in place of images") {
  DataFolder folder;
  folder.write_dataset();
  folder.write("train-images-idx3-ubyte", idx_labels({1, 2, 3}));
  check_error(load_dataset(folder.path()), {"train-images-idx3-ubyte", "[N, 28, 28]", "is [3]"});
}

TEST_CASE("load_dataset needs one label for each image") {
  DataFolder folder;
  folder.write_dataset();
  folder.write("train-labels-idx1-ubyte", idx_labels({1, 2}));
  check_error(load_dataset(folder.path()), {"idx3-ubyte has 3 images", "idx1-ubyte has 2"});
}

TEST_CASE("load_dataset refuses a label that is no class") {
  DataFolder folder;
  folder.write_dataset();
  folder.write("t10k-labels-idx1-ubyte", idx_labels({9, 10}));
  check_error(load_dataset(folder.path()), {"t10k-labels-idx1-ubyte", "0 to 9", "index 1 is 10"});
}

}  // namespace fashion_mnist::testing
