// Where a model's files come from, what it may read, and what it is told when they are wrong.

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <span>
#include <sstream>
#include <string>
#include <tfe/graph/graph_def.hpp>
#include <tfe/graph/saved_model.hpp>
#include <tfe/graph/stored_model.hpp>
#include <tfe/io/file_system.hpp>
#include <tfe/runtime/strings.hpp>
#include <utility>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/tensors.hpp"

namespace model_files_test {

using namespace test;
using namespace std::string_literals;
namespace fs = std::filesystem;
using tfe::Code;
using tfe::GraphDef;
using tfe::SavedModel;
using Files = std::map<std::string, std::string>;

constexpr const char* first_shard = "variables/variables.data-00000-of-00001";
constexpr const char* words = "apple\npear\nplum\n";
constexpr const char* lfs_pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\n";

Files files_of(const std::string& model) {
  const fs::path folder = TESTS_FOLDER "/models/" + model;
  Files files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    std::ostringstream content;
    content << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    files[entry.path().lexically_relative(folder).string()] = content.str();
  }
  return files;
}

fs::path write_files(const fs::path& folder, const Files& files) {
  for (const auto& [name, content] : files) {
    fs::create_directories((folder / name).parent_path());
    std::ofstream(folder / name, std::ios::binary) << content;
  }
  return folder;
}

tfe::Result<SavedModel> embed(const Files& files) {
  std::vector<tfe::EmbeddedFile> embedded;
  for (const auto& [name, content] : files) {
    embedded.push_back({name, std::as_bytes(std::span(content))});
  }
  return SavedModel::load_embedded(embedded);
}

/// Has the toolbox model read a file.
tfe::Result<std::string> read_by(const tfe::Result<SavedModel>& model, const std::string& path) {
  const auto signature = TFE_TRY(TFE_TRY(model).signature("read"));
  const auto outputs = TFE_TRY(signature({{"path", tfe::string_tensor({path}, {})}}));
  return TFE_TRY(tfe::to_strings(outputs.get("text")))[0];
}

auto is_denied() { return FailsWith(Code::PermissionDenied); }

TEST_CASE("a model reads only inside its folder") {
  const TemporaryFolder root;
  const fs::path folder = write_files(root.path() / "model", files_of("fixtures/toolbox"));
  write_files(root.path(), {{"secret", "kept"}, {"model2/secret", "kept"}});
  fs::create_symlink("../secret", folder / "out");
  fs::create_directory_symlink("..", folder / "up");
  fs::create_symlink("assets/words.txt", folder / "in");
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  const auto model = SavedModel::load(folder / "");
  for (const fs::path& path : {fs::path("assets/../in"), folder / "assets/words.txt"}) {
    CHECK(tfe::unwrap(read_by(model, path.string())) == words);
  }
  for (const char* path :
       {"../secret", "assets/../../secret", "../absent", "out", "up/secret", "mock://a"}) {
    INFO(path);
    CHECK_THAT(read_by(model, path), is_denied());
  }
  CHECK_THAT(read_by(model, (root.path() / "model2/secret").string()), is_denied());
  CHECK_THAT(read_by(model, "pipe"), FailsWith(Code::FailedPrecondition, "a pipe"));
  CHECK_THAT(read_by(model, "in\0x"s), FailsWith(Code::InvalidArgument, "zero byte"));
  CHECK_THAT(read_by(model, "absent"), FailsWith(Code::NotFound, "\"absent\""));

  const auto trusted = SavedModel::load(folder, {.follow_links = true});
  CHECK(tfe::unwrap(read_by(trusted, "out")) == "kept");
  CHECK_THAT(read_by(trusted, "../secret"), is_denied());
}

TEST_CASE("a model's files may be links into a Hugging Face cache, or else if it is trusted") {
  const TemporaryFolder root;
  const fs::path snapshot = root.path() / "snapshots/abc";
  const fs::path elsewhere = root.path() / "elsewhere";
  for (const auto& [name, content] : files_of("fixtures/toolbox")) {
    const fs::path blob = fs::path(name).filename();
    write_files(root.path() / "blobs", {{blob.string(), content}});
    for (const fs::path& link : {snapshot / name, elsewhere / name}) {
      fs::create_directories(link.parent_path());
      fs::create_symlink(root.path() / "blobs" / blob, link);
    }
  }
  CHECK(tfe::unwrap(read_by(SavedModel::load(snapshot), "assets/words.txt")) == words);
  CHECK_THAT(SavedModel::load(snapshot / "saved_model.pb"), IsOk());
  check_fails(SavedModel::load(elsewhere), Code::PermissionDenied, "follow_links");
  CHECK_THAT(SavedModel::load(elsewhere, {.follow_links = true}), IsOk());
}

class MockFile final : public tfe::RandomAccessFile {
 public:
  explicit MockFile(std::string content) : content_(std::move(content)) {}
  [[nodiscard]] std::uint64_t size() const override { return content_.size(); }
  tfe::Status read_at(std::uint64_t offset, std::span<std::byte> into) override {
    std::ranges::copy(std::as_bytes(std::span(content_)).subspan(offset, into.size()), into.data());
    return {};
  }

 private:
  std::string content_;
};

struct MockServer final : tfe::FileSystem {
  tfe::Result<std::unique_ptr<tfe::RandomAccessFile>> open(const std::string& url) override {
    if (!by_url.contains(url)) return tfe::fail(Code::NotFound, "there is no such file");
    return std::unique_ptr<tfe::RandomAccessFile>(std::make_unique<MockFile>(by_url.at(url)));
  }
  Files by_url;
};

TEST_CASE("models and graphs load from URLs") {
  const auto server = std::make_shared<MockServer>();
  for (const auto& [name, content] : files_of("fixtures/toolbox")) {
    server->by_url["mock://host/model/" + name + "?key=a/b"] = content;
  }
  server->by_url["mock://host/graph.pb"] = files_of("frozen_cnn").at("graph.pb");
  const tfe::Mount mount = tfe::unwrap(tfe::mount({"mock"}, server));
  for (const char* url :
       {"mock://host/model?key=a/b", "mock://host/model/saved_model.pb?key=a/b"}) {
    const auto model = SavedModel::load(url);
    CHECK(tfe::unwrap(read_by(model, "assets/words.txt")) == words);
    for (const char* path :
         {"../graph.pb", "%2e%2e/graph.pb", "mock://host/graph.pb", "/graph.pb"}) {
      CHECK_THAT(read_by(model, path), is_denied());
    }
  }
  CHECK_THAT(GraphDef::load("mock://host/graph.pb"), IsOk());
  check_invalid(SavedModel::load("mock://host/graph.pb"), "it is a frozen graph");
  check_fails(SavedModel::load("mock://host/other?key=secret"), Code::NotFound,
              "other\": it has no");
}

TEST_CASE("the folder of a graph keeps its URL's query") {
  using tfe::detail::folder_of;
  CHECK(folder_of("mock://host/model/graph.pb?key=a/b").string() == "mock://host/model?key=a/b");
  CHECK(folder_of("model/graph.pb").string() == "model");
  CHECK(folder_of("graph.pb").string() == ".");
}

TEST_CASE("an embedded model loads, and damage to its checkpoint is found") {
  Files files = files_of("fixtures/toolbox");
  CHECK(tfe::unwrap(read_by(embed(files), "./assets/words.txt")) == words);
  CHECK_THAT(embed({{"../a", ""}}), FailsWith(Code::InvalidArgument, "within the model's folder"));
  files[first_shard][1] ^= 1;
  CHECK_THAT(embed(files), FailsWith(Code::DataLoss, "checksum"));
  files[first_shard] = lfs_pointer;
  CHECK_THAT(embed(files), FailsWith(Code::DataLoss, "00001\": it is a Git LFS pointer"));
  files.erase(first_shard);
  CHECK_THAT(embed(files), FailsWith(Code::NotFound, first_shard));
  files.erase("variables/variables.index");
  CHECK_THAT(embed(files), FailsWith(Code::NotFound, "variables.index is missing"));
  files["saved_model.pb"].resize(1000);
  CHECK_THAT(embed(files), FailsWith(Code::DataLoss, "saved_model.pb"));
}

TEST_CASE("large variables that no signature uses are never read") {
  for (const char* model : {"fixtures/sharded", "fixtures/tagged"}) {
    Files files = files_of(model);
    int damaged = 0;
    for (auto& [name, content] : files) {
      const std::size_t spare = content.find("nothing reads it");
      if (spare == std::string::npos || !name.starts_with("variables/")) continue;
      content[spare] = 'N';
      ++damaged;
    }
    CHECK(damaged == 1);
    CHECK_THAT(embed(files), IsOk());
  }
}

TEST_CASE("other kinds of model are recognised") {
  const TemporaryFolder root;
  struct Kind {
    std::string name;
    std::string content;
    std::string advice;
  };
  const std::vector<Kind> kinds = {
      {"a.keras", "PK\x03\x04", ".export("},
      {"a.h5", "\x89HDF\r\n", ".export("},
      {"lite", "\x1c\0\0\0TFL3"s, "TensorFlow Lite"},
      {"net", "\x08\x07\x12\x07pytorch", "ONNX"},
      {"a.tar.gz", "\x1f\x8b", "unpack"},
      {"a.ckpt.index", "\0\0"s, "checkpoint"},
      {"a.pb", lfs_pointer, "git lfs pull"},
  };
  for (const Kind& kind : kinds) {
    const fs::path folder =
        write_files(root.path() / ("of " + kind.name), {{kind.name, kind.content}});
    const Code code = kind.name == "a.pb" ? Code::DataLoss : Code::InvalidArgument;
    check_fails(SavedModel::load(folder / kind.name), code, kind.advice);
    check_fails(GraphDef::load(folder / kind.name), code, kind.advice);
    check_fails(SavedModel::load(folder), Code::NotFound, kind.advice);
  }
  check_invalid(SavedModel::load(root.path() / "of a.ckpt.index/a.ckpt"), "the prefix of");
  CHECK_THAT(embed({{"saved_model.pb", lfs_pointer}}), FailsWith(Code::DataLoss, "git lfs pull"));
  CHECK_THAT(embed({{"saved_model.pb", ""}}), FailsWith(Code::DataLoss, "empty"));
  check_fails(SavedModel::load(root.path() / "absent"), Code::NotFound, "absent");

  const fs::path versions =
      write_files(root.path() / "versions", {{"9/saved_model.pb", ""}, {"10/saved_model.pb", ""}});
  check_fails(SavedModel::load(versions), Code::NotFound, "its folder \"10\" has; load that");
  const fs::path models = TESTS_FOLDER "/models";
  check_invalid(SavedModel::load(models / "frozen_cnn/graph.pb"), "use Session::load");
  check_invalid(SavedModel::load(models / "frozen_cnn/graph.pbtxt"), "use Session::load");
  check_fails(SavedModel::load(models / "frozen_cnn"), Code::NotFound, "looks like a frozen graph");
  check_invalid(GraphDef::load(models / "mlp/saved_model"), "SavedModel::load");
  check_invalid(GraphDef::load(models / "mlp/saved_model/saved_model.pb"), "SavedModel::load");
}

}  // namespace model_files_test
