#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "fuzz/readers.hpp"
#include "support/catch.hpp"

namespace replay_test {

const std::filesystem::path tests = TESTS_FOLDER;

std::string contents(const std::filesystem::path& path) {
  std::ifstream file(tests / path, std::ios::binary);
  REQUIRE(file.is_open());
  return {std::istreambuf_iterator<char>(file), {}};
}

TEST_CASE("the readers accept the fuzzers' seeds, and survive their findings") {
  CHECK(test::fuzz::protobuf(contents("graph/formats/tf2_model.pb")));
  CHECK(test::fuzz::text(contents("graph/formats/graph.pbtxt")));
  CHECK(test::fuzz::checkpoint(contents("graph/formats/snappy.index") +
                               contents("graph/formats/snappy.data-00000-of-00001")));
  CHECK(test::fuzz::npy(contents("graph/formats/text.npy")));
  CHECK(test::fuzz::safetensors(contents("api/stored/checkpoint.safetensors")));

  for (const auto& file : std::filesystem::recursive_directory_iterator(tests / "fuzz/findings")) {
    if (file.is_directory() || file.path().parent_path().filename() == "findings") continue;
    INFO(file.path().string());
    const auto reader = test::fuzz::reader_named(file.path().parent_path().filename().string());
    REQUIRE(reader != nullptr);
    reader(contents(file.path()));
  }
}

}  // namespace replay_test
